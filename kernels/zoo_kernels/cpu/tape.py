"""Calls to the kernels as words, and a tape of them that is bound to memory and played."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from zoo_kernels.cpu import encoding, library, team
from zoo_kernels.cpu.encoding import AXES, OPERAND_WORDS, OPERANDS, PARAMETERS

KINDS = {
    torch.float32: encoding.FLOAT32,
    torch.int64: encoding.INT64,
    torch.bool: encoding.BOOL,
    torch.int32: encoding.INT32,
    torch.int8: encoding.INT8,
    torch.bfloat16: encoding.BFLOAT16,
}
_ALIGNMENT = 64


class Unsupported(Exception):
    """What is being recorded cannot go on a tape. The message names the operation."""


@dataclass(eq=False)
class Buffer:
    """Memory whose address is known only when a tape is bound."""

    size: int
    """In bytes: of each item's part, or of all of it if it is shared."""
    shared: bool = False
    name: Hashable = None
    """Under which `Tape.bind` is given its tensor. A buffer with no name is the tape's own."""
    index: Tensor | None = None
    """If there is one, an item's part is not the one at its own number but the one that this names."""


class Place(NamedTuple):
    """Where an operand's numbers lie. Strides are in bytes."""

    buffer: Buffer | None
    offset: int
    """Into the buffer, or the address itself if there is none."""
    kind: int
    shape: Sequence[int]
    strides: Sequence[int]

    @classmethod
    def of(cls, tensor: Tensor, buffer: Buffer | None = None) -> "Place":
        """A tensor's own memory, or the same layout in a buffer that stands for its storage."""
        if tensor.dtype not in KINDS:
            raise Unsupported(f"a tensor of {tensor.dtype}")
        size = tensor.itemsize
        offset = int(tensor.storage_offset()) * size if buffer else tensor.data_ptr()
        return cls(buffer, offset, KINDS[tensor.dtype], tensor.shape, [size * stride for stride in tensor.stride()])

    def pick(self, *axes: int | None) -> "Place":
        """The place with just these axes, in this order. None adds an axis of size 1."""
        shape = [1 if axis is None else self.shape[axis] for axis in axes]
        return Place(*self[:3], shape, [0 if axis is None else self.strides[axis] for axis in axes])


def encode(
    kernel: str, shape: Sequence[int], places: Sequence[Place], parameters: Sequence[int], kept: int
) -> list[int]:
    """The words of a call. The places are broadcast to the shape, and axes are merged wherever all of them allow it.

    The last `kept` axes stay as they are. With none, the kernel may take the numbers in any order.
    """
    rank, columns = len(shape), []
    for place in places:
        moving = [step if size > 1 else 0 for size, step in zip(place.shape, place.strides, strict=True)]
        if len(moving) > rank or any(
            1 < n < m for n, m in zip(place.shape[::-1][kept:], shape[::-1][kept:], strict=False)
        ):
            raise RuntimeError(f"a tensor of the shape {list(place.shape)} does not broadcast to {list(shape)}")
        columns.append([0] * (rank - len(moving)) + moving)
    axes = list(zip(shape, zip(*columns, strict=True), strict=True))
    row, axes = axes[rank - kept :], [axis for axis in axes[: rank - kept] if axis[0] != 1]
    if not kept:
        axes.sort(key=lambda axis: -axis[1][0])
    items = tuple(b.size if (b := place.buffer) and not b.shared and b.index is None else 0 for place in places)
    merged = [(1, items)] if any(items) else []
    for size, steps in axes:
        if merged and merged[-1][1] == tuple(size * step for step in steps):
            size *= merged.pop()[0]
        merged.append((size, steps))
    merged += row
    if (spare := AXES - len(merged)) < 0:
        raise Unsupported(f"a tensor of the shape {list(shape)}, which has too many axes")
    words = [library.required().address(f"zoo_{kernel}"), OPERANDS + OPERAND_WORDS * len(places)]
    words += [spare, merged[0][0] if any(items) else 0, 0, *[1] * spare, *(size for size, _ in merged), *parameters]
    words += [0] * (OPERANDS - PARAMETERS - len(parameters))
    for number, place in enumerate(places):
        words += [place.offset, place.kind, *[0] * spare, *(steps[number] for _, steps in merged)]
    return words


def check(status: int) -> None:
    """Raise the error that a kernel returned, if it did."""
    if status == encoding.OUT_OF_RANGE:
        raise IndexError("index out of range in a compiled kernel")


class Tape:
    """Recorded calls. It never changes, so threads may share it."""

    def __init__(self, calls: Sequence[tuple[list[int], Sequence[Buffer | None]]], constants: Sequence[Any]) -> None:
        """Each call is its words and its operands' buffers. `constants` hold the rest of the memory that they read."""
        self._constants = constants
        last = {buffer: number for number, (_, buffers) in enumerate(calls) for buffer in buffers if buffer}
        self._names = [buffer.name for buffer in last if buffer.name is not None]
        slots = {buffer: slot for slot, buffer in enumerate(sorted(last, key=lambda buffer: buffer.name is None))}
        words: list[int] = []
        patches = []
        for encoded, buffers in calls:
            patches += [(len(words) + OPERANDS + n * OPERAND_WORDS, slots[b]) for n, b in enumerate(buffers) if b]
            words += encoded
        self._words, self._patches = np.array(words, np.int64), np.array(patches, np.int64).reshape(-1, 2).T
        offsets, self._shared_bytes, self._item_bytes = _plan([buffers for _, buffers in calls], last)
        temporary = [buffer for buffer in slots if buffer.name is None]
        self._offsets = np.array([offsets[buffer] for buffer in temporary], np.int64)
        self._shared = np.array([buffer.shared for buffer in temporary], bool)

    def bind(self, tensors: Mapping[Any, Tensor], items: int) -> "Bound":
        """The tape on these contiguous tensors, with memory of its own for up to this many items."""
        memory = torch.empty(self._shared_bytes + self._item_bytes * items, dtype=torch.uint8)
        offsets = np.where(self._shared, self._offsets, self._shared_bytes + self._offsets * items)
        given = np.array([tensors[name].data_ptr() for name in self._names], np.int64)
        addresses = np.concatenate([given, memory.data_ptr() + offsets])
        words = self._words.copy()
        words[self._patches[0]] += addresses[self._patches[1]]
        return Bound(words, (self, memory, *tensors.values()))


class Bound(NamedTuple):
    """A tape with all its addresses filled in, for one thread to play."""

    words: np.ndarray
    memory: Any
    """Whatever must live as long as the words do."""

    def play(self, items: int) -> None:
        """Make the calls for the first so many items."""
        arguments = self.words.ctypes.data, len(self.words), items, team.wake()
        check(library.required().run("play", np.array(arguments, np.int64)))


def _plan(calls: list[Sequence[Buffer | None]], last: Mapping[Buffer, int]) -> tuple[dict[Buffer, int], int, int]:
    """An offset for each of a tape's own buffers, and the bytes that the shared ones and an item's take in all.

    A buffer takes the place of the latest one of its size that is no longer needed, which is likely still in the cache.
    """
    offsets: dict[Buffer, int] = {}
    free: dict[tuple[bool, int], list[int]] = {}
    used = {True: 0, False: 0}
    for number, buffers in enumerate(calls):
        temporaries = [buffer for buffer in dict.fromkeys(buffers) if buffer and buffer.name is None]
        for buffer in temporaries:
            if buffer not in offsets and (places := free.get((buffer.shared, buffer.size))):
                offsets[buffer] = places.pop()
            elif buffer not in offsets:
                offsets[buffer] = used[buffer.shared]
                used[buffer.shared] += -(-buffer.size // _ALIGNMENT) * _ALIGNMENT
        for buffer in temporaries:
            if last[buffer] == number:
                free.setdefault((buffer.shared, buffer.size), []).append(offsets[buffer])
    return offsets, used[True], used[False]

"""Marian's binary model file. All numbers are little-endian.

    head      u64 version and u64 count, then four u64 for each item: its name's length, type, rank and data's length
    names     each with a NUL
    shapes    i32
    gap       a u64, and that many zeros, up to a multiple of 256
    data      each item's, padded to 256, but for the last: the configuration

An intgemm8 item is int8 values and then a float32 m = 127 / max|w|, and w = value / m. A matrix's shape says
[inputs, outputs] and float32 data lie so, but intgemm8 data lie transposed. Embeddings are [vocabulary, width] in both.
"""

import gzip
import math
import struct
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from io import BufferedIOBase
from pathlib import Path

import numpy as np

_VERSION, _ALIGNMENT, _CONFIG = 1, 256, "special:model.yml"
_GZIP = b"\x1f\x8b"
_FLOAT32, _INT8, _INTGEMM8 = 0x404, 0x101, 0x4101
_MOST_ITEMS, _LONGEST_NAME, _LONGEST_CONFIG, _MOST_UNPACKED = 10_000, 256, 1 << 16, 1 << 30


@dataclass(frozen=True)
class Item:
    """One tensor's entry in the file."""

    type: int
    shape: tuple[int, ...]
    start: int
    length: int


class ModelFile:
    """A model file, which may be gzipped. Opening it checks its structure, and the first `tensor` reads its data.

    A fault in it is a ValueError.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        with opened(path) as file:
            self.items = _read_items(file)
            self._size = max(item.start + item.length for item in self.items.values())
            if isinstance(file, gzip.GzipFile) and self._size > _MOST_UNPACKED:
                raise ValueError("it would unpack to more than 1 GB, which no model for a browser does")
            if (config := self.items.pop(_CONFIG, None)) is None or config.length > _LONGEST_CONFIG:
                raise ValueError(f"it has no {_CONFIG} of up to 64 KB")
            file.seek(config.start)
            self.config = _take(file, config.length).rstrip(b"\0").decode()
            file.seek(self._size - 1)
            if len(file.read(2)) != 1:  # Reading past the end also makes gzip compare its checksum.
                raise ValueError("its length is not what its head says")

    @property
    def quantized(self) -> bool:
        """Whether it has weights in int8."""
        return any(item.type == _INTGEMM8 for item in self.items.values())

    @cached_property
    def content(self) -> bytes:
        """The whole file, unpacked."""
        with opened(self.path) as file:
            return _take(file, self._size)

    def tensor(self, name: str) -> np.ndarray:
        """An item's values in float32, in its shape."""
        item = self.items[name]
        count = math.prod(item.shape)
        if item.type == _FLOAT32:
            values = np.frombuffer(self.content, "<f4", count, item.start).astype(np.float32)
            if not np.isfinite(values).all():
                raise ValueError(f"{name} has a weight that is not a number")
            return values.reshape(item.shape)
        (multiplier,) = struct.unpack_from("<f", self.content, item.start + count)
        if not multiplier > 1e-30:
            raise ValueError(f"{name} has the multiplier {multiplier:g}")
        values = np.frombuffer(self.content, np.int8, count, item.start).astype(np.float32)
        values /= multiplier
        return values.reshape(item.shape) if _is_embedding(name) else values.reshape(item.shape[::-1]).T


@contextmanager
def opened(path: Path) -> Iterator[BufferedIOBase]:
    """A file to read, which is unpacked if it is gzipped, whatever its name. A fault of its packing is a ValueError."""
    try:
        with path.open("rb") as file:
            yield gzip.GzipFile(fileobj=file) if file.peek().startswith(_GZIP) else file
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise ValueError(f"{path.name} is damaged or cut short") from error


def _take(file: BufferedIOBase, count: int) -> bytes:
    if len(data := file.read(count)) < count:
        raise ValueError("it is cut short")
    return data


def _read_items(file: BufferedIOBase) -> dict[str, Item]:
    version, count = struct.unpack("<2Q", _take(file, 16))
    if version != _VERSION or not 0 < count <= _MOST_ITEMS:
        raise ValueError("it does not begin as Marian's binary models do")
    heads = list(struct.iter_unpack("<4Q", _take(file, 32 * count)))
    if any(name_length > _LONGEST_NAME or rank > 4 for name_length, _, rank, _ in heads):
        raise ValueError("its list of tensors is damaged")
    names = [_take(file, name_length).rstrip(b"\0").decode(errors="replace") for name_length, *_ in heads]
    shapes = [struct.unpack(f"<{rank}i", _take(file, 4 * rank)) for _, _, rank, _ in heads]
    (gap,) = struct.unpack("<Q", _take(file, 8))
    items, start = dict[str, Item](), file.tell() + gap
    for name, shape, (_, kind, _, length) in zip(names, shapes, heads, strict=True):
        if kind not in (_FLOAT32, _INTGEMM8) and name != _CONFIG:
            raise ValueError(f"{name!r} has the type {kind:#x}, and only float32 and intgemm8 are read")
        needed = math.prod(shape) * (4 if kind == _FLOAT32 else 1) + 4 * (kind == _INTGEMM8)
        if name in items or min(shape, default=1) < 1 or not needed <= length <= needed + _ALIGNMENT:
            raise ValueError(f"its entry for {name!r} is damaged")
        items[name] = Item(kind, shape, start, length)
        start += length
    if gap > _ALIGNMENT or start >= 1 << 48:
        raise ValueError("its list of tensors is damaged")
    return items


def serialize(tensors: Mapping[str, np.ndarray], config: str, *, quantized: bool) -> bytes:
    """A model file of these float32 tensors. If it is `quantized`, the matrices and embeddings become intgemm8."""
    items = []
    for name, values in sorted(tensors.items()):
        # Marian goes by the name, and so rounds the generator's `Wemb_QuantMultA` too.
        if quantized and (_is_embedding(name) or "_W" in name[-3:]):
            kind, data = _INTGEMM8, _quantize(values if _is_embedding(name) else values.T)
        else:
            kind, data = _FLOAT32, values.astype("<f4").tobytes()
        items.append((name, kind, values.shape, data + bytes(-len(data) % _ALIGNMENT)))
    text = config.encode() + b"\0"
    items.append((_CONFIG, _INT8, (len(text),), text))
    head = struct.pack("<2Q", _VERSION, len(items))
    head += b"".join(
        struct.pack("<4Q", len(name) + 1, kind, len(shape), len(data)) for name, kind, shape, data in items
    )
    head += b"".join(name.encode() + b"\0" for name, *_ in items)
    head += b"".join(struct.pack(f"<{len(shape)}i", *shape) for _, _, shape, _ in items)
    gap = _ALIGNMENT - (len(head) + 8) % _ALIGNMENT
    return b"".join([head, struct.pack("<Q", gap), bytes(gap), *(data for *_, data in items)])


def _quantize(values: np.ndarray) -> bytes:
    multiplier = np.float32(127 / (np.abs(values).max() or 1))
    return np.rint(values * multiplier).astype(np.int8).tobytes() + struct.pack("<f", multiplier)


def _is_embedding(name: str) -> bool:
    return "Wemb" in name

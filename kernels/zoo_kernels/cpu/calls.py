"""Each kernel as a function of tensors. It runs at once, unless this thread is recording a tape.

These functions compute nothing with PyTorch. They only make empty tensors and views, which need no recording.
"""

import struct
from collections.abc import Sequence
from contextvars import ContextVar
from typing import Any

import numpy as np
import torch
from torch import Tensor

from zoo_kernels.cpu import library
from zoo_kernels.cpu.encoding import DIGITS, Operation
from zoo_kernels.cpu.tape import Place, Unsupported, check, encode

_ZERO = torch.zeros((), dtype=torch.int64)
ABSENT = Place.of(_ZERO)
"""Stands for an operand that is left out. It reads as 0 in every kind of number."""


class Sink:
    """Where calls go. This one makes them at once, and a `Recorder` keeps them."""

    def read(self, tensor: Tensor, *, indexed: bool = False) -> Place:
        """The place of an input. `indexed` says that the kernel follows `Buffer.index` by itself."""
        return Place.of(tensor)

    def written(self, tensor: Tensor, inputs: Sequence[Place], *, fresh: bool = True) -> Place:
        """The place of an output that is computed from these inputs. One that is not `fresh` holds values already."""
        return Place.of(tensor)

    def scratch(self, size: int) -> tuple[Place, Any]:
        """Bytes for one call's own use, and what must be held until that call is made."""
        memory = torch.empty(size, dtype=torch.int8)
        return Place.of(memory).pick(), memory

    def call(
        self, kernel: str, shape: Sequence[int], places: Sequence[Place], parameters: Sequence[int], kept: int = 1
    ) -> None:
        """Call a kernel for each row of the shape. `tape.encode` describes the arguments."""
        if 0 not in shape:
            check(library.required().run(kernel, np.array(encode(kernel, shape, places, parameters, kept), np.int64)))

    def hold(self, owner: Any) -> None:
        """Keep alive the memory behind an address among a call's parameters."""


sink: ContextVar[Sink] = ContextVar("sink", default=Sink())  # noqa: B039 - It has no state.


def float_bits(value: float) -> int:
    """A float32 as the integer that carries it among a call's parameters."""
    return struct.unpack("i", struct.pack("f", value))[0]


def compute(operation: Operation, *arguments: Tensor, dtype: torch.dtype) -> Tensor:
    """An elementwise operation's result, as a new tensor of this type."""
    out = torch.empty(np.broadcast_shapes(*(argument.shape for argument in arguments)), dtype=dtype)
    return compute_into(out, operation, *arguments, fresh=True)


def compute_into(out: Tensor, operation: Operation, *arguments: Tensor, fresh: bool = False) -> Tensor:
    """An elementwise operation, in floats if any of the tensors holds floats and otherwise in int64."""
    to, floats = sink.get(), any(tensor.is_floating_point() for tensor in (out, *arguments))
    if out.dtype in (torch.int8, torch.bfloat16):
        raise Unsupported(f"arithmetic in {out.dtype}")
    inputs = [to.read(argument) for argument in arguments]
    places = [to.written(out, inputs, fresh=fresh), *inputs, *inputs[-1:] * (3 - len(inputs))]
    to.call("map_floats" if floats else "map_integers", out.shape, places, [operation, len(inputs)], kept=0)
    return out


def copy(x: Tensor, dtype: torch.dtype | None = None) -> Tensor:
    """A contiguous copy, in another type if one is named."""
    return compute(Operation.COPY, x, dtype=dtype or x.dtype)


def with_dense_rows(x: Tensor) -> Tensor:
    """x, or a copy of it, in float32 and with the numbers of its last axis side by side."""
    return x if x.dtype == torch.float32 and (x.stride(-1) == 1 or x.shape[-1] == 1) else copy(x, torch.float32)


def along_rows(kernel: str, outputs: Sequence[Tensor], inputs: Sequence[Tensor | None], *parameters: int) -> None:
    """Call a kernel for each row of the first input. Its operands are the outputs and the inputs."""
    to = sink.get()
    read = [ABSENT if tensor is None else to.read(tensor) for tensor in inputs]
    to.call(kernel, read[0].shape, [*(to.written(output, read) for output in outputs), *read], parameters)


def reduce(operation: Operation, x: Tensor, axis: int, dtype: torch.dtype) -> Tensor:
    """The sum, maximum or minimum along an axis, which is kept with the size 1."""
    x = x.movedim(axis, -1)
    out = torch.empty(*x.shape[:-1], 1, dtype=dtype)
    along_rows("reduce_floats" if x.is_floating_point() else "reduce_integers", [out], [x], operation)
    return out.movedim(-1, axis)


def look_up(plain: Tensor, table: Tensor, axis: int, index: Tensor, *, writing: bool = False) -> Tensor:
    """`plain = table.gather(axis, index)` or, if `writing`, `table.scatter_(axis, index, plain)`. All broadcast."""
    to = sink.get()
    given = [to.read(plain if writing else table), to.read(index)]
    changed = to.written(table if writing else plain, given, fresh=not writing)
    plain_place, other = (given[0], changed) if writing else (changed, given[0])
    parameters = [table.itemsize, other.strides[axis], other.shape[axis], writing]
    other = other.pick(*(None if dim == axis % table.ndim else dim for dim in range(table.ndim)))
    to.call("look_up", plain.shape, [plain_place, other, given[1]], parameters, kept=0)
    return table if writing else plain


def best_k(rows: Sequence[int], k: int) -> tuple[Tensor, Tensor]:
    """Empty tensors for the best k values of each row, and for their ids."""
    return torch.empty(*rows, k, dtype=torch.float32), torch.empty(*rows, k, dtype=torch.int64)


def is_many(k: int, vocabulary: int) -> bool:
    """Whether the best k tokens are found faster by sorting all than by keeping a heap."""
    return k > max(64, vocabulary // 32)


def likeliest(logits: Tensor, k: int, bans: Tensor | None, table: Tensor | None = None) -> tuple[Tensor, Tensor]:
    """`zoo_kernels.top_k`, with the address of each row's bans [..., 1], and the table that must outlive the call."""
    to, logits, sorting = sink.get(), with_dense_rows(logits), is_many(k, logits.shape[-1])
    best, ids = best_k(logits.shape[:-1], k)
    scratch, _held = to.scratch(8 + sorting * 8 * (DIGITS + 2 * logits.shape[-1]))
    read = [to.read(logits), ABSENT if bans is None else to.read(bans)]
    kept = [] if table is None else [to.read(table).pick()]
    to.call(
        "ranked" if sorting else "likeliest",
        logits.shape,
        [to.written(best, read), to.written(ids, read), *read, scratch, *kept],
        [k],
    )
    return best, ids


def addresses_of_rows(table: Tensor, rule: Tensor) -> Tensor:
    """The address of the row of a table [rules, n] that each rule names. The table must be kept until they are read."""
    to, out = sink.get(), torch.empty(rule.shape, dtype=torch.int64)
    read = [to.read(table), to.read(rule)]
    places = [to.written(out, read), read[0].pick(), read[1]]
    to.call("locate", rule.shape, places, [read[0].strides[0], len(table)], kept=0)
    return out

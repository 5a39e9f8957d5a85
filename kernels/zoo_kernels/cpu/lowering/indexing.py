"""The operators that only move numbers: concatenating, padding, gathering and scattering."""

from functools import reduce
from typing import Any

import numpy as np
import torch
from torch import Tensor

from zoo_kernels.cpu import calls
from zoo_kernels.cpu.calls import compute_into, copy, look_up
from zoo_kernels.cpu.encoding import Operation as Op
from zoo_kernels.cpu.lowering.elementwise import add, as_tensor, less, multiply, where
from zoo_kernels.cpu.lowering.rules import RULES, rule
from zoo_kernels.cpu.tape import Unsupported


@rule("cat")
def join(parts: list[Tensor], dim: int = 0) -> Tensor:
    dtype = reduce(torch.promote_types, [part.dtype for part in parts])
    parts = [part for part in parts if part.numel()] or parts
    shape, sizes = list(parts[0].shape), [part.shape[dim] for part in parts]
    shape[dim] = sum(sizes)
    out, to = torch.empty(shape, dtype=dtype), calls.sink.get()
    to.written(out, [to.read(part, indexed=True) for part in parts])
    for place, part in zip(out.split(sizes, dim), parts, strict=True):
        compute_into(place, Op.COPY, part)
    return out


@rule("constant_pad_nd")
def _pad(x: Tensor, pad: list[int], value: float = 0) -> Tensor:
    for axis, sides in enumerate(zip(pad[::2], pad[1::2], strict=True), 1):
        if any(sides):
            x = x.narrow(-axis, max(-sides[0], 0), x.shape[-axis] + min(sides[0], 0) + min(sides[1], 0))
            edges = [as_tensor(value, x.dtype).expand_as(x.narrow(-axis, 0, 1)).movedim(-axis, 0) for _ in sides]
            before, after = (
                e.expand(max(n, 0), *e.shape[1:]).movedim(0, -axis) for e, n in zip(edges, sides, strict=True)
            )
            x = join([before, x, after], -axis)
    return x if any(pad) else copy(x)


@rule("gather")
def _gather(x: Tensor, dim: int, index: Tensor, sparse_grad: bool = False) -> Tensor:
    return look_up(torch.empty(index.shape, dtype=x.dtype), x, dim, index)


@rule("take_along_dim")
def _take_along(x: Tensor, index: Tensor, dim: int) -> Tensor:
    shape = np.broadcast_shapes(x.narrow(dim, 0, 1).shape, index.shape)
    return _gather(x, dim, index.expand(shape))


@rule("index")
def _index(x: Tensor, indices: list[Tensor | None]) -> Tensor:
    given = {axis: index for axis, index in enumerate(indices) if index is not None}
    if any(index.dtype == torch.bool for index in given.values()):
        raise Unsupported("indexing with a mask")
    first = min(given) if max(given) - min(given) < len(given) else 0  # Where the indices' axes go in the result.
    inner = np.broadcast_shapes(*(index.shape for index in given.values())) or (1,)
    rest = [(x.shape[axis], x.stride(axis)) for axis in range(x.ndim) if axis not in given]
    real = {axis: index for axis, index in given.items() if x.shape[axis] > 1} or dict([*given.items()][:1])
    [(axis, index), *others] = real.items()
    span = x.shape[axis], x.stride(axis)
    if others:  # Several indices become one into the storage.
        wrapped = {n: where(less(positions, 0), add(positions, x.shape[n]), positions) for n, positions in real.items()}
        index = reduce(add, [multiply(positions, x.stride(n)) for n, positions in wrapped.items()])
        span = 1 + sum((x.shape[n] - 1) * x.stride(n) for n in real), 1
    sizes, strides = zip(*rest[:first], span, *[(1, 0)] * (len(inner) - 1), *rest[first:], strict=True)
    shape = [*sizes[:first], *inner, *sizes[first + len(inner) :]]
    index = index.expand(inner)[(..., *[None] * (len(rest) - first))]
    out = look_up(torch.empty(shape, dtype=x.dtype), x.as_strided(sizes, strides), first, index)
    return out if any(positions.ndim for positions in given.values()) else out.squeeze(first)


@rule("scatter_")
def _scatter(x: Tensor, dim: int, index: Tensor, source: Any) -> Tensor:
    source = as_tensor(source, x.dtype)
    source = source[tuple(map(slice, index.shape))] if source.ndim else source.expand(index.shape)
    return look_up(source, x, dim, index, writing=True)


@rule("index_copy_")
def _index_copy(x: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    return look_up(source, x, dim, index[(..., *[None] * (x.ndim - 1 - dim % x.ndim))], writing=True)


@rule("stack")
def _stack(parts: list[Tensor], dim: int = 0) -> Tensor:
    return join([part.unsqueeze(dim) for part in parts], dim)


RULES |= {
    "embedding": lambda weight, tokens, *_: _index(weight, [tokens]),
    "index_select": lambda x, dim, index: _index(x, [*[None] * (dim % x.ndim), index.view(-1)]),
    "scatter": lambda x, *rest: _scatter(copy(x), *rest),
    "index_copy": lambda x, *rest: _index_copy(copy(x), *rest),
}

"""Rotary positions' turn of a query or a key."""

from typing import Any

import torch
from torch import Tensor

from zoo_kernels.backend import takes_compiled, trains_compiled
from zoo_kernels.cpu import calls
from zoo_kernels.cpu.encoding import AXES
from zoo_kernels.cpu.repeating import repeated


def rotate(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    """Turn each pair of channels i and i + size / 2 of x [..., size]. `cos` and `sin` broadcast to [..., size / 2]."""
    if takes_compiled(x) and (turned := _compiled(x, cos, sin)) is not None:
        return turned
    cos, sin = cos.to(x.dtype), sin.to(x.dtype)
    if trains_compiled(x) and x.ndim <= AXES and _fit(x, cos, sin) and not (cos.requires_grad or sin.requires_grad):
        return _Rotation.apply(x, cos, sin)
    a, b = x.chunk(2, -1)
    return torch.cat([a * cos - b * sin, a * sin + b * cos], -1)


def _fit(x: Tensor, cos: Tensor, sin: Tensor) -> bool:
    """Whether the compiled kernel takes these shapes."""
    if cos.shape != sin.shape or not 0 < cos.ndim <= x.ndim or 2 * cos.shape[-1] != x.shape[-1]:
        return False
    return all(n in (1, m) for n, m in zip(cos.shape[-2::-1], x.shape[-2::-1], strict=False))


def _turn(x: Tensor, cos: Tensor, sin: Tensor, out: Tensor) -> Tensor:
    calls.along_rows("rotate", [out], [*map(calls.with_dense_rows, (x, cos, sin))])
    return out


@repeated
def _compiled(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor | None:
    return _turn(x, cos, sin, torch.empty(x.shape, dtype=torch.float32)) if _fit(x, cos, sin) else None


class _Rotation(torch.autograd.Function):
    """The compiled turn, whose gradient is the turn back."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
        ctx.save_for_backward(cos, sin)
        return _turn(x, cos, sin, x.new_empty(x.shape))

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, None, None]:
        cos, sin = ctx.saved_tensors
        return _Rotation.apply(upstream, cos, -sin), None, None

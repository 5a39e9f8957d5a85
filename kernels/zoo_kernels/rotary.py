"""Rotary positions' turn of a query or a key."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from zoo_kernels.backend import takes_compiled, takes_triton, trains_compiled
from zoo_kernels.cpu import calls
from zoo_kernels.cpu.encoding import AXES
from zoo_kernels.cpu.repeating import repeated


def rotate(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    """Turn each pair of channels i and i + size / 2 of x [..., size]. `cos` and `sin` broadcast to [..., size / 2]."""
    if takes_compiled(x) and (turned := _compiled(x, cos, sin)) is not None:
        return turned
    fixed = not (cos.requires_grad or sin.requires_grad)  # The kernels give angles no gradient.
    if takes_triton(x) and fixed and _fit(x, cos, sin):
        from zoo_kernels.gpu import rotary

        if x.ndim <= rotary.AXES:
            return _Rotation.apply(rotary.turn, x, cos, sin, False)
    cos, sin = cos.to(x.dtype), sin.to(x.dtype)
    if trains_compiled(x) and fixed and x.ndim <= AXES and _fit(x, cos, sin):
        return _Rotation.apply(_turn_on_cpu, x, cos, sin, False)
    a, b = x.chunk(2, -1)
    return torch.cat([a * cos - b * sin, a * sin + b * cos], -1)


def _fit(x: Tensor, cos: Tensor, sin: Tensor) -> bool:
    """Whether the kernels take these shapes."""
    if cos.shape != sin.shape or not 0 < cos.ndim <= x.ndim or 2 * cos.shape[-1] != x.shape[-1]:
        return False
    return all(n in (1, m) for n, m in zip(cos.shape[-2::-1], x.shape[-2::-1], strict=False))


def _turn(x: Tensor, cos: Tensor, sin: Tensor, out: Tensor) -> Tensor:
    calls.along_rows("rotate", [out], [*map(calls.with_dense_rows, (x, cos, sin))])
    return out


@repeated
def _compiled(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor | None:
    return _turn(x, cos, sin, torch.empty(x.shape, dtype=torch.float32)) if _fit(x, cos, sin) else None


def _turn_on_cpu(x: Tensor, cos: Tensor, sin: Tensor, back: bool) -> Tensor:
    return _turn(x, cos, -sin if back else sin, x.new_empty(x.shape))


class _Rotation(torch.autograd.Function):
    """A kernel's turn, whose gradient is the turn back."""

    @staticmethod
    def forward(ctx: Any, turn: Callable[..., Tensor], x: Tensor, cos: Tensor, sin: Tensor, back: bool) -> Tensor:
        ctx.save_for_backward(cos, sin)
        ctx.turn, ctx.back = turn, back
        return turn(x, cos, sin, back)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        return None, _Rotation.apply(ctx.turn, upstream, *ctx.saved_tensors, not ctx.back), None, None, None

# mypy: allow-untyped-defs, allow-incomplete-defs
"""Rotary positions on a GPU: one kernel in place of PyTorch's six products and sums and its join.

A program turns a few rows in float32. A turn's gradient is the turn back, so the same kernel serves both ways.
"""

from functools import cache
from typing import NamedTuple

import triton
import triton.language as tl
from torch import Tensor

from zoo_kernels.gpu.launch import blocks, launch, loose_view, power_of_two, shaped

AXES = 4
_PAIRS = 1024  # Of channels, in a program.


class Plan(NamedTuple):
    half: int
    channels: int  # `half`, rounded up to a power of two.
    rows: int
    warps: int = 4
    stages: int = 1


@cache
def _plan(half: int) -> Plan:
    return Plan(half, power_of_two(half), max(1, _PAIRS // power_of_two(half)))


@triton.jit
def _pointers(tensor, first, second, third, channels):
    """[rows, channels]: the addresses of a `loose_view`'s entries."""
    rows = first * (tensor[1] // 16) + second * (tensor[2] // 16) + third * (tensor[3] // 16)
    return tensor[0] + rows[:, None] + channels[None, :] * (tensor[4] // 16)


@triton.jit(do_not_specialize=["count", "seconds", "thirds"])
def rotate_rows(out, x, cosines, sines, direction, count, seconds, thirds, PLAN: tl.constexpr):
    rows = tl.program_id(0).to(tl.int64) * PLAN.rows + tl.arange(0, PLAN.rows)
    channels = tl.arange(0, PLAN.channels).to(tl.int64)
    first, second, third = rows // thirds // seconds, rows // thirds % seconds, rows % thirds
    real = (rows < count)[:, None] & (channels < PLAN.half)[None, :]
    a = tl.load(_pointers(x, first, second, third, channels), real).to(tl.float32)
    b = tl.load(_pointers(x, first, second, third, channels + PLAN.half), real).to(tl.float32)
    cos = tl.load(_pointers(cosines, first, second, third, channels), real).to(tl.float32)
    sin = tl.load(_pointers(sines, first, second, third, channels), real).to(tl.float32) * direction
    out += rows[:, None] * (2 * PLAN.half) + channels[None, :]
    tl.store(out, a * cos - b * sin, real)
    tl.store(out + PLAN.half, a * sin + b * cos, real)


def turn(x: Tensor, cos: Tensor, sin: Tensor, back: bool) -> Tensor:
    """`zoo_kernels.rotate` of up to `AXES` axes or, if `back`, its inverse turn. The result is contiguous."""
    out, shape = x.new_empty(x.shape), (*[1] * (AXES - x.ndim), *x.shape[:-1])
    if out.numel():
        plan, count = _plan(half := x.shape[-1] // 2), out.numel() // x.shape[-1]
        views = map(loose_view, (shaped(x, *shape, 2 * half), shaped(cos, *shape, half), shaped(sin, *shape, half)))
        grid, direction = (blocks(count, plan.rows),), -1.0 if back else 1.0
        launch(rotate_rows, grid, x.get_device(), plan, out, *views, direction, count, *shape[1:])
    return out

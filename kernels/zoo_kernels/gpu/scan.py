# mypy: allow-untyped-defs, allow-incomplete-defs
"""The gated scan. A program walks through one sentence, and keeps the state of a block of channels in registers.

With fₜ = σ(gateₜ) and cₜ = fₜ cₜ₋₁ + (1 - fₜ) valueₜ, the backward pass walks back with the state's whole gradient:

    gₜ = dcₜ + fₜ₊₁ gₜ₊₁        dvalueₜ = (1 - fₜ) gₜ        dgateₜ = fₜ (cₜ₋₁ - valueₜ) dvalueₜ

Sentences are short and a batch has many, so there is no parallel scan over the length.
"""

from typing import Any, NamedTuple

import torch
import triton
import triton.language as tl
from torch import Tensor
from torch.autograd.function import once_differentiable

from zoo_kernels.gpu.launch import blocks, launch, shaped, view


class Plan(NamedTuple):
    width: int
    block: int = 128  # Channels of a program.
    warps: int = 4
    stages: int = 1


@triton.jit
def _channels(PLAN: tl.constexpr):
    """This program's channels, and which of them exist."""
    channels = tl.program_id(1).to(tl.int64) * PLAN.block + tl.arange(0, PLAN.block)
    return channels, channels < PLAN.width


@triton.jit
def _at(view, position, channels):
    """Pointers to one position of this program's sentence, in a view [batch, length, width]."""
    return (
        view[0] + tl.program_id(0).to(tl.int64) * view[1] + tl.cast(position, tl.int64) * view[2] + channels * view[3]
    )


@triton.jit(do_not_specialize=["length"])
def scan_forward(gates, values, states, length, PLAN: tl.constexpr):
    channels, inside = _channels(PLAN)
    state = tl.full((PLAN.block,), 0, tl.float32)
    for position in range(length):
        forget = tl.sigmoid(tl.load(_at(gates, position, channels), inside, other=0.0).to(tl.float32))
        value = tl.load(_at(values, position, channels), inside, other=0.0).to(tl.float32)
        state = value + forget * (state - value)
        tl.store(_at(states, position, channels), state, inside)


@triton.jit(do_not_specialize=["length"])
def scan_backward(gates, values, states, d_states, d_gates, d_values, length, PLAN: tl.constexpr):
    channels, inside = _channels(PLAN)
    carried = tl.full((PLAN.block,), 0, tl.float32)  # fₜ₊₁ gₜ₊₁
    for step in range(length):
        position = length - 1 - step
        forget = tl.sigmoid(tl.load(_at(gates, position, channels), inside, other=0.0).to(tl.float32))
        value = tl.load(_at(values, position, channels), inside, other=0.0).to(tl.float32)
        before = tl.load(_at(states, tl.maximum(position - 1, 0), channels), inside, other=0.0).to(tl.float32)
        before = tl.where(position > 0, before, 0.0)
        d_state = tl.load(_at(d_states, position, channels), inside, other=0.0).to(tl.float32) + carried
        carried = forget * d_state
        d_value = d_state - carried
        tl.store(_at(d_values, position, channels), d_value, inside)
        tl.store(_at(d_gates, position, channels), forget * (before - value) * d_value, inside)


def gated_scan(gates: Tensor, values: Tensor) -> Tensor:
    """`zoo_kernels.gated_scan` in Triton."""
    return _Scan.apply(shaped(gates, *values.shape), values)


def _launch(kernel: Any, *tensors: Tensor) -> None:
    batch, length, width = tensors[0].shape
    plan = Plan(width)
    launch(kernel, (batch, blocks(width, plan.block)), tensors[0].get_device(), plan, *map(view, tensors), length)


class _Scan(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, gates: Tensor, values: Tensor) -> Tensor:
        states = values.new_empty(values.shape)
        _launch(scan_forward, gates, values, states)
        ctx.save_for_backward(gates, values, states)
        return states

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_states: Tensor) -> tuple[Tensor, Tensor]:
        gates, values, states = ctx.saved_tensors
        d_gates, d_values = gates.new_empty(gates.shape), values.new_empty(values.shape)
        _launch(scan_backward, gates, values, states, d_states, d_gates, d_values)
        return d_gates, d_values

# mypy: allow-untyped-defs, allow-incomplete-defs
"""Cross-entropy plus a KL on a GPU: one kernel turns both sets of logits into their gradients in place.

`zoo_kernels.loss` derives the gradients. A program reads its two rows three times: for the logsumexps, for the KL, and
for the gradients. The KL could be summed in the first reading, but as a small difference of large numbers.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import torch
import triton
import triton.language as tl
from torch import Tensor

from zoo_kernels.gpu.launch import launch, power_of_two
from zoo_kernels.gpu.loss import FLOAT16_LIFT, Results, chunked
from zoo_kernels.gpu.softmax import LOWEST, absorb

# An entry of the KL's gradient is at most a quarter of the spread of log p - log q. So with this much less lift than
# cross-entropy has, float16 holds it up to a spread of 500.
_HEADROOM = 64


class Options(NamedTuple):
    """The arguments of `zoo_kernels.cross_entropy_and_kl`."""

    entropy_weight: float
    kl_weight: float
    smoothing: float
    temperature: float
    reverse: bool


class Plan(NamedTuple):
    vocabulary: int
    columns: int  # With padding.
    reverse: bool
    d_own: bool
    d_other: bool
    block: int
    warps: int
    stages: int = 1


@cache
def _plan(vocabulary: int, columns: int, reverse: bool, d_own: bool, d_other: bool) -> Plan:
    block = min(power_of_two(columns), 4096)
    return Plan(vocabulary, columns, reverse, d_own, d_other, block, max(1, block // 256))


@triton.jit
def _load(logits, ids, PLAN: tl.constexpr):
    """A block of a row in float32, with -inf for padding."""
    values = tl.load(logits + ids, ids < PLAN.columns, other=0.0).to(tl.float32)
    return tl.where(ids < PLAN.vocabulary, values, -float("inf"))


@triton.jit
def _distributions(log_own, log_other, PLAN: tl.constexpr):
    """For KL(p ‖ q): p, q, and log p - log q, which counts as 0 where p is."""
    if PLAN.reverse:
        log_p, log_q = log_own, log_other
    else:
        log_p, log_q = log_other, log_own
    p = tl.exp(log_p)
    return p, tl.exp(log_q), tl.where(p == 0, 0.0, log_p) - tl.where(p == 0, 0.0, log_q)


@triton.jit(do_not_specialize_on_alignment=["target", "losses"])
def kl_and_gradients(
    own, other, target, losses, entropy_weight, kl_weight, smoothing, temperature, lift, PLAN: tl.constexpr
):
    row = tl.program_id(0).to(tl.int64)
    own += row * PLAN.columns
    other += row * PLAN.columns
    token = tl.load(target + row)
    counted = token >= 0
    right = tl.load(own + token, counted & (token < PLAN.vocabulary), other=float("nan")).to(tl.float32)
    cooling = 1 / temperature

    # Three softmaxes: the plain one of `own`, and the tempered ones of both.
    peak, total = tl.full((), LOWEST, tl.float32), tl.full((), 0, tl.float32)
    own_peak, own_total, other_peak, other_total = peak, total, peak, total
    sums = tl.full((PLAN.block,), 0, tl.float32)
    for start in range(0, PLAN.columns, PLAN.block):
        ids = start + tl.arange(0, PLAN.block)
        z, y = _load(own, ids, PLAN), _load(other, ids, PLAN)
        _, _, peak, total = absorb(z, peak, total)
        _, _, own_peak, own_total = absorb(z * cooling, own_peak, own_total)
        _, _, other_peak, other_total = absorb(y * cooling, other_peak, other_total)
        sums += tl.where(ids < PLAN.vocabulary, z, 0.0)
    logsumexp = peak + tl.log(total)
    own_logsumexp, other_logsumexp = own_peak + tl.log(own_total), other_peak + tl.log(other_total)
    nll = logsumexp - right
    uniform = tl.where(smoothing > 0, logsumexp - tl.sum(sums) / PLAN.vocabulary, 0.0)  # Infinite if a logit is -inf.

    terms = tl.full((PLAN.block,), 0, tl.float32)
    for start in range(0, PLAN.columns, PLAN.block):
        ids = start + tl.arange(0, PLAN.block)
        z, y = _load(own, ids, PLAN), _load(other, ids, PLAN)
        p, q, ratio = _distributions(z * cooling - own_logsumexp, y * cooling - other_logsumexp, PLAN)
        terms += p * ratio
    kl = tl.sum(terms)
    loss = entropy_weight * ((1 - smoothing) * nll + smoothing * uniform) + kl_weight * temperature * temperature * kl
    tl.store(losses + 2 * row, tl.where(counted, loss, 0.0))
    tl.store(losses + 2 * row + 1, tl.where(counted, nll, 0.0))

    if PLAN.d_own or PLAN.d_other:
        tl.debug_barrier()  # Every thread has read the target's logit before one overwrites it.
        spread, kl_factor = smoothing / PLAN.vocabulary, lift * kl_weight * temperature
        for start in range(0, PLAN.columns, PLAN.block):
            ids = start + tl.arange(0, PLAN.block)
            z, y = _load(own, ids, PLAN), _load(other, ids, PLAN)
            p, q, ratio = _distributions(z * cooling - own_logsumexp, y * cooling - other_logsumexp, PLAN)
            if PLAN.reverse:
                d_own, d_other = p * (ratio - kl), q - p
            else:
                d_own, d_other = q - p, p * (ratio - kl)
            real = counted & (ids < PLAN.vocabulary)
            if PLAN.d_own:
                d_entropy = tl.exp(z - logsumexp) - tl.where(ids == token.to(tl.int32), 1 - smoothing + spread, spread)
                gradient = lift * entropy_weight * d_entropy + kl_factor * d_own
                tl.store(own + ids, tl.where(real, gradient, 0.0), ids < PLAN.columns)
            if PLAN.d_other:
                tl.store(other + ids, tl.where(real, kl_factor * d_other, 0.0), ids < PLAN.columns)


def cross_entropy_and_kl(target: Tensor, options: Options, tensors: Sequence[Any], wanted: list[bool]) -> Results:
    """`zoo_kernels.cross_entropy_and_kl` of the two sets of logits in `tensors`, as `chunked` gives it."""
    size = abs(options.entropy_weight) + abs(options.kl_weight) * options.temperature
    lift = FLOAT16_LIFT / _HEADROOM / (size or 1) if tensors[0].dtype == torch.float16 else 1.0

    def rule(logits: list[Tensor], target: Tensor, losses: Tensor) -> None:
        rows, columns = logits[0].shape
        plan = _plan(len(tensors[1]), columns, options.reverse, any(wanted[:3]), any(wanted[3:]))
        numbers = map(float, (*options[:4], lift))
        launch(kl_and_gradients, (rows,), losses.get_device(), plan, *logits, target, losses, *numbers)

    return chunked(rule, target, tensors, wanted, lift)

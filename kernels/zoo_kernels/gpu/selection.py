# mypy: allow-untyped-defs, allow-incomplete-defs
"""Log-sum-exp, bans and the best k, in one pass over the logits.

A program deals one row's tokens out to lanes, token i to lane i mod `lanes`. Each lane keeps its own running logsumexp
and its best allowed token, so the pass needs no talk between threads. The best k tokens can lie only in the k lanes
whose best is highest. Those few are read again and ranked. Of equal logits, the lower id wins.
"""

from functools import cache
from typing import NamedTuple

import torch
import triton
import triton.language as tl
from torch import Tensor

from zoo_kernels.gpu.launch import blocks, launch, power_of_two, shaped, view
from zoo_kernels.gpu.softmax import LOWEST

_MOST_SLOTS = 32  # The ranking takes k rounds, so for a large k PyTorch's radix selection is faster.
_MOST_CANDIDATES = 4096  # They must fit in registers.
_LAST = tl.constexpr(-(1 << 63))


class Plan(NamedTuple):
    vocabulary: int
    lanes: int
    depth: int  # Tokens in a lane, rounded up to a power of two.
    slots: int  # k, likewise.
    warps: int
    unroll: int = 4
    stages: int = 1


@cache
def _plan(vocabulary: int, k: int) -> Plan:
    lanes = max(_MOST_SLOTS, min(power_of_two(vocabulary), 2048))
    slots = max(16, power_of_two(k))
    return Plan(vocabulary, lanes, power_of_two(blocks(vocabulary, lanes)), slots, 8)


@triton.jit
def _pack(logits, ids):
    """Each logit and its id as one int64 that sorts by logit and then by lower id, so that a maximum finds both.

    A float's bits sort as an integer's do, once a negative number has all but its sign flipped.
    """
    bits = logits.to(tl.int32, bitcast=True)
    return ((bits ^ ((bits >> 31) & 0x7FFFFFFF)).to(tl.int64) << 32) | (0x7FFFFFFF - ids).to(tl.int64)


@triton.jit
def _unpack(packed):
    bits = (packed >> 32).to(tl.int32)
    return (bits ^ ((bits >> 31) & 0x7FFFFFFF)).to(tl.float32, bitcast=True), 0x7FFFFFFF - packed.to(tl.int32)


@triton.jit
def _largest(packed, k, PLAN: tl.constexpr):
    """The largest k of some distinct numbers, in order."""
    slots = tl.arange(0, PLAN.slots)
    largest = tl.full((PLAN.slots,), 0, tl.int64)
    for slot in range(k):
        best = tl.max(packed)
        largest = tl.where(slots == slot, best, largest)
        packed = tl.where(packed == best, _LAST, packed)
    return largest


@triton.jit
def _read(logits, bans, ids, wanted):
    """The logits of these ids, twice: as they are, and with -inf for banned tokens."""
    plain = tl.load(logits + ids, wanted, other=-float("inf")).to(tl.float32)
    allowed = plain
    if bans is not None:
        allowed = tl.where(tl.load(bans + ids, wanted, other=1) == 0, plain, -float("inf"))
    return plain, allowed


@triton.jit(do_not_specialize=["k"])
def select_best(logits, banned, rule, log_probs, tokens, k, PLAN: tl.constexpr):
    row = tl.program_id(0).to(tl.int64)
    row_logits = logits[0] + row * logits[1]
    if banned is not None:
        banned += tl.load(rule[0] + row * rule[1]).to(tl.int64) * PLAN.vocabulary

    lanes = tl.arange(0, PLAN.lanes)
    peak = tl.full((PLAN.lanes,), LOWEST, tl.float32)
    total = tl.full((PLAN.lanes,), 0, tl.float32)
    best = tl.full((PLAN.lanes,), -float("inf"), tl.float32)
    best_start = tl.full((PLAN.lanes,), 0, tl.int32)
    for start in tl.range(0, PLAN.vocabulary, PLAN.lanes, loop_unroll_factor=PLAN.unroll):
        plain, allowed = _read(row_logits, banned, start + lanes, start + lanes < PLAN.vocabulary)
        ratio = tl.exp(-tl.abs(plain - peak))  # The lower of the two over the higher: one exp serves both cases.
        total = tl.where(plain > peak, total * ratio + 1, total + ratio)
        peak = tl.maximum(peak, plain)
        best_start = tl.where(allowed > best, start, best_start)
        best = tl.maximum(best, allowed)
    highest = tl.max(peak)
    log_total = tl.log(tl.sum(total * tl.exp(peak - highest)))

    slots = tl.arange(0, PLAN.slots)
    _, leaders = _unpack(_largest(_pack(best, best_start + lanes), k, PLAN))
    ids = (leaders & (PLAN.lanes - 1))[:, None] + tl.arange(0, PLAN.depth)[None, :] * PLAN.lanes
    wanted = (slots < k)[:, None] & (ids < PLAN.vocabulary)
    _, candidates = _read(row_logits, banned, ids, wanted)
    chosen, chosen_ids = _unpack(_largest(tl.where(wanted, _pack(candidates, ids), _LAST), k, PLAN))
    tl.store(log_probs + row * k + slots, chosen - highest - log_total, slots < k)
    tl.store(tokens + row * k + slots, tl.minimum(chosen_ids, PLAN.vocabulary - 1), slots < k)


def suits(vocabulary: int, k: int) -> bool:
    """Whether the kernel can hold the candidates for the best k of this many tokens."""
    plan = _plan(vocabulary, k)
    return 0 < k <= min(vocabulary, _MOST_SLOTS) and plan.slots * plan.depth <= _MOST_CANDIDATES


def top_k(logits: Tensor, k: int, banned: Tensor | None, rule: Tensor | None) -> tuple[Tensor, Tensor]:
    """`zoo_kernels.top_k` in Triton: the log-probabilities and ids [rows, k] of each row's best allowed tokens."""
    rows, vocabulary = logits.shape
    plan = _plan(vocabulary, k)
    if logits.stride(1) != 1:
        logits = logits.contiguous()
    rules = None
    if banned is not None:
        if rule is None:
            raise ValueError("`banned` needs `rule`, to say which of its rules holds for each row.")
        banned, rules = shaped(banned, banned.shape[0], vocabulary).contiguous(), view(shaped(rule, rows))
    log_probs, ids = logits.new_empty((rows, k), dtype=torch.float32), logits.new_empty((rows, k), dtype=torch.int64)
    launch(select_best, (rows,), logits.get_device(), plan, view(logits), banned, rules, log_probs, ids, k)
    return log_probs, ids

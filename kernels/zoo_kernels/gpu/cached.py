# mypy: allow-untyped-defs, allow-incomplete-defs
"""Self-attention for one decoding step, gathering each beam's past from the cache through the table of ancestors.

A program serves one head of one beam. It reads only earlier positions and takes the present from its arguments, so it
never waits for what another program writes. Beams share most of their past, which the card's cache then serves.
So do the heads that share keys, and all beams share a prefix.
"""

from functools import cache
from typing import NamedTuple

import triton
import triton.language as tl
from torch import Tensor

from zoo_kernels.gpu.launch import empty_heads, launch, loose_view, power_of_two, shaped, view
from zoo_kernels.gpu.softmax import LOWEST, absorb, divisor


class Plan(NamedTuple):
    heads: int
    group: int  # Heads that share one head of keys and values.
    size: int
    features: int  # The size, rounded up to a power of two.
    block: int  # Positions in a tile.
    warps: int
    stages: int = 1


@cache
def _plan(heads: int, group: int, size: int) -> Plan:
    features = power_of_two(size)
    warps = max(1, min(features // 64, 8))
    numbers = 1024 if features < 512 else 512  # In a warp's tile. More would spill the widest heads' registers.
    return Plan(heads, group, size, features, max(1, min(32, numbers * warps // features)), warps)


@triton.jit
def _present(view, batch, head, beam, features):
    """Pointers into [batch, heads, beams or positions, size]."""
    return view[0] + batch * view[1] + head * view[2] + beam * view[3] + features * view[4]


@triton.jit
def _entries(view, batch, head, position, beam, features):
    """Pointers into [batch, heads, capacity, beams, size]."""
    return view[0] + batch * view[1] + head * view[2] + position * view[3] + beam * view[4] + features * view[5]


@triton.jit(do_not_specialize=["beams", "capacity", "known"])
def cached_step(
    inputs,
    keys,
    values,
    output,
    ancestors,
    position,
    bias,
    prefix,
    padding,
    beams,
    capacity,
    known,
    scale,
    PLAN: tl.constexpr,
):
    pair, beam = (tl.program_id(0) // beams).to(tl.int64), (tl.program_id(0) % beams).to(tl.int64)
    batch, head = pair // PLAN.heads, pair % PLAN.heads
    shared = head // PLAN.group
    features = tl.arange(0, PLAN.features).to(tl.int64)
    inside = features < PLAN.size
    now = tl.minimum(tl.load(position), capacity - 1)  # The host cannot check it without waiting for the card.
    lineage = ancestors[0] + batch * (ancestors[1] // 16) + beam * (ancestors[2] // 16)

    query = tl.load(_present(inputs[0], batch, head, beam, features), inside, other=0.0).to(tl.float32) * scale
    key = tl.load(_present(inputs[1], batch, shared, beam, features), inside, other=0.0).to(keys[0].dtype.element_ty)
    value = tl.load(_present(inputs[2], batch, shared, beam, features), inside, other=0.0).to(
        values[0].dtype.element_ty
    )

    score = tl.sum(query * key.to(tl.float32))
    if bias is not None:
        score += tl.load(bias[0] + head * (bias[1] // 16) + now * (bias[2] // 16)).to(tl.float32)
    peak = tl.maximum(score, LOWEST)
    total = tl.exp(score - peak)
    context = total * value.to(tl.float32)

    for start in range(0, now.to(tl.int32), PLAN.block):
        past = (start + tl.arange(0, PLAN.block)).to(tl.int64)
        written = past < now
        writer = tl.load(lineage + past * (ancestors[3] // 16), written, other=0).to(tl.int64)[:, None]
        wanted = written[:, None] & inside[None, :]
        old_keys = tl.load(_entries(keys, batch, shared, past[:, None], writer, features[None, :]), wanted, other=0.0)
        old_values = tl.load(
            _entries(values, batch, shared, past[:, None], writer, features[None, :]), wanted, other=0.0
        )
        scores = tl.sum(old_keys.to(tl.float32) * query[None, :], 1)
        if bias is not None:
            scores += tl.load(bias[0] + head * (bias[1] // 16) + past * (bias[2] // 16), written).to(tl.float32)
        weights, shrink, peak, total = absorb(tl.where(written, scores, -float("inf")), peak, total)
        context = context * shrink + tl.sum(weights[:, None] * old_values.to(tl.float32), 0)

    if padding is not None:  # Triton 3.6 cannot compare a nested tuple, such as the prefix, with None.
        for start in range(0, known, PLAN.block):
            places = (start + tl.arange(0, PLAN.block)).to(tl.int64)
            seen = tl.load(padding + batch * known + places, places < known, other=1) == 0
            needed = seen[:, None] & inside[None, :]
            first_keys = tl.load(
                _present(prefix[0], batch, shared, places[:, None], features[None, :]), needed, other=0.0
            )
            first_values = tl.load(
                _present(prefix[1], batch, shared, places[:, None], features[None, :]), needed, other=0.0
            )
            scores = tl.sum(first_keys.to(tl.float32) * query[None, :], 1)
            weights, shrink, peak, total = absorb(tl.where(seen, scores, -float("inf")), peak, total)
            context = context * shrink + tl.sum(weights[:, None] * first_values.to(tl.float32), 0)

    writes = features < tl.where(head % PLAN.group == 0, PLAN.size, 0)  # One head of each group fills the cache.
    tl.store(_present(output, batch, head, beam, features), context / divisor(total), inside)
    tl.store(_entries(keys, batch, shared, now, beam, features), key, writes)
    tl.store(_entries(values, batch, shared, now, beam, features), value, writes)
    tl.store(lineage + now * (ancestors[3] // 16), beam, head == 0)


def cached_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    keys: Tensor,
    values: Tensor,
    ancestors: Tensor,
    position: Tensor,
    bias: Tensor | None,
    scale: float,
    prefix: tuple[Tensor, Tensor, Tensor] | None = None,
) -> Tensor:
    """`zoo_kernels.cached_attention` in Triton: add a step to the cache, and return its attention to all so far."""
    batch, key_heads, capacity, beams, size = shape = keys.shape
    heads, known, views, padding = query.shape[1], 0, None, None
    if not (
        key.shape == value.shape == (batch, key_heads, beams, size)
        and query.shape == (batch, heads // key_heads * key_heads, beams, size)
        and values.shape == shape
        and ancestors.shape == (batch, beams, capacity)
    ):
        shapes = [list(tensor.shape) for tensor in (query, key, value, keys, values, ancestors)]
        raise ValueError(f"The shapes of the step, the cache and the ancestors do not agree: {shapes}.")
    if prefix is not None:
        known = prefix[0].shape[2]
        views = tuple(view(shaped(side, batch, key_heads, known, size)) for side in prefix[:2])
        padding = shaped(prefix[2], batch, known).contiguous()
    output = empty_heads(values, batch, heads, beams, size)
    launch(
        cached_step,
        (batch * heads * beams,),
        query.get_device(),
        _plan(heads, heads // key_heads, size),
        (view(query), view(key), view(value)),
        view(keys),
        view(values),
        view(output),
        loose_view(ancestors),
        position,
        None if bias is None else loose_view(shaped(bias, heads, capacity)),
        views,
        padding,
        beams,
        capacity,
        known,
        float(scale),
    )
    return output

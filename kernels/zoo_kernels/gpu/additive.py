# mypy: allow-untyped-defs, allow-incomplete-defs
"""Fused additive attention. A program serves one query, and holds tanh values for a few keys at a time.

With tⱼ = tanh(query + keyⱼ), sⱼ = vector · tⱼ, p = softmax(s) and output = Σⱼ pⱼ valueⱼ:

    dvalueⱼ = pⱼ doutput                        dsⱼ = pⱼ (valueⱼ - output) · doutput
    dkeyⱼ = dsⱼ vector ∘ (1 - tⱼ²)              dquery = Σⱼ dkeyⱼ        dvector = Σⱼ dsⱼ tⱼ

The backward pass computes tⱼ again, and gets p from the logsumexp that the forward pass saved.
"""

from functools import cache
from typing import Any, NamedTuple

import torch
import triton
import triton.language as tl
from torch import Tensor
from torch.autograd.function import once_differentiable

from zoo_kernels.gpu.launch import launch, power_of_two, result_dtype, shaped, view
from zoo_kernels.gpu.softmax import LOWEST, absorb, divisor


class Plan(NamedTuple):
    hidden: int
    value_size: int
    features: int  # The larger of the two, rounded up to a power of two.
    shared: bool  # Several queries add to each key's gradient.
    rough: bool  # Take the card's own tanh, whose 11 bits are more than bfloat16 keeps.
    block: int  # Keys in a tile.
    warps: int
    stages: int = 1


@cache
def _plan(hidden: int, value_size: int, dtype: torch.dtype, backward: bool, shared: bool) -> Plan:
    features = power_of_two(max(hidden, value_size))
    rough = dtype == torch.bfloat16 and torch.version.hip is None
    return Plan(hidden, value_size, features, shared, rough, max(1, min(32, 4096 // features)), 8)


@triton.jit
def _rows(view, batch, rows, count, SIZE: tl.constexpr, PLAN: tl.constexpr):
    """Load these rows, or this one row, of one sentence of a view [batch, count, size], in float32."""
    rows = tl.expand_dims(rows, -1).to(tl.int64)
    features = tl.arange(0, PLAN.features).to(tl.int64)
    pointers = view[0] + batch * view[1] + rows * view[2] + features * view[3]
    return tl.load(pointers, (rows < count) & (features < SIZE), other=0.0).to(tl.float32)


@triton.jit
def _scores(query, key, vector, padding, batch, columns, keys, PLAN: tl.constexpr):
    """tanh(query + key) for a block of keys, and their scores vector · tanh, which are -inf for padding."""
    seen = columns < keys
    if padding is not None:
        seen &= tl.load(padding + batch * keys + columns, seen, other=1) == 0
    x = query[None, :] + _rows(key, batch, columns, keys, PLAN.hidden, PLAN)
    if PLAN.rough:
        tanh = tl.inline_asm_elementwise("tanh.approx.f32 $0, $1;", "=f,f", [x], tl.float32, is_pure=True, pack=1)
    else:
        tanh = 1 - tl.fdiv(2.0, 1 + tl.exp(2 * x))
    return tanh, tl.where(seen, tl.sum(tanh * vector[None, :], 1), -float("inf"))


@triton.jit
def _emit(gradient, batch, columns, keys, tile, SIZE: tl.constexpr, PLAN: tl.constexpr):
    """Write a query's share of a gradient that is [batch, keys, size] and contiguous."""
    features = tl.arange(0, PLAN.features)[None, :]
    pointers = gradient + (batch * keys + columns[:, None]) * SIZE + features
    inside = (columns[:, None] < keys) & (features < SIZE)
    if PLAN.shared:
        tl.atomic_add(pointers, tile, inside, sem="relaxed")
    else:
        tl.store(pointers, tile, inside)


@triton.jit(do_not_specialize=["queries", "keys"])
def additive_forward(inputs, vector, padding, output, logsumexp, queries, keys, PLAN: tl.constexpr):
    number = tl.program_id(0).to(tl.int64)
    batch, features = number // queries, tl.arange(0, PLAN.features)
    query = _rows(inputs[0], batch, number % queries, queries, PLAN.hidden, PLAN)
    v = tl.load(vector + features, features < PLAN.hidden, other=0.0).to(tl.float32)

    # Each row of the tile keeps a softmax of its own. They are merged after the loop, since merging crosses warps.
    peaks, totals = tl.full((PLAN.block,), LOWEST, tl.float32), tl.full((PLAN.block,), 0, tl.float32)
    contexts = tl.full((PLAN.block, PLAN.features), 0, tl.float32)
    for start in range(0, keys, PLAN.block):
        columns = start + tl.arange(0, PLAN.block)
        values = _rows(inputs[2], batch, columns, keys, PLAN.value_size, PLAN)
        _, scores = _scores(query, inputs[1], v, padding, batch, columns, keys, PLAN)
        weights, shrink, peaks, totals = absorb(scores[:, None], peaks, totals)
        contexts = contexts * shrink[:, None] + weights * values

    peak = tl.max(peaks)
    shares = tl.exp(peaks - peak)
    context, total = tl.sum(contexts * shares[:, None], 0), divisor(tl.sum(totals * shares))
    tl.store(output + number * PLAN.value_size + features, context / total, features < PLAN.value_size)
    if logsumexp is not None:
        tl.store(logsumexp + number, peak + tl.log(total))


@triton.jit(do_not_specialize=["queries", "keys"])
def additive_backward(inputs, vector, padding, outputs, logsumexp, gradients, queries, keys, PLAN: tl.constexpr):
    number = tl.program_id(0).to(tl.int64)
    batch, row, features = number // queries, number % queries, tl.arange(0, PLAN.features)
    query = _rows(inputs[0], batch, row, queries, PLAN.hidden, PLAN)
    v = tl.load(vector + features, features < PLAN.hidden, other=0.0).to(tl.float32)
    d_output = _rows(outputs[1], batch, row, queries, PLAN.value_size, PLAN)
    delta = tl.sum(_rows(outputs[0], batch, row, queries, PLAN.value_size, PLAN) * d_output)
    normalizer = tl.load(logsumexp + number)

    # These two are summed over a tile's keys only after the loop, since that sum crosses warps.
    d_query = tl.full((PLAN.block, PLAN.features), 0, tl.float32)
    d_vector = tl.full((PLAN.block, PLAN.features), 0, tl.float32)
    for start in range(0, keys, PLAN.block):
        columns = start + tl.arange(0, PLAN.block)
        values = _rows(inputs[2], batch, columns, keys, PLAN.value_size, PLAN)
        tanh, scores = _scores(query, inputs[1], v, padding, batch, columns, keys, PLAN)
        weights = tl.exp(scores - normalizer)
        d_scores = (weights * (tl.sum(values * d_output[None, :], 1) - delta))[:, None]
        d_key = d_scores * v[None, :] * (1 - tanh * tanh)
        d_query += d_key
        d_vector += d_scores * tanh
        _emit(gradients[1], batch, columns, keys, d_key, PLAN.hidden, PLAN)
        _emit(gradients[2], batch, columns, keys, weights[:, None] * d_output[None, :], PLAN.value_size, PLAN)

    tl.store(gradients[0] + number * PLAN.hidden + features, tl.sum(d_query, 0), features < PLAN.hidden)
    tl.store(gradients[3] + number * PLAN.hidden + features, tl.sum(d_vector, 0), features < PLAN.hidden)


def additive_attention(query: Tensor, key: Tensor, value: Tensor, vector: Tensor, padding: Tensor | None) -> Tensor:
    """`zoo_kernels.additive_attention` in Triton. The kernels read each input in its own type: autocast copies none."""
    batch, _, hidden = query.shape
    _, keys, value_size = value.shape
    key, value = shaped(key, batch, keys, hidden), shaped(value, batch, keys, value_size)
    vector = shaped(vector, hidden).contiguous()
    padding = None if padding is None else shaped(padding, batch, keys).contiguous()
    if torch.is_grad_enabled() and (
        query.requires_grad or key.requires_grad or value.requires_grad or vector.requires_grad
    ):
        return _Additive.apply(query, key, value, vector, padding)
    return _forward(query, key, value, vector, padding, None)


def _forward(
    query: Tensor, key: Tensor, value: Tensor, vector: Tensor, padding: Tensor | None, logsumexp: Tensor | None
) -> Tensor:
    batch, queries, hidden = query.shape
    _, keys, value_size = value.shape
    output = value.new_empty((batch, queries, value_size), dtype=result_dtype(value))
    plan = _plan(hidden, value_size, output.dtype, False, False)
    arguments = (view(query), view(key), view(value)), vector, padding, output, logsumexp, queries, keys
    launch(additive_forward, (batch * queries,), query.get_device(), plan, *arguments)
    return output


class _Additive(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, query: Tensor, key: Tensor, value: Tensor, vector: Tensor, padding: Tensor | None) -> Tensor:
        logsumexp = query.new_empty(query.shape[:2], dtype=torch.float32)
        output = _forward(query, key, value, vector, padding, logsumexp)
        ctx.save_for_backward(query, key, value, vector, padding, output, logsumexp)
        return output

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_output: Tensor) -> tuple[Tensor | None, ...]:
        query, key, value, vector, padding, output, logsumexp = ctx.saved_tensors
        batch, queries, hidden = query.shape
        _, keys, value_size = value.shape
        plan = _plan(hidden, value_size, output.dtype, True, queries != 1)
        if plan.shared:
            d_key, d_value = logsumexp.new_zeros(key.shape), logsumexp.new_zeros(value.shape)
        else:
            d_key, d_value = key.new_empty(key.shape), value.new_empty(value.shape)
        d_query, d_vectors = query.new_empty(query.shape), logsumexp.new_empty(batch * queries, hidden)
        launch(
            additive_backward,
            (batch * queries,),
            query.get_device(),
            plan,
            (view(query), view(key), view(value)),
            vector,
            padding,
            (view(output), view(d_output)),
            logsumexp,
            (d_query, d_key, d_value, d_vectors),
            queries,
            keys,
        )
        return d_query, d_key, d_value, d_vectors.sum(0), None

"""Fused dot-product attention: the choice of tiles, the launches and autograd. The kernels are in `tiles`."""

from functools import cache
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from zoo_kernels.gpu.launch import blocks, empty_heads, launch, loose_view, power_of_two, result_dtype, shaped, view
from zoo_kernels.gpu.tiles import attention_backward, attention_forward


class Plan(NamedTuple):
    heads: int
    group: int  # Heads that share one head of keys and values.
    size: int
    value_size: int
    causal: bool
    precision: str
    rows: int  # Queries in a tile.
    columns: int  # Keys in a tile.
    chunk: int  # Features in one step of an inner product.
    span: int  # Features of the result that one program writes.
    warps: int
    stages: int


@cache
def _plan(
    heads: int, group: int, size: int, value_size: int, causal: bool, dtype: torch.dtype, few: bool, backward: bool
) -> Plan:
    """The tile sizes and launch options of an attention kernel. `few` says that there are at most 16 queries.

    Lengths count in no other way, so a new length compiles nothing.
    """
    single = dtype == torch.float32
    features = max(16, power_of_two(max(size, value_size)))
    chunk, span = min(features, 32 if single else 64), min(features, 64 if single else 128)
    wide = backward and span > 64  # Larger tiles of these gradients would spill out of the registers.
    rows, columns = 16 if few or single or wide else 32, 16 if single else 32
    warps, stages = 8 if wide else 4, 1
    # Three TF32 products have the accuracy of float32, and run on the tensor cores.
    precision = "tf32x3" if single and torch.version.hip is None else "ieee"
    return Plan(heads, group, size, value_size, causal, precision, rows, columns, chunk, span, warps, stages)


def attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    padding: Tensor | None,
    causal: bool,
    bias: Tensor | None,
    scale: float,
    dropout: float,
) -> Tensor:
    """`zoo_kernels.attention` in Triton: the context [batch, heads, queries, value size]."""
    if not 0 <= dropout < 1:
        raise ValueError(f"Dropout must be at least 0 and less than 1, not {dropout}.")
    dtype = result_dtype(query)
    if not query.dtype == key.dtype == value.dtype == dtype:
        query, key, value = query.to(dtype), key.to(dtype), value.to(dtype)
    batch, heads, _, size = query.shape
    _, key_heads, keys, value_size = value.shape
    if heads % key_heads:
        raise ValueError(f"{heads} heads cannot share {key_heads} heads of keys and values evenly.")
    key, value = shaped(key, batch, key_heads, keys, size), shaped(value, batch, key_heads, keys, value_size)
    padding = None if padding is None else shaped(padding, batch, keys).contiguous()
    seed = query.new_empty((), dtype=torch.int64).random_() if dropout else None
    options = padding, causal, seed, (float(scale), float(dropout))
    if torch.is_grad_enabled() and (
        query.requires_grad or key.requires_grad or value.requires_grad or (bias is not None and bias.requires_grad)
    ):
        return _Attention.apply(query, key, value, bias, options)
    return _forward(query, key, value, bias, options, None)


Options = tuple[Tensor | None, bool, Tensor | None, tuple[float, float]]  # Padding, causal, seed, (scale, dropout).


def _forward(
    query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None, options: Options, logsumexp: Tensor | None
) -> Tensor:
    padding, causal, seed, factors = options
    batch, heads, queries, size = query.shape
    _, _, keys, value_size = value.shape
    plan = _plan(heads, heads // key.shape[1], size, value_size, causal, query.dtype, queries <= 16, False)
    output = empty_heads(query, batch, heads, queries, value_size)
    launch(
        attention_forward,
        (batch * heads * blocks(queries, plan.rows), blocks(value_size, plan.span)),
        query.get_device(),
        plan,
        (view(query), view(key), view(value)),
        view(output),
        logsumexp,
        padding,
        None if bias is None else loose_view(bias.expand(batch, heads, queries, keys)),
        seed,
        queries,
        keys,
        factors,
    )
    return output


class _Attention(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None, options: Options) -> Tensor:
        logsumexp = query.new_empty(query.shape[:3], dtype=torch.float32)
        output = _forward(query, key, value, bias, options, logsumexp)
        padding, ctx.causal, seed, ctx.factors = options
        ctx.save_for_backward(query, key, value, bias, padding, seed, output, logsumexp)
        return output

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_output: Tensor) -> tuple[Tensor | None, ...]:
        query, key, value, bias, padding, seed, output, logsumexp = ctx.saved_tensors
        batch, heads, queries, size = query.shape
        _, _, keys, value_size = value.shape
        plan = _plan(heads, heads // key.shape[1], size, value_size, ctx.causal, query.dtype, queries <= 16, True)
        d_query = empty_heads(query, batch, heads, queries, size)
        d_key = empty_heads(query, batch, heads, keys, size)
        d_value = empty_heads(query, batch, heads, keys, value_size)
        # Zeros, since a causal mask skips whole tiles.
        d_bias = logsumexp.new_zeros(batch, heads, queries, keys) if ctx.needs_input_grad[3] else None
        programs = batch * heads * (blocks(keys, plan.columns) + blocks(queries, plan.rows))
        launch(
            attention_backward,
            (programs, blocks(max(size, value_size), plan.span)),
            query.get_device(),
            plan,
            (view(query), view(key), view(value)),
            (view(output), view(d_output)),
            (view(d_query), view(d_key), view(d_value)),
            None if d_bias is None else loose_view(d_bias),
            logsumexp,
            padding,
            None if bias is None else loose_view(bias.expand(batch, heads, queries, keys)),
            seed,
            queries,
            keys,
            ctx.factors,
        )
        if plan.group > 1:
            d_key, d_value = (gradient.unflatten(1, (-1, plan.group)).sum(2) for gradient in (d_key, d_value))
        return d_query, d_key, d_value, None if d_bias is None else d_bias.sum_to_size(bias.shape), None

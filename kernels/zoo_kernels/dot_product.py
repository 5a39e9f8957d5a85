"""Dot-product attention: softmax(scale · query keyᵀ + bias) value."""

import torch
import torch.nn.functional as F
from torch import Tensor

from zoo_kernels import masks
from zoo_kernels.backend import takes_compiled, takes_triton, trains_compiled
from zoo_kernels.cpu import training
from zoo_kernels.cpu.attention import attend


def attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    *,
    padding: Tensor | None = None,
    causal: bool = False,
    bias: Tensor | None = None,
    scale: float | None = None,
    dropout: float = 0.0,
) -> Tensor:
    """Attend from every query to every key. A query that may see no key gets zeros.

    In a decoding step a sentence's beams are its queries, so its keys are read once for all of them.

    Args:
        query: [batch, heads, queries, size]
        key: [batch, key heads, keys, size]. With fewer heads than the query, each serves several neighbours.
        value: [batch, key heads, keys, value size]. Both sizes are at most 512.
        padding: [batch, keys], true where a key is to be ignored.
        causal: query i sees only keys 0 to i.
        bias: added to the scores, and broadcast to [batch, heads, queries, keys].
        scale: 1 / √size by default.
        dropout: the share of weights to drop.

    Returns:
        [batch, heads, queries, value size]
    """
    scale = query.shape[-1] ** -0.5 if scale is None else scale
    if not dropout and takes_compiled(query):
        context = attend(query, bias, None, key, value, padding, causal=causal, scale=scale)
        if context is not None:
            return context
    if takes_triton(query):
        from zoo_kernels.gpu.dot_product import attention as fused

        return fused(query, key, value, padding, causal, bias, scale, dropout)
    key, value = for_each_head(key, query), for_each_head(value, query)
    mask = _additive_mask(query, key, padding, causal, bias)
    if not dropout and trains_compiled(query) and training.fits_attention(query, key, value):
        return training.Attention.apply(query, key, value, mask, scale)
    if query.is_cpu and (dropout or torch.is_autocast_enabled("cpu")):
        return _unfused(query, key, value, mask, scale, dropout)
    return F.scaled_dot_product_attention(query, key, value, mask, dropout, scale=scale)


def _unfused(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, scale: float, dropout: float) -> Tensor:
    """For training on a CPU in 16 bits or with dropout, where PyTorch's attention takes longer than all the rest."""
    query, key, value = query.contiguous(), key.contiguous(), value.contiguous()
    scores = query @ key.mT
    if mask is None:
        weights = (scale * scores).softmax(-1)
    else:
        scores = torch.add(mask, scores, alpha=scale)
        weights = masked_softmax(scores) if mask.isneginf().all(-1).any() else scores.softmax(-1)
    return masks.dropout(weights, dropout) @ value


def attention_weights(
    query: Tensor,
    key: Tensor,
    *,
    padding: Tensor | None = None,
    causal: bool = False,
    bias: Tensor | None = None,
    scale: float | None = None,
) -> Tensor:
    """The weights that `attention` applies and never stores: [batch, heads, queries, keys]."""
    scores = query @ for_each_head(key, query).mT * (query.shape[-1] ** -0.5 if scale is None else scale)
    mask = _additive_mask(query, key, padding, causal, bias)
    return masked_softmax(scores if mask is None else scores + mask)


def for_each_head(shared: Tensor, query: Tensor) -> Tensor:
    """Keys or values with each head repeated for all of the query's heads that it serves."""
    group = query.shape[1] // shared.shape[1]
    return shared.repeat_interleave(group, 1) if group > 1 else shared


def masked_softmax(scores: Tensor) -> Tensor:
    """Softmax that gives zeros, not NaN, for a row that is -inf throughout."""
    empty = scores.isneginf().all(-1, keepdim=True)
    return scores.masked_fill(empty, 0).softmax(-1).masked_fill(empty, 0)


def _additive_mask(
    query: Tensor, key: Tensor, padding: Tensor | None, causal: bool, bias: Tensor | None
) -> Tensor | None:
    mask = None if bias is None else bias.to(query.dtype)
    if causal:
        future = query.new_full((query.shape[2], key.shape[2]), -torch.inf).triu(1)
        mask = future if mask is None else mask + future
    if padding is not None:
        mask = torch.where(padding[:, None, None], -torch.inf, query.new_zeros(()) if mask is None else mask)
    return mask

"""Additive attention: softmax(vᵀ tanh(query + key)) value."""

import torch
from torch import Tensor

from zoo_kernels.backend import takes_compiled, takes_triton
from zoo_kernels.cpu.attention import attend
from zoo_kernels.dot_product import masked_softmax


def additive_attention(
    query: Tensor, key: Tensor, value: Tensor, vector: Tensor, *, padding: Tensor | None = None
) -> Tensor:
    """Attend from every query to every key. A query that may see no key gets zeros.

    Args:
        query: [batch, queries, hidden], already projected: W s.
        key: [batch, keys, hidden], already projected: U h.
        value: [batch, keys, value size]
        vector: [hidden], v.
        padding: [batch, keys], true where a key is to be ignored.

    Returns:
        [batch, queries, value size]
    """
    if takes_triton(query):
        from zoo_kernels.gpu.additive import additive_attention as fused

        return fused(query, key, value, vector, padding)
    if takes_compiled(query):
        context = attend(query[:, None], None, vector, key[:, None], value[:, None], padding)
        if context is not None:
            return context[:, 0]
    return additive_weights(query, key, vector, padding=padding) @ value


def additive_weights(query: Tensor, key: Tensor, vector: Tensor, *, padding: Tensor | None = None) -> Tensor:
    """The weights that `additive_attention` applies: [batch, queries, keys]."""
    scores = (query[:, :, None] + key[:, None]).tanh_() @ vector
    return masked_softmax(scores if padding is None else scores.masked_fill(padding[:, None], -torch.inf))

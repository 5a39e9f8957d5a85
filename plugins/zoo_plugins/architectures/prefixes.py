"""Tokens that a decoder reads before it writes, such as a prompt. Their keys and values are kept once for all beams."""

import torch
import torch.nn.functional as F
from torch import Tensor

from zoo_kernels import attention
from zoo_plugins.architectures.positions import Attend

Prefix = tuple[Tensor, Tensor, Tensor]
"""One layer's keys and values, [batch, heads, n, size], and their padding, [batch, n]."""


def caching(prefixes: list[Prefix], padding: Tensor) -> Attend:
    """Causal attention that adds each layer's keys and values to `prefixes`, with this padding."""

    def attend(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        prefixes.append((key, value, padding))
        return attention(query, key, value, causal=True)

    return attend


def continuing(query: Tensor, key: Tensor, value: Tensor, *, prefix: Prefix) -> Tensor:
    """Teacher forcing after a prefix: each token attends to all of that, and to the tokens up to itself."""
    keys, values, padding = prefix
    known, length = keys.shape[2], key.shape[2]
    future = query.new_full((length, known + length), -torch.inf).triu(known + 1)
    keys, values = torch.cat([keys, key], 2), torch.cat([values, value], 2)
    return attention(query, keys, values, padding=F.pad(padding, (0, length)), bias=future)

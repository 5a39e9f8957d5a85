"""Attention on a CPU that reads only the keys and values that a table of row numbers names.

In a beam step, each head of each beam has a short past of its own, scattered over the cache. The scores are then a
matrix product sampled at a few places, and the result a weighted sum of a few rows. PyTorch has an operator for each,
and neither copies a key or a value.

They serve attention over a whole sentence too. At these sizes they beat one small matrix product for each head, and
they add in an order that padding does not change. That matters in int8, where a last bit can decide a rounding.
"""

import warnings
from functools import lru_cache
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

_LANES = 16  # Softmax adds a row in another order if it is shorter than a vector register.
_MOST_SCORES = 1 << 19  # At a time, where a batch has more.

with warnings.catch_warnings():  # PyTorch calls sparse tensors a beta feature, once for each process.
    warnings.simplefilter("ignore")
    torch.sparse_csr_tensor([0, 0], [], [], (1, 1), check_invariants=False)


class Gather(NamedTuple):
    """Where each query looks. It is the same for all layers of a step."""

    starts: Tensor  # [queries + 1], where each query's rows begin
    rows: Tensor  # [queries × length]
    shape: torch.Size  # [..., length]

    @classmethod
    def of(cls, rows: Tensor) -> "Gather":
        """From row numbers [..., length], which rise along the last axis."""
        return cls(torch.arange(0, rows.numel() + 1, rows.shape[-1], dtype=rows.dtype), rows.flatten(), rows.shape)


def gathered_attention(
    query: Tensor, keys: Tensor, values: Tensor, gather: Gather, bias: Tensor | None, scale: float
) -> Tensor:
    """softmax(scale · query keys[rows]ᵀ + bias) values[rows], in float32. A query that may see no key gets zeros.

    Args:
        query: [..., size]
        keys, values: [entries, size], contiguous. Entries that no row number names are never read.
        gather: each query's row numbers, [..., length].
        bias: broadcast to [..., length].
    """
    starts, rows, shape = gather
    scores = query.new_zeros(shape) if bias is None else query.new_empty(shape).copy_(bias)
    places = torch.sparse_csr_tensor(
        starts, rows, scores.view(-1), (len(starts) - 1, len(keys)), check_invariants=False
    )
    torch.sparse.sampled_addmm(places, query.flatten(0, -2), keys.T, alpha=scale, out=places)
    if (length := shape[-1]) < _LANES:
        weights = F.pad(scores, (0, _LANES - length), value=-torch.inf).softmax(-1)[..., :length]
    else:
        weights = scores.softmax(-1)
    weights = weights.flatten().nan_to_num_(0)
    return torch.embedding_bag(values, rows, starts, False, 0, False, weights, True)[0].view(*shape[:-1], -1)


def whole_attention(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, scale: float) -> Tensor:
    """From every query to every key, all [batch, heads, n, size]. `mask` is added to the scores."""
    batch, heads, queries, _ = query.shape
    shape = (batch, heads, queries, key.shape[2])
    mask = None if mask is None else mask.expand(shape)
    if batch > (most := max(1, _MOST_SCORES // (heads * queries * key.shape[2]))):
        parts = [slice(start, start + most) for start in range(0, batch, most)]
        return torch.cat(
            [whole_attention(query[n], key[n], value[n], None if mask is None else mask[n], scale) for n in parts]
        )
    keys, values = key.contiguous().flatten(0, 2), value.contiguous().flatten(0, 2)
    bias = None if mask is None else mask.transpose(1, 2)
    return gathered_attention(query.transpose(1, 2), keys, values, _everything(*shape), bias, scale).transpose(1, 2)


@lru_cache(maxsize=8)
def _everything(batch: int, heads: int, queries: int, keys: int) -> Gather:
    rows = torch.arange(batch * heads * keys, dtype=torch.int32).view(batch, 1, heads, keys)
    return Gather.of(rows.expand(-1, queries, -1, -1).contiguous())

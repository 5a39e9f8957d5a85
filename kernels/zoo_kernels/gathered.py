"""Attention on a CPU that reads only the keys and values that a table of row numbers names.

In a beam step, each head of each beam has a short past of its own, scattered over the cache. The scores are then a
matrix product sampled at a few places, and the result a weighted sum of a few rows. PyTorch has an operator for each,
and neither copies a key or a value.

They serve attention over a whole sentence too. At these sizes they beat one small matrix product for each head, and
they add in an order that padding does not change. That matters in int8, where a last bit can decide a rounding.
"""

import threading
import warnings

import torch
import torch.nn.functional as F
from torch import Tensor

from zoo_kernels.backend import takes_tuned

_LANES = 16  # Softmax adds a row in another order if it is shorter than a vector register.
_MOST_SCORES = 1 << 19  # At a time, where a batch has more.

_own = threading.local()

with warnings.catch_warnings():  # PyTorch calls sparse tensors a beta feature, once for each process.
    warnings.simplefilter("ignore")
    torch.sparse_csr_tensor([0, 0], [], [], (1, 1), check_invariants=False)


class Gather:
    """Where each query looks. It serves all layers of a step, one after another."""

    def __init__(self, rows: Tensor, entries: int) -> None:
        """Row numbers [..., length] below `entries`, which rise along the last axis."""
        self._rows, self._starts = rows.flatten(), torch.arange(0, rows.numel() + 1, rows.shape[-1], dtype=rows.dtype)
        self._scores = torch.empty(rows.shape, dtype=torch.float32)
        self._places = torch.sparse_csr_tensor(
            self._starts, self._rows, self._scores.view(-1), (len(self._starts) - 1, entries), check_invariants=False
        )

    def scores(self, query: Tensor, keys: Tensor, bias: Tensor | None, scale: float) -> Tensor:
        """scale · query keys[rows]ᵀ + bias, for queries [..., size] and keys [entries, size], until the next call."""
        scores = self._scores.zero_() if bias is None else self._scores.copy_(bias)
        torch.sparse.sampled_addmm(self._places, query.flatten(0, -2), keys.T, alpha=scale, out=self._places)
        return scores

    def mix(self, weights: Tensor, values: Tensor) -> Tensor:
        """weights values[rows], for weights [..., length] and values [entries, size]."""
        mixed = torch.embedding_bag(values, self._rows, self._starts, False, 0, False, weights.flatten(), True)[0]
        return mixed.view(*weights.shape[:-1], -1)


def suits(query: Tensor, key: Tensor) -> bool:
    """Whether to take `whole_attention`. Matrix products are faster where a sentence has very many scores."""
    _, heads, queries, _ = query.shape
    return takes_tuned(query) and query.numel() > 0 and 0 < heads * queries * key.shape[2] <= _MOST_SCORES


def whole_attention(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, scale: float) -> Tensor:
    """From every query to every key, all [batch, heads, n, size]. A query that may see no key gets zeros.

    `mask` is broadcast to [batch, heads, queries, keys], and added to the scores.
    """
    (batch, heads, queries, _), keys = query.shape, key.shape[2]
    mask = None if mask is None else mask.expand(batch, heads, queries, keys)
    if batch > (most := max(1, _MOST_SCORES // (heads * queries * keys))):
        parts = [slice(start, start + most) for start in range(0, batch, most)]
        return torch.cat(
            [whole_attention(query[n], key[n], value[n], None if mask is None else mask[n], scale) for n in parts]
        )
    gather, bias = _everything(batch, heads, queries, keys), None if mask is None else mask.transpose(1, 2)
    scores = gather.scores(query.transpose(1, 2), key.flatten(0, 2), bias, scale)
    if keys < _LANES:
        weights = F.pad(scores, (0, _LANES - keys), value=-torch.inf).softmax(-1)[..., :keys]
    else:
        weights = scores.softmax(-1)
    return gather.mix(weights.nan_to_num_(0), value.flatten(0, 2).contiguous()).transpose(1, 2)


def whole_additive_attention(query: Tensor, key: Tensor, value: Tensor, vector: Tensor, padding: Tensor) -> Tensor:
    """`additive_attention` by way of tanh x = 2σ(2x) - 1. Softmax ignores the constant, and σ is much the faster."""
    scores = torch.add(2 * query[:, :, None], key[:, None], alpha=2).sigmoid_() @ (2 * vector)
    return scores.masked_fill_(padding[:, None], -torch.inf).softmax(-1).nan_to_num_(0) @ value


def _everything(batch: int, heads: int, queries: int, keys: int) -> Gather:
    """Each thread keeps its last, for the next layer. One made in inference mode cannot be written outside it."""
    wanted = batch, heads, queries, keys, torch.is_inference_mode_enabled()
    if getattr(_own, "last", None) != wanted:
        rows = torch.arange(batch * heads * keys, dtype=torch.int32).view(batch, 1, heads, keys)
        _own.gather, _own.last = Gather(rows.expand(-1, queries, -1, -1).contiguous(), rows.numel()), wanted
    return _own.gather

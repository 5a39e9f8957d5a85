"""The generator for search: the likeliest tokens that are not banned, with their log-probabilities."""

import math

import torch
from torch import Tensor

from zoo_kernels.backend import takes_triton, takes_tuned

_BLOCK = 32
_SPARE = 2  # Blocks beyond k, in case a banned token leads some.
_LOG2_E = math.log2(math.e)


def top_k(logits: Tensor, k: int, banned: Tensor | None = None, rule: Tensor | None = None) -> tuple[Tensor, Tensor]:
    """The best k of each row's log-softmax, best first.

    Banned tokens still count in the softmax, so a log-probability is the model's own. Where fewer than k tokens are
    allowed, the rest have -inf and an arbitrary id inside the vocabulary.

    Args:
        logits: [rows, vocabulary], left unchanged.
        k: at most the size of the vocabulary.
        banned: [rules, vocabulary], true where a rule bans a token.
        rule: [rows], int64: the rule that holds for each row. It goes with `banned`.

    Returns:
        float32 log-probabilities and int64 ids, both [rows, k].
    """
    if takes_triton(logits):
        from zoo_kernels.gpu import selection as fused

        if fused.suits(logits.shape[1], k):
            return fused.top_k(logits, k, banned, rule)
    if takes_tuned(logits) and logits.shape[1] >= 4 * _BLOCK * (k + _SPARE):
        return _by_blocks(logits, k, banned, rule)
    return _plain(logits, k, banned, rule)


def _plain(logits: Tensor, k: int, banned: Tensor | None, rule: Tensor | None) -> tuple[Tensor, Tensor]:
    log_probs = logits.log_softmax(-1, dtype=torch.float32)
    if banned is not None:
        log_probs.masked_fill_(banned[rule], -torch.inf)
    best, ids = log_probs.topk(k)
    return best, ids


def _by_blocks(logits: Tensor, k: int, banned: Tensor | None, rule: Tensor | None) -> tuple[Tensor, Tensor]:
    """The best k tokens lie in the k blocks with the largest maxima, and a maximum is far cheaper than a `topk`."""
    rows, vocabulary = logits.shape
    whole = vocabulary // _BLOCK * _BLOCK
    peaks, blocks = logits[:, :whole].unflatten(1, (-1, _BLOCK)).amax(2).topk(k + _SPARE)
    ids = torch.add(torch.arange(_BLOCK), blocks[..., None], alpha=_BLOCK).flatten(1)
    if whole < vocabulary:
        ids = torch.cat([ids, torch.arange(whole, vocabulary).expand(rows, -1)], 1)
    candidates = logits.gather(1, ids)
    peak = candidates.amax(1, keepdim=True)
    if banned is not None and rule is not None:
        candidates.masked_fill_(banned.take(torch.add(ids, rule[:, None].long(), alpha=vocabulary)), -torch.inf)
    best, places = candidates.topk(k)
    unsure = (best[:, -1] < peaks[:, -1]).nonzero()[:, 0]  # After the bans, a block that was left out may hold better.
    best, ids = best.sub_(peak).sub_(_sum_of_exponentials(logits, peak).log_()), ids.gather(1, places)
    if len(unsure):
        best[unsure], ids[unsure] = _plain(logits[unsure], k, banned, None if rule is None else rule[unsure])
    return best, ids


def _sum_of_exponentials(logits: Tensor, peak: Tensor) -> Tensor:
    """Σ exp(logits - peak) for each row, a few rows at a time so that they stay in the cache. exp2 is the faster."""
    rows = max(1, (1 << 18) // logits.shape[1])
    parts = zip(logits.split(rows), (peak * -_LOG2_E).split(rows), strict=True)
    return torch.cat([torch.add(shift, part, alpha=_LOG2_E).exp2_().sum(1, keepdim=True) for part, shift in parts])

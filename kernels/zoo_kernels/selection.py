"""The generator for search: the likeliest tokens that are not banned, with their log-probabilities."""

import torch
from torch import Tensor

from zoo_kernels.backend import takes_compiled, takes_triton
from zoo_kernels.cpu import calls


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
    if takes_compiled(logits) and 0 < k <= logits.shape[1] and (banned is None or banned.shape[1] == logits.shape[1]):
        banned = None if banned is None else banned.contiguous()
        return calls.likeliest(
            logits,
            k,
            None if banned is None or rule is None else calls.addresses_of_rows(banned, rule[:, None]),
            banned,
        )
    log_probs = logits.log_softmax(-1, dtype=torch.float32)
    if banned is not None:
        log_probs.masked_fill_(banned[rule], -torch.inf)
    best, ids = log_probs.topk(k)
    return best, ids

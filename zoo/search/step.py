"""Taking a model's step for the stepper, one PyTorch call at a time."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

import zoo_kernels as kernels
from zoo.architecture import Architecture

_MOST_LOGITS = 1 << 26  # At a time, so that a large vocabulary under a wide beam does not fill the memory.


class Feed(NamedTuple):
    """The arguments of `Architecture.step`, and which hypotheses need its result."""

    tokens: Tensor
    position: Tensor
    memory: Any
    state: Any
    live: Tensor | None


class StepRunner:
    """Calls the architecture's own `step`. `compiled.Replayer` does the same from a recording of it."""

    def __init__(self, network: Architecture) -> None:
        self.network = network

    def log_probs(self, feed: Feed) -> tuple[Tensor, Any]:
        """The next token's log-probabilities [batch, beams, vocabulary], and the next state."""
        features, state = self.network.step(*feed[:4])
        return _if_live(self.network.generator(features).log_softmax(-1, dtype=torch.float32), feed), state

    def top_k(self, feed: Feed, k: int, banned: Tensor, rule: Tensor) -> tuple[Tensor, Tensor, Any]:
        """`zoo_kernels.top_k` of the next token, shaped [batch, beams, k], and the next state."""
        features, state = self.network.step(*feed[:4])
        sentences = max(1, _MOST_LOGITS // (rule.shape[1] * banned.shape[1]))
        parts = [
            kernels.top_k(self.network.generator(part).flatten(0, 1), k, banned, part_rule.flatten())
            for part, part_rule in zip(features.split(sentences), rule.split(sentences), strict=True)
        ]
        best, ids = parts[0] if len(parts) == 1 else map(torch.cat, zip(*parts, strict=True))
        return _if_live(best.view(*rule.shape, k), feed), ids.view(*rule.shape, k), state


def _if_live(log_probs: Tensor, feed: Feed) -> Tensor:
    return log_probs if feed.live is None else log_probs.where(feed.live[..., None], -torch.inf)

"""Greedy search: the likeliest token at each step, and no second thoughts. The score is the log-probability."""

from dataclasses import dataclass

import torch
from torch import Tensor

from zoo import ZooError
from zoo.plugin import named
from zoo.search import Stepper, StepwiseSearch


@dataclass(frozen=True)
class Paths:
    """Hypotheses that each go their own way. All three are [batch, paths]."""

    tokens: Tensor
    log_probs: Tensor
    ended: Tensor

    @property
    def done(self) -> Tensor:
        return self.ended.all(1)


class GreedySearch(StepwiseSearch[Paths]):
    replayable = restartable = True

    def paths(self, n_best: int) -> int:
        if n_best > 1:
            others = f"{named('search', 'beam')} or sampling"
            raise ZooError(f"Greedy search finds one translation. For {named('n_best')}, use {others}.")
        return 1

    def choose(self, stepper: Stepper, tokens: Tensor, live: Tensor) -> tuple[Tensor, Tensor]:
        """The log-probability of each path's next token, and that token."""
        log_probs, ids = stepper.top_k(tokens, 1, live=live)
        return log_probs[..., 0], ids[..., 0]

    def begin(self, stepper: Stepper) -> Paths:
        tokens = stepper.start(self.paths(stepper.n_best))
        return Paths(tokens, torch.zeros_like(tokens, dtype=torch.float32), torch.zeros_like(tokens, dtype=torch.bool))

    def advance(self, stepper: Stepper, progress: Paths) -> Paths:
        log_probs, tokens = self.choose(stepper, progress.tokens, ~progress.ended)
        tokens = tokens.masked_fill(progress.ended, stepper.end)
        return Paths(tokens, progress.log_probs + log_probs.masked_fill(progress.ended, 0), tokens == stepper.end)

    def finish(self, stepper: Stepper, progress: Paths) -> tuple[Tensor, Tensor]:
        return stepper.history, progress.log_probs

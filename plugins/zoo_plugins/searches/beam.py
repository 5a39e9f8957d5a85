"""Beam search.

At each step, every live hypothesis is extended by every token. Those of the best `size` extensions that end are
finished, and the best `size` that do not end live on. A finished one of `length` tokens, its end included, scores

    log-probability / ((1 + length) / (1 + β))^α

With a margin, a hypothesis too far behind the step's best extension is dropped (Freitag and Al-Onaizan 2017).
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from zoo import ZooError
from zoo.plugin import named
from zoo.search import Stepper, StepwiseSearch
from zoo_plugins.searches import BeamOptions


@dataclass(frozen=True)
class Beams:
    tokens: Tensor  # [batch, size], the last token of each live hypothesis
    log_probs: Tensor  # [batch, size], best first
    best_tokens: Tensor  # [batch, n_best, capacity], the best finished hypotheses
    best_scores: Tensor  # [batch, n_best]
    finished: Tensor  # [batch], how many have finished
    done: Tensor  # [batch]


class BeamSearch(StepwiseSearch[Beams]):
    options: BeamOptions
    replayable = restartable = True

    def begin(self, stepper: Stepper) -> Beams:
        size, n_best = self.options.size, stepper.n_best
        if n_best > size:
            raise ZooError(f"A beam of {size} cannot give the best {n_best}. Add {named('search.size', n_best)}.")
        tokens = stepper.start(size)
        nothing = torch.full(tokens.shape, -torch.inf, device=tokens.device)
        log_probs = nothing.clone()
        log_probs[:, 0] = 0  # The beams are all the same so far, so only one of them counts.
        finished = torch.zeros_like(stepper.limits)
        return Beams(
            tokens, log_probs, stepper.history[:, :n_best].clone(), nothing[:, :n_best], finished, finished > 0
        )

    def advance(self, stepper: Stepper, progress: Beams) -> Beams:
        size = self.options.size
        # At most one of a beam's tokens is the end.
        log_probs, tokens = stepper.top_k(progress.tokens, size + 1, live=progress.log_probs > -torch.inf)
        per_beam = tokens.shape[2]
        log_probs, tokens = (progress.log_probs[..., None] + log_probs).flatten(1), tokens.flatten(1)
        ends = tokens == stepper.end  # [batch, size × per_beam], as are the two above

        leading, which = log_probs.topk(size)
        finishing = ends.gather(1, which) & (leading > -torch.inf) & ~progress.done[:, None]
        scores = torch.where(finishing, leading / self.penalty(stepper.length), -torch.inf)
        best_scores, best = torch.cat([progress.best_scores, scores], 1).topk(stepper.n_best)
        histories = torch.cat([progress.best_tokens, _pick(stepper.history, which // per_beam)], 1)
        finished = progress.finished + finishing.sum(1)

        log_probs, which = log_probs.masked_fill(ends, -torch.inf).topk(size)
        stepper.reorder(which // per_beam)
        if self.options.margin is not None:
            log_probs = log_probs.masked_fill(log_probs < leading[:, :1] - self.options.margin, -torch.inf)

        # A log-probability only falls, so a score can do no better than under the largest penalty still ahead.
        kindest = self.penalty(stepper.limits if self.options.alpha > 0 else stepper.length + 1)
        done = log_probs[:, 0] / kindest <= best_scores[:, -1]
        if self.options.stop == "first-k":
            done |= finished >= size
        return Beams(
            tokens.gather(1, which), log_probs, _pick(histories, best), best_scores, finished, progress.done | done
        )

    def finish(self, stepper: Stepper, progress: Beams) -> tuple[Tensor, Tensor]:
        return progress.best_tokens, progress.best_scores

    def penalty(self, length: Tensor) -> Tensor:
        return ((1 + length) / (1 + self.options.beta)) ** self.options.alpha


def _pick(histories: Tensor, which: Tensor) -> Tensor:
    return histories.gather(1, which[..., None].expand(-1, -1, histories.shape[2]))

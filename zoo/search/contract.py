"""The contract between a search and everything else."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, Protocol, TypeVar

import torch
from torch import Tensor

from zoo import state
from zoo.search import replay
from zoo.search.stepper import Stepper


@dataclass(frozen=True)
class Hypothesis:
    tokens: list[int]
    """Without the start and the end."""
    score: float


class Search(ABC):
    """A way to choose translations. Most are easier to write, and faster, as a `StepwiseSearch`."""

    def __init__(self, options: Any) -> None:
        """`options` is an instance of the spec's options class."""
        self.options = options

    @abstractmethod
    def run(self, stepper: Stepper) -> list[list[Hypothesis]]:
        """For each sentence, at least one and at most `stepper.n_best` hypotheses. The first is the translation."""


class _HasDone(Protocol):
    @property
    def done(self) -> Tensor: ...


Progress = TypeVar("Progress", bound=_HasDone)


class StepwiseSearch(Search, Generic[Progress]):
    """A search that says only how to take one step. The core runs the loop in the way that suits the device.

    `Progress` is a dataclass of tensors shaped [batch, ...]. One of them, `done`, is true for the sentences that need
    no more steps. The core may drop those, or may go on stepping them, which must then not change their result.
    """

    replayable: ClassVar[bool] = False
    """A promise that `begin` and `advance` never read a tensor's values in Python, and that no shape changes."""

    @abstractmethod
    def begin(self, stepper: Stepper) -> Progress:
        """Start the stepper."""

    @abstractmethod
    def advance(self, stepper: Stepper, progress: Progress) -> Progress:
        """Take one step."""

    @abstractmethod
    def finish(self, stepper: Stepper, progress: Progress) -> tuple[Tensor, Tensor]:
        """Tokens [batch, n, length], which are read up to the first `end`, and scores [batch, n], -inf for a gap."""

    def run(self, stepper: Stepper) -> list[list[Hypothesis]]:
        if self.replayable and stepper.replayable and replay.pays(stepper.device):
            return self._run_with_fixed_shapes(stepper)
        return self._run_shrinking(stepper)

    def _run_shrinking(self, stepper: Stepper) -> list[list[Hypothesis]]:
        """Drop each sentence when it is done, which saves its arithmetic."""
        progress = self.begin(stepper)
        live = list(range(len(stepper.limits)))
        results: list[list[Hypothesis]] = [[] for _ in live]
        for left in reversed(range(stepper.capacity)):
            progress = self.advance(stepper, progress)
            done = progress.done.tolist() if left else [True] * len(live)
            if not any(done):
                continue
            rows = [row for row, ended in enumerate(done) if ended]
            tokens, scores = self.finish(stepper, progress)
            for row, hypotheses in zip(rows, _read(stepper, tokens[rows], scores[rows]), strict=True):
                results[live[row]] = hypotheses
            if all(done):
                break
            # The last live sentences fill the gaps and the rest stay put, so that a cache has little to move.
            count = len(live) - len(rows)
            fillers = (row for row in range(count, len(live)) if not done[row])
            kept = [next(fillers) if done[row] else row for row in range(count)]
            live, sentences = [live[row] for row in kept], torch.tensor(kept, device=stepper.device)
            stepper.keep(sentences)
            progress = state.keep(progress, sentences)
        return results

    def _run_with_fixed_shapes(self, stepper: Stepper) -> list[list[Hypothesis]]:
        """Step every sentence to the end, which lets a GPU replay one recorded step."""
        progress, step = self._pin(stepper, self.advance(stepper, self.begin(stepper)))
        step = replay.record(step, stepper.device)
        for _ in range(stepper.capacity - 1):
            if progress.done.all():
                break
            step()
        return _read(stepper, *self.finish(stepper, progress))

    def _pin(self, stepper: Stepper, progress: Progress) -> tuple[Progress, Callable[[], None]]:
        """The progress in tensors that stay where they are, and a step that updates them and the stepper's."""
        pinned = state.map_tensors((stepper.changing, progress), torch.clone)
        stepper.changing, progress = pinned

        def step() -> None:
            advanced = self.advance(stepper, progress)
            replay.overwrite(pinned, (stepper.changing, advanced))
            stepper.changing = pinned[0]

        return progress, step


def _read(stepper: Stepper, tokens: Tensor, scores: Tensor) -> list[list[Hypothesis]]:
    end, wanted = stepper.end, stepper.n_best
    return [
        [
            Hypothesis(ids[: [*ids, end].index(end)], score)
            for ids, score in zip(*found, strict=True)
            if score > -torch.inf
        ]
        for found in zip(tokens[:, :wanted].tolist(), scores[:, :wanted].tolist(), strict=True)
    ]

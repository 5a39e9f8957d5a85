"""The training loop: update, validate, keep the best weights, and save. It never asks what the objective computes."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache

import torch
from torch import Tensor

from zoo.errors import ZooError, named
from zoo.group import Group
from zoo.models.folder import Model
from zoo.models.output import Output
from zoo.progress import show_progress
from zoo.training import heap, state
from zoo.training.adapters import Adapters
from zoo.training.data.batches import Batch
from zoo.training.data.preparation import Prepared
from zoo.training.learner import Learner, diverged
from zoo.training.reporter import Reporter
from zoo.training.schedule import Position, learning_rate, share_done
from zoo.training.settings import Settings
from zoo.training.signals import Interruption

SAVE_SECONDS = 60.0
_SAVING_SHARE = 0.02  # Of the time, at most. A large model on a slow disk is saved less often.


class Trainer:
    """Runs the training loop, from the state that was last saved in the output folder if there is one."""

    def __init__(
        self,
        model: Model,
        adapters: Adapters,
        learner: Learner,
        data: Prepared,
        settings: Settings,
        output: Output,
        group: Group,
    ) -> None:
        assert settings.batch_tokens
        self.model, self.learner, self.settings, self.output, self.group = model, learner, settings, output, group
        self.batch_tokens, self.valid = settings.batch_tokens, list(data.valid_batches(settings.batch_tokens))
        self.epoch = lru_cache(maxsize=1)(data.epoch)
        epoch_steps = data.tokens // (settings.batch_tokens * settings.accumulate)
        self.valid_every = settings.valid_every or min(max(epoch_steps, 50), 2000)
        self.adapters, self.familiarity = adapters, data.familiarity(model.familiarity)
        if learner.device.type == "cpu":  # There, memory that runs out raises no error: the system swaps, or kills.
            learner.pieces = max(learner.pieces, adapters.pieces(settings.batch_tokens // group.size))
        self.best = {name: tensor.detach().to("cpu", copy=True) for name, tensor in adapters.changing().items()}
        self.fine_tunes = bool(model.training["arguments"].get("init"))
        self.at = self.restore() if output.state.exists() else Position()
        self.saved_step, self.valid_tokens = self.at.step, sum(batch.tokens for batch in self.valid)
        self.pace = math.inf  # Seconds for a token, in the fastest step.

    def tensors(self) -> dict[str, Tensor]:
        """The saved state's tensors by name: the weights that train, the best ones, their average, the optimizer's."""
        kinds = {
            "weights": self.adapters.changing(),
            "best": self.best,
            "average": self.learner.average.means,
            "optimizer": self.learner.optimizer.state,
        }
        return {f"{kind}/{name}": tensor for kind, tensors in kinds.items() for name, tensor in tensors.items()}

    def restore(self) -> Position:
        """Load the saved state into a trainer that is at step 0, and return its position."""
        at = state.position(self.output.state)
        if self.fine_tunes and at.initial is None:  # An older release saved it, with best weights that may be worse.
            at.initial = self.perplexity()
        kept = {f"best/{name}" for name in self.best} if at.keeps_initial else set()
        state.restore(self.output.state, {name: tensor for name, tensor in self.tensors().items() if name not in kept})
        return at

    def run(self, started: float, reporter: Reporter) -> None:
        """Train to the end. `started` is the `time.monotonic()` from which `--minutes` counts."""
        at, every = self.at, self.settings.save_every
        self.origin = time.monotonic() - at.seconds if at.step else started
        self.next_save = time.monotonic() + SAVE_SECONDS
        if not at.step:
            if self.fine_tunes:
                at.initial = self.perplexity()
                reporter.note(at, at.initial)
            at.preparation = self.tick()
        with Interruption() as interruption, show_progress(None, "steps", logged=False) as progress:
            progress(at.step, earlier=True)
            while not at.ended:
                self.step(reporter)
                if self.group.leads:
                    progress.total = at.step / share if (share := share_done(self.settings, at)) else None
                    progress(1)
                stop, late = self.group.total(interruption.number, time.monotonic() > self.next_save)
                if not at.ended and (stop or (at.step % every == 0 if every else late)):
                    self.save()
                if not at.ended and stop:
                    reporter.interrupted(at)
                    interruption.leave()
            self.finish()
        reporter.finished(at)

    def step(self, reporter: Reporter) -> None:
        """Make one update, and then validate if that is due or the run is over."""
        settings, at = self.settings, self.at
        batches, rate = self.next_batches(), learning_rate(settings, at)
        totals, tokens = self.learner.update(batches, at, rate), sum(batch.tokens for batch in batches)
        at.step, at.batch, at.tokens = at.step + 1, at.batch + len(batches), at.tokens + tokens
        if at.step % heap.TRIM_STEPS == 0:
            heap.trim()
        before, now = at.seconds, self.tick()
        self.pace = min(self.pace, (now - before) / tokens)
        if at.best is None and at.step > 2:  # No validation has been timed yet. The first steps compile kernels.
            at.closing = self.pace * (tokens + self.valid_tokens / 2)
        reporter.updated(at, rate, totals, tokens)
        if (last := self.over()) or at.step % self.valid_every == 0:
            perplexity, best = self.validate()
            at.closing = (now - at.preparation) / at.step + 1.5 * (self.tick() - now)
            at.ended = last or self.over()
            reporter.note(at, perplexity, best=best, share=share_done(settings, at))
        elif reporter.due():
            reporter.note(at, share=share_done(settings, at))

    def next_batches(self) -> Sequence[Batch]:
        settings, at = self.settings, self.at
        while True:
            reverse = at.epoch % 2 == 0 and (share_done(settings, at) or 0.0) < settings.reverse_first
            epoch = self.epoch(at.epoch, self.batch_tokens, split=settings.subword_split, reverse=reverse)
            if at.batch < len(epoch):
                at.batches = len(epoch)
                return list(epoch[at.batch : at.batch + settings.accumulate])
            at.epoch, at.batch = at.epoch + 1, 0

    def validate(self) -> tuple[float, bool]:
        """Return the validation perplexity, and whether it is the best so far. A best model is saved at once."""
        at = self.at
        with self.learner.average.applied():
            perplexity, bar = self.perplexity(), at.best or math.inf
            at.stale = 0 if perplexity < bar * 0.999 else at.stale + 1
            if perplexity < bar:
                at.best, at.best_step = perplexity, at.step
            if best := perplexity < bar and not at.keeps_initial:
                for name, tensor in self.adapters.changing().items():
                    self.best[name].copy_(tensor.detach())
                self.write(self.export)
        if at.stale >= self.settings.patience and share_done(self.settings, at) is None:
            at.plateau = at.step
        return perplexity, best

    def perplexity(self) -> float:
        mean_nll = self.learner.mean_nll(self.valid)
        return math.exp(mean_nll) if mean_nll < 700 else math.inf

    def over(self) -> bool:
        return (share_done(self.settings, self.at) or 0.0) >= 1

    def tick(self) -> float:
        """Set the run's elapsed seconds by the first process's clock, and return them."""
        [self.at.seconds] = self.group.total((time.monotonic() - self.origin) * self.group.leads)
        return self.at.seconds

    def save(self) -> None:
        began = time.monotonic()
        self.write(lambda: state.save(self.output.state, self.at, self.tensors()))
        self.saved_step, now = self.at.step, time.monotonic()
        self.next_save = now + max(SAVE_SECONDS, (now - began) / _SAVING_SHARE)

    def finish(self) -> None:
        """Save the best weights as the finished model, over any later ones that a killed run may have left."""
        at = self.at
        if at.best is None:
            raise diverged("The validation loss was never finite")
        for name, tensor in self.adapters.changing().items():
            tensor.detach().copy_(self.best[name])
        self.model.training["finished"] = {"steps": at.step, "seconds": round(at.seconds), "tokens": at.tokens}
        self.write(self.export)

    def export(self) -> None:
        """Write the model folder, with the weights that the network has now and any low-rank updates merged in."""
        step, perplexity = self.at.kept
        self.model.training |= {"step": step, "valid_perplexity": perplexity}
        model = replace(self.model, familiarity=self.familiarity) if step else self.model  # Step 0 learned no words.
        dtype = getattr(torch, self.settings.store)
        model.save(self.output.folder, dtype, self.adapters.unmerged(), self.adapters.merge)

    def write(self, action: Callable[[], None]) -> None:
        try:
            self.group.lead(action)
        except ZooError as error:
            mend = f"Mend that, and {named('resume', True)} goes on from step {self.saved_step}."
            raise ZooError(f"{error.text} {mend}") from error

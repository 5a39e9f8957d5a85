"""The training loop: update, validate, and keep the best weights."""

import math
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import torch

from zoo.data import Batch, Prepared
from zoo.errors import ZooError
from zoo.folder import Model
from zoo.runtime import Runtime
from zoo.training.average import Average
from zoo.training.objective import Objective
from zoo.training.optimizer import Optimizer
from zoo.training.progress import Progress
from zoo.training.schedule import Position, learning_rate, share_done
from zoo.training.settings import Settings

_MOST_SKIPS = 30  # In a row. It leaves float16 room to find its loss scale.


class Trainer:
    def __init__(self, model: Model, data: Prepared, settings: Settings, runtime: Runtime, out: Path) -> None:
        assert settings.batch_tokens
        self.model, self.data, self.settings, self.out = model, data, settings, out
        self.batch_tokens = settings.batch_tokens
        self.objective = Objective(model, settings, runtime).to(runtime.device).train()
        self.parameters = list(model.network.parameters())
        halves = runtime.dtype == torch.bfloat16
        self.optimizer = Optimizer(model.network, settings, torch.bfloat16 if halves else torch.float32)
        self.average = Average(self.parameters, settings.average)
        self.scales_loss = runtime.dtype == torch.float16  # Small gradients would round to zero.
        self.at = Position(loss_scale=2.0**14 if self.scales_loss else 1.0)

    def run(self, started: float, progress: Progress) -> None:
        """Train to the end. `started` is the `time.monotonic()` from which `--minutes` counts."""
        settings, at = self.settings, self.at
        epoch_steps = self.data.tokens // (self.batch_tokens * settings.accumulate)
        valid_every = settings.valid_every or min(max(epoch_steps, 50), 2000)
        for batches in self.updates():
            rate = learning_rate(settings, at)
            totals = self.update(batches, rate)
            tokens = sum(int(batch.target_lengths.sum()) for batch in batches)
            at.step, at.tokens, at.seconds = at.step + 1, at.tokens + tokens, time.monotonic() - started
            at.batch += len(batches)
            share = share_done(settings, at)
            progress.step(at, share, rate, totals, tokens)
            ended = share is not None and share >= 1
            if ended or at.step % valid_every == 0:
                with self.average.applied():
                    self.validate(progress)
            if ended:
                return

    def updates(self) -> Iterator[Sequence[Batch]]:
        """The batches of each update, without end."""
        settings, at = self.settings, self.at
        while True:
            both_ways = (share_done(settings, at) or 0.0) < settings.reverse_first
            split, reverse = settings.subword_split, both_ways and at.epoch % 2 == 0
            epoch = self.data.epoch(at.epoch, self.batch_tokens, split=split, reverse=reverse)
            at.batches = len(epoch)
            while at.batch < at.batches:
                yield [epoch[index] for index in range(at.batch, min(at.batch + settings.accumulate, at.batches))]
            at.epoch, at.batch = at.epoch + 1, 0

    def update(self, batches: Sequence[Batch], rate: float) -> tuple[float, float] | None:
        """The summed loss and negative log-likelihood, or None if they were not finite and nothing was changed."""
        tokens = sum(int(batch.target_lengths.sum()) for batch in batches)
        at, scale = self.at, self.at.loss_scale
        self.objective.zero_grad()
        sums = []
        for batch in batches:
            loss, nll = self.objective(batch)
            (loss * (scale / tokens)).backward()
            sums.append(torch.stack([loss.detach(), nll]))
        gradients = [parameter.grad for parameter in self.parameters if parameter.grad is not None]
        norm = torch.nn.utils.get_total_norm(gradients, foreach=True)
        loss, nll, size = torch.cat([torch.stack(sums).sum(0), norm[None] / scale]).tolist()
        finite = math.isfinite(loss + size)
        if self.scales_loss:
            at.loss_scale *= 0.5 if not finite else 2 if at.step % 2000 == 1999 else 1
        at.skips = 0 if finite else at.skips + 1
        if at.skips >= _MOST_SKIPS:
            raise ZooError(
                f"The loss was not finite {at.skips} times in a row. "
                "Train again with a lower --learning-rate, a longer --warmup, or --precision float32."
            )
        if not finite:
            return None
        if (factor := min(1.0, self.settings.clip / max(size, 1e-12)) / scale) != 1:
            torch._foreach_mul_(gradients, factor)
        self.optimizer.step(rate)
        self.average.update(at.step)
        return loss, nll

    @torch.no_grad()
    def validate(self, progress: Progress) -> None:
        settings, at = self.settings, self.at
        self.objective.eval()
        nll = tokens = 0.0
        for batch in self.data.valid_batches(self.batch_tokens):
            nll += float(self.objective(batch)[1])
            tokens += int(batch.target_lengths.sum())
        self.objective.train()
        perplexity = math.exp(min(nll / tokens, 700))
        best = at.best is None or perplexity < at.best
        at.stale = 0 if at.best is None or perplexity < at.best * 0.999 else at.stale + 1
        if best:
            at.best, at.best_step = perplexity, at.step
            self.model.training |= {"step": at.step, "seconds": round(at.seconds), "valid_perplexity": perplexity}
            self.model.save(self.out, getattr(torch, settings.store))
        if at.stale >= settings.patience and share_done(settings, at) is None:
            at.plateau = at.step
        progress.validated(at, perplexity, best)

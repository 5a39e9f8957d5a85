"""Telling the user how training goes, and keeping the same figures in the model's folder."""

import json
import logging
import math
import time
from datetime import timedelta
from pathlib import Path
from typing import Any

from zoo.training.schedule import Position

log = logging.getLogger(__name__)

LOG = "log.jsonl"
_INTERVAL = 10.0  # Seconds between lines.


class Progress:
    def __init__(self, folder: Path) -> None:
        self.path = folder / LOG
        self.loss = self.nll = 0.0
        self.tokens, self.since = 0, time.monotonic()

    def step(
        self, at: Position, share: float | None, rate: float, totals: tuple[float, float] | None, tokens: int
    ) -> None:
        """Note an update. `totals` are its summed loss and negative log-likelihood, or None if it was skipped."""
        if totals is None:
            log.warning(f"Step {at.step}: the loss or its gradient is not finite, so the update is skipped.")
            return
        self.loss, self.nll, self.tokens = self.loss + totals[0], self.nll + totals[1], self.tokens + tokens
        seconds = time.monotonic() - self.since
        if seconds < _INTERVAL and (share or 0) < 1:
            return
        loss, perplexity, speed = (
            self.loss / self.tokens,
            math.exp(min(self.nll / self.tokens, 700)),
            self.tokens / seconds,
        )
        left = f"{_clock(at.seconds * max(1 - share, 0) / share)} left" if share else "until validation stops improving"
        log.info(
            f"step {at.step:>6}  epoch {at.epoch + 1:>3}  loss {loss:.3f}  perplexity {perplexity:>7.2f}  "
            f"{speed:>7,.0f} tokens/s  {left}"
        )
        self._record(at, loss=loss, perplexity=perplexity, learning_rate=rate, tokens_per_second=speed)
        self.loss = self.nll = 0.0
        self.tokens, self.since = 0, time.monotonic()

    def validated(self, at: Position, perplexity: float, best: bool) -> None:
        log.info(f"step {at.step:>6}  validation perplexity {perplexity:.2f}{'  (best, saved)' * best}")
        self._record(at, valid_perplexity=perplexity)

    def finished(self, at: Position) -> None:
        log.info(
            f"Trained {at.step:,} steps in {_clock(at.seconds)}, {at.tokens / at.seconds:,.0f} target tokens a second "
            f"overall. Kept step {at.best_step:,}, with validation perplexity {at.best:.2f}."
        )

    def _record(self, at: Position, **figures: Any) -> None:
        row = {"step": at.step, "epoch": at.epoch + 1, "seconds": round(at.seconds, 1), "tokens": at.tokens, **figures}
        with self.path.open("a", encoding="utf-8") as file:
            file.write(json.dumps(row) + "\n")


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))

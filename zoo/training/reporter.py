"""Telling the user how training goes, and keeping the same figures in the model's folder."""

import json
import logging
import math
import time
from contextlib import suppress

from zoo.errors import Message, ZooError, named
from zoo.files import replacing
from zoo.models.output import Output
from zoo.progress import LOG_SECONDS, clock
from zoo.training.schedule import Position

log = logging.getLogger(__name__)


class Reporter:
    """Logs the loss and the speed, and writes them to log.jsonl and TensorBoard. Only the first process's speaks."""

    def __init__(self, output: Output, step: int, *, tensorboard: bool = False, silent: bool = False) -> None:
        """Open the log, and drop what an earlier run wrote after `step`, since those steps will be made again."""
        self.path, self.silent, self.board = output.log, silent, None
        self.loss = self.nll = self.rate = 0.0
        self.tokens, self.since = 0, time.monotonic()
        if not silent and self.path.exists():
            lines = self.path.read_bytes().splitlines(keepends=True)
            with replacing(self.path) as file:
                file.writelines(line for line in lines if step and _step_of(line) <= step)
        if tensorboard and not silent:
            from torch.utils.tensorboard import SummaryWriter

            self.board = SummaryWriter(str(output.tensorboard), purge_step=step and step + 1, flush_secs=30)

    def close(self) -> None:
        if self.board:
            self.board.close()

    def updated(self, at: Position, rate: float, totals: tuple[float, float] | None, tokens: int) -> None:
        """Add an update to the next report. `totals` are its summed loss and negative log-likelihood.

        They are None if the update was skipped.
        """
        if totals:
            self.loss, self.nll, self.tokens = self.loss + totals[0], self.nll + totals[1], self.tokens + tokens
            self.rate = rate
        elif at.skips == 1 and not self.silent:
            log.warning(f"Step {at.step}: the loss or its gradient is not finite, so the update is skipped.")

    def due(self) -> bool:
        return self.tokens > 0 and time.monotonic() - self.since >= LOG_SECONDS

    def note(self, at: Position, valid: float | None = None, *, best: bool = False, share: float | None = None) -> None:
        """Report the updates since the last call, and the validation perplexity if there is one."""
        if self.silent:
            return
        figures = {}
        if self.tokens:
            loss, perplexity = self.loss / self.tokens, math.exp(min(self.nll / self.tokens, 700))
            speed = self.tokens / max(time.monotonic() - self.since, 1e-3)
            left = "until validation stops improving"
            if share:
                left = f"{clock((at.seconds - at.preparation) * max(1 - share, 0) / share)} left"
            log.info(
                f"step {at.step:>6}  epoch {at.epoch + 1:>3}  loss {loss:.3f}  perplexity {perplexity:>7.2f}  "
                f"{speed:>7,.0f} tokens/s  {left}"
            )
            figures = {"loss": loss, "perplexity": perplexity, "learning_rate": self.rate, "tokens_per_second": speed}
        if valid is not None:
            log.info(f"step {at.step:>6}  validation perplexity {valid:.2f}{'  (best, saved)' * best}")
            figures |= {"valid_perplexity": valid} if math.isfinite(valid) else {}  # JSON has no infinity.
        self._record(at, figures)
        self.loss = self.nll = 0.0
        self.tokens, self.since = 0, time.monotonic()

    def interrupted(self, at: Position) -> None:
        if not self.silent:
            mend = f"The same command with {named('resume', True)} goes on from there."
            log.info(Message(f"Stopped and saved at step {at.step}. {mend}"))

    def finished(self, at: Position) -> None:
        if self.silent:
            return
        step, perplexity = at.kept
        log.info(
            f"Trained {at.step:,} step{'s' * (at.step != 1)} in {clock(at.seconds)}, {at.tokens / at.seconds:,.0f} "
            f"target tokens a second overall. Kept step {step:,}, with validation perplexity {perplexity:.2f}."
        )
        if at.keeps_initial:
            log.warning(
                Message(
                    f"No checkpoint beat step 0, so the model has the weights of {named('init')}, unchanged. The "
                    f"closest was step {at.best_step:,}, with validation perplexity {at.best:.2f}. Try a lower "
                    f"{named('learning_rate')}, {named('label_smoothing', 0)}, or a {named('valid')} like the new text."
                )
            )

    def _record(self, at: Position, figures: dict[str, float]) -> None:
        row = {"step": at.step, "epoch": at.epoch + 1, "seconds": round(at.seconds, 1), "tokens": at.tokens, **figures}
        try:
            with self.path.open("a", encoding="utf-8") as file:
                file.write(json.dumps(row) + "\n")
            if self.board:
                for name, value in figures.items():
                    self.board.add_scalar(name, value, at.step)
        except OSError as error:
            mend = f"Mend that, and add {named('resume', True)}."
            raise ZooError(f"Cannot write {self.path}: {error.strerror}. {mend}") from error


def _step_of(line: bytes) -> float:
    """The step of a line of the log, or infinity for a line that a crash tore."""
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        return json.loads(line)["step"] + (0 if line.endswith(b"\n") else math.inf)
    return math.inf

"""The progress of long work: lines translated, steps trained or bytes downloaded.

The command `zoo` draws a bar on a terminal. Anywhere else, an occasional line goes to the logger `zoo`.
"""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from datetime import timedelta
from functools import cache
from typing import Any, Literal

log = logging.getLogger(__name__)

Progress = Callable[[float], None]
"""A progress callback. It receives how much more is done since its last call, which may be a fraction."""

Unit = Literal["lines", "steps", "bytes"]

QUIET_SECONDS = 3.0  # A shorter job shows nothing.
LOG_SECONDS = 10.0  # Between lines in the log.
_BAR_SECONDS = 0.2

draws_bars = False
"""Whether a terminal gets bars. The command sets it: a library leaves its caller's terminal alone."""


class Meter:
    """The `Progress` that `show_progress` gives. It counts what is done, and shows that now and then."""

    def __init__(self, total: float | None, unit: Unit, label: str, show: Callable[["Meter"], float]) -> None:
        self.total = total
        """How much there is to do, if that is known. It may be set at any time."""
        self.unit, self.label, self._show = unit, label, show
        self.subject: str | None = None
        """The name of the model that a download is for."""
        self.done = self._earlier = 0.0
        self._started = time.monotonic()
        self._due = self._started + QUIET_SECONDS

    def __call__(self, amount: float, earlier: bool = False) -> None:
        """Count `amount` more as done. With `earlier`, an earlier run did it, and the speed is measured from now."""
        self.done, now = self.done + amount, time.monotonic()
        if earlier:
            self._started, self._earlier = now, self.done
        if now >= self._due and self.done > self._earlier:
            self._due = now + self._show(self)

    def __str__(self) -> str:
        scale, unit, digits = (1e6, "MB", 1) if self.unit == "bytes" else (1, self.unit, 0)
        speed = (self.done - self._earlier) / max(time.monotonic() - self._started, 1e-3)
        of = f" of {max(self.total, self.done) / scale:,.{digits}f}" if self.total else ""
        left = f", {clock(max(self.total - self.done, 0) / speed)} left" if self.total and speed else ""
        rate = f"{speed / scale:,.{int(speed < 10 * scale)}f} a second"
        return f"{self.label}{': ' * bool(self.label)}{self.done / scale:,.{digits}f}{of} {unit}, {rate}{left}"


_collected: ContextVar[list[Meter] | None] = ContextVar("collected", default=None)


@contextmanager
def watching_downloads() -> Iterator[list[Meter]]:
    """A list that gets the `Meter` of each download that this thread begins in the block, for another to read."""
    token = _collected.set(meters := list[Meter]())
    try:
        yield meters
    finally:
        _collected.reset(token)


@contextmanager
def show_download(size: int | None, file: str, model: str) -> Iterator[Meter]:
    """`show_progress` for one file of a model."""
    with show_progress(size, "bytes", f"{file} of {model}") as meter:
        meter.subject = model
        if (meters := _collected.get()) is not None:
            meters.append(meter)
        yield meter


@contextmanager
def show_progress(total: float | None, unit: Unit = "lines", label: str = "", logged: bool = True) -> Iterator[Meter]:
    """A `Meter` for the block, which shows up once the work has taken a few seconds.

    `label` names the work, such as a file that is downloaded. Work that logs lines of its own passes `logged=False`.
    """
    with ExitStack() as stack:
        new_bar = cache(lambda: stack.enter_context(_bar()))

        def show(meter: Meter) -> float:
            if draws_bars and sys.stderr and sys.stderr.isatty():
                bar = new_bar()
                bar.update(0, description=str(meter), total=meter.total, completed=meter.done, refresh=True)
                return _BAR_SECONDS
            if logged:
                log.info(str(meter))
            return LOG_SECONDS

        yield Meter(total, unit, label, show)


def clock(seconds: float) -> str:
    """A duration as hours, minutes and seconds: 0:05:12."""
    return str(timedelta(seconds=round(seconds)))


@contextmanager
def _bar() -> Iterator[Any]:
    """A bar of one task, which leaves no trace. Meanwhile, what is written to standard error appears above it."""
    from rich import progress

    columns = progress.BarColumn(20), progress.TextColumn("{task.description}", markup=False)
    bar = progress.Progress(*columns, console=_console(), auto_refresh=False, transient=True, redirect_stdout=False)
    bar.add_task("", total=None)
    with bar:
        bar.console.show_cursor()  # Or a process that is killed would leave it hidden.
        yield bar


@cache
def _console() -> Any:
    """One for all bars, so that a download's can appear below a translation's."""
    from rich.console import Console

    return Console(stderr=True, markup=False, highlight=False, soft_wrap=True)

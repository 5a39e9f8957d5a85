"""What commands show besides their text: scores, and progress."""

import json
import signal
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict

import click

from zoo.metric import Score

_QUIET_SECONDS = 3.0  # A short job shows no progress.
_LOG_SECONDS = 10.0  # Between lines, where they cannot be overwritten.


def print_scores(scores: Mapping[str, Score], as_json: bool) -> None:
    if as_json:
        click.echo(json.dumps({name: asdict(score) for name, score in scores.items()}, indent=2, ensure_ascii=False))
        return
    width = max(map(len, scores))
    for name, score in scores.items():
        click.echo(f"{name:<{width}}  {score.score:>7.2f}  {score.signature}")


@contextmanager
def resumable() -> Iterator[None]:
    """A block of a long job, after which Ctrl-C says how to go on."""
    try:
        yield
    except KeyboardInterrupt:
        click.echo("Stopped. The same command with --resume goes on.", err=True)
        raise SystemExit(128 + signal.SIGINT) from None


@contextmanager
def line_progress(total: int | None) -> Iterator[Callable[..., None]]:
    """A function to call with each number of lines done, and `earlier=True` for those that an earlier run did."""
    started = time.monotonic()
    done, skipped, due, shown = 0.0, 0.0, started + _QUIET_SECONDS, False
    terminal = sys.stderr.isatty()

    def advance(lines: float, earlier: bool = False) -> None:
        nonlocal started, done, skipped, due, shown
        done, now = done + lines, time.monotonic()
        if earlier:
            started, skipped = now, done
        if now < due or done <= skipped or now <= started:
            return
        speed = (done - skipped) / (now - started)
        text = f"{done:,.0f}{f' of {total:,}' if total else ''} lines, {speed:,.0f} a second"
        text += f", {max(total - done, 0) / speed:,.0f} s left" if total else ""
        # In a terminal the cursor goes back, so that whatever comes next writes over the line.
        click.echo(f"{text:<60}\r" if terminal else text, err=True, nl=not terminal)
        due, shown = now + (0.2 if terminal else _LOG_SECONDS), True

    try:
        yield advance
    finally:
        if shown and terminal:
            click.echo(" " * 60 + "\r", err=True, nl=False)

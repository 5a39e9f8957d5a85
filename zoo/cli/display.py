"""What commands show besides their text: scores, and how to resume."""

import json
import signal
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict

import click

from zoo.metric import Score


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

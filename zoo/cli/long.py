"""`zoo run` as a long job: when it is one, and which of its flags decide its output."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

import click

from zoo.cli import keeping
from zoo.cli.display import resumable
from zoo.errors import ZooError
from zoo.files import expand, is_stream
from zoo.group import Group
from zoo.jobs.job import Chunk, Job, numbered
from zoo.jobs.lines import Lines, write_lines
from zoo.jobs.recipe import Recipe
from zoo.progress import show_progress
from zoo.text.windows import windows


def require_possible(cause: str, target: Path | None, documents: bool, given: bool) -> None:
    """Refuse a run that cannot be a job, where `cause` (--resume or torchrun) needs one. `given` says it has input."""
    if documents:
        raise ZooError(f"A document is translated whole, and {cause} is for lines of text. Leave out {cause}.")
    if not target or is_stream(target) or target.is_dir():
        raise ZooError(f"With {cause}, the output must be a file. Name one with -o.")
    if not given:
        raise ZooError(f"With {cause}, name the input with -i.")


def chunks(lines: Iterable[str | None]) -> Iterator[Chunk]:
    """The lines in the windows in which a file's are translated, whenever a pipe paused."""
    return numbered(windows(line for line in lines if line is not None))


def is_long(lines: Iterable[str | None]) -> tuple[bool, Iterable[str | None]]:
    """Whether a file's lines fill more than one chunk, so that there is progress to keep, and the lines again."""
    rest = windows(lines)
    opening = list(islice(rest, 2))
    return len(opening) > 1, chain.from_iterable(chain(opening, rest))


def carry_out(
    results: Callable[..., Iterable[str]],
    lines: Iterable[str | None],
    total: int | None,
    target: Path,
    models: Sequence[str],
    loading: dict[str, Any],
    request: dict[str, Any],
    group: Group,
) -> None:
    """Do this process's share of the running `zoo run`. `results` is that of `Lines`."""
    given = click.get_current_context().params
    table = None if given["review"] is None else expand(given["review"])
    work = Lines(Recipe(_options(given), models, loading, request), results, reviewed=table is not None)
    job = Job(work, Path(os.path.realpath(target)) if target.is_symlink() else target, group)
    if not group.leads:
        return job.assist()
    with resumable(), show_progress(total) as progress:
        write_lines(job, chunks(lines), progress, keeping.reviewing(given["review"]), table, resume=given["resume"])
    return job.dismiss()


def _options(given: dict[str, Any]) -> dict[str, Any]:
    """By flag, the values that decide the output and that a `Recipe` does not find by itself."""
    same = ("to", "via", "n_best", "score", "no_protect", "markup", "columns", "align")
    glossary = given["glossary"] and expand(given["glossary"])
    terms = glossary and not is_stream(glossary) and hashlib.sha256(glossary.read_bytes()).hexdigest()[:16]
    return {name.replace("_", "-"): given[name] for name in same} | {
        "from": given["from_"],
        "format": given["form"],
        "no-split": not given["split"],
        "protect": given["patterns"],
        "glossary": terms or None,
        "glossary-encoding": given["glossary_encoding"],
        "review": given["review"] is not None,
    }

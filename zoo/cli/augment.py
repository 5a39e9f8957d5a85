"""`zoo augment`."""

import shlex
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import click

from zoo.cli import flags, streams
from zoo.cli.streams import resumable
from zoo.corpora import parse_pair
from zoo.corpora.monolingual import Alone, open_verbatim
from zoo.engine.options import LoadOptions, SearchOptions
from zoo.errors import ZooError
from zoo.files import expand, is_stream
from zoo.group import joined
from zoo.jobs.runner import JobRunner, refuse_other_than_records
from zoo.outputs import Destination
from zoo.progress import show_progress
from zoo.text.lines import normalize, read_lines


@click.command(cls=flags.PluginCommand, kinds=("search",))
@click.option("-i", "--input", "source", required=True, metavar="FILE", help="Target-language text, or - for a pipe.")
@click.option("-o", "--output", required=True, metavar="FILE", help="A .jsonl file, for `zoo train --data`.")
@click.option("--pair", required=True, metavar="en-de", help="The pair to be trained. The text is in its second.")
@click.option(
    "--method",
    type=click.Choice(["back-translation", "copy", "both"], False),
    default="back-translation",
    show_default=True,
    help="A sentence's source is its translation by --model, or the sentence itself.",
)
@click.option("--model", multiple=True, help="The reverse model, as `zoo run` takes it. Repeat it for an ensemble.")
@click.option("--tag", is_flag=True, help="Have `zoo train` put a special token before these sources.")
@click.option("--resume", is_flag=True, help="Go on from where a run with this -o stopped, or start if none did.")
@flags.overwrite
@click.option("--columns", metavar="NAME", help="The column to read, where -i is a table.")
@flags.encoding
@flags.of(SearchOptions, without=["n_best"])
@flags.of(LoadOptions, without=("model", "lm", "lm_weight"))
def augment(
    source: str,
    output: str,
    pair: str,
    method: str,
    model: tuple[str, ...],
    tag: bool,
    resume: bool,
    overwrite: bool,
    columns: str | None,
    encoding: str,
    **given: Any,
) -> None:
    """Make training pairs from text in the target language, by back-translation or copying."""
    from zoo.augmentation.work import Augmentation

    languages, options, loading = parse_pair(pair), SearchOptions.take(given), LoadOptions.take(given)
    if method != "copy" and not model:
        raise ZooError(
            f"Back-translation needs a --model from '{languages.target}' to '{languages.source}'. "
            "--method copy needs none."
        )
    if method == "copy":
        flags.refuse_given(["model", "search", "search_options"], "--method copy translates nothing")
    if (path := expand(output)).suffix.lower() != ".jsonl" or path.is_dir():
        raise ZooError(f"The pairs are written as JSON Lines, so -o must be a file that ends in .jsonl, not {path}.")
    origin = streams.named_file(source)
    streams.protect_input(origin, path)
    refuse_other_than_records(destination := Destination(path, overwrite, [origin] if origin else []))
    with joined(loading.device) as group:
        reverse = replace(loading, model=model) if model else None
        language = Alone(languages.target, languages.target)
        lines, total = _input(source, language, encoding, columns) if group.leads else ((), None)
        job = JobRunner(Augmentation(languages, method, tag, reverse, options), destination, group)
        with resumable(), job.locked(refuse_begun=not resume), show_progress(total) as progress:
            job.run(map(normalize, lines), progress, resume=resume)
    if group.leads:
        click.echo(f"Train on it with: zoo train … --pair {languages} --data {shlex.quote(output)}", err=True)


def _input(source: str, language: Alone, encoding: str, columns: str | None) -> tuple[Iterable[str], int | None]:
    """The lines, and how many there are if they can be read twice."""
    path = streams.named_file(source)
    if path is None or is_stream(path):
        return read_lines(path or streams.standard_input(), encoding), None
    text = open_verbatim(source, encoding=encoding, columns=columns)
    total = sum(1 for _ in text.read(language))  # A fault anywhere shows before any work is done.
    return (line for _, line in text.read(language)), total

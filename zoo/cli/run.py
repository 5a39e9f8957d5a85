"""`zoo run`."""

import sys
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click

from zoo.cli import documents, flags, keeping, long, streams
from zoo.errors import ZooError
from zoo.files import is_stream
from zoo.group import joined, launched
from zoo.progress import show_progress
from zoo.text.lines import normalize
from zoo.translation.review import Review

SAMPLES = (
    "A dog runs on the beach.",
    "Two children are playing with a red ball.",
    "An old man is reading in the park.",
)
_TRANSLATING = ("from_", "to", "via", "split")


@click.command(cls=flags.PluginCommand, kinds=("search",))
@click.argument("text", nargs=-1)
@flags.translating
@flags.combining
@click.option("-i", "--input", "source", metavar="FILE", help="Read a file or a folder, or standard input with -.")
@click.option("-o", "--output", metavar="FILE", help="Write to a file, which appears when it is complete.")
@click.option("--resume", is_flag=True, help="Go on from where a run with this -o stopped, or start if none did.")
@documents.option
@click.option("--from", "from_", metavar="LANG", help="The source language, for a model that knows several.")
@click.option("--to", metavar="LANG", help="The target language, as de, de-DE, deu or German.")
@click.option("--format", "form", type=click.Choice(["text", "jsonl"], False), default="text", help="jsonl has scores.")
@click.option("--n-best", type=int, default=1, metavar="N", help="Hypotheses for each sentence. Needs --format jsonl.")
@click.option("--split/--no-split", default=True, help="Translate sentence by sentence, or each line whole.")
@click.option("--score", is_flag=True, help="With a language model: give each line's log-probability, and the line.")
@keeping.options
@flags.encoding
@flags.hardware
def run(
    text: tuple[str, ...],
    source: str | None,
    output: str | None,
    resume: bool,
    input_format: str | None,
    form: str,
    encoding: str,
    score: bool,
    model: tuple[str, ...],
    lm: str | None,
    lm_weight: float | None,
    prompt: str | None,
    **request: Any,
) -> None:
    """Translate TEXT, a file, or what is piped in: one line out for each line in.

    If -i and -o both end as a format's files do (.md, .html, .po, .docx and others), or -i is a folder, it translates
    documents. A language model continues each line instead.
    """
    if request["n_best"] > 1 and form != "jsonl":
        raise ZooError("Text output has one line for each line of input. For --n-best, add --format jsonl.")
    if text and source:
        raise ZooError("Give either text or -i, not both.")
    path, target = streams.named_file(source or None), streams.named_file(output)
    given = {name: request.pop(name) for name in keeping.NAMES}
    kept = keeping.arguments(given, form, encoding, path, target)
    plan = documents.planned(text, path, target, input_format, form, encoding)
    if cause := "--resume" if resume else "torchrun" if launched() else None:
        long.require_possible(cause, target, bool(plan), bool(text or source or (resume and streams.piped())))
    group = click.get_current_context().with_resource(joined(request["device"]))
    lines, total = ((), None) if plan or not group.leads else _input(text, source, target, encoding)
    from zoo.loading import Predictor, load_any

    loading = {"lm": lm, "lm_weight": lm_weight, "prompt": prompt, **flags.take_hardware(request)}
    loading["device"] = group.device(loading["device"])
    loaded = load_any(model, **loading)
    if isinstance(loaded, Predictor):
        flags.refuse_given([*_TRANSLATING, *given], "A language model does not translate")
        request = {name: value for name, value in request.items() if name not in _TRANSLATING}
        if score:
            flags.refuse_given(request, "--score searches for nothing")
        if plan:
            flags.refuse_given(["input_format"], "A language model reads only lines")
            lines, total = _input(text, source, target, encoding)
    elif score:
        raise ZooError(
            f"--score needs a language model, and {model[0]} translates. For its scores, use --format jsonl."
        )
    elif plan:
        with keeping.reviewing(given["review"]) as review:
            return documents.translate(plan, loaded, review, request | kept)
    elif group.leads and not (text or lines is SAMPLES or input_format or kept["markup"]):
        lines = documents.hinting(lines, path)
    if lines is SAMPLES:
        lines = _samples(isinstance(loaded, Predictor), score)
        total = len(lines)

    def results(some: Iterable[str | None], first: int, progress: Any, review: Review) -> Iterable[str]:
        if score and isinstance(loaded, Predictor):
            return (_scored(*row, form) for row in loaded.stream_scores(some, first_line=first))
        own = {} if isinstance(loaded, Predictor) else {**kept, "review": review}
        found = loaded.stream(some, first_line=first, progress=progress, **request, **own)
        return (streams.json_line(each.as_json()) if form == "jsonl" else each.translation for each in found)

    if target and not is_stream(target) and not target.is_dir():
        as_job, lines = (bool(cause), lines) if cause or total is None else long.is_long(lines)
        if as_job:
            results([], 1, None, Review())  # Refuses a bad request before anything is written.
            return long.carry_out(results, lines, total, target, model, loading, request, group)
    watching = not target and (total is None or (sys.stdout and sys.stdout.isatty()))  # The results are the progress.
    with (
        keeping.reviewing(given["review"]) as review,
        streams.line_writer(target) as write,
        nullcontext() if watching else show_progress(total) as progress,
    ):
        for result in results(lines, 1, progress, review):
            write(result)


def _input(
    text: tuple[str, ...], source: str | None, target: Path | None, encoding: str
) -> tuple[Iterable[str | None], int | None]:
    """The lines to work on, or `SAMPLES` if the user gave none, and how many there are if that can be known."""
    if text:
        lines = streams.argument_lines(text)
        return lines, len(lines)
    if not source and not streams.piped():
        return SAMPLES, len(SAMPLES)
    path = streams.named_file(source or None)
    streams.protect_input(path, target)
    return streams.input_lines(path, encoding)


def _samples(continuing: bool, scoring: bool) -> tuple[str, ...]:
    """What to work on when the user gave nothing."""
    if scoring:
        raise ZooError("Give the lines to score: as arguments, with -i FILE or by a pipe.")
    if continuing:
        click.echo("Give a prompt as an argument, with -i FILE or by a pipe. This sentence has none:\n", err=True)
        return ("",)
    click.echo(
        'Give your own text as `zoo run "A cat sleeps."`, with -i FILE or by a pipe. These are samples:', err=True
    )
    click.echo("".join(f"  {sample}\n" for sample in SAMPLES), err=True)
    return SAMPLES


def _scored(number: int, line: str, score: float, form: str) -> str:
    if form == "jsonl":
        return streams.json_line({"line": number, "source": line, "score": score})
    return f"{score:.4f}\t{normalize(line)}"

"""`zoo run`: it checks the flags, loads the model, and hands over to `documents` or to `lines`."""

from typing import Any

import click

from zoo.cli import documents, flags, lines, review, streams
from zoo.cli.streams import InputOutput
from zoo.engine.options import AUTO, LoadOptions
from zoo.errors import ZooError
from zoo.files import same_file
from zoo.group import joined, launched
from zoo.jobs.runner import as_begun
from zoo.translation.options import TranslateOptions


@click.command(cls=flags.PluginCommand, kinds=("search",))
@click.argument("text", nargs=-1)
@click.option("-i", "--input", "source", metavar="FILE", help="Read a file or a folder, or standard input with -.")
@click.option("-o", "--output", metavar="FILE", help="Write to a file, which appears when it is complete.")
@click.option("--resume", is_flag=True, help="Go on from where a run with this -o stopped, or start if none did.")
@flags.overwrite
@documents.option
@click.option("--exclude", multiple=True, metavar="GLOB", help="Leave these files of a folder out. Repeats.")
@click.option("--format", "form", type=click.Choice(["text", "jsonl"], False), default="text", help="jsonl has scores.")
@click.option("--score", is_flag=True, help="With a language model: give each line's log-probability, and the line.")
@click.option("--strict", is_flag=True, help="Exit with 1 if there is any warning. The output is still written.")
@review.option
@review.save_pairs
@flags.encoding
@flags.of(TranslateOptions)
@flags.glossary_file
@flags.of(LoadOptions, model=(AUTO,))
def run(strict: bool, **given: Any) -> None:
    """Translate TEXT, a file, or what is piped in: one line out for each line in.

    With no --model, it finds the text's language and downloads the best free model for the pair. With no --to, English
    goes into German and anything else into English.

    If -i and -o both end as a format's files do (.md, .html, .po, .docx and others), or -i is a folder, it translates
    documents. A language model continues each line instead.
    """
    with review.counting_warnings() as warnings:
        _run(given)
    if strict:
        review.refuse_warnings(warnings)


def _run(given: dict[str, Any]) -> None:
    options, loading = flags.take_translating(given, given["encoding"]), LoadOptions.take(given)
    io = InputOutput(**given)
    _check(io, options)
    plan = documents.planned(io, options.paths)
    review.check(io, plan.destinations if plan else [io.destination], options.paths)
    if cause := "--resume" if io.resume else "torchrun" if launched() else None:
        _require_job(cause, io, bool(plan))
    group = click.get_current_context().with_resource(joined(loading.device))
    text = lines.read(io) if group.leads and not plan else lines.Input((), None)

    from zoo.loading import Predictor, load_any

    if io.resume and io.target:
        loading = as_begun(loading, io.target.resolve(), group)
    if isinstance(loaded := load_any(loading, lazy=not options.detects), Predictor):
        text, answer = lines.predicting(loaded, lines.read(io) if plan else text, io, options, bool(plan))
    elif io.score:
        name = loading.models[0]
        raise ZooError(f"--score needs a language model, and {name} translates. For its scores, use --format jsonl.")
    elif plan:
        return documents.translate(plan, loaded.router, options, io)
    else:
        text, answer, names = lines.translating(loaded.router, text, io, options, group)
        loading = loading.chosen(names)
    return lines.write(answer, text, io, loading, options, group, as_job=bool(cause))


def _check(io: InputOutput, options: TranslateOptions) -> None:
    """Refuse flags that contradict each other, and an output that would land on a file that the run reads."""
    if options.n_best > 1 and io.form != "jsonl":
        raise ZooError("Text output has one line for each line of input. For --n-best, add --format jsonl.")
    if options.align and io.form != "jsonl":
        raise ZooError("Text output has no room for alignments. For --align, add --format jsonl.")
    if io.text and io.source:
        raise ZooError("Give either text or -i, not both.")
    if io.exclude and not (io.path and io.path.is_dir()):
        raise ZooError("--exclude leaves out files of a folder. Name one with -i.")
    if io.target and same_file(io.target, options.paths):
        raise ZooError(f"-o {io.target} would overwrite the glossary or the memory. Name another file.")


def _require_job(cause: str, io: InputOutput, documents: bool) -> None:
    """Refuse a run that cannot be a long job, where `cause` (--resume or torchrun) needs one."""
    if documents:
        raise ZooError(f"A document is translated whole, and {cause} is for lines of text. Leave out {cause}.")
    if not io.writes_file:
        raise ZooError(f"With {cause}, the output must be a file. Name one with -o.")
    if not (io.text or io.source or (io.resume and streams.piped())):
        raise ZooError(f"With {cause}, name the input with -i.")

"""`zoo run` on lines of text: where they come from, what answers each, and how the answers are written."""

import logging
import sys
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from zoo.cli import documents, flags, streams
from zoo.cli.review import reviewing
from zoo.cli.streams import InputOutput, resumable
from zoo.engine.options import LoadOptions, SearchOptions
from zoo.errors import ZooError
from zoo.files import require_writable
from zoo.group import Group
from zoo.jobs.lines import Answer, Lines
from zoo.jobs.recipe import Recipe
from zoo.jobs.runner import JobRunner
from zoo.progress import show_progress
from zoo.results import Translation
from zoo.text.languages import primary
from zoo.text.lines import normalize, open_bytes
from zoo.text.windows import windows
from zoo.translation.options import TranslateOptions

if TYPE_CHECKING:
    from zoo.engine.predictor import Predictor
    from zoo.translation.router import Router

log = logging.getLogger(__name__)

SAMPLES = (
    "A dog runs on the beach.",
    "Two children are playing with a red ball.",
    "An old man is reading in the park.",
)
_OF_GLOSSARY = ("columns", "glossary_encoding")


class Input(NamedTuple):
    """The lines to work on, with a None wherever a pipe paused, and how many there are if that can be known."""

    lines: Iterable[str | None]
    total: int | None


def read(io: InputOutput) -> Input:
    """The user's lines, or `SAMPLES` if there are none."""
    if io.text:
        return _checked(Input(arguments := streams.argument_lines(io.text), len(arguments)), io)
    if not (io.source or streams.piped()):
        io.note_empty(True)  # The samples are no reason to replace anything.
        return Input(SAMPLES, len(SAMPLES))
    streams.protect_input(io.path, io.target)
    return _checked(Input(*streams.input_lines(io.path, io.encoding)), io)


def _checked(text: Input, io: InputOutput) -> Input:
    """The input again, unless the output is sure to be refused. If it turns out to be empty, the outputs hear of it."""
    if io.target:
        require_writable(io.target)
        if text.total is not None and io.destination.taken:
            with open_bytes(io.target) as held:
                if sum(1 for _ in held) != text.total:  # With as many lines, only translating tells whether it differs.
                    raise io.destination.refusal()

    def watched() -> Iterator[str | None]:
        empty = True
        for line in text.lines:
            empty = empty and not (line and line.strip())
            yield line
        io.note_empty(empty)

    return Input(watched(), text.total)


def translating(
    router: "Router", text: Input, io: InputOutput, options: TranslateOptions, group: Group
) -> tuple[Input, Answer, list[str]]:
    """The input again, what translates it along one route, and the names of that route's models."""
    from zoo.translation import checks, streaming

    lines = text.lines
    if lines is SAMPLES:
        source = "en" if options.detects else options.from_ or "en"
        if router.chooses and (primary(source) != "en" or primary(options.to) == "en"):  # The samples are English.
            raise ZooError("Give the text to translate: as an argument, with -i FILE or by a pipe.")
        click.echo(
            'Give your own text as `zoo run "A cat sleeps."`, with -i FILE or by a pipe. These are samples:', err=True
        )
        click.echo("".join(f"  {sample}\n" for sample in SAMPLES), err=True)
    elif group.leads and not (io.text or io.input_format or options.markup):
        lines = documents.hinting(lines, io.path)
    sample, lines = streaming.sampled(lines, options, waits=router.detects(options))
    route = router.route(options, sample=group.share(sample))
    if not router.detects(options):
        for notice in checks.of_language(sample, route.direction.source, str(io.path or "The text")):
            log.warning(notice.message)

    def answer(*job: Any) -> Iterable[str]:
        return (_shown(result, io) for result in streaming.translate(route, *job))

    return Input(lines, text.total), answer, route.names


def predicting(
    predictor: "Predictor", text: Input, io: InputOutput, options: TranslateOptions, is_document: bool
) -> tuple[Input, Answer]:
    """The input again, and what has a language model continue each line or, with --score, score it."""
    searching = SearchOptions.take(options.values).values
    translating = [name for name in options.values if name not in searching]
    flags.refuse_given([*translating, "review", "save_pairs"], "A language model does not translate")
    flags.refuse_given(searching if io.score else (), "--score searches for nothing")
    flags.refuse_given(["input_format"] * is_document, "A language model reads only lines")
    if text.lines is SAMPLES:
        if io.score:
            raise ZooError("Give the lines to score: as arguments, with -i FILE or by a pipe.")
        click.echo("Give a prompt as an argument, with -i FILE or by a pipe. This sentence has none:\n", err=True)
        text = Input([""], 1)

    def scores(lines: Iterable[str | None], first: int, *_: Any) -> Iterable[str]:
        for number, line, score in predictor.stream_scores(lines, first_line=first):
            record = {"line": number, "source": line, "score": score}
            yield streams.json_line(record) if io.form == "jsonl" else f"{score:.4f}\t{normalize(line)}"

    def continuations(lines: Iterable[str | None], first: int, progress: Any, *_: Any) -> Iterable[str]:
        return (_shown(r, io) for r in predictor.stream(lines, first_line=first, progress=progress, **searching))

    return text, scores if io.score else continuations


def write(
    answer: Answer,
    text: Input,
    io: InputOutput,
    loading: LoadOptions,
    options: TranslateOptions,
    group: Group,
    as_job: bool,
) -> None:
    """Write each line's answer. A file of more than one window is written as a job, which can be resumed."""
    lines, total, target = *text, io.target
    if io.writes_file and total is not None and not as_job:
        opening = list(islice(rest := windows(lines), 2))
        as_job, lines = len(opening) > 1, chain.from_iterable(chain(opening, rest))
    if as_job and target:
        settings = {"format": io.form, "score": io.score, "review": io.review is not None}
        settings |= {"save-pairs": True} if io.pairs else {}
        settings |= {name.replace("_", "-"): click.get_current_context().params[name] for name in _OF_GLOSSARY}
        work = Lines(Recipe(settings, loading, options), answer, reviewing(io), io.table, io.pairs)
        job = JobRunner(work, io.destination, group)
        steady = (line for line in lines if line is not None)  # Cut as a file's, wherever a pipe paused.
        with resumable(), job.locked(), show_progress(total) as progress:
            return job.run(steady, progress, resume=io.resume)

    watching = not target and (total is None or (sys.stdout and sys.stdout.isatty()))  # The results are the progress.
    with reviewing(io) as review, nullcontext() if watching else show_progress(total) as meter:
        io.destination.write(f"{line}\n".encode() for line in answer(lines, 1, meter, review))
    return None


def _shown(result: Translation, io: InputOutput) -> str:
    return streams.json_line(result.as_json()) if io.form == "jsonl" else result.translation

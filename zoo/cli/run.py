"""`zoo run`."""

import json
import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import click

from zoo.cli import flags
from zoo.cli.display import line_progress
from zoo.errors import ZooError
from zoo.files import replacing
from zoo.text.lines import normalize, read_lines
from zoo.text.windows import with_pauses

SAMPLES = (
    "A dog runs on the beach.",
    "Two children are playing with a red ball.",
    "An old man is reading in the park.",
)
_TRANSLATING = ("to", "via", "split")


@click.command(cls=flags.PluginCommand, kinds=("search",))
@click.argument("text", nargs=-1)
@flags.translating
@flags.combining
@click.option("-i", "--input", "source", metavar="FILE", help="Read lines from a file, or from standard input with -.")
@click.option("-o", "--output", type=Path, metavar="FILE", help="Write to a file, which appears when it is complete.")
@click.option("--to", metavar="LANG", help="The target language, for a model that knows several.")
@click.option("--format", "form", type=click.Choice(["text", "jsonl"], False), default="text", help="jsonl has scores.")
@click.option("--n-best", type=int, default=1, metavar="N", help="Hypotheses for each sentence. Needs --format jsonl.")
@click.option("--split/--no-split", default=True, help="Translate sentence by sentence, or each line whole.")
@click.option("--score", is_flag=True, help="With a language model: give each line's log-probability, and the line.")
@flags.encoding
@flags.runtime
def run(
    text: tuple[str, ...],
    source: str | None,
    output: Path | None,
    form: str,
    encoding: str,
    score: bool,
    model: tuple[str, ...],
    lm: str | None,
    lm_weight: float | None,
    device: str,
    kernels: str,
    precision: str,
    **request: Any,
) -> None:
    """Translate TEXT, a file, or what is piped in: one line out for each line in.

    A language model continues each line instead.
    """
    if request["n_best"] > 1 and form != "jsonl":
        raise ZooError("Text output has one line for each line of input. For --n-best, add --format jsonl.")
    if text and source:
        raise ZooError("Give either text or -i, not both.")
    if output and not text:
        _protect_input(source, output)
    lines, total = _input(text, source, encoding)
    from zoo.inference.loading import Predictor, load_any

    loaded = load_any(model, lm=lm, lm_weight=lm_weight, device=device, kernels=kernels, precision=precision)
    if isinstance(loaded, Predictor):
        flags.refuse_given(_TRANSLATING, "A language model does not translate")
        request = {name: value for name, value in request.items() if name not in _TRANSLATING}
        if score:
            flags.refuse_given(request, "--score searches for nothing")
    elif score:
        raise ZooError(
            f"--score needs a language model, and {model[0]} translates. For its scores, use --format jsonl."
        )
    if lines is SAMPLES:
        lines = _samples(isinstance(loaded, Predictor), score)
        total = len(lines)
    watching = not output and (total is None or sys.stdout.isatty())  # The results are the progress.
    with _output(output) as file, nullcontext() if watching else line_progress(total) as progress:
        if score and isinstance(loaded, Predictor):
            results = (_scored(*row, form) for row in loaded.stream_scores(lines))
        else:
            found = loaded.stream(lines, progress=progress, **request)
            results = (_json(asdict(each)) if form == "jsonl" else each.translation for each in found)
        for result in results:
            file.write(result.encode() + b"\n")
            if not output:
                file.flush()


def _input(text: tuple[str, ...], source: str | None, encoding: str) -> tuple[Iterable[str | None], int | None]:
    """The lines, and how many there are if that can be known."""
    if text:
        for number, argument in enumerate(text, 1):
            if any("\ud800" <= character <= "\udfff" for character in argument):
                raise ZooError(f"Argument {number} is not UTF-8 text. Put it in a file, and use -i with --encoding.")
        lines = list(chain.from_iterable(argument.split("\n") for argument in text))
        return lines, len(lines)
    if source and source != "-":
        path = Path(source).expanduser()
        if path.is_file() or path.is_dir() or not path.exists():
            total = sum(1 for _ in read_lines(path, encoding))  # A fault anywhere shows before any work is done.
            return read_lines(path, encoding), total
        return with_pauses(read_lines(path, encoding)), None
    # A terminal and /dev/null are character devices. Anything else was piped or redirected here.
    if source or (sys.stdin and not stat.S_ISCHR(os.fstat(sys.stdin.fileno()).st_mode)):
        # Unbuffered, because Python cannot exit while a thread waits on the buffer of standard input.
        return with_pauses(read_lines(os.fdopen(sys.stdin.fileno(), "rb", 0, closefd=False), encoding)), None
    return SAMPLES, len(SAMPLES)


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
        return _json({"line": number, "source": line, "score": score})
    return f"{score:.4f}\t{normalize(line)}"


def _protect_input(source: str | None, output: Path) -> None:
    path = Path(source).expanduser() if source and source != "-" else None
    if not output.is_file() or not (path.exists() if path else sys.stdin):
        return
    if os.path.samestat(path.stat() if path else os.fstat(sys.stdin.fileno()), output.stat()):
        raise ZooError(f"-o {output} would overwrite the input. Name another file.")


@contextmanager
def _output(path: Path | None) -> Iterator[BinaryIO]:
    if path is None:
        yield sys.stdout.buffer
    elif path.is_dir():
        raise ZooError(f"-o {path} is a folder. Name a file in it.")
    else:  # A device or a named pipe is written to, not replaced.
        with path.open("wb") if path.exists() and not path.is_file() else replacing(path) as file:
            yield file


def _json(value: Any) -> str:
    """One line of JSON, also for a reader that takes Unicode's other line breaks for line ends."""
    return json.dumps(value, ensure_ascii=False).translate({code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)})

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

import zoo
from zoo.cli import flags
from zoo.cli.display import line_progress
from zoo.errors import ZooError
from zoo.files import replacing
from zoo.text import read_lines
from zoo.windows import with_pauses

SAMPLES = (
    "A dog runs on the beach.",
    "Two children are playing with a red ball.",
    "An old man is reading in the park.",
)


@click.command(cls=flags.PluginCommand, kinds=("search",))
@click.argument("text", nargs=-1)
@flags.translating
@click.option("-i", "--input", "source", metavar="FILE", help="Read lines from a file, or from standard input with -.")
@click.option("-o", "--output", type=Path, metavar="FILE", help="Write to a file, which appears when it is complete.")
@click.option("--to", metavar="LANG", help="The target language, for a model that knows several.")
@click.option("--format", "form", type=click.Choice(["text", "jsonl"], False), default="text", help="jsonl has scores.")
@click.option("--n-best", type=int, default=1, metavar="N", help="Hypotheses for each sentence. Needs --format jsonl.")
@click.option("--split/--no-split", default=True, help="Translate sentence by sentence, or each line whole.")
@flags.encoding
@flags.runtime
def run(
    text: tuple[str, ...],
    source: str | None,
    output: Path | None,
    form: str,
    encoding: str,
    model: str,
    device: str,
    kernels: str,
    precision: str,
    **request: Any,
) -> None:
    """Translate TEXT, a file, or what is piped in: one line out for each line in."""
    if request["n_best"] > 1 and form != "jsonl":
        raise ZooError("Text output has one line for each line of input. For --n-best, add --format jsonl.")
    if text and source:
        raise ZooError("Give either text or -i, not both.")
    if output and not text:
        _protect_input(source, output)
    lines, total = _input(text, source, encoding)
    translator = zoo.load(model, device=device, kernels=kernels, precision=precision)
    watching = not output and (total is None or sys.stdout.isatty())  # The results are the progress.
    with _output(output) as file, nullcontext() if watching else line_progress(total) as progress:
        for result in translator.stream(lines, progress=progress, **request):
            file.write(_json(asdict(result)).encode() if form == "jsonl" else result.translation.encode())
            file.write(b"\n")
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
    click.echo(
        'Give your own text as `zoo run "A cat sleeps."`, with -i FILE or by a pipe. These are samples:', err=True
    )
    click.echo("".join(f"  {sample}\n" for sample in SAMPLES), err=True)
    return SAMPLES, len(SAMPLES)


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

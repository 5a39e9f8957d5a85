"""Where a command's lines come from and go to: arguments, files, pipes and the standard streams."""

import json
import logging
import os
import signal
import stat
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

from zoo.errors import ZooError
from zoo.files import expand, is_stream
from zoo.outputs import Destination
from zoo.text.lines import read_lines
from zoo.text.windows import with_pauses

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class InputOutput:
    """The arguments of `zoo run` that say what it reads and writes."""

    text: tuple[str, ...]
    source: str | None
    output: str | None
    resume: bool
    overwrite: bool
    exclude: tuple[str, ...]
    input_format: str | None
    form: str
    score: bool
    review: str | None
    save_pairs: str | None
    encoding: str

    @property
    def path(self) -> Path | None:
        """The input's path, or None for arguments or standard input."""
        return named_file(self.source or None)

    @property
    def target(self) -> Path | None:
        """The output's path, or None for standard output."""
        return named_file(self.output)

    @cached_property
    def destination(self) -> Destination:
        """Where the lines, or the one document, go."""
        return Destination(self.target, self.overwrite, [self.path] if self.path else [])

    @cached_property
    def table(self) -> Destination | None:
        """Where the review's table goes, if there is to be one."""
        return None if self.review is None else replace(self.destination, path=expand(self.review))

    @cached_property
    def pairs(self) -> Destination | None:
        """Where every sentence goes beside its translation, if they are to be saved."""
        return None if self.save_pairs is None else replace(self.destination, path=expand(self.save_pairs))

    @property
    def writes_file(self) -> bool:
        """Whether the output is a plain file, and no stream or folder."""
        return bool((file := self.destination.file) and not file.is_dir())

    def note_empty(self, empty: bool) -> None:
        """Tell the outputs whether the input had no text, in which case they replace nothing."""
        for destination in filter(None, (self.destination, self.table, self.pairs)):
            destination.empty_input = empty


def named_file(name: str | None) -> Path | None:
    """The path that -i or -o names, or None for the standard stream, which `-` names too."""
    return None if name is None or name == "-" else expand(name)


def standard_input() -> BinaryIO:
    """The bytes of standard input, or a `ZooError` if the command was started without one."""
    if sys.stdin is None:
        raise ZooError("Standard input is closed. Name a file in place of -.")
    return sys.stdin.buffer


def piped() -> bool:
    """Whether anything was piped or redirected to standard input. A terminal and /dev/null are character devices."""
    status = _status(None, sys.stdin)
    return status is not None and not stat.S_ISCHR(status.st_mode)


def argument_lines(arguments: Sequence[str]) -> list[str]:
    """The lines of text that was given as arguments, with a warning for one that looks like a forgotten -i."""
    for number, argument in enumerate(arguments, 1):
        if any("\ud800" <= character <= "\udfff" for character in argument):
            raise ZooError(f"Argument {number} is not UTF-8 text. Put it in a file, and use -i with --encoding.")
        if os.path.isfile(os.path.expanduser(argument)):  # noqa: PTH111, PTH113 - Path's raise for a long sentence.
            log.warning(f"'{argument}' is taken as text, but it names a file. To read the file, put -i before it.")
    return list(chain.from_iterable(argument.split("\n") for argument in arguments))


def input_lines(source: Path | None, encoding: str) -> tuple[Iterable[str | None], int | None]:
    """A file's lines and their number. A stream's have no number, and a None wherever the next has not arrived."""
    if source is None:
        # Unbuffered, because Python cannot exit while a thread waits on the buffer of standard input.
        return with_pauses(read_lines(os.fdopen(standard_input().fileno(), "rb", 0, closefd=False), encoding)), None
    if is_stream(source):
        return with_pauses(read_lines(source, encoding)), None
    total = sum(1 for _ in read_lines(source, encoding))  # A fault anywhere shows before any work is done.
    return read_lines(source, encoding), total


def protect_input(source: Path | None, output: Path | None) -> None:
    """Refuse to write to the file that is being read, by whatever name or redirection. None is the standard stream."""
    read, written = _status(source, sys.stdin), _status(output, sys.stdout)
    if read and written and stat.S_ISREG(read.st_mode) and os.path.samestat(read, written):
        if output and not is_stream(output):
            raise ZooError(f"-o {output} would overwrite the input. Name another file.")
        raise ZooError("The output is redirected to the file that is being read. Send it to another file.")


def json_line(value: Any) -> str:
    """One line of JSON, also for a reader that takes Unicode's other line breaks for line ends."""
    return json.dumps(value, ensure_ascii=False).translate({code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)})


def _status(path: Path | None, standard: Any) -> os.stat_result | None:
    """What the system knows of a path or, without one, of the standard stream. None if there is no such file."""
    with suppress(OSError, AttributeError):
        return path.stat() if path else os.fstat(standard.fileno())
    return None


@contextmanager
def resumable() -> Iterator[None]:
    """A block of a long job, after which Ctrl-C says how to go on."""
    try:
        yield
    except KeyboardInterrupt:
        log.info("Stopped. The same command with --resume goes on.")
        raise SystemExit(128 + signal.SIGINT) from None

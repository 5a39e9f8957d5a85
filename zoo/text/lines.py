"""Lines of text from files and pipes, and the one normal form that all text takes."""

import codecs
import io
import lzma
import unicodedata
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from zoo.errors import ZooError
from zoo.files import compressed

MAX_LINE = 100_000
"""The most characters in a line: far above any paragraph."""

# Python decodes in blocks, so an error would not say which line it is in. Bad bytes become a lone surrogate instead.
_UNDECODED = "\udfff"
codecs.register_error("zoo.mark", lambda error: (_UNDECODED, error.end))  # type: ignore[attr-defined]


def normalize(text: str) -> str:
    """NFC, with one space for each run of white space and none at the ends. Everything else is kept."""
    return " ".join(unicodedata.normalize("NFC", text).split())


@contextmanager
def open_bytes(path: Path) -> Iterator[BinaryIO]:
    """A file's bytes, decompressed if its name says so. A failure to open or read it is a `ZooError`."""
    if path.is_dir():
        raise ZooError(f"{path} is a folder. Name a file in it.")
    try:
        with path.open("rb") as raw, compressed(raw, path, "rb") as file:
            yield file
    except FileNotFoundError as error:
        raise ZooError(f"There is no file {path}. Check the path.") from error
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        if reason := getattr(error, "strerror", None):
            raise ZooError(f"Cannot read {path}: {reason}.") from error
        raise ZooError(f"{path} is damaged, or is not a {path.suffix} file ({error}). Copy it again.") from error


def read_lines(source: Path | BinaryIO, encoding: str = "utf-8", name: str | None = None) -> Iterator[str]:
    """Every line, as it arrives, without its line end. Only LF and CRLF end a line. `name` is for messages."""
    if isinstance(source, Path):
        with open_bytes(source) as file:
            yield from read_lines(file, encoding, name or str(source))
        return
    name = name or "standard input"
    for number, line in enumerate(decode_lines(source, encoding, name), 1):
        if number == 1 and not line.endswith("\n") and "\r" in line.rstrip("\r"):
            raise ZooError(f"The lines of {name} end with CR alone. Save it with LF or CRLF line ends.")
        line = line.removesuffix("\n").removesuffix("\r")
        if len(line) > MAX_LINE:
            raise ZooError(
                f"Line {number} of {name} is longer than {MAX_LINE:,} characters. "
                "Put each sentence or paragraph on a line of its own."
            )
        yield line


def decode_lines(file: BinaryIO, encoding: str, name: str, limit: int = MAX_LINE + 3) -> Iterator[str]:
    """Decoded lines with their ends. One past `limit` characters comes in parts; -1 sets no limit."""
    try:
        text = io.TextIOWrapper(_Borrowed(file), encoding, "zoo.mark", newline="\n")
    except LookupError as error:
        raise ZooError(f"Unknown encoding '{encoding}'. Give --encoding a name such as cp949 or utf-16.") from error
    number = 0
    while True:
        number += 1
        try:
            line = text.readline(limit).removeprefix("\ufeff")
        except UnicodeError:  # UTF-16 and UTF-32 without a byte-order mark.
            line = _UNDECODED
        if _UNDECODED in line:
            raise ZooError(
                f"Line {number} of {name} is not {encoding.upper()} text. "
                "Name its encoding with --encoding, such as cp949, cp1252, utf-16 or utf-16-le."
            )
        if "\0" in line:
            raise ZooError(
                f"Line {number} of {name} holds a NUL character, as UTF-16 does when read as {encoding.upper()}. "
                "Give --encoding utf-16-le, or remove the character."
            )
        if not line:
            return
        yield line


class _Borrowed(io.BufferedIOBase):
    """A stream that stays open when the decoder around it is closed."""

    name = ""

    def __init__(self, file: BinaryIO) -> None:
        self._read = getattr(file, "read1", file.read)

    def readable(self) -> bool:
        return True

    def read1(self, size: int = -1) -> bytes:
        return self._read(size)

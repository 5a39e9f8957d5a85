"""Lines of text from files and pipes, and the one normal form that all text takes."""

import codecs
import io
import lzma
import math
import unicodedata
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import webencodings

from zoo.errors import ZooError, named
from zoo.files import compressed
from zoo.text import binary

MAX_LINE = 100_000
"""The most characters in a line: far above any paragraph."""
_BLOCK = 1 << 16

# Python decodes in blocks, so an error would not say which line it is in. Bad bytes become a lone surrogate instead.
_UNDECODED = "\udfff"
codecs.register_error("zoo.mark", lambda error: (_UNDECODED, error.end))  # type: ignore[attr-defined]


def normalize(text: str) -> str:
    """NFC, with one space for each run of white space and none at the ends. Everything else is kept."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def verbatim(text: str) -> str:
    """Like `normalize`, but keeping what a writer chooses: spaces of other kinds, tabs, and line breaks, as LF."""
    text = unicodedata.normalize("NFC", text).strip()
    if text.isprintable() and "  " not in text:
        return text
    return "\n".join(" ".join(filter(None, line.split(" "))) for line in text.splitlines())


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
    """Every line of a file or a stream, as it arrives, without its line end. `name` is for messages."""
    if isinstance(source, Path):
        with open_bytes(source) as file:
            yield from decode_lines(file, encoding, name or str(source), MAX_LINE)
    else:
        yield from decode_lines(source, encoding, name or "standard input", MAX_LINE)


def decode_lines(file: BinaryIO, encoding: str, name: str, limit: float = math.inf) -> Iterator[str]:
    """A stream's lines without their ends. One of more than `limit` characters is a `ZooError`."""
    number, rest = 0, ""

    def checked(line: str) -> str:
        if len(line := line.removeprefix("\ufeff").removesuffix("\r")) > limit:  # Joined files have a mark each.
            raise ZooError(
                f"Line {number + 1} of {name} is longer than {limit:,} characters. "
                "Put each sentence or paragraph on a line of its own."
            )
        return line

    for block in _cr_as_lf(decode(file, encoding, name)):
        *lines, tail = block.split("\n")
        for line in lines:
            yield checked(rest + line)
            number, rest = number + 1, ""
        rest += tail
        if len(rest) > limit:
            checked(rest)
    if rest.removeprefix("\ufeff"):
        yield checked(rest)


def _cr_as_lf(blocks: Iterator[str]) -> Iterator[str]:
    """A text with LF for each CR, if no LF ends its first line. Where one does, a stray CR must not shift the lines."""
    head = ""
    while "\n" not in head and len(head) <= MAX_LINE + 1 and (block := next(blocks, None)) is not None:
        head += block
    first_line = head[: MAX_LINE + 2]
    if "\n" in first_line or "\r" not in first_line:
        yield from chain([head], blocks)
    else:
        newlines = io.IncrementalNewlineDecoder(None, translate=True)
        yield from map(newlines.decode, chain([head], blocks))
        yield newlines.decode("", final=True)


def decode(file: BinaryIO, encoding: str, name: str) -> Iterator[str]:
    """A stream's text in blocks, as it arrives. Bytes that are not text are a `ZooError` that names their line."""
    read, decoder = getattr(file, "read1", file.read), _decoder(encoding)
    lf, cr, more, head = 0, 0, True, b""
    while more:
        more = bool(data := read(_BLOCK))
        head = head or data
        try:  # The decoder waits for the three bytes of a mark, which a first line such as "a" would not give it.
            block = decoder.decode(data, final=not more or (len(data) < 3 and data.isascii() and b"\n" in data))
        except UnicodeError:  # UTF-16 and UTF-32 without a byte-order mark.
            block = _UNDECODED
        text = block.partition(_UNDECODED)[0].partition("\0")[0]
        lf, cr = lf + text.count("\n"), cr + text.count("\r")
        yield text
        if len(text) < len(block):
            if kind := binary.kind_by_content(head):
                raise ZooError(f"{name} is {kind}, and no text. Check that it is the right file.", "format")
            used = decoder.encoding.name if getattr(decoder, "encoding", None) else encoding
            raise ZooError(
                f"Line {(lf or cr) + 1} of {name} is not {used.upper()} text, or holds a NUL character. "
                f"Name its encoding with {named('encoding')}, such as cp949, cp1252 or utf-16-le.",
                "encoding",
            )


def decode_head(head: bytes, encoding: str) -> str:
    """The text of a file's first bytes, for telling its format. Bytes that are not text are no error here."""
    with suppress(UnicodeError):
        return _decoder(encoding).decode(head)
    return ""


def codec_name(label: str) -> str | None:
    """Python's name for a text encoding, or None if it knows none by this label."""
    try:
        b"\0\0\0\0".decode(label)
    except (LookupError, UnicodeError):
        return None
    return codecs.lookup(label).name


def _decoder(encoding: str) -> webencodings.IncrementalDecoder:
    """An incremental decoder for an encoding, which a byte-order mark overrides."""
    if not (name := codec_name(encoding)):
        mend = f"Give {named('encoding')} a name such as cp949 or utf-16."
        raise ZooError(f"Unknown encoding '{encoding}'. {mend}", "encoding")
    if name.startswith("utf-32"):  # Its mark begins with UTF-16's.
        return codecs.getincrementaldecoder(name)("zoo.mark")
    return webencodings.IncrementalDecoder(webencodings.Encoding(encoding, codecs.lookup(name)), "zoo.mark")

"""Validation of the lines that a caller gives, which are taken a numbered window at a time."""

import re
import reprlib
from collections.abc import Iterable, Iterator
from typing import Any

from zoo.errors import ZooError
from zoo.text.lines import MAX_LINE
from zoo.text.windows import windows

SURROGATE = re.compile("[\ud800-\udfff]")


def numbered_windows(lines: Iterable[str | None], start: int = 1) -> Iterator[tuple[int, list[str]]]:
    """Each window of lines, after the number of its first. A None is no line, but a pause that ends a window."""
    for window in windows(whole(lines, pauses=True)):
        yield start, window
        start += len(window)


def whole(lines: Iterable[Any], name: str = "lines", pauses: bool = False) -> Iterator[Any]:
    """The lines. One that is not text is refused with its index, but for a None where there may be `pauses`."""
    if isinstance(lines, str | bytes):
        raise ZooError(f"Give a list of {name}, not one string: [text].")
    if not isinstance(lines, Iterable):
        raise ZooError(f"Give a list of {name}, not {reprlib.repr(lines)}.")
    return (
        line if pauses and line is None else require_text(line, f"The item at index {index} of the {name}")
        for index, line in enumerate(lines)
    )


def require_text(value: object, name: str) -> str:
    """The value, if it is text that can be encoded. `name` says what it is in the message."""
    if not isinstance(value, str):
        mend = "Decode it." if isinstance(value, bytes | bytearray) else 'Give a string, or "" for a missing value.'
        raise ZooError(f"{name} is {reprlib.repr(value)}, not text. {mend}")
    if not value.isascii() and (half := SURROGATE.search(value)):
        raise ZooError(
            f"{name} holds U+{ord(half[0]):04X}, a lone surrogate, which is no character. "
            "Read the text again with its right encoding."
        )
    return value


def require_length(line: str, number: int) -> str:
    """The line, unless it has too many characters. Then it is refused by its `number`."""
    if len(line) > MAX_LINE:
        raise ZooError(f"Line {number} is longer than {MAX_LINE:,} characters. Put each paragraph on its own.")
    return line

"""Validation of the lines that a caller gives, which are taken a numbered window at a time."""

import re
import reprlib
from collections.abc import Iterable, Iterator
from typing import Any

from zoo.errors import ZooError
from zoo.text.lines import MAX_LINE, normalize
from zoo.text.windows import windows

_SURROGATE = re.compile("[\ud800-\udfff]")


def numbered_windows(lines: Iterable[str | None], start: int = 1) -> Iterator[tuple[int, list[str]]]:
    """Each window of lines, after the number of its first. A None is no line, but a pause that ends a window."""
    texts = paused(lines)

    def numbered() -> Iterator[tuple[int, list[str]]]:
        first = start
        for window in windows(texts):
            yield first, window
            first += len(window)

    return numbered()


def paused(lines: Iterable[str | None]) -> Iterator[str | None]:
    """The lines and the pauses among them, which are None. Anything else is refused with its index."""
    return _validated(lines, "lines", pauses=True)


def whole(lines: Iterable[str], name: str = "lines") -> Iterator[str]:
    """The lines, for a caller who expects a result for each: a None among them is refused like any other non-text."""
    return _validated(lines, name, pauses=False)


def require_text(value: object, name: str) -> str:
    """The value, if it is text that can be encoded. `name` says what it is in the message."""
    if not isinstance(value, str):
        mend = "Decode it." if isinstance(value, bytes | bytearray) else 'Give a string, or "" for a missing value.'
        raise ZooError(f"{name} is {reprlib.repr(value)}, not text. {mend}")
    if not value.isascii() and (half := _SURROGATE.search(value)):
        raise ZooError(
            f"{name} holds U+{ord(half[0]):04X}, a lone surrogate, which is no character. "
            "Read the text again with its right encoding."
        )
    return value


def _validated(lines: Iterable[Any], name: str, pauses: bool) -> Iterator[Any]:
    if isinstance(lines, str | bytes):
        raise ZooError(f"Give a list of {name}, not one string: [text].")
    if not isinstance(lines, Iterable):
        raise ZooError(f"Give a list of {name}, not {reprlib.repr(lines)}.")
    return (
        line if pauses and line is None else require_text(line, f"The item at index {index} of the {name}")
        for index, line in enumerate(lines)
    )


def checked(line: str, number: int) -> str:
    """A line in normal form. One that is too long is refused by its `number`."""
    require_length(len(line), number)
    return normalize(line)


def require_length(characters: int, number: int) -> None:
    """Refuse the line with this number if it has too many characters."""
    if characters > MAX_LINE:
        raise ZooError(f"Line {number} is longer than {MAX_LINE:,} characters. Put each paragraph on its own.")

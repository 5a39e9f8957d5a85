"""Taking lines from a caller: a window at a time, numbered, and checked."""

from collections.abc import Iterable, Iterator

from zoo.errors import ZooError
from zoo.text.lines import MAX_LINE, normalize
from zoo.text.windows import windows


def numbered_windows(lines: Iterable[str | None]) -> Iterator[tuple[int, list[str]]]:
    """Each window of lines, after the number of its first."""
    if isinstance(lines, str):
        raise ZooError("Give a list of lines, not one string: [text].")

    def numbered() -> Iterator[tuple[int, list[str]]]:
        first = 1
        for window in windows(lines):
            yield first, window
            first += len(window)

    return numbered()


def checked(line: str, number: int) -> str:
    """The line in normal form."""
    if len(line) > MAX_LINE:
        raise ZooError(f"Line {number} is longer than {MAX_LINE:,} characters. Put each paragraph on its own.")
    return normalize(line)

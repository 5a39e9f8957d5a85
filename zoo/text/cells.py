"""The cells of a line, each of which is translated alone: columns between tabs, and alternatives between bars."""

import re
from collections.abc import Iterator

from zoo.text.inline import STOP

_ROW = re.compile(f"[^\t{STOP}]+")
_BAR = re.compile(r"\|+")
_INSIDE = re.compile(r"""\d\|\d+\|\d|["“„']\|["”“']""")  # A list of numbers, or a bar that is spoken of.
_ENDS = tuple(".!?…。！？")


def separators(text: str) -> Iterator[tuple[int, int]]:
    """The range of each tab and bar that parts two cells. Tabs beside a line break only indent a wrapped line."""
    for gap in re.finditer(r"\s+", text) if "\t" in text else ():
        if "\n" not in gap[0]:
            yield from (tabs.span() for tabs in re.compile("\t+").finditer(text, *gap.span()))
    for row in _ROW.finditer(text) if "|" in text else ():
        if not _is_sentence(row[0]):
            yield from (bar.span() for bar in _BAR.finditer(text, *row.span()))


def _is_sentence(row: str) -> bool:
    """Whether one sentence runs on across the bars, as in `Use a | b here.`, `Type yes|no.` and `P(A|B)`."""
    cells = [cell.strip() for cell in row.split("|") if cell.strip()]
    if len(cells) < 2:
        return row.count("|") < 2
    if _INSIDE.search(row) or any(cell.count(a) != cell.count(b) for cell in cells for a, b in ("()", "[]", "{}")):
        return True
    spaced = bool(re.search(r"\s\||\|\s", row)) and not row.strip().startswith("|")
    goes_on = any(cell[0].islower() for cell in cells[1:])
    ends_once = cells[-1].endswith(_ENDS) and not any(cell.endswith(_ENDS) for cell in cells[:-1])
    return (ends_once and (spaced or goes_on)) or (spaced and goes_on and cells[0][0].isupper())

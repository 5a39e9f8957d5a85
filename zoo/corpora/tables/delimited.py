"""CSV and TSV."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial
from itertools import islice
from pathlib import Path

from zoo.corpora.tables.table import HEAD, Row, Sheet, filled
from zoo.errors import ZooError
from zoo.text.lines import read_lines

_SEPARATORS = {",": "a comma", ";": "a semicolon", "\t": "a tab", "|": "a bar"}
_CR = "\v"  # Stands for a lone CR, which the csv module would take for a line end. Both are white space.
_FORMULA = re.compile(r"['\s]*[-=+@]")
_QUOTATION = re.compile(r"'\S.*?(?<! )'(?!\w)", re.DOTALL)


def guarded(cell: str) -> str:
    """A cell that no spreadsheet takes for a formula. The apostrophe that it may get is dropped when it is read."""
    if not _FORMULA.match(cell):
        return cell
    return f"' {cell}" if _QUOTATION.match(f"'{cell}") else f"'{cell}"


def _unguarded(cell: str) -> str:
    """The inverse of `guarded`. An apostrophe that opens a quotation stays, as in `'=' expected`."""
    return cell[1:].lstrip(" ") if _FORMULA.match(cell) and not _QUOTATION.match(cell) else cell


def sheets(path: Path, encoding: str, usual: str) -> list[Sheet]:
    """The file as each separator would split it, the likeliest first. A header fits only one of them."""
    has_quoting = cache(partial(_has_quoting, path, encoding))

    def rows(separator: str, strict: bool = True) -> Iterator[Row]:
        if separator == "\t" and not has_quoting():
            return ((number, line.split("\t")) for number, line in enumerate(read_lines(path, encoding), 1))
        return _parse(path, encoding, separator, strict)

    splits = []
    for separator in sorted(_SEPARATORS, key=lambda separator: separator != usual):
        if separator == "\t" and not any("\t" in line for line in islice(read_lines(path, encoding), 100 * HEAD)):
            continue
        head = list(islice(filter(filled, rows(separator, strict=False)), HEAD))
        splits.append(Sheet(head, partial(rows, separator), "Line", _SEPARATORS[separator]))
    return sorted(splits, key=lambda sheet: -sum(1 < len(cells) == sheet.width for _, cells in sheet.head))


def _lines(path: Path, encoding: str) -> Iterator[str]:
    """A file's lines for the csv module. On Windows, that module itself ends them with CR CR LF unless told not to."""
    return (line.rstrip("\r").replace("\r", _CR) + "\n" for line in read_lines(path, encoding))


def _parse(path: Path, encoding: str, separator: str, strict: bool) -> Iterator[Row]:
    reader = csv.reader(_lines(path, encoding), delimiter=separator, strict=strict, skipinitialspace=separator != "\t")
    start = 1
    try:
        for cells in reader:
            yield start, [_unguarded(cell) if cell[:1] == "'" else cell for cell in cells]
            start = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise ZooError(
                f"The row at line {start} of {path} has a stray or unclosed quotation mark. "
                'A cell that holds one is written with quotes around it and its own doubled: """Yes,"" I said."'
            ) from error


def _has_quoting(path: Path, encoding: str) -> bool:
    """Whether a tab-separated file's quotation marks wrap its cells, or belong to its sentences.

    Spreadsheets wrap cells and corpus tools do not. The marks wrap cells if they stand around the whole first row's,
    or if writing the cells again as a spreadsheet would gives the very same file.
    """
    lines: list[str] = []

    def remembered() -> Iterator[str]:
        for line in _lines(path, encoding):
            lines.append(line)
            yield line

    writers = [re.compile('["\t\n]'), re.compile('["\t\n,]')]  # What makes one wrap a cell. Excel adds the comma.
    first = True
    with suppress(csv.Error):
        for cells in csv.reader(remembered(), delimiter="\t", strict=True):
            written = "".join(lines)[:-1]
            lines.clear()
            if first and sum(map(bool, cells)) > 1:
                if written == "\t".join(map(_wrap, cells)):
                    return True
                first = False
            if any("\t" in cell and ("\n" in cell or len(cells) == 1) for cell in cells):
                return False  # One sentence opened a quotation and another closed it.
            if _CR not in written:
                writers = [w for w in writers if written == "\t".join(_wrap(c) if w.search(c) else c for c in cells)]
            if not writers:
                return False
        return True
    return False


def _wrap(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"'

"""Writing sentences beside their translations: as TMX, an Excel workbook, CSV or XLIFF. Each reads back as a corpus."""

import csv
import io
import logging
import re
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from importlib.metadata import version
from itertools import chain, groupby, islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple
from xml.sax.saxutils import escape, quoteattr

from zoo.corpora.base import Pair
from zoo.corpora.tables.delimited import guarded
from zoo.errors import ZooError
from zoo.files import COMPRESSIONS
from zoo.outputs import Destination

log = logging.getLogger(__name__)

_LONGEST_CELL, _MOST_ROWS = 32_767, 1_048_575  # Excel's limits, of which the second leaves a row for the header.
_NOT_XML = "[\0-\x08\v\f\x0e-\x1f\ud800-\udfff\ufffe\uffff]"
_DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'
_BLOCK = 1000  # Rows that are written at once.


class Row(NamedTuple):
    """A sentence and its translation, with their languages."""

    source_language: str
    target_language: str
    source: str
    target: str


class PairTable:
    """Collects rows for a file, in a temporary database. If it is to be `distinct`, a row that repeats is kept once.

    A reviewer who corrects a sentence would otherwise have to find its last repeat, which is the one that counts.
    """

    def __init__(self, pair: Pair | None = None, distinct: bool = False) -> None:
        self._pairs = dict.fromkeys([pair] if pair else [])
        self._database = sqlite3.connect("")
        self._database.execute(f"CREATE TABLE rows (a, b, c, d{', UNIQUE (a, b, c, d)' * distinct})")

    def extend(self, rows: Iterable[Sequence[str]]) -> None:
        """Add rows, each with the fields of a `Row`."""
        for row in map(Row._make, rows):
            self._pairs.setdefault(Pair(*row[:2]))
            if max(len(row.source), len(row.target)) > _LONGEST_CELL:
                log.warning(
                    f"The sentence {row.source[:40]!r}… is too long for a cell, so it is left out of the pairs."
                )
            else:
                self._database.execute("INSERT OR IGNORE INTO rows VALUES (?, ?, ?, ?)", row)

    def write(self, destination: Destination) -> None:
        """Write the rows in the format that the file's ending names. It can be done once."""
        assert destination.path
        destination.empty_input |= not self._database.total_changes
        with closing(self._database) as database:
            rows = map(Row._make, database.execute("SELECT * FROM rows ORDER BY rowid"))
            destination.write(writer_of(destination.path)(rows, [*self._pairs]))


def writer_of(path: Path) -> Callable[[Iterator[Row], Sequence[Pair]], Iterator[bytes]]:
    """What writes rows of some languages in the format that a file's ending names. Any other is a `ZooError`."""
    writers = {".tmx": _tmx, ".xlsx": _workbook, ".csv": _csv, ".xlf": _xliff, ".xliff": _xliff}
    plain = path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path
    if plain.suffix.lower() not in writers:
        raise ZooError(f"The name {path} does not tell how to write the pairs. End it with .tmx, .xlsx, .csv or .xlf.")
    return writers[plain.suffix.lower()]


def _tmx(rows: Iterator[Row], pairs: Sequence[Pair]) -> Iterator[bytes]:
    source = pairs[0].source if len({pair.source for pair in pairs}) == 1 else "*all*"
    tool = f'creationtool="nmt-zoo" creationtoolversion="{version("nmt-zoo")}" o-tmf="nmt-zoo"'
    header = f'<header {tool} segtype="sentence" adminlang="en" datatype="plaintext" srclang={quoteattr(source)}/>'
    yield f'{_DECLARATION}<tmx version="1.4">\n  {header}\n  <body>\n'.encode()
    for row in rows:
        sides = (
            f"      <tuv xml:lang={quoteattr(row[side])}><seg>{_xml(row[side + 2])}</seg></tuv>\n" for side in (0, 1)
        )
        yield f"    <tu>\n{''.join(sides)}    </tu>\n".encode()
    yield b"  </body>\n</tmx>\n"


def _xliff(rows: Iterator[Row], pairs: Sequence[Pair]) -> Iterator[bytes]:
    """XLIFF 1.2, which every translator's tool opens. A target marked for review would be no exact match."""
    yield f'{_DECLARATION}<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">\n'.encode()
    first = next(rows, None)
    files = groupby(chain([first], rows), lambda row: row[:2]) if first else [((*pairs, ("und", "und"))[0], iter(()))]
    for place, ((source, target), units) in enumerate(files, 1):
        languages = f"source-language={quoteattr(source)} target-language={quoteattr(target)}"
        yield f'  <file original="pairs-{place}" datatype="plaintext" {languages}>\n    <body>\n'.encode()
        for number, row in enumerate(units, 1):
            yield (
                f'      <trans-unit id="{number}" xml:space="preserve">\n        <source>{_xml(row.source)}</source>\n'
                f'        <target state="translated">{_xml(row.target)}</target>\n      </trans-unit>\n'
            ).encode()
        yield b"    </body>\n  </file>\n"
    yield b"</xliff>\n"


def _xml(text: str) -> str:
    return escape(re.sub(_NOT_XML, "", text))


def _grid(rows: Iterator[Row], pairs: Sequence[Pair]) -> tuple[list[str], Iterator[list[str]]]:
    """A header with a column for each language, and the cells under it. A folder may have several source languages."""
    header = [*dict.fromkeys([*(pair.source for pair in pairs), *(pair.target for pair in pairs)])]
    return header, ([{a: source, b: target}.get(language, "") for language in header] for a, b, source, target in rows)


def _csv(rows: Iterator[Row], pairs: Sequence[Pair]) -> Iterator[bytes]:
    header, cells = _grid(rows, pairs)
    block, encoding = [header], "utf-8-sig"  # Without the mark, Excel assumes another encoding.
    while block:
        csv.writer(text := io.StringIO()).writerows([*map(guarded, row)] for row in block)
        yield text.getvalue().encode(encoding)
        block, encoding = [*islice(cells, _BLOCK)], "utf-8"


def _workbook(rows: Iterator[Row], pairs: Sequence[Pair]) -> Iterator[bytes]:
    """Cells that are formatted as text, so that what a reviewer types there becomes no date or formula either."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Alignment
    from openpyxl.utils import get_column_letter

    (header, cells), book, wrapped = (
        _grid(rows, pairs),
        Workbook(write_only=True),
        Alignment("general", "top", wrap_text=True),
    )

    def cell(text: str) -> object:
        made = WriteOnlyCell(
            sheet, re.sub(f"{_NOT_XML}|_(?=x[0-9A-Fa-f]{{4}}_)", lambda c: f"_x{ord(c[0]):04X}_", text)
        )
        made.data_type, made.number_format, made.alignment = "s", "@", wrapped
        return made

    while (first := [*islice(cells, 1)]) or not book.worksheets:
        sheet = book.create_sheet(f"Pairs {len(book.worksheets) + 1}")
        sheet.freeze_panes = "A2"
        for column in range(len(header)):
            sheet.column_dimensions[get_column_letter(column + 1)].width = 70
        for row in chain([header], first, islice(cells, _MOST_ROWS - 1)):
            sheet.append([cell(text) if text else None for text in row])
    with TemporaryFile() as file:
        book.save(file)
        file.seek(0)
        yield from iter(lambda: file.read(1 << 20), b"")

"""A corpus in one file with a column for each language, whatever the file's format."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from zoo.corpora.base import Corpus, Pair
from zoo.corpora.tables.columns import Columns, fold, ranked
from zoo.errors import ZooError, named
from zoo.text import languages
from zoo.text.lines import normalize

log = logging.getLogger(__name__)

HEAD = 50
"""The header is among this many first rows that are not empty."""

ERRORS = frozenset(
    f"#{name}" for name in ("N/A", "VALUE!", "REF!", "NAME?", "DIV/0!", "NUM!", "NULL!", "SPILL!", "CALC!", "ERROR!")
)
"""What a spreadsheet shows, and saves as text, where a formula has failed. Such a cell is empty."""

_BY_LANGUAGE = Columns(None)

Row = tuple[int, Sequence[str | None]]
"""Where a row is in its file, and its cells. None is a cell that is not text."""


@dataclass(frozen=True)
class Sheet:
    """A grid of cells."""

    head: list[Row]
    rows: Callable[[], Iterator[Row]]
    """All rows, the head too."""
    unit: str = "Row"
    """What the rows' numbers count."""
    separator: str | None = None
    """Where one splits the cells, a row with too many is a slip."""
    keyed: bool = False
    """Whether each row was a record with keys of its own. Its header is then only the sum of those keys."""

    @property
    def width(self) -> int:
        """The commonest number of cells in the head's rows, of those with more than one."""
        widths = [len(cells) for _, cells in self.head if len(cells) > 1]
        return max(widths, key=widths.count, default=1)


@dataclass(frozen=True)
class _Layout:
    """Where a pair's sides are in a sheet, from the row numbered `header` on."""

    sheet: Sheet
    source: int
    target: int
    width: int
    header: int = -1
    names_languages: bool = True
    headings: frozenset[str] = frozenset()
    """The header's cells, folded."""


def filled(row: Row) -> bool:
    """Whether a row has anything but white space."""
    return any(cell is None or cell.strip() for cell in row[1])


class Table(Corpus):
    def __init__(self, name: str, sheets: Callable[[], list[Sheet]], columns: Columns) -> None:
        self.name, self._open, self._columns = name, sheets, columns
        self._warned = False

    def serves(self, pair: Pair) -> bool:
        return bool(self._layouts(pair))

    def names_languages(self, pair: Pair) -> bool:
        return not self._columns.in_order and all(layout.names_languages for layout in self._layouts(pair))

    def read(self, pair: Pair) -> Iterator[tuple[str, str]]:
        if not (layouts := self._layouts(pair)):
            raise self._mismatch(pair)
        return (row for layout in layouts for row in self._read(layout, pair))

    @cached_property
    def _sheets(self) -> list[Sheet]:
        return [sheet for sheet in self._open() if sheet.head]

    def _layouts(self, pair: Pair) -> list[_Layout]:
        """Every sheet that has a header for the pair. Columns given by number are the first sheet's."""
        if numbers := self._columns.numbers(pair):
            return [_Layout(sheet, *numbers, sheet.width) for sheet in self._sheets[:1] if max(numbers) < sheet.width]
        return [layout for sheet in self._sheets if (layout := self._find_header(sheet, pair))]

    def _find_header(self, sheet: Sheet, pair: Pair) -> _Layout | None:
        """The layout under the first row of a sheet that is a header for the pair, if there is one."""
        headers = (self._header(sheet, row, pair, self._columns) for row in sheet.head)
        first = next(filter(None, headers), None)
        if first and not first.names_languages and (below := next(headers, None)) and below.source == first.source:
            return below  # `Source,Target` above `en,de`.
        return first

    def _header(self, sheet: Sheet, row: Row, pair: Pair, columns: Columns) -> _Layout | None:
        """The layout that a row gives as a header, or None if it is none. Two columns for one side are a `ZooError`."""
        cells = [cell or "" for cell in row[1]]
        for by_language in (True, False) if pair.source != pair.target else (True,):
            sides = columns.match(cells, pair) if by_language else columns.match_sides(cells)
            if not all(sides) or (len({*sides[0], *sides[1]}) == 1 and pair.source != pair.target):
                continue
            for side, candidates in enumerate(sides):
                if len(candidates) > 1 and not (sheet.keyed and by_language):
                    raise self._ambiguity(cells, candidates, pair[side])
            return _Layout(sheet, sides[0][0], sides[1][0], len(cells), row[0], by_language, _headings(row))
        return None

    def _ambiguity(self, header: Sequence[str], columns: Sequence[int], language: str) -> ZooError:
        listed = " and ".join(f"'{normalize(header[column])}' (column {column + 1})" for column in columns)
        return ZooError(
            f"In {self.name}, {listed} could each be the '{language}' side. "
            f"Choose two columns, by name or number, with {named('columns')}."
        )

    def _read(self, layout: _Layout, pair: Pair) -> Iterator[tuple[str, str]]:
        """A sheet's pairs. Where tables were joined into one, each is read by its own header."""
        sheet, begun = layout.sheet, False
        choose = self._chooser(layout, pair) if sheet.keyed and layout.header >= 0 else None
        suspect = self._columns.suspects(pair, layout.headings).match
        for number, cells in sheet.rows():
            if number <= layout.header or (sheet.keyed and number == 0):
                continue
            suspected = not sheet.keyed and any(map(suspect, filter(None, cells)))
            if suspected and (later := self._later_header(layout, (number, cells), pair, begun)):
                layout = later
                continue
            if sheet.separator and filled((number, cells[layout.width :])):
                raise ZooError(
                    f"{sheet.unit} {number} of {self.name} has {len(cells)} cells, not {layout.width}. "
                    f"Put double quotes around a cell that holds {sheet.separator}, or give each column a header."
                )
            left, right = choose(cells) if choose else _sides(layout, cells)
            if left is None or right is None:
                raise ZooError(f"{sheet.unit} {number} of {self.name} holds a list or broken text. Give it one string.")
            source, target = self.tidied(left), self.tidied(right)
            if source or target:
                begun = True
                yield "" if source in ERRORS else source, "" if target in ERRORS else target

    def _names(self, source: str, target: str, pair: Pair) -> bool:
        """Whether two cells are the names of the pair's languages, in its order."""
        return bool(ranked([source], pair.source, pair) and ranked([target], pair.target, pair))

    def _later_header(self, layout: _Layout, row: Row, pair: Pair, begun: bool) -> _Layout | None:
        """The layout from this row on if it is a header again, or None if it is a pair."""
        source, target = (cell or "" for cell in _sides(layout, row[1]))
        if layout.header < 0:  # The columns were given by number, which no header overrides.
            if begun and pair.source != pair.target and self._names(target, source, pair):
                raise ZooError(
                    f"{layout.sheet.unit} {row[0]} of {self.name} heads the same columns in the other order. "
                    f"Leave out {named('columns')}, so that each part is read by its own header."
                )
            return layout if self._names(source, target, pair) else None
        if _headings(row) == layout.headings:
            return self._header(layout.sheet, row, pair, self._columns)
        header = self._another_header(layout, row, pair)
        old_cells = {layout.source: source, layout.target: target}
        new_columns = {header.source, header.target} if header else set()
        # A row such as `en,de,Hello,Hallo` only names its languages beside its sentences.
        known = {"", *map(languages.primary, layout.headings)}
        sentences = [
            cell for at, cell in old_cells.items() if at not in new_columns and languages.primary(cell) not in known
        ]
        if header and (header.width > layout.width or not sentences):
            return header
        # Such a row is not refused, since `es,is` is a true pair as well as a header.
        naming = [cell for cell in old_cells.values() if any(ranked([cell], language, pair) for language in pair)]
        foreign = len(naming) == 1 and source != target and languages.script(source) and languages.script(target)
        if (foreign or new_columns & set(old_cells)) and not self._warned:
            self._warned = True
            log.warning(
                f"{layout.sheet.unit} {row[0]} of {self.name} looks like the header of another table: "
                f"{normalize(f'{source}, {target}')}. If the rows under it are not {pair}, give them their own file."
            )
        return None

    def _another_header(self, layout: _Layout, row: Row, pair: Pair) -> _Layout | None:
        """The layout under a later row that is a header in other words than the last, by `columns` or by language."""
        for columns in (self._columns, _BY_LANGUAGE)[: 1 + bool(self._columns.text)]:
            with suppress(ZooError):  # `German,Deutsch,en` is a pair with a note.
                if header := self._header(layout.sheet, row, pair, columns):
                    return header
        return None

    def _chooser(self, layout: _Layout, pair: Pair) -> Callable[[Sequence[str | None]], list[str | None]]:
        """A function from a record's cells to its two sides. One record may say `en` where the next says `en-US`."""
        header = [cell or "" for cell in layout.sheet.head[0][1]]
        best, sides = (layout.source, layout.target), []
        for side, language in enumerate(pair):
            if self._columns.names(pair, side) or not layout.names_languages:
                given = self._columns.match(header, pair)[side] if layout.names_languages else [best[side]]
                sides.append(dict.fromkeys(given, 0))
                continue
            ranks, (nest, _, key) = ranked(header, language, pair), header[best[side]].rpartition(".")
            kin = {}
            for column, rank in ranks.items():
                other_nest, _, other_key = header[column].rpartition(".")
                alike = other_nest == nest and len({languages.script(other_key), languages.script(key)} - {""}) < 2
                if rank == ranks[best[side]] and not alike:
                    raise self._ambiguity(header, [best[side], column], language)
                if alike and (column == best[side] or column != best[1 - side]):
                    kin[column] = rank
            sides.append(kin)

        def choose(cells: Sequence[str | None], side: int) -> str | None:
            present = {column: rank for column, rank in sides[side].items() if cells[column] != ""}
            closest = [column for column, rank in present.items() if rank == min(present.values())]
            if len({cells[column] for column in closest}) > 1:
                raise self._ambiguity(header, closest, pair[side])
            return cells[closest[0]] if closest else ""

        return lambda cells: [choose(cells, 0), choose(cells, 1)]

    def _mismatch(self, pair: Pair) -> ZooError:
        """The message for a table without the pair's columns, which shows those that it has."""
        if not self._sheets:
            return ZooError(f"{self.name} has no rows. Check that it is the right file.")
        rows = [[normalize(cell or "") for cell in cells] for _, cells in self._sheets[0].head]
        most = max(sum(map(bool, row)) for row in rows)
        cells = next(row for row in rows if sum(map(bool, row)) >= min(most, max(2, most // 2 + 1)))  # Not a title.
        shown = [f"{n}: '{cell if len(cell) <= 30 else cell[:29] + '…'}'" for n, cell in enumerate(cells, 1) if cell]
        listed = ", ".join(shown[:12]) + ", …" * (len(shown) > 12)
        wanted = named("columns", given) if (given := self._columns.text) else f"'{pair.source}' and '{pair.target}'"
        return ZooError(
            f"{self.name} has no columns for {wanted}. Found {listed}.\n"
            f"Name the two for {pair} with {named('columns', 'NAME,NAME')} "
            f"or, where there is no header, {named('columns', '1,2')}."
        )


def _sides(layout: _Layout, cells: Sequence[str | None]) -> list[str | None]:
    """A row's source and target cells. A row may end before them."""
    return [cells[column] if column < len(cells) else "" for column in (layout.source, layout.target)]


def _headings(row: Row) -> frozenset[str]:
    return frozenset(fold(cell) for cell in row[1] if cell and cell.strip())

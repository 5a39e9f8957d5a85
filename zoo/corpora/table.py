"""A corpus in one file with a column for each language, whatever the file's format."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from zoo.corpora.base import Corpus, Pair
from zoo.corpora.columns import Columns, fold, names_of
from zoo.errors import ZooError
from zoo.text.lines import normalize

HEAD = 50
"""The header is among this many first rows that are not empty."""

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

    @property
    def width(self) -> int:
        """The commonest number of cells in the head's rows, of those with more than one."""
        widths = [len(cells) for _, cells in self.head if len(cells) > 1]
        return max(widths, key=widths.count, default=1)


@dataclass(frozen=True)
class _Layout:
    sheet: Sheet
    source: int
    target: int
    width: int
    header: int = -1
    names_languages: bool = True


def filled(row: Row) -> bool:
    return any(cell is None or cell.strip() for cell in row[1])


class Table(Corpus):
    def __init__(self, name: str, sheets: Callable[[], list[Sheet]], columns: Columns) -> None:
        self.name, self._open, self._columns = name, sheets, columns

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
        for by_language in (True, False):
            for number, cells in sheet.head:
                row = [cell or "" for cell in cells]
                sides = self._columns.match(row, pair) if by_language else self._columns.match_sides(row)
                if not all(sides) or len({*sides[0], *sides[1]}) == 1:
                    continue
                for language, columns in zip(pair, sides, strict=True):
                    if len(columns) > 1:
                        found = " and ".join(f"'{normalize(row[column])}' (column {column + 1})" for column in columns)
                        raise ZooError(
                            f"In {self.name}, {found} could each be the '{language}' side. "
                            "Choose two columns, by name or number, with --columns."
                        )
                return _Layout(sheet, sides[0][0], sides[1][0], len(row), number, by_language)
        return None

    def _read(self, layout: _Layout, pair: Pair) -> Iterator[tuple[str, str]]:
        sheet, columns = layout.sheet, (layout.source, layout.target)
        sources, targets = ({*names_of(language, pair)} for language in pair)
        for number, cells in sheet.rows():
            if number < layout.header:
                continue
            if sheet.separator and filled((number, cells[layout.width :])):
                raise ZooError(
                    f"{sheet.unit} {number} of {self.name} has {len(cells)} cells, not {layout.width}. "
                    f"Put double quotes around a cell that holds {sheet.separator}, or give each column a header."
                )
            left, right = (cells[column] if column < len(cells) else "" for column in columns)
            if left is None or right is None:
                raise ZooError(f"{sheet.unit} {number} of {self.name} holds a list or broken text. Give it one string.")
            source, target = normalize(left), normalize(right)
            if number == layout.header:
                sources.add(fold(source))
                targets.add(fold(target))
            is_header = len(source) < 100 and fold(source) in sources and fold(target) in targets  # It may come again.
            if (source or target) and not is_header:
                yield source, target

    def _mismatch(self, pair: Pair) -> ZooError:
        if not self._sheets:
            return ZooError(f"{self.name} has no rows. Check that it is the right file.")
        rows = [[normalize(cell or "") for cell in cells] for _, cells in self._sheets[0].head]
        most = max(sum(map(bool, row)) for row in rows)
        cells = next(row for row in rows if sum(map(bool, row)) >= min(most, max(2, most // 2 + 1)))  # Not a title.
        shown = [f"{n}: '{cell if len(cell) <= 30 else cell[:29] + '…'}'" for n, cell in enumerate(cells, 1) if cell]
        found = ", ".join(shown[:12]) + ", …" * (len(shown) > 12)
        wanted = f"--columns {self._columns.text}" if self._columns.text else f"'{pair.source}' and '{pair.target}'"
        return ZooError(
            f"{self.name} has no columns for {wanted}. Found {found}.\n"
            f"Name the two for {pair} with --columns NAME,NAME or, where there is no header, --columns 1,2."
        )

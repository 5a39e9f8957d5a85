"""The texts of a workbook that must stay, because a formula, a list, a filter or a pivot table goes by them."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from operator import attrgetter

from zoo import ZooError
from zoo_plugins.formats.elements import Xml
from zoo_plugins.formats.office.parts import Office
from zoo_plugins.formats.xlsx.formulas import TOKEN, UNKNOWN, Area, Uses, area_of, uses
from zoo_plugins.formats.xlsx.sheets import Cell, Sheet, Table

MAX_STEPS = 5_000_000
"""The most columns and areas that following the formulas may look at."""

_COLUMN = re.compile(r"(?s)(?<!')\[(@?)((?:'.|[^\[\]'])++)\]")
_RULES = {"conditionalFormatting": "a conditional format", "dataValidation": "a validation"}
_DEEPEST_NAME = 50
_ROW = attrgetter("row")


class Matching:
    """Follows everything in a workbook that goes by text. `names` has the formulas of each defined name."""

    def __init__(self, package: Office, sheets: Sequence[Sheet], names: Mapping[str, Sequence[str]]) -> None:
        self.kept: dict[str, str] = {}
        """Each text that must stay, in lower case, and what depends on it."""
        self.warnings: dict[tuple[str, str], tuple[str, str]] = {}
        """By their sheet and their kind, the first place and message of what a person should check."""
        self.tables = {table.name: table for sheet in sheets for table in sheet.tables}
        self._package, self._names, self._steps = package, names, 0
        self._named: dict[str, tuple[Area, ...]] = {}
        self._passed: dict[int, tuple[Area, ...]] = {}
        self._waiting: dict[Area, str] = {}
        self._reachable = [*names, *self.tables, *(sheet.key for sheet in sheets)]
        self._unread = {sheet.key: _by_column(sheet.cells) for sheet in sheets}
        for sheet in sheets:
            self._add_formulas(sheet)
            self._add_rules(sheet)
        for name in names:
            self._name(name, 0)

    def add_cache(self, xml: Xml) -> None:
        """Add a pivot table's source, or the column that a slicer names."""
        self._keep(filter(None, [xml.get(xml.root, "sourceName")]), "a slicer")
        for source in xml.all("worksheetSource", "rangeSet"):
            name = xml.get(source, "name").lower()
            areas = [self.tables[name].area] if name in self.tables else self._name(name, 0)
            self._read(areas or [area_of(xml.get(source, "ref"), xml.get(source, "sheet").lower())], "a pivot table")

    def follow(self) -> None:
        """Keep the text of each cell that is read. What a formula there passes on is read too."""
        seen, waiting = set(self._waiting), list(self._waiting.items())[::-1]
        while waiting:
            area, reader = waiting.pop()
            if area == UNKNOWN:
                message = "It uses INDIRECT or OFFSET, whose cells cannot be told. Check its result."
                self.warnings.setdefault((reader.partition("!")[0], "unknown"), (reader, message))
            for cell in self._take(area):
                if cell.string and cell.formula is None:
                    self.kept.setdefault(cell.string.plain.casefold(), reader)
                self._step(len(passed := self._passed.get(id(cell), ())))
                waiting += ((area, reader) for area in passed if area not in seen)
                seen.update(passed)

    def passes_text(self, cell: Cell) -> bool:
        """Whether a formula's result may be another cell's text."""
        return bool(self._passed.get(id(cell), True))

    def renamed(self, formula: str, around: Sequence[Table] = ()) -> str:
        """A formula with the new names of tables' columns. A reference that names no table is to one of `around`."""

        def in_reference(token: re.Match[str]) -> str:
            if not token["columns"]:
                return token[0]
            tables = [self.tables[name]] if (name := (token["table"] or "").lower()) in self.tables else around

            def column(old: re.Match[str]) -> str:
                new = next(filter(None, (table.renamed.get(_unquoted(old[2])) for table in tables)), "")
                quoted = re.sub(r"[\[\]#'@]", r"'\g<0>", new)
                needs_brackets = old[0] == token["columns"] and re.search(r"\W" if old[1] else r"[^\w ]|^ | $", new)
                return old[0] if not new else f"[{old[1]}[{quoted}]]" if needs_brackets else f"[{old[1]}{quoted}]"

            return token[0].removesuffix(token["columns"]) + _COLUMN.sub(column, token["columns"])

        return TOKEN.sub(in_reference, formula) if "[" in formula else formula

    def _add_formulas(self, sheet: Sheet) -> None:
        shared: dict[str, tuple[Area, ...]] = {}
        for cell in sheet.cells:
            if cell.formula:
                filled = sheet.area(cell.filled) if cell.filled else None
                reader = f"the formula in {sheet.name}!{cell.reference}"
                used = self._uses(cell.formula, sheet, filled, reader)
                self._passed[id(cell)] = shared[cell.group] = used.passed
                if used.shown:
                    message = f"Words that are typed in formulas, such as '{used.shown[:40]}', are not translated."
                    self.warnings.setdefault((sheet.key, "typed"), (reader, message))
            elif cell.group:
                self._passed[id(cell)] = shared.get(cell.group, ())

    def _add_rules(self, sheet: Sheet) -> None:
        xml = sheet.xml
        for rule in xml.all(*_RULES):
            references = xml.get(rule, "sqref") or xml.text(xml.child(rule, "sqref"))
            area = sheet.area(references)
            reader = f"{_RULES[xml[rule].local]} of {sheet.name}!{' '.join(references.split()[:1])}"
            for formula in xml.all("formula", "formula1", "formula2", within=rule):
                self._add_rule(xml.text(formula), xml.get(rule, "type"), sheet, area, reader)
            for formula in xml.all("f", within=rule) if xml[rule].local == "conditionalFormatting" else ():
                self._add_rule(xml.text(formula), "", sheet, area, reader)
        for part in (xml, *(table.xml for table in sheet.tables)):
            for filters in part.all("autoFilter"):
                reader = f"a filter of {sheet.name}"
                self._keep((part.get(value, "val") for value in part.all("filter", within=filters)), reader)
                self._read(_custom_filtered(part, filters, sheet), reader)
        for table in sheet.tables:
            if table.xml.get(table.xml.root, "tableType") in ("queryTable", "xml"):  # Refreshing puts them back.
                self._keep(table.names, f"the query of the table '{table.name}'")
        for pivot in map(self._package.xml, self._package.related(sheet.part, "pivotTable")):
            self._read([sheet.area(pivot.get(place, "ref")) for place in pivot.all("location")], "a pivot table")

    def _add_rule(self, formula: str, kind: str, sheet: Sheet, area: Area, reader: str) -> None:
        """Add a condition, or a list of choices. Choices in cells are translated, as the cells that hold one are."""
        used = self._uses(formula, sheet, area, reader)
        if kind == "list":
            self._keep((choice.strip() for text in used.strings for choice in text.split(",")), reader)
        elif used.passed:  # The rule compares its cells with those.
            self._read([area, *used.passed], reader)

    def _uses(self, formula: str, sheet: Sheet | None, filled: Area | None, reader: str, depth: int = 0) -> Uses:
        used = uses(formula, partial(self._resolve, sheet, filled, depth))
        self._read(used.read, reader)
        self._keep(used.strings, reader)
        self._keep((_unquoted(name) for text in used.strings for _, name in _COLUMN.findall(text)), reader)
        if "INDIRECT(" in formula.upper():  # Any text that is a name may lead there, as in a list of lists.
            self._keep((text for name in self._reachable for text in (name, name.replace("_", " "))), reader)
            self._reachable = []
        return used

    def _resolve(self, sheet: Sheet | None, filled: Area | None, depth: int, token: re.Match[str]) -> tuple[Area, ...]:
        """The cells of a reference in a formula that is in a sheet, or in a name's."""
        name = (token["name"] or token["table"] or "").lower()
        if token["area"]:
            key = (token["sheet"] or "").strip("'").replace("''", "'").lower() or (sheet.key if sheet else "")
            size = (filled.bottom - filled.top, filled.right - filled.left) if filled else (0, 0)
            areas = tuple(area_of(token["area"], each, *size) for each in (self._unread if ":" in key else [key]))
        elif name and name not in self.tables:
            areas = self._name(name, depth + 1)
        else:
            tables = [self.tables[name]] if name else sheet.tables if sheet else ()
            areas = tuple(_part_of(table, token["columns"] or "") for table in tables)
        self._step(len(areas))
        return areas

    def _name(self, name: str, depth: int) -> tuple[Area, ...]:
        if name in self._names and name not in self._named:
            self._named[name] = (UNKNOWN,)
            if depth < _DEEPEST_NAME:
                used = [self._uses(text, None, None, f"the name '{name}'", depth) for text in self._names[name]]
                self._named[name] = tuple(dict.fromkeys(area for use in used for area in use.passed))
        return self._named.get(name, ())

    def _read(self, areas: Iterable[Area], reader: str) -> None:
        for area in areas:
            self._waiting.setdefault(area, reader)

    def _keep(self, texts: Iterable[str], reader: str) -> None:
        for text in texts:
            self.kept.setdefault(text.casefold(), reader)

    def _take(self, area: Area) -> Iterator[Cell]:
        """The cells in an area that no area before it had."""
        numbers, columns = self._unread.get(area.sheet, ([], {}))
        for number in numbers[bisect_left(numbers, area.left) : bisect_right(numbers, area.right)]:
            self._step(1)
            cells = columns[number]
            within = slice(bisect_left(cells, area.top, key=_ROW), bisect_right(cells, area.bottom, key=_ROW))
            yield from cells[within]
            del cells[within]

    def _step(self, steps: int) -> None:
        self._steps += steps
        if self._steps > MAX_STEPS:
            raise ZooError(f"The formulas of {self._package.job.name} refer to too many cells to follow. Split it.")


def _by_column(cells: Iterable[Cell]) -> tuple[list[int], dict[int, list[Cell]]]:
    columns: dict[int, list[Cell]] = {}
    for cell in sorted(cells, key=_ROW):
        columns.setdefault(cell.column, []).append(cell)
    return sorted(columns), columns


def _custom_filtered(xml: Xml, filters: int, sheet: Sheet) -> Iterator[Area]:
    """The columns that are filtered by a condition such as "begins with"."""
    area = sheet.area(xml.get(filters, "ref"))
    for column in xml.children(filters, "filterColumn"):
        if xml.child(column, "customFilters") and (index := xml.get(column, "colId")[:9]).isdecimal():
            yield area._replace(top=area.top + 1, left=area.left + int(index), right=area.left + int(index))


def _part_of(table: Table, specifier: str) -> Area:
    """The cells of a reference such as `Sales[Price]` or `Sales[[#Headers],[Price]:[Tax]]`."""
    names = [_unquoted(name) for _, name in _COLUMN.findall(specifier)]
    columns = [table.area.left + table.indices[name] for name in names if name in table.indices]
    area = table.area._replace(left=min(columns, default=table.area.left), right=max(columns, default=table.area.right))
    if "#headers" in names and "#data" not in names:
        return area._replace(bottom=area.top)
    has_header, has_totals = ({"#all", row} & {*names} for row in ("#headers", "#totals"))
    return area._replace(
        top=area.top + (table.has_header and not has_header), bottom=area.bottom - (table.has_totals and not has_totals)
    )


def _unquoted(column: str) -> str:
    return re.sub("(?s)'(.)", r"\1", column).casefold()

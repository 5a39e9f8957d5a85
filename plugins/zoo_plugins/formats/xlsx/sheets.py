"""A sheet's cells of text and its formulas, and its tables.

Most of a large sheet is numbers. So its cells are found by patterns, and only the rest of it is parsed.
"""

import html
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from xml.parsers import expat

from zoo.documents.markup import MarkupError, escape
from zoo_plugins.formats.office.parts import Office
from zoo_plugins.formats.xlsx.formulas import Area, area_of
from zoo_plugins.formats.xlsx.strings import String, decoded

_DATA = re.compile(r"<(\w+:|)sheetData\s*>")
_ATTRIBUTE = re.compile(r"""\s(\w+)\s*=\s*["']([^"']*)""")


@dataclass(slots=True)
class Cell:
    """A cell with text or a formula."""

    row: int
    column: int
    string: String | None = None
    """Its text: what was typed, or what its formula last gave."""
    formula: str | None = None
    """Empty in a cell that shares another's. None if there is none."""
    filled: str = ""
    """The cells that its formula is for, if they are several."""
    group: str = ""
    """The number by which cells share a formula."""

    @property
    def reference(self) -> str:
        letters, column = "", self.column
        while column > 0:
            column, letter = divmod(column - 1, 26)
            letters = chr(65 + letter) + letters
        return f"{letters}{self.row}"


class Table:
    """A table, whose columns' names must equal the texts of its first row."""

    def __init__(self, package: Office, part: str, sheet: str) -> None:
        self.part, self.xml = part, package.xml(part)
        xml, root = self.xml, self.xml.root
        self.name = (xml.get(root, "displayName") or xml.get(root, "name")).lower()
        self.area = area_of(xml.get(root, "ref"), sheet)
        self.has_header = xml.get(root, "headerRowCount") != "0"
        self.has_totals = xml.get(root, "totalsRowCount", "0") != "0"
        self.columns = list(xml.all("tableColumn"))
        self.names = [decoded(xml.get(column, "name")) for column in self.columns]
        self.indices = {name.casefold(): index for index, name in enumerate(self.names)}
        self.renamed: dict[str, str] = {}
        """The columns' new names, by the old ones in lower case."""


class Sheet:
    """The sheet that a workbook calls `name`. `shared` are the workbook's strings."""

    def __init__(self, package: Office, part: str, name: str, shared: Sequence[String]) -> None:
        self.part, self.name, self.key = part, name, name.lower()
        self.cells: list[Cell] = []
        self._package, text = package, package.text(part)
        opening = _DATA.search(text)
        start, stop = (opening.end(), text.rfind(f"</{opening[1]}sheetData")) if opening else (0, 0)
        self.xml = package.xml(part, text[:start] + text[max(start, stop) :])
        """All but the cells."""
        with package.locating(part):
            _require_well_formed(text)
        self._data = text[start:stop]
        self._strings: list[tuple[int, int, String]] = []
        self._formulas: list[tuple[int, int]] = []
        self._read(opening[1] if opening else "", shared)
        self.tables = [Table(package, table, self.key) for table in package.related(part, "table")]

    def area(self, references: str) -> Area:
        """The rectangle round some areas, such as "A1:A9 C3"."""
        areas = [area_of(reference, self.key) for reference in references.split() or [""]]
        _, tops, lefts, bottoms, rights = zip(*areas, strict=True)
        return Area(self.key, min(tops), min(lefts), max(bottoms), max(rights))

    def save(self, renamed: Callable[[str], str]) -> None:
        """Put the sheet back into its package, with each cell's formula that names a column through `renamed`."""
        edits = [(start, stop, string.xml.source(string.element)) for start, stop, string in self._strings]
        for start, stop in self._formulas:
            if (new := renamed(old := html.unescape(self._data[start:stop]))) != old:
                edits.append((start, stop, escape(new)))
        pieces, done = [], 0
        for start, stop, new in sorted(edits):
            pieces += [self._data[done:start], new]
            done = stop
        if self._data:
            self.xml.prepend(self.xml.child(self.xml.root, "sheetData"), "".join(pieces) + self._data[done:])
        self._package.save(self.part, self.xml.source())

    def _read(self, x: str, shared: Sequence[String]) -> None:
        content = rf"(?:/>|>(?:[^<]++|<(?!/?{x}c[\s/>]))*+)"
        rows_and_cells = re.compile(rf"<{x}(?:row\b(?P<row>[^<>]*+)|c(?P<cell>\s[^<>/]*+|){content})")
        formulas = re.compile(rf"<{x}f(\s[^<>]*+|/|)>([^<]*+)")
        values, inline = re.compile(rf"<{x}v\b[^<>]*+>([^<]++)</{x}v\s*>"), re.compile(rf"(?s)<{x}is[\s>].*</{x}is\s*>")
        data, row, column, own = self._data, 0, 0, list[tuple[re.Match[str], Cell]]()
        is_numbered, has_arrays = not re.search(rf"<{x}c(?=[\s/>])(?![^<>]*\sr\s*=)", data), False
        for match in rows_and_cells.finditer(data):
            if match["cell"] is None:
                number = dict(_ATTRIBUTE.findall(match["row"])).get("r", "")[:9]
                row, column = int(number) if number.isdecimal() else row + 1, 0
                continue
            formula = formulas.search(data, *match.span())
            if is_numbered and not formula and "t" not in match["cell"]:
                continue
            attributes = dict(_ATTRIBUTE.findall(match["cell"]))
            row, column = area_of(attributes["r"], "")[1:3] if "r" in attributes else (row, column + 1)
            cell, kind = Cell(row, column), attributes.get("t")
            if formula:
                settings = dict(_ATTRIBUTE.findall(formula[1]))
                cell.formula, cell.group = html.unescape(formula[2]).strip(), settings.get("si", "")
                cell.filled = settings.get("ref", "") if settings.get("t") == "shared" else ""
                has_arrays |= settings.get("t") == "array" and ":" in settings.get("ref", "")
                self._formulas += [formula.span(2)] * ("[" in cell.formula)
            elif kind == "str" and has_arrays:
                cell.formula = ""
            value = (inline if kind == "inlineStr" else values).search(data, *match.span())
            if value and kind == "s":
                if not (index := value[1].strip()[:9]).isdecimal() or int(index) >= len(shared):
                    raise self._package.damaged(f"the text of {self.name}!{cell.reference} is missing")
                cell.string = shared[int(index)]
            elif value and kind in ("str", "inlineStr"):
                own.append((value, cell))
            elif not formula:
                continue
            self.cells.append(cell)
        self._parse(own)

    def _parse(self, own: list[tuple[re.Match[str], Cell]]) -> None:
        """Give cells the strings that they hold themselves, which are parsed together."""
        xml = self._package.xml(self.part, f"<_>{''.join(value[0] for value, _ in own)}</_>")
        for (value, cell), element in zip(own, xml.children(xml.root), strict=False):
            cell.string = String(xml, element)
            self._strings.append((*value.span(), cell.string))


def _require_well_formed(text: str) -> None:
    if "<!ENTITY" in text:
        raise MarkupError("it declares an entity, and entities are not expanded")
    try:
        expat.ParserCreate("utf-8").Parse(text, True)
    except expat.ExpatError as error:
        raise MarkupError(str(expat.ErrorString(error.code)), error.lineno) from error

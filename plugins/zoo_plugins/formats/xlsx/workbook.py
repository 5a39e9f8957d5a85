"""Excel workbooks. Cells, notes, shapes and charts are translated, and no formula gets another result.

The sheets keep their names, since formulas, links and other workbooks refer to them.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import count

from zoo import ZooError
from zoo.documents import STOP, Format, Job, Passage, Place
from zoo_plugins.formats import proofing
from zoo_plugins.formats.elements import Xml
from zoo_plugins.formats.identifiers import is_prose
from zoo_plugins.formats.office import runs
from zoo_plugins.formats.office.drawings import Drawings
from zoo_plugins.formats.office.parts import Office
from zoo_plugins.formats.office.runs import Item
from zoo_plugins.formats.xlsx.matching import Matching
from zoo_plugins.formats.xlsx.sheets import Cell, Sheet, Table
from zoo_plugins.formats.xlsx.strings import String, decoded, encoded, header_passage

MAX_CELLS = 500_000
"""The most cells of text and formulas in a workbook. Numbers do not count."""

_LONGEST_CELL, _LONGEST_LABEL = 32_767, 255  # Excel calls a file with more characters there damaged.
_MESSAGES = {"promptTitle": 32, "prompt": 255, "errorTitle": 32, "error": 255, "tooltip": 255}
_MARGINS = ("oddHeader", "oddFooter", "evenHeader", "evenFooter", "firstHeader", "firstFooter")
_FORMULAS = ("f", "formula", "formula1", "formula2", "definedName", "calculatedColumnFormula", "totalsRowFormula")
_COUNTED = ('t="s"', 't="inlineStr"', "<f>", "<f ")


class Xlsx(Format):
    def rewrite(self, data: bytes, job: Job) -> bytes:
        package, numbers = Office(data, job, "Excel"), count(1)
        Workbook(package, lambda name: Place(next(numbers), name)).translate()
        return package.written()


class ChartData:
    """Translates the workbook that a chart of a presentation or a Word file is drawn from, and gives its `texts`."""

    def __init__(self, package: Office) -> None:
        self._package = package
        self._texts: dict[str, Mapping[str, str]] = {}

    def __call__(self, chart: str, place: int) -> Mapping[str, str]:
        outer = self._package
        for kind, part in outer.relations(chart).values():
            if kind == "package" and part.lower().endswith((".xlsx", ".xlsm")):
                if part not in self._texts:
                    job = replace(outer.job, name=f"{part} in {outer.job.name}", translate=outer.translate)
                    package = Office(outer.read(part), job, "Excel", outer)
                    self._texts[part] = Workbook(package, lambda _: place).translate()
                    outer.save(part, package.written())
                return self._texts[part]
            if kind in ("package", "oleObject"):
                outer.job.warn(
                    place, "A chart's data are in a file that is not translated. Editing them undoes its labels."
                )
        return {}


class Workbook:
    """A workbook in its package. `place` makes a place from its name."""

    def __init__(self, package: Office, place: Callable[[str], int]) -> None:
        self._package, self._job, self._place = package, package.job, place
        self._main, self._xml = main, xml = package.main("workbook")
        listed = {package.target(main, xml, tab): xml.get(tab, "name") for tab in xml.all("sheet")}
        listed.pop("", None)  # Excel lists macro modules as sheets with no part.
        package.expect(listed, parsed=False)
        if sum(package.text(part).count(sign) for part in listed for sign in _COUNTED) > MAX_CELLS:
            raise ZooError(f"{self._job.name} has more than {MAX_CELLS:,} cells of text and formulas. Split it.")
        self._shared: dict[str, Xml] = {}
        for part in package.related(main, "sharedStrings")[:1]:
            package.check_lengths(part, lambda _: Place(1, "a cell"))
            self._shared[part] = package.xml(part)
        strings = [String(part, item) for part in self._shared.values() for item in part.children(part.root, "si")]
        self._sheets = [Sheet(package, part, name, strings) for part, name in listed.items()]
        names: dict[str, list[str]] = {}
        for name in xml.all("definedName"):
            names.setdefault(xml.get(name, "name").lower(), []).append(xml.text(name))
        self._matching = Matching(package, self._sheets, names)
        for cache in package.related(main, "pivotCacheDefinition", "slicerCache"):
            self._matching.add_cache(package.xml(cache))
        self._matching.follow()
        self._new: dict[String, str] = {}
        self._texts: dict[str, str] = {}
        self._headed: dict[String, list[tuple[Table, int]]] = {}
        self._taken: dict[Table, set[str]] = {}

    def translate(self) -> Mapping[str, str]:
        """Save the translated parts, and give each cell's text with what it has become."""
        for sheet in self._sheets:
            self._find_headers(sheet)
        for sheet in self._sheets:
            self._translate_cells(sheet)
        for reader, message in self._matching.warnings.values():
            self._job.warn(self._place(reader), message)
        if self._package.related(self._main, "vbaProject", "connections"):
            self._job.warn(self._place("macros and queries"), "They may look for a text that is now translated.")
        for sheet in self._sheets:
            self._update_results(sheet)
        drawings = Drawings(self._package, lambda chart, place: self._texts)
        for sheet in self._sheets:
            self._translate_notes(sheet)
            self._translate_labels(sheet)
            for part in self._package.related(sheet.part, "drawing"):
                drawings.translate(part, self._place(f"sheet '{sheet.name}'"))
            self._save(sheet)
        self._rename(self._xml, [])
        for part, xml in (*self._shared.items(), (self._main, self._xml)):
            self._package.save(part, xml.source())
        return self._texts

    def _find_headers(self, sheet: Sheet) -> None:
        cells = {(cell.row, cell.column): cell.string for cell in sheet.cells} if sheet.tables else {}
        for table in sheet.tables:
            self._taken[table] = {name.casefold() for name in table.names}
            for index, name in enumerate(table.names if table.has_header else ()):
                if (string := cells.get((table.area.top, table.area.left + index))) and string.plain == name:
                    self._headed.setdefault(string, []).append((table, index))
                    self._taken[table] -= set() if self._stays(name) else {name.casefold()}

    def _stays(self, text: str) -> bool:
        return not is_prose(text) or text.casefold() in self._matching.kept

    def _translate_cells(self, sheet: Sheet) -> None:
        kept: dict[int, dict[str, Cell]] = {}
        for cell in sheet.cells:
            if not (string := cell.string) or cell.formula is not None:
                continue
            if string not in self._new:
                stays = self._stays(string.plain)
                self._new[string] = (
                    string.plain if stays else self._translate_cell(string, self._at(sheet, cell.reference))
                )
                self._texts.setdefault(string.plain, self._new[string])
            if string.plain.casefold() in self._matching.kept and is_prose(string.plain):
                kept.setdefault(cell.column, {}).setdefault(string.plain, cell)
        for cells in kept.values():
            (text, first), *more = cells.items()
            others = f", nor {'are' if more[1:] else 'is'} {len(more):,} more below it" if more else ""
            reason = f"{self._matching.kept[text.casefold()]} depends on the exact text"
            place = self._at(sheet, first.reference)
            self._job.warn(place, f"The text '{text[:40]}' is not translated{others}: {reason}.")

    def _translate_cell(self, string: String, place: int) -> str:
        """Translate a cell's text, and give the new one. In the first row of a table, it names a column too."""
        items, headed = string.items(), self._headed.get(string, [])
        passage = runs.passage_of(items)
        translation = self._within(_LONGEST_LABEL - 9 if headed else _LONGEST_CELL, passage, place)
        text = string.plain if translation == passage else translation.write()
        if reader := self._matching.kept.get(text.casefold()):
            self._job.warn(place, f"It is not translated, since '{text[:40]}' would be matched by {reader}.")
            translation, text = passage, string.plain
        suffixes = ("" if number == 1 else f" {number}" for number in count(1))
        taken = [self._taken[table] for table, _ in headed]
        if suffix := next(end for end in suffixes if all((text + end).casefold() not in names for names in taken)):
            self._job.warn(place, f"Two columns of a table came out as '{text[:40]}', so this one has a number.")
            translation, text = replace(translation, text=translation.text + suffix), text + suffix
        for table, index in headed:
            self._taken[table].add(text.casefold())
            if text != string.plain:
                table.renamed[string.plain.casefold()] = text
                table.xml.set(table.columns[index], "name", encoded(text, in_attribute=True))
        if translation != passage:
            string.write(translation, items)
        return text

    def _within(self, limit: int, passage: Passage, place: int, escape: Callable[[str], str] = str) -> Passage:
        """A passage's translation, or the passage itself if that is longer than Excel allows."""
        translation = self._package.translate(passage, place)
        if translation == passage or len(translation.write(escape).encode("utf-16-le", "replace")) <= 2 * limit:
            return translation
        self._job.warn(
            place, f"'{passage.readable()[:40]}' is not translated: Excel allows {limit:,} characters there."
        )
        return passage

    def _update_results(self, sheet: Sheet) -> None:
        """Where a formula shows another cell's text, store the translation, for programs that do not calculate."""
        for cell in sheet.cells:
            if (string := cell.string) and cell.formula is not None and string not in self._new:
                text = self._texts.setdefault(string.plain, string.plain)
                if text != string.plain and self._matching.passes_text(cell):
                    string.write(Passage(text), [])

    def _translate_notes(self, sheet: Sheet) -> None:
        for part in self._package.related(sheet.part, "comments", "threadedComment"):
            xml = self._package.xml(part)
            for note, items in _notes(xml):
                place = self._place(f"note on {sheet.name}!{xml.get(note, 'ref')}")
                if (translation := self._within(_LONGEST_CELL, passage := runs.passage_of(items), place)) != passage:
                    String(xml, xml.child(note, "text")).write(translation, items)
            self._package.save(part, xml.source())

    def _translate_labels(self, sheet: Sheet) -> None:
        """Translate the messages of validations, the tips of links, and what is printed round each page."""
        xml = sheet.xml
        for element in xml.all("dataValidation", "hyperlink"):
            cells = xml.get(element, "sqref") or xml.get(element, "ref") or xml.text(xml.child(element, "sqref"))
            for name, limit in _MESSAGES.items():
                passage = runs.plain_passage(decoded(xml.get(element, name)))
                place = self._at(sheet, "".join(cells.split()[:1]))
                if passage.text and (translation := self._within(limit, passage, place)) != passage:
                    xml.set(element, name, encoded(translation.write(), in_attribute=True))
            self._copy_translation(xml, element, "display")
        for margin in xml.all(*_MARGINS):
            place = self._place(f"{xml[margin].local[-6:].lower()} of sheet '{sheet.name}'")
            passage = header_passage(xml.text(margin))
            if (translation := self._within(_LONGEST_LABEL, passage, place, _doubled)) != passage:
                xml.set_text(margin, translation.write(_doubled))

    def _save(self, sheet: Sheet) -> None:
        xml = sheet.xml
        for view in xml.all("sheetView") if any(cell.string for cell in sheet.cells) else ():
            if rtl := proofing.new_rtl(self._job.language, xml.get(view, "rightToLeft")):
                xml.set(view, "rightToLeft", rtl)
        for table in sheet.tables:
            for column in table.columns:
                self._copy_translation(table.xml, column, "totalsRowLabel")
            self._rename(table.xml, [table])
            self._package.save(table.part, table.xml.source())
        self._rename(xml, sheet.tables)
        sheet.save(lambda formula: self._matching.renamed(formula, sheet.tables))

    def _copy_translation(self, xml: Xml, element: int, name: str) -> None:
        """Give an attribute that repeats a cell's text what that has become."""
        if (new := self._texts.get(old := decoded(xml.get(element, name)), old)) != old:
            xml.set(element, name, encoded(new, in_attribute=True))

    def _rename(self, xml: Xml, around: list[Table]) -> None:
        for formula in xml.all(*_FORMULAS):
            if not xml.child(formula, "f"):
                xml.set_text(formula, self._matching.renamed(xml.text(formula), around))

    def _at(self, sheet: Sheet, reference: str) -> int:
        return self._place(f"cell {sheet.name}!{reference}")


def _notes(xml: Xml) -> Iterator[tuple[int, list[Item]]]:
    """Each note or comment, with its items. The author's name, with which Excel starts a note, is a span."""
    authors = {str(index): xml.text(author) for index, author in enumerate(xml.all("author"))}
    for note in xml.all("comment", "threadedComment"):
        author, text = authors.get(xml.get(note, "authorId"), ""), xml.child(note, "text")
        if author.startswith("tc=") or xml.child(note, "mentions"):  # A stand-in, and text that offsets point into.
            continue
        items, first = String(xml, text).items(), xml.child(text, "r")
        if (
            items
            and first
            and items[0].text == xml.text(first)
            and re.fullmatch(rf"{re.escape(author)}: ?", items[0].text)
        ):
            items[0] = Item("span", xml.source(first), STOP)
        yield note, items


def _doubled(text: str) -> str:
    return text.replace("&", "&&")

"""The parts that hold DrawingML: slides, a sheet's shapes, charts and SmartArt."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from math import inf

from zoo.documents import Passage
from zoo_plugins.formats import proofing
from zoo_plugins.formats.elements import Xml
from zoo_plugins.formats.office import fitting, runs
from zoo_plugins.formats.office.parts import Office
from zoo_plugins.formats.office.shapes import POINT, Body, Element, number

Cells = Callable[[str, int], Mapping[str, str]]
"""Takes a chart's part and place, and gives each text of the workbook behind it with what that has become."""
Inherit = Callable[[Xml, int], tuple[Sequence[Element], Sequence[Element]] | None]
"""Takes a shape, and gives the placeholders and the lists of styles that it inherits from, or None to leave it."""

_CHART_TEXTS = ("strCache", "multiLvlStrCache", "dlblRangeCache", "dlblFieldTableCache", "strDim", "txData")


class Drawings:
    """Translates parts of a package, each once. Tables should end above `bottom`, in EMUs."""

    def __init__(self, package: Office, cells: Cells, bottom: float = inf) -> None:
        self._package, self._cells, self._bottom = package, cells, bottom
        self._done = {""}
        self._in_diagrams: dict[tuple, Passage] = {}

    def translate(self, name: str, place: int, inherit: Inherit = lambda xml, shape: ((), ())) -> None:
        """Translate a part, and then the charts and diagrams in it."""
        if xml := self._part(name, place, self._package.translate, inherit):
            self.translate_graphics(name, xml, place)

    def translate_graphics(self, name: str, xml: Xml, place: int) -> None:
        """Translate the charts and diagrams that the part `name` shows.

        A diagram has its text twice: in its data, and in the drawing that was last made from them.
        """
        package = self._package
        for element in xml.all("chart", "relIds"):
            if xml[element].local == "chart":
                self._chart(package.target(name, xml, element), place)
            else:
                self._part(package.target(name, xml, element, "dm"), place, self._remembering)
        for drawing in package.related(name, "diagramDrawing"):
            self._part(drawing, place, self._recalling)

    def describe(self, xml: Xml, elements: Iterable[int], place: int) -> None:
        """Translate what is read out for some pictures or shapes, and the tips of links."""
        for element in elements:
            for name, text in xml[element].attributes.items():
                if name.rpartition(":")[2] in ("title", "descr", "tooltip"):
                    xml.set(element, name, self._translated(text, place))

    def _part(
        self,
        name: str,
        place: int,
        translate: Callable[[Passage, int], Passage],
        inherit: Inherit = lambda xml, shape: ((), ()),
    ) -> Xml | None:
        """Translate a part's own text, and give its XML. None if that was done before."""
        if name in self._done:
            return None
        self._done.add(name)
        package = self._package
        package.check_lengths(name, lambda _: place)
        xml, path, cells, changed = package.xml(name), [0, 0], dict[int, Body](), set[int]()
        self.describe(xml, xml.all("hlinkClick"), place)  # First, since their runs are written anew.
        for index, token in enumerate(xml):
            if token.kind == "end" and xml[element := path.pop()].local == "tbl":
                if changed:
                    self._table(xml, element, path, cells, place)
                cells, changed = {}, set()
            if token.kind != "start":
                continue
            if token.local == "cNvPr":
                self.describe(xml, [index], place)
            elif _opens_body(xml, index, path[-1]) and (inherited := inherit(xml, owner := path[-2])):
                body = Body(xml, path[-1], [(xml, owner), *inherited[0]], inherited[1])
                is_new = body.translate(lambda passage: translate(passage, place), package.job.language)
                if xml[owner].local == "tc":
                    cells[owner] = body
                    changed |= {owner} if is_new else set()
                elif is_new and not body.fit(_stretch(xml, path)):
                    words = " ".join(" ".join(block.text for block in body.blocks(True)).split())
                    quoted = words[:40] + "…" * (len(words) > 40)
                    package.job.warn(place, f"The translation '{quoted}' may not fit its box.")
            path.append(index)
        package.save(name, xml.source())
        if any(xml.all("oleObj")):
            package.job.warn(place, "An object from another program is not translated.")
        return xml

    def _table(self, xml: Xml, table: int, path: list[int], cells: dict[int, Body], place: int) -> None:
        """Give a translated table the language's direction, and warn if its rows have grown past the bottom."""
        job, properties = self._package.job, xml.child(table, "tblPr")
        if properties and (rtl := proofing.new_rtl(job.language, xml.get(properties, "rtl"))):
            xml.set(properties, "rtl", rtl)
        widths = [number(xml.get(column, "w")) / POINT for column in xml.children(xml.child(table, "tblGrid"))]

        def height(row: int, translated: bool) -> float:
            heights = [number(xml.get(row, "h")) / POINT]
            for column, cell in enumerate(xml.children(row, "tc")):
                if cell in cells and not xml.get(cell, "rowSpan"):
                    width = sum(widths[column : column + min(int(number(xml.get(cell, "gridSpan"), 1)), 99)])
                    heights.append(fitting.height(cells[cell].blocks(translated), width - 14.4) + 7.2)  # The margins.
            return max(heights)

        old, new = (sum(height(row, translated) for row in xml.children(table, "tr")) for translated in (False, True))
        frame = next((element for element in path if xml[element].local == "graphicFrame"), 0)
        if new > max(old, (self._bottom - number(xml.get(xml.child(frame, "xfrm", "off"), "y"))) / POINT):
            job.warn(place, "The translated table may reach past the bottom of the slide.")

    def _chart(self, name: str, place: int) -> None:
        """Translate a chart. Its labels are copies of cells, and become what those do."""
        if not (xml := self._part(name, place, self._package.translate)):
            return
        cells, translated = self._cells(name, place), partial(self._translated, place=place)
        for holder in xml.all(*_CHART_TEXTS, "strLit", "tx", "trendline"):
            is_copy = xml[holder].local in _CHART_TEXTS
            direct = xml[holder].local in ("tx", "trendline")
            for value in xml.children(holder, "v", "name") if direct else xml.all("v", "pt", within=holder):
                if not xml.child(value, "v"):
                    text = xml.text(value)
                    xml.set_text(value, cells[text] if is_copy and text in cells else translated(text))
        self._package.save(name, xml.source())
        for shapes in self._package.related(name, "chartUserShapes"):
            self._part(shapes, place, self._package.translate)

    def _translated(self, text: str, place: int) -> str:
        translation = self._package.translate(passage := runs.plain_passage(text), place)
        return text if translation == passage else translation.write()

    def _remembering(self, passage: Passage, place: int) -> Passage:
        translation = self._in_diagrams[_outline(passage)] = self._package.translate(passage, place)
        return translation

    def _recalling(self, passage: Passage, place: int) -> Passage:
        """The translation that a paragraph got in a diagram's data, with the formatting that it has in the drawing."""
        if not (twin := self._in_diagrams.get(_outline(passage))):
            return self._package.translate(passage, place)
        if (len(twin.spans), len(twin.marks)) != (len(passage.spans), len(passage.marks)):  # As a person corrected it.
            return twin
        spans = tuple(replace(span, at=moved.at) for span, moved in zip(passage.spans, twin.spans, strict=True))
        marks = zip(passage.marks, twin.marks, strict=True)
        return Passage(twin.text, spans, tuple(replace(mark, start=to.start, end=to.end) for mark, to in marks))


def _opens_body(xml: Xml, element: int, parent: int) -> bool:
    return xml[element].local == "bodyPr" and xml.child(parent, "bodyPr") == element


def _outline(passage: Passage) -> tuple:
    return passage.text, *(span.at for span in passage.spans), *((mark.start, mark.end) for mark in passage.marks)


def _stretch(xml: Xml, path: list[int]) -> tuple[float, float]:
    """How many times wider and higher the groups on a path make what is in them."""
    factors = {"cx": 1.0, "cy": 1.0}
    for group in (element for element in path if xml[element].local == "grpSp"):
        outer, inner = (xml.child(group, "grpSpPr", "xfrm", name) for name in ("ext", "chExt"))
        for name in factors:
            factors[name] *= (number(xml.get(outer, name)) or 1) / (number(xml.get(inner, name)) or 1)
    return factors["cx"], factors["cy"]

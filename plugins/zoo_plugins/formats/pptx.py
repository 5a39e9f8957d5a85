"""PowerPoint presentations: each slide with its notes, and then what the layouts and masters put on slides."""

from collections.abc import Sequence
from functools import cache, partial
from math import inf

from zoo.documents import Format, Job, Place
from zoo_plugins.formats.elements import Xml
from zoo_plugins.formats.office.drawings import Drawings
from zoo_plugins.formats.office.parts import Office
from zoo_plugins.formats.office.shapes import Element, number
from zoo_plugins.formats.xlsx.workbook import ChartData

_IN_MASTER = {"ctrTitle": "title", "title": "title", "dt": "dt", "ftr": "ftr", "hdr": "hdr", "sldNum": "sldNum"}
"""The type of the master's placeholder that one of each type inherits from. For all others it is "body"."""
_STYLES = {"title": "titleStyle", "body": "bodyStyle"}


class Pptx(Format):
    def rewrite(self, data: bytes, job: Job) -> bytes:
        package = Office(data, job, "PowerPoint")
        main, xml = package.main("presentation")
        slides = [package.target(main, xml, slide) for slide in xml.children(xml.child(xml.root, "sldIdLst"))]
        package.expect(slides)
        drawings = Drawings(package, ChartData(package), number(xml.get(xml.child(xml.root, "sldSz"), "cy"), inf))
        templates = _Templates(package, (xml, xml.child(xml.root, "defaultTextStyle")))
        for count, slide in enumerate(slides, 1):
            drawings.translate(slide, Place(count, f"slide {count}"), partial(templates.inherited, slide))
            for notes in package.related(slide, "notesSlide"):
                drawings.translate(notes, Place(count, f"notes of slide {count}"))
        for master in package.related(main, "slideMaster"):
            for name in (master, *package.related(master, "slideLayout")):
                part = templates.part(name)[0]
                title = part.get(part.child(part.root, "cSld"), "name")
                place = Place(len(slides) + 1, f"layout '{title}'" if name != master else "slide master")
                drawings.translate(name, place, partial(templates.inherited_if_shown, name))
        return package.written()


class _Templates:
    """The layouts and masters, from whose placeholders a slide's get their size, font and alignment."""

    def __init__(self, package: Office, defaults: Element) -> None:
        self._package, self._defaults = package, defaults
        self.part, self._above = cache(self._part), cache(self._parts_above)

    def inherited(self, name: str, xml: Xml, shape: int) -> tuple[Sequence[Element], Sequence[Element]]:
        """The placeholders and the lists of styles that a shape in the part `name` inherits from."""
        if not (placeholder := _placeholder(xml, shape)):
            return (), [self._defaults]
        index, kind = xml.get(placeholder, "idx", "0"), _kind(xml, placeholder)
        shapes, styles = [], []
        for part, placeholders in map(self.part, self._above(name)):
            is_layout = part[part.root].local == "sldLayout"
            match = (is_layout and placeholders.get(index)) or placeholders.get(kind, 0)
            shapes.append((part, match))
            styles.append((part, part.child(part.root, "txStyles", _STYLES.get(kind, "otherStyle"))))
        return shapes, styles

    def inherited_if_shown(self, name: str, xml: Xml, shape: int) -> tuple[Sequence[Element], Sequence[Element]] | None:
        """The same for a layout or a master, but None for a prompt such as "Click to add text", which is not shown."""
        placeholder = _placeholder(xml, shape)
        return None if placeholder and _kind(xml, placeholder) != "ftr" else self.inherited(name, xml, shape)

    def _parts_above(self, name: str) -> list[str]:
        """A slide's layout and master, or a layout's master."""
        related = self._package.related
        layouts = [] if related(name, "slideMaster") else related(name, "slideLayout")[:1]
        masters = related(next(iter(layouts), name), "slideMaster")[:1]
        return [] if name in masters else layouts + masters

    def _part(self, name: str) -> tuple[Xml, dict[str, int]]:
        """A template's XML, and its placeholders by index and by kind."""
        xml, placeholders = self._package.xml(name), dict[str, int]()
        for shape in xml.all("sp"):
            if placeholder := _placeholder(xml, shape):
                placeholders.setdefault(xml.get(placeholder, "idx", "0"), shape)
                placeholders.setdefault(_kind(xml, placeholder), shape)
        return xml, placeholders


def _placeholder(xml: Xml, shape: int) -> int:
    return xml.child(shape, "nvSpPr", "nvPr", "ph")


def _kind(xml: Xml, placeholder: int) -> str:
    return _IN_MASTER.get(xml.get(placeholder, "type"), "body")

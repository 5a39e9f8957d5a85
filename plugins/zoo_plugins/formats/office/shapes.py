"""The text of a shape, a table's cell or a chart's title, in DrawingML: its paragraphs, and whether they still fit."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain

from zoo.documents import SPACE, WORD, Passage
from zoo.documents.markup import escape, with_attribute
from zoo_plugins.formats import proofing
from zoo_plugins.formats.elements import Xml
from zoo_plugins.formats.office import fitting, runs
from zoo_plugins.formats.office.fitting import Block
from zoo_plugins.formats.office.runs import Item

POINT = 12_700
"""A point in EMUs, in which DrawingML gives lengths."""
Element = tuple[Xml, int]

_PROOFING = re.compile(r"""\s(?:lang|altLang|dirty|err|noProof|smtClean|smtId)=(?:"[^"]*"|'[^']*')""")
_EMPTY_PROPERTIES = re.compile(r"<(\w+:)?rPr\s*(/>|></(\w+:)?rPr>)")
_MIRRORED = {"l": "r", "r": "l"}
_AUTOFITS = ("noAutofit", "normAutofit", "spAutoFit")
_INSETS = {"lIns": 91_440, "rIns": 91_440, "tIns": 45_720, "bIns": 45_720}


def number(value: str, default: float = 0) -> float:
    """An attribute's number. A percentage is given in thousandths, whichever way it is written."""
    match = re.fullmatch(r"(-?\d{1,15}(?:\.\d{1,15})?)(%?)", value)
    return float(match[1]) * (1000 if match[2] else 1) if match else default


@dataclass
class Body:
    """A body of text. What it does not say of itself comes from its `shapes`, and then from the lists of `styles`."""

    xml: Xml
    element: int
    shapes: Sequence[Element]
    """Its own shape, and then the placeholders that it inherits from."""
    styles: Sequence[Element] = ()
    _texts: dict[int, tuple[Passage, Passage, float]] = field(default_factory=dict)
    """Each paragraph's passage, its translation, and the size of most of its letters if it names one."""

    def translate(self, translate: Callable[[Passage], Passage], language: str | None) -> bool:
        """Put the translations into the paragraphs, and say whether any changed."""
        xml, changed = self.xml, False
        for paragraph in xml.children(self.element, "p"):
            inside = list(xml.children(paragraph))
            content = [child for child in inside if xml[child].local not in ("pPr", "endParaRPr")]
            items = [item for child in content for item in self._items(child)]
            passage = runs.passage_of(items)
            translation = translate(passage)
            size = re.search(r"""\ssz=["'](\d{1,6})""", runs.dominant(items).run)
            self._texts[paragraph] = passage, translation, int(size[1]) / 100 if size else 0
            if translation != passage:
                changed = True
                written = self._written(translation, items, xml.prefix(paragraph), language)
                xml.fill(range(content[0], xml[content[-1]].stop), "".join(written))
                if language and (end := xml.child(paragraph, "endParaRPr")):
                    xml.set(end, "lang", proofing.with_region(language))
            if content and (rtl := proofing.new_rtl(language, self._inherited(paragraph, "rtl"))):
                self._set_direction(paragraph, rtl)
        return changed

    def blocks(self, translated: bool) -> list[Block]:
        """The paragraphs with their measures, before or after translating."""
        blocks = []
        for paragraph, (passage, translation, size) in self._texts.items():
            size = max(size or number(self._inherited(paragraph, "sz", "defRPr"), 1800) / 100, 1)
            before = number(self._inherited(paragraph, "val", "spcBef", "spcPts")) / 100
            before = before or number(self._inherited(paragraph, "val", "spcBef", "spcPct")) / 1e5 * size
            spacing = number(self._inherited(paragraph, "val", "lnSpc", "spcPct"), 1e5) / 1e5
            text = (translation if translated else passage).readable(breaks="\n")
            blocks.append(Block(text, size, number(self._inherited(paragraph, "marL")) / POINT, spacing, before))
        return blocks

    def fit(self, stretch: tuple[float, float]) -> bool:
        """Shrink the translation if its box does that by itself, and say whether it fits.

        PowerPoint works that out only when the text is edited. `stretch` is what the groups round the shape do to it.
        """
        settings = [(xml, xml.child(shape, "txBody", "bodyPr")) for xml, shape in self.shapes]
        extents = [(xml, xml.child(shape, "spPr", "xfrm", "ext")) for xml, shape in self.shapes]
        width, height = (number(_first(extents, name)) * by for name, by in zip(("cx", "cy"), stretch, strict=True))
        if width <= 0 or height <= 0:
            return True
        left, right, top, bottom = (number(_first(settings, name), usual) for name, usual in _INSETS.items())
        width, height = (width - left - right) / POINT, (height - top - bottom) / POINT
        if _first(settings, "vert") not in ("", "horz"):
            width, height = height, width
        old, new = self.blocks(False), self.blocks(True)
        if _first(settings, "wrap") == "none":
            return not fitting.is_too_wide(old, new, width)
        fits = ((xml, child) for xml, element in settings for name in _AUTOFITS if (child := xml.child(element, name)))
        holder, autofit = next(fits, (self.xml, 0))
        scale = number(holder.get(autofit, "fontScale"), 1e5) / 1e5
        scale = scale if 0 < scale < 1 else 1
        needed = fitting.fitting_scale(old, new, (width, height), scale)
        if needed == scale or holder[autofit].local != "normAutofit":
            return needed == scale
        self._shrink(autofit if holder is self.xml else 0, str(math.floor(needed * 1e5 + 0.5)))
        return needed >= scale / 2

    def _shrink(self, autofit: int, scale: str) -> None:
        xml, settings = self.xml, self.xml.child(self.element, "bodyPr")
        element = f'<{xml.prefix(settings)}normAutofit fontScale="{scale}"/>'
        if autofit:
            xml.set(autofit, "fontScale", scale)
        elif warp := xml.child(settings, "prstTxWarp"):
            xml.replace(warp, xml.source(warp) + element)
        else:
            xml.prepend(settings, element)

    def _items(self, child: int) -> Iterator[Item]:
        xml = self.xml
        if xml[child].local == "r":
            properties = xml.child(child, "rPr")
            run = _PROOFING.sub("", xml.source(properties)) or f"<{xml.prefix(child)}rPr/>"
            is_link, style = bool(xml.child(properties, "hlinkClick")), _EMPTY_PROPERTIES.sub("", run)
            yield from runs.text_items(xml.text(xml.child(child, "t")).replace("\xad", ""), run, style, is_link)
        else:  # A line break, or else a field or a formula.
            yield Item("span", xml.source(child), SPACE if xml[child].local == "br" else WORD)

    def _written(self, translation: Passage, items: list[Item], a: str, language: str | None) -> Iterator[str]:
        name = f"<{a}rPr"
        named = with_attribute(name, "lang", proofing.with_region(language)) if language else name
        for text, run in runs.styled(translation, items):
            if run is None:
                yield text
            else:
                yield f"<{a}r>{run.replace(name, named, 1)}<{a}t>{escape(text)}</{a}t></{a}r>"

    def _set_direction(self, paragraph: int, rtl: str) -> None:
        """Turn a paragraph round. Its alignment names a side, so that is mirrored with it."""
        xml, attributes = self.xml, {"rtl": rtl}
        is_label = xml[self.element].local in ("rich", "t")  # That of a chart or a diagram, which centre their text.
        if side := _MIRRORED.get(self._inherited(paragraph, "algn") or ("ctr" if is_label else "l")):
            attributes["algn"] = side
        if properties := xml.child(paragraph, "pPr"):
            for name, value in attributes.items():
                xml.set(properties, name, value)
        else:
            listed = "".join(f' {name}="{value}"' for name, value in attributes.items())
            xml.prepend(paragraph, f"<{xml.prefix(paragraph)}pPr{listed}/>")

    def _inherited(self, paragraph: int, attribute: str, *path: str) -> str:
        """An attribute of a paragraph's properties, or of what `path` leads to in them."""
        own = self.xml.child(paragraph, "pPr")
        level = f"lvl{int(number(self.xml.get(own, 'lvl'))) + 1}pPr"
        lists = chain(((xml, xml.child(shape, "txBody", "lstStyle")) for xml, shape in self.shapes), self.styles)
        properties = [(self.xml, own), *((xml, xml.child(styles, level)) for xml, styles in lists)]
        return _first([(xml, xml.child(element, *path)) for xml, element in properties], attribute)


def _first(elements: Sequence[Element], attribute: str) -> str:
    """An attribute of the first of some elements that has it."""
    return next(filter(None, (xml.get(element, attribute) for xml, element in elements)), "")

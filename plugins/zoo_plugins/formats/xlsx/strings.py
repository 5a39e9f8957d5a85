"""Excel's text, which is shared or inline, and plain or in runs."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from zoo.documents import STOP, WORD, Builder, Passage
from zoo.documents.markup import escape
from zoo_plugins.formats.elements import Xml
from zoo_plugins.formats.office import runs
from zoo_plugins.formats.office.runs import Item

_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")
_TO_ESCAPE = re.compile(r"_(?=x[0-9A-Fa-f]{4}_)|[\0-\x08\x0b-\x1f]")
_CODE = re.compile(r"""(?s)(&(?:"[^"]*"?|K[\dA-Fa-f+-]{6}|\d+|P[+-]\d+|.)|\n)""")


def decoded(text: str) -> str:
    """A text without escapes such as `_x000D_`. Each is a unit of UTF-16."""
    if "_x" not in text:
        return text
    units = _ESCAPE.sub(lambda unit: chr(int(unit[1], 16)), text)
    return units.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def encoded(text: str, in_attribute: bool = False) -> str:
    text = _TO_ESCAPE.sub(lambda character: f"_x{ord(character[0]):04X}_", text)
    return text.replace("\n", "_x000a_").replace("\t", "_x0009_") if in_attribute else text


@dataclass(eq=False)
class String:
    """An element that holds a cell's or a note's text: in a `t`, in runs, or directly, as a `v` does."""

    xml: Xml
    element: int

    @cached_property
    def plain(self) -> str:
        return "".join(text for text, _ in self._runs())

    def items(self) -> list[Item]:
        return [item for text, run in self._runs() for item in runs.text_items(text, run, run)]

    def write(self, translation: Passage, items: list[Item]) -> None:
        """Put in the translation of some items. The readings of the old words, which Japanese has, go."""
        xml, x = self.xml, self.xml.prefix(self.element)
        if self._is_bare():
            xml.set_text(self.element, encoded(translation.write()))
            return
        pieces = [
            (run, "".join(text for text, _ in group))
            for run, group in groupby(runs.styled(translation, items), key=lambda piece: piece[1])
        ]
        is_rich, written = any(run != "" for run, _ in pieces), []
        for run, text in pieces:
            element = f'<{x}t xml:space="preserve">{escape(encoded(text))}</{x}t>'
            written.append(text if run is None else f"<{x}r>{run}{element}</{x}r>" if is_rich else element)
        settings = xml.source(xml.child(self.element, "phoneticPr"))
        xml.fill(range(self.element + 1, xml[self.element].stop - 1), "".join(written) + settings)

    def _is_bare(self) -> bool:
        return not next(self.xml.children(self.element), 0)

    def _runs(self) -> list[tuple[str, str]]:
        """Each piece of the text, with its properties."""
        xml = self.xml
        if self._is_bare():
            return [(decoded(xml.text(self.element)), "")]
        return [
            (
                decoded(xml.text(xml.child(child, "t") or child * (xml[child].local == "t"))),
                xml.source(xml.child(child, "rPr")),
            )
            for child in xml.children(self.element, "t", "r")
        ]


def header_passage(text: str) -> Passage:
    """The passage in a page's header or footer, where `&L` starts a section, `&P` is the page and `&B` is bold."""
    builder = Builder()
    for index, piece in enumerate(_CODE.split(text)):
        if not index % 2 or piece == "&&":
            builder.text(piece.replace("&&", "&"))
        elif piece in ("&L", "&C", "&R", "\n"):
            builder.span(piece, STOP)
        elif piece[1] in "PNDTAFZG":
            builder.span(piece, WORD)
        else:
            builder.point(piece)
    return builder.passage()

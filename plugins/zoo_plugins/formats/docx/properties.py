"""The properties that tell Word a text's language and direction. Each must stand in its place in the schema's order."""

from zoo.documents.markup import Token, scan_xml, with_attribute
from zoo_plugins.formats import proofing
from zoo_plugins.formats.elements import Xml

_AFTER_LANG = "eastAsianLayout specVanish oMath rPrChange"
_FOLLOWERS = {
    ("rPr", "lang"): _AFTER_LANG,
    ("rPr", "rtl"): f"cs em lang {_AFTER_LANG}",
    ("pPr", "bidi"): "adjustRightInd snapToGrid spacing ind contextualSpacing mirrorIndents suppressOverlap jc "
    "textDirection textAlignment textboxTightWrap outlineLvl divId cnfStyle rPr sectPr pPrChange",
    ("tblPr", "bidiVisual"): "tblStyleRowBandSize tblStyleColBandSize tblW jc tblCellSpacing tblInd tblBorders shd "
    "tblLayout tblCellMar tblLook tblCaption tblDescription tblPrChange",
    ("sectPr", "bidi"): "rtlGutter docGrid printerSettings sectPrChange",
}
"""For a list of properties and one to put into it, those that come after it."""
_DIRECTIONS = {"tblPr": "bidiVisual", "sectPr": "bidi", "pPr": "bidi", "rPr": "rtl"}
_SCRIPT_TWINS = ("b", "i", "sz")
"""Properties that right-to-left text ignores. It has twins of its own, such as `bCs`."""


class Language:
    """Writes a language, given as a BCP 47 tag, into a part whose elements have `prefix`. None changes nothing."""

    def __init__(self, tag: str | None, prefix: str) -> None:
        self._prefix, self._tag = prefix, tag and proofing.with_region(tag)
        self._runs: dict[tuple[str, bool], str] = {}
        self.is_rtl = proofing.direction(tag) == "rtl"
        is_east_asian = (tag or "").partition("-")[0] in ("ja", "ko", "zh", "yue")
        self._attributes = ["val", *["bidi"] * self.is_rtl, *["eastAsia"] * is_east_asian]

    def run(self, opening: str, rtl: bool) -> str:
        """A run's start tag and properties, with the language, and with its text marked right-to-left or not."""
        if not self._tag:
            return opening
        if (opening, rtl) not in self._runs:
            w = self._prefix
            tokens = Xml(scan_xml(f"{opening}{'' if f'<{w}rPr' in opening else f'<{w}rPr/>'}</{w}r>", fragment=True))
            properties = next(tokens.all("rPr"))
            for name in _SCRIPT_TWINS if rtl else ():
                if (old := tokens.child(properties, name)) and not tokens.child(properties, f"{name}Cs"):
                    twin = tokens.source(old).replace(w + name, f"{w}{name}Cs")
                    tokens[tokens[old].stop - 1].source += twin
            self._set(tokens, properties, "rtl", f"<{w}rtl/>" * rtl)
            old = tokens.child(properties, "lang")
            self._set(tokens, properties, "lang", self._lang(tokens[old] if old else None))
            self._runs[opening, rtl] = tokens.source().removesuffix(f"</{w}r>")
        return self._runs[opening, rtl]

    def set_direction(self, tokens: Xml, element: int) -> None:
        """Give the language's direction to a paragraph, or to the properties of a table or a section."""
        w, tag = self._prefix, tokens[element]
        properties = tokens.child(element, "pPr") if tag.local == "p" else element
        if self._tag and properties:
            name = _DIRECTIONS[tokens[properties].local]
            self._set(tokens, properties, name, f"<{w}{name}/>" * self.is_rtl)
        elif self.is_rtl:
            tokens.prepend(element, f"<{w}pPr><{w}bidi/></{w}pPr>")

    def set_in_styles(self, tokens: Xml) -> None:
        """Name the language wherever the styles name one, and for a left-to-right one drop the other direction."""
        for index, token in enumerate(tokens):
            if self._tag and token.kind == "start" and token.local == "lang":
                tokens.replace(index, self._lang(token))
            elif self._tag and token.kind == "start" and token.local in _DIRECTIONS.values() and not self.is_rtl:
                tokens.replace(index, "")

    def _lang(self, old: Token | None) -> str:
        """The element that names the language, with what the old one says of other scripts."""
        element = old.source.removesuffix(">").removesuffix("/") + "/>" if old else f"<{self._prefix}lang/>"
        for name in self._attributes:
            element = with_attribute(element, self._prefix + name, self._tag or "")
        return element

    def _set(self, tokens: Xml, properties: int, name: str, element: str) -> None:
        """Make `element` the property of this name. An empty one removes it."""
        followers = _FOLLOWERS[tokens[properties].local, name].split()
        if old := tokens.child(properties, name):
            tokens.replace(old, element)
        elif element:
            tokens.prepend(properties, "")
            later = (
                index
                for index in tokens.children(properties)
                if tokens[index].local in followers or tokens[index].name != self._prefix + tokens[index].local
            )
            tokens[next(later, tokens[properties].stop - 1) - 1].source += element

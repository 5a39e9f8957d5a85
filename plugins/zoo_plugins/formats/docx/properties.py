"""The properties that tell Word a text's language and direction. Each must stand in its place in the schema's order."""

from babel import Locale, UnknownLocaleError
from babel.core import get_global, parse_locale

from zoo.documents.markup import Token, children, scan_xml, source_of, with_attribute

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
        self._prefix, self._tag = prefix, tag and _with_region(tag)
        self._runs: dict[tuple[str, bool], str] = {}
        try:
            self.is_rtl = tag is not None and Locale.parse(tag, sep="-").text_direction == "rtl"
        except (ValueError, UnknownLocaleError):
            self.is_rtl = False
        is_east_asian = (tag or "").partition("-")[0] in ("ja", "ko", "zh", "yue")
        self._attributes = ["val", *["bidi"] * self.is_rtl, *["eastAsia"] * is_east_asian]

    def run(self, opening: str, rtl: bool) -> str:
        """A run's start tag and properties, with the language, and with its text marked right-to-left or not."""
        if not self._tag:
            return opening
        if (opening, rtl) not in self._runs:
            w = self._prefix
            tokens = scan_xml(f"{opening}{'' if f'<{w}rPr' in opening else f'<{w}rPr/>'}</{w}r>", fragment=True)
            properties = next(index for index, token in enumerate(tokens) if token.local == "rPr")
            for name in _SCRIPT_TWINS if rtl else ():
                if (old := _child(tokens, properties, name)) and not _child(tokens, properties, f"{name}Cs"):
                    twin = source_of(tokens, range(old, tokens[old].stop)).replace(w + name, f"{w}{name}Cs")
                    tokens[tokens[old].stop - 1].source += twin
            self._set(tokens, properties, "rtl", f"<{w}rtl/>" * rtl)
            old = _child(tokens, properties, "lang")
            self._set(tokens, properties, "lang", self._lang(tokens[old] if old else None))
            self._runs[opening, rtl] = "".join(token.source for token in tokens).removesuffix(f"</{w}r>")
        return self._runs[opening, rtl]

    def set_direction(self, tokens: list[Token], element: int) -> None:
        """Give the language's direction to a paragraph, or to the properties of a table or a section."""
        w, tag = self._prefix, tokens[element]
        properties = _child(tokens, element, "pPr") if tag.local == "p" else element
        if self._tag and properties:
            name = _DIRECTIONS[tokens[properties].local]
            self._set(tokens, properties, name, f"<{w}{name}/>" * self.is_rtl)
        elif self.is_rtl:
            _open_up(tokens, element)
            tag.source += f"<{w}pPr><{w}bidi/></{w}pPr>"

    def set_in_styles(self, tokens: list[Token]) -> None:
        """Name the language wherever the styles name one, and for a left-to-right one drop the other direction."""
        for index, token in enumerate(tokens):
            if self._tag and token.kind == "start" and token.local == "lang":
                _replace(tokens, index, self._lang(token))
            elif self._tag and token.kind == "start" and token.local in _DIRECTIONS.values() and not self.is_rtl:
                _replace(tokens, index, "")

    def _lang(self, old: Token | None) -> str:
        """The element that names the language, with what the old one says of other scripts."""
        element = old.source.removesuffix(">").removesuffix("/") + "/>" if old else f"<{self._prefix}lang/>"
        for name in self._attributes:
            element = with_attribute(element, self._prefix + name, self._tag or "")
        return element

    def _set(self, tokens: list[Token], properties: int, name: str, element: str) -> None:
        """Make `element` the property of this name. An empty one removes it."""
        followers = _FOLLOWERS[tokens[properties].local, name].split()
        if old := _child(tokens, properties, name):
            _replace(tokens, old, element)
        elif element:
            _open_up(tokens, properties)
            later = (
                index
                for index in children(tokens, properties)
                if tokens[index].local in followers or tokens[index].name != self._prefix + tokens[index].local
            )
            tokens[next(later, tokens[properties].stop - 1) - 1].source += element


def _with_region(tag: str) -> str:
    """A tag with the likeliest region where it has none, since Word's proofing tools are for de-DE and not for de."""
    try:
        language, region, script, *_ = parse_locale(tag, sep="-")
    except ValueError:
        return tag
    likely = get_global("likely_subtags")
    full = likely.get(f"{language}_{script}") or likely.get(language)
    parts = language, None if language == "zh" else script, region or (full and parse_locale(full)[1])
    return "-".join(filter(None, parts))


def _child(tokens: list[Token], element: int, name: str) -> int | None:
    return next((index for index in children(tokens, element) if tokens[index].local == name), None)


def _replace(tokens: list[Token], element: int, xml: str) -> None:
    for token in tokens[element : tokens[element].stop]:
        token.source = ""
    tokens[element].source = xml


def _open_up(tokens: list[Token], element: int) -> None:
    """Write an element such as `<x/>` with two tags, so that something can go between them."""
    start, end = tokens[element], tokens[tokens[element].stop - 1]
    if not end.source:
        start.source, end.source = start.source.removesuffix("/>") + ">", f"</{start.name}>"

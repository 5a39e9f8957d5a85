"""XML and HTML as tokens that keep their source, so that a format can replace some and leave every other byte."""

import html
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from html.parser import HTMLParser
from itertools import accumulate, pairwise
from typing import Any, Literal
from xml.parsers import expat

from zoo.errors import ZooError

MAX_DEPTH = 200
"""How deeply elements may nest."""
VOID = frozenset(re.findall(r"\w+", "area base br col embed hr img input link meta param source track wbr"))

Kind = Literal["start", "end", "text", "entity", "other"]


class MarkupError(ZooError):
    """Markup that cannot be read. `reason` says why, and `line` counts from 1."""

    def __init__(self, reason: str, line: int = 1) -> None:
        super().__init__(f"The markup is broken: {reason}.")
        self.reason, self.line = reason, line


@dataclass(slots=True)
class Token:
    """A tag, a run of text, an entity that only a DTD defines, or something other, such as a comment.

    The tokens' sources, joined, are the document. An element with no end tag, such as `<x/>` or `<br>`, gets an `end`
    with an empty source. `text` is a text's characters, and `partner` the index of a tag's other half.
    """

    kind: Kind
    source: str = ""
    name: str = ""
    attributes: Mapping[str, str] = field(default_factory=dict)
    text: str = ""
    line: int = 1
    partner: int | None = None


def scan_xml(source: str, *, fragment: bool = False) -> list[Token]:
    """The tokens of an XML document or fragment, with names as typed. No entity is declared, expanded or fetched."""
    data = (f"<_>{source}</_>" if fragment else source).encode("utf-8", "surrogatepass")
    parser = expat.ParserCreate("utf-8")
    parser.UseForeignDTD(fragment)  # A fragment's entities may be declared in the document that it comes from.
    tokens, starts = [Token("other")], [0]
    inside: list[int] = []

    def add(kind: Kind, **fields: Any) -> None:
        tokens.append(Token(kind, line=parser.CurrentLineNumber, **fields))
        starts.append(parser.CurrentByteIndex)

    def start(name: str, attributes: dict[str, str]) -> None:
        inside.append(len(tokens))
        add("start", name=name, attributes=attributes)
        _check_depth(inside, parser.CurrentLineNumber)

    def end(name: str) -> None:
        tokens[inside[-1]].partner = len(tokens)
        add("end", name=name, partner=inside.pop())

    def refuse(name: str, *_: object) -> None:
        raise MarkupError(f"it declares the entity '{name}', and entities are not expanded", parser.CurrentLineNumber)

    parser.StartElementHandler, parser.EndElementHandler, parser.EntityDeclHandler = start, end, refuse
    parser.CharacterDataHandler = lambda text: add("text", text=text)
    parser.StartCdataSectionHandler = parser.EndCdataSectionHandler = lambda: add("text")
    parser.SkippedEntityHandler = lambda name, _: add("entity", name=name)
    parser.DefaultHandler = lambda _: add("other")
    try:
        parser.Parse(data, True)
    except expat.ExpatError as error:
        reason = expat.ErrorString(error.code)
        if reason in (expat.errors.XML_ERROR_TAG_MISMATCH, expat.errors.XML_ERROR_NO_ELEMENTS) and inside:
            name = tokens[inside[-1]].name
            reason = "an end tag has no start tag" if fragment and len(inside) == 1 else f"<{name}> is not closed"
        raise MarkupError(reason, error.lineno) from error
    for token, (begin, stop) in zip(tokens, pairwise([*starts, len(data)]), strict=True):
        token.source = data[begin:stop].decode()
    if fragment:
        tokens[1], tokens[-1] = Token("other"), Token("other")
    return tokens


def scan_html(source: str) -> list[Token]:
    """The tokens of an HTML document or fragment, with names in lower case. An unmatched tag has no `partner`."""
    scanner = _Scanner(source)
    scanner.feed(source)
    scanner.close()
    tokens = scanner.tokens
    inside: list[int] = []
    for index, (token, (begin, stop)) in enumerate(zip(tokens, pairwise([*scanner.starts, len(source)]), strict=True)):
        token.source = source[begin:stop]
        if token.kind == "start":
            inside.append(index)
        elif token.kind == "end":
            depth = next((d for d in reversed(range(len(inside))) if tokens[inside[d]].name == token.name), None)
            if depth is not None:
                token.partner, tokens[inside[depth]].partner = inside[depth], index
                del inside[depth:]
        if token.kind == "start" and token.name in OPTIONAL_END and len(inside) > 1:
            _end_sibling(tokens, inside)
        _check_depth(inside, token.line)
    return tokens


OPTIONAL_END = frozenset(
    re.findall(r"\w+", "html head body p li dt dd rt rp optgroup option caption colgroup thead tbody tfoot tr td th")
)
_CONTAINERS = frozenset(re.findall(r"\w+", "ul ol menu dl table select ruby div section blockquote button object"))


def _end_sibling(tokens: list[Token], inside: list[int]) -> None:
    """Take off the stack the element that the newest one ends, as a second <li> ends the first."""
    for depth in reversed(range(len(inside) - 1)):
        name = tokens[inside[depth]].name
        if name == tokens[inside[-1]].name:
            del inside[depth:-1]
            return
        if name in _CONTAINERS:
            return


def _check_depth(inside: list[int], line: int) -> None:
    if len(inside) > MAX_DEPTH:
        raise MarkupError(f"its elements nest more than {MAX_DEPTH} deep", line)


class _Scanner(HTMLParser):
    """Collects tokens and the offsets at which they start."""

    def __init__(self, source: str) -> None:
        super().__init__()
        self.tokens, self.starts = [Token("other")], [0]
        self._lines = [0, *accumulate(len(line) + 1 for line in source.split("\n"))]

    def _add(self, kind: Kind, skip: int = 0, **fields: Any) -> None:
        line, column = self.getpos()
        self.tokens.append(Token(kind, line=line, **fields))
        self.starts.append(self._lines[line - 1] + column + skip)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]], closed: bool = False) -> None:
        self._add("start", name=tag, attributes={name: value or "" for name, value in reversed(attrs)})
        if closed or tag in VOID:
            self._add("end", len(self.get_starttag_text() or ""), name=tag)

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.handle_starttag(tag, attrs, closed=True)

    def handle_endtag(self, tag: str) -> None:
        self._add("other" if tag in VOID else "end", name=tag)

    def handle_data(self, data: str) -> None:
        self._add("text", text=data)

    def handle_comment(self, data: str) -> None:
        self._add("other")

    handle_decl = handle_pi = unknown_decl = handle_comment  # type: ignore[assignment]


def escape(text: str) -> str:
    """Text as XML or HTML writes it between tags, less the control characters that XML cannot hold."""
    return html.escape(re.sub("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]", "", text), quote=False)

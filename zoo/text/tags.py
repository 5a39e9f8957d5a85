"""XML and HTML as tokens that keep their source, so that a format can replace some and leave every other byte."""

import html
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from html.parser import HTMLParser
from itertools import accumulate, pairwise
from typing import Any, Literal
from xml.parsers import expat

from zoo.errors import ZooError
from zoo.text.inline import SPACE, WORD

MAX_DEPTH = 200
"""How deeply elements may nest."""
MAX_TOKENS = 2_000_000
"""The most tags, entities and lines in one document, which bounds the memory that its tokens take."""


def names(spaced: str) -> frozenset[str]:
    """The set of the names in a string that has spaces between them."""
    return frozenset(spaced.split())


BLOCKS = names(
    "address article aside base blockquote body button caption center col colgroup datalist dd details dialog dir div "
    "dl dt fieldset figcaption figure footer form frame frameset h1 h2 h3 h4 h5 h6 head header hgroup hr html iframe "
    "legend li link main menu meta nav noframes noscript ol optgroup option p pre script search section select style "
    "summary table tbody td template textarea tfoot th thead title tr ul"
)
"""The HTML elements that no sentence runs into or out of."""
VOID = names("area base br col embed hr img input link meta param source track wbr")
_ROWS = names("tr tbody thead tfoot")
ENDED_BY = {
    "p": BLOCKS - names("button iframe link meta noscript script select style template textarea title"),
    "li": names("li"),
    "head": names("body"),
    "tr": _ROWS,
    "option": names("option optgroup"),
    "optgroup": names("optgroup"),
    **dict.fromkeys(("dt", "dd"), names("dt dd")),
    **dict.fromkeys(("rt", "rp"), names("rt rp")),
    **dict.fromkeys(("td", "th"), _ROWS | {"td", "th"}),
    **dict.fromkeys(("caption", "colgroup", "thead", "tbody", "tfoot"), _ROWS - {"tr"}),
    **dict.fromkeys(("html", "body"), names("")),
}
"""The HTML elements that need no end tag, each with the start tags that end it."""
_ENDING = frozenset().union(*ENDED_BY.values())

Kind = Literal["start", "end", "text", "opaque", "other"]


class MarkupError(ZooError):
    """Markup that cannot be read. `reason` says why, and `line` counts from 1."""

    def __init__(self, reason: str, line: int = 1) -> None:
        super().__init__(f"The markup is broken: {reason}.")
        self.reason, self.line = reason, line


@dataclass(slots=True)
class Token:
    """A tag, a run of text, something opaque that a reader sees, or something other, such as a comment.

    The tokens' sources, joined, are the document, and `at` is where one starts in it. An element with no end tag, such
    as `<x/>` or `<br>`, gets an `end` with an empty source.
    """

    kind: Kind
    source: str = ""
    name: str = ""
    attributes: Mapping[str, str] = field(default_factory=dict)
    text: str = ""
    """A text's characters, or the one that stands for an opaque token in a passage."""
    at: int = 0
    line: int = 1
    partner: int | None = None
    """The index of a tag's other half, if it has one."""
    stop: int = 0
    """For a start tag, the index after its element's last token, also where the end tag is left out."""

    @property
    def local(self) -> str:
        """The tag's name without its namespace prefix."""
        return self.name.rpartition(":")[2]


def scan_xml(source: str, *, fragment: bool = False) -> list[Token]:
    """The tokens of an XML document or fragment, with names as typed. No entity is declared, expanded or fetched."""
    _check_size(source)
    data = (f"<_>{source}</_>" if fragment else source).encode("utf-8", "surrogatepass")
    parser = expat.ParserCreate("utf-8")
    parser.UseForeignDTD(fragment)  # A fragment's entities may be declared in the document that it comes from.
    tokens, starts = [Token("other")], [0]
    inside: list[int] = []
    run: list[str] = []  # The parser reports each line and reference of a text alone. They become one token.

    def characters(text: str) -> None:
        if not run:
            add("text")
        run.append(text)

    def add(kind: Kind, **fields: Any) -> None:
        if run:
            tokens[-1].text = "".join(run)
            run.clear()
        tokens.append(Token(kind, line=parser.CurrentLineNumber, **fields))
        starts.append(parser.CurrentByteIndex)

    def start(name: str, attributes: dict[str, str]) -> None:
        inside.append(len(tokens))
        add("start", name=name, attributes=attributes)
        _check_depth(inside, parser.CurrentLineNumber)

    def end(name: str) -> None:
        tokens[inside[-1]].partner, tokens[inside[-1]].stop = len(tokens), len(tokens) + 1
        add("end", name=name, partner=inside.pop())

    def entity(name: str, _: bool) -> None:
        add("opaque", text=SPACE if html.unescape(f"&{name};").isspace() else WORD)

    def refuse(name: str, *_: object) -> None:
        raise MarkupError(f"it declares the entity '{name}', and entities are not expanded", parser.CurrentLineNumber)

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.SkippedEntityHandler, parser.EntityDeclHandler = entity, refuse
    parser.CharacterDataHandler = characters
    parser.StartCdataSectionHandler = parser.EndCdataSectionHandler = lambda: add("text")
    parser.DefaultHandler = lambda _: add("other")
    try:
        parser.Parse(data, True)
    except expat.ExpatError as error:
        reason = str(expat.ErrorString(error.code))
        if reason in (expat.errors.XML_ERROR_TAG_MISMATCH, expat.errors.XML_ERROR_NO_ELEMENTS) and inside:
            name = tokens[inside[-1]].name
            reason = "an end tag has no start tag" if fragment and len(inside) == 1 else f"<{name}> is not closed"
        raise MarkupError(reason, error.lineno) from error
    if fragment:
        tokens[1], tokens[-1] = Token("other"), Token("other")
        starts[0], starts[1], data = len("<_>"), len("<_>"), data.removesuffix(b"</_>")
    at = 0
    for token, (begin, stop) in zip(tokens, pairwise([*starts, len(data)]), strict=True):
        token.source, token.at = data[begin:stop].decode(), at
        at += len(token.source)
    return tokens


def scan_html(source: str) -> list[Token]:
    """The tokens of an HTML document or fragment, with names in lower case. An unmatched tag has no `partner`."""
    _check_size(source)
    scanner = _Scanner(source)
    try:
        scanner.feed(source)
    except AssertionError as error:
        raise MarkupError("a section that starts with <![ is of no known kind", scanner.getpos()[0]) from error
    if scanner.cdata_elem or re.match(r"<[a-zA-Z/!?]", scanner.rawdata):
        what = f"<{scanner.cdata_elem}> is not closed" if scanner.cdata_elem else "a tag or comment has no >"
        raise MarkupError(what, scanner.getpos()[0])
    scanner.close()
    tokens = scanner.tokens
    for token, stop in zip(tokens, [*(token.at for token in tokens[1:]), len(source)], strict=True):
        token.source = source[token.at : stop]
    pair(tokens)
    return tokens


def pair(tokens: Sequence[Token]) -> None:
    """Set the tags' `partner` and `stop` by HTML's rules. A tag that would cross another pair gets no partner."""
    inside: list[int] = []

    def close(depth: int, stop: int) -> None:
        while len(inside) > depth:
            tokens[inside.pop()].stop = stop

    for index, token in enumerate(tokens):
        if token.kind == "start":
            for level in reversed(range(len(inside))) if token.name in _ENDING else ():
                if token.name in ENDED_BY.get(name := tokens[inside[level]].name, ()):
                    close(level, index)
                elif name in BLOCKS or name == "ruby":  # The search goes on past inline elements that were left open.
                    break
            inside.append(index)
            _check_depth(inside, token.line)
        elif token.kind == "end":
            depth = next((d for d in reversed(range(len(inside))) if tokens[inside[d]].name == token.name), None)
            if depth is not None:
                token.partner, tokens[inside[depth]].partner = inside[depth], index
                close(depth + 1, index)
                close(depth, index + 1)
    close(0, len(tokens))


def children(tokens: Sequence[Token], element: int) -> Iterator[int]:
    """The indices of the start tags directly inside the element whose start tag has the index `element`."""
    index = element + 1
    while index < tokens[element].stop:
        if tokens[index].kind == "start":
            yield index
        index = max(tokens[index].stop, index + 1)


def escape(text: str) -> str:
    """Text as XML or HTML writes it between tags, less the control characters that XML cannot hold."""
    return html.escape(re.sub("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]", "", text), quote=False)


def with_attribute(tag: str, name: str, value: str) -> str:
    """A start tag's source with one attribute set, and nothing else in it changed."""
    after = len(re.split(r"[\s/>]", tag, maxsplit=1)[0])
    for match in re.compile(r"""([^\s/>=]+)(?:\s*=\s*("[^"]*"|'[^']*'|[^\s>]*))?""").finditer(tag, after):
        if match[1].lower() == name.lower():
            quote = "'" if (match[2] or "").startswith("'") else '"'
            quoted = quote + escape(value).replace(quote, "&quot;" if quote == '"' else "&#39;") + quote
            return (tag[: match.start(2)] if match[2] else tag[: match.end(1)] + "=") + quoted + tag[match.end() :]
        after = match.end()
    return f'{tag[:after]} {name}="{html.escape(value)}"{tag[after:]}'


def _check_depth(inside: list[int], line: int) -> None:
    if len(inside) > MAX_DEPTH:
        raise MarkupError(f"its elements nest more than {MAX_DEPTH} deep", line)


def _check_size(source: str) -> None:
    if sum(map(source.count, "<&\n")) > MAX_TOKENS:
        raise MarkupError(f"it has more than {MAX_TOKENS:,} tags, entities and lines")


class _Scanner(HTMLParser):
    """Collects tokens, with the offsets at which they start."""

    cdata_elem: str | None

    def __init__(self, source: str) -> None:
        super().__init__()
        self.tokens = [Token("other")]
        self._lines = [0, *accumulate(len(line) + 1 for line in source.split("\n"))]

    def _add(self, kind: Kind, skip: int = 0, **fields: Any) -> None:
        line, column = self.getpos()
        self.tokens.append(Token(kind, line=line, at=self._lines[line - 1] + column + skip, **fields))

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

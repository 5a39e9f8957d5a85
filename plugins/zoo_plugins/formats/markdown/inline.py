"""Markdown's inline content as a passage, and back.

Whether `*` is emphasis depends on its neighbours, which a translation changes. So a translation is first written in a
way that cannot be misread, with every sign escaped and emphasis as HTML. The plainest way that renders alike is used.
"""

import re
from collections import ChainMap
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import product

from markdown_it import MarkdownIt, rules_inline
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token as Parsed

from zoo.documents import SPACE, WORD, Edge, Job, Passage, Span
from zoo.documents.markup import MarkupError, Token, pair, passage_of, scan_html
from zoo_plugins.formats.breaks import with_stops
from zoo_plugins.formats.pages import translate_attributes

MAX_DEPTH = 100
_EXTENSION = re.compile(
    r"""(?P<unseen>\[\^[^\]\s]{1,99}\] | \{:?[ ]?[\#.][^{}\n]{1,200}\})  # A footnote's mark, or attributes.
    | \$\$[^$]+\$\$ | (?<!\w)\$[^$\s](?:[^$\n]{0,200}[^$\s])?\$(?!\w)  # Mathematics.
    | \{\{[^{}\n]+\}\} | \{%[^{}\n]+%\} | \[\[[^\[\]\n]+\]\](?![(\[]) | (?<![\w:]):[a-z+][\w+-]+:(?![\w:])""",
    re.VERBOSE,
)
_TAGS = {"*": "em", "_": "em", "**": "strong", "__": "strong", "~~": "s"}
_HARD_BREAKS = ("  \n", "\\\n")
_ADDRESS = r"https?://[\w~&=#%+?/.:@-]*[^\W_]"
# What to escape in text. A backslash goes before the last character of each match.
_NOTHING = r"\\\Z"
_SYNTAX = r"[\\`*\[\]<~]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)|!\Z|^\s*[-+#>=]|^\s*\d+[.)]"
_EVERY_SIGN = r"[!-/:-@\[-`{-~]"
_GAP = "\0"  # A space at which a line may be wrapped.


@dataclass(frozen=True)
class Block:
    """The job, line and kind of block in which some inline content is translated."""

    job: Job
    line: int
    references: dict
    starts_line: bool = False
    """Whether it is a paragraph, where `1.` or `#` would start another kind of block."""
    in_brackets: bool = False
    """Whether it is a picture's description, where a sign may pair up with one outside."""
    width: int | None = None


def translate_inline(content: str, block: Block) -> str:
    """The Markdown of the translation of a paragraph, a heading, a cell or a picture's description."""
    parsed = parser().inline.parse(content, parser(), {"references": block.references}, [])
    tokens = [token for node in parsed for token in _tokens(node, block)]
    pair(tokens)
    passage = with_stops(passage_of(tokens, range(len(tokens)), "html"))
    translation = block.job.translate(passage, block.line)
    if translation == passage and not any(node.meta.get("changed") for node in parsed):
        return content
    escaped = {node.content: node.markup for node in parsed if node.type == "text_special"}
    kept = {sign: escaped[sign] for sign in "$|{}[]<>*_#@~\xa0" if sign in escaped}  # Syntax to some renderers.
    if (written := _write(_trim_marks(translation), kept, block)) is None:
        block.job.warn(block.line, "The translation cannot be written as Markdown, so the text stays as it was.")
    return content if written is None else written


@cache
def parser() -> MarkdownIt:
    """A parser whose inline tokens keep their source, and which passes over the commonest extensions."""
    markdown = _renderer.__wrapped__()
    rules = {"backticks": rules_inline.backtick, "link": rules_inline.link, "image": rules_inline.image}
    for name, rule in (rules | {"autolink": rules_inline.autolink, "escape": rules_inline.escape}).items():
        markdown.inline.ruler.at(name, _recording(rule))
    markdown.inline.ruler.before("link", "extension", _extension)
    return markdown


@cache
def _renderer() -> MarkdownIt:
    markdown = MarkdownIt("commonmark", {"maxNesting": MAX_DEPTH}).enable(["table", "strikethrough"])
    markdown.validateLink = lambda url: True  # type: ignore[method-assign]  # Nothing is shown, so any link is one.
    return markdown


def _recording(rule: Callable[[StateInline, bool], bool]) -> Callable[[StateInline, bool], bool]:
    """An inline rule that notes on its last token what it read, and for a link or picture how the label ends."""

    def recorded(state: StateInline, silent: bool) -> bool:
        start, count = state.pos, len(state.tokens)
        if not rule(state, silent):
            return False
        if len(state.tokens) > count:
            last = state.tokens[-1]
            last.meta["source"] = state.src[start : state.pos]
            if rule in (rules_inline.link, rules_inline.image):
                bracket = state.src.index("[", start)
                end = state.md.helpers.parseLinkLabel(state, bracket)
                closing = state.src[end : state.pos]
                # In [label] and [label][], the label is also the name of the reference, which must not change.
                last.meta["closing"] = f"]{state.src[bracket : end + 1]}" if closing in ("]", "][]") else closing
            elif rule is rules_inline.autolink:
                del state.tokens[-3:-1], state.tokens_meta[-3:-1]
                last.type, last.nesting = "opaque", 0
        return True

    return recorded


def _extension(state: StateInline, silent: bool) -> bool:
    if silent or not (match := _EXTENSION.match(state.src, state.pos, state.posMax)):
        return False
    state.push("unseen" if match["unseen"] else "opaque", "", 0).content = match[0]
    state.pos = match.end()
    return True


def _tokens(parsed: Parsed, block: Block) -> Iterator[Token]:
    """One of markdown-it's tokens as those of HTML, so that Markdown's marks and typed tags nest in one tree."""
    source, closing = (re.sub(r"\n\s*", " ", parsed.meta.get(key, "")) for key in ("source", "closing"))
    if parsed.type in ("text", "text_special", "softbreak"):
        text = " " if parsed.type == "softbreak" else parsed.content
        yield Token("text", parsed.markup or text, text=text)
    elif parsed.type == "hardbreak":
        yield Token("opaque", _HARD_BREAKS[bool(source)], text=SPACE)
    elif parsed.type == "image":
        description = translate_inline(parsed.content, replace(block, starts_line=False, in_brackets=True, width=None))
        parsed.meta["changed"] = description != parsed.content
        yield Token("opaque", f"![{description}{closing}" if parsed.meta["changed"] else source, text=WORD)
    elif parsed.type == "html_inline":
        yield from _tag(parsed, block)
    elif parsed.nesting > 0:
        yield Token("start", parsed.markup or "[", f"markdown:{parsed.tag}", line=block.line)
    elif parsed.nesting < 0:
        yield Token("end", parsed.markup or closing, f"markdown:{parsed.tag}")
    else:
        yield Token("other" if parsed.type == "unseen" else "opaque", source or parsed.content, text=WORD)


def _tag(parsed: Parsed, block: Block) -> Iterator[Token]:
    source = re.sub(r"\n\s*", " ", parsed.content)
    try:
        tag, *rest = scan_html(source)[1:]
    except MarkupError:  # The start tag of a script or a style, with no end.
        name = re.split(r"\W", source)[1].lower()
        tag, rest = Token("start" if name else "other", source, name), []
    tag.line = block.line
    if tag.kind == "start":
        translate_attributes(tag, block.job)
        parsed.meta["changed"] = tag.source != source
    yield from (tag, *rest)


def _trim_marks(passage: Passage) -> Passage:
    """The passage with the white space at the edges of its marks moved outside them, as emphasis needs."""
    ranges = []
    for mark in passage.marks:
        inside = passage.text[mark.start : mark.end]
        start = mark.end - len(inside.lstrip())
        ranges.append((start, start + len(inside.strip())))
    return passage.moved(passage.text, [span.at for span in passage.spans], ranges)


def _write(passage: Passage, kept: dict[str, str], block: Block) -> str | None:
    """The plainest Markdown that means the passage, or None if none does."""

    def rendered(text: str) -> str:
        render = _renderer().render if block.starts_line else _renderer().renderInline
        return "".join(render(text, {"references": ChainMap({}, block.references)}).split())

    unambiguous = _serialize(passage, _EVERY_SIGN, "tags", {}).replace(_GAP, " ")
    expected_html = rendered(unambiguous)
    if block.starts_line and not (expected_html.startswith("<p>") and expected_html.endswith("</p>")):
        return None
    for emphasis, signs in product(
        ("typed", "stars", "tags"), (_SYNTAX,) if block.in_brackets else (_NOTHING, _SYNTAX)
    ):
        text = _wrap(_serialize(passage, signs, emphasis, kept), block.width)
        if rendered(text) == expected_html:
            return text
    return unambiguous


def _serialize(passage: Passage, signs: str, emphasis: str, kept: dict[str, str]) -> str:
    """The passage with `signs` escaped in its text, and its emphasis as "typed", with "stars" or with HTML's "tags"."""

    def escaped(match: re.Match[str]) -> str:
        return f"{match[0][:-1]}\\{match[0][-1]}" if match["sign"] else kept.get(match[0], match[0])

    written = [""]
    for part in passage.parts():
        if isinstance(part, str):
            text = re.sub(r"[ \t\r\n\0]+", " ", part)
            source = re.sub(f"(?P<address>{_ADDRESS})|(?P<sign>{signs})|[\\W_]", escaped, text).replace(" ", _GAP)
        elif isinstance(part, Edge) and (tag := _TAGS.get(part.mark.opening)) and emphasis != "typed":
            source = part.source.replace("_", "*") if emphasis == "stars" else f"<{'' if part.opens else '/'}{tag}>"
        elif isinstance(part, Span) and part.source in _HARD_BREAKS and signs == _EVERY_SIGN:
            source = "<br />"
        else:
            source = " " * (written[-1].endswith("`") and part.source.startswith("`")) + part.source
        if source:
            written.append(source)
    return re.sub(f"{_GAP}*(  \n|\\\\\n){_GAP}*", r"\1", "".join(written)).strip(_GAP)


def _wrap(text: str, width: int | None) -> str:
    """The text with each gap made a space, or a line end where the line would be too wide."""
    if width is None:
        return text.replace(_GAP, " ")
    first, *words = (word.replace(_GAP, " ") for word in re.split(f'{_GAP}+(?=[^\\W\\d]|[\\[`*("„])', text))
    written, column = [first], len(first.rpartition("\n")[2])
    for word in words:
        fits = column + 1 + len(word.partition("\n")[0]) <= width
        written += [" " if fits else "\n", word]
        column = column + 1 + len(word) if fits and "\n" not in word else len(word.rpartition("\n")[2])
    return "".join(written)

"""Markdown's inline content as a passage, and back.

Whether `*` is emphasis depends on its neighbours, which a translation changes. So a translation is first written in a
way that cannot be misread, with every sign escaped and emphasis as HTML. The plainest way that renders alike is used.
"""

import html
import re
from collections import ChainMap
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise, product

from markdown_it.token import Token as Parsed

from zoo.documents import SPACE, WORD, Edge, Job, Mark, Passage, Span
from zoo.documents.markup import MarkupError, Token, escape, pair, passage_of, scan_html
from zoo_plugins.formats.breaks import with_stops
from zoo_plugins.formats.markdown.inline_syntax import parser, renderer
from zoo_plugins.formats.pages import translate_attributes
from zoo_plugins.formats.templates import EXPRESSION

_PROPERTY = re.compile(
    r"""(?<=\s|\{)(?P<name>alt|aria-label|caption|description|label|placeholder|summary|title)="""
    rf"""(?P<quote>["'])(?P<value>(?:(?!(?P=quote)|\{{[{{%]).)*)(?P=quote)|=\s*(?:"[^"]*"|'[^']*'|{EXPRESSION})"""
    rf"|(?<!\{{)(?!\{{[{{%.]|\{{\w+=)(?:{EXPRESSION})"
)
"""An attribute to translate, or else another attribute or an expression, in which none is looked for."""
_TAGS = {"*": "em", "_": "em", "**": "strong", "__": "strong", "~~": "s"}
_TAGS |= {"==": "mark", "^^": "ins", "^": "sup", "~": "sub"}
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
    jsx: bool = False
    """Whether the file is MDX, where any `{` or `<` is syntax."""


def translate_inline(content: str, block: Block) -> str:
    """The Markdown of the translation of a paragraph, a heading, a cell or a picture's description."""
    if not any(map(str.isalpha, content)):
        return content
    parsed = _parse(content, block)
    tokens: list[Token] = []
    for node, following in pairwise([*parsed, Parsed("", "", 0)]):
        if node.type == "attributes" and tokens and tokens[-1].kind != "text":  # They belong to what they touch.
            tokens[-1].source += node.content
            continue
        if node.type == "icon" and not tokens and following.content.lstrip()[:1].isupper():
            node.type = "unseen"  # It stands before the sentence, and is no word of it.
        tokens += _tokens(node, block)
    pair(tokens)
    passage = with_stops(passage_of(tokens, range(len(tokens)), "html"))
    translation = block.job.translate(passage, block.line)
    if translation == passage and not any(node.meta.get("changed") for node in parsed):
        return content
    escaped = {node.content: node.markup for node in parsed if node.type == "text_special"}
    kept = {sign: escaped[sign] for sign in "$|{}[]<>*_#@~\xa0" if sign in escaped}  # Syntax to some renderers.
    if block.jsx:
        kept = {"{": "\\{", "<": "\\<"} | kept
    if (written := _write(_trim_marks(translation), kept, block)) is None:
        block.job.warn(block.line, "The translation cannot be written as Markdown, so the text stays as it was.")
        return content
    is_code = block.jsx and written.startswith(("import ", "export "))
    return f"&#{ord(written[0])};{written[1:]}" if is_code else written


def bare_text(content: str, block: Block) -> str:
    """The text that a heading shows, from which its id is made."""
    shown = ("text", "text_special", "code_inline", "icon")
    return "".join(
        " " if node.type == "softbreak" else node.content * (node.type in shown) for node in _parse(content, block)
    )


def translate_properties(markup: str, block: Block) -> str:
    """Tags of JSX or of a template, with the translations of the quoted attributes that a reader sees."""

    def translated(match: re.Match[str]) -> str:
        if not match["name"]:
            return match[0]
        text, quote = html.unescape(match["value"]), match["quote"]
        if (translation := block.job.translate(Passage(text), block.line).text) == text:
            return match[0]
        return f"{match['name']}={quote}{escape(translation).replace(quote, html.escape(quote))}{quote}"

    return _PROPERTY.sub(translated, markup)


def _parse(content: str, block: Block) -> list[Parsed]:
    return parser().inline.parse(content, parser(), {"references": block.references}, [])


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
    elif parsed.type == "jsx":
        yield from _jsx_tag(parsed, block)
    elif parsed.nesting > 0:
        yield Token("start", parsed.markup or "[", f"markdown:{parsed.tag}", line=block.line)
    elif parsed.nesting < 0:
        yield Token("end", parsed.markup or closing, f"markdown:{parsed.tag}")
    else:
        yield Token(
            "other" if parsed.type in ("unseen", "attributes") else "opaque", source or parsed.content, text=WORD
        )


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


def _jsx_tag(parsed: Parsed, block: Block) -> Iterator[Token]:
    source = translate_properties(parsed.content, block)
    parsed.meta["changed"] = source != parsed.content
    name = re.split(r"[\s/>]", source.lstrip("</"))[0]
    yield Token("end" if source.startswith("</") else "start", source, name, line=block.line)
    if source.endswith("/>") and source != "</>":
        yield Token("end", "", name)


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
    unambiguous = _serialize(passage, _EVERY_SIGN, "tags", {}).replace(_GAP, " ")
    word = passage.text[: len(passage.text) - len(passage.spans)]
    is_unmarked = all(mark.start == mark.end for mark in passage.marks)
    if word.isalnum() and all(span.at >= len(word) for span in passage.spans) and is_unmarked:
        return unambiguous  # Nothing in it could be plainer. `zoo sync` finds a page's passages by such words.

    def rendered(text: str) -> str:
        render = renderer().render if block.starts_line else renderer().renderInline
        return "".join(render(text, {"references": ChainMap({}, block.references)}).split())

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
        elif isinstance(part, Edge) and (tag := _tag_of(part.mark)) and emphasis != "typed":
            source = part.source.replace("_", "*") if emphasis == "stars" else f"<{'' if part.opens else '/'}{tag}>"
        elif isinstance(part, Span) and part.source in _HARD_BREAKS and signs == _EVERY_SIGN:
            source = "<br />"
        else:
            source = " " * (written[-1].endswith("`") and part.source.startswith("`")) + part.source
        if source:
            written.append(source)
    return re.sub(f"{_GAP}*(  \n|\\\\\n){_GAP}*", r"\1", "".join(written)).strip(_GAP)


def _tag_of(mark: Mark) -> str | None:
    """The HTML element for a mark of emphasis. One that has attributes after it can only be written as it was typed."""
    return _TAGS.get(mark.opening) if mark.opening == mark.closing else None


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

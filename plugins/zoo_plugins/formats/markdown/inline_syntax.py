"""markdown-it's inline rules, made to keep their source, and rules for the extensions of site generators and MDX."""

import re
from collections.abc import Callable
from functools import cache, lru_cache

from markdown_it import MarkdownIt, rules_inline
from markdown_it.rules_inline import StateInline

from zoo_plugins.formats.templates import CODE_BLOCK, EXPRESSION, JSX_TAG

MAX_DEPTH = 100
_DEEPEST_LABEL = 20
_ATTRIBUTES = r"\{(?::| *[#.]| *[\w-]+=)[^{}\n]{1,500}\}"
_OPAQUE = re.compile(
    "|".join(
        (
            r"(?P<unseen>\[\^[^\]\s]{1,99}\]|\{>>.{0,999}?<<\})",  # A footnote's mark, or a critic's comment.
            rf"(?P<attributes>{_ATTRIBUTES})",
            r"\$\$[^$]+\$\$|(?<!\w)\$[^$\s](?:[^$\n]{0,200}[^$\s])?\$(?!\w)|\\\([^\n]{0,200}?[\\^_=][^\n]{0,200}?\\\)",
            r"\[\[[^\[\]\n]+\]\](?![(\[])|(?P<icon>(?<![\w:]):[a-z+][\w+-]+:(?![\w:]))",
            r'(?<![\w+])\+(?:\+(?:[\w-]{1,30}|"[^"\n]{1,30}")){1,9}\+\+',  # Keys.
            r"\{[\w:-]+\}`[^`\n]+`",  # A role of MyST.
            CODE_BLOCK,
            rf"(?!\{{ \}})(?:{EXPRESSION})++",
        )
    )
)
_JSX_TAG = re.compile(JSX_TAG)
_TEMPLATED_ADDRESS = r"\]\((?:[^(){}\n]{0,200}+\{[{%][^{}\n]{1,200}\}\}?)++[^(){}\n]{0,200}\)"
_PAIRS = [
    (tag, re.compile(rf"({opening})((?:(?!{opening})(?s:.)){{1,2000}}?)({closing})"))
    for tag, opening, closing in (
        ("mark", r"(?<![\w=])==(?![\s=])", r"(?<![\s=])==(?![\w=])"),
        ("ins", r"(?<![\w^])\^\^(?![\s^])", r"(?<![\s^])\^\^(?![\w^])"),
        ("span", r"\{==", r"==\}"),
        ("span", r"\{\+\+", r"\+\+\}"),
        ("span", r"\{--", r"--\}"),
        ("span", r"\^\[", r"\]"),
    )
] + [
    ("span", re.compile(rf"(!?\[)((?:[^\[\]]|\[[^\[\]]*\])*+)({_TEMPLATED_ADDRESS}|\](?={_ATTRIBUTES}))")),
    ("sup", re.compile(r"(\^)([^\s^\[\]]{1,30})(\^)")),
    ("sub", re.compile(r"((?<!~)~)([^\s~/]{1,30})(~(?!~))")),
]
"""The extensions that go round words, each with its element and a pattern of three groups: opening, words, closing."""


@cache
def parser() -> MarkdownIt:
    """A parser whose inline tokens keep their source, and which passes over the commonest extensions."""
    markdown = commonmark()
    rules = {"backticks": rules_inline.backtick, "link": rules_inline.link, "image": rules_inline.image}
    for name, rule in (rules | {"autolink": rules_inline.autolink, "escape": rules_inline.escape}).items():
        markdown.inline.ruler.at(name, _recording(rule))
    markdown.inline.ruler.before("escape", "opaque", _opaque)
    markdown.inline.ruler.before("html_inline", "jsx", _jsx)
    return markdown


@cache
def renderer() -> MarkdownIt:
    """A parser that shows whether two ways of writing some marks mean the same."""
    return commonmark()


def commonmark() -> MarkdownIt:
    """A new parser of CommonMark, with tables and the extensions that go round words."""
    markdown = MarkdownIt("commonmark", {"maxNesting": MAX_DEPTH}).enable(["table", "strikethrough"])
    markdown.validateLink = lambda url: True  # type: ignore[method-assign]  # Nothing is shown, so any link is one.
    markdown.inline.ruler.before("escape", "pair", _pair)
    markdown.inline.ruler.before("pair", "brackets", _brackets)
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


def _brackets(state: StateInline, silent: bool) -> bool:
    """The inline rule for a flood of brackets, which are text. The rule for links would search on from each."""
    if state.src[state.pos] not in "![" or state.pos not in _too_deep(state.src):
        return False
    state.pending += "" if silent else state.src[state.pos]
    state.pos += 1
    return True


@lru_cache(8)
def _too_deep(source: str) -> set[int]:
    """The offsets of each `[`, and of a `!` before it, inside which more brackets open than do in any link."""
    offsets, opened = set[int](), list[range]()
    for bracket in re.finditer(r"!?\[|\]", source):
        if bracket[0] == "]":
            del opened[-1:]
        else:
            opened.append(range(*bracket.span()))
            offsets.update(opened[-_DEEPEST_LABEL] if len(opened) >= _DEEPEST_LABEL else ())
    return offsets


def _opaque(state: StateInline, silent: bool) -> bool:
    """The inline rule for the extensions that hold no prose."""
    if silent or not (match := _OPAQUE.match(state.src, state.pos, state.posMax)):
        return False
    kind = next((name for name in ("unseen", "attributes", "icon") if match[name]), "opaque")
    state.push(kind, "", 0).content = match[0]
    state.pos = match.end()
    return True


def _jsx(state: StateInline, silent: bool) -> bool:
    """The inline rule for a tag that HTML would misread: a component's, or one with an expression."""
    match = _JSX_TAG.match(state.src, state.pos, state.posMax)
    if not match or not re.match(r"</?(?:>|[A-Z]++[a-z.])|(?s:.*)[=\s]\{(?![{%]\s)", re.sub('"[^"]*"', "", match[0])):
        return False
    if not silent:
        state.push("jsx", "", 0).content = match[0]
    state.pos = match.end()
    return True


def _pair(state: StateInline, silent: bool) -> bool:
    """The inline rule for the extensions that go round words, such as `==mark==`."""
    if silent or state.src[state.pos] not in "=^~{[!":
        return False
    for tag, pattern in _PAIRS:
        if match := pattern.match(state.src, state.pos, end := state.posMax):
            state.push(f"{tag}_open", tag, 1).markup = match[1]
            state.pos, state.posMax = match.span(2)
            state.md.inline.tokenize(state)
            state.push(f"{tag}_close", tag, -1).markup = match[3]
            state.pos, state.posMax = match.end(), end
            return True
    return False

"""The syntax inside a program's message: tags, entities, line breaks, light markup and MessageFormat's quoting.

A message does not say what it is written in. So whatever cannot be prose is read as syntax in every message, and only
what could be is left to the `Dialect`. Placeholders, tabs and alternatives are the core's to find.
"""

import html
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import Literal

from zoo.documents import SPACE, STOP, WORD, Edge, Passage, Span
from zoo.documents.markup import TAG, Token, pair, passage_of
from zoo.documents.plurals import ANY, Form
from zoo_plugins.formats import printf
from zoo_plugins.formats.breaks import with_stops

Dialect = Literal["plain", "java", "rst", "icu", "printf", "android"]
"""`java` is Java's MessageFormat, `rst` is reStructuredText, as in Sphinx's catalogs, and `icu` doubles apostrophes.
In `printf` the arguments can be numbered, and so may move. `android` is that with XML's tags in it."""

_ROLE = r"(?::[\w.+-]{1,30}(?::[\w.+-]{1,30})?:|\{[\w:-]{1,30}\})"  # MyST writes the second kind.
_BREAK = r"[ ]?(?>\r?\n|\r)[ ]*+"
_OPENS_BLOCK = re.compile(r"\{[{%]-?[ ]*+(?:(?:if|unless|with|range|for)[ ]++[^-}%,]|[\#^][a-z])")  # In a template.
# Each group's name, less its digit, says what the match is. `words` is the text of a mark.
_SYNTAX = rf"""
    (?P<word5><%[=-][^%\n]{{1,200}}%> | <<\.\w+>>) | (?P<tag>{TAG.pattern})
    | (?P<entity>&(?:\w+|\#\d{{1,7}}|\#[xX][0-9a-fA-F]{{1,6}});|(?<=[^\W\d])''(?=\w))
    | (?P<stop1>(?:\A|[ ]?\n)\s*+(?:>>>[ ]|\$[ ](?=[a-z.])).*(?:\n.+)*)  # A doctest or a shell's session.
    | (?P<stop2>(?:(?<=[^\s:]:):|[ ]::)[ ]*+$(?:\n++[ \t]++\S.*)*)  # A literal block, after one colon.
    | (?P<flow>(?:{_OPENS_BLOCK.pattern}|\{{[{{%]-?[ ]*+(?:el(?:se|s?if)\b|end[a-z]*\b|/[a-z]))[^{{}}]{{0,200}}[}}%]\}})
    | (?P<stop3>(?:{_BREAK}){{2,}}+) | (?P<break>{_BREAK})
    | (?P<mark1>(?<![\w`]){_ROLE}?`(?P<words1>[^`<\s][^`<]{{0,500}})(?<=\S)\s+<[^`<>]+>`_{{0,2}})
    | (?P<mark2>(?<![\w`])(?::(?:dfn|emphasis|strong|guilabel):`|`(?=[^`]+`__))(?P<words2>[^`]+)`(?:__)?)
    | (?P<mark3>(?<![\w*%\\])(?P<stars>\*\*?)(?P<words3>[\w{{%][^*\n]{{0,500}})(?<=\S)(?P=stars)(?![\w*]))
    | (?P<mark4>!?\[(?P<words4>[^\[\]\n]{{1,500}})\]\([^()\s]+\))
    | (?P<word1>(?<![\w`])(?:``\S.{{0,500}}?``(?!`)|{_ROLE}?`[^`\n]{{1,500}}`(?:__?|{_ROLE})?(?!\w)))
    | (?P<word2>(?<![\w|])\|\w[\w .-]{{0,50}}(?<=\w)\|_{{0,2}}(?![\w|]) | \[[\w\#*.-]{{1,50}}\]_)
"""
_PRINTF = rf"| (?P<word3>{printf.DIRECTIVE.pattern}) | (?P<entity2>%%)"
_DIALECTS = {
    "plain": "",
    "icu": "| (?P<entity2>'')",
    "printf": _PRINTF + r"| (?P<mark5>\^\[(?P<words5>[^\[\]\n]{1,500})\]\([^()]{1,99}\))",  # ^[1 dog](inflect: true)
    "android": _PRINTF + r"| (?P<comment><!--(?s:.)*?-->)",
    "java": r"| (?P<choice>\{\d+,\s*choice\s*,(?:[^{}]|\{[^{}]*\}){0,500}\})"
    r"| (?P<word3>\{\d+(?:,(?:[^{}]|\{[^{}]*\}){0,500})?\} | '[{}][^']{0,200}') | (?P<entity2>'')",
    "rst": r"| (?P<word3>(?<![^\s(])[^\W_][\w.-]{0,99}(?<!_)__?(?!\w)) | (?P<entity2>\\[ *`|_\\])",
}
_UNTRANSLATED = r"(?P<word4><\w+:g\b[^<>]*+(?<!/)>(?s:.){0,2000}?</\w+:g>) |"
_CHOICE_SYNTAX = re.compile(r"(?:\{\d+,\s*choice\s*,|\|)[-\d.∞ ]+[#<≤]")  # Of {0,choice,0#no file|1<{0} files}.
_SHOWN = {"stop": STOP, "break": SPACE, "word": WORD, "entity": WORD}
_LIGHT = "light markup"  # The name of its tokens, which no tag has.
_ESCAPES = {"java": {"'": "''", "{": "'{'", "}": "'}'"}, "icu": {"'": "''"}, "rst": {"*": "\\*", "`": "\\`"}}
_TOUCHES_START, _TOUCHES_END = re.compile(r"[\w.,;!?)\]]"), re.compile(r"[\w(\[（]")
_ELISION = re.compile(r"(?<=[^\W\d])'(?=\{\w|#)")  # To ICU, the apostrophe of l'{name} would start a quotation.


def read(form: Form, dialect: Dialect) -> tuple[Passage, Callable[[Passage], str]]:
    """A message's passage, and a function that writes its translation as the message writes its syntax."""
    text = form.text
    tokens = list(_tokens(text, 0, len(text), dialect, form.count))
    ends = {token.name for token in tokens if token.kind == "end"}
    has_blocks = _OPENS_BLOCK.search(text)  # With none, {{end}} is a variable.
    for index, token in enumerate(tokens):
        if token.name == "flow" and token.kind == "opaque" and not has_blocks:
            tokens[index] = Token("text", token.source, text=token.source)
        elif token.kind == "start" and token.name not in ends:  # Such as <file> in a line of usage.
            tokens[index] = Token("opaque", token.source, text=WORD)
    pair(tokens)
    passage = _passage(tokens)
    counts = {f"{{{argument}}}": ANY for argument in re.findall(r"\{(\d+),\s*choice", text)}
    if counts := counts | ({text[slice(*form.count)]: form.numbers} if form.count else {}):
        spans = (replace(span, numbers=counts.get(TAG.sub("", span.source), ())) for span in passage.spans)
        passage = replace(passage, spans=tuple(spans))

    def write(translation: Passage) -> str:
        escapes = _escapes(tokens, dialect)
        written = _written(list(translation.parts()), escapes, dialect)
        if dialect in ("printf", "android") and len(printf.unnumbered(text)) > 1:
            ranges = [(mark.start, mark.end) for mark in translation.marks]
            moved = _passage(_numbered(tokens)).moved(translation.text, [span.at for span in translation.spans], ranges)
            numbered = _written(list(moved.parts()), escapes, dialect)
            written = written if numbered == printf.numbered(written) else numbered
        return written if _ELISION.search(text) or dialect == "icu" else _ELISION.sub("’", written)

    return passage, write


def _passage(tokens: Sequence[Token]) -> Passage:
    return Passage(tokens[0].text) if len(tokens) == 1 else with_stops(passage_of(tokens, range(len(tokens)), "html"))


def _numbered(tokens: Sequence[Token]) -> list[Token]:
    """The tokens with a number in each printf directive, so that it takes the same argument wherever it goes."""
    numbers = itertools.count(1)
    return [t if t.kind == "text" else replace(t, source=printf.numbered(t.source, numbers)) for t in tokens]


@cache
def _syntax(dialect: Dialect) -> re.Pattern[str]:
    return re.compile(_UNTRANSLATED * (dialect == "android") + _SYNTAX + _DIALECTS[dialect], re.VERBOSE | re.MULTILINE)


def _tokens(text: str, start: int, end: int, dialect: Dialect, count: tuple[int, int] | None) -> Iterator[Token]:
    """The tokens of `text[start:end]`. The placeholder at `count` is an opaque one, unless other syntax holds it."""

    def literal(low: int, high: int) -> Iterator[Token]:
        if count and low <= count[0] and count[1] <= high:
            yield from literal(low, count[0])
            yield Token("opaque", text[slice(*count)], text=WORD)
            low = count[1]
        yield Token("text", text[low:high], text=text[low:high])

    for match in _syntax(dialect).finditer(text, start, end):
        yield from literal(start, match.start())
        source, start, group = match[0], match.end(), str(match.lastgroup)
        kind = group.rstrip("12345")
        if kind == "mark":
            low, high = match.span(group.replace("mark", "words"))
            yield Token("start", text[match.start() : low], _LIGHT)
            yield from _tokens(text, low, high, dialect, count)
            yield Token("end", text[high:start], _LIGHT)
        elif kind == "comment":
            yield Token("other", source)
        elif kind == "flow":  # As a stop, it keeps its place among the others.
            yield Token("opaque", source, kind, text=STOP)
        elif kind == "choice":
            low = match.start()
            for limit in _CHOICE_SYNTAX.finditer(text, low, start):
                yield from _tokens(text, low, limit.start(), dialect, count)
                yield Token("opaque", limit[0], kind, text=STOP)
                low = limit.end()
            yield from _tokens(text, low, start - 1, dialect, count)
            yield Token("opaque", "}", text=STOP)
        elif kind == "tag" and (name := match["name"].lower()) != "br" and not source.endswith("/>"):
            attributes = dict(re.findall(r"""\b(translate|class)=["']([^"']*)""", source))
            yield Token("end" if match["slash"] else "start", source, name, attributes)
        elif kind == "entity" and (character := html.unescape(source) if source[0] == "&" else source[1]) != source:
            yield Token("other", source) if source == "\\ " else Token("text", source, text=character)
        else:
            shown = _SHOWN.get(kind) or (SPACE if name == "br" else WORD)
            yield Token("opaque", source, text=shown)
    yield from literal(start, end)


def _escapes(tokens: Sequence[Token], dialect: Dialect) -> dict[int, str]:
    """A table for `str.translate`: what to write for each character that the message never types bare."""
    texts = [token for token in tokens if token.kind == "text"]
    typed = {character for token in texts if token.source == token.text for character in token.text}
    escapes = _ESCAPES.get(dialect, {}) | {token.text: token.source for token in texts if token.source != token.text}
    if any(token.partner is not None and token.name != _LIGHT for token in tokens):  # The message is markup.
        escapes = {"<": "&lt;", "&": "&amp;"} | escapes
    if any(token.name == "choice" for token in tokens):  # Java may read a branch twice, and undo its quoting each time.
        escapes["'"] = "’"
    if dialect in ("printf", "android") and any(printf.DIRECTIVE.search(token.source) for token in tokens):
        escapes["%"] = "%%"
        # A bare sign means that nothing formats the text, unless it is Apple's: there "% off" would read an argument.
        is_formatted = any(
            token.source == "%%" or token.source.endswith("@") for token in tokens if token.source[:1] == "%"
        )
        if is_formatted and not any(
            re.search(r"%[^\s.,;:!?)]", token.source) for token in texts if token.source != "%%"
        ):
            typed.discard("%")
    typed -= {token.text for token in texts if token.source == f"\\{token.text}"}
    typed -= {"java": {"'"}, "icu": {"'"}, "android": {"<", "&"}}.get(dialect, set())
    return {ord(text): source for text, source in escapes.items() if len(text) == 1 and text not in typed}


def _written(parts: Sequence[str | Span | Edge], escapes: dict[int, str], dialect: Dialect) -> str:
    """The parts as one text. In reStructuredText, markup that would touch a word gets an escaped space between.

    Emphasis round nothing is left out, since it would show as stars.
    """
    written = ""
    for before, part, after in zip(["", *parts], parts, [*parts[1:], ""], strict=False):
        if isinstance(part, str):
            written += part.translate(escapes)
        elif isinstance(part, Span) and part.shown == STOP and part.source.startswith(":"):  # The second of ::.
            written = written.rstrip(" \u00a0\u202f:：.。") + ":" + part.source
        elif not (isinstance(part, Edge) and part.mark.start == part.mark.end and part.source in ("*", "**")):
            opens, closes = (part.opens, not part.opens) if isinstance(part, Edge) else (part.shown == WORD,) * 2
            gap = "\\ " if dialect == "rst" and re.search(r"[*`|]|_$", part.source) else ""
            left = opens and isinstance(before, str) and _TOUCHES_START.match(before[-1:])
            right = closes and isinstance(after, str) and _TOUCHES_END.match(after)
            written += gap * bool(left) + part.source + gap * bool(right)
    return written

"""Protected spans, which a translation must keep exactly as they are: placeholders, addresses, code and emoji."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import regex

from zoo.text.units import UNSPACED, UNSPACED_OR_HANGUL

TAG = re.compile(r"<(?P<slash>/?)(?P<name>[A-Za-z][\w:.-]*|[0-9]+)(?:\s+[\w:@.-]+\s*=[^<>]*|\s*)/?>")
"""A tag in text that need not be XML or HTML: <b>, </a>, <x id="1"/>, or react-i18next's <0>. It has a `name`, and a
`slash` if it closes."""

_PICTURE = "\U0001f000-\U0001faff\u2300-\u23ff\u2600-\u27bf\u2b00-\u2bff"
_JOINER = "\u200d\ufe0f\u20e3\U000e0020-\U000e007f"
_FORMAT = r"[-+#0']{0,4}(?:[1-9]\d*|\*)?(?:\.(?:\d+|\*))?(?:hh|ll|[hlLqjzt])?"
_BRACED = r"(?:[^{}]|\{[^{}]{0,99}\}){0,200}"  # What a template's braces hold, which may be braces of its own.
# A Korean particle or a Chinese clause may follow an address with no space, but may also be a part of its path.
_PATH = r"(?:[!#-;=?-_a-~\u00c0-\u024f]|(?<![A-Za-z0-9.,;!?)])[^\W\x00-\u024f])"
_CHOICE = re.compile(r"\{\s*\w+\s*,\s*(plural|selectordinal|select)\s*,(?:\s*offset:\s*\d+)?")
_NAME = r"[A-Za-z][A-Za-z0-9_]{0,99}+(?:[.-][A-Za-z0-9_]{1,99}+){0,9}+"
# The fields of a date's pattern. One of a single letter counts only beside another.
_FIELD, _LETTER = "(?>yyyy|yy|YYYY|YY|JJJJ|aaaa|AAAA|M{2,4}|d{2,4}|E{3,4}|m{2,3}|DD|TT|jj|HH|hh|ss|SSS)", "[YyMmDdHhis]"
_ZONE = "(?:(?<=h:mm)|(?<=h:mm:ss)) a|(?<=mm|ss|SS)(?: ?(?:Z{1,5}|X{1,3}|z{1,4})|'Z')"  # Or whether it is AM or PM.
_NEXT_FIELD = rf"(?:(?:[-/.:,]? ?|'?T'?){_FIELD}|(?:[-/.:]|(?<=M) ){_LETTER}|{_ZONE})"
_KINDS = {
    # The counts that an alternative is for, in Laravel and Symfony: {0} None|[1,*] Some.
    "range": r"(?:^(?=[^|]*\|)|(?<=\|)|(?<=\| ))(?:[\[\]][-\w*]{1,9}, ?[-+\w*]{1,9}[\[\]]|\{[\d,]{1,20}\}(?= [A-Z]))",
    "code": r"(?<![\w`])(?P<ticks>`{1,9})(?!`).{1,2000}?(?<!`)(?P=ticks)(?!`)|(?<!\w)[A-Z]:\\[^\s\"<>|]*[\w\\]"
    r"|(?<![^\s(\"'“‘])(?a:(?:~|\.\.?)/[\w./-]*[\w/]|/[\w-]+[./][\w./-]*[\w/]|#[0-9A-Fa-f]{6}(?:[0-9A-Fa-f]{2})?\b)",
    "address": rf"(?<![A-Za-z0-9.+-])(?:[A-Za-z][A-Za-z0-9+]{{1,15}}://|mailto:|www\.){_PATH}+"
    r"|(?<![A-Za-zÀ-ɏ0-9._%+-])[A-Za-zÀ-ɏ0-9._%+-]{1,64}@[A-Za-zÀ-ɏ0-9-]+(?:\.[A-Za-zÀ-ɏ0-9-]+)+"
    r"|(?<![A-Za-zÀ-ɏ0-9.-])(?:[a-z0-9-]{1,63}\.){1,8}(?:com|org|net|edu|gov|io|eu|dev|kr|uk|jp|[a-z]{2}(?=/))"
    rf"(?![A-Za-zÀ-ɏ0-9])(?:/{_PATH}*)?",
    "placeholder": rf"\{{\{{\{{?{_BRACED}\}}\}}\}}?|\{{%{_BRACED}%\}}|[$%#]\{{{_BRACED}\}}|%L[1-9](?!\d)"
    r"|\$t?\((?=[^\s\d])(?:[^()]|\([^()]{0,99}\)){1,200}\)|(?<![\w$])\$[A-Za-z_][A-Za-z0-9_]*(?:\$(?![A-Za-z{]))?"
    r"|%%|&(?:[A-Za-z][A-Za-z0-9]{1,31}|#\d+|#x[0-9A-Fa-f]+);"
    r"|\{ ?[$-]?\w[\w.\[\]-]{0,99} ?(?:[,:!](?:[^{}]|\{\w*\}){0,99})?\}|%[A-Z_]{2,}%"
    r"|\{ ?(?!(?:an?|the) )\w{1,40}(?: [\w'’-]{1,40}){1,4} ?\}|\[\[[\w .:-]{1,99}\]\]|%(?:\d+\$)?#@\w{1,99}@"
    rf"|(?<!\d)%(?!.%){_NAME}%(?:(?=%{_NAME}%)|(?![A-Za-z0-9(%]|\.\d))"
    r"|(?<!\w)%[A-Za-z]{4,40}(?: [A-Za-z]{1,40}){1,3}%(?![A-Za-z0-9(%])"
    rf"|(?<![^\s(\[\"'“‘«„/=|>-])(?::{_NAME}(?::(?![\w:]))?|@(?:(?:\.\w+)?:)?{_NAME})"
    rf"|%(?:\d+\$|\([^()%]{{1,99}}\)|<\w{{1,99}}>){_FORMAT}[A-Za-z@]",
    # After a digit, % is a percentage, as in the German 10%ig.
    "unnumbered": rf"(?<!\d)%{_FORMAT}(?:[diouxXeEfFgGcsr@]|[A-Za-z](?![A-Za-z]))|\{{(?:[:!][^{{}}]{{0,99}})?\}}",
    "numbered": r"(?<!\d)%[1-9](?!\d)",
    "date": rf"(?<![\w'’])(?:(?:{_LETTER}[-/.: ]){{1,2}}{_FIELD}{_NEXT_FIELD}{{0,12}}|{_FIELD}{_NEXT_FIELD}{{1,12}}"
    rf"|{_LETTER}(?P<between>[-/.:]){_LETTER}(?P=between){_LETTER}|yyyy|YYYY)(?![A-Za-zÀ-ɏ0-9_])",
    "identifier": r"(?<!\w)(?:__\w{1,99}__|_?[A-Za-z][A-Za-z0-9]*+(?:_++[A-Za-z0-9]++)++)(?![À-ɏḀ-ỿ_])",
    "tag": TAG.pattern,
    "emoji": rf"(?:[{_PICTURE}]|[^\w\s](?=\ufe0f)|\d(?=\ufe0f?\u20e3))[{_PICTURE}{_JOINER}]*",
    "escape": r"\\[nrt]",
    "count": "#",
    "choice": _CHOICE.pattern,
}
_SPAN = re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _KINDS.items()))
# Every span has one of these. Most prose has none.
_SIGN = re.compile(rf"[#-&@`{{<\\/_|\[{_PICTURE}\ufe0f\u20e3]|[.:][A-Za-z0-9]|yy|YY|MM|HH|JJ|aaaa|-(?:[dm]-|mm|dd|DD)")
_LONG_WORD, _LONG_RUN, _LONGEST_UNIT = 63, 1000, 32  # In characters.
_MOST_REPEATS = 200
_SENTENCE = re.compile(r"[.!?] .*\w\w \w.*[.!?] |\w{2}[。！？]")  # In some repeats of one unit.
_WORD_RUN = regex.compile(rf"(?V1)[\w--{UNSPACED_OR_HANGUL.pattern}]+")
_UNBROKEN = regex.compile(rf"(?V1)[^\s{UNSPACED.pattern}]+")
_UNPUNCTUATED = regex.compile(r"\w+")  # Even Chinese has a comma now and then.
_BRANCH, _BRACE, _CLOSE = re.compile(r"\s*=?[\w.-]+\s*\{"), re.compile("[{}]"), re.compile(r"\s*\}")
_DEEPEST = 8  # Choices inside each other. One that is deeper is kept whole.


class Protected(NamedTuple):
    """`text[start:end]` is to be kept as it is."""

    start: int
    end: int
    kind: str
    """A key of `_KINDS`, where `count` is ICU's #. Or `run`, or `pattern` for what a user's pattern matched."""
    branches: tuple["Branch", ...] = ()
    """In an ICU plural or select, which is a `choice`, the messages inside it. Only the syntax round them is kept."""


class Branch(NamedTuple):
    """One message of an ICU plural or select, and the spans in it."""

    start: int
    end: int
    spans: list[Protected]


@dataclass(frozen=True)
class Protection:
    """What to protect: the usual kinds of span or none of them, and whatever a user's patterns match."""

    usual: bool = True
    patterns: tuple[re.Pattern[str], ...] = ()

    def find(self, text: str, runs: bool = True) -> list[Protected]:
        """The spans of a text, in order. Two that overlap become one. Those of the kind `run` are slower to find."""
        spans = self._within(text, 0, len(text), depth=0, counts=False)
        return _merged([*spans, *_runs(text, self.usual)]) if runs and len(text) > _LONG_WORD else spans

    def _within(self, text: str, start: int, end: int, depth: int, counts: bool) -> list[Protected]:
        spans = list(self._usual(text, start, end, depth, counts)) if self.usual else []
        if not self.patterns:
            return spans
        matches = (match for pattern in self.patterns for match in pattern.finditer(text, start, end))
        return _merged([*spans, *(Protected(*match.span(), "pattern") for match in matches if match[0].strip())])

    def _usual(self, text: str, start: int, end: int, depth: int, counts: bool) -> Iterator[Protected]:
        if not _SIGN.search(text, start, end):
            return
        closers = _closers(text, start, end)
        while match := _SPAN.search(text, start, end):
            opening = _CHOICE.match(text, match.start(), end)
            choice = opening and self._choice(opening, end, closers, depth, counts)
            typed = _without_punctuation(match[0]) if match["address"] else match[0]
            start = choice.end if choice else match.start() + len(typed)
            if choice or not (match["choice"] or (match["count"] and not counts)):
                yield choice or Protected(match.start(), start, str(match.lastgroup))

    def _choice(
        self, opening: re.Match[str], end: int, closers: dict[int, int], depth: int, counts: bool
    ) -> Protected | None:
        """The ICU plural or select that starts with this match, or None if it is not well formed."""
        text, at, inner = opening.string, opening.end(), []
        while (branch := _BRANCH.match(text, at, end)) and branch.end() in closers:
            inner.append((branch.end(), closers[branch.end()]))
            at = inner[-1][1] + 1
        if not inner or not (close := _CLOSE.match(text, at, end)):
            return None
        counts, inner = counts or opening[1] != "select", inner if depth < _DEEPEST else []
        branches = tuple(Branch(a, b, self._within(text, a, b, depth + 1, counts)) for a, b in inner)
        return Protected(opening.start(), close.end(), "choice", branches)


def kept_texts(text: str) -> list[str]:
    """The usual spans of a text as they are typed, for comparing it with its translation. A choice gives its pieces."""

    def typed(spans: list[Protected]) -> Iterator[str]:
        for span in spans:
            start = span.start
            for branch in span.branches:
                yield text[start : branch.start]
                yield from typed(branch.spans)
                start = branch.end
            yield text[start : span.end]

    return list(typed(Protection().find(text)))


def _runs(text: str, words: bool) -> Iterator[Protected]:
    """What is no language, and would keep a model busy for minutes: a very long word, or one thing over and over.

    A whole sentence may repeat, since that is translated only once.
    """
    import numpy as np  # Only here, so that commands start without it.

    patterns = [(_UNBROKEN, _LONG_RUN), (_UNPUNCTUATED, _LONG_RUN)] if len(text) > _LONG_RUN else []
    if words and max(map(len, text.split()), default=0) > _LONG_WORD:  # Far quicker than the pattern.
        patterns.append((_WORD_RUN, _LONG_WORD))
    for pattern, longest in patterns:
        yield from (Protected(run.start(), run.end(), "run") for run in pattern.finditer(text) if len(run[0]) > longest)
    codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
    for unit in range(1, min(len(text) // _MOST_REPEATS, _LONGEST_UNIT) + 1):
        changes = np.flatnonzero(np.concatenate([[True], codes[unit:] != codes[:-unit], [True]]))
        for index in np.flatnonzero(np.diff(changes) > unit * _MOST_REPEATS):
            if not _SENTENCE.search(text, start := int(changes[index]), start + 3 * unit):
                yield Protected(start, int(changes[index + 1]) - 1 + unit, "run")


def _merged(spans: Iterable[Protected]) -> list[Protected]:
    """The spans in order, with none that overlap: one inside another is dropped, and one that sticks out joins it."""
    disjoint: list[Protected] = []
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        if not disjoint or span.start >= disjoint[-1].end:
            disjoint.append(span)
        elif span.end > disjoint[-1].end:
            disjoint[-1] = disjoint[-1]._replace(end=span.end)
    return disjoint


def _closers(text: str, start: int, end: int) -> dict[int, int]:
    """For the offset after each opening brace, that of the brace that closes it."""
    closers, waiting = {}, []
    for brace in _BRACE.finditer(text, start, end):
        if brace[0] == "{":
            waiting.append(brace.end())
        elif waiting:
            closers[waiting.pop()] = brace.start()
    return closers


def _without_punctuation(address: str) -> str:
    """An address without the marks that follow it in its sentence. A bracket that it opened itself is a part of it."""
    end = len(address)
    spare = {closing: address.count(closing) - address.count(opening) for opening, closing in ("()", "[]", "{}")}
    while (last := address[end - 1]) in ".,;:!?'*" or spare.get(last, 0) > 0:
        spare[last], end = spare.get(last, 0) - 1, end - 1
    return address[:end]

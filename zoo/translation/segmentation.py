"""Segmenting a passage into the sentences that a model translates, and finding the constraints of each.

The result is a tree over the passage's text, and all of its offsets count in that text. What is in no `Sentence` is
copied: line breaks, lines without letters, and the syntax of an ICU plural, whose branches are stretches of their own.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import NamedTuple

import regex

from zoo.engine.contract import Alphabet
from zoo.text import amounts, capitals, cells, plurals, segments, spans, units
from zoo.text.inline import SPACE, STOP, Passage, Span
from zoo.text.lines import normalize
from zoo.text.terms import Glossary

ORDERED = ("unnumbered", "tag", "ordered")
"""The kinds of constraint that must keep their order among themselves."""
TERMS = ("term", "inflected")
"""The kinds of constraint that come from a glossary."""

_FILLER = "ǂ"  # Hides a constraint from the rules that find sentences. It is a letter without case.
_SEPARATORS = {"space": " ", "stop": STOP, "escape": STOP}
_MOST_CONSTRAINTS = 40  # In a sentence. No model copies so many masks, and each makes the others slower to find.
_ENDS = ".!?…。！？"
_LINE_BREAK = re.compile("\r?\n")
_SIGNS = re.compile(r"&&+|\|+")  # Text, which a model is apt to write as a word or to halve.
_LITERAL = regex.compile(r"[\p{Sc}\d&|]")  # Each amount and sign has one of these.
_start = attrgetter("start")


class Constraint(NamedTuple):
    """What a sentence's translation must have: `text[start:end]` as it is, or for a term its `target`."""

    start: int
    end: int
    kind: str
    """A kind of protected span, or one of `TERMS`, `amount`, `sign` or `unspellable`. A passage's own span is `inline`,
    `space` or `stop`, and so is what parts two cells."""
    target: str = ""
    """An amount and a sign are their own targets: the model reads them, and they are masked only if it loses them."""
    branches: Sequence["Stretch"] = ()
    numbers: plurals.Numbers = ()
    """If it is the count of a plural form, the numbers that take that form."""


@dataclass(slots=True, eq=False)
class Sentence:
    """What a model translates in one go."""

    start: int
    end: int
    constraints: Sequence[Constraint] = ()
    recased: str = ""
    """If it is in capitals, its text in ordinary case, which has the same length."""


@dataclass(slots=True, eq=False)
class Stretch:
    """Text that is copied, but for its `parts`."""

    start: int
    end: int
    parts: Sequence["Sentence | Stretch"] = field(default_factory=list)
    prose: bool = False
    """Whether the parts are whole sentences, so that the target language says what stands between them."""


@dataclass(slots=True)
class Segmenter:
    """Segments one passage. `fits` says whether a sentence is short enough, and with None they all are."""

    passage: Passage
    language: str | None
    split: bool
    protection: spans.Protection
    glossary: Glossary | None
    alphabet: Alphabet
    keeps_lines: bool
    """Whether a line break ends a sentence. In a document's passage it is only white space."""
    target: str | None = None
    """The language whose plural rules give each count its numbers."""
    fits: Callable[[Sentence], bool] | None = None
    runs: Sequence[spans.Protected] = ()
    """Once it is segmented, what is copied only since it is too long a word or repeats too often."""
    _numbers: dict[int, plurals.Numbers] = field(default_factory=dict)
    _spans: dict[int, Span] = field(default_factory=dict)

    def segment(self) -> Stretch:
        """The tree of the whole passage."""
        text = self.passage.text
        protected = self.protection.find(text)
        if protected or self.passage.spans or self.fits or not self._is_plain(text):
            self.runs = [span for span in protected if span.kind == "run"]
            self._spans = {span.at: span for span in self.passage.spans}
            self._numbers = plurals.counts(text, protected, self.target)
            return self._prose(0, len(text), protected)
        # Most lines have no constraints, and need only this much of what `_prose` does.
        ranges = segments.sentence_ranges(text, self.language) if self.split else [(0, len(text))]
        parts = [(self._sentence if units.has_letters(text[a:b]) else self._trimmed)(a, b, ()) for a, b in ranges]
        return Stretch(0, len(text), parts, prose=True)

    def _is_plain(self, text: str) -> bool:
        if not text or normalize(text) != text or "|" in text:
            return False
        return not (self._terms(0, len(text)) or self._literals(0, len(text)) or self.alphabet.doubts(text))

    def _prose(self, start: int, end: int, protected: Sequence[spans.Protected]) -> Stretch:
        text, constraints = self.passage.text, self._constraints(start, end, protected)
        parts: list[Sentence | Stretch] = []
        low = start
        for stop in [
            *(constraint for constraint in constraints if constraint.kind in ("stop", "escape")),
            Constraint(end, end, "stop"),
        ]:
            normal, offsets = units.normalized(_hidden(text, low, stop.start, _among(constraints, low, stop.start)))
            whole = [(0, len(normal))] if normal else []
            for a, b in segments.sentence_ranges(normal, self.language) if self.split else whole:
                parts += self._fitting(low + offsets[a], low + offsets[b], constraints)
            low = stop.end
        return Stretch(start, end, parts, prose=True)

    def _numbers_of(self, span: Span) -> plurals.Numbers:
        """What a passage's own span may be shown as. A directive such as %d is a number, as it is in bare text."""
        is_integer = span.label.startswith("%") and plurals.is_count(span.label)
        return span.numbers or self._numbers.get(span.at, plurals.ANY if is_integer else ())

    def _constraints(self, start: int, end: int, protected: Sequence[spans.Protected]) -> list[Constraint]:
        """The constraints in a stretch, in order. Each kind is looked for in what those before it have left."""
        constraints = [
            Constraint(low, high, kind, "", [self._prose(*branch) for branch in branches], self._numbers.get(low, ()))
            for low, high, kind, branches in protected
        ]
        constraints = _with(constraints, self._inline, start, end)
        for low, high in cells.separators(_hidden(self.passage.text, start, end, constraints)):
            constraints.append(Constraint(start + low, start + high, "stop"))
        for find in (self._terms, self._literals, self._unspellable):
            constraints = _with(sorted(constraints, key=_start), find, start, end)
        return _fused(constraints, self.passage.text) if len(constraints) > 1 else constraints

    def _inline(self, start: int, end: int) -> list[Constraint]:
        """The passage's own spans, and its line breaks. One that stands for a space takes in the spaces round it."""
        text, stops = self.passage.text, []
        if self.keeps_lines:
            stops += [Constraint(*match.span(), "stop") for match in _LINE_BREAK.finditer(text, start, end)]
        if not self.passage.spans:
            return stops
        spans = [self._spans[at] for at in range(start, end) if at in self._spans]
        stops += [
            Constraint(span.at, span.at + 1, _kind(span), numbers=self._numbers_of(span))
            for span in spans
            if span.shown != SPACE
        ]
        gaps = {span.at for span in spans if span.shown == SPACE}
        runs = re.compile(" +").finditer(text, start, end) if gaps else ()
        return stops + [Constraint(*run.span(), "space") for run in runs if not gaps.isdisjoint(range(*run.span()))]

    def _terms(self, start: int, end: int) -> list[Constraint]:
        terms = (
            self.glossary.find(self.passage.text, start, end, self.language or "en")
            if self.glossary is not None
            else ()
        )
        return [Constraint(term.start, term.end, TERMS[term.inflected], term.target) for term in terms]

    def _literals(self, start: int, end: int) -> list[Constraint]:
        """The amounts that are written with a currency's sign, and the signs that are text."""
        text = self.passage.text
        if not (self.protection.usual and _LITERAL.search(text, start, end)):
            return []
        money = (amount for amount in amounts.find(text, start, end) if not amount.has_words)
        places = [(*amount[:2], "amount") for amount in money if amount.digits or amount.end - amount.start == 1]
        places += [(*sign.span(), "sign") for sign in _SIGNS.finditer(text, start, end)]
        return [Constraint(low, high, kind, text[low:high]) for low, high, kind in places]

    def _unspellable(self, start: int, end: int) -> list[Constraint]:
        words = self.alphabet.unspellable(self.passage.text, start, end) if self.protection.usual else ()
        return [Constraint(low, high, "unspellable") for low, high in words]

    def _fitting(self, start: int, end: int, constraints: Sequence[Constraint]) -> list[Sentence | Stretch]:
        """A sentence, in as many parts as the model needs."""
        text = self.passage.text
        start, end = _stripped(text, start, end)
        constraints = _among(constraints, start, end)
        segment = self._trimmed(start, end, constraints)
        sentences = sentences_of(segment, nested=False)
        if end - start > 1 and any(
            len(s.constraints) > _MOST_CONSTRAINTS or (self.fits and not self.fits(s)) for s in sentences
        ):
            cut = start + segments.halfway(_hidden(text, start, end, constraints))
            cut = next((h.start if h.start > start else h.end for h in constraints if h.start < cut < h.end), cut)
            if text[start:cut].strip() and text[cut:end].strip():
                return self._fitting(start, cut, constraints) + self._fitting(cut, end, constraints)
        return [segment]

    def _trimmed(self, start: int, end: int, constraints: Sequence[Constraint]) -> Sentence | Stretch:
        """A sentence as it is, or a stretch that copies what the model need not see: its edges, or all of it."""
        text = self.passage.text
        copies = [constraint for constraint in constraints if constraint.kind not in TERMS]
        bare = "".join(text[low:high] for low, high in _between(copies, start, end))
        wanted = units.has_letters(bare) if self.alphabet.has_letters else bare.strip()
        if not wanted and len(copies) == len(constraints):
            return Stretch(start, end, [branch for constraint in constraints for branch in constraint.branches])
        low, high = start, end
        for constraint in constraints:
            if _leads(constraint, text, low):
                low, _ = _stripped(text, constraint.end, end)
            elif constraint.start >= low:
                break
        for constraint in reversed(constraints):
            if constraint.start >= low and _trails(constraint, text, low, high):
                _, high = _stripped(text, low, constraint.start)
            elif constraint.end <= high:
                break
        sentence = self._sentence(low, high, _among(constraints, low, high))
        return sentence if (low, high) == (start, end) else Stretch(start, end, [sentence])

    def _sentence(self, start: int, end: int, constraints: Sequence[Constraint]) -> Sentence:
        text, copies = self.passage.text, [constraint for constraint in constraints if constraint.kind not in TERMS]
        prose = _hidden(text, start, end, copies, filler=" ")
        return Sentence(
            start, end, constraints, capitals.recased(text[start:end], prose, self.alphabet.cost, self.language)
        )


def sentences_of(part: Sentence | Stretch, nested: bool = True) -> Iterator[Sentence]:
    """The sentences of a tree in reading order, with those in the branches of ICU choices if `nested`."""
    if isinstance(part, Sentence):
        yield part
    inner = (
        [b for constraint in part.constraints for b in constraint.branches]
        if isinstance(part, Sentence)
        else part.parts
    )
    for child in inner:
        if nested or isinstance(child, Sentence):
            yield from sentences_of(child, nested)


def _kind(span: Span) -> str:
    """The kind of constraint that a passage's own span is. A count such as %d keeps its order among its kind."""
    if span.numbers and (placeholders := spans.Protection().find(span.label)):
        return placeholders[0].kind
    return "stop" if span.shown == STOP else "placeholder" if span.label.startswith("%") else "inline"


def _leads(constraint: Constraint, text: str, start: int) -> bool:
    """Whether a constraint opens its sentence without being a word of it, as a bullet does."""
    if units.has_letters(text[start : constraint.start]):
        return False
    glued = (
        constraint.kind == "inline"
        and text[constraint.end : constraint.end + 1].isalpha()
        and text[constraint.end] < "\u1100"
    )
    return glued or (constraint.kind in ("emoji", "tag", "range") and constraint.start == start)


def _trails(constraint: Constraint, text: str, start: int, end: int) -> bool:
    """Whether a constraint comes after its sentence is over."""
    if constraint.end != end or constraint.target or constraint.branches:
        return False
    return constraint.kind == "tag" or text[start : constraint.start].rstrip().endswith(tuple(_ENDS))


def _fused(constraints: list[Constraint], text: str) -> list[Constraint]:
    """The constraints, with neighbours made one where they belong together, as in %d/%d or in Привет мир."""
    merged = constraints[:1]
    for constraint in constraints[1:]:
        last = merged[-1]
        kinds, gap = {last.kind, constraint.kind}, text[last.end : constraint.start]
        apart = kinds & {*TERMS, "sign", "space", "stop", "escape"} or ("amount" in kinds and (gap or len(kinds) == 1))
        if not apart and (not gap.strip("/:-_.×") or (gap.isspace() and kinds <= {"unspellable", "emoji"})):
            kind = last.kind if len(kinds) == 1 else "placeholder" if kinds.isdisjoint(ORDERED) else "ordered"
            merged[-1] = Constraint(last.start, constraint.end, kind, "", [*last.branches, *constraint.branches])
        else:
            merged.append(constraint)
    return merged


def _hidden(text: str, start: int, end: int, constraints: Sequence[Constraint], filler: str = _FILLER) -> str:
    """A stretch of text with letters in place of its constraints, so that no cut falls inside one."""
    pieces = []
    for low, high, kind, *_ in constraints:
        pieces += [text[start:low], _SEPARATORS.get(kind, filler) * (high - low)]
        start = high
    return "".join(pieces) + text[start:end]


def _with(
    constraints: list[Constraint], find: Callable[[int, int], list[Constraint]], start: int, end: int
) -> list[Constraint]:
    """Some constraints in order, with those that are found between them."""
    added = [
        constraint for low, high in _between(constraints, start, end) if low < high for constraint in find(low, high)
    ]
    return sorted(constraints + added, key=_start)


def _among(constraints: Sequence[Constraint], start: int, end: int) -> Sequence[Constraint]:
    return (
        constraints
        and constraints[bisect_left(constraints, start, key=_start) : bisect_left(constraints, end, key=_start)]
    )


def _between(constraints: Sequence[Constraint], start: int, end: int) -> Iterator[tuple[int, int]]:
    for constraint in constraints:
        yield start, constraint.start
        start = constraint.end
    yield start, end


def _stripped(text: str, start: int, end: int) -> tuple[int, int]:
    inner = text[start:end]
    return end - len(inner.lstrip()), start + len(inner.rstrip())

"""Cutting a passage into the sentences that a model translates, and finding what each must hold on to.

The result is a tree over the passage's text, and all of its offsets count in that text. What is in no `Sentence` is
copied: line breaks, lines without letters, and the syntax of an ICU plural, whose branches are stretches of their own.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import NamedTuple

from zoo.engine.alphabet import Alphabet
from zoo.text import segments, spans, units
from zoo.text.inline import SPACE, STOP, Passage, Span
from zoo.text.lines import normalize
from zoo.text.terms import Glossary

_FILLER = "ǂ"  # Hides a hold from the rules that find sentences. It is a letter without case.
_MOST_HOLDS = 40  # In a sentence. No model copies so many stand-ins, and each makes the others slower to find.
_ENDS = ".!?…。！？"
_LINE_BREAK = re.compile("\r?\n")
_start = attrgetter("start")


class Hold(NamedTuple):
    """What a sentence's translation must have: `text[start:end]` as it is, or for a term its `target`."""

    start: int
    end: int
    kind: str
    """A kind of protected span, or `term`, `unspellable`, or for a passage's own spans `inline`, `space` or `stop`."""
    target: str = ""
    branches: Sequence["Stretch"] = ()


@dataclass(slots=True, eq=False)
class Sentence:
    """What a model translates in one go."""

    start: int
    end: int
    holds: Sequence[Hold] = ()


@dataclass(slots=True, eq=False)
class Stretch:
    """Text that is copied, but for its `parts`."""

    start: int
    end: int
    parts: Sequence["Sentence | Stretch"] = field(default_factory=list)
    prose: bool = False
    """Whether the parts are whole sentences, so that the target language says what stands between them."""


@dataclass(slots=True)
class Cutter:
    """Cuts one passage. `fits` says whether a sentence is short enough, and with None they all are."""

    passage: Passage
    language: str | None
    split: bool
    protection: spans.Protection
    glossary: Glossary | None
    alphabet: Alphabet
    keeps_lines: bool
    """Whether a line break ends a sentence. In a document's passage it is only white space."""
    fits: Callable[[Sentence], bool] | None = None
    _spans: dict[int, Span] = field(default_factory=dict)

    def cut(self) -> Stretch:
        """The tree of the whole passage."""
        text = self.passage.text
        protected = self.protection.find(text)
        if protected or self.passage.spans or self.fits or not self._is_plain(text):
            self._spans = {span.at: span for span in self.passage.spans}
            return self._prose(0, len(text), protected)
        # Most lines hold nothing, and need only this much of what `_prose` does.
        ranges = segments.sentence_ranges(text, self.language) if self.split else [(0, len(text))]
        parts = [Sentence(a, b) if units.has_letters(text[a:b]) else self._segment(a, b, ()) for a, b in ranges]
        return Stretch(0, len(text), parts, prose=True)

    def _is_plain(self, text: str) -> bool:
        return bool(text) and normalize(text) == text and not (self._terms(0, len(text)) or self.alphabet.doubts(text))

    def _prose(self, start: int, end: int, protected: Sequence[spans.Protected]) -> Stretch:
        text, holds = self.passage.text, self._holds(start, end, protected)
        parts: list[Sentence | Stretch] = []
        low = start
        for stop in [*(hold for hold in holds if hold.kind in ("stop", "escape")), Hold(end, end, "stop")]:
            normal, offsets = units.normalized(_masked(text, low, stop.start, _among(holds, low, stop.start)))
            whole = [(0, len(normal))] if normal else []
            for a, b in segments.sentence_ranges(normal, self.language) if self.split else whole:
                parts += self._fitting(low + offsets[a], low + offsets[b], holds)
            low = stop.end
        return Stretch(start, end, parts, prose=True)

    def _holds(self, start: int, end: int, protected: Sequence[spans.Protected]) -> list[Hold]:
        """The holds in a stretch, in order. Each kind is looked for in what those before it have left."""
        holds = [
            Hold(span.start, span.end, span.kind, "", [self._prose(*branch) for branch in span.branches])
            for span in protected
        ]
        for find in (self._inline, self._terms, self._unspellable):
            if found := [hold for low, high in _between(holds, start, end) for hold in find(low, high)]:
                holds = sorted(holds + found, key=_start)
        return _fused(holds, self.passage.text) if len(holds) > 1 else holds

    def _inline(self, start: int, end: int) -> list[Hold]:
        """The passage's own spans, and its line breaks. One that stands for a space takes in the spaces round it."""
        text, found = self.passage.text, []
        if self.keeps_lines:
            found += [Hold(*match.span(), "stop") for match in _LINE_BREAK.finditer(text, start, end)]
        if not self.passage.spans:
            return found
        own = [self._spans[at] for at in range(start, end) if at in self._spans]
        found += [Hold(s.at, s.at + 1, "stop" if s.shown == STOP else "inline") for s in own if s.shown != SPACE]
        gaps = {span.at for span in own if span.shown == SPACE}
        runs = re.compile(" +").finditer(text, start, end) if gaps else ()
        return found + [Hold(*run.span(), "space") for run in runs if not gaps.isdisjoint(range(*run.span()))]

    def _terms(self, start: int, end: int) -> list[Hold]:
        terms = self.glossary.find(self.passage.text, start, end) if self.glossary is not None else ()
        return [Hold(term.start, term.end, "term", term.target) for term in terms]

    def _unspellable(self, start: int, end: int) -> list[Hold]:
        words = self.alphabet.unspellable(self.passage.text, start, end) if self.protection.usual else ()
        return [Hold(low, high, "unspellable") for low, high in words]

    def _fitting(self, start: int, end: int, holds: Sequence[Hold]) -> list[Sentence | Stretch]:
        """A sentence, in as many parts as the model needs."""
        text = self.passage.text
        start, end = _stripped(text, start, end)
        holds = _among(holds, start, end)
        segment = self._segment(start, end, holds)
        own = sentences_of(segment, nested=False)
        if end - start > 1 and any(len(s.holds) > _MOST_HOLDS or (self.fits and not self.fits(s)) for s in own):
            cut = start + segments.halfway(_masked(text, start, end, holds))
            cut = next((h.start if h.start > start else h.end for h in holds if h.start < cut < h.end), cut)
            if text[start:cut].strip() and text[cut:end].strip():
                return self._fitting(start, cut, holds) + self._fitting(cut, end, holds)
        return [segment]

    def _segment(self, start: int, end: int, holds: Sequence[Hold]) -> Sentence | Stretch:
        """A sentence as it is, or a stretch that copies what the model need not see: its edges, or all of it."""
        text = self.passage.text
        copies = [hold for hold in holds if not hold.target]
        bare = "".join(text[low:high] for low, high in _between(copies, start, end))
        wanted = units.has_letters(bare) if self.alphabet.has_letters else bare.strip()
        if not wanted and len(copies) == len(holds):
            return Stretch(start, end, [branch for hold in holds for branch in hold.branches])
        low, high = start, end
        for hold in holds:
            if _leads(hold, text, low):
                low, _ = _stripped(text, hold.end, end)
            elif hold.start >= low:
                break
        for hold in reversed(holds):
            if hold.start >= low and _trails(hold, text, low, high):
                _, high = _stripped(text, low, hold.start)
            elif hold.end <= high:
                break
        sentence = Sentence(low, high, _among(holds, low, high))
        return sentence if (low, high) == (start, end) else Stretch(start, end, [sentence])


def sentences_of(part: Sentence | Stretch, nested: bool = True) -> Iterator[Sentence]:
    """The sentences of a tree in reading order, with those in the branches of ICU choices if `nested`."""
    if isinstance(part, Sentence):
        yield part
    inner = [b for hold in part.holds for b in hold.branches] if isinstance(part, Sentence) else part.parts
    for each in inner:
        if nested or isinstance(each, Sentence):
            yield from sentences_of(each, nested)


def _leads(hold: Hold, text: str, start: int) -> bool:
    """Whether a hold opens its sentence without being a word of it, as a bullet or the tab after a number does."""
    if units.has_letters(text[start : hold.start]):
        return False
    glued = hold.kind == "inline" and text[hold.end : hold.end + 1].isalpha() and text[hold.end] < "\u1100"
    return glued or (hold.kind in ("emoji", "tag") and hold.start == start)


def _trails(hold: Hold, text: str, start: int, end: int) -> bool:
    """Whether a hold comes after its sentence is over."""
    if hold.end != end or hold.target or hold.branches:
        return False
    return hold.kind == "tag" or text[start : hold.start].rstrip().endswith(tuple(_ENDS))


def _fused(holds: list[Hold], text: str) -> list[Hold]:
    """The holds, with neighbours made one where they belong together, as in %d/%d or in Привет мир."""
    found = holds[:1]
    for hold in holds[1:]:
        last = found[-1]
        kinds, gap = {last.kind, hold.kind}, text[last.end : hold.start]
        apart = kinds & {"term", "space", "stop", "escape"}
        if not apart and (not gap.strip("/:-_.×") or (gap.isspace() and kinds <= {"unspellable", "emoji"})):
            kind = (
                last.kind if len(kinds) == 1 else next((k for k in ("unnumbered", "tag") if k in kinds), "placeholder")
            )
            kind = "ordered" if len(kinds) > 1 and kind != "placeholder" else kind
            found[-1] = Hold(last.start, hold.end, kind, "", [*last.branches, *hold.branches])
        else:
            found.append(hold)
    return found


def _masked(text: str, start: int, end: int, holds: Sequence[Hold]) -> str:
    """A stretch of text with letters in place of its holds, so that no cut falls inside one."""
    pieces = []
    for hold in holds:
        pieces += [text[start : hold.start], (" " if hold.kind == "space" else _FILLER) * (hold.end - hold.start)]
        start = hold.end
    return "".join(pieces) + text[start:end]


def _among(holds: Sequence[Hold], start: int, end: int) -> Sequence[Hold]:
    return holds and holds[bisect_left(holds, start, key=_start) : bisect_left(holds, end, key=_start)]


def _between(holds: Sequence[Hold], start: int, end: int) -> Iterator[tuple[int, int]]:
    for hold in holds:
        yield start, hold.start
        start = hold.end
    yield start, end


def _stripped(text: str, start: int, end: int) -> tuple[int, int]:
    inner = text[start:end]
    return end - len(inner.lstrip()), start + len(inner.rstrip())

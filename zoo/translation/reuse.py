"""Exact matches: a passage or a sentence that the memory has comes out as the person wrote it.

A passage is divided into pieces. Those with a match never reach a model, so they need no pivot either. The others go
through the pipeline as passages of their own, and `joined` puts all of them together again.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from zoo.memory.index import Memories
from zoo.text import languages, plurals
from zoo.text.inline import STOP, Passage
from zoo.text.units import Range
from zoo.translation.adapting import Reuse

_FILLED = re.compile(rf"[^\s{STOP}](?:.*[^\s{STOP}])?", re.DOTALL)


@dataclass(slots=True, eq=False)
class Piece:
    """A stretch of a passage as a passage. It is translated in place, by its `reuse` or, if it is `new`, by a model."""

    passage: Passage
    spans: list[int]
    """The index of each of its spans in the whole passage."""
    marks: list[int]
    reuse: Reuse | None = None
    new: bool = False


def is_known(text: str, memory: Memories | None) -> bool:
    """Whether the entry that wins for a text has that very text for its source, with all its tags."""
    return memory is not None and any(entry.source == text.strip() for entry in memory.exact(text)[:1])


def divided(
    passage: Passage, memory: Memories, sentences: Callable[[], Iterable[Range]], language: str | None, escaped: bool
) -> list[Piece]:
    """The pieces of a passage, or none if nothing in it has an exact match. Markup is `escaped`, and text is not."""
    filled = _FILLED.search(passage.text)
    # An entry is one plural form, and where there are more than two the source does not say which.
    if not filled or (any(span.numbers for span in passage.spans) and {"two", "few"} & {*plurals.categories(language)}):
        return []

    def matched(start: int, end: int) -> Piece:
        piece = _piece(passage, start, end)
        piece.reuse = Reuse.find(piece.passage, memory, language, escaped)
        return piece

    whole, ranges = matched(*filled.span()), list(sentences())
    parts = {place: matched(*place) for place in ranges} if ranges != [filled.span()] else {}
    ranks = [piece.reuse.entry.rank for piece in parts.values() if piece.reuse]
    # A sentence may have been corrected since the paragraph was translated.
    if whole.reuse and not (ranks and len(ranks) == len(parts) and max(ranks) > whole.reuse.entry.rank):
        parts = {filled.span(): whole}
    elif not ranks:
        return []
    pieces, done = [], 0
    for is_new, group in groupby(parts, lambda place: not parts[place].reuse):
        places = list(group)
        for start, end in [(places[0][0], places[-1][1])] if is_new else places:
            between = _piece(passage, done, start)
            if done and not between.passage.text.strip(" ") and not between.spans:
                between.passage = _as_gap(between.passage, languages.sentence_gap(language))
            pieces += [between, replace(_piece(passage, start, end), new=True) if is_new else parts[start, end]]
            done = end
    return [*pieces, _piece(passage, done, len(passage.text))]


def joined(passage: Passage, pieces: Sequence[Piece]) -> Passage:
    """The translation of a passage, from those of its pieces."""
    text, spans, edges = "", dict[int, int](), defaultdict[int, list[int]](list)
    for piece in pieces:
        spans |= {index: len(text) + span.at for index, span in zip(piece.spans, piece.passage.spans, strict=True)}
        for index, mark in zip(piece.marks, piece.passage.marks, strict=True):
            edges[index] += [len(text) + mark.start, len(text) + mark.end]
        text += piece.passage.text
    marks = [(edges[i][0], edges[i][0 if mark.start == mark.end else -1]) for i, mark in enumerate(passage.marks)]
    return passage.moved(text, [spans[index] for index in range(len(spans))], marks)


def _piece(passage: Passage, start: int, end: int) -> Piece:
    spans = [index for index, span in enumerate(passage.spans) if start <= span.at < end]
    marks = {
        index: replace(mark, start=max(mark.start, start) - start, end=min(mark.end, end) - start)
        for index, mark in enumerate(passage.marks)
        if max(mark.start, start) < min(mark.end, end) or start <= mark.start == mark.end <= end
    }
    places: dict[int | None, int] = {index: place for place, index in enumerate(marks)}
    part = Passage(
        passage.text[start:end],
        tuple(replace(passage.spans[index], at=passage.spans[index].at - start) for index in spans),
        tuple(replace(mark, parent=places.get(mark.parent)) for mark in marks.values()),
    )
    return Piece(part, spans, list(marks))


def _as_gap(spaces: Passage, gap: str) -> Passage:
    """The spaces between two sentences, as the target language has them."""
    return spaces.moved(gap, (), [(min(mark.start, len(gap)), min(mark.end, len(gap))) for mark in spaces.marks])

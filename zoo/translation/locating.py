"""Where each sentence and each warning stands, in a line as it was typed and in its translation as it is written.

A segment gets its ranges in the bare text that a model read and wrote. They are moved along whenever that text becomes
a part of another, or gets back what was taken out of it: spacing, entities, tags and the marks of access keys.
"""

import html
import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import regex

from zoo.results import Notice, Segment
from zoo.text.inline import Edge, Passage, Span
from zoo.text.units import Range

Move = Callable[[int, int], Range]
"""Takes a start and an end in one text, and returns those of the same stretch in another."""

_UNIT = regex.compile(r"(?s)&#?\w+;|.[\p{M}\u1160-\u11ff]*")  # An entity, or what NFC may make one character.
_MOST_MARKED = 20  # Occurrences of a warning's words.


def shift(by: int) -> Move:
    return lambda start, end: (start + by, end + by)


def into(passage: Passage, written: str, readable: bool = False) -> Move:
    """The move from a passage's text to a form of it: with its tags, or `readable`, as `Passage.readable` has it."""
    if passage.text == written or not (runs := list(_runs(passage, written, readable))):
        return shift(0)
    starts = [start for (start, _), _ in runs]

    def edge(offset: int, closes: bool) -> int:
        (start, end), (first, last) = runs[max(bisect_right(starts, offset - closes) - 1, 0)]
        return min(first + offset - start, last) if end - start == last - first else last if closes else first

    return lambda start, end: (edge(start, False), edge(end, end > start))


def moved(segments: Sequence[Segment], source: Move, target: Move) -> list[Segment]:
    """Segments with their ranges and links in other texts."""
    return [
        replace(
            segment,
            source_range=source(*segment.source_range),
            target_range=target(*segment.target_range),
            links=segment.links and [(*source(a, b), *target(c, d)) for a, b, c, d in segment.links],
        )
        for segment in segments
    ]


def renumbered(notices: Sequence[Notice], number: Callable[[int], int | None]) -> list[Notice]:
    """Warnings with a new index for their segments."""
    return [notice if notice.segment is None else replace(notice, segment=number(notice.segment)) for notice in notices]


def across_pivot(
    first: Sequence[Segment], notices: Sequence[Notice], second: Sequence[Segment]
) -> tuple[list[Segment], list[Notice]]:
    """The second leg's segments with ranges and links in the first's source, and the first's warnings as theirs."""
    starts, ends = zip(*(segment.target_range for segment in first), strict=True)
    later_ends = [segment.source_range[1] for segment in second]

    def origin(start: int, end: int) -> Range:
        low = min(bisect_right(ends, start), len(first) - 1)
        return first[low].source_range[0], first[max(bisect_left(starts, end) - 1, low)].source_range[1]

    def successor(index: int) -> int | None:
        return min(bisect_right(later_ends, starts[index]), len(second) - 1) if second else None

    behind = defaultdict[int, list[Range]](list)  # For each character of the pivot, the source's words for it.
    for a, b, c, d in (link for segment in first for link in segment.links or ()):
        for at in range(c, d):
            behind[at].append((a, b))

    def joined(links: list[tuple[int, int, int, int]]) -> list[tuple[int, int, int, int]]:
        return sorted({(*word, c, d) for a, b, c, d in links for at in range(a, b) for word in behind[at]})

    segments = [replace(s, source_range=origin(*s.source_range), links=s.links and joined(s.links)) for s in second]
    return segments, renumbered(notices, successor)


def marked(notices: Sequence[Notice], segments: Sequence[Segment], source: str, translation: str) -> list[Notice]:
    """Each different warning with its ranges: those of its words in its sentence, or else of the whole sentence."""
    located = []
    for notice, index in dict.fromkeys((notice, notice.segment) for notice in notices):
        given = (0, len(source)) if index is None else segments[index].source_range
        written = (0, len(translation)) if index is None else segments[index].target_range
        sources, targets = _occurrences(notice.words, source, given), _occurrences(notice.words, translation, written)
        located.append(replace(notice, source_ranges=sources, target_ranges=targets or (written,) * (not sources)))
    return located


def _occurrences(words: Sequence[str], text: str, within: Range) -> tuple[Range, ...]:
    """Where some words are in a stretch of a text: whole if they ever are, and never inside a longer number."""
    forms = {unicodedata.normalize(form, word) for word in words for form in ("NFC", "NFD") if word}
    pattern = "|".join(re.escape(form).replace(r"\ ", r"\s+") for form in sorted(forms, key=len, reverse=True))
    for beside in (r"\w", r"\d") if pattern else ():
        finder = re.compile(f"(?<!{beside})(?:{pattern})(?!{beside})", re.IGNORECASE)
        if ranges := tuple(match.span() for match in finder.finditer(text, *within)):
            return ranges[:_MOST_MARKED]
    return ()


def _runs(passage: Passage, written: str, readable: bool) -> Iterator[tuple[Range, Range]]:
    """Each stretch of a passage's text with its counterpart in `written`. What the passage lacks is skipped."""
    done = at = 0
    for part in passage.parts():
        if isinstance(part, Span | Edge):
            shown = part.source if not readable else part.label if isinstance(part, Span) else ""
            start = written.find(shown, at)
            start, at = (at, at) if start < 0 else (start, start + len(shown))
            if isinstance(part, Span):
                yield (done, done := done + 1), (start, at)
        elif written.startswith(part, at):
            yield (done, done := done + len(part)), (at, at := at + len(part))
        else:
            end = done + len(part)
            while done < end and (unit := _UNIT.match(written, at)):
                typed = "&" if unit[0][0] == "&" and html.unescape(unit[0]) == unit[0] else unit[0]
                forms = typed, html.unescape(typed), unicodedata.normalize("NFC", typed), " " * typed.isspace()
                if form := next((form for form in forms if form and passage.text.startswith(form, done, end)), ""):
                    yield (done, done := done + len(form)), (at, at + len(typed))
                at += len(typed)
            done = end

"""Distributing a translated sentence among the cues and lines that its source had.

Each gets the share of characters that it had before, so that it can still be read in its time.
"""

import re
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise

import regex

from zoo.documents import Edge, Mark, Passage

_HAN_OR_KANA = r"\p{Hani}\p{Hira}\p{Kana}ー・"  # Unlike Thai, these may be cut between any two characters.
_CUT = regex.compile(rf"(?<=\s)(?=[^\s?!:;»])|(?<=[{_HAN_OR_KANA}、。，！？])(?=[{_HAN_OR_KANA}])")
_PAUSES = tuple(",.;:!?…、。，！？")


def distribute(passage: Passage, cues: Sequence[Sequence[str]], escape: Callable[[str], str]) -> list[str]:
    """A written part of the passage for each source line in `cues`.

    A line for which no words are left is empty. A cue for which none are left shows those of the cue before it.
    """
    bounds = _bounds(passage, 0, len(passage.text), [" ".join(lines) for lines in cues])
    ranges = list(pairwise(bounds))
    written: list[str] = []
    for index, lines in enumerate(cues):
        low, high = ranges[min(index, len(ranges) - 1)]
        cue_lines = _lines(passage, _bounds(passage, low, high, lines), escape)
        written += cue_lines + [""] * (len(lines) - len(cue_lines))
    return written


def _bounds(passage: Passage, low: int, high: int, sources: Sequence[str]) -> list[int]:
    """Offsets from `low` to `high` that cut the text in the proportions of the sources, best at a pause."""
    text = passage.text
    places = [cut.start() for cut in _CUT.finditer(text, low, high) if text[low : cut.start()].strip()]
    count, total = min(len(sources) - 1, len(places)), sum(map(len, sources))
    bounds = [low]
    for number, (source, done) in enumerate(zip(sources[:count], accumulate(map(len, sources)), strict=False), 1):
        ideal = low + (high - low) * done / total
        reach = (high - low) / len(sources) * (0.5 if source.endswith(_PAUSES) else 0.25)
        costs = {
            place: abs(place - ideal)
            - reach * text[:place].rstrip().endswith(_PAUSES)
            + reach * any(mark.start < place < mark.end for mark in passage.marks)
            for place in places[: len(places) - (count - number)]
            if place > bounds[-1]
        }
        bounds.append(min(costs, key=costs.__getitem__))
    return [*bounds, high]


def _lines(passage: Passage, bounds: list[int], escape: Callable[[str], str]) -> list[str]:
    """One cue's lines. A mark that reaches into another cue is closed at this one's end, or opened at its start."""
    low, high = bounds[0], bounds[-1]
    lines, offset = [""] * (len(bounds) - 1), 0

    def in_cue(mark: Mark) -> bool:
        if mark.start < mark.end:
            return mark.start < high and low < mark.end
        return low <= mark.start < high or mark.start == high == len(passage.text)

    for part in passage.parts():
        if isinstance(part, Edge):
            line = sum(bound < offset or bound == offset == part.mark.start for bound in bounds[1:-1])
            lines[line] += part.source if in_cue(part.mark) else ""
            continue
        text = part if isinstance(part, str) else part.shown
        for line, (start, end) in enumerate(pairwise(bounds)):
            if overlap := text[max(start - offset, 0) : max(end - offset, 0)]:
                lines[line] += escape(re.sub(r"[\r\n]", " ", overlap)) if isinstance(part, str) else part.source
        offset += len(text)
    return [re.sub(r" +((?:</[^<>]*>)*)$", r"\1", line.strip()) for line in lines]

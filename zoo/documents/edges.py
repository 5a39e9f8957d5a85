"""Trimming a passage's edges before it is translated, and restoring them afterwards.

White space and breaks at either end, a bookmark before the first word and a mark round everything have a place that
is certain. So only what lies between them is sent, and `restored` puts them back round its translation.
"""

import unicodedata
from dataclasses import replace

from zoo.text.inline import Edge, Mark, Passage


def inner(passage: Passage) -> Passage:
    """The part of a passage that a translator gets, with the spans and marks that can move."""
    low, high = _bounds(passage.text)
    spans = tuple(replace(span, at=span.at - low) for span in passage.spans if low <= span.at < high)
    marks: list[Mark] = []
    numbers: dict[int | None, int] = {}
    for index, mark in enumerate(passage.marks):
        if _moves(mark, low, high):
            numbers[index] = len(marks)
            start, end = max(mark.start, low) - low, min(mark.end, high) - low
            marks.append(replace(mark, start=start, end=end, parent=numbers.get(mark.parent)))
    return Passage(passage.text[low:high], spans, tuple(marks), passage.key)


def restored(passage: Passage, translation: Passage) -> Passage:
    """A passage's translation, from that of its `inner` part. The passage itself if the words are the same."""
    low, high = _bounds(passage.text)
    if _letters(translation.text) == _letters(passage.text):
        return passage
    growth = len(translation.text) - (high - low)
    spans, marks = iter(translation.spans), iter(translation.marks)

    def fixed(offset: int) -> int:
        return offset + growth if offset >= high else offset

    def moved(mark: Mark, placed: Mark) -> tuple[int, int]:
        start = min(mark.start, low) if placed.start == 0 else placed.start + low
        return start, fixed(max(mark.end, high)) if placed.end == len(translation.text) else placed.end + low

    offsets = [next(spans).at + low if low <= span.at < high else fixed(span.at) for span in passage.spans]
    ranges = [
        moved(mark, next(marks)) if _moves(mark, low, high) else (fixed(mark.start), fixed(mark.end))
        for mark in passage.marks
    ]
    text = passage.text[:low] + translation.text + passage.text[high:]
    return _points_in_order(passage, passage.moved(text, offsets, ranges))


def _points_in_order(passage: Passage, translation: Passage) -> Passage:
    """The translation with its marks round nothing in their first order, so that a range's end follows its start."""
    parents = {mark.parent for mark in passage.marks}
    points = {
        id(translation.marks[index]): mark
        for index, mark in enumerate(passage.marks)
        if mark.start == mark.end and index not in parents
    }
    places = [id(part.mark) for part in translation.parts() if isinstance(part, Edge) and part.opens]
    placed = dict(zip(filter(points.__contains__, places), points.values(), strict=True))
    marks = (
        replace(placed[id(mark)], start=mark.start, end=mark.end, parent=mark.parent) if id(mark) in placed else mark
        for mark in translation.marks
    )
    return replace(translation, marks=tuple(marks))


def _bounds(text: str) -> tuple[int, int]:
    return len(text) - len(text.lstrip()), len(text.rstrip())


def _moves(mark: Mark, low: int, high: int) -> bool:
    return low < mark.start < high or low < mark.end < high


def _letters(text: str) -> str:
    return "".join(unicodedata.normalize("NFC", text).split())

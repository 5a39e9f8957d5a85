"""Putting a passage's marks and spans on its translation.

Marks never reach the model. One round whole sentences or copied text has a certain place. Any other goes round the
unbroken run of words that comes most from inside it and least from outside.
"""

from bisect import bisect_left, bisect_right, insort
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from zoo.text import units
from zoo.text.inline import Passage
from zoo.text.units import Range, Side

_INSIDE = 0.6  # The share of a word that must come from inside a mark. An article in front of a term has less.
_LINKED = 0.3  # The share at which a word is aligned with more than its best counterpart.
_CERTAIN, _BARRED = 10, 1e4


class Links(NamedTuple):
    """A sentence's alignment."""

    source: Side
    """The passage's text, and the sentence's words in it."""
    target: Side
    shares: np.ndarray
    """[target words, source words]. Each row sums to 1."""
    certain: np.ndarray
    """[target words], true for a copied span or a term."""


@dataclass(slots=True)
class Rendered:
    """The translation of `passage.text[start:end]`."""

    start: int
    end: int
    text: str
    parts: Sequence[tuple[int, "Rendered"]] = ()
    """In the source's order, each with its offset in `text`: all that a stretch is made of, or a sentence's spans."""
    links: Links | None = None
    """A sentence has these if a mark starts or ends inside it, or they were asked for."""

    def part_at(self, start: int, end: int) -> tuple[int, "Rendered"] | None:
        """The part that holds all of a range of the source."""
        index = bisect_right(self.parts, start, key=lambda part: part[1].start) - 1
        return self.parts[index] if index >= 0 and end <= self.parts[index][1].end else None


def moved(passage: Passage, whole: Rendered) -> Passage:
    """The passage's translation: the rendered text, with each of the passage's spans and marks in its place."""
    if not (passage.spans or passage.marks):
        return Passage(whole.text)
    children, kept = defaultdict(list), {span.at for span in passage.spans}
    for index, mark in enumerate(passage.marks):
        children[mark.parent].append(index)
    ranges: dict[int | None, Range] = {None: (0, len(whole.text))}
    for parent in (None, *range(len(passage.marks))):
        barred, last = [(-1, ranges[parent][0]), (ranges[parent][1], len(whole.text) + 1)], 0
        # Short marks choose first, since they are the surer. Marks round nothing keep their order.
        for index in sorted(children[parent], key=lambda index: passage.marks[index].end - passage.marks[index].start):
            mark = passage.marks[index]
            if mark.start == mark.end:
                opens = passage.text[: mark.start][-1:].isspace() or passage.text[mark.start - 1 : mark.start] in "([“‘"
                last = max(last, _edge(whole, mark.start, opens))
                ranges[index] = last, last
            else:
                ranges[index] = _with_spaces(passage.text, (mark.start, mark.end), kept, whole, barred)
                insort(barred, ranges[index])
    offsets = [_edge(whole, span.at, opens=True, within=True) for span in passage.spans]
    return passage.moved(whole.text, offsets, [ranges[index] for index in range(len(passage.marks))])


def word_links(rendered: Rendered, offset: int = 0) -> Iterator[tuple[int, int, int, int]]:
    """Aligned words: a start and an end in the passage, and the same in the rendered text, which is at `offset`."""
    if links := rendered.links:
        choices = {(part.start, part.end): (at, part) for at, part in rendered.parts if part.parts}
        best = links.shares >= np.minimum(links.shares.max(1, keepdims=True), _LINKED)
        for row, column in zip(*np.nonzero(best), strict=True):
            start, end = links.target.words[row]
            if choice := choices.get(links.source.words[column]):
                yield from word_links(choice[1], offset + choice[0]) if links.certain[row] else ()
            elif not rendered.text[start:end].isspace():  # A hyphen that had to leave an address.
                yield *links.source.words[column], offset + start, offset + end
    elif rendered.parts:
        for at, part in rendered.parts:
            yield from word_links(part, offset + at)
    else:
        for start, end in units.words(rendered.text):
            yield rendered.start + start, rendered.start + end, offset + start, offset + end


def best_run(scores: np.ndarray) -> Range:
    """The first and the last index of the unbroken run of scores with the highest sum."""
    sums = np.concatenate([[0], scores.cumsum()])
    last = int((sums[1:] - np.minimum.accumulate(sums[:-1])).argmax())
    return last - int(sums[last::-1].argmin()), last


def gap(target: Side, before: np.ndarray, taken: Sequence[Range] = ()) -> Range:
    """The white space, which may be none, that best parts the words by their shares from `before` some place."""
    text, edges = target.text, [0, *(edge for word in target.words for edge in word), len(target.text)]
    gaps = list(zip(edges[::2], edges[1::2], strict=True))

    def fits(start: int, end: int) -> bool:
        """Not inside 3.50 or a term, and not after the full stop."""
        if any(low < start and end < high for low, high in taken):
            return False
        if end == len(text):
            return text[-1:].isalnum() or len(gaps) < 3
        closes = not any(map(str.isalnum, text[end : end + 2]))
        return start < end or not start or closes or bool(units.UNSPACED.search(text, start - 1, end + 1))

    scores = np.concatenate([[0], (2 * before - 1).cumsum()]) - _BARRED * np.array(
        [not fits(*bounds) for bounds in gaps]
    )
    return gaps[int(scores.argmax())]


def touching(words: Sequence[Range], ranges: Sequence[Range]) -> np.ndarray:
    """For each word, whether it overlaps one of the ranges."""
    spans, others = np.array(words, int).reshape(-1, 1, 2), np.array(ranges, int).reshape(1, -1, 2)
    return np.asarray(((spans[..., 0] < others[..., 1]) & (others[..., 0] < spans[..., 1])).any(1))


def _with_spaces(text: str, mark: Range, kept: set[int], whole: Rendered, barred: Sequence[Range]) -> Range:
    """A mark's range in the translation. Its words decide, and it takes in white space where its source does."""
    start, end = mark
    while start < end and text[end - 1].isspace() and end - 1 not in kept:
        end -= 1
    while start < end and text[start].isspace() and start not in kept:
        start += 1
    low, high = _range(whole, start, end, barred) if start < end else (_edge(whole, start, opens=False),) * 2
    before, after = whole.text[max(low - (start - mark[0]), 0) : low], whole.text[high : high + mark[1] - end]
    return low - len(before) + len(before.rstrip()), high + len(after) - len(after.lstrip())


def _range(rendered: Rendered, start: int, end: int, barred: Sequence[Range]) -> Range:
    """Where a range of the source has gone in a rendered text, keeping out of its sorted `barred` ranges."""
    if start <= rendered.start and rendered.end <= end:
        return 0, len(rendered.text)
    if located := rendered.part_at(start, end):
        offset, part = located
        near = barred[max(bisect_left(barred, (offset,)) - 1, 0) : bisect_left(barred, (offset + len(part.text),))]
        low, high = _range(part, start, end, [(a - offset, b - offset) for a, b in near])
        return offset + low, offset + high
    if rendered.links:
        return _words(rendered.links, start, end, barred)
    return _edge(rendered, start, opens=True), _edge(rendered, end, opens=False)


def _words(links: Links, start: int, end: int, barred: Sequence[Range]) -> Range:
    """The run of a sentence's target words for a range of its source."""
    source, target = links.source, links.target
    inside = np.array([2 * (min(end, high) - max(start, low)) >= high - low for low, high in source.words])
    inside = inside if inside.any() else touching(source.words, [(start, end)])
    free, shares = ~touching(target.words, barred), links.shares[:, inside].sum(1)
    word = source.words[int(inside.argmax())] if inside.any() else (start, end)
    is_part = word[0] <= start and end <= word[1] and word != (start, end)
    if is_part:  # In a word that was copied, such as H<sub>2</sub>O<sub>2</sub>, each part keeps its place.
        spelling = source.text[slice(*word)]
        if copies := [row for row, copy in enumerate(target.words) if target.text[slice(*copy)] == spelling]:
            shift = target.words[max(copies, key=lambda row: shares[row])][0] - word[0]
            return start + shift, end + shift
    if not free.any() or not inside.any():
        return (gap(target, links.shares[:, [low < start for low, _ in source.words]].sum(1), barred)[0],) * 2
    first, last = best_run((shares - _INSIDE) * np.where(links.certain, _CERTAIN, 1) - _BARRED * ~free)
    # Attention is unsure of punctuation, so the run begins and ends with it just if the source's does.
    is_word, wordlike = np.array(source.wordlike)[inside], target.wordlike
    while first < last and is_word[0] and not wordlike[first]:
        first += 1
    while first < last and is_word[-1] and not wordlike[last]:
        last -= 1
    if not is_word[0] and wordlike[first] and first and free[first - 1] and not wordlike[first - 1]:
        first -= 1
    if not is_word[-1] and wordlike[last] and last + 1 < len(free) and free[last + 1] and not wordlike[last + 1]:
        last += 1
    low, high = target.words[first][0], target.words[last][1]
    if is_part:  # In another word, such as CO<sub>2</sub>-Ausstoß, it is found by its letters.
        part = source.text[start:end]
        at = target.text.find(part, low, high) if start == word[0] else target.text.rfind(part, low, high)
        return (at, at + len(part)) if at >= 0 else (low, high)
    return low, high


def _edge(rendered: Rendered, at: int, opens: bool, within: bool = False) -> int:
    """Where an offset of the source has gone: before a word if it `opens`, and otherwise after one.

    With `within` it is that of a copied character, which keeps its place in the copy.
    """
    if not within and not rendered.start < at < rendered.end:
        return 0 if at <= rendered.start else len(rendered.text)
    located = rendered.part_at(at, at + 1) if opens else rendered.part_at(at - 1, at)
    if located:
        return located[0] + _edge(located[1], at, opens, within)
    if links := rendered.links:
        before = links.shares[:, [low < at for low, _ in links.source.words]].sum(1)
        return gap(links.target, before)[opens]
    return min(at - rendered.start, len(rendered.text))

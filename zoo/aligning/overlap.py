"""How much more likely a text's words are as the translation of another text than by chance.

A model has put the source into the target's language, so both are bags of character n-grams, which also find a word
in a compound or with another ending. Each n-gram g of one text is copied from the other with the probability
`share`, and otherwise to be drawn from the documents at large:

    evidence = Σ log(1 − share + share · [the other text has g] / (its number of n-grams · p(g)))

An n-gram is copied at most once, so a sentence does not explain both its translation and a similar neighbour.
"""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, count

import numpy as np

from zoo.aligning.lattice import Band, Shape
from zoo.text import units

_GRAM = 4
_UNSEEN = 1000  # How many n-grams of other text a document is taken to come with, since a short one says little.


@dataclass(frozen=True)
class Bags:
    """The n-grams of some texts by their ids. Those of text i are `grams[starts[i]:starts[i + 1]]`."""

    grams: np.ndarray
    starts: np.ndarray
    chance: np.ndarray
    """p(g), for each id."""

    def __len__(self) -> int:
        return len(self.starts) - 1

    def part(self, start: int, end: int) -> "Bags":
        """The texts from `start` to `end`."""
        return Bags(self.between(start, end), self.starts[start : end + 1] - self.starts[start], self.chance)

    def blocks(self, size: int) -> "Bags":
        """Every `size` texts as one. Only n-grams with even ids stay, so each level costs half of the last."""
        kept = np.flatnonzero(self.grams % 2 == 0)
        starts = np.searchsorted(kept, np.append(self.starts[:-1:size], self.starts[-1]))
        return Bags(self.grams[kept] // 2, starts, 2 * self.chance[::2])

    def between(self, start: int, end: int) -> np.ndarray:
        return self.grams[self.starts[start] : self.starts[end]]

    def repeats(self, texts: int) -> np.ndarray:
        """In row k, how often each n-gram has come before, in its own text and the k before that one."""
        places, owners = np.arange(len(self.grams)), np.repeat(np.arange(len(self)), np.diff(self.starts))
        keys = self.grams.astype(np.int64) * len(places)
        ordered = np.sort(keys + places)
        firsts = (self.starts[np.maximum(owners - back, 0)] for back in range(texts))
        own = np.searchsorted(ordered, keys + places)
        return np.array([own - np.searchsorted(ordered, keys + first) for first in firsts], np.int32)


def bags(sources: Sequence[str], drafts: Sequence[str], targets: Sequence[str]) -> tuple[Bags, Bags]:
    """The bags of the sources, which are those of a model's `drafts` of their translations, and of the targets.

    A source's own n-grams count too, where the targets have them: names, numbers and cognates that the model lost.
    """
    ids = defaultdict[str, int](count().__next__)

    @cache
    def of_word(word: str) -> list[int]:
        padded = f" {unicodedata.normalize('NFD', word)} "  # A Hangul syllable is two or three letters.
        return [ids[padded[at : at + _GRAM]] for at in range(max(len(padded) - _GRAM + 1, 1))]

    def of(text: str) -> list[int]:
        return [gram for word in units.folded_words(text) for gram in of_word(word)]

    written, known = [*map(of, targets)], len(ids)
    expected = [*map(of, drafts)]
    for source, grams in zip(sources, expected, strict=True):
        grams += {gram for gram in of(source) if gram < known}.difference(grams)
    flat = [np.fromiter(chain(*side), np.int32) for side in (expected, written)]
    counts = np.bincount(np.concatenate(flat), minlength=len(ids))
    chance = np.maximum(counts, 1) / (counts.sum() + _UNSEEN)
    starts = [np.cumsum([0, *map(len, side)]) for side in (expected, written)]
    return Bags(flat[0], starts[0], chance), Bags(flat[1], starts[1], chance)


def evidence(source: Bags, target: Bags, band: Band, shapes: Sequence[Shape], share: float) -> dict[Shape, np.ndarray]:
    """For a step of each shape into each cell, the mean of the evidence in both directions."""
    rows, columns = band.cells
    turned = band.transposed.index(columns, rows)
    there = _one_way(source, target, band, shapes, share)
    back = _one_way(target, source, band.transposed, [(b, a) for a, b in shapes], share)
    return {shape: (one + other[turned]) / 2 for shape, one, other in zip(shapes, there, back, strict=True)}


def fitted_share(source: Bags, target: Bags, pairs: Sequence[tuple[range, range]], usual: float) -> float:
    """The `share` under which some pairs are likeliest. It is near the `usual` one while they are few."""
    ratios = [np.zeros(0)]
    for sources, targets in pairs:
        sides = source.between(sources.start, sources.stop), target.between(targets.start, targets.stop)
        ratios += [np.isin(a, b) / max(len(b), 1) / source.chance[a] for a, b in (sides, sides[::-1])]
    ratio, share = np.concatenate(ratios), usual
    for _ in range(10):
        share = (np.sum(share * ratio / (1 - share + share * ratio)) + _UNSEEN * usual) / (len(ratio) + _UNSEEN)
    return float(share)


def _one_way(given: Bags, drawn: Bags, band: Band, shapes: Sequence[Shape], share: float) -> Iterator[np.ndarray]:
    """The evidence of the columns' n-grams, given the rows'."""
    cases = sorted({(a, place) for a, b in shapes for place in range(b)})  # A number of rows, and a column's place.
    sizes, places = np.array(cases).T
    wide = Band(np.maximum(band.low - max(b for _, b in shapes), 0), band.high)
    sums = np.zeros((len(cases), wide.starts[-1]), np.float32)
    counts, repeats = np.zeros((sizes.max(), len(given.chance)), np.int32), drawn.repeats(places.max() + 1)
    odds = (share / (1 - share) / given.chance).astype(np.float32)
    for row in range(1, len(given) + 1):
        starts = given.starts[np.maximum(row - np.arange(1, len(counts) + 1), 0)]
        for size, start in enumerate(starts):
            np.add.at(counts[size], given.grams[start : given.starts[row]], np.int32(1))
        ends = drawn.starts[wide.low[row] : wide.high[row]]
        near = ends[0] + np.flatnonzero(counts[-1, drawn.grams[ends[0] : ends[-1]]])
        grams, totals = drawn.grams[near], np.maximum(given.starts[row] - starts, 1)[sizes - 1, None]
        copied = repeats[:, near][places] < counts[:, grams][sizes - 1]
        running = np.zeros((len(cases), len(near) + 1))
        np.cumsum(copied * np.log1p(odds[grams] / totals), 1, out=running[:, 1:])
        gains = np.diff(running[:, np.searchsorted(near, ends)])
        sums[:, wide.starts[row] + 1 : wide.starts[row + 1]] = gains + np.log(1 - share) * np.diff(ends)
        counts[:, given.grams[starts[-1] : given.starts[row]]] = 0
    rows, columns = band.cells
    cells = [wide.index(rows, columns - back) for back in range(places.max() + 1)]
    for a, b in shapes:
        yield np.sum([sums[cases.index((a, place)), cells[b - 1 - place]] for place in range(b)], 0)

"""The likeliest pairs among the sentences of a text and of its translation.

Sentences stay in order, but either side may drop, add, merge or split them. Each possible pair is scored by

- its words: how much of a model's own translation of the source the target has (`overlap`);
- its lengths, which are in nearly the same ratio throughout (Gale and Church 1993);
- its structure: whether the two sides end a passage together, and whether one runs across the end of one.

How far each can be trusted is fitted to the documents themselves, so a weak model or a translation with other
paragraphs needs no setting. Forward-backward then gives each pair's probability. A long document is first aligned in
blocks, and only the cells near that path are searched, so time grows as its length does (Thompson and Koehn 2019).
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from zoo.aligning import overlap
from zoo.aligning.lattice import Band, posteriors
from zoo.aligning.overlap import Bags

_PRIORS = {(1, 1): 0.82, (1, 0): 0.05, (0, 1): 0.05, (2, 1): 0.03, (1, 2): 0.03, (2, 2): 0.004}
_PRIORS |= {(3, 1): 0.004, (1, 3): 0.004, (4, 1): 0.001, (1, 4): 0.001}
_PAIRING = [shape for shape in _PRIORS if all(shape)]
_WORDS = 0.2  # The weight of the words' evidence, whose n-grams overlap and so are far from independent.
_SHARE, _LEAST_SHARE = 0.5, 0.15
_ANY_RATIO = 0.9  # How far the logarithm of a ratio of lengths usually strays between any two sentences.
_SAME_KEY = 10.0  # The evidence for each sentence of a message that has the same key on both sides.
_FEW = 10  # What is usual counts for so many of a document's own pairs.
_ROUNDS, _SAMPLE = 3, 1000
_BLOCK, _MARGIN, _SHORT = 4, 8, 128  # In sentences, or in the blocks of the level below.


class Side(NamedTuple):
    """The sentences of one language, in parts such as documents. A pair stays within one part."""

    bags: Bags
    lengths: np.ndarray
    """For each gap before, between and after the sentences, the bytes up to there."""
    breaks: np.ndarray
    """For each gap, 1 if a passage ends or begins there."""
    parts: np.ndarray
    """For each sentence, the number of its part."""

    def crossed(self, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """How many passages end inside each of some groups of sentences."""
        ended = np.cumsum(self.breaks)
        return ended[np.maximum(ends - 1, 0)] - ended[starts]


class Found(NamedTuple):
    source: range
    target: range
    certainty: float


Score = Callable[[np.ndarray, np.ndarray, np.ndarray, np.ndarray], np.ndarray]
"""From the starts and the ends of some pairs' sources, and those of their targets, to the pairs' evidence."""


def search(source: Side, target: Side, keyed: np.ndarray) -> list[Found]:
    """The pairs that are more likely than not, in order. The sides of a `keyed` part surely belong together."""
    starts = (pairwise(np.searchsorted(side.parts, np.arange(len(keyed) + 1))) for side in (source, target))
    band = Band.chained([_band(source.bags.part(*a), target.bags.part(*b)) for a, b in zip(*starts, strict=True)])
    (rows, columns), found, priors = band.cells, list[Found](), _PRIORS
    share, likeness = 0.0, {}
    for _ in range(_ROUNDS):
        sample = [pair[:2] for pair in found[:: len(found) // _SAMPLE + 1]]
        fitted = max(overlap.fitted_share(source.bags, target.bags, sample, _SHARE), _LEAST_SHARE)
        if abs(fitted - share) > 0.05:  # The words take most of the time.
            words = overlap.evidence(source.bags, target.bags, band, _PAIRING, share := fitted)
        by_length, by_structure = _by_length(source, target, found), _by_structure(source, target, found)
        scores = {shape: np.full(len(rows), np.log(prior), np.float32) for shape, prior in priors.items()}
        for a, b in _PAIRING:
            edges = np.maximum(rows - a, 0), rows, np.maximum(columns - b, 0), columns
            part = source.parts[edges[0]]
            within = (part == [source.parts[rows - 1], target.parts[edges[2]], target.parts[columns - 1]]).all(0)
            likeness[a, b] = _WORDS * words[a, b] + by_length(*edges) + _SAME_KEY * (a + b) * keyed[part]
            scores[a, b] += np.where(within, likeness[a, b] + by_structure(*edges), -np.inf)
        found, counts, support = [], {}, np.zeros(len(keyed))
        for (a, b), certainty in posteriors(band, scores):
            counts[a, b] = certainty.sum() + 3 * _FEW * _PRIORS[a, b]
            for cell in np.flatnonzero(certainty > 0.5) if a and b else ():
                i, j = int(rows[cell]), int(columns[cell])
                found.append(Found(range(i - a, i), range(j - b, j), min(float(certainty[cell]), 1.0)))
                support[source.parts[i - 1]] += likeness[a, b][cell]
        found.sort(key=lambda pair: pair.source.start)
        paired = _edges(found).reshape(2, 2, len(found))
        for shape, side, (first, last) in zip(((1, 0), (0, 1)), (source, target), paired, strict=True):
            gaps = np.append(first, len(side.parts)) - np.append(0, last)  # A missing chapter says little of the rest.
            counts[shape] = max(counts[shape] - gaps[gaps > _FEW].sum(), 1)
        priors = {shape: count / sum(counts.values()) for shape, count in counts.items()}
    # Unrelated documents have a likeliest way too, but its pairs are no more alike than the best of so many.
    related = support > np.log(np.bincount(source.parts) * np.bincount(target.parts))
    return [pair for pair in found if related[source.parts[pair.source.start]]]


def _band(source: Bags, target: Bags) -> Band:
    """The cells worth searching: all of a short document's, or else those near the alignment of its blocks."""
    if min(len(source), len(target)) <= 2 * _MARGIN or max(len(source), len(target)) <= _SHORT:
        return Band.whole(len(source), len(target))
    blocks = source.blocks(_BLOCK), target.blocks(_BLOCK)
    rows, columns = (band := _band(*blocks)).cells
    sizes = np.diff(blocks[0].starts, prepend=0)[rows] + np.diff(blocks[1].starts, prepend=0)[columns]
    real = (rows > 0) & (columns > 0)
    words = real * overlap.evidence(*blocks, band, [(1, 1)], _SHARE)[1, 1] / np.maximum(sizes, 1)
    words -= (np.bincount(rows, words) / np.maximum(np.bincount(rows, real), 1))[rows]
    # Blocks do not end at the same places, so a path collects the likeness of every cell that it passes, and all paths
    # pass as many. The weights are so large that one stands out.
    weights = 100 * real * words / (words[real].std() + 1e-9)
    path = sum(share for _, share in posteriors(band, {(1, 0): weights, (0, 1): weights})) > 0.5
    down, across = (
        np.minimum([0, *(_BLOCK * cells[path]), len(side)], len(side))
        for cells, side in ((rows, source), (columns, target))
    )
    return Band.along(down, across, _MARGIN)


def _edges(found: Sequence[Found]) -> np.ndarray:
    return np.array([(a.start, a.stop, b.start, b.stop) for a, b, _ in found], int).reshape(-1, 4).T


def _by_length(source: Side, target: Side, found: Sequence[Found]) -> Score:
    """The evidence of a ratio of lengths. Its logarithm has Laplace's distribution, which is wider for short pairs."""

    def measured(a: np.ndarray, b: np.ndarray, c: np.ndarray, d: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        read, written = source.lengths[b] - source.lengths[a] + 2, target.lengths[d] - target.lengths[c] + 2
        return np.log(written / read), np.sqrt(0.01 + 2 / (read + written))

    ratios, spreads = measured(*_edges(found))
    means, count = [side.lengths[-1] / len(side.parts) for side in (source, target)], len(source.parts)
    usual = (ratios.sum() + 3 * np.log(means[1] / means[0]) * count / (count + _FEW)) / (len(ratios) + 3)
    noise = (np.sum(np.abs(ratios - usual) / spreads) + _FEW) / (len(ratios) + _FEW)

    def score(*edges: np.ndarray) -> np.ndarray:
        ratio, spread = measured(*edges)
        off, scale = np.abs(ratio - usual), noise * spread
        return np.logaddexp(np.log(_ANY_RATIO / scale) - off / scale + off / _ANY_RATIO, -6)

    return score


def _by_structure(source: Side, target: Side, found: Sequence[Found]) -> Score:
    """The evidence of where passages end: at a pair's edges, on both sides or on neither, and seldom inside it."""
    a, b, c, d = _edges(found)
    shares = [side.breaks.sum() / (len(side.breaks) + 1) for side in (source, target)]
    chances = [np.array([1 - share, share]) for share in shares]
    seen = _FEW * (0.4 * np.diag(chances[0] + chances[1]) + 0.2 * np.outer(*chances))
    np.add.at(seen, (source.breaks[b], target.breaks[d]), 1)
    agreement = np.log(seen / seen.sum() / np.outer(*chances))
    rates = [
        (side.crossed(starts, ends).sum() + 0.3 * share) / (np.sum(ends - starts - 1) + 1)
        for side, starts, ends, share in zip((source, target), (a, c), (b, d), shares, strict=True)
    ]

    def score(a: np.ndarray, b: np.ndarray, c: np.ndarray, d: np.ndarray) -> np.ndarray:
        total = (agreement[source.breaks[a], target.breaks[c]] + agreement[source.breaks[b], target.breaks[d]]) / 2
        for side, starts, ends, rate, share in zip((source, target), (a, c), (b, d), rates, shares, strict=True):
            crossed = side.crossed(starts, ends)
            total += crossed * np.log(rate / share) + (ends - starts - 1 - crossed) * np.log((1 - rate) / (1 - share))
        return total

    return score

"""Pairing the passages and the sentences of a document with those of its translation.

Sentences stay in order, but either side may drop, add, merge or split them. Each possible pair is scored by

- its words: how much of a model's own translation of the source the target has (`overlap`);
- its lengths, which are in nearly the same ratio throughout (Gale and Church 1993);
- its structure: whether the two sides end a passage together, and whether one runs across the end of one.

How far each can be trusted is fitted to the documents themselves, so a weak model or a translation with other
paragraphs needs no setting. Forward-backward then gives each pair's probability. A long document is first aligned in
blocks, and only the cells near that path are searched, so time grows as its length does (Thompson and Koehn 2019).
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

import numpy as np

from zoo.aligning import overlap
from zoo.aligning.lattice import Band, Shape, posteriors
from zoo.aligning.overlap import Bags
from zoo.corpora.base import Pair
from zoo.text import languages, segments, units
from zoo.text.inline import STOP, Passage
from zoo.text.lines import normalize

SURE = 0.7
"""The certainty from which a pair is worth keeping."""

_PRIORS = {(1, 1): 0.82, (1, 0): 0.05, (0, 1): 0.05, (2, 1): 0.03, (1, 2): 0.03, (2, 2): 0.004}
_PRIORS |= {(3, 1): 0.004, (1, 3): 0.004, (4, 1): 0.001, (1, 4): 0.001}
_PAIRING = [shape for shape in _PRIORS if all(shape)]
_WORDS = 0.25  # The weight of the words' evidence, whose n-grams overlap and so are far from independent.
_SHARE, _LEAST_SHARE = 0.5, 0.15
_NOISE, _CHANCE = 6.0, 0.9  # The variance of a log ratio of lengths: of true pairs times their length, and of any two.
_FEW = 10  # What is usual counts for so many pairs.
_ROUNDS = 3
_BLOCK, _MARGIN, _SMALL = 4, 8, 64
_SAME_KEY = 20.0
_STRETCH = re.compile(f"[^{STOP}]+")


class Sentence(NamedTuple):
    """A stretch of the text of the passage with this index, and what a person is shown for it."""

    passage: int
    start: int
    end: int
    text: str


class SentencePair(NamedTuple):
    """One sentence or a few, and their translation. `certainty` is above 0.5, and at most 1."""

    source: Sequence[Sentence]
    target: Sequence[Sentence]
    certainty: float


class PassagePair(NamedTuple):
    """The indices of one passage or a few, and of their translation."""

    source: Sequence[int]
    target: Sequence[int]
    certainty: float
    """That of the surest pair of sentences in them."""
    complete: bool
    """Whether every sentence of both sides is in a pair."""


@dataclass
class Alignment:
    """Every sentence of a document and of its translation, and those pairs of them that are more likely than not."""

    source: list[Sentence]
    target: list[Sentence]
    sentences: list[SentencePair] = field(default_factory=list)

    @property
    def passages(self) -> list[PassagePair]:
        """The smallest groups of passages that no pair of sentences leads out of."""
        groups: list[list[SentencePair]] = []
        for pair in self.sentences:
            if groups and any(groups[-1][-1][side][-1].passage == pair[side][0].passage for side in (0, 1)):
                groups[-1].append(pair)
            else:
                groups.append([pair])
        sizes = [Counter(sentence.passage for sentence in side) for side in (self.source, self.target)]
        pairs = []
        for group in groups:
            held = [Counter(sentence.passage for pair in group for sentence in pair[side]) for side in (0, 1)]
            complete = all(sizes[side][index] == number for side in (0, 1) for index, number in held[side].items())
            pairs.append(PassagePair([*held[0]], [*held[1]], max(pair.certainty for pair in group), complete))
        return pairs


def align(
    documents: Sequence[tuple[Sequence[Passage], Sequence[Passage]]],
    pair: Pair,
    translate: Callable[[list[str]], Sequence[str]],
) -> list[Alignment]:
    """The alignment of each document's passages with those of its translation. Short ones gain by coming together.

    `translate` is called once, with the source's sentences. Messages that all have keys are paired by those.
    """
    alignments = [Alignment(_sentences(a, pair.source), _sentences(b, pair.target)) for a, b in documents]
    parts = [part for sides, alignment in zip(documents, alignments, strict=True) for part in _parts(alignment, *sides)]
    if not parts:
        return alignments
    source, target = _Side([part.source for part in parts]), _Side([part.target for part in parts])
    distinct = list(dict.fromkeys(source.texts))
    drafts = dict(zip(distinct, translate(distinct), strict=True))
    bags = overlap.bags(source.texts, [drafts[text] for text in source.texts], target.texts)
    for sources, targets, certainty in _search(source, target, bags, np.array([part.keyed for part in parts])):
        found = source.sentences[sources.start : sources.stop], target.sentences[targets.start : targets.stop]
        parts[source.parts[sources.start]].alignment.sentences.append(SentencePair(*found, certainty))
    return alignments


def text_of(sentences: Sequence[Sentence], language: str) -> str:
    """One side of a pair."""
    return languages.sentence_gap(language).join(sentence.text for sentence in sentences)


def _sentences(passages: Sequence[Passage], language: str) -> list[Sentence]:
    sentences = []
    for index, passage in enumerate(passages):
        for stretch in _STRETCH.finditer(passage.text):
            normal, offsets = units.normalized(stretch[0])
            for low, high in segments.sentence_ranges(normal, language):
                if units.has_letters(normal[low:high]):
                    start, end = stretch.start() + offsets[low], stretch.start() + offsets[high]
                    sentences.append(Sentence(index, start, end, normalize(passage.readable(start, end))))
    return sentences


class _Part(NamedTuple):
    """Sentences that are paired only among themselves: a document's, or a message's."""

    alignment: Alignment
    source: list[Sentence]
    target: list[Sentence]
    keyed: bool = False


def _parts(alignment: Alignment, source: Sequence[Passage], target: Sequence[Passage]) -> Iterator[_Part]:
    keys = [{passage.key for passage in side} - {""} for side in (source, target)]
    if keys[0] & keys[1] and [*map(len, keys)] == [len(source), len(target)]:
        written = {key: [*group] for key, group in groupby(alignment.target, lambda s: target[s.passage].key)}
        for key, group in groupby(alignment.source, lambda s: source[s.passage].key):
            if key in written:
                yield _Part(alignment, [*group], written[key], keyed=True)
    elif alignment.source and alignment.target:
        yield _Part(alignment, alignment.source, alignment.target)


class _Side:
    """The sentences of all the parts in one row. An array of sums has a place for each gap between two."""

    def __init__(self, parts: Sequence[list[Sentence]]) -> None:
        self.sentences = [sentence for part in parts for sentence in part]
        self.texts = [sentence.text for sentence in self.sentences]
        self.starts = np.cumsum([0, *map(len, parts)])
        self.parts = np.repeat(np.arange(len(parts)), np.diff(self.starts))
        self.lengths = np.cumsum([0, *(len(text.encode(errors="replace")) for text in self.texts)])
        self.breaks = np.append(np.diff([sentence.passage for sentence in self.sentences], prepend=-1) != 0, True)
        self.breaks[self.starts] = True
        self.broken = np.cumsum(self.breaks)


class _Found(NamedTuple):
    source: range
    target: range
    certainty: float


def _search(source: _Side, target: _Side, bags: tuple[Bags, Bags], keyed: np.ndarray) -> list[_Found]:
    """The pairs that are more likely than not, in order, after fitting the scores to those of the round before."""
    bounds = zip(source.starts, source.starts[1:], target.starts, target.starts[1:], strict=False)
    band = Band.chained([_band(bags[0].part(a, b), bags[1].part(c, d)) for a, b, c, d in bounds])
    (rows, columns), found = band.cells, list[_Found]()
    priors = _PRIORS
    for _ in range(_ROUNDS):
        share = max(overlap.fitted_share(*bags, [pair[:2] for pair in found[:: len(found) // 1000 + 1]], _SHARE), _LEAST_SHARE)
        words = overlap.evidence(*bags, band, _PAIRING, share)
        lengths, structure = _by_length(source, target, found), _by_structure(source, target, found)
        scores = {shape: np.full(len(rows), np.log(prior), np.float32) for shape, prior in priors.items()}
        for a, b in _PAIRING:
            steps = np.maximum(rows - a, 0), rows, np.maximum(columns - b, 0), columns
            part = source.parts[steps[0]]
            within = (part == source.parts[rows - 1]) & (part == target.parts[steps[2]]) & (part == target.parts[columns - 1])
            words[a, b] = _WORDS * words[a, b] + lengths(*steps) + _SAME_KEY * keyed[part] * (a + b) / 2
            scores[a, b] += np.where(within, words[a, b] + structure(*steps), -np.inf)
        found, counts, support = [], {}, np.zeros(len(keyed))
        for (a, b), certainty in posteriors(band, scores):
            counts[a, b] = certainty.sum()
            for cell in np.flatnonzero(certainty > 0.5) if a and b else ():
                i, j = int(rows[cell]), int(columns[cell])
                found.append(_Found(range(i - a, i), range(j - b, j), min(float(certainty[cell]), 1.0)))
                support[source.parts[i - 1]] += words[a, b][cell]
        found.sort(key=lambda pair: pair.source.start)
        priors = {shape: (counts[shape] + 3 * _FEW * _PRIORS[shape]) / (sum(counts.values()) + 3 * _FEW) for shape in counts}
    # Even between unrelated documents some way is the likeliest. Its pairs are no more alike than any two sentences.
    return [pair for pair in found if support[source.parts[pair.source.start]] > 0]


def _band(source: Bags, target: Bags) -> Band:
    """The cells worth searching: all of a short document's, or else those near the alignment of blocks of its texts."""
    if min(len(source), len(target)) <= _SMALL:
        return Band.whole(len(source), len(target))
    blocks = source.part(0, len(source), _BLOCK), target.part(0, len(target), _BLOCK)
    rows, columns = (band := _band(*blocks)).cells
    words = overlap.evidence(*blocks, band, [(1, 1)], _SHARE)[1, 1]
    sizes = np.diff(blocks[0].starts, prepend=0)[rows] + np.diff(blocks[1].starts, prepend=0)[columns]
    words = np.where(real := (rows > 0) & (columns > 0), words / np.maximum(sizes, 1), 0)
    words -= (np.bincount(rows, words) / np.maximum(np.bincount(rows, real), 1))[rows]
    scores = {(1, 1): 100 * words / (words.std() + 1e-9) + 50, (1, 0): 0 * words, (0, 1): 0 * words}
    path = dict(posteriors(band, scores))[1, 1] > 0.5
    ends = [np.concatenate([[0], np.minimum(_BLOCK * cells[path], len(side)), [len(side)]]) for cells, side in ((rows, source), (columns, target))]
    return Band.along(*ends, _MARGIN)


_Score = Callable[[np.ndarray, np.ndarray, np.ndarray, np.ndarray], np.ndarray]
"""From the starts and ends of some pairs' sources, and of their targets, to their log-weights."""


def _edges(found: Sequence[_Found]) -> np.ndarray:
    return np.array([(a.start, a.stop, b.start, b.stop) for a, b, _ in found], int).reshape(-1, 4).T


def _by_length(source: _Side, target: _Side, found: Sequence[_Found]) -> _Score:
    """How much likelier a ratio of lengths is in a true pair than by chance. Its logarithm has Laplace's distribution."""

    def measured(a: np.ndarray, b: np.ndarray, c: np.ndarray, d: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        read, written = source.lengths[b] - source.lengths[a] + 2, target.lengths[d] - target.lengths[c] + 2
        return np.log(written / read), np.sqrt(0.01 + 2 / (read + written))

    ratios, spreads = measured(*_edges(found))
    typical = np.log(target.lengths[-1] / len(target.texts) / (source.lengths[-1] / len(source.texts)))
    usual = (ratios.sum() + 3 * typical * len(source.texts) / (len(source.texts) + _FEW)) / (len(ratios) + 3)
    noise = (np.sum(np.abs(ratios - usual) / spreads) + _FEW) / (len(ratios) + _FEW)

    def score(*edges: np.ndarray) -> np.ndarray:
        ratio, spread = measured(*edges)
        off = np.abs(ratio - usual)
        return np.logaddexp(np.log(_CHANCE / (noise * spread)) - off / (noise * spread) + off / _CHANCE, -6)

    return score


def _by_structure(source: _Side, target: _Side, found: Sequence[_Found]) -> _Score:
    """How much likelier than by chance both sides of a true pair end a passage or go on, and a cost for crossing an end."""
    a, b, c, d = _edges(found)
    chance = [np.array([1 - (share := (side.breaks[1:].sum() + 1) / (len(side.texts) + 2)), share]) for side in (source, target)]
    seen = _FEW * (np.diag(chance[0] + chance[1]) / 2 * 0.8 + 0.2 * np.outer(*chance))
    np.add.at(seen, (source.breaks[b].astype(int), target.breaks[d].astype(int)), 1)
    agreement = np.log(seen / seen.sum() / np.outer(*chance))
    crossing = []
    for side, start, end, (_, share) in ((source, a, b, chance[0]), (target, c, d, chance[1])):
        crossed, joins = np.sum(side.broken[end - 1] - side.broken[start]), np.sum(end - start - 1)
        rate = (crossed + 0.3 * share) / (joins + 1)
        crossing.append((np.log(rate / share), np.log((1 - rate) / (1 - share))))

    def score(a: np.ndarray, b: np.ndarray, c: np.ndarray, d: np.ndarray) -> np.ndarray:
        total = sum(agreement[source.breaks[i].astype(int), target.breaks[j].astype(int)] for i, j in ((a, c), (b, d))) / 2
        for side, start, end, (across, inside) in ((source, a, b, crossing[0]), (target, c, d, crossing[1])):
            crossed = side.broken[np.maximum(end - 1, 0)] - side.broken[start]
            total = total + crossed * across + (end - start - 1 - crossed) * inside
        return np.asarray(total)

    return score

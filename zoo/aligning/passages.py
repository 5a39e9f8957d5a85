"""Pairing the passages and the sentences of a document with those of its translation. `search` has the method."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

import numpy as np

from zoo.aligning import overlap
from zoo.aligning.search import Side, search
from zoo.corpora.base import Pair
from zoo.text import languages, segments, units
from zoo.text.inline import STOP, Passage
from zoo.text.lines import normalize

SURE = 0.7
"""The certainty from which a pair is worth keeping."""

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

    @property
    def sides(self) -> tuple[Sequence[Sentence], Sequence[Sentence]]:
        return self.source, self.target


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
            if groups and any(groups[-1][-1].sides[side][-1].passage == pair.sides[side][0].passage for side in (0, 1)):
                groups[-1].append(pair)
            else:
                groups.append([pair])
        sizes = [Counter(sentence.passage for sentence in side) for side in (self.source, self.target)]
        pairs = []
        for group in groups:
            held = [Counter(sentence.passage for pair in group for sentence in pair.sides[side]) for side in (0, 1)]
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
    source, target = [s for part in parts for s in part.source], [s for part in parts for s in part.target]
    texts = [sentence.text for sentence in source]
    drafts = dict(zip(distinct := [*dict.fromkeys(texts)], translate(distinct), strict=True))
    bags = overlap.bags(texts, [drafts[text] for text in texts], [sentence.text for sentence in target])
    sides = _side([part.source for part in parts], bags[0]), _side([part.target for part in parts], bags[1])
    for sources, targets, certainty in search(*sides, np.array([part.keyed for part in parts])):
        aligned = SentencePair(source[sources.start : sources.stop], target[targets.start : targets.stop], certainty)
        parts[sides[0].parts[sources.start]].alignment.sentences.append(aligned)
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
                    sentences.append(Sentence(index, start, end, normalize(passage.readable(start, end, " "))))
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


def _side(parts: Sequence[list[Sentence]], bags: overlap.Bags) -> Side:
    sentences = [sentence for part in parts for sentence in part]
    starts = np.cumsum([0, *map(len, parts)])
    breaks = np.diff([sentence.passage for sentence in sentences], prepend=-1, append=-1) != 0
    breaks[starts] = True
    lengths = np.cumsum([0, *(len(sentence.text.encode(errors="replace")) for sentence in sentences)])
    return Side(bags, lengths, breaks.astype(int), np.repeat(np.arange(len(parts)), np.diff(starts)))

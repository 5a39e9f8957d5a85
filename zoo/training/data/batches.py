"""Examples grouped by length into padded batches, each built only when it is asked for."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from typing import overload

import numpy as np

from zoo.text.tokenizers.tokenizer import Tokenizer
from zoo.training.data.noise import Noise
from zoo.training.data.store import Ragged, Store


@dataclass(frozen=True)
class Batch:
    """A training batch, as arrays of int64. Sentences have the end id but no start id, and padding on the right."""

    source: np.ndarray  # [batch, source length]
    target: np.ndarray  # [batch, target length]
    source_lengths: np.ndarray  # [batch]
    target_lengths: np.ndarray  # [batch]
    language: np.ndarray | None  # [batch], the id of the target language's tag
    forced: np.ndarray | None = None  # [batch, n], what the decoder reads in place of the start id

    def __len__(self) -> int:
        return len(self.target)

    @property
    def tokens(self) -> int:
        """How many tokens the loss is summed over."""
        return int(self.target_lengths.sum())

    def split(self, count: int) -> list["Batch"]:
        """The rows dealt out into `count` batches, or one for each row if there are fewer."""
        return [self._rows(slice(first, None, count)) for first in range(min(count, len(self)))]

    def _rows(self, rows: slice) -> "Batch":
        source_lengths, target_lengths = self.source_lengths[rows], self.target_lengths[rows]
        source, target = self.source[rows, : source_lengths.max()], self.target[rows, : target_lengths.max()]
        language, forced = (None if ids is None else ids[rows] for ids in (self.language, self.forced))
        return Batch(source, target, source_lengths, target_lengths, language, forced)


class Sentences:
    """Tokenized sentences with their languages, from which batches are made.

    An example is the numbers of a source and a target sentence. A copy has the same number twice.
    """

    def __init__(
        self, store: Store, languages: Sequence[str], language_of: np.ndarray, tokenizer: Tokenizer, max_length: int
    ) -> None:
        self._store, self._language_of, self._config = store, language_of, tokenizer.config
        self.max_length, self._noise = max_length, Noise(tokenizer)
        self._languages, self._synthetic = len(languages), np.zeros(len(language_of) // 2, bool)
        openings, closings = zip(*(tokenizer.frame(to, from_) for from_ in languages for to in languages), strict=True)
        self._openings = Store(Ragged.of([*openings, *([*ids, self._config.start] for ids in openings)]))
        self._closings = Store(Ragged.of(closings * 2))
        tags = [tokenizer.tag(to) for to in languages]  # A language that is a target only in reversed batches has none.
        self._tags = np.array([self._config.pad if n is None else n for n in tags]) if self._config.tags else None
        forced = [tokenizer.forced(to) for to in languages]
        self._forced = np.array([ids or max(forced, key=len) for ids in forced]) if any(forced) else None

    def mark_synthetic(self, rows: np.ndarray) -> None:
        """Have these rows' sources open with the start id, which every vocabulary has and no other source holds."""
        self._synthetic[rows] = True

    def lengths(self, examples: np.ndarray) -> np.ndarray:
        """The lengths [example, side] that a batch gives these examples: with the tags or prefix, and the end."""
        lengths, frames = self._store.lengths[examples], self._frames(examples)
        lengths[:, 0] += self._openings.lengths[frames] + self._closings.lengths[frames]
        lengths[:, 1] += 1
        return lengths

    def _frames(self, examples: np.ndarray) -> np.ndarray:
        """The number of each example's opening and closing, which depend on its direction and its mark."""
        sources, targets = examples.T
        marked = self._synthetic[targets // 2] & (targets % 2 == 1)
        return (marked * np.int32(self._languages) + self._language_of[sources]) * self._languages + self._language_of[
            targets
        ]

    def fit(self, examples: np.ndarray) -> np.ndarray:
        return np.maximum(*self.lengths(examples).T) <= self.max_length

    def pieces(self, sentences: np.ndarray) -> np.ndarray:
        """A bool for each id: whether these sentences hold it."""
        used = np.zeros(self._config.size, bool)
        for first in range(0, len(sentences), 10_000):
            used[self._store.take(sentences[first : first + 10_000]).ids] = True
            self._store.release()
        return used

    def batch(self, examples: np.ndarray, split: float, rng: np.random.Generator) -> Batch:
        sources, targets = examples.T
        source, target = self._store.take(sources), self._store.take(targets)
        self._store.release()
        languages, frames = self._language_of[targets], self._frames(examples)
        opening, closing = self._openings.take(frames), self._closings.take(frames)
        if (copies := sources == targets).any():
            source = self._noise.scramble(source, copies, rng)
        if split:
            # Twice the mean growth is allowed, or one unlucky sentence would widen the whole batch.
            longest = max((source.lengths + opening.lengths).max(), target.lengths.max())
            room = np.minimum(longest + int(np.ceil(2 * split * longest)), self.max_length - 1)
            source = self._noise.split(source, split, room + 1 - opening.lengths - closing.lengths, rng)
            target = self._noise.split(target, split, room, rng)
        source_ids, source_lengths = self._pad(opening, source, closing)
        target_ids, target_lengths = self._pad(target, Ragged.of([[self._config.end]] * len(targets)))
        tags, forced = (None if ids is None else ids[languages] for ids in (self._tags, self._forced))
        return Batch(source_ids, target_ids, source_lengths, target_lengths, tags, forced)

    def _pad(self, *parts: Ragged) -> tuple[np.ndarray, np.ndarray]:
        """Each sentence's parts in a row, padded, and the rows' lengths."""
        lengths = np.sum([part.lengths for part in parts], 0)
        padded = np.full((len(lengths), lengths.max()), self._config.pad, np.int64)
        columns, filled = np.arange(padded.shape[1]), np.zeros((len(lengths), 1), np.int64)
        for part in parts:
            start, filled = filled, filled + part.lengths[:, None]
            padded[(start <= columns) & (columns < filled)] = part.ids
        return padded, lengths


class Batches(Sequence[Batch]):
    """Shuffled batches of at most `tokens` padded tokens on the longer side, or of one example. `key` is the seed."""

    def __init__(
        self, sentences: Sentences, examples: np.ndarray, tokens: int, key: tuple[int, ...], split: float = 0.0
    ) -> None:
        self._sentences, self._key, self._split = sentences, key, split
        rng = np.random.default_rng([*key, 0])
        examples = examples[rng.permutation(len(examples))]
        source, target = sentences.lengths(examples).T
        longer = np.maximum(source, target)
        # Sort by the longer side, then by the difference. That runs up and down in turn, so that a batch which
        # spans two lengths still holds examples of one shape.
        direction = 1 - 2 * ((longer + int(rng.integers(2))) % 2)
        order = np.lexsort((direction * (source - target), -longer))
        self._examples, longer = examples[order], longer[order]
        self._bounds = [0]
        while (start := self._bounds[-1]) < len(order):
            self._bounds.append(start + max(tokens // int(longer[start]), 1))
        self._order = rng.permutation(len(self._bounds) - 1)

    def __len__(self) -> int:
        return len(self._order)

    def __iter__(self) -> Iterator[Batch]:
        return (self[index] for index in range(len(self)))

    @overload
    def __getitem__(self, index: int) -> Batch: ...
    @overload
    def __getitem__(self, index: slice) -> "Batches": ...
    def __getitem__(self, index: int | slice) -> "Batch | Batches":
        if isinstance(index, slice):
            view = copy(self)
            view._order = self._order[index]
            return view
        number = int(self._order[index])
        examples = self._examples[self._bounds[number] : self._bounds[number + 1]]
        return self._sentences.batch(examples, self._split, np.random.default_rng([*self._key, 1 + number]))

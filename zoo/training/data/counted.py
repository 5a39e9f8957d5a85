"""A text as one array of ids, for a model that counts. The text itself waits in a file, never in memory."""

import hashlib
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import IO

import numpy as np

from zoo.text.tokenizers.tokenizer import Tokenizer
from zoo.text.tokenizers.words import Words
from zoo.training.data.preparation import LONGEST_SAMPLE, VOCABULARY_SAMPLE

_CHUNK = 1 << 20  # Bytes of text at a time.


class Text:
    def __init__(self, file: IO[bytes], sentences: Iterable[str]) -> None:
        self._file, self.count, whole = file, 0, hashlib.sha256()
        for sentence in sentences:
            file.write(line := sentence.encode() + b"\n")
            whole.update(line)
            self.count += 1
        self.fingerprint = whole.hexdigest()[:16]

    def words(self, most: int | None) -> Words:
        """A vocabulary of the text's commonest words, with at most `most` tokens, the three special ones included."""
        counts: Counter[str] = Counter()
        for chunk in self._chunks():
            counts.update(" ".join(chunk).split())
        return Words.of(word for word, _ in counts.most_common(most and most - 3))

    def pieces(self, size: int) -> Tokenizer:
        """A vocabulary of up to `size` pieces, learned from an even sample of the text."""
        sample = islice(chain.from_iterable(self._chunks()), None, None, -(-self.count // VOCABULARY_SAMPLE))
        return Tokenizer.learn(list(dict.fromkeys(sentence[: LONGEST_SAMPLE // 4] for sentence in sample)), size)

    def ids(self, tokenizer: Tokenizer) -> tuple[np.ndarray, np.ndarray]:
        """The sentences' ids end to end, with no start or end, and how many each has."""
        ids, lengths = array("i"), array("i")
        for chunk in self._chunks():
            for row in tokenizer.encode_target(chunk):
                ids.fromlist(row[:-1])
                lengths.append(len(row) - 1)
        return np.frombuffer(ids, np.intc), np.frombuffer(lengths, np.intc)

    def _chunks(self) -> Iterator[list[str]]:
        self._file.seek(0)
        while lines := self._file.readlines(_CHUNK):
            yield [line[:-1].decode() for line in lines]

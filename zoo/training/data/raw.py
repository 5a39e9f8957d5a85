"""The corpora, read once: their text in a temporary file, and a few numbers for each sentence in memory.

Pairs are numbered through all corpora as rows. Row r holds sentence 2r, its source, and sentence 2r + 1, its target.
"""

import hashlib
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, islice
from typing import IO

import numpy as np

from zoo.corpora import Corpus, Pair, Tagged


@dataclass(frozen=True)
class Part:
    """The rows that one corpus gave for one language pair."""

    name: str
    corpus: int
    pair: Pair
    rows: slice
    synthetic: bool


def digest(sentence: bytes) -> bytes:
    return hashlib.blake2b(sentence, digest_size=8).digest()


class RawText:
    """The untokenized rows of all corpora, which wait in `file`. `served` is (number, corpus, pair) for each part."""

    def __init__(self, file: IO[bytes], served: Sequence[tuple[int, Corpus, Pair]]) -> None:
        self._file = file
        self.parts: list[Part] = []
        sizes, digests, tagged, whole = array("i"), bytearray(), bytearray(), hashlib.sha256()
        for number, corpus, pair in served:
            first = len(sizes) // 2
            whole.update(f"{pair}\n".encode())
            for row in corpus.read(pair):
                left, right = row[0].encode(), row[1].encode()
                tagged.append(isinstance(row, Tagged))
                line = b"%b\t%b\n" % (left, right)  # Normalized text has neither tabs nor line breaks.
                file.write(line)
                whole.update(b"\t" * tagged[-1] + line)
                sizes.extend((len(left), len(right)))
                digests += digest(left) + digest(right)
            self.parts.append(Part(corpus.name, number, pair, slice(first, len(sizes) // 2), corpus.synthetic))
        self.tagged = np.frombuffer(tagged, bool)  # [row]
        self.fingerprint = whole.hexdigest()
        self.sizes = np.frombuffer(sizes, np.intc).reshape(-1, 2)  # [row, side], in bytes of UTF-8
        self.digests = np.frombuffer(digests, np.uint64).reshape(-1, 2)  # [row, side]

    def __len__(self) -> int:
        return len(self.sizes)

    def chunks(self, size: int) -> Iterator[tuple[Pair, list[tuple[str, str]]]]:
        """The source and target text of all rows, in lists of up to `size`, each after its language pair."""
        self._file.seek(0)
        for part in self.parts:
            lines = islice(self._file, part.rows.stop - part.rows.start)
            while chunk := [_sides(line) for line in islice(lines, size)]:
                yield part.pair, chunk

    def texts(self, rows: np.ndarray) -> dict[int, tuple[str, str]]:
        """The source and target text of these rows, by row number, in rising order."""
        rows = np.unique(rows)
        wanted = np.zeros(rows.max(initial=0) + 1, bool)
        wanted[rows] = True
        self._file.seek(0)
        return dict(zip(rows.tolist(), map(_sides, compress(self._file, wanted.tobytes())), strict=True))


def _sides(line: bytes) -> tuple[str, str]:
    source, target = line[:-1].decode().split("\t")
    return source, target

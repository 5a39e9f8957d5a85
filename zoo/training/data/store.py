"""Tokenized sentences, end to end in one array, which for the training data is a memory-mapped file.

Tags and end ids are not stored. Batches add them, so that a sentence can serve as a source or as a target.
Only a prompt is stored with its source.
"""

import hashlib
import mmap
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from filelock import FileLock

from zoo.corpora import Pair
from zoo.corpora.monolingual import Alone
from zoo.files import replacing
from zoo.text.tokenizers.tokenizer import Tokenizer
from zoo.training.data.raw import RawText

_CHUNK = 10_000
_RESIDENT = 64 << 20  # A larger file is not left in the process's memory between batches.
_MAPPED: "WeakKeyDictionary[Store, Path]" = WeakKeyDictionary()  # Each store that maps a file, with its cache.


class Ragged(NamedTuple):
    """Sentences of different lengths, end to end."""

    ids: np.ndarray  # [token]
    lengths: np.ndarray  # [sentence]

    @classmethod
    def of(cls, sentences: Sequence[Sequence[int]]) -> "Ragged":
        lengths = np.fromiter(map(len, sentences), np.int32, len(sentences))
        return cls(np.fromiter(chain.from_iterable(sentences), np.int64, int(lengths.sum())), lengths)

    @property
    def starts(self) -> np.ndarray:
        return self.lengths.cumsum(dtype=np.int64) - self.lengths

    @property
    def owners(self) -> np.ndarray:
        """For each token, the number of its sentence."""
        return np.arange(len(self.lengths)).repeat(self.lengths)


class Store:
    def __init__(self, sentences: Ragged, mapped: mmap.mmap | None = None) -> None:
        self._ids, self.lengths = sentences
        self._starts, self._mapped = sentences.starts, mapped

    def take(self, sentences: np.ndarray) -> Ragged:
        lengths = self.lengths[sentences].astype(np.int64)
        jumps = self._starts[sentences] - (lengths.cumsum() - lengths)
        return Ragged(self._ids[jumps.repeat(lengths) + np.arange(lengths.sum())].astype(np.int64), lengths)

    def release(self) -> None:
        """Hand the pages that were read back to the system's file cache."""
        if self._mapped is not None and len(self._mapped) > _RESIDENT and hasattr(mmap, "MADV_DONTNEED"):
            self._mapped.madvise(mmap.MADV_DONTNEED)

    def close(self) -> None:
        """Unmap the file. The store gives no sentence afterwards."""
        self._ids = np.empty(0, self._ids.dtype)  # A map cannot be closed under an array.
        if self._mapped is not None:
            self._mapped.close()


def encode(tokenizer: Tokenizer, rows: Sequence[tuple[str, str]], pair: Pair) -> Ragged:
    """The ids of each row's source, then of its target. Monolingual text gets empty sources."""
    texts = ["" if isinstance(pair, Alone) else source for source, _ in rows]
    sources = tokenizer.encode_body(texts, pair.target, pair.source)
    targets = tokenizer.encode_target([target for _, target in rows])
    return Ragged.of([ids for source, target in zip(sources, targets, strict=True) for ids in (source, target[:-1])])


def tokenize(raw: RawText, tokenizer: Tokenizer, cache: Path) -> Store:
    """A store of every row's token ids, mapped from a file in `cache` that is reused for the same text and pieces."""
    dtype = np.dtype("<u2" if tokenizer.config.size <= 1 << 16 else "<u4")
    key = hashlib.sha256(f"{raw.fingerprint} {tokenizer.fingerprint} {dtype.str}".encode()).hexdigest()[:16]
    ids_file, lengths_file = cache / f"tokens-{key}.ids", cache / f"tokens-{key}.lengths"

    def complete() -> bool:
        if not (ids_file.exists() and lengths_file.exists() and lengths_file.stat().st_size == 8 * len(raw)):
            return False
        return ids_file.stat().st_size == dtype.itemsize * (np.fromfile(lengths_file, "<i4").sum(dtype=np.int64) + 1)

    with FileLock(cache / "tokens.lock"):  # Of several processes, one tokenizes and the others find it done.
        if not complete():
            for partial in cache.glob(".tokens-*.partial"):
                partial.unlink()
            with replacing(lengths_file) as lengths, replacing(ids_file) as ids:
                for pair, rows in raw.chunks(_CHUNK):
                    chunk = encode(tokenizer, rows, pair)
                    ids.write(chunk.ids.astype(dtype).tobytes())
                    lengths.write(chunk.lengths.astype("<i4").tobytes())
                ids.write(bytes(dtype.itemsize))  # An empty file cannot be mapped.
        with ids_file.open("rb") as file:
            mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        store = Store(Ragged(np.frombuffer(mapped, dtype), np.fromfile(lengths_file, "<i4")), mapped)
        _MAPPED[store] = cache
        return store


def unmap(cache: Path) -> None:
    """Close every store that `tokenize` mapped from this cache. Windows and NFS cannot remove a folder before that."""
    for store, folder in list(_MAPPED.items()):
        if folder == cache:
            store.close()

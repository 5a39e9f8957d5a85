"""The decoder's features along the translations in a memory. They cost most of a first run, so they are kept on disk.

A pair's features depend only on the model and on its tokens. So they outlast every change to the rest of a memory.
"""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress

import numpy as np
import torch
from xxhash import xxh3_128_digest

from zoo.engine import batching
from zoo.engine.directed import DirectedModel
from zoo.engine.runner import running
from zoo.memory import files

Tokens = tuple[tuple[int, ...], tuple[int, ...]]
"""An encoded source and its encoded translation."""

_BATCH = 16
_MOST_KEPT = 40_000  # Pairs, of about 25 KB each in a model of width 512.


class Features:
    """Those of a model's first member, in float16 whether they were kept or not."""

    dtype: torch.dtype
    """The type in which the model's generator takes them."""

    def __init__(self, model: DirectedModel) -> None:
        self._model, codec = model, model.codec
        [probe] = self.computed([(tuple(codec.encode(["Anna 1"])[0]), tuple(codec.encode_target(["Paul 2"])[0]))])
        self.width, self._identity = probe.shape[1], probe.tobytes()  # Other weights give other features.

    def of(self, pairs: Sequence[Tokens], private: bool = False) -> dict[Tokens, np.ndarray]:
        """For each pair, [target, width]: the features from which the model predicts each token of the translation.

        Those of `private` pairs are not kept, since the generator would turn them back into text.
        """
        names = {pair: self.name(pair) for pair in pairs}
        kept = load(list(names.values()))
        missing = [pair for pair, name in names.items() if len(kept.get(name, b"")) != 2 * self.width * len(pair[1])]
        new = {names[pair]: rows.tobytes() for pair, rows in zip(missing, self.computed(missing), strict=True)}
        save({} if private else new)
        kept |= new
        return {pair: np.frombuffer(kept[name], np.float16).reshape(-1, self.width) for pair, name in names.items()}

    def name(self, inputs: object) -> bytes:
        """The name under which to keep what this model computes from some inputs."""
        return xxh3_128_digest(self._identity + repr(inputs).encode())

    def computed(self, pairs: Sequence[Tokens]) -> list[np.ndarray]:
        """Like `of`, but in order, and with nothing kept."""
        codec, network = self._model.codec, self._model.members[0].network

        def compute(batch: list[int]) -> list[np.ndarray]:
            sources, targets = zip(*(pairs[index] for index in batch), strict=True)
            with running(self._model.runtime):
                features = network(codec.source(sources), codec.decoder_batch(targets)[0])
                self.dtype = features.dtype
                rows = features.float().clamp(-6e4, 6e4).to("cpu", torch.float16).numpy()
            return [row[: len(target)] for row, target in zip(rows, targets, strict=True)]

        return batching.in_batches(compute, [max(map(len, pair)) for pair in pairs], _BATCH, self._model.runtime)


def load(names: Sequence[bytes]) -> dict[bytes, bytes]:
    """What is kept under those of these names that are known."""
    kept: dict[bytes, bytes] = {}
    with suppress(OSError, sqlite3.Error), _cache() as database:
        for name in names:
            kept.update(database.execute("SELECT name, value FROM kept WHERE name = ?", [name]))
    return kept


def save(values: dict[bytes, bytes]) -> None:
    """Keep values by their names, if that can be done. The oldest make room."""
    if values:
        with suppress(OSError, sqlite3.Error), _cache() as database, database:
            database.executemany("INSERT OR REPLACE INTO kept VALUES (?, ?)", values.items())
            database.execute("DELETE FROM kept WHERE rowid <= (SELECT max(rowid) FROM kept) - ?", [_MOST_KEPT])


@contextmanager
def _cache() -> Iterator[sqlite3.Connection]:
    files.CACHE.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path := files.CACHE / "features.sqlite")) as database:
            database.execute("CREATE TABLE IF NOT EXISTS kept (name BLOB PRIMARY KEY, value BLOB)")
            yield database
    except sqlite3.DatabaseError as error:
        if not isinstance(error, sqlite3.OperationalError):  # It is damaged, not only busy or on a full disk.
            path.unlink(missing_ok=True)
        raise

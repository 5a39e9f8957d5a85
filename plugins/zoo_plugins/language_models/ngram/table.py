"""The three arrays that hold a model, whatever its smoothing and wherever it came from.

Row 0 is the empty context. Every token's unigram follows, then the bigrams, and so on. The n-gram hw has

    keys        (the row of h) × (the vocabulary's size) + w
    log_alphas  ln α(hw)
    log_gammas  ln γ(hw), for when it is itself a context. The longest n-grams have none.

Keys rise from row to row, so a binary search finds any n-gram, and all that follow one context lie side by side.
"""

import math
from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

NEVER = -99 * math.log(10)
"""The logarithm of 0, as ARPA files write it. Being finite, it can be weighted by 0."""
ROOT_KEY = -(2**62)
"""Row 0's key. It lies below the keys made from row -1, which stands for an n-gram that the model lacks."""


class Table:
    """Builds an n-gram model's arrays, from the n-grams of each length in turn, unigrams first."""

    def __init__(self, size: int) -> None:
        self._size, self._first = size, 0  # The first row of the last length.
        self._keys = [np.array([ROOT_KEY], np.int64)]
        self._log_alphas = [np.zeros(1, np.float32)]
        self._log_gammas: list[np.ndarray] = []

    def add(self, context: np.ndarray, token: np.ndarray, log_alphas: np.ndarray, log_gammas: np.ndarray) -> None:
        """Add the sorted n-grams of the next length.

        `context` indexes the n-grams that were added last, and `log_gammas` has an entry for each of those.
        """
        keys = (context.astype(np.int64) + self._first) * self._size + token
        self._first += len(self._keys[-1])
        self._keys.append(keys)
        self._log_alphas.append(log_alphas.astype(np.float32).clip(NEVER))
        self._log_gammas.append(log_gammas.astype(np.float32).clip(NEVER))

    def find(self, grams: np.ndarray) -> np.ndarray:
        """For each row of `grams` [n-grams, n], its index among the table's n-grams of that length, or -1."""
        index, first = np.zeros(len(grams), np.int64), 0
        for n, token in enumerate(grams.T, 1):
            keys, wanted = self._keys[n], (index + first) * self._size + token
            place = keys.searchsorted(wanted).clip(max=len(keys) - 1)
            index = np.where((index >= 0) & (keys[place] == wanted), place, -1)
            first += len(self._keys[n - 1])
        return index

    def arrays(self) -> dict[str, Tensor]:
        """The finished arrays. The parts are dropped on the way, so that no more than one array is held twice."""
        joined = {}
        for name, parts in (("keys", self._keys), ("log_alphas", self._log_alphas), ("log_gammas", self._log_gammas)):
            joined[name] = torch.from_numpy(np.concatenate(parts))
            parts.clear()
        return joined


def bounds(arrays: Mapping[str, Tensor], size: int) -> list[int]:
    """The row at which the n-grams of each length start, from length 0, and then the number of rows.

    Faulty arrays raise ValueError.
    """
    types = {"keys": torch.int64, "log_alphas": torch.float32, "log_gammas": torch.float32}
    if {name: (array.dtype, array.ndim) for name, array in arrays.items()} != {n: (t, 1) for n, t in types.items()}:
        raise ValueError("its arrays are not those of an n-gram model")
    keys = arrays["keys"]
    if keys[: size + 1].tolist() != [ROOT_KEY, *range(size)]:
        raise ValueError(f"its unigrams are not the vocabulary's {size:,} tokens")
    if not (keys[1:] > keys[:-1]).all():
        raise ValueError("its n-grams are out of order")
    rows = [0, 1]
    while rows[-1] < len(keys):
        rows.append(int(torch.searchsorted(keys, rows[-1] * size)))
        if rows[-1] == rows[-2]:
            raise ValueError("an n-gram has no context")
    for name, wanted in (("log_alphas", rows[-1]), ("log_gammas", rows[-2])):
        if len(arrays[name]) != wanted or not torch.stack(arrays[name].aminmax()).isfinite().all():
            raise ValueError("some of its n-grams have no probability")
    return rows

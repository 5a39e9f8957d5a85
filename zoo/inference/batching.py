"""Sentences into batches, and batches into tensors."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from zoo.inference.workers import _workers, run
from zoo.runtime import Runtime

T = TypeVar("T")

_USUAL_LENGTH = 64  # A batch of longer sentences than this has fewer of them, so that memory stays level.
_FEWEST = 16  # In a batch made smaller for the workers' sake. With fewer, reading the weights takes most time.


def by_length(lengths: Sequence[int], size: int) -> list[list[int]]:
    """Indices in batches of at most `size` and of nearly equal length, the longest first."""
    order, batches = sorted(range(len(lengths)), key=lambda index: -lengths[index]), []
    start = 0
    while start < len(order):
        count = max(1, min(size, size * _USUAL_LENGTH // lengths[order[start]]))
        batches.append(order[start : start + count])
        start += count
    return batches


def shared_size(size: int, sentences: int, runtime: Runtime) -> int:
    """A batch size that gives each worker two batches. With one each, all would wait for the longest sentences."""
    workers = _workers(runtime)
    return size if workers < 2 else min(size, max(_FEWEST, -(-sentences // (2 * workers))))


def each(work: Callable[[list[int]], Sequence[T]], lengths: Sequence[int], size: int, runtime: Runtime) -> list[T]:
    """A result for each of the sentences with these lengths, in order. `work` gives those of a batch of indices."""
    batches, found = by_length(lengths, shared_size(size, len(lengths), runtime)), {}
    for batch, results in zip(batches, run(work, batches, runtime), strict=True):
        found.update(zip(batch, results, strict=True))
    return [found[index] for index in range(len(lengths))]


def pad(rows: Sequence[Sequence[int]], value: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """Tokens [batch, length], and where they are padding."""
    lengths = np.array([len(row) for row in rows])
    padding = np.arange(lengths.max()) >= lengths[:, None]
    tokens = np.full(padding.shape, value, np.int64)
    tokens[~padding] = [token for row in rows for token in row]
    return torch.from_numpy(tokens).to(device), torch.from_numpy(padding).to(device)

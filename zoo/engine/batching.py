"""Sentences into batches, and batches into tensors."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from zoo.engine import workers
from zoo.errors import ZooError, is_out_of_memory, named
from zoo.runtime import Runtime

T = TypeVar("T")
BatchFunction = Callable[[list[int]], Sequence[T]]
"""Takes the indices of a batch, and returns a result for each."""

_USUAL_LENGTH = 64  # A batch of longer sentences than this has fewer of them, so that memory stays level.
_FEWEST = 16  # In a batch made smaller for the workers' sake. With fewer, reading the weights takes most time.


class TooLargeError(ZooError):
    """The sentence with this `index` does not fit in memory even alone."""

    def __init__(self, index: int, runtime: Runtime) -> None:
        super().__init__(
            f"Even one sentence does not fit in the memory of {runtime.device}. "
            f"Split the longest line, close other programs, or lower {named('precision')}."
        )
        self.index = index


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
    count = workers.idle(runtime)
    return size if count < 2 else min(size, max(_FEWEST, -(-sentences // (2 * count))))


def in_batches(work: BatchFunction[T], lengths: Sequence[int], size: int, runtime: Runtime) -> list[T]:
    """A result for each of the sentences with these lengths, in order, from batches of at most `size`."""
    by_index: dict[int, T] = {}
    for results in fitted(work, by_length(lengths, shared_size(size, len(lengths), runtime)), runtime):
        by_index |= results
    return [by_index[index] for index in range(len(lengths))]


def fitted(work: BatchFunction[T], batches: list[list[int]], runtime: Runtime) -> Iterator[dict[int, T]]:
    """Each batch's results by index. One that runs out of memory is done again at the end: alone, and in halves."""

    def attempt(batch: list[int]) -> Sequence[T] | None:
        try:
            return work(batch)
        except (RuntimeError, MemoryError) as error:
            if not is_out_of_memory(error):
                raise
        return None

    failed = []
    for results, batch in zip(workers.run(attempt, batches, runtime), batches, strict=True):
        if results is None:
            failed.append(batch)
        else:
            yield dict(zip(batch, results, strict=True))
    for batch in failed:
        if len(batches) == len(batch) == 1:
            raise TooLargeError(batch[0], runtime)
        for half in filter(None, (batch[: len(batch) // 2], batch[len(batch) // 2 :])):
            yield from fitted(work, [half], runtime)


def pad(rows: Sequence[Sequence[int]], value: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """Tokens [batch, length], and where they are padding."""
    lengths = np.array([len(row) for row in rows])
    padding = np.arange(lengths.max()) >= lengths[:, None]
    tokens = np.full(padding.shape, value, np.int64)
    tokens[~padding] = [token for row in rows for token in row]
    return torch.from_numpy(tokens).to(device), torch.from_numpy(padding).to(device)

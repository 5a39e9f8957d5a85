"""Sentences into batches, and batches onto workers."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from zoo.runtime import Runtime
from zoo_kernels import scratch

T = TypeVar("T")

_USUAL_LENGTH = 64  # A batch of longer sentences than this has fewer of them, so that memory stays level.
_MOST_WORKERS = 4  # More threads than this would only queue for Python's lock.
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


def pad(rows: Sequence[Sequence[int]], value: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """Tokens [batch, length], and where they are padding."""
    lengths = np.array([len(row) for row in rows])
    padding = np.arange(lengths.max()) >= lengths[:, None]
    tokens = np.full(padding.shape, value, np.int64)
    tokens[~padding] = [token for row in rows for token in row]
    return torch.from_numpy(tokens).to(device), torch.from_numpy(padding).to(device)


def run(work: Callable[[list[int]], T], batches: list[list[int]], runtime: Runtime) -> Iterator[T]:
    """Each batch's result, in order."""
    try:
        yield from _on_workers(work, batches, runtime)
    finally:
        scratch.release()


def _workers(runtime: Runtime) -> int:
    """On a CPU, workers of one thread each do more than one worker of several."""
    shares = runtime.device.type == "cpu" and runtime.kernels != "triton"
    return min(torch.get_num_threads(), _MOST_WORKERS) if shares else 1


def _on_workers(work: Callable[[list[int]], T], batches: list[list[int]], runtime: Runtime) -> Iterator[T]:
    threads, workers = torch.get_num_threads(), min(_workers(runtime), len(batches))
    if workers < 2:
        yield from map(work, batches)
        return

    def share_threads() -> None:
        torch.get_num_threads()  # A thread takes the process's setting on first use, which would undo the next line.
        torch.set_num_threads(threads // workers)

    pool = ThreadPoolExecutor(workers, initializer=share_threads)
    try:
        yield from pool.map(work, batches)
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)

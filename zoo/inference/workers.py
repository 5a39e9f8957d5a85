"""Batches onto workers."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch

from zoo.runtime import Runtime
from zoo_kernels import scratch

T = TypeVar("T")

_MOST_WORKERS = 4  # More threads than this would only queue for Python's lock.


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

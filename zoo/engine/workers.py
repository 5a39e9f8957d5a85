"""Batches onto workers: on a CPU, plain threads that take a batch each."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from time import monotonic
from typing import TypeVar

import torch

from zoo.runtime import Runtime, limit_own_threads
from zoo_kernels.cpu import library, team

T = TypeVar("T")

_MOST_UNCOMPILED = 4  # More workers than this would only queue for Python's lock.


def count(runtime: Runtime) -> int:
    """How many batches run at once. On a CPU, workers of one thread each do more than one worker of several."""
    if runtime.device.type != "cpu" or runtime.kernels == "triton":
        return 1
    return runtime.threads if runtime.cpu_kernels and library.at_hand() else min(runtime.threads, _MOST_UNCOMPILED)


def idle(runtime: Runtime) -> int:
    """How many of those a call may start now, beside other threads' batches, as in a server. At least one."""
    return max(1, count(runtime) - team.busy())


def run(work: Callable[[list[int]], T], batches: list[list[int]], runtime: Runtime) -> Iterator[T]:
    """Each batch's result, in order. The kernels are compiled on the way if the work turns out to be worth it."""
    workers, on_cpu = max(1, min(idle(runtime), len(batches))), runtime.device.type == "cpu"
    if runtime.cpu_kernels and runtime.precision != "float16" and not library.at_hand():
        work = _timed(work, len(batches), workers)
    if workers == 1 and (not on_cpu or runtime.threads == torch.get_num_threads()):
        yield from map(work, batches)
        return
    pool = ThreadPoolExecutor(workers, initializer=limit_own_threads, initargs=(runtime.threads // workers,))
    try:
        yield from pool.map(work, batches)
    finally:
        pool.shutdown(cancel_futures=True)


def _timed(work: Callable[[list[int]], T], batches: int, workers: int) -> Callable[[list[int]], T]:
    """`work`, which first tells the library how long the batches so far took, and how many are left."""
    times: list[float] = []

    def timed(batch: list[int]) -> T:
        library.compile_if_it_pays(min(times, default=0) * (batches - len(times)))
        started = monotonic()
        result = work(batch)
        times.append(seconds := (monotonic() - started) / workers)
        library.count_uncompiled(seconds)
        return result

    return timed

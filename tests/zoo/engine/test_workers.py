import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

import tiny
import zoo
from zoo.engine import batching, workers
from zoo.runtime import Runtime
from zoo_kernels.cpu import library

LINES = [source for source, _ in tiny.pairs(40, seed=3)]


def runtime(threads, precision="float32"):
    return Runtime.choose("cpu", "auto", precision, threads=threads)


@pytest.mark.parametrize(
    ("threads", "sentences", "expected"),
    [(1, 128, 64), (2, 128, 32), (2, 129, 33), (2, 2000, 64), (4, 160, 20), (2, 3, 16)],
)
def test_a_short_input_is_cut_into_two_batches_for_each_worker(threads, sentences, expected):
    assert batching.shared_size(64, sentences, runtime(threads)) == expected
    assert batching.shared_size(8, sentences, runtime(threads)) == 8


def test_the_threads_are_omp_num_threads_or_else_the_cores_that_may_be_used(monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 8)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 2, 5}, raising=False)
    monkeypatch.setenv("OMP_NUM_THREADS", "8")
    assert (runtime(None).threads, runtime(2).threads) == (8, 2)
    monkeypatch.delenv("OMP_NUM_THREADS")
    assert runtime(None).threads == 3
    with pytest.raises(zoo.ZooError, match="`threads` must be at least 1"):
        runtime(0)


def test_workers_share_the_threads_and_leave_the_processs_setting_alone():
    meeting = threading.Barrier(3, timeout=60)

    def work(_):
        meeting.wait()
        with ThreadPoolExecutor(1) as other:  # A new thread takes the process's setting.
            return torch.get_num_threads(), other.submit(torch.get_num_threads).result()

    assert list(workers.run(work, [[0], [1], [2]], runtime(6))) == [(2, 1)] * 3
    assert torch.get_num_threads() == 1


def test_threads_that_share_a_translator_get_what_they_would_get_alone():
    def translate(translator, job):
        results = translator.stream(LINES[job::4], ["beam", "sampling"][job % 2], batch_size=3, max_length=9 + job)
        return [result.segments[0].hypotheses for result in results]

    alone, shared = (tiny.translator(tiny.model(), runtime(threads)) for threads in (1, 3))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(translate, [shared] * 4, range(4))) == [translate(alone, job) for job in range(4)]


def test_a_job_compiles_as_soon_as_its_first_batch_shows_that_it_is_long(monkeypatch):
    clock, seen, loader = [0.0], [], library._Loader()
    loader.looked = True
    monkeypatch.setattr(library, "_loader", loader)
    monkeypatch.setattr(library, "_compile", lambda: seen.append("compiled"))
    monkeypatch.setattr(workers, "monotonic", lambda: clock[0])

    def work(batch):
        clock[0] += library.PATIENCE / 10
        seen.append(batch[0])

    list(workers.run(work, [[0], [1]], runtime(1)))
    list(workers.run(work, [[n] for n in range(2, 12)], runtime(1)))
    assert seen[:5] == [0, 1, 2, "compiled", 3]

"""Ways of measuring that several suites use."""

import json
import sysconfig
from pathlib import Path

import pytest
import torch

import zoo

GPU = torch.cuda.is_available()
ZOO = str(Path(sysconfig.get_path("scripts")) / "zoo")


def alternate(metafunc, contenders, **turns):
    """Parametrize a test by turn and contender, in the order A B C, C B A, so that a drift in speed favours none.

    The keywords give the number of turns at each scale, where it is not 1. The report merges a contender's turns.
    """
    count = turns.get(metafunc.config.getoption("scale"), 1)
    order = [(turn, key) for turn in range(count) for key in (reversed(contenders) if turn % 2 else contenders)]
    cases = [pytest.param(turn, key, id=f"{key}-turn{turn + 1}") for turn, key in order]
    metafunc.parametrize(("turn", "contender"), cases)


def peak_mb(call):
    """The most megabytes that a call's tensors take at once, its results included. A CPU uses one thread."""
    if GPU:
        before = torch.cuda.memory_allocated()
        torch.cuda.reset_peak_memory_stats()
        call()
        return (torch.cuda.max_memory_allocated() - before) / 1e6
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # The profiler sees only this thread, so the translator must not start workers.
    try:
        with torch.profiler.profile(profile_memory=True) as profile:
            call()
    finally:
        torch.set_num_threads(threads)
    events = [event for event in profile.profiler.kineto_results.events() if event.name() == "[memory]"]
    changes = [event.nbytes() for event in sorted(events, key=lambda event: event.start_ns())]
    return int(torch.tensor(changes).cumsum(0).max()) / 1e6


def time_training(benchmark, train=zoo.train, **request):
    """Run `train` and return its folder. The row gets the log's target tokens and seconds after preparation."""
    folder = benchmark.pedantic(train, kwargs={"pair": "en-de", "valid_every": 10**9, **request})
    tokens = seconds = 0
    for entry in map(json.loads, (folder / "log.jsonl").read_text(encoding="utf-8").splitlines()):
        if "tokens_per_second" in entry:
            seconds += (entry["tokens"] - tokens) / entry["tokens_per_second"]
            tokens = entry["tokens"]
    benchmark.extra_info.update(work=tokens, unit="target tokens", seconds=seconds)
    return folder

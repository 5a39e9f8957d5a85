"""Firefox's `base-memory` shape on one core, beside the two outside engines that read the same int8 file.

The weights are random and never choose the end, so each translation runs to fxtranslate's limit of twice the source
and four tokens, which the others are given too. The search is greedy, over all 32,000 pieces with no shortlist. Times
are CPU seconds from text to text, without loading. Firefox's own engine is WebAssembly under Node.js, with its portable
int8 products where the browser has native ones.
"""

import logging
import time
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache, partial

import psutil
import pytest
import torch

import firefox_engines
import firefox_models
import workloads
import zoo
from measuring import alternate
from zoo.models.opening import open_lazy

NAMES = {"zoo": "zoo", "fxtranslate": "fxtranslate", "bergamot": "Firefox's engine"}
BASE_MEMORY = {"layers": 6, "decoder_layers": 4, "width": 384, "heads": 8, "feed_forward": 1536}


@dataclass(frozen=True)
class Work:
    sizes: dict
    pieces: int
    sentences: int
    source: int = 20

    @property
    def target(self):
        return 2 * self.source + 4


WORK = {
    "tiny": Work(firefox_models.SIZES, 512, 2, source=4),
    "quick": Work(BASE_MEMORY, 32000, 64),
    "full": Work(BASE_MEMORY, 32000, 256),
}


def pytest_generate_tests(metafunc):
    alternate(metafunc, NAMES, quick=2, full=4)


@pytest.fixture(scope="module")
def folder(tmp_path_factory, scale):
    model = firefox_models.shaped(WORK[scale].sizes, WORK[scale].pieces)
    with torch.no_grad():  # Only the made-up words are written, so a translation has a token for each word.
        model.network.generator.projection.bias[: firefox_models.model().tokenizer.config.size] = -100
    return firefox_models.write(tmp_path_factory.mktemp("firefox") / "model", "en-de", of=model)


@pytest.fixture(scope="module")
def engine(folder, scale, offline):
    """A function from a contender to its function from lines to translations."""
    work = WORK[scale]

    @cache
    def start(contender):
        if contender == "zoo":
            translator = zoo.load(folder, device="cpu", threads=1)
            return partial(translator.translate, search="greedy", max_length=work.target + 1)
        if contender == "fxtranslate":
            return running.enter_context(firefox_engines.fxtranslate(folder))
        factor = (work.target - 0.5) / work.source  # It rounds the limit up.
        return running.enter_context(firefox_engines.bergamot(folder, factor, not offline and scale != "tiny"))

    with ExitStack() as running:
        yield start


def cpu_seconds(translate):
    """The time that this process has computed for, or the engine's own if it has one."""
    return sum(psutil.Process(translate.pid).cpu_times()[:2]) if hasattr(translate, "pid") else time.process_time()


@pytest.mark.parametrize("alone", [False, True], ids=["together", "one"])
def test_greedy(benchmark, row, engine, folder, scale, caplog, contender, turn, alone):
    work = WORK[scale]
    count = max(work.sentences // 4, 1) if alone else work.sentences
    case = f"{count} sentences{', one at a time' * alone}: {work.source} tokens in and {work.target} out"
    row(case, NAMES[contender], baseline=contender != "zoo", work=count, unit="sentences")
    caplog.set_level(logging.ERROR, "zoo")  # Every translation hits its limit.
    translate, lines = engine(contender), workloads.sentences(open_lazy(folder).tokenizer, count, work.source, turn)
    calls = [[line] for line in lines] if alone else [lines]
    translate(calls[0])
    before = cpu_seconds(translate)
    translations = benchmark.pedantic(lambda: [line for call in calls for line in translate(call)])
    benchmark.extra_info["seconds"] = max(cpu_seconds(translate) - before, 1e-6)  # Another process's come in ticks.
    assert [len(line.split()) for line in translations] == [work.target] * count

"""Every installed architecture under every installed search, with default options.

An architecture with a pretrained model of its own name translates Multi30k with it. Any other, and all of them under
`--offline`, has random weights at the preset `tiny` and writes a fixed number of tokens, so its figures do not compare
with a pretrained model's. Memory is the peak of the tensors for 64 sentences on one worker, without the weights.
"""

import logging
from functools import cache, partial
from itertools import cycle

import pytest

import workloads
import zoo
from measuring import peak_mb
from workloads import translator_of
from zoo import registry
from zoo.runtime import Runtime

SENTENCES = {"tiny": 2, "quick": 128, "full": 1000}
ROUNDS = {"tiny": 1, "quick": 1, "full": 3}
SINGLES = {"tiny": 1, "quick": 10, "full": 50}
PIECES, LENGTH, BATCH = 4992, 16, 64

pytestmark = [
    pytest.mark.parametrize("search", workloads.names("search")),
    pytest.mark.parametrize("architecture", workloads.names("architecture")),
]


@pytest.fixture(scope="module")
def workload(multi30k, offline, scale, device):
    """A function from an architecture to its `translate`, the lines for it, and a note on its weights."""

    @cache
    def prepare(architecture):
        if not offline and registry.matching("pretrained", architecture):
            lines, translator = multi30k("test")[0][: SENTENCES[scale]], zoo.load(architecture, device=device)
            to = next((target for _, target in translator.pairs), None)
            return partial(translator.translate, to=to), lines, "pretrained, Multi30k"
        model = workloads.random_model(architecture, workloads.tokenizer(PIECES))
        lines = workloads.sentences(model.tokenizer, SENTENCES[scale], LENGTH)
        translator = translator_of(model, Runtime.choose(device, "auto", "auto"))
        return partial(translator.translate, max_length=LENGTH), lines, f"random weights, {LENGTH} tokens"

    return prepare


@pytest.fixture(autouse=True)
def no_warnings_of_limits(caplog):
    caplog.set_level(logging.ERROR, "zoo")


def test_throughput(benchmark, row, workload, scale, device, architecture, search):
    count = SENTENCES[scale]
    row(f"{count:,} sentences, {device}", f"{architecture}, {search}", work=count, unit="sentences")
    translate, lines, note = workload(architecture)
    batch = partial(translate, lines[:BATCH], search, split=False)
    batch()
    benchmark.extra_info.update(note=note, peak_mb=peak_mb(batch))
    benchmark.pedantic(translate, (lines, search), rounds=ROUNDS[scale], warmup_rounds=int(device == "cuda"))


def test_latency(benchmark, row, workload, scale, device, architecture, search):
    row(f"One sentence, {device}", f"{architecture}, {search}")
    translate, lines, benchmark.extra_info["note"] = workload(architecture)
    waiting = cycle(lines)
    benchmark.pedantic(lambda: translate([next(waiting)], search), rounds=SINGLES[scale], warmup_rounds=1)

"""Beam search on the CPU, English to German on Multi30k's test set, beside CTranslate2 with the same weights and cores.

All have 4 beams and their default length penalty, and stop once 4 hypotheses have finished. The time is from text to
text, after warming up on the validation set. BLEU is cased sacreBLEU. In batches, CTranslate2 has a worker of one
thread on each core. For one sentence at a time it runs with all the cores on that sentence and with one, and the
faster is the baseline.

The matrix rate is the best of PyTorch's product and the packed one on a large matrix, in this run and on all threads.
A row's share of it counts the linear layers' arithmetic for real source tokens and live hypotheses, as the zoo's search
has them in float32, on every tenth sentence. A lone sentence of T5 is bound by reading the weights, so its share is of
the rate at which all threads read memory.
"""

import os
import subprocess
import sys
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache

import pytest
import sacrebleu
import torch

import matrix_rate
from decoding_engines import SHIPPED, T5, T5_BASE, TITLES, best_batch_key
from measuring import alternate

SENTENCES = {"tiny": 2, "quick": 128, "full": 1000}
LONE_SENTENCES = {
    SHIPPED: {"tiny": 1, "quick": 64, "full": 500},
    T5: {"tiny": 1, "quick": 16, "full": 100},
    T5_BASE: {"tiny": 1, "quick": 8, "full": 32},
}
TURNS = {"tiny": 1, "quick": 1, "full": 4}
CORES = torch.get_num_threads()
_ALONE = "one at a time"
_SPIN = f"import os\nprint(flush=True)\nwhile os.getppid() == {os.getpid()}: sum(range(100_000))"


@dataclass(frozen=True)
class Contender:
    name: str
    engine: str
    precision: str
    loading: dict = field(default_factory=dict)
    options: dict = field(default_factory=dict)
    chart: str | None = None
    """Its label, if it is in the chart."""


OURS = {
    "zoo-float32": Contender("zoo, float32", "zoo", "float32", chart="float32"),
    "zoo-int8": Contender("zoo, int8", "zoo", "int8", chart="int8"),
}
IN_BATCHES = {
    "ctranslate2-float32": Contender("CTranslate2, float32", "ctranslate2", "float32"),
    "zoo-float32": OURS["zoo-float32"],
    "ctranslate2-int8": Contender("CTranslate2, int8", "ctranslate2", "int8"),
    "zoo-int8": OURS["zoo-int8"],
    "zoo-fast": Contender("zoo, --fast", "zoo", "int8", {"fast": True}, chart="--fast"),
}
SLOW = {  # Only with --all-contenders, which more than doubles the suite's time.
    "zoo-exact": Contender("zoo, float32, default stopping rule", "zoo", "float32", options={"stop": "exact"}),
    "zoo-bfloat16": Contender("zoo, bfloat16", "zoo", "bfloat16"),
    "transformers": Contender("transformers, float32", "transformers", "float32"),
}
ALONE = {
    f"ctranslate2-{precision}-{threads}": Contender(
        f"CTranslate2, {precision}, {layout}", "ctranslate2", precision, {"workers": 1, "threads": threads}
    )
    for precision in ("float32", "int8")
    for threads, layout in {CORES: f"{CORES} threads", 1: "one thread"}.items()
} | OURS
ONE_CORE = {
    f"{key}-1": Contender(f"{each.name}, one thread", "zoo", each.precision, {"threads": 1})
    for key, each in OURS.items()
}
KERNELS = {
    "torch": Contender("--kernels torch", "zoo", "float32", {"kernels": "torch"}),
    "auto": Contender("zoo, compiled", "zoo", "float32"),
}


def pytest_generate_tests(metafunc):
    contenders = {
        "test_shipped_in_batches": IN_BATCHES,
        "test_t5_small_in_batches": IN_BATCHES | (SLOW if metafunc.config.getoption("all_contenders") else {}),
        "test_shipped_alone": ALONE,
        "test_t5_small_alone": ALONE | ONE_CORE,
        "test_t5_base_alone": ALONE,
        "test_beside_a_busy_process": {
            key: each for key, each in (ALONE | ONE_CORE).items() if each.precision == "float32"
        },
        "test_other_architectures": KERNELS,
    }
    alternate(metafunc, contenders[metafunc.function.__name__], **TURNS)


def test_shipped_in_batches(race, scale, contender, turn):
    """A turn is short, so each takes all the sentences."""
    race(SHIPPED, IN_BATCHES[contender], SENTENCES[scale], slice(None))


def test_t5_small_in_batches(race, scale, contender, turn):
    race(T5, (IN_BATCHES | SLOW)[contender], SENTENCES[scale], slice(turn, None, TURNS[scale]))


def test_shipped_alone(race, scale, contender, turn):
    race(SHIPPED, ALONE[contender], LONE_SENTENCES[SHIPPED][scale], slice(turn, None, TURNS[scale]), _ALONE)


def test_t5_small_alone(race, scale, contender, turn):
    race(T5, (ALONE | ONE_CORE)[contender], LONE_SENTENCES[T5][scale], slice(turn, None, TURNS[scale]), _ALONE)


def test_t5_base_alone(race, scale, contender, turn):
    if scale == "tiny":
        pytest.skip("would download 900 MB")
    race(T5_BASE, ALONE[contender], LONE_SENTENCES[T5_BASE][scale], slice(turn, None, TURNS[scale]), _ALONE)


@pytest.mark.parametrize("model", [SHIPPED, T5])
def test_beside_a_busy_process(race, scale, model, contender, turn):
    how, count = f"{_ALONE}, beside a busy process", -(-LONE_SENTENCES[model][scale] // 4)
    with subprocess.Popen([sys.executable, "-c", _SPIN], stdout=subprocess.PIPE) as busy:
        try:
            busy.stdout.readline()
            race(model, (ALONE | ONE_CORE)[contender], count, slice(turn, None, TURNS[scale]), how)
        finally:
            busy.kill()


@pytest.mark.parametrize("model", ["rnn-attention", "additive-attention", "convs2s"])
def test_other_architectures(race, scale, model, contender, turn):
    race(model, KERNELS[contender], SENTENCES[scale], slice(turn, None, TURNS[scale]))


@pytest.fixture(scope="module")
def written():
    """For each row that has warmed up, its translations so far, by their lines' numbers."""
    return defaultdict(dict)


@pytest.fixture(scope="module")
def arithmetic(engines, multi30k, scale):
    """A function that gives a row's operations and bytes for a sentence, and the processor's rates for them."""
    size = (16, 1) if scale == "tiny" else (1536, 40)
    rates = {precision: matrix_rate.measure(precision, *size) for precision in ("float32", "int8")}
    read_rate = matrix_rate.read_rate(*(1, 1) if scale == "tiny" else (512, 10))

    @cache
    def work(model, count, precision, *options):
        return engines.work(model, multi30k("test")[0][:count:10], precision, **dict(options))

    def of(model, count, each, alone):
        if model not in TITLES or each.precision not in rates:
            return {}
        options = each.options | {"fast": each.loading.get("fast", False)}
        multiply_adds, read = work(model, count, each.precision, *options.items())
        if alone and model != SHIPPED:  # Its weights stay in the cache.
            return {"read": read, "read_rate": read_rate} if each.engine == "zoo" else {}
        return {"operations": 2 * multiply_adds, "matrix_rate": rates[each.precision]}

    return of


@pytest.fixture
def race(request, benchmark, row, multi30k, engines, written, arithmetic, scale):
    """A function that times a contender on a `share` of the first `count` sentences. `alone` says how, if singly."""

    def run(model, each, count, share, alone=None):
        title, against = TITLES.get(model, model), "int8" if each.precision == "int8" else "float32"
        case = f"{title}, {count:,} sentences{f' {alone}' if alone else ''}, against {against}"
        row(case, each.name, baseline=each.engine == "ctranslate2" or each is KERNELS["torch"])
        info, options = benchmark.extra_info, dict(each.options)
        if each.chart:
            info.update(chart=[f"{title}, {alone or 'in batches'}", each.chart], against="CTranslate2")
        if each.engine == "ctranslate2" and not alone:
            best = request.config.cache.get(best_batch_key(model, each.precision), None)
            options["batch"] = best or request.config.getoption("ctranslate2_batch")
            info["note"] = f"batches of {options['batch']}, {'the best' if best else 'not tuned'} on val"
        sources, references = (side[:count] for side in multi30k("test"))
        engine = engines(each.engine, model, each.precision, **each.loading)

        def translate(lines):
            return [engine([line], **options)[0] for line in lines] if alone else engine(lines, **options)

        if (case, each.name) not in written:  # Enough for every worker to meet a whole batch.
            warming = 50 if alone else CORES * options.get("batch", 64)
            translate(multi30k("val")[0][: min(warming, len(sources[share]))])
        info.update(arithmetic(model, count, each, alone), work=len(sources[share]), unit="sentences")
        done = written[case, each.name]
        done.update(zip(range(count)[share], benchmark.pedantic(translate, (sources[share],)), strict=True))
        if len(done) == count:
            info["bleu"] = sacrebleu.corpus_bleu([done[number] for number in range(count)], [references]).score

    return run

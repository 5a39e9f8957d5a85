"""Which batch size suits CTranslate2 on this machine, for each model and precision, on Multi30k's validation set.

A full run leaves the best sizes in pytest's cache, where `decoding_peers` finds them.
"""

from collections import Counter, defaultdict

import pytest

from decoding_engines import SHIPPED, T5, TITLES, best_batch_key
from measuring import alternate

SENTENCES = {SHIPPED: 1000, T5: 250}  # As many as a turn of `decoding_peers` has.
SIZES = {SHIPPED: [16, 32, 64, 128, 256], T5: [16, 32, 64, 128]}


def pytest_generate_tests(metafunc):
    alternate(metafunc, SIZES[SHIPPED] if metafunc.config.getoption("scale") == "full" else [32], full=2)


@pytest.fixture(scope="module")
def spent():
    """For each model and precision, each batch size's seconds so far."""
    return defaultdict(Counter)


@pytest.mark.parametrize("precision", ["float32", "int8"])
def test_shipped_transformer(race, precision, contender, turn):
    race(SHIPPED, precision, contender, turn)


@pytest.mark.parametrize("precision", ["float32", "int8"])
def test_t5_small(race, precision, contender, turn):
    race(T5, precision, contender, turn)


@pytest.fixture
def race(request, benchmark, row, multi30k, engines, spent, scale):
    def run(model, precision, batch, turn):
        row(f"{TITLES[model]}, 4 beams, {precision}", f"CTranslate2, batches of {batch}", baseline=batch == 32)
        if scale == "quick":
            pytest.skip("needs --scale full")
        if batch not in SIZES[model]:
            pytest.skip("one worker would get all the sentences")
        lines = multi30k("val")[0][: SENTENCES[model] if scale == "full" else 1]
        translate, seconds = engines("ctranslate2", model, precision), spent[model, precision]
        if not seconds:
            translate(lines[:64], batch=32)
        benchmark.extra_info.update(work=len(lines), unit="sentences")
        benchmark.pedantic(translate, (lines,), {"batch": batch})
        seconds[batch] += benchmark.stats.stats.median
        if turn and batch == SIZES[model][0]:  # The last turn ends where the first began.
            request.config.cache.set(best_batch_key(model, precision), min(seconds, key=seconds.get))

    return run

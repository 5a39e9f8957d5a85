"""Which batch size suits CTranslate2 on this machine, on Multi30k's validation set. `--ctranslate2-batch` takes it."""

import pytest

from measuring import alternate

SENTENCES = {"tiny": 1, "full": 256}


def pytest_generate_tests(metafunc):
    alternate(metafunc, [16, 32, 64, 128] if metafunc.config.getoption("scale") == "full" else [32], full=2)


@pytest.mark.parametrize("precision", ["float32", "int8"])
def test_ctranslate2_batch(benchmark, row, multi30k, engines, scale, precision, contender, turn):
    row(f"t5-small, 4 beams, {precision}", f"CTranslate2, batches of {contender}", baseline=contender == 32)
    if scale == "quick":
        pytest.skip("needs --scale full")
    lines = multi30k("val")[0][: SENTENCES[scale]]
    benchmark.extra_info.update(work=len(lines), unit="sentences")
    benchmark.pedantic(engines("ctranslate2", precision), (lines,), {"batch": contender})

"""Large imported models on the CPU, beside CTranslate2 and transformers, with the same weights and cores.

The first has random weights in the shape of NLLB's 600M model, and every translation is as long as its source. Its
memory is the peak resident size of `zoo run` with 4 beams, above that of `import torch`. The second is
SmolLM2-135M-Instruct, from English to German on Multi30k's test set. Speeds are from text to text, without loading.
For one sentence at a time, CTranslate2 has all the cores on that sentence.
"""

import logging
import random
import subprocess
import sys
from functools import cache

import pytest
import sacrebleu

from family_engines import Nllb, Smol
from measuring import alternate

LENGTH = {"tiny": 4, "quick": 24, "full": 24}
SENTENCES = {"tiny": 2, "quick": 32, "full": 128}
PROMPTS = {"tiny": 2, "quick": 32, "full": 200}
LONE_PROMPTS = {"tiny": 1, "quick": 8, "full": 24}
NAMES = {"zoo": "zoo", "ctranslate2": "CTranslate2", "transformers": "transformers"}

# The kernel's own high-water mark. The one that `wait` reports would start from the parent's size.
PEAK = """
import re, sys, torch
def peak(): return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
before = peak()
from zoo.cli import zoo
zoo(sys.argv[1:], standalone_mode=False)
print(peak() - before)
"""


def pytest_generate_tests(metafunc):
    if "contender" in metafunc.fixturenames:
        alternate(metafunc, list(NAMES)[: 3 if metafunc.function is test_smollm2_in_batches else 2], full=2)


@pytest.fixture(scope="module")
def nllb(tmp_path_factory, scale):
    """A function that gives the model, which is made when it is first asked for."""
    return cache(lambda: Nllb(tmp_path_factory.mktemp("nllb"), scale == "tiny"))


@pytest.fixture(scope="module")
def smol(tmp_path_factory, scale):
    return cache(lambda: Smol(tmp_path_factory.mktemp("smol"), scale == "tiny"))


def made_up(model, scale):
    rng = random.Random(0)
    return [" ".join(rng.choices(model.words, k=LENGTH[scale] - 1)) for _ in range(SENTENCES[scale])]


@pytest.mark.parametrize("precision", ["int8", "float32"])
def test_nllb_memory(benchmark, row, nllb, scale, precision):
    row(f"NLLB's shape: loading it and translating {SENTENCES[scale]} sentences", precision)
    if sys.platform != "linux" or (scale, precision) == ("tiny", "float32"):
        pytest.skip("is measured on Linux, and once at the tiny scale")
    flags = ["--from", "ko", "--to", "en", "--search.size", "4", "--max-length", str(LENGTH[scale])]
    command = [sys.executable, "-c", PEAK, "run", "--model", nllb().folder, "--device", "cpu", "--precision", precision]
    given = {"input": "\n".join(made_up(nllb(), scale)), "capture_output": True, "text": True, "check": True}
    *lines, peak = benchmark.pedantic(subprocess.run, ([*command, *flags],), given).stdout.splitlines()
    assert len(lines) == SENTENCES[scale]
    benchmark.extra_info["peak_mb"] = int(peak) / 1e6


def test_nllb_speed(request, benchmark, row, nllb, scale, caplog, contender, turn):
    row(f"NLLB's shape: {SENTENCES[scale]} sentences, int8, 4 beams", NAMES[contender], baseline=contender != "zoo")
    caplog.set_level(logging.ERROR, "zoo")  # Every translation hits its limit.
    batch = {} if contender == "zoo" else {"batch": request.config.getoption("ctranslate2_batch")}
    translate, lines = getattr(nllb(), contender)(LENGTH[scale], **batch), made_up(nllb(), scale)
    translate(lines[:2])
    translations = benchmark.pedantic(translate, (lines,))
    assert {len(line.split()) for line in translations} == {LENGTH[scale] - 1}
    benchmark.extra_info.update(work=len(lines), unit="sentences")


def test_smollm2_in_batches(request, benchmark, row, multi30k, smol, scale, caplog, contender, turn):
    row(f"SmolLM2: {PROMPTS[scale]} sentences, float32, greedy", NAMES[contender], baseline=contender == "transformers")
    caplog.set_level(logging.ERROR, "zoo")
    lines, references = (side[: PROMPTS[scale]] for side in multi30k("test"))
    translate = getattr(smol(), contender)(request.config.getoption("ctranslate2_batch"))
    translate(lines[:2])
    translations = benchmark.pedantic(translate, (lines,))
    bleu = sacrebleu.corpus_bleu(translations, [references]).score
    benchmark.extra_info.update(work=len(lines), unit="sentences", bleu=bleu)


@pytest.mark.parametrize("precision", ["float32", "int8"])
def test_smollm2_alone(benchmark, row, multi30k, smol, scale, caplog, precision, contender, turn):
    case = f"SmolLM2: {LONE_PROMPTS[scale]} sentences one at a time, {precision}, greedy"
    row(case, NAMES[contender], baseline=contender != "zoo", work=LONE_PROMPTS[scale], unit="sentences")
    caplog.set_level(logging.ERROR, "zoo")
    engine = getattr(smol(), contender)(1, precision)

    def translate(lines):
        return [engine([line])[0] for line in lines]

    translate(multi30k("val")[0][: LONE_PROMPTS[scale] // 2])
    translations = benchmark.pedantic(translate, (multi30k("test")[0][: LONE_PROMPTS[scale]],))
    benchmark.extra_info["note"] = f"{sum(map(len, translations)):,} characters written"

"""t5-small on the CPU, English to German on Multi30k's test set, with 4 beams, beside CTranslate2 and transformers.

All have the same weights and cores, and stop once 4 hypotheses have finished unless the row says otherwise. Each has
its default length penalty. CTranslate2 has a worker of one thread on each core. The time is from text to text, without
loading the model. BLEU is cased sacreBLEU.
"""

from collections import defaultdict

import pytest
import sacrebleu

from measuring import alternate

SENTENCES = {"tiny": 2, "quick": 128, "full": 1000}
TURNS = {"tiny": 1, "quick": 1, "full": 2}

# For each contender: its name, its engine, its precision, and the engine's other arguments.
CONTENDERS = {
    "ctranslate2-float32": ("CTranslate2, float32", "ctranslate2", "float32", {}),
    "zoo-float32": ("zoo, float32", "zoo", "float32", {"stop": "first-k"}),
    "zoo-exact": ("zoo, float32, default stopping rule", "zoo", "float32", {}),
    "zoo-bfloat16": ("zoo, bfloat16", "zoo", "bfloat16", {"stop": "first-k"}),
    "ctranslate2-int8": ("CTranslate2, int8", "ctranslate2", "int8", {}),
    "zoo-int8": ("zoo, int8", "zoo", "int8", {"stop": "first-k"}),
    "transformers": ("transformers, float32", "transformers", "float32", {}),
}


def pytest_generate_tests(metafunc):
    alternate(metafunc, CONTENDERS, **TURNS)


@pytest.fixture(scope="module")
def written():
    """Each contender's translations so far, with their references."""
    return defaultdict(list)


def test_t5_small(request, benchmark, row, multi30k, engines, written, scale, contender, turn):
    name, engine, precision, arguments = CONTENDERS[contender]
    case = f"{SENTENCES[scale]:,} sentences, against {'int8' if precision == 'int8' else 'float32'}"
    row(case, name, baseline=engine == "ctranslate2")
    if engine == "ctranslate2":
        arguments = {"batch": request.config.getoption("ctranslate2_batch")}
        benchmark.extra_info["note"] = f"batches of {arguments['batch']}"
    lines, references = (side[turn : SENTENCES[scale] : TURNS[scale]] for side in multi30k("test"))
    translations = benchmark.pedantic(engines(engine, precision), (lines,), arguments)
    benchmark.extra_info.update(work=len(lines), unit="sentences")

    written[contender] += zip(translations, references, strict=True)
    if len(written[contender]) == SENTENCES[scale]:
        translations, references = zip(*written[contender], strict=True)
        benchmark.extra_info["bleu"] = sacrebleu.corpus_bleu(translations, [references]).score

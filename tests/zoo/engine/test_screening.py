"""The screen of `--fast`, in a tiny model, for which its sizes are scaled down."""

import pytest

import tiny
from zoo.engine import screening
from zoo.runtime import Runtime
from zoo_kernels.cpu import screen

LINES = [source for source, _ in tiny.pairs(6, seed=3)]


@pytest.fixture(autouse=True)
def fits(monkeypatch, tmp_path):
    """Has an item for each fit from here on."""
    made, fit = [], screen.fit
    monkeypatch.setattr(screen, "fit", lambda *arguments: made.append(arguments) or fit(*arguments))
    for name, value in {"CANDIDATES": (8,), "_LEAST_INPUTS": 0, "_FOUND": 0}.items():
        monkeypatch.setattr(screen, name, value)
    for name, value in {"CACHE": tmp_path / "screens", "_BATCHES": 2, "_STEPS": 3}.items():
        monkeypatch.setattr(screening, name, value)
    return made


def search(seed=0, fast=True, precision="int8", **options):
    translator = tiny.translator(tiny.model(seed=seed), Runtime.choose("cpu", "auto", precision, fast=fast))
    results = translator.stream(LINES, search_options={"margin": 1.5, "stop": "first-k"}, max_length=5, **options)
    return [(each.text, each.score) for result in results for each in result.segments[0].hypotheses]


def test_a_screen_is_fitted_once_for_a_model_and_no_bit_depends_on_the_cache_or_the_batch(fits):
    first = search()
    assert search(batch_size=1) == first and len(fits) == 1
    [file] = screening.CACHE.iterdir()
    file.write_bytes(file.read_bytes()[:100])
    assert search() == first and len(fits) == 2
    search(seed=1)
    assert len(fits) == 3


def test_only_fast_in_int8_is_screened_and_only_if_the_preview_finds_enough(fits, monkeypatch):
    exact = search(fast=False)
    search(precision="float32")
    assert not fits
    assert search() != exact
    next(screening.CACHE.iterdir()).unlink()
    monkeypatch.setattr(screen, "_FOUND", 1.01)
    assert search() == exact


def test_a_sentences_own_tokens_and_terms_are_always_rescored(monkeypatch):
    wanted, token_lists = [], screen.token_lists
    monkeypatch.setattr(screen, "token_lists", lambda tokens: wanted.extend(tokens.tolist()) or token_lists(tokens))
    translator = tiny.translator(tiny.model(), Runtime.choose("cpu", "auto", "int8", fast=True))
    translator.translate(["red dog", "cat"], glossary={"dog": "Vogel"}, max_length=5)
    red, term, cat = map(set, tiny.tokenizer().encode_target(["red", "Vogel", "cat"]))
    assert any(red | term <= set(tokens) for tokens in wanted) and cat in map(set, wanted)

"""Every built-in architecture under every built-in search, with models that have learned something."""

import pytest

import tiny
import zoo
from zoo.search import replay

SOURCES, TARGETS = zip(*tiny.pairs(16, seed=1), strict=True)
SEARCHES = {
    "greedy": {},
    "beam": {"n_best": 3},
    "sampling": {"n_best": 2, "seed": 7, "search_options": {"temperature": 1.5}},
}


@pytest.fixture(params=tiny.SIZES)
def translator(request, learned):
    return zoo.load(learned(request.param), device="cpu")


def search(translator, name, **arguments):
    results = translator.stream(SOURCES, name, **SEARCHES[name] | arguments)
    return [(each.text, each.score) for result in results for each in result.segments[0].hypotheses]


def about(hypotheses):
    return [(text, pytest.approx(score, abs=1e-3)) for text, score in hypotheses]


@pytest.mark.parametrize("name", SEARCHES)
def test_neither_the_batch_size_nor_fixed_shapes_change_a_result(translator, name, monkeypatch, caplog):
    alone = about(search(translator, name, batch_size=1))
    assert search(translator, name, batch_size=7) == alone
    monkeypatch.setattr(replay, "pays", lambda device: True)
    assert search(translator, name, batch_size=7) == alone and "CUDA graph" not in caplog.text


@pytest.mark.parametrize("architecture", tiny.SIZES)
def test_the_steps_that_a_gpu_replays_give_what_the_tuned_cpu_path_gives(architecture, learned, monkeypatch, caplog):
    tuned, plain = (zoo.load(learned(architecture), device="cpu", kernels=each) for each in ("auto", "torch"))
    expected = [about(search(tuned, name)) for name in SEARCHES]
    monkeypatch.setattr(replay, "pays", lambda device: True)
    assert [search(plain, name) for name in SEARCHES] == expected and "CUDA graph" not in caplog.text


def test_greedy_search_translates_what_was_learned_and_a_beam_of_one_agrees(translator):
    greedy = translator.translate(SOURCES, "greedy")
    assert sum(line == target for line, target in zip(greedy, TARGETS, strict=True)) >= len(TARGETS) / 2
    assert translator.translate(SOURCES, "beam", search_options={"size": 1, "stop": "first-k"}) == greedy


def test_another_seed_draws_other_samples(learned):
    translator = zoo.load(learned("transformer"), device="cpu")
    assert search(translator, "sampling", seed=8) != about(search(translator, "sampling"))

"""What only a GPU can show: replayed CUDA graphs, and the half precisions with compiled kernels."""

import pytest
import torch

import tiny
import zoo
from zoo import registry
from zoo_kernels.backend import triton_supports

pytestmark = [
    pytest.mark.skipif(
        not (torch.cuda.is_available() and triton_supports(torch.device("cuda"))),
        reason="needs a GPU that Triton supports",
    ),
    pytest.mark.parametrize("architecture", tiny.SIZES),
]

SOURCES, TARGETS = zip(*tiny.pairs(40, seed=1), strict=True)
SEARCHES = {
    "greedy": ("greedy", {}, 1),
    "beam": ("beam", {"size": 4}, 3),
    "first-k": ("beam", {"size": 3, "stop": "first-k"}, 1),
    "sampling": ("sampling", {}, 2),
    "top-k and top-p": ("sampling", {"top_k": 8, "top_p": 0.9, "temperature": 1.5}, 2),
    "top-p": ("sampling", {"top_p": 0.9}, 1),
}


@pytest.fixture
def replays(monkeypatch):
    """A list that grows each time a CUDA graph is replayed."""
    seen, replay = [], torch.cuda.CUDAGraph.replay

    def counting(graph):
        seen.append(None)
        replay(graph)

    monkeypatch.setattr(torch.cuda.CUDAGraph, "replay", counting)
    return seen


def search(translator, name):
    """Texts and scores. There are several batches, of two sizes, so that one graph follows another."""
    plugin, options, n_best = SEARCHES[name]
    results = translator.stream(SOURCES, plugin, search_options=options, n_best=n_best, batch_size=16)
    found = [hypothesis for result in results for hypothesis in result.segments[0].hypotheses]
    return [hypothesis.text for hypothesis in found], torch.tensor([hypothesis.score for hypothesis in found])


def share_equal(first, second):
    return sum(a == b for a, b in zip(first, second, strict=True)) / len(first)


@pytest.mark.parametrize("name", SEARCHES)
def test_replaying_a_graph_gives_what_eager_steps_give(architecture, name, learned, replays, monkeypatch, caplog):
    folder = learned(architecture)
    translator = zoo.load(folder, device="cuda", precision="float32")
    texts, scores = search(translator, name)
    assert replays and "CUDA graph" not in caplog.text
    again = search(translator, name)  # Whatever the first call left behind changes nothing.

    replays.clear()
    monkeypatch.setattr(registry.find("architecture", architecture).load(), "replayable", False)
    eager = search(zoo.load(folder, device="cuda", precision="float32"), name)
    plain = search(zoo.load(folder, device="cuda", precision="float32", kernels="torch"), name)
    assert not replays
    for other_texts, other_scores in (again, eager, plain):
        assert texts == other_texts
        torch.testing.assert_close(scores, other_scores, atol=1e-3, rtol=1e-3)


def test_a_step_that_cannot_be_captured_runs_eagerly_and_later_graphs_work(architecture, learned, monkeypatch, caplog):
    def load():
        return zoo.load(learned(architecture), device="cuda", precision="float32")

    def waiting(network, tokens, *arguments):
        tokens.tolist()  # A capture cannot wait for the card.
        return step(network, tokens, *arguments)

    network, expected = registry.find("architecture", architecture).load(), search(load(), "beam")[0]
    step = network.step
    with monkeypatch.context() as patch:
        patch.setattr(network, "step", waiting)
        assert search(load(), "beam")[0] == expected
    assert search(load(), "beam")[0] == expected and caplog.text.count("CUDA graph") == 1


@pytest.mark.parametrize("precision", ["float16", "bfloat16"])
def test_half_precision_translates_nearly_as_float32_does(architecture, precision, learned):
    exact, half = (zoo.load(learned(architecture), device="cuda", precision=each) for each in ("float32", precision))
    for name in ("greedy", "beam", "sampling"):
        assert share_equal(half.translate(SOURCES, name), exact.translate(SOURCES, name)) >= 0.75, name
    assert half.perplexity(SOURCES, TARGETS) == pytest.approx(exact.perplexity(SOURCES, TARGETS), rel=0.05)


@pytest.mark.parametrize("precision", ["float32", "float16", "bfloat16"])
def test_training_on_a_gpu_gives_a_model_that_translates_on_a_cpu(architecture, precision, learned):
    translator = zoo.load(learned(architecture, precision), device="cpu")
    assert share_equal(translator.translate(SOURCES), TARGETS) >= 0.5

"""Near matches in real networks. These are untrained, so whatever a translation has of a match came from the memory."""

import pytest
import torch

import tiny
from zoo import Memory
from zoo.engine import features, guidance
from zoo.engine.features import Features
from zoo.memory.index import PrivateMemory
from zoo.runtime import Runtime
from zoo.search import compiled
from zoo.translation.options import TranslateOptions

MATCH = {"old dog sings blue small house tree": "Katze schläft Vogel"}
LINE = "old dog sings blue small house bird"


def translator(architecture="transformer", kernels="auto", members=1):
    models = [tiny.model(architecture, seed) for seed in range(members)]
    return tiny.translator(models, Runtime.choose("cpu", kernels, "float32"))


@pytest.mark.parametrize(
    ("architecture", "search", "members"),
    [("transformer", "beam", 1), ("rnn-attention", "greedy", 1), ("transformer", "greedy", 2)],
)
def test_a_near_match_guides_any_model_on_the_compiled_path(architecture, search, members):
    model = translator(architecture, members=members)
    [guided] = model.stream([LINE], search, memory=MATCH)
    assert guided.translation == "Katze schläft Vogel" != model.translate([LINE], search)[0]
    route = model.router.route(TranslateOptions(memory=MATCH))
    recordings = compiled.recordings(route.engine._guidance.network)
    assert recordings._kept and not recordings.obstacles


def test_a_guided_result_depends_on_no_kernel_batch_or_cache(monkeypatch):
    memory, lines = Memory(tiny.pairs(12)), [source for source, _ in tiny.pairs(3, seed=1)]

    def scored(model, lines):
        best = [result.segments[0].hypotheses[0] for result in model.stream(lines, "greedy", memory=memory)]
        return [one.text for one in best], pytest.approx([one.score for one in best], abs=0.05)

    model = translator()
    texts, scores = scored(model, lines)
    assert scored(model, lines[1:2])[0] == texts[1:2]
    eager = scored(translator(kernels="torch"), lines)
    assert (eager[0], eager[1].expected) == (texts, scores)
    computed, compute = [], Features.computed
    monkeypatch.setattr(Features, "computed", lambda self, pairs: computed.extend(pairs) or compute(self, pairs))
    assert scored(translator(), lines)[0] == texts
    assert len(computed) == 1  # The pair by which a model is told from others.


@pytest.mark.parametrize(("kind", "cached"), [(Memory, True), (PrivateMemory, False)])
def test_nothing_of_a_private_memory_is_cached_on_the_disk(monkeypatch, kind, cached):
    model, saved = translator(), {}
    model.translate([LINE], "greedy", memory={"old dog sings": "Katze"})  # The model's own entries come now.
    monkeypatch.setattr(features, "load", lambda names: {})
    monkeypatch.setattr(features, "save", saved.update)
    assert model.translate([LINE], "greedy", memory=kind(MATCH)) == ["Katze schläft Vogel"]
    assert bool(saved) is cached


def test_a_matchs_number_is_never_offered():
    memory = {"old dog sings blue small house 7 tree": "Katze 7 Vogel"}
    assert "7" not in translator().translate(["old dog sings blue small house 5 bird"], "greedy", memory=memory)[0]


@pytest.mark.parametrize("share", [0.1, 0.8])
def test_calibration_trusts_the_examples_as_often_as_they_are_right(share):
    right = (torch.arange(2000) < 2000 * share)[:, None]
    log_probs = torch.where(right, -30.0, 0.0)  # The model is right just where the example is not.
    [weight] = guidance._likeliest(torch.zeros(1), torch.ones(2000, 1, 1), right | True, right, log_probs)
    assert weight.sigmoid() == pytest.approx(share, abs=0.01)

"""Recorded encoders, steps and searches on a CPU, against `--kernels torch`."""

from dataclasses import dataclass

import pytest
import torch
from torch import Tensor

import tiny
import zoo
import zoo_kernels
from zoo.architecture import InPlace, Source
from zoo.runtime import Runtime
from zoo.search import StepwiseSearch, compiled, loops
from zoo.search.stepper import Rules, Stepper
from zoo_kernels.cpu import rows, team
from zoo_plugins.searches import BeamOptions
from zoo_plugins.searches.beam import BeamSearch

LINES = [source for source, _ in tiny.pairs(9, seed=3)] + [" ".join(tiny.WORDS) + " " + " ".join(tiny.WORDS)]
SEARCHES = [
    ("greedy", {}),
    ("beam", {}),
    ("beam", {"margin": 0.3, "stop": "first-k", "alpha": 0.6}),
    ("sampling", {}),
    ("sampling", {"top_p": 0.3}),
    ("sampling", {"top_k": 4, "temperature": 0.5}),
]


def both(make):
    """Translators of the models that `make` gives: a compiled one, and one in plain PyTorch."""
    return [tiny.translator(make(), Runtime.choose("cpu", kernels, "float32")) for kernels in ("auto", "torch")]


def search(translator, name="beam", options=None, max_length=7):
    n_best = 1 if name == "greedy" else 3
    results = translator.stream(LINES, name, search_options=options, max_length=max_length, n_best=n_best)
    return [(each.text, each.score) for result in results for each in result.segments[0].hypotheses]


def about(hypotheses):
    return [(text, pytest.approx(score, abs=2e-4)) for text, score in hypotheses]


@pytest.fixture
def recorded(monkeypatch):
    """Every `Recordings` that is made from here on."""
    made, make = [], compiled.Recordings
    monkeypatch.setattr(compiled, "Recordings", lambda: made.append(make()) or made[-1])
    return made


@pytest.fixture
def taped(recorded):
    """Fails the test unless something was to be recorded, and all of that could be."""
    yield
    assert recorded and [each.obstacles for each in recorded] == [{}] * len(recorded)


@pytest.mark.parametrize("architecture", tiny.SIZES)
def test_every_architecture_is_recorded_whole_and_finds_what_pytorch_finds_under_every_search(architecture, taped):
    fast, plain = both(lambda: tiny.model(architecture))
    for name, options in SEARCHES if architecture == "transformer" else SEARCHES[:2] + SEARCHES[3:4]:
        assert search(fast, name, options) == about(search(plain, name, options))


def test_an_ensemble_is_recorded_whole(taped):
    fast, plain = both(lambda: [tiny.model(architecture) for architecture in tiny.SIZES])
    assert search(fast) == about(search(plain))


def test_a_neural_language_model_is_recorded_whole_when_fused_and_when_prompted(untrained, lms, taped):
    fast, plain = (zoo.load(untrained, lm=lms / "rnn-lm", device="cpu", kernels=each) for each in ("auto", "torch"))
    assert search(fast) == about(search(plain))
    fast, plain = (zoo.load_lm(lms / "rnn-lm", device="cpu", kernels=each) for each in ("auto", "torch"))
    assert search(fast) == about(search(plain))


class Counter(InPlace):
    def reorder(self, parents): ...

    def keep(self, sentences): ...


def with_sorting(network, method):
    inner = getattr(network, method)

    def sorting(*arguments):
        (arguments[0].tokens if method == "encode" else arguments[0]).sort()
        return inner(*arguments)

    setattr(network, method, sorting)


def with_more_state(network, first, following):
    start, step = network.start, network.step
    network.start = lambda *arguments: (start(*arguments), first)

    def stepping(tokens, position, memory, state):
        features, inner = step(tokens, position, memory, state[0])
        return features, (inner, following)

    network.step = stepping


def with_two_positions_a_step(network):
    start, step = network.start, network.step
    network.start = lambda memory, beams, capacity: start(memory, beams, 2 * capacity)
    network.step = lambda tokens, position, memory, state: step(
        tokens, 2 * position + 1, memory, step(tokens // 2, 2 * position, memory, state)[1]
    )


@pytest.mark.parametrize(
    ("change", "part", "cause"),
    [
        (lambda network: with_sorting(network, "encode"), "encode", "aten.sort"),
        (lambda network: with_sorting(network, "step"), "step", "aten.sort"),
        (lambda network: with_more_state(network, Counter(), Counter()), "step", "Counter"),
        (lambda network: with_more_state(network, "first", "later"), "step", "more changes"),
        (with_two_positions_a_step, "step", "twice in a step"),
    ],
)
def test_a_part_that_cannot_be_recorded_runs_eagerly_and_its_cause_is_noted(recorded, change, part, cause):
    def make():
        change((model := tiny.model()).network)
        return model

    fast, plain = both(make)
    assert search(fast) == about(search(plain))
    assert list(recorded[0].obstacles) == [part]
    assert cause in recorded[0].obstacles[part]


def stepper(network, limits):
    tokens = torch.randint(20, 200, (len(limits), 5), generator=torch.Generator().manual_seed(0))
    return Stepper(network, Source(tokens, tokens < 0), Rules.of(tiny.tokenizer(), "cpu"), limits, limits)


@torch.inference_mode()
def test_more_hypotheses_than_were_started_are_refused():
    steps = stepper(tiny.model().network.eval(), [5, 5])
    tokens = steps.start(1)
    steps.reorder(torch.zeros(2, 3, dtype=torch.int64))
    with pytest.raises(ValueError, match="started with 2"):
        steps.top_k(tokens.expand(2, 3), 1)


@torch.inference_mode()
def test_only_live_hypotheses_cost_a_row(monkeypatch):
    made, make = [], rows.Rows
    monkeypatch.setattr(rows, "Rows", lambda *arguments: made.append(make(*arguments)) or made[-1])
    for margin in (None, 0):
        BeamSearch(BeamOptions(size=4, margin=margin)).run(stepper(tiny.model().network.eval(), [3, 6]))
    taken = [(each._words[rows.encoding.NEXT_ENTRY] - each._log[-1].data_ptr()) / each._entry_bytes for each in made]
    assert taken == [2 + 4 * (2 + 5), 3 + 6]  # The first step has one row, and a finished sentence none.


@torch.inference_mode()
def test_a_later_batch_takes_no_step_in_python_and_gets_the_same_bits_however_the_log_grows(monkeypatch):
    network, beam = tiny.model().network.eval(), BeamSearch(BeamOptions(size=4))
    first = beam.run(stepper(network, [3, 40]))
    monkeypatch.setattr(BeamSearch, "advance", None)
    assert beam.run(stepper(network, [3, 40])) == first
    monkeypatch.setattr(rows, "_LOG_BYTES", 0)
    assert beam.run(stepper(network, [3, 40])) == first


@pytest.mark.parametrize("kernels", ["auto", "torch"])
def test_memory_follows_the_output_and_a_sentence_that_outgrows_it_starts_again(monkeypatch, kernels):
    model, capacities = tiny.model("rnn-attention"), []
    start = model.network.start
    model.network.start = lambda memory, beams, capacity: (
        capacities.append((capacity, len(memory.keys))) or start(memory, beams, capacity)
    )
    translator = tiny.translator(model, Runtime.choose("cpu", kernels, "float32"))
    options = {"search": "sampling", "max_length": 200, "search_options": {"temperature": 100}}
    monkeypatch.setattr(loops, "_LEAST_ROOM", 200)
    expected = translator.translate(LINES[:6], **options)
    monkeypatch.setattr(loops, "_LEAST_ROOM", 8)
    capacities.clear()
    assert translator.translate(LINES[:6], **options) == expected
    assert capacities[0][0] <= 64 and max(capacities)[0] >= 200
    assert max(capacities)[1] <= 2  # Fewer sentences at a time get the larger room.


@dataclass
class SearchState:
    tokens: Tensor
    scores: Tensor
    done: Tensor


class NoRepeats(StepwiseSearch):
    """Bans each token that it has written, so its bans are made on the tape. Its `done` holds integers."""

    replayable = True

    def begin(self, stepper):
        tokens = stepper.start(1)
        return SearchState(tokens, tokens * 0.0, tokens[:, 0] * 0)

    def advance(self, stepper, progress):
        written = torch.cat([stepper.history, progress.tokens[..., None]], -1)
        seen = torch.zeros(*written.shape[:2], stepper.vocabulary, dtype=torch.bool).scatter(2, written, True)
        log_probs, tokens = (each[..., 0] for each in stepper.top_k(progress.tokens, 1, banned=seen))
        return SearchState(tokens, progress.scores + log_probs, (tokens[:, 0] == stepper.end).long())

    def finish(self, stepper, progress):
        return stepper.history, progress.scores


@torch.inference_mode()
def test_a_search_may_ban_tokens_of_its_own_on_the_tape(taped):
    network, limits = tiny.model().network.eval(), [9, 30, 4]
    found = NoRepeats(None).run(stepper(network, limits))
    assert [len(set(each[0].tokens)) + 1 for each in found] == limits
    with zoo_kernels.use("torch"):
        assert [each[0].tokens for each in NoRepeats(None).run(stepper(network, limits))] == [
            each[0].tokens for each in found
        ]


def test_idle_cores_change_no_bit_of_a_lone_sentence_and_a_small_model_wakes_none(monkeypatch):
    woken, assist = [], team.Team._assist
    monkeypatch.setattr(team.Team, "_assist", lambda *arguments: woken.append(1) or assist(*arguments))

    def score(threads):
        model = tiny.model(width=128, feed_forward=1024)
        translator = tiny.translator(model, Runtime.choose("cpu", "auto", "float32", threads=threads))
        return next(translator.stream(LINES[-1:], max_length=9)).segments[0].hypotheses

    alone = score(3)
    assert not woken
    monkeypatch.setattr("zoo.engine.runner._FEWEST_SHARED", 0)
    assert score(3) == alone and woken

"""A recorded graph must prove itself. A CPU has no graphs, so faulty recordings stand in for a card's."""

import pytest
import torch

import tiny
import zoo
from zoo import ZooError, state
from zoo.search import loops, replay

LINES = [english for english, _ in tiny.pairs(5)]


def translated(translator, search="beam"):
    results = translator.stream(LINES, search, batch_size=2, max_length=6)
    return [(best.text, pytest.approx(best.score, abs=1e-4)) for r in results for best in r.segments[0].hypotheses]


def sound(step, tree):
    return step


def idle(step, tree):
    return lambda: None


def drifting(step, tree):
    def again():
        step()
        for tensor in state.tensors(tree[1]):
            if tensor.is_floating_point():
                tensor.mul_(1.1)

    return again


def broken_off(step, tree):
    step()  # Python's side of the step has run.
    raise RuntimeError("CUDA error: operation not permitted when stream is capturing\nSearch for more")


@pytest.fixture
def recording(monkeypatch):
    """Call it with what is to make a replay of a step and its tensors. It returns a list that counts the recordings."""

    def install(make):
        made, trees, in_place = [], {}, loops._in_place

        def noting(search, stepper, progress):
            trees[step := in_place(search, stepper, progress)] = stepper.changing, progress
            return step

        monkeypatch.setattr(loops, "_in_place", noting)
        monkeypatch.setattr(replay, "pays", lambda device: True)
        monkeypatch.setattr(replay, "record", lambda step, _: made.append(step) or make(step, trees[step]))
        return made

    return install


@pytest.fixture
def translator(untrained):
    return zoo.load(untrained, device="cpu", kernels="torch")


def test_a_sound_graph_serves_every_batch_in_silence(translator, recording, caplog):
    expected, made = translated(translator), recording(sound)
    assert translated(translator) == expected and len(made) >= 3 and "CUDA graph" not in caplog.text


@pytest.mark.parametrize(
    ("fault", "cause"), [(idle, "other results"), (drifting, "other results"), (broken_off, "stream is capturing)")]
)
def test_a_faulty_graph_changes_no_result_and_warns_once(translator, recording, caplog, fault, cause):
    expected, made = translated(translator), recording(fault)
    assert translated(translator) == expected
    made.clear()
    assert translated(translator) == expected and not made
    assert caplog.text.count("CUDA graph") == 1 and cause in caplog.text
    translated(translator, "greedy")
    assert made  # Another search gets its own chance.


def test_a_lack_of_memory_is_not_blamed_on_the_graph(translator, recording, caplog):
    def exhausted(step, tree):
        raise torch.OutOfMemoryError("CUDA out of memory")

    recording(exhausted)
    with pytest.raises(ZooError, match="does not fit in the memory"):
        translated(translator)
    assert "CUDA graph" not in caplog.text

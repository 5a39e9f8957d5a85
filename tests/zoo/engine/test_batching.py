import pytest
import torch

import tiny
import zoo
from zoo.errors import is_out_of_memory
from zoo.models import memory
from zoo.runtime import Runtime

LINES = [source for source, _ in tiny.pairs(12)]


def with_memory_for(most, monkeypatch):
    """A translator that can hold this many hypotheses, and the list of those that each batch asks for."""
    model, asked = tiny.model(), []
    start = type(model.network).start

    def limited(self, encoded, beams, capacity):
        asked.append(rows := len(encoded.padding) * beams)
        if rows > most:
            torch.empty(1 << 60, dtype=torch.uint8)  # The processor's own refusal.
        return start(self, encoded, beams, capacity)

    monkeypatch.setattr(type(model.network), "start", limited)
    return tiny.translator(model, Runtime.choose("cpu", "torch", "float32")), asked


@pytest.mark.parametrize(
    ("search", "arguments", "rows"),
    [("beam", {}, 60), ("beam", {"search_options": {"size": 128}}, 512), ("sampling", {"n_best": 600}, 600)],
)
def test_the_more_beams_a_search_opens_the_fewer_sentences_share_a_batch(monkeypatch, search, arguments, rows):
    translator, asked = with_memory_for(10**6, monkeypatch)
    translator.translate(LINES, search, max_length=2, **arguments)
    assert set(asked) == {rows}


def test_a_batch_that_runs_out_of_memory_is_halved_and_gives_the_same_lines(monkeypatch):
    expected = tiny.translator(tiny.model(), Runtime.choose("cpu", "torch", "float32")).translate(LINES, max_length=4)
    translator, asked = with_memory_for(20, monkeypatch)
    assert translator.translate(LINES, max_length=4) == expected
    assert asked == [60, 30, 15, 15, 30, 15, 15]


@pytest.mark.parametrize(
    ("search", "arguments", "option"),
    [
        ("beam", {"search_options": {"size": 30}, "n_best": 2}, r'search_options\["size"\]'),
        ("sampling", {"search_options": {"top_k": 5}, "n_best": 30}, "n_best"),
    ],
)
def test_a_sentence_that_cannot_fit_is_refused_with_the_option_to_lower(monkeypatch, search, arguments, option):
    with pytest.raises(zoo.ZooError, match=f"Line 2 does not fit .* 30 hypotheses .* Lower `{option}` or `max_length`"):
        with_memory_for(20, monkeypatch)[0].translate(["", "red dog"], search, **arguments)


def test_a_search_that_is_plainly_too_wide_is_refused_before_it_starts(monkeypatch):
    translator, asked = with_memory_for(10**6, monkeypatch)
    monkeypatch.setattr(memory, "available", lambda device: 10**6)
    with pytest.raises(zoo.ZooError, match="Lower `n_best`"):
        translator.translate(["red dog"], "sampling", n_best=4096)
    assert not asked


def test_another_error_is_not_taken_for_a_lack_of_memory():
    assert is_out_of_memory(MemoryError())
    assert not is_out_of_memory(RuntimeError("shapes cannot be multiplied"))

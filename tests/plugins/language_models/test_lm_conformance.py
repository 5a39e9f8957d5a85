"""The built-in language models pass the kit, and the kit catches what it says it does."""

import pytest
import torch

from zoo.testing import LanguageModelConformance
from zoo_plugins.language_models.ngram.model import Ngram
from zoo_plugins.language_models.rnn import RnnLm


class TestRnnLm(LanguageModelConformance):
    name = "rnn-lm"
    options = {"layers": 2, "embedding": 16, "hidden": 24}  # noqa: RUF012


class TestNgram(LanguageModelConformance):
    name = "ngram"
    options = {"order": 3}  # noqa: RUF012


def forgetting(step):
    return lambda self, tokens, position, state: (step(self, tokens, position, state)[0], state)


def peeking(forward):
    return lambda self, tokens: forward(self, tokens) + forward(self, tokens)[:, -1:]


def generous(log_probs):
    return lambda *arguments: log_probs(*arguments) + 0.01


def with_unsaved_tensor(forward):
    return lambda self, tokens: forward(self, tokens) + vars(self).setdefault("shift", torch.randn(16))


@pytest.mark.parametrize(
    ("kind", "method", "fault", "check", "message"),
    [
        (RnnLm, "step", forgetting, "test_steps_follow_reordered_beams_and_agree_with_log_probs", "at position 1"),
        (RnnLm, "forward", peeking, "test_no_look_ahead", "later tokens"),
        (Ngram, "log_probs", generous, "test_every_distribution_sums_to_one", "do not sum to 1"),
    ],
)
def test_the_kit_names_a_fault(monkeypatch, kind, method, fault, check, message):
    monkeypatch.setattr(kind, method, fault(getattr(kind, method)))
    with pytest.raises(AssertionError, match=message):
        getattr(TestRnnLm() if kind is RnnLm else TestNgram(), check)()


def test_the_kit_finds_a_tensor_that_is_not_saved(monkeypatch, tmp_path):
    monkeypatch.setattr(RnnLm, "forward", with_unsaved_tensor(RnnLm.forward))
    with pytest.raises(AssertionError, match="no parameter or buffer"):
        TestRnnLm().test_it_is_the_same_after_saving_and_loading(tmp_path)

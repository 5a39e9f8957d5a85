"""The conformance kit for language models."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any
from unittest import SkipTest

import numpy as np
import torch
from torch import Tensor

from zoo import registry, state
from zoo.engine.preparation import prepare_lm
from zoo.language_model import LanguageModel
from zoo.models.folder import Model, counts, vocabulary_of
from zoo.runtime import Runtime
from zoo.testing.common import require, require_gradients, require_leading_axes, require_same, tokenizer

_BATCH, _BEAMS, _LENGTH = 5, 3, 6
_USED = range(300, 304)  # So few ids that n-grams repeat.


class LanguageModelConformance:
    """Checks that a language model keeps the contract of `zoo.language_model`."""

    name: str
    """The name of the installed language model to check, as `--model` takes it."""
    options: Mapping[str, Any] = {}
    """Options that make the language model small."""

    @torch.no_grad()
    def test_every_distribution_sums_to_one(self) -> None:
        lm, tokens = self._model().network, _tokens(_BATCH)
        size = tokenizer().config.size
        log_probs = lm.log_probs(tokens[:1].expand(size, -1), torch.arange(size)[:, None].expand(-1, _LENGTH))
        require((log_probs.logsumexp(0).abs() < 1e-3).all(), "The probabilities of `log_probs` do not sum to 1.")

    @torch.no_grad()
    def test_no_look_ahead(self) -> None:
        lm, tokens = self._model().network, _tokens(_BATCH)
        whole, part = lm.log_probs(tokens[:, :-1], tokens[:, 1:]), lm.log_probs(tokens[:2, :3], tokens[:2, 1:4])
        require_same(whole[:2, :3], part, "`log_probs` depends on later tokens, or on other rows")

    @torch.no_grad()
    def test_steps_follow_reordered_beams_and_agree_with_log_probs(self) -> None:
        lm, tokens = self._model().network, _tokens(_BATCH, _BEAMS)
        current = lm.start(tokens[..., 0], _LENGTH)
        for position in range(_LENGTH - 1):
            require_leading_axes(current, "state", batch=len(tokens), beams=_BEAMS)
            features, current = lm.step(tokens[..., position], torch.tensor(position), current)
            stepped = lm.generator(features).log_softmax(-1).gather(2, tokens[..., position + 1, None])
            rows = tokens.flatten(0, 1)
            forced = lm.log_probs(rows[:, :-1], rows[:, 1:])[:, position]
            require_same(stepped.flatten(), forced, f"`step` and `log_probs` disagree, first at position {position}")
            parents, kept = torch.randint(_BEAMS, tokens.shape[:2]), torch.arange(max(len(tokens) - 1, 2)).flip(0)
            current, tokens = state.keep(state.reorder((current, tokens), parents), kept)

    @torch.no_grad()
    def test_it_is_the_same_after_saving_and_loading(self, tmp_path: Path) -> None:
        model, tokens = self._model(), _tokens(_BATCH)
        model.save(tmp_path)
        loaded = prepare_lm(Model.load(tmp_path).network, Runtime.choose("cpu", "auto", "float32"))
        before, after = (lm.log_probs(tokens[:, :-1], tokens[:, 1:]) for lm in (model.network, loaded))
        require_same(before, after, "A saved model gives other probabilities: some tensor is no parameter or buffer")

    def test_every_weight_gets_a_gradient(self) -> None:
        if counts((model := self._model()).architecture):
            raise SkipTest("It is built by counting.")
        tokens = _tokens(_BATCH)
        model.network.log_probs(tokens[:, :-1], tokens[:, 1:]).sum().backward()
        require_gradients(model.network)

    def _model(self) -> Model[LanguageModel]:
        torch.manual_seed(0)
        plugin = registry.find("language-model", self.name)
        options = plugin.options(self.options)
        if counts(plugin):
            rng = np.random.default_rng(0)
            lengths = rng.integers(1, 9, 40, np.intc)
            ids = rng.integers(_USED.start, _USED.stop, lengths.sum(), np.intc)
            arrays = plugin.load().count(options, vocabulary_of(tokenizer()), ids, lengths)
            model = Model.counted(plugin, options, tokenizer(), arrays, language="en")
        else:
            model = Model.create(plugin, options, tokenizer(), language="en")
        model.network.eval()
        return model


def _tokens(*shape: int) -> Tensor:
    """Random rows of tokens that open with the start token. They draw on the counted ids, and on one that is new."""
    tokens = torch.randint(_USED.start, _USED.stop + 1, (*shape, _LENGTH))
    tokens[..., 0] = tokenizer().config.start
    return tokens

"""Small language models in the vocabulary of the tiny translation models."""

import pytest
import torch

import tiny
import zoo
from zoo import registry
from zoo.models.folder import Model


@pytest.fixture(scope="session")
def lms(tmp_path_factory, untrained):
    """A folder with the models `ngram`, `words` and an untrained `rnn-lm`, and their text as `text.de`."""
    folder = tmp_path_factory.mktemp("lms")
    counting = {"model": "ngram", "model_options": {"order": 3}, "lang": "de", "data": tiny.corpus(folder / "text")}
    zoo.train(out=folder / "ngram", vocab=untrained, **counting)
    zoo.train(out=folder / "words", unit="words", **counting)
    torch.manual_seed(0)
    plugin = registry.find("language-model", "rnn-lm")
    model = Model.create(plugin, plugin.options({"embedding": 16, "hidden": 24}), tiny.tokenizer(), language="de")
    with torch.no_grad():
        model.network.narrow.weight *= 20  # Or it would hardly care what came before.
    model.save(folder / "rnn-lm")
    return folder

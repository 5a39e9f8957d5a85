"""The built-in language models and their options. The defaults are the preset `tiny`, which suits a laptop."""

from collections.abc import Iterator
from dataclasses import dataclass

from zoo.plugin import Spec, hook, option


@dataclass(frozen=True, kw_only=True)
class RnnLmOptions:
    layers: int = option(1, "LSTM layers.", least=1)
    embedding: int = option(192, "The size of embeddings, which the generator shares.", least=1)
    hidden: int = option(384, "The size of each layer's state.", least=1)
    dropout: float = option(0.3, "Dropout on embeddings and on each layer's output.", least=0, most=0.9)


@hook
def zoo_language_models() -> Iterator[Spec]:
    yield Spec(
        name="rnn-lm",
        summary="An LSTM that predicts the next token (Zaremba et al. 2014).",
        options=RnnLmOptions,
        presets={
            "base": {"layers": 2, "embedding": 512, "hidden": 1024, "dropout": 0.2},
            "big": {"layers": 2, "embedding": 1024, "hidden": 2048, "dropout": 0.1},
        },
        implementation="zoo_plugins.language_models.rnn:RnnLm",
    )

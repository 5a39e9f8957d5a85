"""The built-in language models and their options. The defaults are the preset `tiny`, which suits a laptop."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from zoo.plugin import Spec, hook, named, option


@dataclass(frozen=True, kw_only=True)
class NgramOptions:
    order: int = option(5, "The n of n-gram: a token and the n - 1 before it.", least=1)
    smoothing: Literal["kneser-ney", "absolute", "back-off", "interpolation", "add-k"] | None = option(
        "kneser-ney", "How unseen n-grams get their probability. An imported model has none on record."
    )
    discount: float | None = option(
        None, "What kneser-ney, absolute and back-off take from a count. By default, estimated.", least=0.01, most=0.99
    )
    weight: float = option(0.5, "For interpolation, the longer context's share.", least=0, most=0.999)
    k: float = option(1.0, "What add-k adds to each count.", least=1e-9, most=1000)

    def __post_init__(self) -> None:
        users = {"discount": ["kneser-ney", "absolute", "back-off"], "weight": ["interpolation"], "k": ["add-k"]}
        for name, methods in users.items():
            if self.smoothing not in methods and getattr(self, name) != getattr(NgramOptions, name):
                raise ValueError(f"{named(f'model.{name}')} needs {named('model.smoothing')} {' or '.join(methods)}.")


@dataclass(frozen=True, kw_only=True)
class RnnLmOptions:
    layers: int = option(1, "LSTM layers.", least=1)
    embedding: int = option(192, "The size of embeddings, which the generator shares.", least=1)
    hidden: int = option(384, "The size of each layer's state.", least=1)
    dropout: float = option(0.3, "Dropout on embeddings and on each layer's output.", least=0, most=0.9)


@hook
def zoo_language_models() -> Iterator[Spec]:
    yield Spec(
        name="ngram",
        summary="Smoothed counts of n-grams, by default modified Kneser-Ney (Chen and Goodman 1998).",
        options=NgramOptions,
        implementation="zoo_plugins.language_models.ngram.model:Ngram",
    )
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

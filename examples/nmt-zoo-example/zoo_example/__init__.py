"""The entry point: what this package offers. It imports no torch, so that `zoo list` and `--help` answer at once."""

from collections.abc import Iterator
from dataclasses import dataclass

from zoo.plugin import Spec, hook, option


@dataclass(frozen=True, kw_only=True)
class AverageOptions:
    layers: int = option(2, "Layers in the encoder, and in the decoder.", least=1)
    width: int = option(128, "The size of embeddings and of every layer's output.", least=1)
    heads: int = option(4, "Attention heads, which share the width.", least=1)
    max_positions: int = option(256, "How many positions are learned.", least=16)
    dropout: float = option(0.1, "Dropout on embeddings and on each sublayer's output.", least=0, most=0.9)

    def __post_init__(self) -> None:
        if self.width % self.heads:
            raise ValueError(f"a width of {self.width} cannot be split into {self.heads} heads.")


@dataclass(frozen=True, kw_only=True)
class MbrOptions:
    samples: int = option(16, "How many translations to draw and compare.", least=1, most=256)
    epsilon: float = option(0.02, "Never draw a token that is less likely than this.", least=0, most=1)
    order: int = option(2, "Compare n-grams of up to this many tokens.", least=1, most=6)


@hook
def zoo_architectures() -> Iterator[Spec]:
    yield Spec(
        name="average-attention",
        summary="A Transformer whose decoder averages its past (Zhang et al. 2018).",
        options=AverageOptions,
        presets={"base": {"layers": 6, "width": 512, "heads": 8}},
        implementation="zoo_example.average:AverageAttention",
    )


@hook
def zoo_searches() -> Iterator[Spec]:
    yield Spec(
        name="mbr",
        summary="Draw samples, and return the one that agrees most with the others.",
        options=MbrOptions,
        implementation="zoo_example.mbr:MinimumBayesRisk",
    )

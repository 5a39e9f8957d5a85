"""The built-in searches and their options."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from zoo.plugin import Spec, hook, option


@dataclass(frozen=True, kw_only=True)
class BeamOptions:
    size: int = option(5, "The width: how many hypotheses live on at each step.", least=1, most=1024)
    alpha: float = option(
        1.0,
        "α in the score log-probability / ((1 + length) / (1 + β))^α. "
        "A larger α favours longer translations, and 0 ranks by log-probability alone.",
        least=-5,
        most=5,
    )
    beta: float = option(
        5.0, "β in the score. It only scales scores, and never changes their order.", least=0, most=100
    )
    stop: Literal["exact", "first-k"] = option(
        "exact",
        "exact stops when no live hypothesis can still win. first-k, which is faster, once `size` have finished.",
    )
    margin: float | None = option(
        None, "Drop a hypothesis that falls this many nats behind the best, which saves its arithmetic.", least=0
    )


@dataclass(frozen=True, kw_only=True)
class SamplingOptions:
    temperature: float = option(1.0, "Below 1 favours likely tokens, and above 1 unlikely ones.", least=0.001, most=100)
    top_k: int | None = option(None, "Draw only from the k likeliest tokens.", least=1)
    top_p: float = option(1.0, "Draw only from the fewest tokens that hold this much probability.", least=0, most=1)


@hook
def zoo_searches() -> Iterator[Spec]:
    yield Spec(
        name="beam",
        summary="Keep several hypotheses, and return the best that finishes.",
        options=BeamOptions,
        presets={"fast": {"stop": "first-k", "margin": 1.5}},
        implementation="zoo_plugins.searches.beam:BeamSearch",
    )
    yield Spec(
        name="greedy",
        summary="Take the likeliest token at each step.",
        implementation="zoo_plugins.searches.greedy:GreedySearch",
    )
    yield Spec(
        name="sampling",
        summary="Draw each token from the model's distribution.",
        options=SamplingOptions,
        implementation="zoo_plugins.searches.sampling:Sampling",
    )

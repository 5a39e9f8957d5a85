"""The built-in metrics and their options."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from zoo.plugin import Spec, hook, option


@dataclass(frozen=True, kw_only=True)
class ChrfOptions:
    lowercase: bool = option(False, "Ignore letter case.")


@dataclass(frozen=True, kw_only=True)
class BleuOptions(ChrfOptions):
    tokenize: Literal["auto", "13a", "intl", "char", "none", "ko-mecab", "ja-mecab", "zh"] = option(
        "auto", "sacrebleu's tokenizer. auto is the language's own for Korean, Japanese and Chinese, and otherwise 13a."
    )


@hook
def zoo_metrics() -> Iterator[Spec]:
    yield Spec(
        name="bleu",
        summary="sacrebleu's BLEU: the share of word n-grams that the reference has too.",
        options=BleuOptions,
        implementation="zoo_plugins.metrics.sacre:Bleu",
    )
    yield Spec(
        name="chrf",
        summary="sacrebleu's chrF: the F-score of character n-grams.",
        options=ChrfOptions,
        implementation="zoo_plugins.metrics.sacre:Chrf",
    )

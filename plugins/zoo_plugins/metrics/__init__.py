"""The built-in metrics and their options."""

# ruff: noqa: RUF009 - ruff cannot see that `Tokenize` is immutable.

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from zoo.plugin import Spec, hook, option

Tokenize = Literal["auto", "13a", "intl", "char", "none", "ko-mecab", "ja-mecab", "zh"]
_TOKENIZE = "sacrebleu's tokenizer. auto suits Korean and languages without spaces, and is otherwise {}."


@dataclass(frozen=True, kw_only=True)
class ChrfOptions:
    lowercase: bool = option(False, "Ignore letter case.")


@dataclass(frozen=True, kw_only=True)
class BleuOptions(ChrfOptions):
    tokenize: Tokenize = option("auto", _TOKENIZE.format("13a"))


@dataclass(frozen=True, kw_only=True)
class TerOptions:
    lowercase: bool = option(True, "Ignore letter case.")
    tokenize: Tokenize = option("auto", _TOKENIZE.format("none"))


@dataclass(frozen=True, kw_only=True)
class MeteorOptions:
    lowercase: bool = option(True, "Ignore letter case.")
    tokenize: Tokenize = option("auto", _TOKENIZE.format("intl"))
    stem: bool = option(True, "Also match words by their stems, if Snowball has a stemmer for the language.")


@dataclass(frozen=True, kw_only=True)
class RougeOptions:
    lowercase: bool = option(True, "Ignore letter case.")
    tokenize: Tokenize = option("auto", _TOKENIZE.format("none") + " Punctuation parts words too, and is dropped.")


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
    yield Spec(
        name="ter",
        summary="sacrebleu's TER: the edits that would give the reference, per 100 of its words. Lower is better.",
        options=TerOptions,
        implementation="zoo_plugins.metrics.sacre:Ter",
    )
    yield Spec(
        name="meteor",
        summary="NLTK's METEOR: words matched by form or stem, without synonyms. Needs the extra 'metrics'.",
        options=MeteorOptions,
        implementation="zoo_plugins.metrics.meteor:Meteor",
    )
    yield Spec(
        name="rouge",
        summary="ROUGE-1, ROUGE-2 and ROUGE-L F-scores, in any script. Needs the extra 'metrics'.",
        options=RougeOptions,
        implementation="zoo_plugins.metrics.rouge:Rouge",
    )
    yield Spec(
        name="kept",
        summary="The share of the source's numbers, tags and protected spans that were kept. Needs no reference.",
        implementation="zoo_plugins.metrics.kept:Kept",
    )

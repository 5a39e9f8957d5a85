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


_EXTRA = "Needs the extra 'metrics'."
_METRICS = {  # Each one's class, its options, and its summary.
    "bleu": ("sacre:Bleu", BleuOptions, "sacrebleu's BLEU: the share of word n-grams that the reference has too."),
    "chrf": ("sacre:Chrf", ChrfOptions, "sacrebleu's chrF: the F-score of character n-grams."),
    "ter": ("sacre:Ter", TerOptions, "sacrebleu's TER: edits per 100 words of the reference. Lower is better."),
    "meteor": ("meteor:Meteor", MeteorOptions, f"NLTK's METEOR: words matched by form or stem, not meaning. {_EXTRA}"),
    "rouge": ("rouge:Rouge", RougeOptions, f"ROUGE-1, ROUGE-2 and ROUGE-L F-scores, in any script. {_EXTRA}"),
}


@hook
def zoo_metrics() -> Iterator[Spec]:
    for name, (place, options, summary) in _METRICS.items():
        yield Spec(name=name, summary=summary, options=options, implementation=f"{__name__}.{place}")
    summary = "The share of the source's numbers, tags and protected spans that were kept. Needs no reference."
    yield Spec(name="kept", summary=summary, implementation=f"{__name__}.kept:Kept")

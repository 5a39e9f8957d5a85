"""The options and settings of a training run, which are the flags of `zoo train` and the keywords of `zoo.train`."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

from zoo.corpora import Pair, parse_pair
from zoo.corpora.monolingual import Alone, parse_language
from zoo.errors import named
from zoo.files import Name
from zoo.options import Checked, Option, option, same

PRESETS: dict[str, dict[str, Any]] = {
    "tiny": {"vocab_size": 4992, "batch_tokens": 2048, "learning_rate": 0.006, "warmup": 100},
    "base": {"vocab_size": 32000, "batch_tokens": 8192, "learning_rate": 0.001, "warmup": 2000},
    "big": {"vocab_size": 32000, "batch_tokens": 16384, "learning_rate": 0.0006, "warmup": 4000},
}
_BASE_PAIRS, _BIG_PAIRS, _BIG_GPUS = 200_000, 4_000_000, 4


def default_preset(count_pairs: Callable[[int], int], gpus: int) -> str:
    """The largest preset that the corpus and the GPUs allow. `count_pairs(n)` counts pairs, and may stop at n."""
    pairs = count_pairs(_BIG_PAIRS if gpus >= _BIG_GPUS else _BASE_PAIRS) if gpus else 0
    return "big" if pairs >= _BIG_PAIRS and gpus >= _BIG_GPUS else "base" if pairs >= _BASE_PAIRS else "tiny"


def listed(names: Name | Sequence[Name]) -> list[str]:
    """One name or several, as a list of texts."""
    return [os.fspath(name) for name in ([names] if isinstance(names, str | os.PathLike) else names)]


def by_flag(given: Mapping[str, Any] | None) -> dict[str, Any]:
    """The keyword arguments with hyphens in their names, as flags have, and without those that are None."""
    return {name.replace("_", "-"): value for name, value in (given or {}).items() if value is not None}


def _numbers(weights: Sequence[Any]) -> list[float]:
    return [Option("weight", float, 1.0).convert(weight) for weight in weights]


@dataclass(frozen=True, kw_only=True)
class TrainOptions(Checked):
    """What is trained, and on which text."""

    model: str | None = option(None, "Train this architecture or language model from the start.", metavar="NAME")
    init: Name | None = option(None, "Fine-tune this model: a name, a folder or an id.", metavar="MODEL", read=same)
    data: Sequence[str] = option((), "multi30k, a prefix, a table or a text file. Repeats.", metavar="D", read=listed)
    valid: Sequence[str] = option((), "Validation data. By default, pairs are held out.", metavar="D", read=listed)
    pair: Sequence[str] = option((), "Source and target language. Repeats.", metavar="en-de", read=listed)
    lang: str | None = option(None, "A language model's language, in place of --pair.", metavar="LANG")
    vocab: Name | None = option(None, "Borrow this model's vocabulary.", metavar="MODEL", read=same)
    weight: Sequence[float] = option((), "How often each --data comes in an epoch.", metavar="X", read=_numbers)
    columns: str | None = option(None, "A table's columns, by their headers. With --lang, just one.", metavar="A,B")
    encoding: str = option("utf-8", "Of the input, such as cp949 or utf-16.")

    @cached_property
    def pairs(self) -> list[Pair]:
        """The language pairs. For a language model there is one, its language as an `Alone`."""
        return list(dict.fromkeys(map(parse_pair, self.pair))) if self.lang is None else [parse_language(self.lang)]

    @property
    def language(self) -> str | None:
        """The language of the language model to train, or None for a translation model."""
        return self.pairs[0].target if isinstance(self.pairs[0], Alone) else None


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How it is trained. A run records these, and resumes with the same."""

    steps: int | None = option(None, "Train for this many updates.", least=1)
    epochs: int | None = option(None, "Train for this many passes over the data.", least=1)
    minutes: float | None = option(None, "Train for this long, preparation included.", least=0.01)
    patience: int = option(5, "With no duration: wind down after this many validations with no new best.", least=1)
    preset: Literal["tiny", "base", "big"] | None = option(
        None, "The model's sizes and the schedule. By default, what suits the corpus and the device."
    )
    seed: int = option(
        0, "Decides the first weights, the held-out pairs, the batches and dropout.", least=0, most=2**32 - 1
    )

    vocab_size: int | None = option(None, "The most pieces of a new vocabulary. The preset sets it.", least=320)
    unit: Literal["pieces", "words"] = option("pieces", "What a counting language model counts.")
    max_length: int = option(256, "Drop pairs with more tokens than this on either side.", least=8, most=4096)
    batch_tokens: int | None = option(None, "Tokens in a batch, padding included. The preset sets it.", least=1)
    accumulate: int = option(1, "Batches in one update.", least=1)
    subword_split: float = option(0.0, "The chance of splitting a piece in two, anew in each epoch.", least=0, most=1)
    reverse_first: float = option(0.0, "The share of training, at its start, that goes both ways.", least=0, most=0.9)
    pair_temperature: float = option(5.0, "Above 1, small language pairs come up more often.", least=0.01)
    copies: float = option(
        0.5, "With several targets, the share of sentences that are their own noisy source too.", least=0, most=1
    )
    tag: Literal["everywhere", "source"] = option(
        "everywhere", "Whether the decoder gets the target language's tag too."
    )
    lora: int | None = option(None, "With --init: train only low-rank updates of this rank, such as 8.", least=1)
    prompt: str | None = option(
        None, "With --init: the words that ask a language model for a translation, as in zoo run."
    )
    pieces: Literal["own", "all"] = option(
        "own", "With several targets, whether a translation keeps to the pieces of its language's training text."
    )

    optimizer: Literal["muon", "adamw"] | None = option(
        None, "For the layers' matrices: muon, or adamw with --init. The rest always gets AdamW."
    )
    learning_rate: float | None = option(None, "The peak learning rate. The preset sets it.", least=0)
    warmup: int | None = option(None, "Updates in which the learning rate rises. The preset sets it.", least=0)
    weight_decay: float = option(0.1, "Decoupled weight decay on matrices.", least=0)
    clip: float = option(1.0, "The largest norm of a gradient.", least=1e-6)
    objective: str | None = option(None, "What training minimizes: one of those below. By default, cross-entropy.")
    label_smoothing: float = option(
        0.1, "The share of probability spread over all tokens. With --lang or --lora, by default 0.", least=0, most=0.9
    )
    average: float = option(
        0.0, "Validate and save a moving average of the weights, with this decay, such as 0.999.", least=0, most=0.99999
    )

    valid_every: int | None = option(
        None, "Updates between validations. By default an epoch, within 50 to 2,000.", least=1
    )
    save_every: int | None = option(None, "Updates between saves for --resume. By default, about a minute.", least=1)
    store: Literal["float32", "float16"] = option("float32", "The precision of the saved weights.")

    def __post_init__(self) -> None:
        durations = sum(duration is not None for duration in (self.steps, self.epochs, self.minutes))
        any_duration = f"{named('steps')}, {named('epochs')} and {named('minutes')}"
        if durations > 1:
            raise ValueError(f"give only one of {any_duration}.")
        if self.reverse_first and not durations:
            raise ValueError(f"{named('reverse_first')} is a share of the run, so give one of {any_duration}.")

    def with_preset(self, name: str, processes: int) -> "Settings":
        """These settings, with a preset's value for each that is unset. Above `tiny`, batches grow with `processes`."""
        preset = {"preset": name, "optimizer": "muon", **PRESETS[name]}
        preset["batch_tokens"] *= 1 if name == "tiny" else processes
        return self._filled(preset)

    def for_fine_tuning(self, weights: int) -> "Settings":
        """These settings, with gentle values for those that are unset: a lower rate for a model of more `weights`."""
        rate = 0.002 if self.lora else 0.0005 if weights < 10_000_000 else 0.0001
        return self._filled({"optimizer": "adamw", "learning_rate": rate, "warmup": 100, "batch_tokens": 2048})

    def fitted(self, given: "Settings", epoch_tokens: int) -> "Settings":
        """These settings with the batch size and the warm-up fitted to the corpus, unless `given` sets them.

        A small corpus gets about 16 batches in an epoch, and about four epochs of warm-up.
        """
        assert self.batch_tokens and self.warmup is not None
        batch = given.batch_tokens or min(self.batch_tokens, max(256, epoch_tokens // 16 // 256 * 256))
        warmup = min(self.warmup, max(50, 4 * epoch_tokens // (batch * self.accumulate)))
        return replace(self, batch_tokens=batch, warmup=warmup if given.warmup is None else given.warmup)

    def _filled(self, values: dict[str, Any]) -> "Settings":
        return replace(self, **{name: value for name, value in values.items() if getattr(self, name) is None})

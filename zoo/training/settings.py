"""The settings of a training run, which are the flags of `zoo train` and the keywords of `zoo.train`."""

from dataclasses import dataclass, replace
from typing import Any, Literal

from zoo.options import option

PRESETS: dict[str, dict[str, Any]] = {
    "tiny": {"vocab_size": 4992, "batch_tokens": 2048, "learning_rate": 0.004, "warmup": 200},
    "base": {"vocab_size": 32000, "batch_tokens": 8192, "learning_rate": 0.001, "warmup": 2000},
    "big": {"vocab_size": 32000, "batch_tokens": 16384, "learning_rate": 0.0006, "warmup": 4000},
}


@dataclass(frozen=True, kw_only=True)
class Settings:
    steps: int | None = option(None, "Train for this many updates.", least=1)
    epochs: int | None = option(None, "Train for this many passes over the data.", least=1)
    minutes: float | None = option(None, "Train for this long, preparation included.", least=0.01)
    patience: int = option(5, "With no duration: wind down after this many validations with no new best.", least=1)
    preset: Literal["tiny", "base", "big"] = option("tiny", "The model's sizes and the schedule.")
    seed: int = option(
        0, "Decides the first weights, the held-out pairs, the batches and dropout.", least=0, most=2**32 - 1
    )

    vocab_size: int | None = option(None, "The most pieces of a new vocabulary. The preset sets it.", least=320)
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

    optimizer: Literal["muon", "adamw"] = option("muon", "For the layers' matrices. The rest always gets AdamW.")
    learning_rate: float | None = option(None, "The peak learning rate. The preset sets it.", least=0)
    warmup: int | None = option(None, "Updates in which the learning rate rises. The preset sets it.", least=0)
    weight_decay: float = option(0.1, "Decoupled weight decay on matrices.", least=0)
    clip: float = option(1.0, "The largest norm of a gradient.", least=1e-6)
    label_smoothing: float = option(0.1, "The share of probability spread over all tokens.", least=0, most=0.9)
    consistency: float = option(
        0.0, "Run each batch under two dropout masks, and pull the predictions together this hard.", least=0
    )
    average: float = option(
        0.0, "Validate and save a moving average of the weights, with this decay, such as 0.999.", least=0, most=0.99999
    )

    valid_every: int | None = option(
        None, "Updates between validations. By default an epoch, within 50 to 2,000.", least=1
    )
    store: Literal["float32", "float16"] = option("float32", "The precision of the saved weights.")

    def __post_init__(self) -> None:
        if sum(duration is not None for duration in (self.steps, self.epochs, self.minutes)) > 1:
            raise ValueError("give only one of --steps, --epochs and --minutes.")

    def resolved(self) -> "Settings":
        """With the preset's value for each setting that was left to it."""
        return replace(
            self, **{key: value for key, value in PRESETS[self.preset].items() if getattr(self, key) is None}
        )

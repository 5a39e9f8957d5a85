"""The contract between a language model and everything else. A plugin is a `NeuralModel` or a `CountingModel`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, ClassVar, Generic, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from zoo.blocks import Generator
from zoo.errors import ZooError
from zoo.text.lines import read_lines

__all__ = ["CountingModel", "LanguageModel", "NeuralModel", "Vocabulary", "read_lines"]

State = TypeVar("State")

_MOST_LOGITS = 1 << 22  # At a time, so that memory does not grow with the batch.


@dataclass(frozen=True)
class Vocabulary:
    """The tokens that a model counts: pieces, or whole words."""

    tokens: Sequence[str]
    """Each id's spelling, with no white space. `start`, `end` and `unknown` are the ids of `<s>`, `</s>`, `<unk>`."""
    start: int
    end: int
    unknown: int

    def __len__(self) -> int:
        return len(self.tokens)


class LanguageModel(nn.Module, ABC, Generic[State]):
    """A model of the probability of a sentence's next token, given those before it.

    `State` is what a hypothesis carries from step to step, as in an architecture: any tree of tensors shaped
    [batch, beams, ...]. The core reorders and shrinks it, and it is never kept on the module.
    """

    generator: nn.Module
    """Turns the features that `step` gives into logits."""

    max_length: int | None = None
    """The most tokens of a sentence, where positions are learned."""

    replayable: ClassVar[bool] = False
    """Whether a GPU may record `step` as a CUDA graph and replay it. See `Architecture.replayable` for the rules."""

    @abstractmethod
    def start(self, tokens: Tensor, capacity: int) -> State:
        """The state before the first of at most `capacity` steps, which will be fed these start tokens."""

    @abstractmethod
    def step(self, tokens: Tensor, position: Tensor, state: State) -> tuple[Tensor, State]:
        """Feed tokens [batch, beams], and return features [batch, beams, width] and the next state.

        `position` is a scalar tensor that counts from 0.
        """

    @abstractmethod
    def log_probs(self, tokens: Tensor, target: Tensor) -> Tensor:
        """The natural log-probability of each `target[:, i]` after `tokens[:, : i + 1]`. All are [batch, length].

        A row of `tokens` opens with the start token. Rows are padded on the right, where the result may be anything.
        """


class NeuralModel(LanguageModel[State]):
    """A language model that is trained by gradients. It must set `generator` to a `zoo.blocks.Generator`."""

    generator: Generator

    def __init__(self, options: Any, vocabulary: int) -> None:
        """`options` is an instance of the spec's options class, and `vocabulary` the number of token ids."""
        super().__init__()

    @abstractmethod
    def forward(self, tokens: Tensor) -> Tensor:
        """Teacher forcing: features [batch, length, width] from tokens [batch, length], the start token first."""

    def log_probs(self, tokens: Tensor, target: Tensor) -> Tensor:
        return chosen_log_probs(self.generator, self(tokens), target)


def chosen_log_probs(generator: Generator, features: Tensor, target: Tensor) -> Tensor:
    """The log-probability of each token of `target` [batch, length], given its features."""
    rows = max(1, _MOST_LOGITS // generator.projection.out_features)
    parts = zip(features.flatten(0, 1).split(rows), target.reshape(-1, 1).split(rows), strict=True)
    chosen = [generator(part).log_softmax(-1, dtype=torch.float32).gather(1, ids) for part, ids in parts]
    return torch.cat(chosen).view_as(target)


class CountingModel(LanguageModel[State]):
    """A language model that is built by counting. Its features are log-probabilities: [batch, beams, vocabulary].

    Each of its arrays becomes a buffer of that name, and is saved, loaded and run in its own type.
    """

    def __init__(self, options: Any, vocabulary: Vocabulary, arrays: Mapping[str, Tensor]) -> None:
        """Build the model from what `count`, `read` or a model folder gives. Raise ValueError for faulty `arrays`."""
        super().__init__()
        self.generator = nn.Identity()
        for name, array in arrays.items():
            self.register_buffer(name, array)

    @classmethod
    @abstractmethod
    def count(cls, options: Any, vocabulary: Vocabulary, ids: np.ndarray, lengths: np.ndarray) -> Mapping[str, Tensor]:
        """Count a text, and return the model's arrays by name.

        `ids` holds the sentences end to end, with no start or end token, and `lengths` how many ids each has.
        """

    @classmethod
    def read(
        cls, path: Path, vocabulary_for: Callable[[Iterable[str]], Vocabulary]
    ) -> tuple[Mapping[str, Any], Mapping[str, Tensor]]:
        """For `zoo import`: the options and arrays of a model in another program's file.

        Call `vocabulary_for` once, with the file's tokens, to learn their ids.
        """
        raise ZooError("This kind of language model has no file format to import.")

    def write(self, file: IO[bytes], vocabulary: Vocabulary) -> None:
        """For `zoo export`: write the model to `file`, in the format that `read` takes."""
        raise ZooError("This kind of language model has no file format to export.")

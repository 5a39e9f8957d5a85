"""The contract between an architecture and everything else."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

import torch
from torch import Tensor, nn

from zoo.blocks import Generator
from zoo.blocks.attention import recording
from zoo.state import InPlace

__all__ = ["Architecture", "InPlace", "Source"]

Memory = TypeVar("Memory")
State = TypeVar("State")


@dataclass(frozen=True)
class Source:
    """A batch of sentences to translate."""

    tokens: Tensor
    """[batch, source], padded on the right. Every sentence has at least one token."""
    padding: Tensor
    """[batch, source], true at padding."""
    language: Tensor | None = None
    """[batch], the id of the target language's tag, in a model of several. The decoder adds it to every token."""
    forced: Tensor | None = None
    """[batch, n], what the decoder reads in place of the start token. Only an importer's tokenizer asks for this."""


class Architecture(nn.Module, ABC, Generic[Memory, State]):
    """An encoder and a decoder. It returns features, which its `generator` turns into a loss or into tokens.

    `Memory` is what the encoder leaves for the decoder: any tree of tensors shaped [batch, ...], stored once however
    many beams there are. `State` is what a hypothesis carries from step to step: any tree of tensors shaped
    [batch, beams, ...], or an `InPlace` such as `zoo.blocks.Cache`. A tree is made of dataclasses, tuples, lists and
    dicts. The core reorders and shrinks both, and neither is ever kept on the module.
    """

    generator: Generator

    max_length: int | None = None
    """The most tokens that a source or a target can have, where positions are learned."""

    overflows_float16: bool = False
    """Whether its activations pass 65,504. It then translates in float32 where float16 was chosen."""

    replayable: ClassVar[bool] = False
    """A promise that `start` and `step` never read a tensor's values in Python, and that only the values of the
    state's tensors change from step to step. A GPU then records one step and replays it."""

    def __init__(self, options: Any, vocabulary: int) -> None:
        """`options` is an instance of the spec's options class, and `vocabulary` the number of token ids."""
        super().__init__()

    @abstractmethod
    def encode(self, source: Source) -> Memory:
        """Read the source, once."""

    @abstractmethod
    def decode(self, target: Tensor, memory: Memory) -> Tensor:
        """Teacher forcing: features [batch, target, width] from tokens [batch, target], the start token first."""

    @abstractmethod
    def start(self, memory: Memory, beams: int, capacity: int) -> State:
        """The state before the first step, for at most `capacity` steps."""

    @abstractmethod
    def step(self, tokens: Tensor, position: Tensor, memory: Memory, state: State) -> tuple[Tensor, State]:
        """Features [batch, beams, width] after tokens [batch, beams]. `position` is a scalar that counts from 0."""

    def forward(self, source: Source, target: Tensor) -> Tensor:
        return self.decode(target, self.encode(source))

    def attention_weights(self, source: Source, target: Tensor) -> Tensor | None:
        """Where the decoder looks: [batch, target, source], or None if it has no attention.

        This serves any architecture that reads the source through `zoo.blocks.attend` or `attend_additively`. It gives
        the last such layer, with its heads averaged.
        """
        memory = self.encode(source)
        state, rows = self.start(memory, 1, target.shape[1]), []
        for position, tokens in zip(torch.arange(target.shape[1], device=target.device), target.T, strict=True):
            with recording() as layers:
                _, state = self.step(tokens[:, None], position, memory, state)
            rows += [heads.mean(1) for heads in layers[-1:]]
        return torch.cat(rows, 1) if rows else None

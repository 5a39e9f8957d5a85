"""The contract between a training objective and the trainer."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from zoo import state
from zoo.architecture import Architecture, Source
from zoo.language_model import NeuralModel
from zoo_kernels import LazyLogits

__all__ = ["Batch", "Network", "Objective", "Setup"]

Network = Architecture | NeuralModel


@dataclass(frozen=True)
class Batch:
    """Sentences to learn from, on the network's device and padded on the right."""

    source: Source | None
    """What the encoder reads, with any language tags and forced tokens. A language model has None."""
    inputs: Tensor
    """[batch, target], what the decoder reads: the start token, and then the target but for its last token."""
    target: Tensor
    """[batch, target], the token to predict at each position, or -1 at padding."""

    def features(self, network: Network) -> Tensor:
        """The network's features [batch, target, width] under teacher forcing, for its `generator`."""
        return network(self.inputs) if self.source is None else network(self.source, self.inputs)

    def repeated(self, times: int) -> "Batch":
        """A batch of this many copies, one after another. One pass over it gives each copy its own dropout masks."""
        return state.map_tensors(self, lambda tensor: torch.cat([tensor] * times))


@dataclass(frozen=True, kw_only=True)
class Setup:
    """What an objective may know of the run. The core makes it."""

    label_smoothing: float
    """`--label-smoothing`, which an objective should apply to its cross-entropy."""
    vocabulary: int
    """The number of token ids."""
    special: frozenset[int]
    """The ids that stand for no text: padding, the unknown token, the start, the ends and language tags."""
    teacher: Callable[[str], Callable[[Batch], LazyLogits]]
    """Opens a model by any name that `--init` takes, as a function from a batch to that model's logits. It is frozen,
    has no dropout, and gets each source with its own tags or prefix. The core refuses one with another vocabulary and,
    on `--resume`, one whose weights have changed. Call this in the objective's constructor."""


class Objective(nn.Module, ABC):
    """What training minimizes. Validation does not use it, and always measures the plain negative log-likelihood.

    A batch may be cut into pieces, for several threads or processes or to fit in memory, each with a copy of the
    objective. So it has no weights of its own, and keeps nothing from call to call.
    """

    def __init__(self, options: Any, setup: Setup) -> None:
        """`options` is an instance of the spec's options class."""
        super().__init__()
        self.options, self.setup = options, setup

    @abstractmethod
    def forward(self, network: Network, batch: Batch) -> tuple[Tensor, Tensor]:
        """The loss, and the negative log-likelihood for the log: two scalars, each summed over the target tokens.

        It is called under autocast, with dropout on. The trainer divides by the number of tokens.
        """

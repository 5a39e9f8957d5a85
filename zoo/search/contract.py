"""The contract between a search and everything else."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, Protocol, TypeVar

from torch import Tensor

from zoo.search import loops
from zoo.search.stepper import Stepper


@dataclass(frozen=True)
class Hypothesis:
    tokens: list[int]
    """Without the start and the end."""
    score: float


class Search(ABC):
    """A way to choose translations. Most are easier to write, and faster, as a `StepwiseSearch`."""

    def __init__(self, options: Any) -> None:
        """`options` is an instance of the spec's options class."""
        self.options = options

    @abstractmethod
    def run(self, stepper: Stepper) -> list[list[Hypothesis]]:
        """For each sentence, at least one and at most `stepper.n_best` hypotheses. The first is the translation."""


class _HasDone(Protocol):
    @property
    def done(self) -> Tensor: ...


SearchState = TypeVar("SearchState", bound=_HasDone)


class StepwiseSearch(Search, Generic[SearchState]):
    """A search that says only how to take one step. The core runs the loop in the way that suits the device.

    `SearchState` is a dataclass of tensors shaped [batch, ...]. One of them, `done`, is true for sentences that need
    no more steps. The core may drop those, or may go on stepping them, which must then not change their result.
    """

    replayable: ClassVar[bool] = False
    """A promise that `begin` and `advance` never read a tensor's values in Python, and that no shape changes."""
    restartable: ClassVar[bool] = False
    """A promise that it works where `stepper.capacity` is under a sentence's limit. Memory then follows the output."""

    @abstractmethod
    def begin(self, stepper: Stepper) -> SearchState:
        """Start the stepper."""

    @abstractmethod
    def advance(self, stepper: Stepper, progress: SearchState) -> SearchState:
        """Take one step."""

    @abstractmethod
    def finish(self, stepper: Stepper, progress: SearchState) -> tuple[Tensor, Tensor]:
        """Tokens [batch, n, length], which are read up to the first `end`, and scores [batch, n], -inf for a gap."""

    def run(self, stepper: Stepper) -> list[list[Hypothesis]]:
        return [[Hypothesis(*scored) for scored in hypotheses] for hypotheses in loops.run(self, stepper)]

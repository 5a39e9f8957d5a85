"""The contract between a metric and everything else."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

__all__ = ["Metric", "Score", "SummedMetric"]


@dataclass(frozen=True)
class Score:
    score: float
    signature: str
    """All that is needed to get the same score again."""


class Metric(ABC):
    lower_is_better = False
    """True for an error rate."""

    def __init__(self, options: Any, language: str | None) -> None:
        """`options` is an instance of the spec's options class, and `language` that of the text, if it is known."""
        self.options, self.language = options, language

    @abstractmethod
    def score(self, hypotheses: Sequence[str], references: Sequence[Sequence[str]]) -> Score:
        """The score of a whole text. Each of `references` is a whole text too, with a line for each hypothesis."""

    def variants(self) -> Mapping[str, "Metric"]:
        """For a family such as ROUGE, the metrics that are reported in its place, by the endings of their names."""
        return {}


class SummedMetric(Metric):
    """A metric that is a function of numbers summed over the lines, as BLEU is of n-gram counts.

    Any choice of lines can then be scored at once, which gives it confidence intervals and a significance test.
    """

    @abstractmethod
    def statistics(self, hypotheses: Sequence[str], references: Sequence[Sequence[str]]) -> list[list[float]]:
        """Equally many numbers for each line."""

    @abstractmethod
    def from_totals(self, totals: Sequence[float]) -> float:
        """The score of the lines whose statistics add up to `totals`."""

    @abstractmethod
    def signature(self, references: int) -> str:
        """All that is needed to get the same score again, with this many references."""

    def score(self, hypotheses: Sequence[str], references: Sequence[Sequence[str]]) -> Score:
        return Score(self.from_totals(totals(self.statistics(hypotheses, references))), self.signature(len(references)))


def totals(statistics: Iterable[Sequence[float]]) -> list[float]:
    return [sum(column) for column in zip(*statistics, strict=True)]

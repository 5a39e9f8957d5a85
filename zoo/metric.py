"""The contract between a metric and everything else, and scoring with metrics by name."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from zoo import registry
from zoo.errors import ZooError, suggest
from zoo.options import describe

__all__ = ["Metric", "Score", "SummedMetric"]

log = logging.getLogger(__name__)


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


def load_metrics(
    names: Iterable[str], language: str | None, given: Mapping[str, Any], *, optional: bool = False
) -> dict[str, Metric]:
    """The named metrics. Each takes those of the `given` options that it has, and one of them must have each.

    If they are `optional`, one that cannot run here, for want of an extra, is left out with a warning.
    """
    plugins = {name: registry.find("metric", name) for name in names}
    owned = {name: {each.name for each in describe(plugin.spec.options)} for name, plugin in plugins.items()}
    known = set().union(*owned.values())
    if unknown := sorted(set(given) - known):
        raise ZooError(f"No metric in use has the option --metric.{unknown[0]}. {suggest(unknown[0], known)}")
    metrics: dict[str, Metric] = {}
    for name, plugin in plugins.items():
        options = plugin.options({key: given[key] for key in owned[name] & set(given)})
        try:
            metric = plugin.load()(options, language)
        except ZooError as error:
            if not optional:
                raise
            log.warning(f"Leaving out {name}. {error}")
            continue
        metrics |= {f"{name}-{ending}": variant for ending, variant in metric.variants().items()} or {name: metric}
    return metrics

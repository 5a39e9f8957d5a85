"""The contract between a metric and everything else, and scoring with metrics by name."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from zoo import registry
from zoo.errors import ZooError, suggest
from zoo.options import describe

__all__ = ["Metric", "Score"]


@dataclass(frozen=True)
class Score:
    score: float
    signature: str
    """All that is needed to get the same score again."""


class Metric(ABC):
    def __init__(self, options: Any, language: str | None) -> None:
        """`options` is an instance of the spec's options class, and `language` that of the text, if it is known."""
        self.options, self.language = options, language

    @abstractmethod
    def score(self, hypotheses: Sequence[str], references: Sequence[Sequence[str]]) -> Score:
        """The score of a whole text. Each of `references` is a whole text too, with a line for each hypothesis."""


def load_metrics(names: Iterable[str], language: str | None, given: Mapping[str, Any]) -> dict[str, Metric]:
    """The named metrics. Each takes those of the `given` options that it has, and one of them must have each."""
    plugins = {name: registry.find("metric", name) for name in names}
    owned = {name: {each.name for each in describe(plugin.spec.options)} for name, plugin in plugins.items()}
    known = set().union(*owned.values())
    if unknown := sorted(set(given) - known):
        raise ZooError(f"No metric in use has the option --metric.{unknown[0]}. {suggest(unknown[0], known)}")
    return {
        name: plugin.load()(plugin.options({key: given[key] for key in owned[name] & set(given)}), language)
        for name, plugin in plugins.items()
    }

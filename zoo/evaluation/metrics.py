"""From the names of metrics and their options to metrics that are ready to score."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from zoo import registry
from zoo.errors import Message, ZooError, named, suggest
from zoo.metric import Metric, Score, corpus_score
from zoo.options import describe

log = logging.getLogger(__name__)


def load_metrics(
    names: Iterable[str], language: str | None, given: Mapping[str, Any], *, optional: bool = False
) -> dict[str, Metric]:
    """The named metrics, each built with the `given` options that it has. An option that none has is refused.

    If they are `optional`, one that cannot run here, for want of an extra, is left out with a warning.
    """
    plugins = {name: registry.find("metric", name) for name in names}
    declared = {name: {option.name for option in describe(plugin.spec.options)} for name, plugin in plugins.items()}
    known = set().union(*declared.values())
    if unknown := sorted(set(given) - known):
        option = named(f"metric.{unknown[0]}")
        raise ZooError(f"No metric in use has the option {option}. {suggest(unknown[0], known)}")
    metrics: dict[str, Metric] = {}
    for name, plugin in plugins.items():
        options = plugin.options({key: given[key] for key in declared[name] & set(given)})
        try:
            metric = plugin.load()(options, language)
        except ZooError as error:
            if not optional:
                raise
            log.warning(Message(f"Leaving out {name}. {error.text}"))
            continue
        metrics |= {f"{name}-{ending}": variant for ending, variant in metric.variants().items()} or {name: metric}
    return metrics


def score_all(
    metrics: Mapping[str, Metric], hypotheses: list[str], references: list[list[str]], sources: Sequence[str] | None
) -> dict[str, Score]:
    """Each metric's score of one system. Those that ask for the sources get them."""
    return {name: corpus_score(metric, hypotheses, references, sources) for name, metric in metrics.items()}

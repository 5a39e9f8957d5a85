"""From the names of metrics and their options to metrics that are ready to score."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from zoo import registry
from zoo.errors import Message, ZooError, named, suggest
from zoo.metric import Metric
from zoo.options import describe

log = logging.getLogger(__name__)


def load_metrics(
    names: Iterable[str], language: str | None, given: Mapping[str, Any], *, optional: bool = False
) -> dict[str, Metric]:
    """The named metrics, each built with the `given` options that it has. An option that none has is refused.

    If they are `optional`, one that cannot run here, for want of an extra, is left out with a warning.
    """
    plugins = {name: registry.find("metric", name) for name in names}
    metrics: dict[str, Metric] = {}
    for (name, plugin), share in zip(plugins.items(), dealt(list(plugins.values()), given), strict=True):
        options = plugin.options(share)
        try:
            metric = plugin.load()(options, language)
        except ZooError as error:
            if not optional:
                raise
            log.warning(Message(f"Leaving out {name}. {error.text}"))
            continue
        metrics |= {f"{name}-{ending}": variant for ending, variant in metric.variants().items()} or {name: metric}
    return metrics


def dealt(plugins: Sequence[registry.Plugin], given: Mapping[str, Any]) -> list[dict[str, Any]]:
    """For each of some plugins of one kind, the `given` options that it has. One that none has is refused."""
    declared = [{option.name for option in describe(plugin.spec.options)} for plugin in plugins]
    if unknown := sorted(set(given) - (known := set().union(*declared))):
        kind = plugins[0].kind
        raise ZooError(f"No {kind} in use has the option {named(f'{kind}.{unknown[0]}')}. {suggest(unknown[0], known)}")
    return [{name: given[name] for name in names & set(given)} for names in declared]

"""A finished comparison, as the plain data that the table, `--json` and the page all show."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import asdict, replace
from itertools import combinations
from typing import Any

from babel.lists import format_list

from zoo.comparison.names import printable, public_settings
from zoo.comparison.systems import System
from zoo.errors import Message, ZooError
from zoo.evaluation import scores
from zoo.evaluation.significance import FEWEST_LINES, LEVEL, RESAMPLES, p_text
from zoo.evaluation.texts import Texts
from zoo.files import last_part
from zoo.metric import Metric

log = logging.getLogger(__name__)

_LABELS = {"chrf": "chrF", "kept": "Kept"}


class Results:
    def __init__(self, texts: Texts, systems: Sequence[System], metrics: Mapping[str, Metric], optional: bool) -> None:
        """Score the systems, baseline first. If the metrics are `optional`, one that refuses the text is left out."""
        self.texts, self.systems, self.lengths = texts, systems, scores.Lengths.of(texts)
        self.by_metric: dict[str, scores.MetricScores] = {}
        outputs = [system.lines for system in systems]
        for name, metric in metrics.items():
            try:
                self.by_metric[name] = scores.score_systems(metric, outputs, texts, self.lengths)
            except ZooError as error:
                if not optional:
                    raise
                log.warning(Message(f"Leaving out {name}. {error.text}"))

    def summary(self) -> dict[str, Any]:
        """The test set and each system's scores, size and speed, as `zoo compare --json` prints them."""
        return {
            "data": printable(self.texts.name),
            "pair": str(self.texts.pair),
            "lines": len(self.texts),
            "systems": [self._system(number, system) for number, system in enumerate(self.systems)],
            "tests": [
                {"metric": name, "better": self.systems[better].name, "worse": self.systems[worse].name}
                | {"p": scored.p_values[better, worse]}
                for name, scored in self.by_metric.items()
                if scored.p_values
                for better, worse in combinations(scored.ranking(), 2)
            ],
        }

    def _system(self, number: int, system: System) -> dict[str, Any]:
        model = system.model
        scores = {name: scored.estimates[number] for name, scored in self.by_metric.items()}
        scores |= {"perplexity": model.perplexity} if model and model.perplexity else {}
        return {
            "name": system.name,
            "scores": {name: asdict(score) for name, score in scores.items()},
            "parameters": model and model.parameters,
            "bytes": model and model.bytes,
            "lines_per_second": system.lines_per_second,
        }

    def verdict(self, metric: str) -> str:
        """A sentence on who has a tested metric's best score, and whether its lead is significant."""
        scored = self.by_metric[metric]
        best, *rest = scored.tiers()
        leaders = _listed([self.systems[place].name for place in best])
        if not rest:
            return f"By {_label(metric)}, {leaders} have the same score."
        p = max(scored.p_values[one, other] for one in best for other in rest[0])
        lead = f", {leaders} share the best score, and are" if best[1:] else f" the best, {leaders}, is"
        followers = _listed([self.systems[place].name for place in rest[0]])
        return (
            f"By {_label(metric)}{lead} {'not ' * (p >= LEVEL)}significantly better than the "
            f"{'next' if best[1:] or rest[0][1:] else 'second'}, {followers} (p = {p_text(p)})."
        )

    def notes(self) -> list[str]:
        """The notes under the table of scores: what ±, p and the rarer metrics mean, and what cannot be compared."""
        models = [system.model for system in self.systems if system.model]
        if len(self.texts) < FEWEST_LINES:
            notes = [f"Intervals and the significance test need at least {FEWEST_LINES} lines."]
        else:
            notes = [f"± is the 95% confidence interval, from {RESAMPLES:,} resamples of the lines."]
            if len(self.systems) > 1:
                notes += [
                    f"p is sacrebleu's paired bootstrap test against {self.systems[0].name}; * marks p < {LEVEL}."
                ]
            if len(self.texts) < 100:
                notes += [f"With only {len(self.texts)} lines, take them as rough."]
        for name, scored in self.by_metric.items():
            notes += filter(None, [scored.metric.explanation])
            if scored.counted and (count := sum(scored.counted)) < len(self.texts):
                too_few = ", too few for an interval or a test" * (count < FEWEST_LINES)
                notes += [f"{_label(name)} has something to count in {count:,} of the lines{too_few}."]
        writers = defaultdict(list)
        for system in self.systems:
            writers[tuple(system.lines)].append(system.name)
        notes += [f"{_listed(names)} wrote the same translations." for names in writers.values() if names[1:]]
        notes += {f"auto is {', then '.join(model.chosen)}." for model in models if model.chosen}
        if len({model.route.model.vocabulary for model in models if model.perplexity}) > 1:
            notes += ["The vocabularies differ, so the perplexities cannot be compared."]
        return notes + [f"Speed is after a warm-up, on {model.route.model.runtime}." for model in models[:1]]

    def signatures(self) -> list[tuple[str, str]]:
        rows = [(name, one.signature) for name, scored in self.by_metric.items() for one in scored.estimates]
        models = [system.model for system in self.systems if system.model]
        return list(dict.fromkeys(rows + [("perplexity", m.perplexity.signature) for m in models if m.perplexity]))

    def page(self, maps: int) -> dict[str, Any]:
        """The data that the HTML page shows, with maps of the `maps` most disputed lines and each model's worst.

        A page is passed on, so nothing in it names a folder of its maker's.
        """
        labelled = copy(self)
        labelled.systems = [replace(system, name=system.label) for system in self.systems]
        return labelled._page(maps)

    def _page(self, maps: int) -> dict[str, Any]:
        texts, data = self.texts, self.summary()
        chrf = [scores.line_scores(system.lines, texts) for system in self.systems]
        for entry, system, line_scores in zip(data["systems"], self.systems, chrf, strict=True):
            mapped = scores.lines_to_map(chrf, line_scores, maps)
            entry |= {"lines": system.lines, "chrf": line_scores, "maps": system.attention(texts, mapped)}
            entry["curves"] = system.model.curves if system.model else {}
            entry |= {"model": system.model.label, "earlier": system.model.earlier} if system.model else {}
            for score in entry["scores"].values():
                score["signature"] = public_settings(score["signature"], "|")
        return data | {
            "data": last_part(data["data"]),
            "mapped": maps,
            "languages": [code.replace("_", "-") for code in texts.pair],
            "sources": texts.sources,
            "numbers": [place + 1 for place in texts.kept],
            "references": texts.references,
            "metrics": [
                {"name": name, "label": _label(name), "lower": scored.metric.lower_is_better}
                | {"byLength": scored.by_length, "counted": scored.counted}
                | {"verdict": self.verdict(name) if scored.p_values else None}
                for name, scored in self.by_metric.items()
            ],
            "lengths": {
                "unit": self.lengths.unit,
                "ofLine": self.lengths.of_line,
                "groups": list(self.lengths.groups),
            },
            "notes": self.notes(),
            "signatures": [(name, public_settings(text, "|")) for name, text in self.signatures()],
        }


def _label(metric: str) -> str:
    return _LABELS.get(metric, metric.upper())


def _listed(names: list[str]) -> str:
    return format_list(names, locale="en_GB")

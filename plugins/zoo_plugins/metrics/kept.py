"""The percentage of the sources' numbers, tags and protected spans that their translations have too.

Each counts as often as its source has it, anywhere in the line. What a translation adds is not counted against it.
"""

import math
from collections import Counter
from collections.abc import Sequence
from importlib.metadata import version

from zoo import ZooError
from zoo.metric import SummedMetric, invariants


class Kept(SummedMetric):
    needs_source = True
    needs_reference = False
    explanation = "Kept is the percentage of the sources' numbers, tags and placeholders that the translations have."

    def statistics(
        self, hypotheses: Sequence[str], references: Sequence[Sequence[str]], sources: Sequence[str] = ()
    ) -> list[list[float]]:
        counts: list[list[float]] = []
        for hypothesis, source in zip(hypotheses, sources, strict=True):
            wanted = Counter(invariants(source))
            counts.append([(wanted & Counter(invariants(hypothesis))).total(), wanted.total()])
        if not any(wanted for _, wanted in counts):
            raise ZooError("The sources have no number, tag or protected span for the metric kept to count.")
        return counts

    def from_totals(self, totals: Sequence[float]) -> float:
        return 100 * totals[0] / totals[1] if totals[1] else math.nan

    def counts_line(self, statistics: Sequence[float]) -> bool:
        return statistics[1] > 0

    def signature(self, references: int) -> str:
        return f"numbers:digits|spans:usual|nmt-zoo:{version('nmt-zoo')}"

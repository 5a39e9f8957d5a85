"""Confidence intervals and the paired bootstrap test (Koehn, 2004). sacrebleu runs them, here for any summed metric."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

from sacrebleu.metrics.base import Signature
from sacrebleu.significance import PairedTest

from zoo.metric import totals

RESAMPLES = 1000
MOST_LINES = 20_000
"""sacrebleu's test holds all its resamples at once: 80 KB a line for chrF."""
FEWEST_LINES = 6
"""The fewest lines to test. Five wins of five come by chance once in 16, yet the bootstrap calls that significant."""

Statistics = Sequence[Sequence[float]]


@dataclass(frozen=True)
class Estimate:
    score: float
    signature: str
    margin: float | None = None
    """Half the width of the 95% confidence interval."""
    p: float | None = None
    """How likely a difference from the baseline is to be this large by the choice of test lines alone."""


def estimate(
    systems: Sequence[Statistics], from_totals: Callable[[Sequence[float]], float], signature: str
) -> list[Estimate]:
    """Each system's score, confidence interval and p-value against the first system, from its lines' statistics."""
    scores = [from_totals(totals(statistics)) for statistics in systems]
    if len(systems[0]) < FEWEST_LINES:
        return [Estimate(score, signature) for score in scores]
    named: Any = [(str(number), statistics) for number, statistics in enumerate(systems)]
    counted: Any = _Counted(from_totals)
    found: Any = PairedTest(named, {"score": counted}, None, test_type="bs", n_samples=RESAMPLES)()
    signatures, results = found
    signature += f"|bs:{RESAMPLES}|seed:{signatures['score'].info['seed']}"
    # sacrebleu counts the resamples that differ by more than the systems do. Equal systems have none: p = 0.001.
    chances = [
        1.0 if score == scores[0] else each.p_value for score, each in zip(scores, results["score"], strict=True)
    ]
    return [
        Estimate(score, signature, float(each.ci), None if p is None else float(p))
        for score, each, p in zip(scores, results["score"], [None, *chances[1:]], strict=True)
    ]


class _Counted:
    """A stand-in for a sacrebleu metric in its paired test, which takes ready statistics in place of hypotheses."""

    def __init__(self, from_totals: Callable[[Sequence[float]], float]) -> None:
        self._from_totals = from_totals

    def _extract_corpus_statistics(self, statistics: Statistics, references: None) -> Statistics:
        return statistics

    def _aggregate_and_compute(self, statistics: Statistics) -> SimpleNamespace:
        return self._compute_score_from_stats(totals(statistics))

    def _compute_score_from_stats(self, summed: Sequence[float]) -> SimpleNamespace:
        return SimpleNamespace(name="score", score=self._from_totals([float(each) for each in summed]))

    def get_signature(self) -> Signature:
        return Signature({"num_refs": 1})

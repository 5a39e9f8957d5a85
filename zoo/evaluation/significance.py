"""Confidence intervals and the paired bootstrap test (Koehn, 2004), for any summed metric and every pair of systems.

The draws and the p-values are sacrebleu's. Its own test takes one baseline, and resamples it anew for each system.
"""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations, count

import numpy
from sacrebleu.significance import estimate_ci

from zoo.metric import totals

RESAMPLES = 1000
MOST_LINES = 20_000
"""The most lines to compare. All the draws are held at once, and the page holds every line."""
FEWEST_LINES = 6
"""The fewest lines to test. Five wins of five come by chance once in 16, yet the bootstrap calls that significant."""
LEVEL = 0.05
"""A difference is significant if its p-value is below this."""
TIE = 1e-9
"""Scores that are closer than this are equal, but for the order of their sums."""

Statistics = Sequence[Sequence[float]]
PValues = dict[tuple[int, int], float]
"""The p-value of the difference between two systems, by their places, in either order."""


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
) -> tuple[list[Estimate], PValues]:
    """From their lines' statistics, each system's `Estimate` against the first system, and every pair's p-value."""
    scores, lines = [from_totals(totals(statistics)) for statistics in systems], len(systems[0])
    if lines < FEWEST_LINES:
        return [Estimate(score, signature) for score in scores], {}
    seed = os.environ.get("SACREBLEU_SEED", "12345").lower()
    draws = numpy.random.default_rng(None if seed == "none" else int(seed)).choice(lines, size=(RESAMPLES, lines))
    arrays = (numpy.array(statistics, dtype="float32") for statistics in systems)
    resampled = [numpy.array([from_totals(array[draw].sum(0).tolist()) for draw in draws]) for array in arrays]
    p_values = {}
    for one, other in combinations(range(len(systems)), 2):
        differing = sum(list(left) != list(right) for left, right in zip(systems[one], systems[other], strict=True))
        gaps = abs(scores[one] - scores[other]), abs(resampled[one] - resampled[other])
        p_values[one, other] = p_values[other, one] = _p_value(*gaps, differing)
    signature += f"|bs:{RESAMPLES}|seed:{seed}"
    return [
        Estimate(score, signature, float(estimate_ci(samples)[1]), p_values.get((0, place)))
        for place, (score, samples) in enumerate(zip(scores, resampled, strict=True))
    ], p_values


def p_text(p: float) -> str:
    """A p-value with three decimals, or as many as show its side of the `LEVEL`, and `*` if it is significant."""
    digits = next(digits for digits in count(3) if (round(p, digits) < LEVEL) == (p < LEVEL))
    return f"{p:.{digits}f}{'*' * (p < LEVEL)}"


def _p_value(gap: float, resampled: numpy.ndarray, differing: int) -> float:
    """The p-value of a gap between two scores: the share of the resampled gaps that, once centred, are wider.

    If too few lines are `differing`, it is at least the chance that one system wins them all.
    """
    if gap < TIE:  # A copy has no wider gap, for which sacrebleu gives p = 0.001.
        return 1.0
    p = (int((resampled - resampled.mean() > gap).sum()) + 1) / (RESAMPLES + 1)
    return max(p, 2 / 2**differing) if differing < FEWEST_LINES else p

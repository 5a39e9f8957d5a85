"""Scoring systems: on the whole test set, by the length of the source, and line by line."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import sacrebleu

from zoo.evaluation.significance import TIE, Estimate, PValues, estimate
from zoo.evaluation.texts import Texts
from zoo.metric import Metric, SummedMetric, checked_lines, corpus_score, line_statistics, signature_for, totals
from zoo.text.languages import unspaced

_GROUPS = 6
_FEWEST_IN_GROUP = 5


@dataclass(frozen=True)
class MetricScores:
    """One metric's scores of the systems. Each list has an entry for each system."""

    metric: Metric
    estimates: list[Estimate]
    p_values: PValues = field(default_factory=dict)
    counted: list[int] | None = None
    """For each group of `Lengths`, how many of its lines the metric counts, if it is a `SummedMetric`."""
    by_length: list[list[float | None]] | None = None
    """Each system's score on those lines of each group. None where there are none."""

    def ranking(self) -> list[int]:
        """The systems' places, from the best score to the worst."""
        scores = [estimate.score for estimate in self.estimates]
        return sorted(range(len(scores)), key=scores.__getitem__, reverse=not self.metric.lower_is_better)

    def tiers(self) -> list[list[int]]:
        """The `ranking`, in groups of equal scores."""
        tiers: list[list[int]] = []
        for place in self.ranking():
            tied = tiers and abs(self.estimates[tiers[-1][0]].score - self.estimates[place].score) < TIE
            tiers.append([*tiers.pop(), place] if tied else [place])
        return tiers


@dataclass(frozen=True)
class Lengths:
    """The length of each source, in words or characters, and the lines grouped by it."""

    unit: str
    of_line: list[int]
    groups: dict[str, list[int]]
    """For each range of lengths, such as "6–10", its lines."""

    @classmethod
    def of(cls, texts: Texts) -> "Lengths":
        """The sources' lengths in up to six equally wide ranges. One of under 5 lines, or 2%, joins its neighbour."""
        by_character = unspaced(texts.pair.source)
        lengths = [len(source if by_character else source.split()) for source in texts.sources]
        usual = sorted(lengths)[len(lengths) * 99 // 100]
        width = max(-(-usual // _GROUPS), 1)
        members = defaultdict(list)
        for line, length in enumerate(lengths):
            members[min(max(length - 1, 0) // width, _GROUPS - 1)].append(line)
        fewest, joined = max(_FEWEST_IN_GROUP, len(lengths) // 50), list[list[int]]()
        for _, lines in sorted(members.items()):
            joined.append(joined.pop() + lines if joined and len(joined[-1]) < fewest else lines)
        if joined[1:] and len(joined[-1]) < fewest:
            joined[-2:] = [joined[-2] + joined[-1]]
        groups = {}
        for lines in joined:
            least, most = min(lengths[line] for line in lines), max(lengths[line] for line in lines)
            groups[f"{least}–{most}" if least < most else str(least)] = lines
        return cls("characters" if by_character else "words", lengths, groups)


def score_systems(metric: Metric, outputs: Sequence[list[str]], texts: Texts, lengths: Lengths) -> MetricScores:
    """One metric's scores for each system's lines. The first of the `outputs` is the baseline."""
    references, sources = texts.references, texts.sources
    if not isinstance(metric, SummedMetric):
        scores = [corpus_score(metric, output, references, sources) for output in outputs]
        return MetricScores(metric, [Estimate(float(one.score), one.signature) for one in scores])
    systems = [checked_lines(metric, output, references, sources) for output in outputs]
    statistics = [line_statistics(metric, lines) for lines in systems]
    counted = [line for line, row in enumerate(statistics[0]) if metric.counts_line(row)] or range(len(texts))
    chosen = [[rows[line] for line in counted] for rows in statistics]
    estimates, p_values = estimate(chosen, metric.from_totals, signature_for(metric, systems[0]))
    groups = [sorted(set(group).intersection(counted)) for group in lengths.groups.values()]
    by_length = [
        [metric.from_totals(totals(rows[line] for line in group)) if group else None for group in groups]
        for rows in statistics
    ]
    return MetricScores(metric, estimates, p_values, list(map(len, groups)), by_length)


def line_scores(lines: list[str], texts: Texts) -> list[float]:
    """Each line's chrF, which unlike BLEU means something for one sentence, in any language."""
    chrf = sacrebleu.CHRF()
    rows = zip(lines, *texts.references, strict=True)
    return [round(chrf.sentence_score(line, references).score, 1) for line, *references in rows]


def lines_to_map(systems: Sequence[list[float]], scores: list[float], count: int) -> list[int]:
    """The lines that get a system's attention maps: the `count` on which the `systems`' scores differ most, and the
    `count` with the lowest of its own `scores`."""
    gaps = [min(line) - max(line) for line in zip(*systems, strict=True)]
    keys = [gaps, scores] if systems[1:] else [scores]
    return sorted({line for key in keys for line in sorted(range(len(scores)), key=key.__getitem__)[:count]})

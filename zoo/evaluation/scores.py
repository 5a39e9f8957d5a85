"""Scoring systems: on the whole test set, by the length of the source, and line by line."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import sacrebleu

from zoo.evaluation.significance import Chances, Estimate, estimate
from zoo.evaluation.texts import Texts
from zoo.metric import Metric, SummedMetric, signature_for, source_argument, totals
from zoo.text.languages import unspaced

_GROUPS = 6
_FEWEST_IN_GROUP = 5


@dataclass(frozen=True)
class Verdict:
    """One metric's scores of the systems. Each list has an entry for each system."""

    lower_is_better: bool
    estimates: list[Estimate]
    chances: Chances = field(default_factory=dict)
    by_length: list[list[float]] | None = None
    """Each system's score on each group of `Lengths`, if the metric is a `SummedMetric`."""

    def ranking(self) -> list[int]:
        """The systems' places, from the best score to the worst."""
        scores = [each.score for each in self.estimates]
        return sorted(range(len(scores)), key=scores.__getitem__, reverse=not self.lower_is_better)


@dataclass(frozen=True)
class Lengths:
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


def judge(metric: Metric, outputs: Sequence[list[str]], texts: Texts, lengths: Lengths) -> Verdict:
    """One metric's scores for each system's lines. The first of the `outputs` is the baseline."""
    sources = source_argument(metric, texts.sources)
    if not isinstance(metric, SummedMetric):
        scores = [metric.score(lines, texts.references, **sources) for lines in outputs]
        return Verdict(metric.lower_is_better, [Estimate(float(each.score), each.signature) for each in scores])
    systems = [metric.statistics(lines, texts.references, **sources) for lines in outputs]
    return Verdict(
        metric.lower_is_better,
        *estimate(systems, metric.from_totals, signature_for(metric, texts.references)),
        [[metric.from_totals(totals(own[n] for n in lines)) for lines in lengths.groups.values()] for own in systems],
    )


def line_scores(lines: list[str], texts: Texts) -> list[float]:
    """Each line's chrF, which unlike BLEU means something for one sentence, in any language."""
    chrf = sacrebleu.CHRF()
    return [round(chrf.sentence_score(line, own).score, 1) for line, *own in zip(lines, *texts.references, strict=True)]


def lines_to_map(scores: Sequence[list[float]], own: list[float], count: int) -> list[int]:
    """The lines that get a system's attention maps: the `count` on which all systems' `scores` differ most, and the
    `count` with the lowest of its `own`."""
    gaps = [min(line) - max(line) for line in zip(*scores, strict=True)]
    keys = [gaps, own] if scores[1:] else [own]
    return sorted({line for key in keys for line in sorted(range(len(own)), key=key.__getitem__)[:count]})

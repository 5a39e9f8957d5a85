"""The contract between a metric and everything else.

The core calls a metric through `corpus_score` and `line_statistics`, which check its texts. So no metric
has to look for texts of the wrong shape, for missing references, or for lines that are blank on both sides.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from zoo.errors import ZooError
from zoo.text import languages
from zoo.text.invariants import invariants

__all__ = ["Metric", "Score", "SummedMetric", "invariants"]


@dataclass(frozen=True)
class Score:
    score: float
    signature: str
    """All that is needed to get the same score again."""


class Metric(ABC):
    lower_is_better = False
    """True for an error rate."""
    needs_source = False
    """If True, `score` and `statistics` get one more argument, `sources`, with a line for each hypothesis."""
    needs_reference = True
    """If False, the metric runs without any, and its `references` are always empty."""
    explanation = ""
    """For a metric that readers may not know, a sentence that `zoo compare` puts under its scores."""

    def __init__(self, options: Any, language: str | None) -> None:
        """`options` is an instance of the spec's options class, and `language` that of the text, if it is known."""
        self.options, self.language = options, language

    @cached_property
    def language_code(self) -> str:
        """The shortest code of the text's language: `de` for de-DE, deu_Latn and German. Empty if none was given."""
        return languages.primary(self.language)

    @cached_property
    def unspaced_script(self) -> str:
        """The ISO 15924 code of the language's script if it puts no spaces between words, such as `Thai`. Else ""."""
        return languages.script(self.language) if languages.unspaced(self.language) else ""

    @abstractmethod
    def score(self, hypotheses: Sequence[str], references: Sequence[Sequence[str]]) -> Score:
        """The score of a whole text. Each of `references` is a whole text too, with a line for each hypothesis.

        Where one of a line's references is missing, another of them comes in its place.
        """

    def variants(self) -> Mapping[str, "Metric"]:
        """For a family such as ROUGE, the metrics that are reported in its place, by the endings of their names."""
        return {}


class SummedMetric(Metric):
    """A metric that is a function of numbers summed over the lines, as BLEU is of n-gram counts.

    Any choice of lines can then be scored at once, which gives it confidence intervals and a significance test.
    """

    @abstractmethod
    def statistics(self, hypotheses: Sequence[str], references: Sequence[Sequence[str]]) -> list[list[float]]:
        """Equally many numbers for each line. Lines that lack a reference come in a call of their own, without it."""

    @abstractmethod
    def from_totals(self, totals: Sequence[float]) -> float:
        """The score of the lines whose statistics add up to `totals`."""

    def counts_line(self, statistics: Sequence[float]) -> bool:
        """Whether a line has anything to count, which must be the same for every translation of it.

        Intervals, tests and charts rest only on the lines that do.
        """
        return True

    @abstractmethod
    def signature(self, references: int) -> str:
        """All that is needed to get the same score again, with this many references."""

    def score(
        self, hypotheses: Sequence[str], references: Sequence[Sequence[str]], sources: Sequence[str] | None = None
    ) -> Score:
        """The score of a whole text, from the totals of its lines' statistics."""
        lines = checked_lines(self, hypotheses, references, sources)
        return Score(self.from_totals(totals(line_statistics(self, lines))), signature_for(self, lines))


class Line(NamedTuple):
    """One line of a test set, with a system's translation of it."""

    hypothesis: str
    source: str
    references: list[str]
    """The references that are not missing."""

    @property
    def blank(self) -> bool:
        return not (self.references or self.hypothesis.strip() or self.source.strip())


def checked_lines(metric: Metric, hypotheses: Any, references: Any, sources: Any) -> list[Line]:
    """The texts that a metric needs, line by line. Any of the wrong shape is a `ZooError`."""
    if not (hypotheses := _strings(hypotheses, "hypotheses")):
        raise ZooError("There are no hypotheses to score.")
    if metric.needs_source and sources is None:
        raise ZooError(f"{type(metric).__name__} needs the source text. Give it as `sources`, a list of lines.")
    count = len(hypotheses)
    sources = _strings(sources, "sources") if metric.needs_source else [""] * count
    if len(sources) != count:
        raise ZooError(f"There are {count:,} hypotheses and {len(sources):,} sources. They must line up.")
    references = references if metric.needs_reference else []
    texts = [list(text) if _is_list(text) else [] for text in references] if _is_list(references) else [[]]
    if any(len(text) != count for text in texts) or (metric.needs_reference and not texts):
        raise ZooError(
            f"`references` must be a list of whole texts, each a list with a line for each of the {count:,} "
            "hypotheses. Wrap a single text as [lines]. Turn a list of references for each line with zip(*references)."
        )
    texts = [_strings(["" if s is None else s for s in text], f"references[{n}]") for n, text in enumerate(texts)]
    rows = zip(hypotheses, sources, *texts, strict=True)
    return [Line(hypothesis, source, list(filter(str.strip, wanted))) for hypothesis, source, *wanted in rows]


def corpus_score(metric: Metric, hypotheses: Any, references: Any, sources: Any = None) -> Score:
    """A metric's score of a whole text, without the lines that are blank on both sides."""
    if isinstance(metric, SummedMetric) and type(metric).score is SummedMetric.score:
        return metric.score(hypotheses, references, sources)  # It checks the texts itself, and repeats no reference.
    lines = checked_lines(metric, hypotheses, references, sources)
    return _call(metric, metric.score, [line for line in lines if not line.blank] or lines)


def line_statistics(metric: SummedMetric, lines: Sequence[Line]) -> list[list[float]]:
    """Each line's statistics against just the references that it has. A line that is blank throughout gets zeros."""
    groups = defaultdict(list)
    for index in [index for index, line in enumerate(lines) if not line.blank] or range(len(lines)):
        groups[len(lines[index].references)].append(index)
    rows: dict[int, list[float]] = {}
    for group in groups.values():
        rows.update(zip(group, _call(metric, metric.statistics, [lines[index] for index in group]), strict=True))
    width = len(next(iter(rows.values())))
    return [rows.get(index, [0] * width) for index in range(len(lines))]


def signature_for(metric: SummedMetric, lines: Sequence[Line]) -> str:
    """A metric's signature for these lines. As in sacrebleu, `nrefs:var` says that some have fewer references."""
    counts = {len(line.references) for line in lines} - {0}
    most = max(counts, default=int(metric.needs_reference))
    signature = metric.signature(most)
    return signature.replace(f"nrefs:{most}", "nrefs:var") if len(counts) > 1 else signature


def totals(statistics: Iterable[Sequence[float]]) -> list[float]:
    """The sum over the lines of each of their statistics."""
    return [sum(column) for column in zip(*statistics, strict=True)]


def _call(metric: Metric, method: Any, lines: Sequence[Line]) -> Any:
    """What a metric's `score` or `statistics` gives for these lines. One with fewer references repeats them."""
    most = max(int(metric.needs_reference), *(len(line.references) for line in lines))
    references = [[((line.references or [""]) * most)[at] for line in lines] for at in range(most)]
    sources = {"sources": [line.source for line in lines]} if metric.needs_source else {}
    return method([line.hypothesis for line in lines], references, **sources)


def _is_list(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def _strings(lines: Any, name: str) -> list[str]:
    """An argument as a list of strings. Anything else is a `ZooError`."""
    if not _is_list(lines):
        raise ZooError(f"`{name}` must be a list with a string for each line, not {type(lines).__name__}.")
    for index, line in enumerate(lines := list(lines)):
        if not isinstance(line, str):
            raise ZooError(f"`{name}[{index}]` is {type(line).__name__}. Give one string for each line.")
    return lines

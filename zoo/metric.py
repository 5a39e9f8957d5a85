"""The contract between a metric and everything else.

A check stands in front of every subclass's `score` and `statistics`, whoever calls them. So no metric has to look for
texts of the wrong shape, for missing references, or for lines that are blank on both sides.
"""

import inspect
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, wraps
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

    def __init__(self, options: Any, language: str | None) -> None:
        """`options` is an instance of the spec's options class, and `language` that of the text, if it is known."""
        self.options, self.language = options, language

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        _check(cls, "score", _as_one_text)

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


class _Line(NamedTuple):
    hypothesis: str
    source: str
    references: list[str]
    """Those that are not missing."""

    @property
    def blank(self) -> bool:
        return not (self.references or self.hypothesis.strip() or self.source.strip())


_Method = Callable[[Sequence[_Line]], Any]


def _check(cls: type, name: str, run: Callable[[_Method, list[_Line]], Any]) -> None:
    """Put a check of its arguments in front of a metric's method. `run` decides which lines the method then gets."""
    found = inspect.getattr_static(cls, name)
    if getattr(found, "__isabstractmethod__", False) or hasattr(found, "checks_its_texts"):
        return

    @wraps(found)
    def checked(metric: Metric, /, *arguments: Any, **keywords: Any) -> Any:
        method = found.__get__(metric, type(metric))
        if getattr(type(metric), name) is not checked:  # A subclass calls it, and has been through its own check.
            return method(*arguments, **keywords)
        names = list(inspect.signature(method).parameters)[len(arguments) : 2]  # A plugin may have names of its own.
        hypotheses, references, *rest = list(arguments) + [keywords.pop(each, None) for each in names]
        sources = (rest.pop(0) if rest else keywords.pop("sources", None)) if metric.needs_source else None

        def call(lines: Sequence[_Line]) -> Any:
            most = max([int(metric.needs_reference), *(len(line.references) for line in lines)])
            texts = [[((line.references or [""]) * most)[at] for line in lines] for at in range(most)]
            given = source_argument(metric, [line.source for line in lines])
            return method([line.hypothesis for line in lines], texts, *rest, **keywords, **given)

        return run(call, _lines(metric, hypotheses, references, sources))

    setattr(cls, name, _checking(checked))


def _checking(method: Any) -> Any:
    """Mark a method as one that checks its texts, and return it."""
    method.checks_its_texts = True
    return method


def _as_one_text(score: _Method, lines: list[_Line]) -> Score:
    """The score of the lines that are not blank on both sides."""
    return score([line for line in lines if not line.blank] or lines)


def _line_by_line(statistics: _Method, lines: list[_Line]) -> list[list[float]]:
    """Each line's statistics against just the references that it has. A line blank throughout gets zeros."""
    groups = defaultdict(list)
    for number in [number for number, line in enumerate(lines) if not line.blank] or range(len(lines)):
        groups[len(lines[number].references)].append(number)
    found: dict[int, list[float]] = {}
    for numbers in groups.values():
        found.update(zip(numbers, statistics([lines[number] for number in numbers]), strict=True))
    width = len(next(iter(found.values())))
    return [found[number] if number in found else [0] * width for number in range(len(lines))]


def _lines(metric: Metric, hypotheses: Any, references: Any, sources: Any) -> list[_Line]:
    """A metric's arguments, line by line. Any of the wrong shape is a `ZooError`."""
    name, written = type(metric).__name__, _text(hypotheses, "hypotheses")
    if not written:
        raise ZooError("There are no hypotheses to score.")
    if metric.needs_source and sources is None:
        raise ZooError(f"{name} needs the source text. Give it as `sources`, with a line for each hypothesis.")
    given = _text(sources, "sources") if metric.needs_source else [""] * len(written)
    if len(given) != len(written):
        raise ZooError(f"There are {len(written):,} hypotheses and {len(given):,} sources. They must line up.")
    references = references if metric.needs_reference else []
    texts = [list(text) if _is_list(text) else [] for text in references] if _is_list(references) else [[]]
    if any(len(text) != len(written) for text in texts) or (metric.needs_reference and not texts):
        raise ZooError(
            f"`references` must be a list of whole texts, each a list with a line for each of the {len(written):,} "
            "hypotheses. Wrap a single text as [lines]. Turn a list of references for each line with zip(*references)."
        )
    texts = [_text(["" if line is None else line for line in text], f"references[{n}]") for n, text in enumerate(texts)]
    rows = zip(written, given, *texts, strict=True)
    return [_Line(hypothesis, source, [each for each in own if each.strip()]) for hypothesis, source, *own in rows]


def _is_list(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def _text(lines: Any, name: str) -> list[str]:
    """An argument as a list of strings. Anything else is a `ZooError`."""
    if not _is_list(lines):
        raise ZooError(f"`{name}` must be a list with a string for each line, not {type(lines).__name__}.")
    found = list(lines)
    for index, line in enumerate(found):
        if not isinstance(line, str):
            raise ZooError(f"`{name}[{index}]` is {type(line).__name__}. Give one string for each line.")
    return found


class SummedMetric(Metric):
    """A metric that is a function of numbers summed over the lines, as BLEU is of n-gram counts.

    Any choice of lines can then be scored at once, which gives it confidence intervals and a significance test.
    """

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        _check(cls, "statistics", _line_by_line)

    @abstractmethod
    def statistics(self, hypotheses: Sequence[str], references: Sequence[Sequence[str]]) -> list[list[float]]:
        """Equally many numbers for each line. Lines that lack a reference come in a call of their own, without it."""

    @abstractmethod
    def from_totals(self, totals: Sequence[float]) -> float:
        """The score of the lines whose statistics add up to `totals`."""

    @abstractmethod
    def signature(self, references: int) -> str:
        """All that is needed to get the same score again, with this many references."""

    @_checking
    def score(
        self, hypotheses: Sequence[str], references: Sequence[Sequence[str]], sources: Sequence[str] | None = None
    ) -> Score:
        """The score of a whole text, from the totals of its lines' statistics."""
        lines = _lines(self, hypotheses, references, sources)
        most = max(int(self.needs_reference), *(len(line.references) for line in lines))
        texts = [[[*line.references, *[""] * most][at] for line in lines] for at in range(most)]
        given = source_argument(self, [line.source for line in lines])
        found = self.statistics([line.hypothesis for line in lines], texts, **given)
        return Score(self.from_totals(totals(found)), signature_for(self, texts))


def source_argument(metric: Metric, sources: Sequence[str] | None) -> dict[str, Any]:
    """The keyword that hands a metric the sources if it asks for them, and otherwise none."""
    return {"sources": sources} if metric.needs_source else {}


def signature_for(metric: SummedMetric, references: Sequence[Sequence[str]]) -> str:
    """A metric's signature for these references. As in sacrebleu, `nrefs:var` says that some lines have fewer."""
    counts = {sum(bool(line.strip()) for line in own) for own in zip(*references, strict=True)} - {0}
    most = max(counts, default=len(references))
    signature = metric.signature(most)
    return signature.replace(f"nrefs:{most}", "nrefs:var") if len(counts) > 1 else signature


def totals(statistics: Iterable[Sequence[float]]) -> list[float]:
    """The sum over the lines of each of their statistics."""
    return [sum(column) for column in zip(*statistics, strict=True)]

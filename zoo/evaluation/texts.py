"""The test set of `zoo score`, `zoo eval` and `zoo compare`, and the files that must line up with it."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import TypeVar

from zoo.corpora import Corpus, Pair
from zoo.corpora.wmt import Id, WmtCorpus
from zoo.errors import ZooError
from zoo.evaluation.files import File, Text

log = logging.getLogger(__name__)

T = TypeVar("T")


@dataclass(frozen=True)
class Texts:
    """The rows of a test set that can be scored: those with a source and at least one reference."""

    name: str
    pair: Pair
    sources: list[str]
    references: list[list[str]]
    """Each is a whole text, with a line for each source. A blank line is a missing reference."""
    whole: Text
    """The sources of all rows, those that were left out too."""
    kept: list[int]
    """Each source's place in `whole`."""

    def __len__(self) -> int:
        return len(self.sources)

    @classmethod
    def of_corpus(cls, corpus: Corpus, pair: Pair, refs: Iterable[File], most: int | None = None) -> "Texts":
        """A corpus as a test set, with further references. More than `most` rows are a `ZooError`."""
        if isinstance(corpus, WmtCorpus):
            source, sides = corpus.sides(pair)
            texts = [Text.of_side(corpus.name, side) for side in (source, *sides)]
        else:
            rows = list(islice(corpus.read(pair), most and most + 1))
            texts = [Text(corpus.name, [row[side] for row in rows]) for side in (0, 1)]
        return cls.of(pair, texts[0], chain(texts[1:], references_in(refs)), most)

    @classmethod
    def of(cls, pair: Pair, source: Text, references: Iterable[Text], most: int | None = None) -> "Texts":
        """A source and its references as a test set. Rows with only one side are left out, with a warning."""
        if most and len(source.lines) > most:
            raise ZooError(
                f"{source.name} has more than {most:,} lines, the most that can be compared. "
                "Name a test set, such as multi30k:test, or take a part."
            )
        if not source.lines:
            raise ZooError(f"{source.name} has no lines to score.")
        texts = [line_up(text, source) for text in references]
        rows = list(zip(source.lines, *texts, strict=True))
        kept = [number for number, (line, *refs) in enumerate(rows) if line and (any(refs) or not refs)]
        if not kept:
            side = f"every reference{_of(pair.target)}" if source.extent else f"every source{_of(pair.source)}"
            raise ZooError(f"{source.name} has no lines to score: {side} is blank. Check the columns or the files.")
        if halves := sorted({number for number, row in enumerate(rows) if any(row)} - set(kept)):
            row = rows[halves[0]]
            log.warning(
                f"Leaving out {len(halves):,} of the {len(halves) + len(kept):,} rows of {source.name} for having only "
                f"one side. The first has no {'reference' if row[0] else 'source'}: {next(filter(None, row))[:60]!r}"
            )
        sources, *chosen = ([text[number] for number in kept] for text in (source.lines, *texts))
        return cls(source.name, pair, sources, chosen, source, kept)

    @property
    def first_references(self) -> list[str]:
        """For each source, the first of its references that is not missing."""
        return [next(filter(None, references)) for references in zip(*self.references, strict=True)]

    @property
    def spaced_sources(self) -> list[str]:
        """The sources with a blank for each row that was left out, so that lines keep their numbers."""
        lines = dict(zip(self.kept, self.sources, strict=True))
        return [lines.get(number, "") for number in range(self.kept[-1] + 1)]

    def pick(self, rows: Sequence[T]) -> list[T]:
        """The items of `rows`, which has one for each row of the test set, that belong to the scored rows."""
        return [rows[number] for number in self.kept]

    def beside(self, text: Text) -> list[str]:
        """A system's translation of each source. Its file may have a line for the rows that were left out."""
        require_segments(text, self.whole.ids and self.pick(self.whole.ids), self.name)
        by_place = self.whole.ids and not text.ids and len(text.lines) != len(self.whole.lines)
        if by_place and len(self) in (len(text.lines), text.extent):  # sacrebleu hands out only the rows that count.
            return text.lines[: len(self)]
        return self.pick(line_up(text, self.whole, least=self.kept[-1] + 1))


def references_in(files: Iterable[File]) -> Iterator[Text]:
    """Every reference that these files hold."""
    return (text for file in files for text in file.texts("ref"))


def require_segments(system: Text, wanted: Sequence[Id] | None, name: str) -> None:
    """Refuse a system's file whose segments have ids, but not all those that are `wanted` by the test set `name`."""
    if system.ids and wanted and (lost := sorted(set(wanted) - set(system.ids))):
        raise ZooError(
            f"{system.name} lacks {len(lost):,} of the segments of {name}, such as segment {lost[0][1]} of "
            f"document '{lost[0][0]}'. Check that both are of the same test set."
        )


def line_up(text: Text, other: Text, least: int | None = None) -> list[str]:
    """The line of `text` for each line of `other`, by their ids if both have some. A misfit is a `ZooError`.

    Blank lines at the end of either are an editor's doing. `text` needs `least` lines, by default all up to those.
    """
    if text.ids and other.ids:
        by_id = dict(zip(text.ids, text.lines, strict=True))
        if not by_id.keys() & set(other.ids):
            raise ZooError(f"{text.name} and {other.name} share no segment's id. Check that both are of one test set.")
        return [by_id.get(place, "") for place in other.ids]
    if text.extent > len(other.lines) or len(text.lines) < (other.extent if least is None else least):
        raise ZooError(
            f"{text.name} has {text.extent:,} lines and {other.name} has {other.extent:,}. "
            "They must line up: look for a lost, split or blank line."
        )
    return [*text.lines, *[""] * len(other.lines)][: len(other.lines)]


def _of(language: str) -> str:
    return f" ({language})" if language else ""

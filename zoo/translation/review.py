"""Knowing what to check: one summary of a run's warnings, and a table of its doubtful lines."""

import csv
import heapq
import io
import logging
import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import astuple, dataclass, field, replace
from typing import Any, NamedTuple

from zoo.corpora.tables.delimited import guarded
from zoo.corpora.writing import PairTable, Row
from zoo.results import Match, Notice, Place, Segment, Translation, spoken, where
from zoo.text.units import has_letters

log = logging.getLogger(__name__)

CERTAIN = ("unreadable", "markup", "language-tag", "limit", "forced")
"""The kinds of warning that state a fact. The others are signs, which a right translation may show too."""
_GRAVITY = ("unreadable", "markup", "language-tag", "limit", "untranslated", "repetition", "number", "forced", "short")
_SHOWN = 5  # Lines of each kind in the summary.
_QUOTED, _LONG_QUOTE = 40, 200  # Characters of a passage that help to find it in its place.
_UNSURE_SHARE, _MOST_UNSURE = 0.1, 500


class _Row(NamedTuple):
    confidence: float
    """Infinite for a line that was only copied."""
    order: int
    file: str
    result: Translation
    matches: list[Match]


@dataclass
class Review:
    """Collects results. With `keeps_rows`, it also keeps those with warnings and the least confident, for `table`."""

    keeps_rows: bool = False
    pairs: PairTable | list[Row] | None = None
    """What takes every sentence with its translation, if they are to be saved."""
    file: str = ""
    """The document that the next results are from, where there are several."""
    _lines: int = 0
    _flagged: int = 0
    _counts: Counter[str] = field(default_factory=Counter)
    _examples: dict[str, tuple[Notice, list[tuple[int, str]]]] = field(default_factory=dict)
    _warned: list[_Row] = field(default_factory=list)
    _matched: list[_Row] = field(default_factory=list)
    _sentences: Counter[str] = field(default_factory=Counter)
    """Those that were looked up in a memory: exact, near and new."""
    _unsure: list[tuple[float, int, _Row]] = field(default_factory=list)

    def add(self, result: Translation, confidence: float | None = None) -> None:
        self._lines += bool(result.segments)
        self._flagged += bool(result.warnings)
        for topic, notice in {_topic(notice): notice for notice in reversed(result.warnings)}.items():
            self._counts[topic] += 1
            if len(places := self._examples.setdefault(topic, (notice, []))[1]) < _SHOWN:
                label = result.key or (_opening(result.source) if isinstance(result.line, Place) else "")
                places.append((result.line, f" of {self.file}" * bool(self.file) + f" ({label!r})" * bool(label)))
        matches = _matches(result)
        self._sentences.update("new" if not m else "exact" if m.similarity == 1 else "near" for m in matches)
        if self.keeps_rows:
            bare = replace(result, segments=[], warnings=[*dict.fromkeys(result.warnings)])
            known = [*filter(None, matches)]
            row = _Row(math.inf if confidence is None else confidence, self._lines, self.file, bare, known)
            if result.warnings or known:
                (self._warned if result.warnings else self._matched).append(row)
            elif confidence is not None:
                push = heapq.heappush if len(self._unsure) < _MOST_UNSURE else heapq.heappushpop
                push(self._unsure, (-confidence, -row.order, row))

    def report(self) -> None:
        """Log how many sentences the memory had, if there was one, and the `summary` as a warning."""
        if self._sentences:
            exact, near, new = (self._sentences[kind] for kind in ("exact", "near", "new"))
            log.info(f"Memory: {exact:,} exact, {near:,} near and {new:,} new sentences.")
        if summary := self.summary():
            log.warning(summary)

    def summary(self) -> str:
        """A line for each kind of warning, with its first case. Empty if there was none."""
        if not self._flagged:
            return ""
        lines = [f"{self._flagged:,} of {self._lines:,} lines need{'s' * (self._flagged == 1)} checking."]
        for topic in sorted(self._examples, key=_gravity, reverse=True):
            notice, ((first, detail), *others) = self._examples[topic]
            more = f" and {rest:,} more" if (rest := self._counts[topic] - _SHOWN) > 0 else ""
            also = f" Likewise {_listed(others)}{more}." if others else ""
            lines.append(f"  {spoken(first, notice, detail)}{also}")
        return "\n".join(lines)

    def table(self) -> bytes:
        """CSV for a spreadsheet: the lines with warnings, the gravest first, then the least confident tenth.

        Last come the other lines with a match in the memory, the least similar first.
        """
        warned = sorted(self._warned, key=lambda row: (-sum(_gravity(n.kind) for n in row.result.warnings), *row[:2]))
        unsure = [row for *_, row in sorted(self._unsure, reverse=True)[: math.ceil(self._lines * _UNSURE_SHARE)]]
        unsure += sorted(self._matched, key=lambda row: min(match.similarity for match in row.matches))
        matching = ["match", "match source", "match translation"] * bool(self._sentences)
        text, named = io.StringIO(), any(row.file for row in warned + unsure)
        writer, keyed = csv.writer(text), any(row.result.key for row in warned + unsure)
        writer.writerow(
            ["file"] * named + ["line", "source", "translation", "warnings", "confidence"] + ["key"] * keyed + matching
        )
        for confidence, _, file, result, matches in warned + unsure:
            cells = result.source, result.translation, " ".join(notice.message for notice in result.warnings)
            sure = f"{confidence:.3f}" if math.isfinite(confidence) else ""
            key = [guarded(result.key)] * keyed
            shown = [(f"{m.similarity:.2f}", guarded(m.source), guarded(m.target)) for m in matches]
            match = ["\n".join(column) for column in zip(*shown, strict=True)] or [""] * len(matching)
            line = where(result.line) if isinstance(result.line, Place) else result.line
            writer.writerow([guarded(file)] * named + [line, *map(guarded, cells), sure, *key, *match])
        return text.getvalue().encode("utf-8-sig", "replace")  # Without the mark, Excel assumes another encoding.


@dataclass
class Notes(Review):
    """A review of a part of a text, which only notes in lists what `replay` will tell the review of the whole."""

    rows: list[Any] = field(default_factory=list)

    def add(self, result: Translation, confidence: float | None = None) -> None:
        notices = [[notice.kind, notice.message] for notice in result.warnings]
        texts = [result.source, result.translation] if self.keeps_rows else ["", ""]
        matches = [match and astuple(match) for match in _matches(result)]
        self.rows.append([result.line, *texts, bool(result.segments), notices, confidence, *matches])


@dataclass
class Findings:
    """The warnings of one file, each with its place and the text that it is about, for someone who has no table."""

    _warnings: list[dict[str, Any]] = field(default_factory=list)
    _openings: dict[int, str] = field(default_factory=dict)
    """Of the first passage at each place, for the warnings of the format."""

    def add(self, result: Translation) -> None:
        opening = self._openings.setdefault(result.line, result.source[: 2 * _LONG_QUOTE])
        place = where(result.line, capital=True) + f" ({_opening(result.key, _LONG_QUOTE)})" * bool(result.key)
        for notice in result.warnings:
            start, end = (0, None) if notice.segment is None else result.segments[notice.segment].source_range
            self._warnings.append(_finding(notice, result.line, place, result.source[start:end] or opening))

    def listed(self, of_file: Sequence[Notice], most: int) -> list[dict[str, Any]]:
        """The warnings `of_file` as a whole, then the `most` first of the others, and then a count of the rest."""
        ordered = sorted(self._warnings, key=lambda warning: warning["line"])
        listed, rest = [*map(_finding, of_file), *ordered[:most]], ordered[most:]
        if not rest:
            return listed
        kinds = ", ".join(f"{n:,} {kind}" for kind, n in Counter(warning["kind"] for warning in rest).most_common())
        more = (
            f"{len(rest):,} more warning{'s are' if rest[1:] else ' is'} not listed, from {where(rest[0]['line'])} on"
        )
        return [*listed, _finding(Notice("more", f"{more}: {kinds}."))]


def replay(rows: list[Any], review: Review) -> None:
    """Add to a review the results that the `rows` of some `Notes` stand for."""
    for line, source, translation, filled, notices, confidence, *matches in rows:
        warnings = [Notice(*notice) for notice in notices]
        segments = [Segment("text", [], None, match and Match(*match)) for match in matches or [None] * filled]
        review.add(Translation(line, source, translation, segments, warnings, looked_up=bool(matches)), confidence)


def _finding(notice: Notice, line: int = 0, place: str = "", text: str = "") -> dict[str, Any]:
    return {
        "line": line,
        "place": place,
        "kind": notice.kind,
        "message": notice.message,
        "quote": _opening(text, _LONG_QUOTE),
    }


def _topic(notice: Notice) -> str:
    """What the warnings on one line of a summary share: their kind or, since a format's differ, their first words."""
    if notice.kind != "document":
        return notice.kind
    return " ".join(re.sub(r"(?s)(?<!\w)'.*'(?!\w)", "", notice.message).split()[:3])


def _opening(source: str, length: int = _QUOTED) -> str:
    """The first words of a passage."""
    text = " ".join(source.split())
    return text if len(text) <= length else text[: length - 1].rsplit(" ", 1)[0] + "…"


def _listed(places: list[tuple[int, str]]) -> str:
    """Some places, each with its detail: "lines 3, 4", or "slide 3, slide 4"."""
    if any(isinstance(line, Place) for line, _ in places):
        return ", ".join(where(line) + detail for line, detail in places)
    return f"line{'s' * (len(places) > 1)} " + ", ".join(f"{line}{detail}" for line, detail in places)


def _matches(result: Translation) -> list[Match | None]:
    """The match of each sentence that was looked up in a memory."""
    return [part.match for part in result.segments if result.looked_up and (part.match or has_letters(part.source))]


def _gravity(kind: str) -> int:
    return len(_GRAVITY) + 1 - _GRAVITY.index(kind) if kind in _GRAVITY else 1

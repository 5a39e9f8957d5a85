"""Translating sentences so that each meets its constraints: cheap first, then certain.

A sentence is translated once. Only if its translation lacks a constraint is it tried again, with another mask for that
one. What is still missing after that, and after `fallback` has had its turn, is put in where the alignment says that it
belongs, with a warning.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress

import numpy as np

from zoo.engine.contract import Engine, Guide, Output, Task
from zoo.engine.options import SearchOptions
from zoo.progress import Progress
from zoo.results import Match, Notice
from zoo.text import languages, units
from zoo.text.units import Range, Side
from zoo.translation import checks, masking, projection
from zoo.translation.masking import LEVELS, Draft, Masked
from zoo.translation.segmentation import ORDERED, Sentence

_ROUNDS = 4
_ITS_TRANSLATION = 0.5  # A word with this share from a lost constraint is the model's rendering of it, and gives way.


@dataclass(slots=True, eq=False)
class Attempt:
    """A sentence of a passage's `text`, on its way to a translation."""

    text: str
    sentence: Sentence
    line: int
    seed: int
    max_length: int | None
    levels: list[int]
    masked: Masked
    mends: bool = False
    """Whether a translation that fails a check is to be tried again."""
    splits: bool = False
    """Whether that may be done clause by clause."""
    guide: Guide | None = None
    match: Match | None = None
    """The closest of its near matches, if that is close enough for a person to learn from."""
    drafts: list[Draft] = field(default_factory=list)
    """The hypotheses, best first."""
    searched: bool = False
    cut_at: int = 0
    """The limit of tokens, if the best draft hit it."""
    forced: Sequence[int] = ()
    """The indices of the constraints that had to be put into the best draft, or put in order there."""
    notices: Sequence[Notice] = ()
    """What the checks say of the best draft."""

    @property
    def is_faulty(self) -> bool:
        """Whether the best draft fails a check, was cut, or lacks a constraint."""
        constraints = self.sentence.constraints
        return bool(
            self.notices or self.cut_at or (constraints and masking.faults(constraints, self.masked, self.drafts[0]))
        )

    def fails(self, kind: str) -> bool:
        """Whether the best draft fails the check of this kind."""
        return any(notice.kind == kind for notice in self.notices)

    def task(self, masked: Masked) -> Task:
        """What an engine is given for this sentence, or for a part of it."""
        return Task(masked.text, self.line, self.seed, self.max_length, tuple(filter(None, masked.wanted)), self.guide)

    def check(self, draft: Draft, engine: Engine) -> list[Notice]:
        """What the checks say of a draft. What had to be copied into it is no sign that it was left untranslated."""
        source, target = engine.direction
        translates = not source or languages.primary(source) != languages.primary(target)
        wanted = [text for text, mask in zip(self.masked.wanted, self.masked.replaced, strict=True) if not mask]
        return list(checks.of_pair(self.masked.text, draft.text, translates, engine.alphabet.cost, wanted))

    def sides(self, draft: Draft) -> tuple[Side, Side]:
        """The masked sentence and a draft of it as words to align. A constraint is one word, and so is a mask."""
        masked = self.masked
        held = [place for place, wanted in zip(masked.ranges, masked.wanted, strict=True) if wanted]
        whole = (replaced or kind == "amount" for replaced, kind in zip(masked.replaced, masked.kinds, strict=True))
        written = [place for place in compress(draft.places, whole) if place]
        return Side.of(masked.text, held), Side.of(draft.text, written)


def translate(attempts: Sequence[Attempt], engine: Engine, options: SearchOptions, progress: Progress) -> None:
    """Give each attempt its drafts, with the masks under which the best one meets most constraints, and check it."""
    pending = [(attempt, attempt.masked) for attempt in attempts if not _is_one_term(attempt)]
    for _ in range(_ROUNDS):
        if pending:
            pending, progress = _round(pending, engine, options, progress), lambda _: None
    for attempt in attempts:
        attempt.notices = attempt.check(attempt.drafts[0], engine) if attempt.searched else ()


def force(attempts: Sequence[Attempt], engine: Engine) -> None:
    """Give every constraint exactly one place in each draft."""
    constrained = [(attempt, draft) for attempt in attempts if attempt.sentence.constraints for draft in attempt.drafts]
    for attempt, draft in constrained:
        if draft is attempt.drafts[0]:
            faulty = masking.faults(attempt.sentence.constraints, attempt.masked, draft)
            attempt.forced = sorted(faulty, key=lambda index: bool(draft.places[index]))
        for _, (start, end) in sorted(draft.extras, key=lambda extra: extra[1], reverse=True):
            _replace(draft, start - (draft.text[start - 1 : start] == " "), end, "")
    lacking = [(attempt, draft, attempt.sides(draft)) for attempt, draft in constrained if None in draft.places]
    for (attempt, draft, sides), shares in zip(lacking, engine.align([sides for *_, sides in lacking]), strict=True):
        _insert(attempt, draft, *sides, shares)
    for attempt, draft in constrained:
        _put_in_order(attempt, draft)
        if attempt.forced and draft is attempt.drafts[0]:
            attempt.notices = attempt.check(draft, engine)


def searched(
    tasks: Sequence[Task], engine: Engine, options: SearchOptions, progress: Progress = lambda _: None
) -> list[Output]:
    """Each task's output. Equal tasks are searched once."""
    if not (distinct := list(dict.fromkeys(tasks))):
        return []
    outputs = engine.translate(distinct, options, lambda done: progress(done * len(tasks) / len(distinct)))
    return list(map(dict(zip(distinct, outputs, strict=True)).__getitem__, tasks))


def _is_one_term(attempt: Attempt) -> bool:
    """Whether a sentence is one term and nothing else, such as a button's label. If so, it gets its draft here."""
    constraints, masked = attempt.sentence.constraints, attempt.masked
    if len(constraints) != 1 or constraints[0].kind != "term":
        return False
    before, after = masked.text[: masked.ranges[0][0]], masked.text[masked.ranges[0][1] :]
    if units.has_letters(before + after):
        return False
    term = masked.wanted[0]
    attempt.drafts = [Draft(before + term + after, 0.0, [(len(before), len(before + term))])]
    return True


def _round(
    pending: list[tuple[Attempt, Masked]], engine: Engine, options: SearchOptions, progress: Progress
) -> list[tuple[Attempt, Masked]]:
    """Search once, and keep each sentence's drafts if they are its best so far. Returns what to try next."""
    tasks, again = [attempt.task(masked) for attempt, masked in pending], []
    for (attempt, masked), output in zip(pending, searched(tasks, engine, options, progress), strict=True):
        constraints = attempt.sentence.constraints
        drafts = [masking.read(masked, hypothesis.text, hypothesis.score) for hypothesis in output.hypotheses]
        faulty = masking.faults(constraints, masked, drafts[0]) if constraints else set()
        if not attempt.drafts or len(faulty) < len(masking.faults(constraints, attempt.masked, attempt.drafts[0])):
            attempt.masked, attempt.drafts, attempt.searched, attempt.cut_at = masked, drafts, True, output.cut_at
        if rising := [index for index in faulty if attempt.levels[index] < LEVELS - 1]:
            for index in rising:
                attempt.levels[index] += 1
            again.append((attempt, masking.mask_sentence(attempt.text, attempt.sentence, attempt.levels)))
    return [(attempt, masked) for attempt, masked in again if engine.fits(masked.text)]


def _insert(attempt: Attempt, draft: Draft, source: Side, target: Side, shares: np.ndarray) -> None:
    """Put into a draft each constraint that it lacks: in place of the model's rendering, or between two words."""
    masked, taken = attempt.masked, [place for place in draft.places if place]
    free = np.array(target.wordlike, bool) & ~projection.touching(target.words, taken)
    edits: dict[int, Range] = {}
    lacking = [index for index, place in enumerate(draft.places) if not place]
    for index in lacking:
        from_it = shares[:, projection.touching(source.words, [masked.ranges[index]])].sum(1) * free
        if masked.wanted[index] and from_it.max(initial=0) > _ITS_TRANSLATION:
            first, last = projection.best_run(from_it - _ITS_TRANSLATION - 1e3 * ~free)
            free[first : last + 1] = False
            edits[index] = target.words[first][0], target.words[last][1]
    taken += edits.values()
    for index in set(lacking) - set(edits):
        before = shares[:, [start < masked.ranges[index][0] for start, _ in source.words]].sum(1)
        start, end = projection.gap(target, before, taken)
        edits[index] = (end if masked.wanted[index] else start), end
    for index in sorted(edits, key=lambda index: (edits[index], index), reverse=True):  # So that offsets hold.
        start, end = edits[index]
        if wanted := masked.wanted[index]:
            before, after = draft.text[:start][-1:], draft.text[end:][:1]
            left = " " * (masking.joins(before) or (before in tuple(",;:.!?") and start == end))
            _replace(
                draft, start, end, left + wanted + " " * (masking.joins(after) or (before == " " and start == end))
            )
            start, end = start + len(left), start + len(left + wanted)
        draft.places[index] = (start, start) if (start, end) in draft.places else (start, end)


def _replace(draft: Draft, start: int, end: int, text: str) -> None:
    """Change a draft's text, and move the places that come after the change."""
    draft.text, growth = draft.text[:start] + text + draft.text[end:], len(text) - (end - start)
    draft.places = [p and ((p[0] + growth, p[1] + growth) if p[0] >= end else p) for p in draft.places]


def _put_in_order(attempt: Attempt, draft: Draft) -> None:
    """Give the places of unnumbered placeholders and of tags to them in their source's order."""
    ordered = [index for index, constraint in enumerate(attempt.sentence.constraints) if constraint.kind in ORDERED]
    for index, place in zip(ordered, sorted(place for index in ordered if (place := draft.places[index])), strict=True):
        draft.places[index] = place

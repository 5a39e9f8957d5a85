"""Translating sentences so that each has its holds: cheap first, then certain.

A sentence is translated once. Only if its translation lacks a hold is it tried again, with that hold shown in another
way. What is still missing after that is put in where the alignment says that it belongs, with a warning.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from zoo.engine import alignment
from zoo.engine.routes import Route
from zoo.engine.runner import Decoder, Task
from zoo.text import units
from zoo.text.units import Range, Side
from zoo.translation import masking, projection
from zoo.translation.masking import LEVELS, ORDERED, Draft, Shown
from zoo.translation.segmentation import Sentence

_ROUNDS = 4
_ITS_TRANSLATION = 0.5  # A word with this share from a lost hold is the model's rendering of it, and gives way.


@dataclass(slots=True, eq=False)
class Attempt:
    """A sentence of a passage's `text`, on its way to a translation."""

    text: str
    sentence: Sentence
    line: int
    seed: int
    max_length: int | None
    levels: list[int]
    shown: Shown
    tokens: list[int] = field(default_factory=list)
    drafts: list[Draft] = field(default_factory=list)
    """The hypotheses, best first."""
    searched: bool = False
    cut_at: int = 0
    """The limit of tokens, if the best draft hit it."""
    forced: Sequence[int] = ()
    """The indices of the holds that had to be put into the best draft, or put in order there."""

    def sides(self, draft: Draft) -> tuple[Side, Side]:
        """The shown sentence and a draft of it as words to align. A hold is one word, and so is a stand-in."""
        shown = self.shown
        held = [place for place, wanted in zip(shown.ranges, shown.wanted, strict=True) if wanted]
        written = [place for place, replaced in zip(draft.places, shown.replaced, strict=True) if place and replaced]
        return Side.of(shown.text, held), Side.of(draft.text, written)


def translate(attempts: Sequence[Attempt], route: Route, decoder: Decoder, progress: Callable[[int], None]) -> None:
    """Give each attempt its drafts, in which every hold has exactly one place."""
    pending = [(each, each.shown, each.tokens) for each in attempts if not _is_one_term(each)]
    for _ in range(_ROUNDS):
        pending, progress = _round(pending, route, decoder, progress), lambda _: None
    unsettled = [(each, draft) for each in attempts if each.sentence.holds for draft in each.drafts]
    for each, draft in unsettled:
        if draft is each.drafts[0] and (faulty := masking.faults(each.sentence.holds, each.shown, draft)):
            each.forced = sorted(faulty, key=lambda index: bool(draft.places[index]))
        for _, (start, end) in sorted(draft.extras, key=lambda extra: extra[1], reverse=True):
            _replace(draft, start - (draft.text[start - 1 : start] == " "), end, "")
    lacking = [(each, draft, each.sides(draft)) for each, draft in unsettled if None in draft.places]
    for (each, draft, sides), shares in zip(lacking, alignment.shares(route, [x[2] for x in lacking]), strict=True):
        _insert(each, draft, *sides, shares)
    for each, draft in unsettled:
        _put_in_order(each, draft)


def _is_one_term(attempt: Attempt) -> bool:
    """Whether a sentence is one term and nothing else, such as a button's label. If so, it gets its draft here."""
    holds, shown = attempt.sentence.holds, attempt.shown
    if len(holds) != 1 or not holds[0].target:
        return False
    before, after = shown.text[: shown.ranges[0][0]], shown.text[shown.ranges[0][1] :]
    if units.has_letters(before + after):
        return False
    term = shown.wanted[0]
    attempt.drafts = [Draft(before + term + after, 0.0, [(len(before), len(before + term))])]
    return True


def _round(
    pending: list[tuple[Attempt, Shown, list[int]]], route: Route, decoder: Decoder, progress: Callable[[int], None]
) -> list[tuple[Attempt, Shown, list[int]]]:
    """Search once, and keep each sentence's drafts if they are its best so far. Returns what to try next."""
    if not pending:
        return []
    codec, again = route.codec, []
    tasks = [
        Task(each.line, tokens, route.limit(tokens, each.max_length), each.seed, _constraints(shown, route))
        for each, shown, tokens in pending
    ]
    found = decoder.run(route.network, route.rules, codec.source, tasks, [range(len(tasks))], progress)
    for index, ((each, shown, _), task) in enumerate(zip(pending, tasks, strict=True)):
        holds, drafts = (
            each.sentence.holds,
            [masking.read(shown, codec.decode(h.tokens), h.score) for h in found[index]],
        )
        faulty = masking.faults(holds, shown, drafts[0]) if holds else set()
        if not each.drafts or len(faulty) < len(masking.faults(holds, each.shown, each.drafts[0])):
            each.shown, each.drafts, each.searched = shown, drafts, True
            each.cut_at = task.limit if len(found[index][0].tokens) + 1 >= task.limit else 0
        if rising := [hold for hold in faulty if each.levels[hold] < LEVELS - 1]:
            for hold in rising:
                each.levels[hold] += 1
            again.append((each, masking.show(each.text, each.sentence, each.levels)))
    encoded = zip(again, codec.encode([shown.text for _, shown in again]) if again else [], strict=True)
    return [(each, shown, tokens) for (each, shown), tokens in encoded if len(tokens) <= route.longest_source]


def _constraints(shown: Shown, route: Route) -> Sequence[Sequence[int]]:
    """The tokens of each phrase that a translation of the shown sentence should hold."""
    wanted = [phrase for phrase in shown.wanted if phrase]
    return [ids[:-1] for ids in route.codec.encode_target(wanted)] if wanted else ()


def _insert(attempt: Attempt, draft: Draft, source: Side, target: Side, shares: np.ndarray) -> None:
    """Put into a draft each hold that it lacks: in place of the model's rendering of it, or else between two words."""
    shown, taken = attempt.shown, [place for place in draft.places if place]
    free = np.array(target.wordlike, bool) & ~projection.touching(target.words, taken)
    edits: dict[int, Range] = {}
    lacking = [index for index, place in enumerate(draft.places) if not place]
    for index in lacking:
        own = shares[:, projection.touching(source.words, [shown.ranges[index]])].sum(1) * free
        if shown.wanted[index] and own.max(initial=0) > _ITS_TRANSLATION:
            first, last = projection.best_run(own - _ITS_TRANSLATION - 1e3 * ~free)
            free[first : last + 1] = False
            edits[index] = target.words[first][0], target.words[last][1]
    taken += edits.values()
    for index in set(lacking) - set(edits):
        before = shares[:, [start < shown.ranges[index][0] for start, _ in source.words]].sum(1)
        start, end = projection.gap(target, before, taken)
        edits[index] = (end if shown.wanted[index] else start), end
    for index in sorted(edits, key=lambda index: (edits[index], index), reverse=True):  # So that offsets hold.
        start, end = edits[index]
        if wanted := shown.wanted[index]:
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
    ordered = [index for index, hold in enumerate(attempt.sentence.holds) if hold.kind in ORDERED]
    for index, place in zip(ordered, sorted(place for index in ordered if (place := draft.places[index])), strict=True):
        draft.places[index] = place

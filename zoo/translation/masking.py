"""Masking: a model sees something that it copies well in place of each constraint, which is then found in its output.

Each constraint has a level, which rises whenever a translation comes back without it:

    level    a span is shown as             a term             an amount of money
    0        ZX1, or 17 if it is a count    itself             itself
    1        QZ1, or ZX1 if it is a count   its target term    ZX1
    2        17, or QZ1 if it is a count    ZX1                17

In a plural form, the count is shown as a number that takes that form, which `zoo.text.plurals` chooses.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress, count
from typing import NamedTuple

from zoo.text import amounts, plurals, terms, units
from zoo.text.units import Range
from zoo.translation.segmentation import ORDERED, TERMS, Constraint, Sentence

LEVELS = 3

_SPAN_STYLES, _COUNT_STYLES, _AMOUNT_STYLES = ("ZX", "QZ", ""), ("", "ZX", "QZ"), ("", "ZX", "")


class Masked(NamedTuple):
    """A sentence as the model reads it."""

    text: str
    ranges: Sequence[Range] = ()
    """Where each constraint is in that text."""
    wanted: Sequence[str] = ()
    """What the translation should have for each constraint: its mask or its target term. Empty for a space."""
    replaced: Sequence[bool] = ()
    """For each constraint, whether that is a mask."""
    kinds: Sequence[str] = ()

    @property
    def unconstrained(self) -> str:
        """The text that the model must translate unaided: all but the constraints."""
        edges = [0, *(edge for place in self.ranges for edge in place), len(self.text)]
        return " ".join(self.text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))


@dataclass(slots=True)
class Draft:
    """A translation as the model wrote it, with masks."""

    text: str
    score: float
    places: list[Range | None]
    """Where it has each constraint, or None where it has not."""
    extras: Sequence[tuple[int, Range]] = ()
    """Each further copy of a mask, after its constraint's index."""


def mask_sentence(text: str, sentence: Sentence, levels: Sequence[int]) -> Masked:
    """A sentence of a passage's text, with each of its constraints as that constraint's level says."""
    if not sentence.constraints:
        return Masked(sentence.recased or text[sentence.start : sentence.end])
    text = text[: sentence.start] + sentence.recased if sentence.recased else text
    typed = text[sentence.start : sentence.end] + "".join(constraint.target for constraint in sentence.constraints)
    unused = {style: _masks(style, typed.upper()) for style in _SPAN_STYLES if style}
    masked, done, ranges, wanted, replaced = "", sentence.start, [], [], []
    for constraint, level in zip(sentence.constraints, levels, strict=True):
        masked += text[done : constraint.start]
        shown, done = text[constraint.start : constraint.end], constraint.end
        is_term = constraint.kind in TERMS
        first_masked = LEVELS - 1 if is_term else bool(constraint.target)
        replaced.append(constraint.kind != "space" and level >= first_masked)
        if replaced[-1]:
            styles = _COUNT_STYLES if constraint.numbers or plurals.is_count(shown) else _SPAN_STYLES
            styles = _AMOUNT_STYLES if constraint.target else styles
            # A model that spells 1 out has put the right form round it, which it would not round ZX1.
            style = "ZX" if is_term else styles[0 if constraint.numbers == (1,) else level]
            numbers = () if style else (f"{number:,}" for number in constraint.numbers or plurals.ANY)
            shown = next((n for n in numbers if not _pattern(n).search(typed + masked)), "") or next(
                unused[style or "ZX"]
            )
            masked += " " * joins(masked[-1:])
        elif level:
            shown = constraint.target
        ranges.append((len(masked), len(masked) + len(shown)))
        wanted.append(shown if replaced[-1] else constraint.target)
        apart = replaced[-1] and not (constraint.numbers and shown[0].isdigit())  # A count may have an ending: 21st.
        masked += shown + " " * (apart and joins(text[constraint.end : min(constraint.end + 1, sentence.end)]))
    kinds = [constraint.kind for constraint in sentence.constraints]
    return Masked(masked + text[done : sentence.end], ranges, wanted, replaced, kinds)


def read(masked: Masked, text: str, score: float) -> Draft:
    """A translation of a masked sentence, with the places where it has the constraints."""
    text = amounts.spaced_alike([*compress(masked.wanted, (kind == "amount" for kind in masked.kinds))], text)
    draft = Draft(text, score, [None] * len(masked.wanted))
    if not masked.wanted:
        return draft
    extras = []
    for index in (index for index, replaced in enumerate(masked.replaced) if replaced):
        for match in _pattern(masked.wanted[index]).finditer(text):
            if draft.places[index]:
                extras.append((index, match.span()))
            else:
                draft.places[index] = match.span()
            text = text[: match.start()] + "\0" * len(match[0]) + text[match.end() :]
    shown = [index for index, wanted in enumerate(masked.wanted) if wanted and not masked.replaced[index]]
    inflected = {masked.wanted[index] for index in shown if masked.kinds[index] == "inflected"}
    for is_amount, locate in ((True, amounts.locate), (False, partial(terms.locate, inflected=inflected))):
        indices = [index for index in shown if (masked.kinds[index] == "amount") == is_amount]
        for index, place in zip(indices, locate([masked.wanted[index] for index in indices], text), strict=True):
            draft.places[index] = place
            text = text[: place[0]] + "\0" * (place[1] - place[0]) + text[place[1] :] if place else text
    draft.extras = extras
    return draft


def faults(constraints: Sequence[Constraint], masked: Masked, draft: Draft) -> set[int]:
    """The indices of the constraints that a draft lacks, has twice, or has out of order."""
    lost = {masked.wanted[index] for index, place in enumerate(draft.places) if not place} - {""}
    faulty = {index for index, wanted in enumerate(masked.wanted) if wanted in lost} | {i for i, _ in draft.extras}
    placed = [
        (place, index) for index, place in enumerate(draft.places) if place and constraints[index].kind in ORDERED
    ]
    return faulty | {index for (_, index), (_, due) in zip(sorted(placed), placed, strict=True) if index != due}


def joins(neighbour: str) -> bool:
    """Whether a mask would make one word with this character. A Korean particle or an ideograph stays apart."""
    return neighbour.isalnum() and neighbour < "\u1100" and not units.UNSPACED.match(neighbour)


def _masks(style: str, typed: str) -> Iterator[str]:
    """Masks that the sentence does not hold already."""
    return (f"{style}{number}" for number in count(1) if not _pattern(f"{style}{number}").search(typed))


def _pattern(mask: str) -> re.Pattern[str]:
    if mask[0].isdigit():
        digits = re.sub("[.,]", lambda mark: "[.,]" if mark[0] == "." else r"[\s.,]?", mask)
        return re.compile(rf"(?<![A-Za-z\d])(?<!\d[.,]){digits}(?![.,]?\d)")
    return re.compile(rf"{mask[0]} ?{mask[1]}[ -]?{mask[2:]}(?!\d)", re.IGNORECASE)

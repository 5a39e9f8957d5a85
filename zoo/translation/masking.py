"""Showing a model something that it copies well in place of each hold, and finding the holds again in what it wrote.

Each hold has a level, which rises whenever a translation comes back without it:

    level    a span is shown as             a term is shown as
    0        ZX1, or 17 if it is a count    itself
    1        QZ1, or ZX1 if it is a count   its target term
    2        17, or QZ1 if it is a count    ZX1
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

from zoo.text import terms, units
from zoo.text.units import Range
from zoo.translation.segmentation import Hold, Sentence

LEVELS = 3
ORDERED = ("unnumbered", "tag", "ordered")
"""The kinds of hold that must keep their order among themselves."""

_COUNT = re.compile(r"#|%(?:\d+\$|\(\w+\))?\d*l*[diu]|\W+(?:n|num|number|total|\w*[cC]ount)\W+s?")
_SINGULAR = re.compile(r"(?:\bone|=1)\s*\{[^{}]*$")
_SPAN_STYLES, _COUNT_STYLES = ("ZX", "QZ", ""), ("", "ZX", "QZ")


class Shown(NamedTuple):
    """A sentence as the model reads it."""

    text: str
    ranges: Sequence[Range] = ()
    """Where each hold is in that text."""
    wanted: Sequence[str] = ()
    """What the translation should have for each hold: its stand-in or its target term. Empty for a space."""
    replaced: Sequence[bool] = ()
    """For each hold, whether that is a stand-in."""


@dataclass(slots=True)
class Draft:
    """A translation as the model wrote it, with stand-ins."""

    text: str
    score: float
    places: list[Range | None]
    """Where it has each hold, or None where it has not."""
    extras: Sequence[tuple[int, Range]] = ()
    """Each further copy of a stand-in, after its hold's index."""


def show(text: str, sentence: Sentence, levels: Sequence[int]) -> Shown:
    """A sentence of a passage's text, with each of its holds as that hold's level says."""
    if not sentence.holds:
        return Shown(text[sentence.start : sentence.end])
    typed = text[sentence.start : sentence.end] + "".join(hold.target for hold in sentence.holds)
    unused = {style: _stand_ins(style, typed.upper()) for style in _SPAN_STYLES}
    shown, done, ranges, wanted, replaced = "", sentence.start, [], [], []
    for hold, level in zip(sentence.holds, levels, strict=True):
        shown += text[done : hold.start]
        own, done = text[hold.start : hold.end], hold.end
        replaced.append(hold.kind != "space" and (not hold.target or level == LEVELS - 1))
        if replaced[-1]:
            style = "ZX" if hold.target else (_COUNT_STYLES if _COUNT.fullmatch(own) else _SPAN_STYLES)[level]
            singular = own == "#" and not style and "1" not in typed + shown
            own = (
                "1"
                if singular and _SINGULAR.search(text, max(hold.start - 200, 0), hold.start)
                else next(unused[style])
            )
            shown += " " * joins(shown[-1:])
        elif level:
            own = hold.target
        ranges.append((len(shown), len(shown) + len(own)))
        wanted.append(own if replaced[-1] else hold.target)
        shown += own + " " * (replaced[-1] and joins(text[hold.end : min(hold.end + 1, sentence.end)]))
    return Shown(shown + text[done : sentence.end], ranges, wanted, replaced)


def read(shown: Shown, text: str, score: float) -> Draft:
    """A translation of a shown sentence, with the places where it has the holds."""
    draft = Draft(text, score, [None] * len(shown.wanted))
    if not shown.wanted:
        return draft
    extras = []
    for index in (index for index, replaced in enumerate(shown.replaced) if replaced):
        for match in _pattern(shown.wanted[index]).finditer(text):
            if draft.places[index]:
                extras.append((index, match.span()))
            else:
                draft.places[index] = match.span()
            text = text[: match.start()] + "\0" * len(match[0]) + text[match.end() :]
    others = [index for index, wanted in enumerate(shown.wanted) if wanted and not shown.replaced[index]]
    for index, place in zip(others, terms.locate([shown.wanted[index] for index in others], text), strict=True):
        draft.places[index] = place
    draft.extras = extras
    return draft


def faults(holds: Sequence[Hold], shown: Shown, draft: Draft) -> set[int]:
    """The indices of the holds that a draft lacks, has twice, or has out of order."""
    lost = {shown.wanted[index] for index, place in enumerate(draft.places) if not place} - {""}
    found = {index for index, wanted in enumerate(shown.wanted) if wanted in lost} | {i for i, _ in draft.extras}
    placed = [(place, index) for index, place in enumerate(draft.places) if place and holds[index].kind in ORDERED]
    return found | {index for (_, index), (_, due) in zip(sorted(placed), placed, strict=True) if index != due}


def joins(neighbour: str) -> bool:
    """Whether a stand-in would make one word with this character. A Korean particle or an ideograph stays apart."""
    return neighbour.isalnum() and neighbour < "\u1100" and not units.UNSPACED.match(neighbour)


def _stand_ins(style: str, typed: str) -> Iterator[str]:
    """Stand-ins that the sentence does not hold already. A bare number has two digits, or it might be spelled out."""
    numbers = count(1) if style else count(17, 6)
    return (f"{style}{number}" for number in numbers if not _pattern(f"{style}{number}").search(typed))


def _pattern(stand_in: str) -> re.Pattern[str]:
    if stand_in.isdigit():
        return re.compile(rf"(?<![A-Za-z\d])(?<!\d[.,]){stand_in}(?![.,]?\d)")
    return re.compile(rf"{stand_in[0]} ?{stand_in[1]}[ -]?{stand_in[2:]}(?!\d)", re.IGNORECASE)

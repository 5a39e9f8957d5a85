"""Which sentence of a passage became which of its translation, for `--save-pairs`.

The sentences are cut where the memory will cut them, and written as it looks them up, so that each row matches again.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from zoo.text.inline import Passage
from zoo.text.units import Range, has_letters

Places = list[tuple[Range, Range]]
"""Where each sentence is in a text, and where its translation is in another."""


class Paired(NamedTuple):
    """A passage and its translation. With no `places`, they are one pair."""

    source: Passage
    target: Passage
    places: Places | None = None

    def texts(self) -> Iterator[tuple[str, str]]:
        """Each sentence that has words, and its translation."""
        for source, target in self.places or [((0, len(self.source.text)), (0, len(self.target.text)))]:
            if has_letters(self.source.text[slice(*source)]):
                yield _cell(self.source, source), _cell(self.target, target)


def composed(first: Places, second: Sequence[tuple[Range, Range]]) -> Places:
    """The places across both legs of a pivot. Empty if the second leg has run two sentences together."""
    places, rest = [], list(reversed(second))
    for source, (_, end) in first:
        targets = []
        while rest and rest[-1][0][1] <= end:
            targets.append(rest.pop()[1])
        if rest and rest[-1][0][0] < end:
            return []
        if targets:
            places.append((source, (targets[0][0], targets[-1][1])))
    return places


def _cell(passage: Passage, place: Range) -> str:
    """A sentence on one line, but for the breaks that its format has in it."""
    unwrapped = Passage(re.sub("[\r\n\t]", " ", passage.text), passage.spans)
    return re.sub(" *\n *| +", lambda gap: gap[0].strip(" ") or " ", unwrapped.readable(*place, breaks="\n")).strip()

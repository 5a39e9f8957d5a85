"""From the languages that a user names to the directions in which a model translates."""

import re
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import permutations
from typing import NamedTuple

from zoo.errors import ZooError, named
from zoo.text import languages

_FEW_PAIRS = 30


class Direction(NamedTuple):
    """Two languages by the model's own tags. None is one that neither the model nor the user names."""

    source: str | None
    target: str | None


class Languages:
    """What a model translates, by its own tags. `sources` or `targets` is None where the model does not say.

    One that `needs_source` has a token for each source language, so it must be told which a text is in.
    """

    def __init__(
        self,
        sources: set[str] | None,
        targets: set[str] | None,
        pairs: Sequence[tuple[str, str]] = (),
        needs_source: bool = False,
    ) -> None:
        self.sources, self.targets, self.pairs, self._needs_source = sources, targets, list(pairs), needs_source
        self.listed_sources = None if any(map(languages.is_family, sources or ())) else sources
        """The sources, or None where the model names none or a whole family, as OPUS-MT's `mul` and `ROMANCE` do."""
        # A model of many languages that was fine-tuned on one pair translates that pair unless it is told otherwise.
        self._usual = Direction(*pairs[0]) if needs_source and len(pairs) == 1 else Direction(None, None)
        if needs_source and not pairs:
            self.pairs = list(permutations(sorted((sources or set()) & (targets or set())), 2))
        self.direction = lru_cache(1024)(self._direction)

    @classmethod
    def shared(cls, members: Sequence["Languages"]) -> "Languages":
        """The languages that all the members of an ensemble know."""
        if len(members) == 1:
            return members[0]
        sources, targets = _shared([m.sources for m in members]), _shared([m.targets for m in members])
        pairs = dict.fromkeys(pair for member in members for pair in member.pairs)
        common = [
            (source, target) for source, target in pairs if source in (sources or ()) and target in (targets or ())
        ]
        return cls(sources, targets, common, any(member._needs_source for member in members))

    @cached_property
    def example(self) -> Direction:
        """The direction to offer first: the first that the model was trained on or, among many, English to German."""
        if 0 < len(self.pairs) <= _FEW_PAIRS:
            return Direction(*self.pairs[0])
        sources, targets = sorted(self.listed_sources or ["en"]), sorted(self.targets or ["de"])
        source = (languages.matches("en", sources) or sources)[0]
        return Direction(
            source, (languages.matches("de", targets) or [*(t for t in targets if t != source), source])[0]
        )

    def reads(self, language: str) -> bool:
        """Whether the model takes this source language: it was trained on it, or does not say what it reads."""
        return not self.listed_sources or bool(languages.matches(language, self.listed_sources))

    def code(self, tag: str | None) -> str | None:
        """The standard code for one of the model's tags: de for deu_Latn."""
        return tag and languages.standard(tag, {*(self.sources or ()), *(self.targets or ())})

    def pivot(self, via: str, direction: Direction) -> str:
        """The model's tag for a pivot language, which it must both read and write."""
        both = {tag for tag in self.targets or () if self.reads(tag)} - {direction.target}
        if languages.matches(via, both):
            return languages.resolve(via, both, "via")
        mend = f"Give one of: {languages.listed(both)}." if both else "This model has none, so leave it out."
        raise ZooError(
            f"{named('via')} needs a language, other than the target, that the model reads and writes. {mend}"
        )

    def _direction(self, from_: str | None, to: str | None) -> Direction:
        """The direction that a user asks for. A language that is the only possible one needs no naming."""
        from_, to = self._usual.source if from_ is None else from_, self._usual.target if to is None else to
        if from_ is None and self._needs_source:
            options = named("from_") if to else f"{named('from_')} and {named('to')}"
            known = languages.listed(self.sources or ())
            raise ZooError(f"This model must be told the text's language. Give {options} one of: {known}.")
        if to is None and self.targets and len(self.targets) > 1:
            known = languages.listed(self.targets)
            raise ZooError(f"This model translates into several languages. Give {named('to')} one of: {known}.")
        target = _only(self.targets) if to is None else _tag_for(to, self.targets, "to")
        if from_ is None:
            others = {tag for tag in self.sources or () if tag != target}
            return Direction(_only(self.sources) or _only(others), target)
        return Direction(_tag_for(from_, self.listed_sources, "from_"), target)


def _tag_for(wanted: str, known: set[str] | None, option: str) -> str:
    """The model's tag for a language. One that lists none gets the standard code of any real language."""
    if not isinstance(wanted, str):
        raise ZooError(f"{named(option)} takes a language such as 'de', not {wanted!r}.")
    if known:
        return languages.resolve(wanted, known, option)
    if not languages.is_language(wanted):
        raise ZooError(f"'{wanted}' is no language. Give {named(option)} a code such as de.")
    code = languages.standard(wanted)
    return code if re.fullmatch(r"\w+(-[A-Z\d]\w+)*", code) else languages.primary(wanted)


def _only(known: set[str] | None) -> str | None:
    return min(known) if known and len(known) == 1 else None


def _shared(known: list[set[str] | None]) -> set[str] | None:
    return set.intersection(*filter(None, known)) if any(known) else None

"""From the languages that a user names to the directions in which a model translates."""

from collections.abc import Sequence
from itertools import permutations
from typing import NamedTuple

from zoo.errors import ZooError, named
from zoo.models.folder import Model
from zoo.text import languages


class Direction(NamedTuple):
    """Two languages by the model's own tags. None is one that neither the model nor the user names."""

    source: str | None
    target: str | None


class Languages:
    """The languages that all of an ensemble's models know. `sources` or `targets` is None where none of them says."""

    def __init__(self, models: Sequence[Model]) -> None:
        self.sources = _shared([model.sources for model in models])
        self.targets = _shared([model.targets for model in models])
        self.pairs = list(dict.fromkeys(pair for model in models for pair in model.pairs))
        self._must_be_told = any(model.tokenizer.config.source_tags for model in models)
        self._usual = (
            Direction(*self.pairs[0]) if self._must_be_told and len(self.pairs) == 1 else Direction(None, None)
        )
        """The pair that a model of many languages was fine-tuned on."""
        if self._must_be_told and not self.pairs:
            self.pairs = list(permutations(sorted((self.sources or set()) & (self.targets or set())), 2))
        if len(models) > 1:
            self.pairs = [(a, b) for a, b in self.pairs if a in (self.sources or ()) and b in (self.targets or ())]

    def direction(self, from_: str | None, to: str | None) -> Direction:
        """The direction that `--from` and `--to` ask for. A language that is the only possible one needs no naming."""
        from_, to = self._usual.source if from_ is None else from_, self._usual.target if to is None else to
        if from_ is None and self._must_be_told:
            flags, known = "--from" if to else "--from and --to", languages.listed(self.sources or ())
            raise ZooError(f"This model must be told the text's language. Give {flags} one of: {known}.")
        if to is None and self.targets and len(self.targets) > 1:
            known = languages.listed(self.targets)
            raise ZooError(f"This model translates into several languages. Give --to one of: {known}.")
        target = _only(self.targets) if to is None else _own_tag(to, self.targets, "to")
        if from_ is None:
            others = {tag for tag in self.sources or () if tag != target}
            return Direction(_only(self.sources) or _only(others), target)
        return Direction(_own_tag(from_, self.sources if self._lists_sources else None, "from_"), target)

    def reads(self, language: str) -> bool:
        """Whether the models take this language for `--from`."""
        return not self._lists_sources or bool(languages.matches(language, self.sources or ()))

    def pivot(self, via: str, direction: Direction) -> str:
        """The model's tag for `--via`, a language that it both reads and writes."""
        both = {tag for tag in self.targets or () if self.reads(tag)} - {direction.target}
        if languages.matches(via, both):
            return languages.resolve(via, both, "via")
        mend = f"Give one of: {languages.listed(both)}." if both else "This model has none, so leave it out."
        raise ZooError(f"--via needs a language, other than the target, that the model reads and writes. {mend}")

    @property
    def _lists_sources(self) -> bool:
        """False for a model that names no source, or a whole family as OPUS-MT's `mul` and `ROMANCE` do."""
        return bool(self.sources) and not any(map(languages.is_family, self.sources or ()))


def _own_tag(wanted: str, known: set[str] | None, option: str) -> str:
    if not isinstance(wanted, str):
        raise ZooError(f"{named(option)} takes a language such as 'de', not {wanted!r}.")
    return languages.resolve(wanted, known, option) if known else wanted


def _only(known: set[str] | None) -> str | None:
    return min(known) if known and len(known) == 1 else None


def _shared(known: list[set[str]]) -> set[str] | None:
    return set.intersection(*filter(None, known)) if any(known) else None

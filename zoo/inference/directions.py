"""From the languages that a user names to the directions in which a model translates."""

from collections.abc import Sequence
from typing import NamedTuple

from zoo.errors import ZooError
from zoo.models.folder import Model


class Direction(NamedTuple):
    """Two languages by the model's own tags. None is one that neither the model nor the user names."""

    source: str | None
    target: str | None


class Languages:
    """The languages that all of an ensemble's models know. `sources` or `targets` is None where none of them says."""

    def __init__(self, models: Sequence[Model]) -> None:
        self.sources = _shared([{source for source, _ in model.pairs} for model in models])
        self.targets = _shared([_targets(model) for model in models])
        self.pairs = list(dict.fromkeys(pair for model in models for pair in model.pairs))
        if len(models) > 1:
            self.pairs = [(a, b) for a, b in self.pairs if a in (self.sources or ()) and b in (self.targets or ())]

    def direction(self, to: str | None) -> Direction:
        """The direction that `--to` asks for. A model's only language needs no naming."""
        return Direction(min(self.sources) if self.sources and len(self.sources) == 1 else None, self._target(to))

    def pivot(self, via: str, direction: Direction) -> str:
        """The model's tag for `--via`, a language that it both reads and writes."""
        both = sorted((self.sources or self.targets or set()) & (self.targets or set()) - {direction.target})
        for language in both:
            if language.lower() == via.lower():
                return language
        mend = f"Give one of: {', '.join(both)}." if both else "This model has none, so leave it out."
        raise ZooError(f"--via needs a language, other than the target, that the model reads and writes. {mend}")

    def _target(self, to: str | None) -> str | None:
        known = sorted(self.targets or ())
        if to is None and len(known) > 1:
            raise ZooError(f"This model translates into several languages. Give --to one of: {', '.join(known)}.")
        if to is None or not known:
            return known[0] if known else to
        for language in known:
            if language.lower() == to.lower():
                return language
        raise ZooError(f"This model does not translate into '{to}'. It knows: {', '.join(known)}.")


def _targets(model: Model) -> set[str]:
    config = model.tokenizer.config
    return {*config.tags, *config.prefixes} or {target for _, target in model.pairs}


def _shared(known: list[set[str]]) -> set[str] | None:
    return set.intersection(*filter(None, known)) if any(known) else None

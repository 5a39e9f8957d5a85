"""`--model auto`: a router that finds a text's language, and has its models chosen and loaded as requests need them."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import cache, cached_property

from zoo.catalog import Choice
from zoo.engine.contract import LoadedModel
from zoo.engine.directions import Direction, Languages
from zoo.engine.options import SHIPPED
from zoo.errors import ZooError, named
from zoo.text import languages
from zoo.translation.options import TranslateOptions
from zoo.translation.router import Leg, Route, Router, detected, source_of

_USUAL = "en", "de"


class AutoRouter(Router):
    """Each pair of languages gets the best model of the catalogs, or two through English.

    `choose` and `ways_out` are those of `zoo/models/choosing.py`, and `load` loads a model by its name. Their
    results are `cached`, unless the caller decides itself how long to keep them, as the server does.
    """

    chooses = True
    expected: Collection[str] = ()
    """The languages that get the benefit of the doubt in detection, where not all can be had."""
    usual_targets: Sequence[str] = _USUAL
    """With no target named, a text goes into the first of these that it is not in."""

    def __init__(
        self,
        choose: Callable[[str, str], Sequence[Choice]],
        ways_out: Callable[[str, str], str],
        load: Callable[[str], LoadedModel],
        cached: bool = True,
    ) -> None:
        super().__init__([])
        self._choices, self._load = (cache(choose), cache(load)) if cached else (choose, load)
        self._ways_out = ways_out

    @cached_property
    def languages(self) -> Languages:
        return Languages(None, None)

    def detects(self, options: TranslateOptions) -> bool:
        return options.from_ is None or options.detects

    def target_for(self, options: TranslateOptions, sample: str) -> str | None:
        if options.to or not self.detects(options):
            return self.completed(options.from_, options.to)[1]
        return self.completed(guess.language if (guess := source_of(sample, None)) else None, None)[1]

    def route(self, options: TranslateOptions, model: str | None = None, sample: str = "") -> Route:
        if model:
            return Router([self._load(model)]).route(options, None, sample)
        source, target = self.languages.direction(None if options.detects else options.from_, options.to)
        guess = None if source else source_of(sample, target, self.expected)
        if not (source := guess.language if guess else source):
            idle = Leg(self._load(SHIPPED), Direction(*self.completed(None, target)))  # It only copies.
            return self._along([idle], replace(options, glossary=(), memory=()))
        with detected(guess):
            legs = self._loaded(steps := self._steps(source, target, options.via))
        route = replace(self._along(legs, options), guess=guess)
        if any(choice.last_resort for choice in steps):
            return replace(route, ways_out=self._ways_out(*self.completed(source, target)))
        return route

    def legs(self, name: str | None, source: str | None, target: str | None, via: str | None = None) -> list[Leg]:
        return self._loaded(self._steps(*self.languages.direction(source, target), via))

    @property
    def usual(self) -> LoadedModel:
        return self.legs(None, *_USUAL)[-1].model

    def completed(self, source: str | None, target: str | None) -> tuple[str, str]:
        """Both languages, where one is left out: English goes into German, and anything else into English."""
        source = source or "en"
        return source, target or next((tag for tag in self.usual_targets if not languages.same(source, tag)), "en")

    def _loaded(self, steps: Sequence[Choice]) -> list[Leg]:
        models = [self._load(choice.name) for choice in steps]
        return [Leg(m, m.languages.direction(c.source, c.target)) for m, c in zip(models, steps, strict=True)]

    def _steps(self, source: str | None, target: str | None, via: str | None) -> Sequence[Choice]:
        source, target = self.completed(source, target)
        if languages.same(source, target):
            name = languages.english_name(languages.primary(target))
            raise ZooError(f"{named('from_')} and {named('to')} are both {name}. Change one.")
        if via is None:
            return self._choices(source, target)
        if not languages.is_language(via) or any(languages.same(via, side) for side in (source, target)):
            raise ZooError(f"{named('via')} needs a third language, such as en, and not '{via}'.")
        if len(steps := [*self._choices(source, via), *self._choices(via, target)]) > 2:
            raise ZooError(
                f"No one model translates into and out of {languages.spoken(via)} here. Leave out {named('via')}."
            )
        return steps

"""The served models, and what the server adds to the router: its flags as defaults, and limits on requests."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from typing import Any

from zoo import registry
from zoo.engine.contract import LoadedModel
from zoo.engine.directions import Direction
from zoo.engine.options import AUTO
from zoo.errors import ZooError, named
from zoo.memory.index import Memories
from zoo.options import describe
from zoo.serving.references import References
from zoo.text import detection, languages
from zoo.text.terms import Glossary
from zoo.translation import pipeline
from zoo.translation.options import TranslateOptions
from zoo.translation.router import Route, Router

MOST_BEAMS = 64
"""The most hypotheses that a request may have a search keep for each sentence, unless the default has more."""
_MOST_USUAL = 1500  # Directions of a model that are tried.

Sides = tuple[list[str], list[str]]
"""A model's source and target languages, by their standard codes."""


class ServedModels:
    """The served models and languages. `defaults` are the server's flags, which hold where a request says nothing.

    If any languages are `allowed`, no others are. These models were named, and `OnDemand` chooses its own.
    """

    sides: dict[str, Sides]
    """The models that a request may name."""
    targets: dict[str, list[str]]
    """For each source language, those that it can be translated into."""
    languages: list[str]
    first_direction: Direction
    """The languages to offer first, by their standard codes."""

    def __init__(self, router: Router, defaults: TranslateOptions, allowed: Sequence[str] = ()) -> None:
        """Check the defaults against the models, and read the glossary and the memory."""
        self.router, self.defaults, self.allowed = router, defaults, allowed
        self._is_allowed = lru_cache(1024)(lambda tag: not allowed or any(languages.same(tag, one) for one in allowed))
        self._most_beams = max(MOST_BEAMS, *(model.beams(defaults) for model in self.resident))
        self.targets = {}
        self._forget_routes()
        self._list()

    @property
    def resident(self) -> list[LoadedModel]:
        """The models that are in memory from the start to the end."""
        return list(self.router.models.values())

    def route(self, model: str | None, asked: Mapping[str, Any], sample: str = "") -> Route:
        """The route for the options that a request has `asked` for, by their keywords. A None leaves one to the flags.

        Its `memory` is the caller's `KeyMemory`, or False for no memory at all. `sample` is some of the text, for a
        request whose language is to be detected. It may raise `NotReady`.
        """
        given = {name: value for name, value in asked.items() if value is not None}
        glossary, own = given.pop("glossary", None), given.pop("memory", None)
        search_options = tuple((key, str(value)) for key, value in given.pop("search_options", {}).items())
        if (given.get("from_") or self.defaults.from_ or AUTO * self.router.chooses).lower() == AUTO:
            route = self._route(model, search_options, sample, **given)
        else:
            route = self._remembered(model, search_options, **given)
        if own is not False:  # A caller's memory never goes into the cache of routes, which all callers share.
            memories = self._references.memories(route.direction)
            if own and own.indexes:  # A correction's source may be in the language as the model reads it: zh for zh-TW.
                memories += own.between(route.requested, Direction(route.direction.source, route.locale))
            route = replace(route, memory=Memories(tuple(memories))) if memories else route
        if glossary is None:
            return route
        return replace(route, glossary=glossary if isinstance(glossary, Glossary) else Glossary(glossary.items()))

    def search_settings(self, search: registry.Plugin) -> dict[str, object]:
        """The options that a search has if a request gives none."""
        return self.resident[0].search_settings(self._options(search=registry.shortest_name(search)))

    def loading(self) -> list[dict[str, Any]]:
        """The downloads and the loading of models that are under way, as `/api/loading` gives them."""
        return []

    def refresh(self) -> None:
        """Catch up with what has changed outside the server. It is called now and then, in a thread."""

    def _list(self) -> None:
        """Work out what is on offer."""
        sides, targets = self._offer()
        allowed = ((name, [[*filter(self._is_allowed, side)] for side in both]) for name, both in sides.items())
        self.sides = {name: (a, b) for name, (a, b) in allowed if a and b and len({*a, *b}) > 1}
        kept = ((source, [*filter(self._is_allowed, codes)]) for source, codes in targets.items())
        before, self.targets = self.targets, {code: into for code, into in kept if into and self._is_allowed(code)}
        if self.targets != before or not before:
            self.languages = sorted({*self.targets}.union(*self.targets.values()))
            usual = self._usual_directions()
            self.first_direction = next(filter(all, usual), usual[0])
            self._references = References(self.defaults, usual)

    def _offer(self) -> tuple[dict[str, Sides], dict[str, list[str]]]:
        """The `sides` and the `targets`, whatever languages are allowed."""
        sides, targets = {model.name: _sides(model) for model in self.resident}, dict[str, list[str]]()
        for source, target in dict.fromkeys(pair for both in sides.values() for pair in _pairs(both)):
            targets.setdefault(source, []).append(target)
        return sides, targets

    def _usual_directions(self) -> list[Direction]:
        """The directions that the default languages leave open, each model's own default first."""
        legs, source, target = [], None if self.defaults.detects else self.defaults.from_, self.defaults.to
        for model in self.resident:
            pairs = [(None, None), model.languages.example, *model.languages.pairs, *_pairs(_sides(model))]
            open_pairs = dict.fromkeys((source or first, target or second) for first, second in pairs)
            for pair in islice((pair for pair in open_pairs if self._allows(*pair)), _MOST_USUAL):
                with suppress(ZooError):
                    legs.append(self.router.choose(model.name, *pair))
        if not (legs := [leg for leg in legs or [self.router.choose(None, source, target)] if self._allows(*leg[1])]):
            raise ZooError(f"No model here translates among {languages.listed(self.allowed)}. Change --languages.")
        if self.defaults.via and not any(self._pivots(*leg) for leg in legs):
            legs[0].model.languages.pivot(self.defaults.via, legs[0].direction)
        usual = (Direction(*map(model.languages.code, direction)) for model, direction in legs)
        return list(dict.fromkeys([*usual, *self._open_pairs()]))

    def _open_pairs(self) -> list[Direction]:
        """The pairs on offer that have the default languages."""
        wanted = None if self.defaults.detects else self.defaults.from_, self.defaults.to
        sources, targets = (set(languages.matches(tag, self.languages) if tag else self.languages) for tag in wanted)
        return [Direction(a, b) for a, into in self.targets.items() if a in sources for b in into if b in targets]

    def _forget_routes(self) -> None:
        self._remembered = lru_cache(1024)(self._route)  # A route that is being found goes into the old cache.

    def _route(self, model: str | None, search_options: tuple, sample: str = "", **given: Any) -> Route:
        options = self._options(search_options, **given)
        self._require_allowed(None if options.detects else options.from_, options.to)
        route = self.router.route(options, model, sample)
        if model or route.guess or not self.router.detects(options):  # A text without words is in no language.
            self._require_allowed(*route.direction)
        if (beams := route.model.beams(options)) > self._most_beams:
            raise ZooError(f"This search keeps {beams} hypotheses, and the most is {self._most_beams}. Ask for fewer.")
        if (model or not self.router.chooses) and self._pivots(route.model, route.direction):
            route = self.router.route(replace(options, via=self.defaults.via), route.model.name, sample)
        return replace(route, glossary=self._references.glossary(route.direction))

    def _options(self, search_options: tuple = (), **given: Any) -> TranslateOptions:
        """A request's options over the defaults, whose `search_options` hold for the default search alone."""
        search, asked = registry.find("search", given.get("search", self.defaults.search)), dict(search_options)
        for option in describe(search.spec.options):
            if not option.is_remote and (option.name in asked or option.keyword in asked):
                raise ZooError(f"Only whoever starts the server can set {named(f'search.{option.name}')}.")
        usual = self.defaults.search_options if search is self.defaults.search_plugin else None
        return replace(
            self.defaults, via=None, glossary=(), memory=(), search_options={**(usual or {}), **asked}, **given
        )

    def _allows(self, *tags: str | None) -> bool:
        return all(map(self._is_allowed, filter(None, tags)))

    def _require_allowed(self, *tags: str | None) -> None:
        for tag in tags:
            if tag and not self._is_allowed(tag):
                offered = languages.listed(self.languages)
                raise ZooError(
                    f"This server does not translate {languages.spoken(tag)}. It offers: {offered}.", "language"
                )

    def _pivots(self, model: LoadedModel, direction: Direction) -> bool:
        """Whether the default pivot language can stand between these two."""
        if (via := self.defaults.via) and not languages.same(via, direction.source or ""):
            with suppress(ZooError):
                return bool(model.languages.pivot(via, direction))
        return False


def warm_up(model: LoadedModel, defaults: TranslateOptions) -> LoadedModel:
    """The model, once it has done what its first request would otherwise wait for."""
    source, target = model.languages.example
    options = replace(defaults, from_=source, to=target, via=None, glossary=(), memory=(), align=True)
    pipeline.translate([pipeline.Line(1, "A dog runs on the beach.", Router([model]).route(options))])
    return model


def _pairs(sides: Sides) -> list[tuple[str, str]]:
    return [(source, target) for source in sides[0] for target in sides[1] if source != target]


def _sides(model: LoadedModel) -> Sides:
    """A model's sources and targets. One that lists none is offered for every language that can be detected."""
    known = model.languages
    sources, targets = (
        sorted(str(known.code(tag)) for tag in tags) if tags else detection.detectable()
        for tags in (known.listed_sources, known.targets)
    )
    return sources, targets

"""The served models, and what the server adds to the router: its flags as defaults, and limits on requests."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from typing import Any

from zoo import registry
from zoo.corpora import Pair
from zoo.corpora.glossary import combined, names_languages, open_glossary
from zoo.engine.contract import LoadedModel
from zoo.engine.directions import Direction
from zoo.engine.options import AUTO
from zoo.errors import ZooError, named
from zoo.memory.files import MemoryFile, open_memories, open_memory
from zoo.memory.index import Memory
from zoo.options import describe
from zoo.text import detection, languages
from zoo.text.terms import Glossary, GlossaryFile
from zoo.translation.options import TranslateOptions
from zoo.translation.router import Route, Router

log = logging.getLogger(__name__)

MOST_BEAMS = 64
"""The most hypotheses that a request may have a search keep for each sentence, unless the default has more."""
_MOST_GLOSSARIES = 500


class ServedModels:
    """The served models and languages. `defaults` are the server's flags, which hold where a request says nothing."""

    def __init__(self, router: Router, defaults: TranslateOptions) -> None:
        """Check the defaults against the models, and read the glossary and the memory."""
        self.router, self.defaults = router, defaults
        self.sides = {name: _sides(model) for name, model in router.models.items()}
        """Each model's source and target languages, by their standard codes."""
        self.targets: dict[str, list[str]] = {}
        """For each source language, those that some model translates it into."""
        for source, target in dict.fromkeys(pair for name in self.sides for pair in self._pairs(name)):
            self.targets.setdefault(source, []).append(target)
        self.languages = sorted({*self.targets}.union(*self.targets.values()))
        usual = self._usual_directions()
        self.first_direction = next((choice for choice in usual if all(choice[1])), usual[0])
        if defaults.via and not any(self._pivots(*choice) for choice in usual):
            usual[0][0].languages.pivot(defaults.via, usual[0][1])
        files = [_glossaries(file, usual) for file in defaults.glossary if isinstance(file, GlossaryFile)]
        self._glossaries = {key: combined(*(file[key] for file in files if key in file)) for key in set().union(*files)}
        self._memories = [(one, _served(one, usual)) for one in defaults.memory]
        self._most_beams = max(MOST_BEAMS, *(model.beams(defaults) for model in router.models.values()))
        self._remembered = lru_cache(1024)(self._route)

    def route(self, model: str | None, asked: Mapping[str, Any], sample: str = "") -> Route:
        """The route for the options that a request has `asked` for, by their keywords. A None leaves one to the flags.

        `sample` is some of the text, for a request whose language is to be detected.
        """
        given = {name: value for name, value in asked.items() if value is not None}
        glossary = given.pop("glossary", None)
        search_options = tuple((key, str(value)) for key, value in given.pop("search_options", {}).items())
        if (given.get("from_") or self.defaults.from_ or "").lower() == AUTO:
            route = self._route(model, search_options, sample, **given)
        else:
            route = self._remembered(model, search_options, **given)
        if memories := [one for one, served in self._memories if served is None or route.direction in served]:
            route = replace(route, memory=open_memories(memories, *route.direction))  # A file may have changed.
        if glossary is None:
            return route
        return replace(route, glossary=glossary if isinstance(glossary, Glossary) else Glossary(glossary.items()))

    def search_settings(self, search: registry.Plugin) -> dict[str, object]:
        """The options that a search has if a request gives none."""
        return self.first_direction[0].search_settings(self._options(search=registry.shortest_name(search)))

    def _route(self, model: str | None, search_options: tuple, sample: str = "", **given: Any) -> Route:
        route = self.router.route(options := self._options(search_options, **given), model, sample)
        if (beams := route.model.beams(options)) > self._most_beams:
            raise ZooError(f"This search keeps {beams} hypotheses, and the most is {self._most_beams}. Ask for fewer.")
        if self._pivots(route.model, route.direction):
            route = self.router.route(replace(options, via=self.defaults.via), route.model.name, sample)
        return replace(route, glossary=self._glossaries.get((route.model.name, route.direction)))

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

    def _pairs(self, name: str) -> list[tuple[str, str]]:
        sources, targets = self.sides[name]
        return [(source, target) for source in sources for target in targets if source != target]

    def _pivots(self, model: LoadedModel, direction: Direction) -> bool:
        """Whether the default pivot language can stand between these two."""
        if (via := self.defaults.via) and not languages.same(via, direction.source or ""):
            with suppress(ZooError):
                return bool(model.languages.pivot(via, direction))
        return False

    def _usual_directions(self) -> list[tuple[LoadedModel, Direction]]:
        """Each model's directions that the default languages leave open, its own default first."""
        choices, source, target = [], None if self.defaults.detects else self.defaults.from_, self.defaults.to
        for name, model in self.router.models.items():
            pairs = [(None, None), model.languages.example, *model.languages.pairs, *self._pairs(name)]
            open_pairs = dict.fromkeys((source or first, target or second) for first, second in pairs)
            for pair in islice(open_pairs, _MOST_GLOSSARIES * 3):
                with suppress(ZooError):
                    choices.append(self.router.choose(name, *pair))
        return list(dict.fromkeys(choices or [self.router.choose(None, source, target)]))


def _sides(model: LoadedModel) -> tuple[list[str], ...]:
    """A model's sources and targets. One that lists none is offered for every language that can be detected."""
    known = model.languages
    return tuple(
        sorted(str(known.code(tag)) for tag in tags) if tags else detection.detectable()
        for tags in (known.listed_sources, known.targets)
    )


def _served(file: Memory | MemoryFile, choices: list[tuple[LoadedModel, Direction]]) -> set[Direction] | None:
    """The directions that a memory's file holds for: only one if it names no languages. None stands for all."""
    if isinstance(file, Memory):
        return None
    directions = [direction for _, direction in choices if direction.source != direction.target]
    pairs = {Direction(a, b): Pair(languages.standard(a), languages.standard(b)) for a, b in directions if a and b}
    if not 0 < len(wanted := list(dict.fromkeys(pairs.values()))) <= _MOST_GLOSSARIES:
        raise ZooError(f"A memory's columns are found by language. Give {named('from_')} and {named('to')}.")
    served = file.served(wanted)
    for pair in served:
        open_memory(file, *pair)
    log.info(f"{file.name} holds for {', '.join(f'{source} into {target}' for source, target in served)}.")
    return {direction for direction, pair in pairs.items() if pair in served}


def _glossaries(
    file: GlossaryFile, choices: list[tuple[LoadedModel, Direction]]
) -> dict[tuple[str, Direction], Glossary]:
    """A file's terms for each model and direction. A file that names no languages is for the first direction alone."""
    pairs = {
        (model.name, direction): (languages.standard(direction.source), languages.standard(direction.target))
        for model, direction in choices
        if direction.source and direction.target and direction.source != direction.target
    }
    if not 0 < len(wanted := list(dict.fromkeys(pairs.values()))) <= _MOST_GLOSSARIES:
        raise ZooError(f"A glossary's columns are found by language. Give {named('from_')} and {named('to')}.")
    terms, errors = {}, []
    for pair in wanted:
        try:
            terms[pair] = open_glossary(file, *pair)
        except ZooError as error:
            errors.append(error)
        if pair in terms and not names_languages(file, *pair):
            break
    if not terms:
        raise errors[0]
    log.info(f"The glossary holds for {', '.join(f'{source} into {target}' for source, target in terms)}.")
    return {key: terms[pair] for key, pair in pairs.items() if pair in terms}

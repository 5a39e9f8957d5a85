"""The route of each document of a plan, from the user's options, the languages that the file states, and its text.

A folder has one source language, but for the files that are plainly in another. Of its locale files only the source's
are translated. All the routes are found before anything is written, so a file that no model can serve leaves no
half-translated folder.
"""

import logging
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property, partial
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from zoo.documents import naming
from zoo.documents.document import Document
from zoo.documents.folders import listed
from zoo.documents.plan import Plan
from zoo.errors import ZooError, named
from zoo.text import detection, languages
from zoo.text.detection import Guess
from zoo.translation import checks, streaming
from zoo.translation.options import TranslateOptions
from zoo.translation.router import Route, Router, SameLanguageError

log = logging.getLogger(__name__)

Routes = Callable[[Document], Route | None]
"""Gives a document's route, or None for one that is in the target language already."""


class Evidence(NamedTuple):
    """What tells a document's languages."""

    name: str
    sample: str
    sources: list[str]
    targets: list[str]
    """The languages that the file states, as a gettext catalog and XLIFF do."""

    @classmethod
    def of(cls, name: str, sample: str, stated: Sequence[tuple[str | None, str | None]]) -> "Evidence":
        """`stated` is what `Document.languages` gives."""
        return cls(name, sample.strip(), _real([pair[0] for pair in stated]), _real([pair[1] for pair in stated]))

    def stated_source(self) -> str | None:
        """The source language that the file states, unless its text belies that: many tools write `en` unasked."""
        sources = self.sources or ["en"] * len(
            self.targets
        )  # So gettext has it, but that gets no benefit of the doubt.
        if len(set(map(languages.primary, sources))) != 1:
            return None
        stated = languages.primary(sources[0])
        guesses = detection.ranked(self.sample, [stated] * bool(self.sources))
        belied = guesses and stated in detection.detectable() and languages.primary(guesses[0].language) != stated
        return None if belied else sources[0]

    def stated_target(self) -> str | None:
        """The target language that the file states. One that has parts for several is refused."""
        if len(set(map(languages.primary, self.targets))) > 1:
            parts = " and ".join(map(languages.english_name, self.targets))
            raise ZooError(f"{self.name} has parts for {parts}. Give each language a file of its own.")
        return self.targets[0] if self.targets else None


def find(plan: Plan, router: Router, options: TranslateOptions) -> tuple[Plan, Routes]:
    """The plan as it is in the request's languages, and the routes of its documents, with their models loaded."""
    if options.n_best > 1:
        raise ZooError(f"A document has room for one translation of each sentence. Leave out {named('n_best')}.")
    if has_locales := naming.locales_in(plan.locale_files.values()):
        plan = _copying_other_locales(plan, _source_of_locales(plan, router, options))
    routes = _routes(plan, router, options)
    return plan.renaming(_places(plan, routes)) if has_locales else plan, lambda document: routes.get(document.name)


def _copying_other_locales(plan: Plan, source: str) -> Plan:
    names: dict[PurePath, str] = {path: name for name, path in plan.locale_files.items()}

    def is_in(path: PurePath, tag: str) -> bool:
        guess = detection.guess(streaming.spread(plan.openings[names[path]]))
        return bool(guess and languages.primary(guess.language) == languages.primary(tag))

    if others := sorted(names[path] for path in naming.in_other_locales(names, source, is_in)):
        log.info(f"The source is {languages.spoken(source)}, so other locales are copied: {listed(others)}.")
    return plan.copying({*others})


def _source_of_locales(plan: Plan, router: Router, options: TranslateOptions) -> str:
    """The language whose locale files are translated. Where the user leaves it open, English has the first claim."""
    if not router.detects(options):
        known = options.from_ or router.route(options).direction.source
        return languages.standard(known) if known else "en"
    locales = map(languages.primary, naming.locales_in(plan.locale_files.values()))
    if "en" in locales and languages.primary(options.to) != "en":
        return "en"
    unnamed = (name for name, path in plan.locale_files.items() if not naming.locales_in([path]))
    texts = [text for name in [*unnamed] or plan.locale_files for text in plan.openings[name]]
    return guess.language if (guess := detection.guess(streaming.spread(texts, options.patterns))) else "en"


def _places(plan: Plan, routes: Mapping[str, Route]) -> dict[str, Path]:
    """Where the translations of locale files go, if they are named for their language. Pages keep their folders."""
    pages = [to for _, to in plan.documents if str(to.sources[0]) not in plan.locale_files]
    fixed = {folder for to in pages if to.path and to.folder for folder in to.path.relative_to(to.folder).parents}
    places = {}
    for name, path in plan.locale_files.items():
        if (route := routes.get(name)) and route.direction.source and route.locale:
            places[name] = Path(naming.translated_path(path, route.direction.source, route.locale, fixed))
    return {name: place for name, place in places.items() if place != plan.locale_files[name]}


def _routes(plan: Plan, router: Router, options: TranslateOptions) -> dict[str, Route]:
    """The route of each document that needs one, by its name."""
    samples = {name: streaming.spread(openings, options.patterns) for name, openings in plan.openings.items()}
    open_target = router.chooses and not options.to
    if not (open_target or router.detects(options)):
        routes = dict.fromkeys(samples, router.route(options))
        _warn_of_other_languages(samples, routes)
        return routes

    documents = (opened() for opened, _ in plan.documents)
    files = [Evidence.of(document.name, samples[document.name], document.languages()) for document in documents]
    finder = _Finder(router, options, streaming.spread([file.sample for file in files if file.sample]))
    routes = {}
    needless: dict[str, SameLanguageError] = {}
    for file in files:
        target = file.stated_target() if open_target else None
        try:
            routes[file.name] = finder.route(file, target)
        except SameLanguageError as error:
            needless[file.name] = error
        except ZooError as error:
            if not plan.folder:
                raise
            raise ZooError(f"{file.name}: {error.text}") from error
    if needless and len(needless) == sum(bool(file.sample) for file in files):
        raise next(iter(needless.values()))
    for name, same in needless.items():
        log.warning(f"{name} is in {languages.english_name(same.guess.language)} already, so it is copied.")
    if not router.detects(options):
        _warn_of_other_languages(samples, routes)
    return routes


def _warn_of_other_languages(samples: Mapping[str, str], routes: Mapping[str, Route]) -> None:
    """Log which files are not in the language that they are translated from. Those of one language share a warning."""
    names = defaultdict[str, list[str]](list)
    for name, route in routes.items():
        for notice in checks.of_language(samples[name], route.direction.source, "{}"):
            names[notice.message].append(name)
    for message, (first, *others) in names.items():
        log.warning(message.format(f"{first}, like {len(others):,} more," if others else first))


class _Finder:
    """Finds routes for the files of one folder, or for one file. `sample` is text from all of them."""

    def __init__(self, router: Router, options: TranslateOptions, sample: str) -> None:
        self._router, self._options, self._sample = router, options, sample
        self._usual = guess.language if (guess := detection.guess(sample)) else ""
        self._route = cache(self._new_route)

    @cached_property
    def _target(self) -> str | None:
        return self._router.target_for(self._options, self._sample)

    def route(self, file: Evidence, target: str | None) -> Route:
        """A file's route. With no `target`, it goes where the rest of its folder does."""
        detects = file.sample and self._router.detects(self._options)
        if detects and (stated := file.stated_source()):
            return self._from(Guess(stated, 1.0), target or self._options.to)
        by_text = partial(self._route, self._options.from_, target := target or self._target)
        if not detects:
            return by_text()
        guess, usual = detection.guess(file.sample, [self._usual]), partial(by_text, self._sample)
        if guess and guess.language != self._usual:
            try:
                return self._stray(file, partial(self._from, guess, target), usual)
            except ZooError as error:
                if guess.is_sure or isinstance(error, SameLanguageError):  # A weak guess is no reason to refuse.
                    raise
        return usual()

    def _stray(self, file: Evidence, route: Callable[..., Route], usual: Callable[[], Route]) -> Route:
        """The `route` of a file that is not in its folder's language. The glossary and the memory may lack its own."""
        plain = route(glossary=(), memory=())
        with suppress(ZooError):
            return route()
        try:
            usual()  # One that does not serve the folder either is an error.
        except SameLanguageError:
            return route()
        log.warning(f"{file.name} is in another language than its folder, so it gets no glossary or memory.")
        return plain

    def _from(self, guess: Guess, target: str | None, **changes: Any) -> Route:
        if target and languages.same(guess.language, target):
            raise SameLanguageError(guess)
        return self._route(guess.language, target, **changes)

    def _new_route(self, source: str | None, target: str | None, sample: str = "", **changes: Any) -> Route:
        return self._router.route(replace(self._options, from_=source, to=target, **changes), sample=sample)


def _real(tags: Sequence[str | None]) -> list[str]:
    """The different languages among some tags, by their standard codes. A template's `LANGUAGE` or `und` is none."""
    real = (tag for tag in tags if tag and languages.is_language(tag) and languages.primary(tag) != "und")
    return list(dict.fromkeys(map(languages.standard, real)))

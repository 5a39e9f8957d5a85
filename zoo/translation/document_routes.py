"""The route of each document of a plan, from the user's options, the languages that the file states, and its text.

A folder has one source language, but for the files that are plainly in another. All the routes are found before
anything is written, so a file that no model can serve leaves no half-translated folder.
"""

import logging
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import Any, NamedTuple

from zoo.documents.document import Document
from zoo.documents.plan import Plan
from zoo.errors import ZooError, named
from zoo.text import detection, languages
from zoo.text.detection import Guess
from zoo.text.inline import Passage
from zoo.translation import streaming
from zoo.translation.options import TranslateOptions
from zoo.translation.router import Route, Router, SameLanguageError

log = logging.getLogger(__name__)

Routes = Callable[[Document], Route | None]
"""Gives a document's route, or None for one that is in the target language already."""


class _Evidence(NamedTuple):
    """What tells a document's languages."""

    name: str
    sample: str
    sources: list[str]
    targets: list[str]
    """The languages that the file states, as a gettext catalog and XLIFF do."""

    @classmethod
    def of(cls, document: Document, options: TranslateOptions) -> "_Evidence":
        bitexts = document.bitexts() or ()
        sources, targets = [text.source_language for text in bitexts], [text.target_language for text in bitexts]
        sample = sample_of(document.passages(), options.patterns).strip()
        return cls(document.name, sample, _real(sources), _real(targets))


def sample_of(passages: Sequence[tuple[int, Passage]], patterns: tuple[re.Pattern[str], ...] = ()) -> str:
    """The text that a document's language is detected from."""
    return streaming.spread([passage.text for _, passage in passages], patterns)


def find(plan: Plan, router: Router, options: TranslateOptions) -> Routes:
    """The routes of a plan's documents, with their models loaded."""
    if options.n_best > 1:
        raise ZooError(f"A document has room for one translation of each sentence. Leave out {named('n_best')}.")
    open_target = router.chooses and not options.to
    if not (open_target or router.detects(options)):
        only = router.route(options)
        return lambda _: only

    files = [_Evidence.of(opened(), options) for opened, _ in plan.documents]
    finder = _Finder(router, options, streaming.spread([file.sample for file in files if file.sample]))
    routes: dict[str, Route] = {}
    needless: dict[str, SameLanguageError] = {}
    for file in files:
        target = _stated_target(file) if open_target else None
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
    return lambda document: routes.get(document.name)


class _Finder:
    """Finds routes for the files of one folder, or for one file. `sample` is text from all of them."""

    def __init__(self, router: Router, options: TranslateOptions, sample: str) -> None:
        self._router, self._options, self._sample = router, options, sample
        self._usual = guess.language if (guess := detection.guess(sample)) else ""
        self._route = cache(self._new_route)

    @cached_property
    def _target(self) -> str | None:
        return self._router.target_for(self._options, self._sample)

    def route(self, file: _Evidence, target: str | None) -> Route:
        """A file's route. With no `target`, it goes where the rest of its folder does."""
        detects = file.sample and self._router.detects(self._options)
        if detects and (stated := _stated_source(file)):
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

    def _stray(self, file: _Evidence, route: Callable[..., Route], usual: Callable[[], Route]) -> Route:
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


def _stated_source(file: _Evidence) -> str | None:
    """The source language that a file states, unless its text belies that: many tools write `en` unasked."""
    sources = file.sources or ["en"] * len(file.targets)  # So gettext has it, but that gets no benefit of the doubt.
    if len(set(map(languages.primary, sources))) != 1:
        return None
    stated = languages.primary(sources[0])
    guesses = detection.ranked(file.sample, [stated] * bool(file.sources))
    belied = guesses and stated in detection.detectable() and languages.primary(guesses[0].language) != stated
    return None if belied else sources[0]


def _stated_target(file: _Evidence) -> str | None:
    if len(set(map(languages.primary, file.targets))) > 1:
        raise ZooError(f"{file.name} has parts for {' and '.join(file.targets)}. Give each language a file of its own.")
    return file.targets[0] if file.targets else None

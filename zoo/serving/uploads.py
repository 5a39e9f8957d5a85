"""The way of one uploaded file: it is parsed, given a route, translated in a lane, and written with its warnings."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from zoo.documents.naming import translated_name
from zoo.results import Notice, Translation
from zoo.serving.batcher import Lane
from zoo.serving.reading import Contents, Upload, in_process, packed, unpacked
from zoo.serving.served import ServedModels
from zoo.serving.waiting import when_ready
from zoo.text import languages
from zoo.text.detection import Guess
from zoo.translation import checks, documents, streaming
from zoo.translation.document_routes import Evidence
from zoo.translation.pipeline import Line
from zoo.translation.review import Findings
from zoo.translation.router import Route, SameLanguageError

MOST_WARNINGS = 1000
"""That a file's status lists. It counts the rest."""


@dataclass(frozen=True)
class Order:
    """What a caller wants of a file, as `ServedModels.route` takes it."""

    served: ServedModels
    model: str | None
    asked: Mapping[str, Any]

    @property
    def target(self) -> str | None:
        """The standard code of the language that is asked for, if one is."""
        target = self.asked.get("to") or self.served.defaults.to
        return languages.standard(target) if target and languages.is_language(target) else None

    def route(self, name: str, contents: Contents) -> tuple[Route, list[Notice]]:
        """A file's route, found as `zoo run` finds it, and the warning if it is not in the language that was named."""
        router, defaults, asked = self.served.router, self.served.defaults, {**self.asked, "n_best": 1, "align": False}
        file = Evidence.of(name, streaming.spread(contents.openings, defaults.patterns), contents.languages)
        if not (target := asked.get("to") or defaults.to) and router.chooses:
            target = asked["to"] = file.stated_target()
        detects = router.detects(replace(defaults, from_=asked.get("from_") or defaults.from_))
        if detects and file.sample and (stated := file.stated_source()):
            if target and languages.same(stated, target):
                raise SameLanguageError(Guess(stated, 1.0))
            asked["from_"] = stated
        route = self.served.route(self.model, asked, file.sample)
        return route, [] if detects else [*checks.of_language(file.sample, route.direction.source, name)]


@dataclass
class FileTranslation:
    """A file that has been read. Run through `translate`, and then call `written`."""

    upload: Upload
    route: Route
    lines: list[Line]
    fragments: set[str]
    notices: list[Notice]
    """About the whole file."""
    _results: list[Translation] = field(default_factory=list)
    _passages: list[bytes] = field(default_factory=list)
    _findings: Findings = field(default_factory=Findings)
    _changed: bool = False

    @classmethod
    async def read(cls, upload: Upload, order: Order) -> "FileTranslation":
        """Parse a file and find its route. It waits for a model that has to be fetched."""
        contents = await in_process(upload.contents, order.target)
        route, notices = await when_ready(partial(asyncio.to_thread, order.route, upload.name, contents))
        if (target := route.locale) and languages.standard(target) != order.target:
            contents = await in_process(upload.contents, target)  # A catalog's plural forms depend on it.
        lines = await asyncio.to_thread(lambda: [Line(n, text, route) for n, text in unpacked(contents.passages)])
        return cls(upload, route, lines, contents.fragments, notices)

    @property
    def name(self) -> str:
        """That of the translation."""
        return translated_name(self.upload.name, self.route.direction.source, self.route.locale)

    async def translate(self, lane: Lane) -> AsyncIterator[float]:
        """Translate the passages, and give the share that is done after each piece."""
        async for piece in lane.translate(self.lines):
            self._passages += packed([outcome.passage for outcome in piece])
            for result, *_ in piece:
                self._results.append(result)
                self._findings.add(result)
                self._changed = self._changed or documents.is_changed(result)
            yield len(self._results) / len(self.lines)
        streaming.require_familiar(self.route, self._results)

    async def written(self) -> tuple[bytes, list[dict[str, Any]]]:
        """The translated file and its warnings."""
        given = self._passages, self.route.locale, self.name, self.fragments
        data, warnings = await in_process(self.upload.written, *given)
        for warning in warnings:
            self._findings.add(documents.of_format(*warning))
        unchanged = [] if self._changed else [documents.unchanged(self.upload.name, len(self.lines))]
        return data, self._findings.listed([*unchanged, *self.notices], MOST_WARNINGS)

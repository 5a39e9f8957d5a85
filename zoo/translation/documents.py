"""A document's way through the pipeline: its passages out as lines, and their translations back in."""

import logging
from collections.abc import Iterable, Iterator

from zoo.documents.document import Document
from zoo.documents.plan import Plan
from zoo.progress import Progress
from zoo.results import Notice, Translation
from zoo.text.inline import Passage
from zoo.translation import streaming
from zoo.translation.document_routes import Routes
from zoo.translation.pipeline import Line, Outcome
from zoo.translation.review import Review
from zoo.translation.router import Route

log = logging.getLogger(__name__)


def translate_all(plan: Plan, routes: Routes, review: Review, progress: Progress | None = None) -> None:
    """Translate and write the documents of a plan. `document_routes.find` gives the routes."""

    def translated(document: Document) -> bytes | None:
        review.file = document.name if plan.folder else ""
        if not (route := routes(document)):
            return None
        outcomes = streaming.outcomes(lines := lines_of(document, route), progress, review)
        return written(document, route, _watched(outcomes, document.name, len(lines)), review)

    plan.carry_out(translated)


def lines_of(document: Document, route: Route) -> list[Line]:
    """A document's passages, ready for the pipeline."""
    return [Line(number, passage, route) for number, passage in document.passages(route.locale)]


def written(document: Document, route: Route, outcomes: Iterable[Outcome], review: Review) -> bytes:
    """The document with the outcome of each of its `lines_of`. The review takes their warnings and the format's."""

    def passages() -> Iterator[Passage]:
        for result, passage, confidence, _ in outcomes:
            review.add(result, confidence)
            yield passage

    return document.written(passages(), route.locale, lambda *warning: review.add(of_format(*warning)))


def of_format(line: int, message: str) -> Translation:
    """A format's warning, as a review takes it."""
    return Translation(line, "", "", [], [Notice("document", message)])


def is_changed(result: Translation) -> bool:
    """Whether a passage was translated. One that a memory has stands as a person wrote it, even if it is the same."""
    return result.translation.split() != result.source.split() or any(segment.match for segment in result.segments)


def unchanged(name: str, passages: int) -> Notice:
    """The warning about a file of so many passages, none of which has changed."""
    cause = "all its text came back as it was" if passages else "it has no text, or none that lacks a translation"
    return Notice("unchanged", f"Nothing was translated in {name}: {cause}.")


def _watched(outcomes: Iterable[Outcome], name: str, count: int) -> Iterator[Outcome]:
    """The `count` outcomes of a file. If none has changed, that is logged."""
    changed = False
    for number, outcome in enumerate(outcomes, 1):
        changed = changed or is_changed(outcome.result)
        if number == count and not changed:
            log.warning(unchanged(name, count).message)
        yield outcome

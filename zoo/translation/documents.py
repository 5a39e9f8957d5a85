"""A document's way through the pipeline: its passages out as lines, and their translations back in.

`translate_all` does both. The server calls the two halves, and shares its batches among callers in between.
"""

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


def translate_all(plan: Plan, routes: Routes, review: Review, progress: Progress | None = None) -> None:
    """Translate and write the documents of a plan. `document_routes.find` gives the routes."""

    def translated(document: Document) -> bytes | None:
        review.file = document.name if plan.folder else ""
        if not (route := routes(document)):
            return None
        return written(document, route, streaming.outcomes(lines_of(document, route), progress, review), review)

    plan.carry_out(translated)


def lines_of(document: Document, route: Route) -> list[Line]:
    """A document's passages, ready for the pipeline."""
    return [Line(number, passage, route) for number, passage in document.passages(route.direction.target)]


def written(document: Document, route: Route, outcomes: Iterable[Outcome], review: Review) -> bytes:
    """The document with the outcome of each of its `lines_of`. The review takes their warnings and the format's."""

    def passages() -> Iterator[Passage]:
        for result, passage, confidence, _ in outcomes:
            review.add(result, confidence)
            yield passage

    def warn(line: int, message: str) -> None:
        review.add(Translation(line, "", "", [], [Notice("document", message)]))

    return document.written(passages(), route.direction.target, warn)

"""A document's way through the pipeline: its passages out as lines, and their translations back in.

`translate_all` does both. The server calls the two halves, and shares its batches among callers in between.
"""

from collections.abc import Iterable, Iterator, Sequence

from zoo.documents.document import Document
from zoo.documents.plan import Plan
from zoo.errors import ZooError, named
from zoo.progress import Progress
from zoo.results import Notice, Translation
from zoo.text.inline import Passage
from zoo.translation import streaming
from zoo.translation.options import TranslateOptions
from zoo.translation.pipeline import Line, Outcome
from zoo.translation.review import Review
from zoo.translation.router import Route, Router


def sample_of(passages: Sequence[tuple[int, Passage]]) -> str:
    """The text that a document's language is detected from."""
    return " ".join(passage.text for _, passage in passages[: streaming.SAMPLE])


def translate_all(
    plan: Plan, router: Router, options: TranslateOptions, review: Review, progress: Progress | None = None
) -> None:
    """Translate and write the documents of a plan."""
    if options.n_best > 1:
        raise ZooError(f"A document has room for one translation of each sentence. Leave out {named('n_best')}.")

    def translated(document: Document) -> bytes:
        route = router.route(options, sample=sample_of(document.passages()) if options.detects else "")
        review.file = document.name if plan.folder else ""
        return written(document, route, streaming.outcomes(lines_of(document, route), progress, review), review)

    plan.carry_out(translated)


def lines_of(document: Document, route: Route) -> list[Line]:
    """A document's passages, ready for the pipeline."""
    return [Line(number, passage, route) for number, passage in document.passages(route.direction.target)]


def written(document: Document, route: Route, outcomes: Iterable[Outcome], review: Review) -> bytes:
    """The document with the outcome of each of its `lines_of`. The review takes their warnings and the format's."""

    def passages() -> Iterator[Passage]:
        for result, passage, confidence in outcomes:
            review.add(result, confidence)
            yield passage

    def warn(line: int, message: str) -> None:
        review.add(Translation(line, "", "", [], [Notice("document", message)]))

    return document.written(passages(), route.direction.target, warn)

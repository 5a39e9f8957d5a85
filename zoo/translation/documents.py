"""A document's way through the pipeline: its passages out as lines, and their translations back in.

`translate_all` does both. The server calls the two halves, and shares its batches among callers in between.
"""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from zoo.documents.document import Document
from zoo.documents.plan import Plan
from zoo.errors import ZooError, named
from zoo.progress import Progress
from zoo.results import Notice, Translation
from zoo.text import detection
from zoo.text.inline import Passage
from zoo.text.languages import english_name
from zoo.translation import streaming
from zoo.translation.options import TranslateOptions
from zoo.translation.pipeline import Line, Outcome
from zoo.translation.review import Review
from zoo.translation.router import Route, Router, SameLanguageError

log = logging.getLogger(__name__)

_SAMPLED_FILES = 20


def sample_of(passages: Sequence[tuple[int, Passage]]) -> str:
    """The text that a document's language is detected from."""
    return streaming.spread([passage.text for _, passage in passages])


def translate_all(
    plan: Plan, router: Router, options: TranslateOptions, review: Review, progress: Progress | None = None
) -> None:
    """Translate and write the documents of a plan."""
    if options.n_best > 1:
        raise ZooError(f"A document has room for one translation of each sentence. Leave out {named('n_best')}.")

    detects, some = router.detects(options), plan.documents[:: len(plan.documents) // _SAMPLED_FILES + 1]
    sample = streaming.spread([sample_of(opened().passages()) for opened, _ in some]) if detects else ""
    usual = router.route(options, sample=sample)

    def translated(document: Document) -> bytes:
        review.file = document.name if plan.folder else ""
        try:
            route = _own_route(document, router, options, usual) if detects and plan.folder else usual
        except SameLanguageError as error:
            log.warning(f"{document.name} is in {english_name(error.guess.language)} already, so it is copied.")
            return document.data
        return written(document, route, streaming.outcomes(lines_of(document, route), progress, review), review)

    plan.carry_out(translated)


def _own_route(document: Document, router: Router, options: TranslateOptions, usual: Route) -> Route:
    """The route of a folder's document, which is the folder's `usual` one unless it is surely in another language."""
    guesses = detection.ranked(sample := sample_of(document.passages()))
    if not guesses or (usual.guess and (not guesses[0].is_sure or guesses[0].language == usual.guess.language)):
        return usual
    target = options.to or (usual.guess and usual.model.languages.code(usual.direction.target))
    try:
        return router.route(replace(options, to=target), sample=sample)
    except SameLanguageError:
        raise
    except ZooError as error:
        raise ZooError(f"{document.name}: {error.text}") from error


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

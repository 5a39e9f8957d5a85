"""A document's way through the pipeline: its passages out, and their translations back in."""

import logging
from collections.abc import Callable, Iterable

from zoo.documents.document import Document
from zoo.results import Notice, Translation
from zoo.text.inline import Passage
from zoo.translation.review import Review

log = logging.getLogger(__name__)


def translate(
    document: Document, language: str | None, passages: Callable[..., Iterable[Passage]], review: Review | None
) -> bytes:
    """The translated file. `passages` is `Translator.translate_passages`, with every choice made but the review.

    With no `review` to take the warnings, their summary is logged.
    """
    own = review or Review(file=document.name)

    def warn(line: int, message: str) -> None:
        own.add(Translation(line, "", "", [], [Notice("document", message)]))

    data = document.written(passages(document.passages(language), review=own), language, warn)
    if not review and (summary := own.summary()):
        log.warning(summary)
    return data

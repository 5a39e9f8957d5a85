"""A caller's lines through the pipeline, a window at a time, so that memory stays flat however long the text is."""

import logging
from collections.abc import Iterable, Iterator
from itertools import chain, count

from zoo.progress import Progress
from zoo.results import Translation, spoken
from zoo.text.windows import uncollected, windows
from zoo.translation import pipeline
from zoo.translation.pipeline import Line, Outcome
from zoo.translation.review import CERTAIN, Review
from zoo.translation.router import Route

log = logging.getLogger(__name__)

SAMPLE = 50
"""How many of a text's first lines, or of a document's passages, its language is detected from."""


def sampled(texts: Iterable[str | None]) -> tuple[str, Iterable[str | None]]:
    """The text that some lines' language is detected from, and all the lines again."""
    rest, first = iter(texts), list[str | None]()
    for text in rest:
        first.append(text)
        if (text is None and any(first)) or len(first) >= SAMPLE:  # Whoever types a line waits for its translation.
            break
    return " ".join(filter(None, first)), chain(first, rest)


def translate(
    route: Route,
    texts: Iterable[str | None],
    first_line: int = 1,
    progress: Progress | None = None,
    review: Review | None = None,
) -> Iterator[Translation]:
    """Each line's translation. A None among the texts is a pause, which asks for the results so far.

    The `review` takes the results' warnings. With none, those that state a fact are logged.
    """
    numbers = count(first_line)
    lines = (None if text is None else Line(next(numbers), text, route) for text in texts)
    for result, _, confidence in outcomes(lines, progress, review):
        if review:
            review.add(result, confidence)
        for notice in () if review else result.warnings:
            if notice.kind in CERTAIN:
                log.warning(spoken(result.line, notice))
        yield result


def outcomes(lines: Iterable[Line | None], progress: Progress | None, review: Review | None) -> Iterator[Outcome]:
    """Each line's outcome, with a confidence if the `review` is to have a table."""
    for window in windows(lines):
        with uncollected(window):
            done = pipeline.translate(window, progress or (lambda _: None), bool(review and review.keeps_rows))
        yield from done

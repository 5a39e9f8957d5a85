"""A caller's lines through the pipeline, a window at a time, so that memory stays flat however long the text is."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, count

from zoo.corpora.base import Pair
from zoo.corpora.writing import Row
from zoo.errors import ZooError, named
from zoo.progress import Progress
from zoo.results import Translation, spoken, where
from zoo.text import detection, markup, units
from zoo.text.languages import standard
from zoo.text.lines import MAX_LINE
from zoo.text.tags import MarkupError
from zoo.text.windows import uncollected, windows
from zoo.translation import pipeline
from zoo.translation.options import TranslateOptions
from zoo.translation.pipeline import Line, Outcome
from zoo.translation.review import CERTAIN, Review
from zoo.translation.router import Route

log = logging.getLogger(__name__)

_FIRST_LINES = 200
_MOST_UNFAMILIAR = 0.2  # A few lines of any text are flagged by chance.
_LOST = ("unfamiliar", "unreadable")


def sampled(
    texts: Iterable[str | None], options: TranslateOptions, waits: bool = True
) -> tuple[str, Iterable[str | None]]:
    """The text that some lines' language is detected from, and all the lines again. It `waits` for some with words."""
    rest, first, worded = iter(texts), list[str | None](), list[str]()
    for text in rest:
        first.append(text)
        if isinstance(text, str) and units.has_letters(
            words := detection.wording(_prose(text, options), options.patterns)
        ):
            worded.append(words)
        enough = worded if waits else first
        if (text is None and enough) or len(enough) >= _FIRST_LINES:  # Whoever types a line waits for its translation.
            break
    return spread(worded), chain(first, rest)


def _prose(line: str, options: TranslateOptions) -> str:
    """A line without the markup that the options say it has: its comments, its code and the elements to ignore."""
    if options.markup and len(line) <= MAX_LINE:
        with suppress(MarkupError):
            return markup.read(line, options.markup, options.ignore_tags).text
    return line


def spread(texts: Sequence[str], patterns: tuple[re.Pattern[str], ...] = ()) -> str:
    """A sample for detecting the language of some texts: the openings of a few, from the first to the last."""
    chosen = detection.openings(texts)
    return " ".join(detection.wording(text, patterns)[: detection.LONGEST // len(chosen)] for text in chosen)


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
    for result, _, confidence, _ in outcomes(lines, progress, review):
        if review:
            review.add(result, confidence)
        for notice in () if review else dict.fromkeys(result.warnings):
            if notice.kind in CERTAIN:
                log.warning(spoken(result.line, notice))
        yield result


def outcomes(lines: Iterable[Line | None], progress: Progress | None, review: Review | None) -> Iterator[Outcome]:
    """Each line's outcome, with a confidence if the `review` is to have a table. Its `pairs` get the sentences."""
    saved = review.pairs if review else None
    for window in windows(lines):
        languages = {} if saved is None else {route: _languages(route) for route in {line.route for line in window}}
        with uncollected(window):
            done = pipeline.translate(window, progress or (lambda _: None), bool(review and review.keeps_rows))
        require_familiar(window[0].route, [outcome.result for outcome in done])
        if saved is not None:
            pairs = (
                (line.route, paired) for line, outcome in zip(window, done, strict=True) for paired in outcome.pairs
            )
            saved.extend(Row(*languages[route], *texts) for route, paired in pairs for texts in paired.texts())
        yield from done


def _languages(route: Route) -> Pair:
    """The codes that head the columns of a route's saved pairs."""
    source, target = route.direction
    if not (source and target):
        raise ZooError(
            f"{named('save_pairs')} names its columns by language. Give {named('to' if source else 'from_')}."
        )
    return Pair(standard(source), standard(target))


def require_familiar(route: Route, results: Sequence[Translation]) -> None:
    """Refuse the results of a model that is only a last resort, unless it knows their text."""
    if route.ways_out:
        lost = [result for result in results if any(notice.kind in _LOST for notice in result.warnings)]
        if len(lost) > _MOST_UNFAMILIAR * sum(bool(result.segments) for result in results):
            raise ZooError(
                f"Only {route.model.name} is at hand, and it does not know text like that of {where(lost[0].line)}. "
                f"{route.ways_out}",
                "language",
            )

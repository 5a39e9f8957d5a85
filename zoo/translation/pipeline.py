"""The way of a line through a model. Each stage has its inverse below it.

    line ─ passage ─ holds and sentences ─ stand-ins ─ tokens ─ batches ─ search
           markup    cutting               standins    codec    decoding    │    again, if a hold is lost: attempts
    line ─ passage ─ marks ─ restored ──── aligned ─── text ────────────────┘
           markup    projection, restoring alignment   codec

A hold is what the translation must have: a protected span or a glossary's term. A line carries its own settings, so
lines from different callers can go through together and share batches.
"""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from zoo.engine import alignment, scoring
from zoo.engine.directions import Direction
from zoo.engine.routes import Route, Routes
from zoo.engine.runner import Decoder, seed_of
from zoo.results import Notice, Segment, Translation
from zoo.text import languages, markup, units
from zoo.text.inline import WORD, Passage
from zoo.text.lines import normalize
from zoo.text.spans import Protection
from zoo.text.terms import Glossary
from zoo.text.validation import require_length
from zoo.translation import checks, masking, retry
from zoo.translation.restoring import Restorer
from zoo.translation.retry import Attempt
from zoo.translation.segmentation import Cutter, Sentence, Stretch, sentences_of

_MUCH_UNREAD = 0.5
_ODD_BREAK = re.compile("\r(?!\n|$)|[\v\f\x1c-\x1e\x85\u2028\u2029]")  # Some readers would take these for line ends.

Progress = Callable[[float], None]
"""Called after each batch with the number of lines that it amounts to."""


@dataclass(frozen=True)
class Settings:
    """All that may differ between the lines of one batch. `Translator.stream` explains the fields."""

    direction: Direction
    via: str | None = None
    seed: int = 0
    split: bool = True
    max_length: int | None = None
    protection: Protection = field(default_factory=Protection)
    glossary: Glossary | None = None
    markup: str | None = None
    ignore_tags: Collection[str] = ()
    align: bool = False


@dataclass(frozen=True, slots=True)
class Line:
    number: int
    """Its place in its caller's text, from 1. Messages give it, and it decides what sampling draws."""
    content: str | Passage
    settings: Settings

    def __len__(self) -> int:
        return len(self.content if isinstance(self.content, str) else self.content.text)


class Outcome(NamedTuple):
    """All that is known of a line after translating it."""

    result: Translation
    passage: Passage
    """The translation with the spans and marks of the line's own passage."""
    confidence: float | None
    """From 0 to 1, of its least likely sentence, if it was `judged` and the model wrote any."""


@dataclass(slots=True)
class _Job:
    """A line in the pipeline. Translating replaces its passage."""

    number: int
    passage: Passage
    settings: Settings
    keeps_lines: bool
    tagged: bool = False
    """Whether it was read as markup, and is to be written so."""
    exact_terms: bool = False
    """Whether its terms must come out letter for letter, as in a pivot language, where they are foreign words."""
    judged: bool = False
    warnings: list[Notice] = field(default_factory=list)
    segments: list[Segment] = field(default_factory=list)
    confidence: float | None = None


def translate(
    lines: Sequence[Line], routes: Routes, decoder: Decoder, progress: Progress, judged: bool = False
) -> list[Outcome]:
    """Each line's translation, in order. A line with a pivot language goes through twice.

    Lines that are `judged` get a confidence, which takes a pass of its own through the model.
    """
    jobs = [_read(line) for line in lines]
    indirect = [(job, job.settings) for job in jobs if job.settings.via]
    share = len(jobs) / (len(jobs) + len(indirect) or 1)

    def advance(done: float) -> None:
        progress(done * share)

    if indirect:
        # Terms cross the pivot language as their target terms.
        for job, own in indirect:
            job.settings = replace(own, direction=own.direction._replace(target=own.via), align=False)
            job.exact_terms = True
        used = [own.glossary.find(job.passage.text) if own.glossary is not None else [] for job, own in indirect]
        _by_direction([job for job, _ in indirect], routes, False, replace(decoder, n_best=1), advance)
        for (job, own), terms in zip(indirect, used, strict=True):
            glossary = Glossary((term.target, term.target) for term in terms) if terms else None
            job.settings = replace(own, direction=own.direction._replace(source=own.via), glossary=glossary)
    for job in jobs:
        job.judged = judged
    _by_direction(jobs, routes, True, decoder, advance)
    return [_written(line, job) for line, job in zip(lines, jobs, strict=True)]


def _read(line: Line) -> _Job:
    """A line as a passage."""
    text, settings = line.content, line.settings
    require_length(len(line), line.number)
    if isinstance(text, Passage):
        return _Job(line.number, text, settings, keeps_lines=False)
    plain = _tidied(text, settings)
    job = _Job(line.number, Passage(plain), settings, keeps_lines=True, warnings=list(checks.of_source(text)))
    if settings.markup:
        try:
            job.passage, job.tagged = markup.read(plain, settings.markup, settings.ignore_tags), True
        except markup.MarkupError as error:
            job.warnings.append(Notice("markup", f"The markup is broken, so it is translated as text: {error.reason}."))
    return job


def _tidied(text: str, settings: Settings) -> str:
    """A line in normal form, as far as that harms nothing that must stay as it was typed. One without words stays."""
    if (normal := normalize(text)) == text or not normal:
        return normal
    text = _ODD_BREAK.sub(" ", text).strip("\r\n")
    if not units.has_letters(text):
        return text
    typed = settings.markup or "\n" in text or any(span.kind != "emoji" for span in settings.protection.find(text))
    return text.strip() if typed else normal


def _written(line: Line, job: _Job) -> Outcome:
    source = line.content if isinstance(line.content, str) else line.content.text
    text = markup.write(job.passage) if job.tagged else job.passage.text
    result = Translation(line.number, source, text, job.segments, list(dict.fromkeys(job.warnings)))
    return Outcome(result, job.passage, job.confidence)


def _by_direction(jobs: list[_Job], routes: Routes, fused: bool, decoder: Decoder, progress: Progress) -> None:
    groups = defaultdict(list)
    for job in jobs:
        groups[job.settings.direction].append(job)
    for direction, group in groups.items():
        _along(routes.get(direction, fused), group, decoder, progress)


def _along(route: Route, jobs: list[_Job], decoder: Decoder, progress: Progress) -> None:
    """The stages, for lines of one direction."""
    trees, tried = _prepared(route, jobs)
    every = [attempt for own in tried for attempt in own]
    retry.translate(every, route, decoder, lambda done: progress(done * len(jobs) / len(every)))

    aligned = [attempt for job, own in zip(jobs, tried, strict=True) for attempt in _to_align(job, own)]
    found = alignment.shares(route, [attempt.sides(attempt.drafts[0]) for attempt in aligned])
    shares = {attempt.sentence: each for attempt, each in zip(aligned, found, strict=True)}
    _judge(route, [(job, a) for job, own in zip(jobs, tried, strict=True) if job.judged for a in own])

    by_sentence, direction = {attempt.sentence: attempt for attempt in every}, jobs[0].settings.direction
    gap = languages.sentence_gap(direction.target)
    translates = not direction.source or languages.primary(direction.source) != languages.primary(direction.target)
    for job, tree, own in zip(jobs, trees, tried, strict=True):
        job.warnings += _warnings(route, job.passage.text, own, translates)
        job.passage, job.segments = Restorer(job.passage, by_sentence, shares, gap).restore(tree, job.settings.align)


def _prepared(route: Route, jobs: list[_Job]) -> tuple[list[Stretch], list[list[Attempt]]]:
    """Each line's tree, and its sentences with their tokens. A line is cut again if one of them is too long."""
    trees = [_cutter(job, route).cut() for job in jobs]
    tried = [_attempts(job, tree) for job, tree in zip(jobs, trees, strict=True)]
    _encode(route, [attempt for own in tried for attempt in own])
    for index, job in enumerate(jobs):
        fits = partial(_fits, route, job.passage.text)
        if not all(fits(a.sentence) if a.levels else len(a.tokens) <= route.longest_source for a in tried[index]):
            trees[index] = replace(_cutter(job, route), fits=fits).cut()
            tried[index] = _attempts(job, trees[index])
            _encode(route, tried[index])
    return trees, tried


def _fits(route: Route, text: str, sentence: Sentence) -> bool:
    """Whether the models can read a sentence, at whichever level its holds are shown."""
    levels = range(masking.LEVELS if sentence.holds else 1)
    shown = [masking.show(text, sentence, [level] * len(sentence.holds)).text for level in levels]
    return max(map(len, route.codec.encode(shown))) <= route.longest_source


def _cutter(job: _Job, route: Route) -> Cutter:
    own = job.settings
    source = own.direction.source
    return Cutter(job.passage, source, own.split, own.protection, own.glossary, route.alphabet, job.keeps_lines)


def _attempts(job: _Job, tree: Stretch) -> list[Attempt]:
    return [_attempt(job, sentence, place) for place, sentence in enumerate(sentences_of(tree))]


def _attempt(job: _Job, sentence: Sentence, place: int) -> Attempt:
    text, settings = job.passage.text, job.settings
    levels = [masking.LEVELS - 1 if hold.target and job.exact_terms else 0 for hold in sentence.holds]
    seed, shown = seed_of(settings.seed, job.number, place), masking.show(text, sentence, levels)
    return Attempt(text, sentence, job.number, seed, settings.max_length, levels, shown)


def _encode(route: Route, tried: list[Attempt]) -> None:
    for attempt, tokens in zip(tried, route.codec.encode([attempt.shown.text for attempt in tried]), strict=True):
        attempt.tokens = tokens


def _to_align(job: _Job, tried: list[Attempt]) -> list[Attempt]:
    """The sentences whose alignment is asked for, or that a mark starts or ends inside."""
    if job.settings.align:
        return tried
    if not job.passage.marks:
        return []
    edges = sorted([len(job.passage.text), *(edge for mark in job.passage.marks for edge in (mark.start, mark.end))])
    return [each for each in tried if edges[bisect_right(edges, each.sentence.start)] < each.sentence.end]


def _judge(route: Route, tried: list[tuple[_Job, Attempt]]) -> None:
    """Give each of these lines the confidence of its least likely sentence."""
    if tried:
        sources, targets = [each.shown.text for _, each in tried], [each.drafts[0].text for _, each in tried]
        for (job, _), found in zip(tried, scoring.confidences(route, sources, targets), strict=True):
            job.confidence = min(found, job.confidence or 1.0)


def _warnings(route: Route, text: str, tried: list[Attempt], translates: bool) -> Iterator[Notice]:
    if route.alphabet.has_letters and (share := route.alphabet.unread_share(text)) >= _MUCH_UNREAD:
        yield Notice("unreadable", f"The model cannot read {share:.0%} of the letters. Check the language and --model.")
    for attempt in tried:
        if attempt.cut_at:
            yield Notice("limit", f"The translation hit its limit of {attempt.cut_at} tokens.")
        if attempt.forced:
            holds = [attempt.sentence.holds[index] for index in attempt.forced]
            names = ", ".join(dict.fromkeys(f"'{(hold.target or text[hold.start : hold.end])[:40]}'" for hold in holds))
            yield Notice("forced", f"The place of {names.replace(WORD, 'a tag')} had to be forced.")
        if attempt.searched:
            yield from checks.of_pair(attempt.shown.text, attempt.drafts[0].text, translates)

"""The way of a line through an engine. Each stage has its inverse below it.

    line ─ passage ─ sentences, constraints ─ masked sentences ─ Engine.translate ─┐
           markup    segmentation             masking                              │  retry, if a constraint is lost;
    line ─ passage ─ marks in place ───────── constraints in place ─── checks ─────┘  fallback, if a check fails
           markup    projection               restoring

A constraint is what the translation must have: a protected span or a glossary's term. A line carries its own route, so
lines from different callers can go through together and share batches. What a memory has exactly is taken out first, by
`reuse`, and goes through no engine.
"""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from zoo.engine.contract import Engine, seed_of
from zoo.progress import Progress
from zoo.results import Notice, Segment, Translation
from zoo.text import accelerators, markup, units
from zoo.text.inline import Passage
from zoo.text.lines import normalize
from zoo.text.tags import MarkupError
from zoo.text.terms import Glossary, Term
from zoo.text.units import Range
from zoo.text.validation import require_length
from zoo.translation import adapting, checks, fallback, guiding, locating, masking, retry, reuse, verification
from zoo.translation.options import TranslateOptions
from zoo.translation.pairing import Paired, Places, composed
from zoo.translation.restoring import Restorer
from zoo.translation.retry import Attempt
from zoo.translation.reuse import Piece
from zoo.translation.router import Route
from zoo.translation.segmentation import TERMS, Segmenter, Sentence, Stretch, sentences_of

_MUCH_UNREAD, _SAMPLE = 0.5, 2000  # A share of a line's first so many characters.
_MOST_EQUAL = 3  # Equal sentences of a line that each get a seed of their own. The rest share a translation.
_ODD_BREAK = re.compile("\r(?!\n|$)|[\v\f\x1c-\x1e\x85\u2028\u2029]")  # Some readers would take these for line ends.


@dataclass(frozen=True, slots=True)
class Line:
    """A line of text or a document's passage, as it goes into the pipeline."""

    number: int
    """Its place in its caller's text, from 1. Messages give it, and it decides what sampling draws."""
    content: str | Passage
    route: Route

    @property
    def text(self) -> str:
        return self.content if isinstance(self.content, str) else self.content.text

    def __len__(self) -> int:
        return len(self.text)


class Outcome(NamedTuple):
    """All that is known of a line after translating it."""

    result: Translation
    passage: Passage
    """The translation with the spans and marks of the line's own passage."""
    confidence: float | None
    """The confidence of the line's least likely sentence, from 0 to 1. None unless confidence was requested."""
    pairs: Sequence[Paired] = ()
    """The line's sentences beside their translations."""


@dataclass(slots=True, eq=False)
class _State:
    """A line on its way. Each engine of its route replaces its passage."""

    line: Line
    passage: Passage
    glossary: Glossary | None
    tagged: bool = False
    """Whether it was read as markup, and is to be written so."""
    paired: bool = False
    """Whether it is text whose pairs of tags were read as marks."""
    keys: accelerators.Keys = field(default_factory=dict)
    warnings: list[Notice] = field(default_factory=list)
    segments: list[Segment] = field(default_factory=list)
    confidence: float | None = None
    places: Places | None = None
    """Those of its sentences, from its own passage to the last engine's."""
    pairs: list[Paired] = field(default_factory=list)
    relayed: Sequence[guiding.Relayed] = ()


def translate(lines: Sequence[Line], progress: Progress = lambda _: None, confidence: bool = False) -> list[Outcome]:
    """Each line's outcome, in order. A `confidence` for each takes a pass of its own through the model."""
    states = [_read(line) for line in lines]
    sources = [state.passage for state in states]
    pieces = {state: _divided(state) for state in states if state.line.route.memory}
    parts = {
        piece: _State(state.line, piece.passage, state.glossary)
        for state, of_state in pieces.items()
        for piece in of_state
        if piece.new
    }
    new = [*(state for state in states if state.passage.text and not pieces.get(state)), *parts.values()]
    _translate(new, lambda done: progress(done * len(states) / len(new)), confidence)
    if not new:
        progress(len(states))
    _join({state: of_state for state, of_state in pieces.items() if of_state}, parts)
    return list(map(_outcome, states, sources))


def _translate(states: list[_State], progress: Progress, confidence: bool) -> None:
    """Have the models translate these passages."""
    sources = [state.passage for state in states]
    for state in states:
        if (route := state.line.route).options.protect:
            cost = (route.pivot or route.engine).alphabet.cost
            state.passage, state.keys = accelerators.removed(state.passage, route.options.protection, cost)
    keyless = {state: state.passage.text for state in states if state.keys}
    pivoting = [state for state in states if state.line.route.pivot]
    share = len(states) / (len(states) + len(pivoting) or 1)
    # Terms cross the pivot language as their target terms.
    crossing = [_terms(state) for state in pivoting]
    for (engine, _), group in _groups(pivoting, pivot=True).items():
        _run_stages(engine, group, lambda done: progress(done * share), pivot=True)
    for state, terms in zip(pivoting, crossing, strict=True):
        state.glossary = Glossary((term.target, term.target) for term in terms) if terms else None
    for (engine, _), group in _groups(states, pivot=False).items():
        _run_stages(engine, group, lambda done: progress(done * share), pivot=False, confidence=confidence)
    for state, source in zip(states, sources, strict=True):
        bare = state.passage
        state.passage = accelerators.restored(bare, state.keys, state.line.route.options.protection)
        if state.keys:
            sides = (keyless[state], source.text), (bare.text, state.passage.text)
            state.segments = locating.moved(state.segments, *(locating.into(Passage(a), b) for a, b in sides))
        state.pairs = [Paired(source, state.passage, None if state.keys else state.places)]  # Keys shift the places.


def _divided(state: _State) -> list[Piece]:
    """A line's pieces, if the memory has an exact match for some of it."""
    route = state.line.route
    assert route.memory

    def sentences() -> list[Range]:
        tree, _ = _segmented(replace(state, warnings=[]), route.pivot or route.engine, masks_terms=False)
        return [(part.start, part.end) for part in tree.parts]

    return reuse.divided(state.passage, route.memory, sentences, route.direction.target, state.tagged)


def _join(pieces: dict[_State, list[Piece]], parts: dict[Piece, _State]) -> None:
    """Put each of these lines together, from its exact matches and from the `parts` that a model has translated."""
    matches = defaultdict[tuple[Engine, bool], list[adapting.Reuse]](list)
    for state, of_state in pieces.items():
        matches[state.line.route.engine, state.line.route.options.align] += [p.reuse for p in of_state if p.reuse]
    for (engine, align), group in matches.items():
        adapting.finish(group, engine, align)
    for state, of_state in pieces.items():
        read = written = 0
        for piece in of_state:
            moves, read = (locating.shift(read), locating.shift(written)), read + len(piece.passage.text)
            if piece.reuse:
                state.pairs.append(Paired(piece.passage, piece.reuse.translation))
                piece.passage = piece.reuse.translation
                state.segments += locating.moved([piece.reuse.segment], *moves)
            elif part := parts.get(piece):
                piece.passage = part.passage
                state.pairs += part.pairs
                state.warnings += locating.renumbered(part.warnings, len(state.segments).__add__)
                state.segments += locating.moved(part.segments, *moves)
                state.confidence = min(filter(None, (state.confidence, part.confidence)), default=None)
            written += len(piece.passage.text)
        state.passage = reuse.joined(state.passage, of_state)


def _terms(state: _State) -> list[Term]:
    language = state.line.route.direction.source or "en"
    return state.glossary.find(state.passage.text, language=language) if state.glossary is not None else []


def _read(line: Line) -> _State:
    """A line as a passage."""
    options, glossary = line.route.options, line.route.glossary
    require_length(line.text, line.number)
    if isinstance(line.content, Passage):
        state = _State(line, line.content, glossary)
    else:
        state = _State(line, Passage(_tidied(line.content, options)), glossary)
        state.warnings += checks.of_source(line.content)
    text = state.passage.text
    if options.markup and isinstance(line.content, str):
        try:
            state.passage, state.tagged = markup.read(text, options.markup, options.ignore_tags), True
        except MarkupError as error:
            message = f"The markup is broken, so it is translated as text: {error.reason}."
            state.warnings.append(Notice("markup", message))
    elif "</" in text and not (state.passage.spans or state.passage.marks or reuse.is_known(text, line.route.memory)):
        state.passage, state.paired = markup.read_pairs(text, options.protection), True
    return state


def _tidied(text: str, options: TranslateOptions) -> str:
    """A line in normal form, as far as that harms nothing that must stay as it was typed, such as its indentation.

    One without words stays.
    """
    if (normal := normalize(text)) == text or not normal:
        return normal
    text = _ODD_BREAK.sub(" ", text).strip("\r\n")
    if not units.has_letters(text):
        return text
    typed = options.markup or "\n" in text or "\t" in text
    if typed or any(span.kind != "emoji" for span in options.protection.find(text)):
        return text[: max(len(text.rstrip()), text.rfind("\t") + 1)]
    return text[: len(text) - len(text.lstrip())] + normal


def _outcome(state: _State, read: Passage) -> Outcome:
    """A line's outcome. `read` is its passage as it was before it was translated."""
    written = state.passage
    if state.paired:
        state.passage = Passage(state.passage.write())
    content, passage = state.line.content, state.passage
    if isinstance(content, Passage):
        source, text, key = content.readable(), passage.readable(), content.key
    else:
        source, text, key = content, markup.write(passage) if state.tagged else passage.text, ""
    segments, readable = state.segments, isinstance(content, Passage)
    if source != read.text or text != written.text:
        segments = locating.moved(
            segments, locating.into(read, source, readable), locating.into(written, text, readable)
        )
    warnings = state.warnings and locating.marked(state.warnings, segments, source, text)
    result = Translation(state.line.number, source, text, segments, warnings, key, bool(state.line.route.memory))
    return Outcome(result, state.passage, state.confidence, state.pairs)


def _groups(states: list[_State], pivot: bool) -> dict[tuple[Engine, tuple], list[_State]]:
    """The lines that can share batches, by their search and their engine: that of the `pivot`, or else the last."""
    groups = defaultdict(list)
    for state in states:
        route = state.line.route
        groups[(pivot and route.pivot) or route.engine, route.options.batch_key].append(state)
    return groups


def _run_stages(
    engine: Engine, states: list[_State], progress: Progress, pivot: bool, confidence: bool = False
) -> None:
    """Run the stages for lines of one engine. In a `pivot` language a term is a foreign word, so it is masked."""
    options = replace(states[0].line.route.options, n_best=1) if pivot else states[0].line.route.options
    trees, attempts = zip(*(_segmented(state, engine, pivot) for state in states), strict=True)
    by_sentence = {attempt.sentence: attempt for of_line in attempts for attempt in of_line}
    _guide(dict(zip(states, attempts, strict=True)), engine, options, pivot)
    retry.translate([*by_sentence.values()], engine, options, lambda n: progress(n * len(states) / len(by_sentence)))
    fallback.mend([a for a in by_sentence.values() if a.mends and a.searched and a.is_faulty], engine, options)
    verification.verify([*by_sentence.values()], engine, options)
    retry.force([*by_sentence.values()], engine)
    aligning = [state.line.route.options.align for state in states]
    aligned = [a for line in zip(states, attempts, aligning, strict=True) for a in _to_align(*line)]
    alignments = engine.align([attempt.sides(attempt.drafts[0]) for attempt in aligned])
    shares = {attempt.sentence: alignment for attempt, alignment in zip(aligned, alignments, strict=True)}
    if confidence:
        _score(engine, [(state, a) for state, of_line in zip(states, attempts, strict=True) for a in of_line])
    for state, tree, of_line, align in zip(states, trees, attempts, aligning, strict=True):
        warnings = list(_warnings(engine, state.passage, tree, of_line))
        restorer = Restorer(state.passage, by_sentence, shares, engine.direction.target)
        state.passage, segments, places = restorer.restore(tree, align)
        if state.segments:
            segments, state.warnings = locating.across_pivot(state.segments, state.warnings, segments)
        state.segments, state.warnings = segments, state.warnings + warnings
        state.places = places if state.places is None else composed(state.places, places)


def _guide(lines: dict[_State, list[Attempt]], engine: Engine, options: TranslateOptions, pivot: bool) -> None:
    """Give sentences their near matches. A `pivot`'s first model translates those too, and they guide its second."""
    looked_up = {}
    for state, attempts in lines.items():
        if not (memory := state.line.route.memory):
            continue
        texts = (state.passage.readable(attempt.sentence.start, attempt.sentence.end) for attempt in attempts)
        if pivot:
            looked_up[state] = [(attempt, text, memory) for attempt, text in zip(attempts, texts, strict=True)]
        elif state.line.route.pivot:
            for attempt in attempts if state.relayed else ():
                guiding.guide_relayed(attempt, state.relayed)
        else:
            for attempt, text in zip(attempts, texts, strict=True):
                guiding.guide(attempt, text, memory)
    if looked_up:
        for state, relayed in zip(looked_up, guiding.relay([*looked_up.values()], engine, options), strict=True):
            state.relayed = relayed


def _segmented(state: _State, engine: Engine, masks_terms: bool) -> tuple[Stretch, list[Attempt]]:
    """A line's tree, and an attempt for each of its sentences. It is segmented again if one of them is too long."""
    line, text, options = state.line, state.passage.text, state.line.route.options
    by_line, source, target = isinstance(line.content, str), engine.direction.source, line.route.direction.target
    segmenter = Segmenter(
        state.passage, source, options.split, options.protection, state.glossary, engine.alphabet, by_line, target
    )
    fits, tree = partial(_fits, engine, text), segmenter.segment()
    if not all(map(fits, sentences := list(sentences_of(tree)))):
        tree = replace(segmenter, fits=fits).segment()
        sentences = list(sentences_of(tree))
    state.warnings += checks.of_runs(text, segmenter.runs)
    attempts, places = [], defaultdict[str, list[int]](list)
    for place, sentence in enumerate(sentences):
        levels = [masking.LEVELS - 1 if masks_terms and c.kind in TERMS else 0 for c in sentence.constraints]
        masked = masking.mask_sentence(text, sentence, levels)
        (equal := places[masked.text]).append(place)
        seed = seed_of(options.seed, line.number, equal[min(len(equal), _MOST_EQUAL) - 1])
        attempts.append(
            Attempt(text, sentence, line.number, seed, options.max_length, levels, masked, options.retry, options.split)
        )
    return tree, attempts


def _fits(engine: Engine, text: str, sentence: Sentence) -> bool:
    """Whether the model can read a sentence, at whichever level its constraints are masked."""
    if not (count := len(sentence.constraints)):
        return engine.fits(text[sentence.start : sentence.end])
    return all(
        engine.fits(masking.mask_sentence(text, sentence, [level] * count).text) for level in range(masking.LEVELS)
    )


def _to_align(state: _State, attempts: list[Attempt], wanted: bool) -> list[Attempt]:
    """A line's sentences if their alignment is `wanted`, and otherwise those that a mark starts or ends inside."""
    if wanted or not (marks := state.passage.marks):
        return attempts if wanted else []
    edges = sorted([len(state.passage.text), *(edge for mark in marks for edge in (mark.start, mark.end))])
    return [a for a in attempts if edges[bisect_right(edges, a.sentence.start)] < a.sentence.end]


def _score(engine: Engine, attempts: list[tuple[_State, Attempt]]) -> None:
    """Give each of these lines the confidence of its least likely sentence."""
    sources, translations = [a.masked.text for _, a in attempts], [a.drafts[0].text for _, a in attempts]
    for (state, _), confidence in zip(attempts, engine.score(sources, translations) if attempts else (), strict=True):
        state.confidence = min(confidence, state.confidence or 1.0)


def _warnings(engine: Engine, passage: Passage, tree: Stretch, attempts: list[Attempt]) -> Iterator[Notice]:
    if engine.alphabet.has_letters and (share := engine.alphabet.unread_share(passage.text[:_SAMPLE])) >= _MUCH_UNREAD:
        yield Notice(
            "unreadable", f"The model cannot read {share:.0%} of the letters. Check the language and the model."
        )
    for attempt in attempts:
        for notice in _sentence_warnings(engine, passage, attempt):
            index = bisect_right(tree.parts, attempt.sentence.start, key=lambda part: part.start) - 1
            yield replace(notice, segment=index)


def _sentence_warnings(engine: Engine, passage: Passage, attempt: Attempt) -> Iterator[Notice]:
    if attempt.cut_at:
        yield Notice("limit", f"The translation hit its limit of {attempt.cut_at} tokens.")
    if attempt.forced:
        forced = [attempt.sentence.constraints[index] for index in attempt.forced]
        names = tuple(dict.fromkeys((c.target or passage.readable(c.start, c.end))[:40] for c in forced))
        quoted = ", ".join(f"'{name}'" for name in names)
        yield Notice("forced", f"The place of {quoted} had to be forced.", names)
    if attempt.searched:
        yield from checks.of_words(engine.unfamiliar_words(attempt.masked.unconstrained))
    yield from attempt.notices

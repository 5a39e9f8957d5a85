"""The way of a line through a model. Each stage has its inverse below it.

    line ─ sentences ─ tokens ─ batches ─ search
                                            │
    line ─ joined ──── text ────────────────┘

A line carries its own settings, so lines from different callers can go through together and share batches.
"""

import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from zoo.inference.decoding import Decoder, Task, seed_of
from zoo.inference.directions import Direction
from zoo.inference.intake import checked
from zoo.inference.routes import Route, Routes
from zoo.results import Candidate, Segment, Translation
from zoo.text import segments

log = logging.getLogger(__name__)

Progress = Callable[[float], None]
"""Called after each batch with the number of lines that it amounts to."""


@dataclass(frozen=True)
class Settings:
    """All that may differ between the lines of one batch or window. `Translator.stream` explains the fields."""

    direction: Direction
    via: str | None = None
    seed: int = 0
    split: bool = True
    max_length: int | None = None


@dataclass(frozen=True, slots=True)
class Line:
    number: int
    """Its place in its caller's text, from 1. Messages give it, and it decides what sampling draws."""
    text: str
    settings: Settings


def translate(lines: Sequence[Line], routes: Routes, decoder: Decoder, progress: Progress) -> list[Translation]:
    """Each line's translation, in order. A line with a pivot language goes through twice."""
    indirect = [index for index, line in enumerate(lines) if line.settings.via]
    share = len(lines) / (len(lines) + len(indirect) or 1)

    def advance(done: float) -> None:
        progress(done * share)

    if not indirect:
        return _by_direction(lines, routes.get, decoder, progress)
    outward = [_leg(lines[index], lines[index].text, target=lines[index].settings.via) for index in indirect]
    halfway = _by_direction(outward, lambda way: routes.get(way, fused=False), replace(decoder, n_best=1), advance)
    onward = list(lines)
    for index, result in zip(indirect, halfway, strict=True):
        onward[index] = _leg(lines[index], result.translation, source=lines[index].settings.via)
    results = _by_direction(onward, routes.get, decoder, advance)
    return [replace(result, source=line.text) for line, result in zip(lines, results, strict=True)]


def _leg(line: Line, text: str, **languages: str | None) -> Line:
    """The line on one leg of its way through a pivot language."""
    return Line(line.number, text, replace(line.settings, direction=line.settings.direction._replace(**languages)))


def _by_direction(
    lines: Sequence[Line], route_of: Callable[[Direction], Route], decoder: Decoder, progress: Progress
) -> list[Translation]:
    groups = defaultdict(list)
    for index, line in enumerate(lines):
        groups[line.settings.direction].append(index)
    found: dict[int, Translation] = {}
    for direction, indices in groups.items():
        results = _along(route_of(direction), [lines[index] for index in indices], decoder, progress)
        found.update(zip(indices, results, strict=True))
    return [found[index] for index in range(len(lines))]


def _along(route: Route, lines: list[Line], decoder: Decoder, progress: Progress) -> list[Translation]:
    """The stages, for lines of one direction."""
    sentences = [(index, text) for index, line in enumerate(lines) for text in _sentences(line)]
    parts = _tokens(sentences, route)
    tasks, places = [], [0] * len(lines)
    for index, _, tokens in parts:
        number, settings = lines[index].number, lines[index].settings
        seed = seed_of(settings.seed, number, places[index])
        tasks.append(Task(number, tokens, route.limit(tokens, settings.max_length), seed))
        places[index] += 1
    groups, share = [range(len(tasks))], len(lines) / max(len(tasks), 1)
    found = decoder.run(route.network, route.rules, route.codec.source, tasks, groups, lambda n: progress(n * share))

    by_line: list[list[Segment]] = [[] for _ in lines]
    for number, ((index, text, _), task) in enumerate(zip(parts, tasks, strict=True)):
        if len(found[number][0].tokens) + 1 >= task.limit:
            log.warning(f"Line {task.line}: the translation hit its limit of {task.limit} tokens.")
        by_line[index].append(Segment(text, [Candidate(route.codec.decode(h.tokens), h.score) for h in found[number]]))
    return [_joined(line, own) for line, own in zip(lines, by_line, strict=True)]


def _sentences(line: Line) -> list[str]:
    if not (text := checked(line.text, line.number)):
        return []
    return segments.sentences(text, line.settings.direction.source) if line.settings.split else [text]


def _joined(line: Line, parts: list[Segment]) -> Translation:
    text = segments.join((part.hypotheses[0].text for part in parts), line.settings.direction.target)
    return Translation(line.number, line.text, text, parts)


def _tokens(sentences: list[tuple[int, str]], route: Route) -> list[tuple[int, str, list[int]]]:
    """Each sentence with its tokens, in several parts if it is too long for the models to read."""
    encode, found = route.codec.encode, []
    for (index, text), tokens in zip(sentences, encode([text for _, text in sentences]), strict=True):
        if len(tokens) <= route.longest_source:
            found.append((index, text, tokens))
        else:
            cut = segments.parts(text, lambda part: len(encode([part])[0]) <= route.longest_source)
            found += [(index, part, ids) for part, ids in zip(cut, encode(cut), strict=True)]
    return found

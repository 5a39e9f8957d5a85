"""Near matches: finding those that are to guide a sentence's search. `verification` checks what comes of it."""

from collections.abc import Sequence
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from zoo.engine.contract import Engine, Guide, Task
from zoo.engine.options import SearchOptions
from zoo.memory import template
from zoo.memory.index import Memories, hashed_words
from zoo.memory.template import Template
from zoo.results import Match
from zoo.translation import retry
from zoo.translation.retry import Attempt

_NEAR = 0.5
_MOST_RELAYED = 3  # Of a sentence's matches, since each costs a translation.
_UNCALIBRATED = Memories(())  # A memory is calibrated on its sources, which a pivot's second model cannot read.


class Relayed(NamedTuple):
    """A near match on its way through a pivot."""

    match: Match
    example: Match
    """The same, with its source as the first model has translated it."""
    words: str
    """The `hashed_words` of that."""


def guide(attempt: Attempt, text: str, memory: Memories) -> None:
    """Give a sentence its near matches, if the memory has any."""
    if matches := memory.near(text):
        attempt.guide = Guide(memory, tuple(matches))
        attempt.match = matches[0] if matches[0].similarity >= _NEAR else None


def relay(
    lines: Sequence[Sequence[tuple[Attempt, str, Memories]]], engine: Engine, options: SearchOptions
) -> list[list[Relayed]]:
    """For each line's sentences, their close matches, whose sources a pivot's first `engine` translates too."""
    tasks: list[list[tuple[Match, str, Task]]] = [[] for _ in lines]
    for of_line, sentences in zip(tasks, lines, strict=True):
        for attempt, text, memory in sentences:
            for match in memory.near(text)[:_MOST_RELAYED]:
                source, target = template.masked(match.source, match.target)
                if match.similarity >= _NEAR and engine.fits(source):
                    of_line.append((match, target, Task(source, attempt.line, attempt.seed, attempt.max_length)))
    outputs = iter(retry.searched([task for of_line in tasks for *_, task in of_line], engine, options))

    def relayed(match: Match, target: str) -> Relayed:
        source = next(outputs).hypotheses[0].text
        return Relayed(match, Match(source, target, match.similarity), hashed_words(Template(source).key))

    return [[relayed(match, target) for match, target, _ in of_line] for of_line in tasks]


def guide_relayed(attempt: Attempt, relayed: Sequence[Relayed]) -> None:
    """Give a sentence in the pivot language those of its line's matches that are still near it."""
    words = hashed_words(Template(attempt.masked.text).key)
    near = (one for one in relayed if Levenshtein.normalized_similarity(words, one.words) >= _NEAR)
    if best := sorted(dict.fromkeys(near), key=lambda one: -one.match.similarity):
        attempt.guide, attempt.match = Guide(_UNCALIBRATED, tuple(one.example for one in best)), best[0].match

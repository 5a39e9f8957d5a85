"""The files of `--glossary` and `--memory` in a server: which pairs of languages each holds for, and their changes."""

import logging
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import lru_cache
from typing import TypeVar

from zoo.corpora import Pair
from zoo.corpora.glossary import combined, languages_among, names_languages, open_glossary
from zoo.engine.directions import Direction
from zoo.errors import Message, ZooError, named
from zoo.memory.files import MemoryFile, open_memory
from zoo.memory.index import Memory
from zoo.serving.waiting import Background, NotReady
from zoo.text import languages
from zoo.text.terms import Glossary, GlossaryFile
from zoo.translation.options import TranslateOptions

log = logging.getLogger(__name__)

T = TypeVar("T")

_MOST_TRIED = 500  # Pairs, for a file that does not say which languages it has.


class References:
    """The server's own glossaries and memories. `directions` are those that it serves, the most usual first."""

    def __init__(self, defaults: TranslateOptions, directions: Sequence[Direction]) -> None:
        wanted = (Pair(*map(languages.standard, (a, b))) for a, b in directions if a and b and a != b)
        pairs = list(dict.fromkeys(wanted)) if defaults.glossary or defaults.memory else []
        self._glossaries = [_glossaries(file, pairs) for file in defaults.glossary if isinstance(file, GlossaryFile)]
        self._memories = [_memories(file, pairs) for file in defaults.memory if isinstance(file, MemoryFile)]
        self.glossary, self._watched = lru_cache(1024)(self._glossary), lru_cache(1024)(self._find_watched)

    def memories(self, direction: Direction) -> list[Memory]:
        """The memories of a direction. It raises `NotReady` while a small file that has changed is read."""
        return [watched.current() for watched in self._watched(direction)]

    def _glossary(self, direction: Direction) -> Glossary | None:
        return combined(*_for_direction(self._glossaries, direction))

    def _find_watched(self, direction: Direction) -> list["_Watched"]:
        return _for_direction(self._memories, direction)


class _Watched:
    """A file's memory for one pair. A change is indexed in a thread, and a large file serves as it was until then."""

    def __init__(self, file: MemoryFile, pair: Pair) -> None:
        self._file, self._pair, self._indexing = file, pair, Background()
        self._stamp, self._memory = file.stamp(), open_memory(file, *pair)

    def current(self) -> Memory:
        stamp = self._file.stamp()
        if stamp != self._stamp or self._memory.is_damaged:
            indexed = self._indexing.start(None, self._index)
            if stamp.is_small or self._memory.is_damaged:
                raise NotReady(indexed)
        return self._memory

    def _index(self) -> None:
        stamp = self._file.stamp()
        try:
            self._memory = open_memory(self._file, *self._pair)
        except ZooError as error:
            if self._memory.is_damaged:
                raise
            log.warning(Message(f"{error.text} The memory serves as it was before the change."))
        self._stamp = stamp


def _for_direction(files: Sequence[Mapping[Pair, T]], direction: Direction) -> list[T]:
    """What each file has for a direction, which is in a model's own tags."""
    if not (files and direction.source and direction.target):
        return []
    asked = Pair(languages.standard(direction.source), languages.standard(direction.target))
    fitting = ([pair for pair in file if all(map(languages.same, pair, asked))] for file in files)
    return [file[asked if asked in file else pairs[0]] for file, pairs in zip(files, fitting, strict=True) if pairs]


def _candidates(pairs: Sequence[Pair], among: Callable[[set[str]], Collection[str]], kind: str) -> list[Pair]:
    """The pairs that are worth trying. Of very many, those whose languages the file is said to be `among`."""
    if not pairs:
        raise ZooError(f"A {kind}'s columns are found by language. Give {named('from_')} and {named('to')}.")
    held = among({code for pair in pairs for code in pair}) if len(pairs) > _MOST_TRIED else ()
    return ([pair for pair in pairs if pair.source in held and pair.target in held] or [*pairs])[:_MOST_TRIED]


def _memories(file: MemoryFile, pairs: Sequence[Pair]) -> dict[Pair, _Watched]:
    """A file's memory for each pair that it holds for: only one if it names no languages."""
    served = file.served(_candidates(pairs, lambda codes: [*filter(file.corpus(pairs[0]).names, codes)], "memory"))
    watched = {pair: _Watched(file, pair) for pair in served}
    _announce(file.name, served)
    return watched


def _glossaries(file: GlossaryFile, pairs: Sequence[Pair]) -> dict[Pair, Glossary]:
    """A file's terms for each pair. A file that names no languages is for the first pair alone."""
    terms, errors = {}, []
    for pair in _candidates(pairs, lambda codes: languages_among(file, codes), "glossary"):
        try:
            terms[pair] = open_glossary(file, *pair)
        except ZooError as error:
            errors.append(error)
        if pair in terms and not names_languages(file, *pair):
            break
    if not terms:
        raise errors[0]
    _announce("The glossary", terms)
    return terms


def _announce(name: str, pairs: Collection[Pair]) -> None:
    log.info(f"{name} holds for {', '.join(' into '.join(map(languages.spoken, pair)) for pair in pairs)}.")

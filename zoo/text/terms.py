"""A glossary: finding its source terms in a text, and its target terms in a translation."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from zoo.text import units
from zoo.text.lines import normalize

# What may follow a Korean noun in the same word: the plural, up to three particles, and a form of "to be".
_PARTICLES = re.compile(
    "들?(?:께서|에게서|한테서|에게|한테|에서|에다|으?로[서써]?|으?로부터|부터|까지|처럼|보다|마다|조차|마저|밖에|만큼|대로|같이"
    "|하고|이?랑|이?나마?|이?든지?|이?라도|이?야말로|[이가은는을를의에와과도만께뿐]){0,3}"
    "(?:이?(?:다|다가|며|고|라|라고|라는|라면|란|야|요|지|죠|지만|면|면서|므로|니까|자|던|기도)|이에요|예요|입니[다까]"
    "|(?:이었|였)[가-힣]{1,4}|인(?:가요?|데|지)?|일까요?|임[을이은]?)?"
)
_LONGEST_ENDING = 3  # Of a short target term. A long one may begin a compound of any length.
_SHORT = 4


class Term(NamedTuple):
    """An occurrence of a source term at `text[start:end]`, which is to be translated as `target`."""

    start: int
    end: int
    target: str


@dataclass(frozen=True)
class GlossaryFile:
    """A glossary's file, with its columns and its encoding."""

    name: str
    columns: str | None = None
    encoding: str = "utf-8"


class Glossary:
    """Source terms with their target terms. Of two entries for one source, the first counts."""

    def __init__(self, entries: Iterable[tuple[str, str]]) -> None:
        self._entries: dict[str, dict[str, str]] = {}
        """For a term's folded words, each way in which the glossary spells it, with its target."""
        self._openings: set[str] = set()
        """The first words of longer terms: one word, two words, and so on."""
        for source, target in entries:
            if (source := normalize(source)) and (target := normalize(target)):
                key, *rest = units.folded_words(source)
                for word in rest:
                    self._openings.add(key)
                    key += " " + word
                self._entries.setdefault(key, {}).setdefault(source, target)

    def __len__(self) -> int:
        return sum(map(len, self._entries.values()))

    def find(self, text: str, start: int = 0, end: int | None = None) -> list[Term]:
        """The terms in a stretch of text, in order. Of two that overlap, the longer one counts."""
        if not (matches := list(self._matches(units.folded_words(text[start:end])))):
            return []
        places, terms = [word.span() for word in units.WORD.finditer(text, start, end)], []
        for first, last, particle, spellings in matches:
            low, high = places[first][0], places[last][1]
            high -= len(particle if text.endswith(particle, low, high) else unicodedata.normalize("NFD", particle))
            terms.append(Term(low, high, spellings.get(normalize(text[low:high])) or next(iter(spellings.values()))))
        taken, chosen = bytearray(len(text)), []
        for term in sorted(terms, key=lambda term: term.start - term.end):
            if not any(taken[term.start : term.end]):
                taken[term.start : term.end] = b"\1" * (term.end - term.start)
                chosen.append(term)
        return sorted(chosen)

    def _matches(self, words: list[str]) -> Iterator[tuple[int, int, str, dict[str, str]]]:
        """Each run of words that is a term: its first and last, any particle that ends the last, and its entries."""
        entries, openings = self._entries, self._openings
        for first, key in enumerate(words):
            last = first
            while True:
                if key in entries:
                    yield first, last, "", entries[key]
                if "가" <= key[-1] <= "힣":
                    stems = ((key[: -len(particle)], particle) for particle in _particles(words[last]))
                    yield from ((first, last, particle, entries[stem]) for stem, particle in stems if stem in entries)
                if key not in openings or (last := last + 1) == len(words):
                    break
                key = f"{key} {words[last]}"


def locate(targets: Sequence[str], translation: str) -> list[tuple[int, int] | None]:
    """Where a translation holds each target term, or None. A term that is listed twice needs two places.

    A term may take an ending or join a compound, and its first letter may change case where that calls for it.
    """
    places: list[tuple[int, int] | None] = [None] * len(targets)
    for index in sorted(range(len(targets)), key=lambda index: -len(targets[index])):
        candidates = (match.span() for match in _pattern(targets[index]).finditer(translation))
        if place := next((place for place in candidates if _is_use(targets[index], translation, *place)), None):
            places[index] = start, end = place
            translation = translation[:start] + "\0" * (end - start) + translation[end:]
    return places


def _is_use(term: str, text: str, start: int, end: int) -> bool:
    """Whether these letters are the term, and not a part of another word as Rat is of Demokratie."""
    if term[0].lower() == term[0].upper() and not term[0].isdigit():  # Such scripts join words freely.
        return True
    if (text[start - 1 : start] + term[0]).isdigit() and start:
        return False
    ending = len(re.split(r"[\W_]", text[end : end + _LONGEST_ENDING + 1])[0])
    if not text[start - 1 : start].isalpha() or units.UNSPACED.match(text[start - 1]):
        changed = text[start] != term[0] and text[start].islower()
        number_goes_on = (term[-1] + text[end : end + 1]).isdigit() and ending > 0
        return not changed and not number_goes_on and (len(term) >= _SHORT or ending <= _LONGEST_ENDING)
    return len(term) > _SHORT or (len(term) > 2 and not ending and term[0].isupper())


@lru_cache(4096)
def _pattern(term: str) -> re.Pattern[str]:
    return re.compile(f"(?i:{re.escape(term[0])}){re.escape(term[1:])}")


@lru_cache(65536)
def _particles(word: str) -> tuple[str, ...]:
    """Each ending of a Korean word that is made of particles alone."""
    cuts = range(len(word) - 1, max(len(word) - 12, 0), -1)
    return tuple(word[cut:] for cut in cuts if _PARTICLES.fullmatch(word, cut))

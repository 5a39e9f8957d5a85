"""A glossary: finding its source terms in a text, and its target terms in a translation."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from zoo.text import inflection, languages, units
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
_CHANGING = re.compile("(?<=...)(?:(?<=a)l|[aeoyăаяоеьй])$")  # An ending that another may take the place of.
_UMLAUTS = str.maketrans({plain: f"[{plain}{marked}]" for plain, marked in zip("aouAOU", "äöüÄÖÜ", strict=True)})


class Term(NamedTuple):
    """An occurrence of a source term at `text[start:end]`, which is to be translated as `target`."""

    start: int
    end: int
    target: str
    inflected: bool = False
    """Whether it is in another form than the glossary's, such as the plural."""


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

    def __iter__(self) -> Iterator[tuple[str, str]]:
        return (entry for spellings in self._entries.values() for entry in spellings.items())

    def __len__(self) -> int:
        return sum(map(len, self._entries.values()))

    def find(self, text: str, start: int = 0, end: int | None = None, language: str | None = None) -> list[Term]:
        """The terms in a stretch of text, in order. Of two that overlap, the longer one counts.

        Given the text's `language`, their inflected forms are found too.
        """
        code = languages.primary(language)
        if not (matches := list(self._matches(units.folded_words(text[start:end]), code))):
            return []
        places, terms = [word.span() for word in units.WORD.finditer(text, start, end)], []
        for first, last, particle, spellings, inflected in sorted(matches, key=lambda match: match[-1]):
            low, high = places[first][0], places[last][1]
            high -= len(particle if text.endswith(particle, low, high) else unicodedata.normalize("NFD", particle))
            typed = normalize(text[low:high])
            fitting = [source for source in spellings if not inflected or _may_inflect(source, typed, code)]
            if source := min(
                fitting, key=lambda source: (source != typed, inflected and source[0] != typed[0]), default=""
            ):
                terms.append(Term(low, high, spellings[source], inflected))
        taken, chosen = bytearray(len(text)), []
        for term in sorted(terms, key=lambda term: term.start - term.end):
            if not any(taken[term.start : term.end]):
                taken[term.start : term.end] = b"\1" * (term.end - term.start)
                chosen.append(term)
        return sorted(chosen)

    def _matches(self, words: list[str], language: str) -> Iterator[tuple[int, int, str, dict[str, str], bool]]:
        """Each run of words that is a term: its first and last, any particle that ends the last, its entries, and
        whether it is inflected."""
        entries, openings = self._entries, self._openings
        started: list[tuple[int, str, bool]] = []  # The runs that open a longer term.
        for last, word in enumerate(words):
            runs, started = [(last, "", False), *started], []
            for first, opening, inflected in runs:
                for form in (word, *inflection.lemmas(word, language)):
                    if (key := opening + form) in entries:
                        yield first, last, "", entries[key], inflected or form != word
                    if key in openings:
                        started.append((first, key + " ", inflected or form != word))
                for particle in _particles(word) if "가" <= word[-1] <= "힣" else ():
                    if (key := opening + word[: -len(particle)]) in entries:
                        yield first, last, particle, entries[key], inflected


def _may_inflect(source: str, typed: str, language: str) -> bool:
    """Whether its capitals allow a text to be a form of a term: its is none of IT, nor German's spielen of Spiel."""
    if source.isupper():
        return typed.startswith(source)
    return language != "de" or source.rpartition(" ")[2][0].isupper() <= typed.rpartition(" ")[2][0].isupper()


def locate(targets: Sequence[str], translation: str, inflected: Collection[str] = ()) -> list[tuple[int, int] | None]:
    """Where a translation holds each target term, or None. A term that is listed twice needs two places.

    A term may take an ending or join a compound, and its first letter may change case where that calls for it.
    One that stands for an `inflected` source may change more, as Hahn does to Hähne and cheval to chevaux.
    """
    places: list[tuple[int, int] | None] = [None] * len(targets)
    for index in sorted(range(len(targets)), key=lambda index: -len(targets[index])):
        pattern = _pattern(targets[index], targets[index] in inflected)
        candidates = (match.span() for match in pattern.finditer(translation))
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
def _pattern(term: str, inflected: bool) -> re.Pattern[str]:
    def form(word: str) -> str:
        if not inflected or len(word) < _SHORT or not word.isalpha():
            return re.escape(word)
        stem = _CHANGING.sub("", word)
        return stem.translate(_UMLAUTS) + (r"\w{0,4}" if stem == word else r"\w{1,4}")

    first, *rest = map(form, term.split(" "))
    head = first.index("]") + 1 if first[0] == "[" else len(re.escape(term[0]))
    return re.compile(" ".join([f"(?i:{first[:head]}){first[head:]}", *rest]))


@lru_cache(65536)
def _particles(word: str) -> tuple[str, ...]:
    """Each ending of a Korean word that is made of particles alone."""
    cuts = range(len(word) - 1, max(len(word) - 12, 0), -1)
    return tuple(word[cut:] for cut in cuts if _PARTICLES.fullmatch(word, cut))

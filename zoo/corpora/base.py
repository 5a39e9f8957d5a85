"""Language pairs, and what every kind of corpus offers."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from zoo.errors import ZooError
from zoo.text import languages, lines


class Pair(NamedTuple):
    """A direction of translation."""

    source: str
    target: str

    def __str__(self) -> str:
        return (":" if "-" in self.source + self.target else "-").join(self)


def parse_pair(text: str) -> Pair:
    """Read `en-de`, or `pt-BR:en` where a code has a hyphen. The language itself is lowercased: `EN` is `en`."""
    codes = [code.strip() for code in text.split(":" if ":" in text else "-")]
    if len(codes) != 2 or not all(re.fullmatch(r"\w+(-\w+)*", code) for code in codes):
        raise ZooError(f"'{text}' is not a language pair. Write en-de, or pt-BR:en where a code has a hyphen.")
    source, target = (re.sub(r"^[^-_]+", lambda language: language[0].lower(), code) for code in codes)
    if source.lower() == target.lower():
        raise ZooError(f"The pair '{text}' has the same language on both sides. Give each side a code of its own.")
    return Pair(source, target)


def has_both(pair: Pair, tags: Iterable[str]) -> bool:
    """Whether there are `tags` for both sides of a pair. One `en` does not serve for both en-US and en-GB."""
    tags = list(tags)
    source, target = (languages.matches(language, tags, strict=True) for language in pair)
    return bool(source and target) and (source != target or pair.source == pair.target)


class Tagged(tuple[str, str]):
    """A source and its target, where the model is to be told that the source is synthetic."""


class Corpus(ABC):
    """Sentences and their translations, in two languages or more."""

    name: str
    synthetic = False
    """Whether a program wrote its sources. Validation pairs are taken from real corpora where there are any."""
    verbatim = False
    """Whether its sides keep their placeholders, tags and kinds of white space, as a translation memory needs."""

    def tidied(self, side: str) -> str:
        """A source or a target as `read` gives it."""
        return lines.verbatim(side) if self.verbatim else lines.normalize(side)

    @abstractmethod
    def serves(self, pair: Pair) -> bool:
        """Whether the corpus has both sides of the pair."""

    def names(self, language: str) -> bool:
        """Whether the corpus says that one of its sides is in a language."""
        return self.serves(alone := Pair(language, language)) and self.names_languages(alone)

    def names_languages(self, pair: Pair) -> bool:
        """False where the sides are only a first and a second column, which would pass for any pair."""
        return True

    @abstractmethod
    def read(self, pair: Pair) -> Iterator[tuple[str, str]]:
        """Normalized sources and targets, in order. A pair that it does not serve is a `ZooError`."""

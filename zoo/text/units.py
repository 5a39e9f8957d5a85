"""Word segmentation in any script, for matching terms and aligning translations."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import regex

from zoo.text.languages import UNSPACED_SCRIPTS
from zoo.text.lines import normalize

_UNSPACED = "".join(rf"\p{{Script={script}}}" for script in UNSPACED_SCRIPTS)
_HANGUL = r"\p{Script=Hangul}"

WORD = regex.compile(rf"(?V1)[[\p{{L}}\p{{N}}\p{{M}}_]--[{_UNSPACED}{_HANGUL}]]+|{_HANGUL}+|\S\p{{M}}*")
"""A word or a number, a punctuation mark, or one character of a script without spaces. API를 is two words."""
UNSPACED = regex.compile(f"[{_UNSPACED}]")
"""A character of a script that puts no spaces between words."""
UNSPACED_OR_HANGUL = regex.compile(f"[{_UNSPACED}{_HANGUL}]")
"""A character that may start a word with no space before it, as a Korean particle does too."""
_ASCII_WORD = re.compile(r"\w+|\S", re.ASCII)  # The same as WORD, several times as fast.
_CLUSTER = regex.compile(r"[\s\x1c-\x1f]+|.[\p{M}\u1160-\u11ff]*")  # White space, or what NFC may make one character.
_ALIKE = str.maketrans("’\u2010\u2011İ", "'--i")  # casefold would keep the dot of Turkish's İ as a mark of its own.


Range = tuple[int, int]
"""A start and an end in a text."""


class Side(NamedTuple):
    """A sentence or its translation, and its words."""

    text: str
    words: list[Range]

    @classmethod
    def of(cls, text: str, whole: Sequence[Range] = (), start: int = 0, end: int | None = None) -> "Side":
        """The text with the words from `start` to `end`, where each of the ranges in `whole` is one word."""
        ranges = []
        for low, high in sorted(whole):
            ranges += [*words(text, start, low), (low, high)]
            start = high
        return cls(text, ranges + words(text, start, end))

    @property
    def folded(self) -> list[str]:
        """Each word in the form in which words are compared."""
        return [fold(self.text[start:end]) for start, end in self.words]

    @property
    def wordlike(self) -> list[bool]:
        """For each word, whether it is more than a punctuation mark."""
        return [
            end - start > 1 or self.text[start].isalnum() or self.text[start] == "\ufffc" for start, end in self.words
        ]


def words(text: str, start: int = 0, end: int | None = None) -> list[Range]:
    """Where each word in a stretch of text starts and ends."""
    return [word.span() for word in WORD.finditer(text, start, end)]


def split(text: str) -> list[str]:
    """The words of a text."""
    return (_ASCII_WORD if text.isascii() else WORD).findall(text)


def normalized(text: str) -> tuple[str, Sequence[int]]:
    """A text in normal form, and the offset in the text as typed of each of its characters and of its end."""
    if normalize(text) == text:
        return text, range(len(text) + 1)
    pieces, offsets, end = [], [], len(text.rstrip())
    for cluster in _CLUSTER.finditer(text, len(text) - len(text.lstrip()), end):
        pieces.append(" " if cluster[0].isspace() else unicodedata.normalize("NFC", cluster[0]))
        offsets += [min(cluster.start() + place, cluster.end() - 1) for place in range(len(pieces[-1]))]
    return "".join(pieces), [*offsets, end]


def folded_words(text: str) -> list[str]:
    """A text's words, in the form in which words are compared."""
    return _ASCII_WORD.findall(text.lower()) if text.isascii() else [fold(word) for word in WORD.findall(text)]


def has_letters(text: str) -> bool:
    """Whether a text has anything to translate."""
    return any(map(str.isalpha, text))


def fold(word: str) -> str:
    """The form in which words are compared: in lower case, and with one kind of apostrophe and of hyphen."""
    if word.isascii():
        return word.lower()
    return unicodedata.normalize("NFC", word).translate(_ALIKE).casefold()

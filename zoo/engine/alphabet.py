"""Which characters a model can spell. It would drop the others, and invent words in their place."""

import unicodedata
from collections.abc import Iterator, Sequence
from functools import cached_property

import regex

from zoo.engine.codec import Codec
from zoo.text import languages, units

_PIECE_OF_BYTE = "<0x"
_MIXTURES = {"Hans": ["Hani"], "Hant": ["Hani"], "Jpan": ["Hani", "Hira", "Kana"], "Kore": ["Hang", "Hani"]}


class Alphabet:
    """What a model's vocabulary makes of each character, which is found out when the character is first met."""

    def __init__(self, codec: Codec, pieces: Sequence[str]) -> None:
        self._codec, self._pieces = codec, pieces
        self.has_letters = any(units.has_letters(piece) for piece in pieces if not piece.startswith("<"))
        """False for a model of a toy task, such as sorting numbers. It is given even the lines without letters."""
        self._fine, self._unread, self._unspelled = {" "}, set[str](), set[str]()

    def unspellable(self, text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
        """The range of each word in a stretch of text that holds a character that the model cannot spell."""
        if self.doubts(text[start:end]):
            for low, high in units.words(text, start, end):
                if not self._unspelled.isdisjoint(unicodedata.normalize("NFC", text[low:high])):
                    yield low, high

    def unread_share(self, text: str) -> float:
        """The share of a text's letters that are in words with a letter that the model has no piece for."""
        if not self.doubts(text):
            return 0.0
        words = [word for word in units.WORD.findall(unicodedata.normalize("NFC", text)) if units.has_letters(word)]
        return sum(len(word) for word in words if not self._unread.isdisjoint(word)) / (sum(map(len, words)) or 1)

    def doubts(self, text: str) -> bool:
        """Whether a text has any character that the model cannot read or spell."""
        if self._fine.issuperset(text):
            return False
        characters = set(unicodedata.normalize("NFC", text))
        for character in characters - self._fine - self._unread - self._unspelled:
            self._learn(character)
        return not characters <= self._fine

    def cost(self, word: str) -> tuple[int, int]:
        """How many pieces a word takes, and the sum of their ids, which is the higher the rarer they are."""
        bare, ids = self._codec.encode(["a", f"a {word}"])
        unknown = ids.count(self._codec.unknown) - bare.count(self._codec.unknown)
        return len(ids) - len(bare) + unknown * len(word), sum(ids) - sum(bare)

    def _learn(self, character: str) -> None:
        codec, category = self._codec, unicodedata.category(character)
        bare, ids = codec.encode(["a", f"a{character}"])
        unknown = ids.count(codec.unknown) > bare.count(codec.unknown)
        in_bytes = not character.isascii() and self._bytes(ids) > self._bytes(bare)
        # A tokenizer may turn ² into 2, and a model may read a symbol that it cannot write.
        symbol = category[0] == "S" or category == "No"
        altered = symbol and codec.decode(codec.encode_target([character])[0]) != character
        # Bytes can spell anything, but a model has seen too few to copy them. What is of its own language is left to
        # it all the same, since a copy is no translation: punctuation, a rare syllable, or a known letter's capital.
        foreign = in_bytes and category[0] == "L" and self._is_foreign(character, bare)
        unspelled = (unknown and not self._is_rare_letter(character)) or altered or (in_bytes and (symbol or foreign))
        unspelled &= not (character.isspace() or category == "Cf" or character in "’´")  # These are parts of words.
        if unspelled:
            self._unspelled.add(character)
        if unknown or in_bytes:
            self._unread.add(character)
        elif not unspelled:
            self._fine.add(character)

    def _is_foreign(self, letter: str, bare: list[int]) -> bool:
        """Whether the vocabulary lacks a letter in both of its cases or, if it has none, lacks its whole script."""
        if letter.lower() != letter.upper():
            return self._bytes(self._codec.encode([f"a{letter.lower()}"])[0]) > self._bytes(bare)
        return _script(letter) not in self._scripts

    def _is_rare_letter(self, character: str) -> bool:
        """Whether this is a letter of the source's own script, where that has no case: NLLB lacks 鸡, for one.

        A rare letter of a script with case is most often in a name, which is better copied.
        """
        if unicodedata.category(character) not in ("Lo", "Lm", "Mn", "Mc"):
            return False
        if not (script := languages.script(self._codec.language)):
            return _script(character) in self._scripts
        try:
            return any(regex.match(rf"\p{{scx={code}}}", character) for code in _MIXTURES.get(script, [script]))
        except regex.error:  # ISO 15924 has more scripts than Unicode.
            return False

    @cached_property
    def _scripts(self) -> set[str]:
        return set(map(_script, set("".join(self._pieces))))

    def _bytes(self, ids: list[int]) -> int:
        return sum(piece.startswith(_PIECE_OF_BYTE) for piece in self._codec.source_pieces(ids))


def _script(character: str) -> str:
    """The first word of a character's name in Unicode, such as HANGUL, CJK or THAI."""
    return unicodedata.name(character, "").partition(" ")[0]

"""Sentences in capitals. A model has seen too few, so it reads them in ordinary case, and its answer is raised.

Which case is ordinary for a word is what the model's own vocabulary says: it spells london dearly, and London cheaply.
"""

import unicodedata
from collections.abc import Callable

import regex

from zoo.text import languages

Cost = Callable[[str], tuple[int, int]]
"""What a word costs a model: the number of its pieces, and then how rare they are."""

_WORD = regex.compile(r"(?<![\w'’])\p{L}[\p{L}\p{M}]*+(?:['’]\p{L}++)*+(?![\w(])")  # Not SUM(A1).
# A word in ordinary case that is no unit, as kg is in 5 kg, or a letter of a script without case.
_ORDINARY = regex.compile(r"(?<![\w'’/])(?!(?<=\d )\p{L}{1,3}\b)\p{Lu}?\p{Ll}++(?!\w)|\p{Lo}")
_DOTTED_I = ("tr", "az")


def usual_case(word: str, cost: Cost, language: str | None = None) -> str:
    """A word in the case that costs least, which has the same length: NASA, London or door."""
    lower = (word.replace("I", "ı") if languages.primary(language) in _DOTTED_I else word).replace("İ", "i").lower()
    return min((lower, word[0] + lower[1:], word), key=cost) if word[0].isupper() else word


def lowered(text: str, cost: Cost) -> str:
    """A text without the capitals that only a title or a sentence's start gives its words. Names keep theirs."""
    return _WORD.sub(lambda word: usual_case(word[0], cost) if word[0].istitle() else word[0], text)


def recased(typed: str, prose: str, cost: Cost, language: str | None) -> str:
    """A sentence in ordinary case if it is in capitals, and otherwise nothing. An acronym on its own is not.

    `prose` is the sentence with spaces in place of what is to be kept as it is.
    """
    if _ORDINARY.search(prose):
        return ""
    words = [word for word in _WORD.finditer(prose) if word[0].isupper()]
    letters, long_words = list(typed), [word[0] for word in words if len(word[0]) > 1]
    if all(cost(word)[0] <= cost(usual_case(word, cost, language))[0] for word in long_words) and len(long_words) < 3:
        return ""
    for word in words:
        usual = usual_case(word[0], cost, language)
        opens = word is words[0] and not any(map(str.isalnum, typed[: word.start()]))
        letters[word.start() : word.end()] = word[0][0] + usual[1:] if opens else usual
    return "".join(letters)


def raised(text: str, source: str, language: str | None) -> str:
    """A translation in capitals, but for the words that its `source` has in another case, such as kg."""
    code, kept = languages.primary(language), {word for word in regex.findall(r"\p{L}+", source) if not word.isupper()}

    def upper(match: regex.Match[str]) -> str:
        word = match[0].replace("i", "İ") if code in _DOTTED_I else match[0]
        word = unicodedata.normalize("NFD", word).replace("\u0301", "") if code == "el" else word  # No accents.
        return match[0] if match[0] in kept else unicodedata.normalize("NFC", word.upper())

    return regex.sub(r"\p{L}+", upper, text)

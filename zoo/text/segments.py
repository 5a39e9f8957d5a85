"""Cutting a line into what a model can translate, and joining the translations."""

import re
from collections.abc import Callable, Iterable

import sentencex

from zoo.text.languages import primary, sentence_gap

_GAPS = (re.compile(r"[,;:.!?] |[、，；。]"), re.compile(" "))  # Where to cut, best first.


def sentences(line: str, language: str | None) -> list[str]:
    """A normalized line's sentences, which together hold all of its text."""
    found = [sentence.strip() for sentence in sentencex.segment(primary(language) or "en", line)]
    whole = "".join(found).replace(" ", "") == line.replace(" ", "")
    return [sentence for sentence in found if sentence] if whole else [line]


def parts(sentence: str, fits: Callable[[str], bool]) -> list[str]:
    """Halve a sentence, at a clause or a word if one ends near the middle, until every part fits."""
    if len(sentence) < 2 or fits(sentence):
        return [sentence]
    middle = len(sentence) // 2
    near = ([gap.end() for gap in gaps.finditer(sentence, middle // 2, middle + middle // 2)] for gaps in _GAPS)
    cut = min(next(filter(None, near), [middle]), key=lambda place: abs(place - middle))
    return [part for half in (sentence[:cut].strip(), sentence[cut:].strip()) if half for part in parts(half, fits)]


def join(translations: Iterable[str], language: str | None) -> str:
    """Sentences as one text, with what the language puts between them."""
    return sentence_gap(language).join(translations)

"""Telling a text's language, with langid.py's model, which is loaded on first use."""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

from zoo.text.languages import primary
from zoo.text.units import has_letters

_SAMPLE = 1000  # Characters. More would take longer and say the same.
_SURE, _RULED_OUT = 0.9, 0.001
_ENGLISH = 0.05  # How much English counts for each language on offer. Among a hundred, some fit `Hello` better.
_NONE = "zxx"  # No language, such as code.


class Guess(NamedTuple):
    language: str
    probability: float


def detectable() -> list[str]:
    """The codes of the languages that can be detected."""
    return sorted({code for code, _ in _ranked("")} - {_NONE})


def guess(text: str, expected: Sequence[str]) -> Guess:
    """The likeliest of the `expected` languages, given by their primary codes, unless the text is surely another.

    A few words fit many languages, so the expected ones get the benefit of the doubt, and among many English does.
    A text with no letters is given the first of them.
    """
    if not has_letters(text := text.strip()[:_SAMPLE]):
        return Guess(expected[0], 0.0)
    ranked = _ranked(text)
    fitting = [candidate for candidate in ranked if candidate.language in expected] or ranked
    if ranked[0].probability > _SURE and sum(share for _, share in fitting) < _RULED_OUT and ranked[0][0] != _NONE:
        return ranked[0]
    english = max(1, _ENGLISH * len(fitting))
    weighed = [(code, share * (english if code == "en" else 1)) for code, share in fitting]
    (best, most), total = max(weighed, key=lambda candidate: candidate[1]), sum(share for _, share in weighed)
    return Guess(best, most / total if total else 0.0)


def _ranked(text: str) -> list[Guess]:
    return [Guess(primary(label), share) for label, share in _identifier().rank(text)]


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)

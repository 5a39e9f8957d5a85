"""Telling a text's language, with langid.py's model."""

from collections.abc import Sequence
from typing import NamedTuple

from py3langid.langid import MODEL_FILE, LanguageIdentifier

from zoo.text.languages import primary
from zoo.text.units import has_letters

_SAMPLE = 1000  # Characters. More would take longer and say the same.
_SURE, _RULED_OUT = 0.9, 0.001
_ENGLISH = 0.05  # How much English counts for each language on offer. Among a hundred, some fit `Hello` better.


class Guess(NamedTuple):
    language: str
    probability: float


class Detector:
    def __init__(self) -> None:
        self._identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
        self._codes = {label: primary(label) for label, _ in self._identifier.rank("")}
        self.languages = sorted(set(self._codes.values()) - {"zxx"})

    def guess(self, text: str, expected: Sequence[str]) -> Guess:
        """The likeliest of the `expected` languages, given by their primary codes, unless the text is surely another.

        A few words fit many languages, so the expected ones get the benefit of the doubt, and among many English does.
        A text with no letters is given the first of them.
        """
        if not has_letters(text := text.strip()[:_SAMPLE]):
            return Guess(expected[0], 0.0)
        ranked = [(self._codes[label], share) for label, share in self._identifier.rank(text)]
        fitting = [each for each in ranked if each[0] in expected] or ranked
        share = sum(share for _, share in fitting)
        if ranked[0][1] > _SURE and share < _RULED_OUT and ranked[0][0] != "zxx":  # zxx is no language, such as code.
            return Guess(*ranked[0])
        english = max(1, _ENGLISH * len(fitting))
        weighed = [(code, share * (english if code == "en" else 1)) for code, share in fitting]
        (best, most), total = max(weighed, key=lambda each: each[1]), sum(share for _, share in weighed)
        return Guess(best, most / total if total else 0.0)

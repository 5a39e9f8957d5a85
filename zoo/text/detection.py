"""Telling a text's language: first by its script, and among that script's languages with langid.py's model.

`guess` is the one rule by which commands, Python and the server settle on a language.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cache
from typing import Any, NamedTuple

import regex

from zoo.text import common_words, languages
from zoo.text.spans import Protection

LONGEST = 4000
"""How many characters of a text are looked at. More would take longer and say the same."""
_SURE, _LIKELY, _TELLING = 0.9, 0.6, 0.35  # Probabilities.
_FEW_WORDS = 8  # With more, the only doubt is between close relatives, such as Croatian and Bosnian.
_ENGLISH, _PLAUSIBLE, _ALL_COMMON = 3.0, 20.0, 200.0  # Odds.
_INITIALS = "[a-z]{1,2}"  # As likely a word's first letters as another language's word: "D" is no French yet.
_SPREAD = 50  # Texts of which a sample is made.
_FEW_LETTERS, _MANY_WORDS, _USUAL_COMMON = 30, 20, 0.15  # Prose has about twice this share of common words.
# How much a language counts beforehand. A few words fit many, and among 140 languages some fit `Hello` best by chance.
_PRIORS = {"en": 20.0} | dict.fromkeys(["de", "es", "fr", "hi", "id", "it", "nl", "pt", "ru"], 5.0)
_PRIORS |= dict.fromkeys(["ar", "cs", "fa", "hr", "pl", "sv", "tr", "uk", "vi"], 3.0)
_PRIORS |= dict.fromkeys(["an", "br", "fo", "fy", "la", "lb", "nn", "oc", "sa", "se", "vo", "wa"], 0.02)
_DIALECT, _EXPECTED = 0.02, 1000.0  # A dialect's label has three letters.
_OWN_LANGUAGE = {"Hang": "ko", "Hira": "ja", "Kana": "ja"}
_SCRIPTS = "Latn Hang Hira Kana Hani Cyrl Arab Deva Grek Hebr Thai Beng Taml Telu Gujr Knda Mlym Guru Orya Sinh Geor "
_SCRIPTS += "Armn Ethi Khmr Laoo Mymr Tibt"
_RUNS = regex.compile("".join(rf"(?P<{s}>\p{{sc={s}}}+)|" for s in _SCRIPTS.split()) + r"(?P<other>(?!\p{Zyyy})\p{L})")
_LETTERS_EACH = {"Hang": 2.5, "Hira": 1.5, "Kana": 1.5, "Hani": 3.0}  # One character says as much as several letters.
_OWN_SHARE = 0.25  # Text in another script is full of Latin names and terms, so this much of its own is enough.
_MOSTLY = 0.7
_HAN = {"zh": "gb2312", "zh-Hant": "big5", "ja": "shift_jis"}  # A national encoding lists a language's characters.
_LONGEST_KANJI = 8  # Japanese has no longer text without kana.


class Guess(NamedTuple):
    """A language that a text may be in."""

    language: str
    probability: float

    @property
    def is_sure(self) -> bool:
        return self.probability >= _SURE

    @property
    def is_likely(self) -> bool:
        return self.probability >= _LIKELY


def guess(text: str, expected: Collection[str] = (), target: str | None = None) -> Guess | None:
    """The language to take a text for, with its probability by the text alone. None if no known one has its letters.

    A few words fit many languages. They count as the likeliest of the `expected` ones, such as their folder's or those
    that a model knows, or else as English, unless they point well away from that. English has less of a claim where it
    is the `target`.
    """
    if not (guesses := ranked(text)):
        return None
    best = guesses[0]
    if target and languages.same(best.language, target) and (quoting := _quoting(text)):
        return quoting
    if best.is_sure:
        return best
    odds = 1 / _ENGLISH if languages.primary(target) == "en" else _ENGLISH
    known = [other for other in guesses if other.language in expected]
    usual = max(known, key=lambda other: other.probability * odds ** (other.language == "en"), default=None)
    if usual and (not best.is_likely or usual.probability * _PLAUSIBLE > best.probability):
        return usual
    english = next((other for other in guesses if other.language == "en"), None)
    if english and len(text.split()) <= _FEW_WORDS and best.probability < max(_TELLING, english.probability * odds):
        return english
    return best


def belying(text: str, language: str) -> Guess | None:
    """The language that a text is surely in, if that is not the one that it is said to be in. Most need no model."""
    code, words = languages.primary(language), _words(text := wording(text))
    if sum(map(len, words)) < _FEW_LETTERS:
        return None
    shares = common_words.shares(words)
    own, other = shares.pop(code, 0.0), max(shares.values())
    foreign = other > max(1.5 * own, _USUAL_COMMON) or _script(text) != languages.script(language)
    if not (foreign or (code in common_words.COMMON and own < _USUAL_COMMON / 2 and len(words) >= _MANY_WORDS)):
        return None
    others = (best for best in ranked(text, [code])[:1] if best.is_sure and languages.primary(best.language) != code)
    return next((best for best in others if code in common_words.COMMON or code in detectable()), None)


def detectable() -> list[str]:
    """The codes of the languages that can be detected."""
    return sorted({languages.primary(label) for label in _identifier().labels if languages.script(label)})


def wording(text: str, patterns: tuple[re.Pattern[str], ...] = ()) -> str:
    """The opening of a text without what is in no language: addresses, placeholders, tags, code and `patterns`."""
    text, parts, start = text.strip()[:LONGEST], [], 0
    for span in Protection(patterns=patterns).find(text):
        if not span.branches:
            parts.append(text[start : span.start])
            start = span.end
    return " ".join([*parts, text[start:]])


def openings(texts: Sequence[str]) -> list[str]:
    """As much of some texts as tells their language: the openings of a few, from the first to the last."""
    chosen = texts[:: (len(texts) - 1) // _SPREAD + 1 or 1]
    return [text.strip()[: 8 * LONGEST // len(chosen)] for text in chosen]  # Most of one may be an address or code.


def ranked(text: str, expected: Collection[str] = ()) -> list[Guess]:
    """The languages that a text's script allows, the likeliest first. Empty if no known language has its letters.

    The `expected` ones, given by their primary codes, get the benefit of the doubt.
    """
    script = _script(text := wording(text))
    if script in _OWN_LANGUAGE:
        return [Guess(_OWN_LANGUAGE[script], 1.0)]
    if script == "Hani":
        weights = _of_han(text)
    else:
        in_script = unicodedata.normalize("NFC", text)
        if not (in_script.isascii() and script):
            in_script = _RUNS.sub(lambda run: run[0] if run.lastgroup == script else "", in_script)
        shares = dict(_identifier().rank(in_script)) if script else {}
        weights = defaultdict(float)
        for label, code, prior in _written_in(script) if script else ():
            weights[code] += shares[label] * prior
        words = _words(in_script)
        telling = len(words) <= _FEW_WORDS and not re.fullmatch(_INITIALS, " ".join(words))
        for code, share in common_words.shares(words).items() if telling else ():
            if code in weights:
                weights[code] *= _ALL_COMMON**share
    for code in weights if expected else ():
        weights[code] *= _EXPECTED ** (languages.primary(code) in expected)
    total = sum(weights.values()) or 1
    return [Guess(code, weights[code] / total) for code in sorted(weights, key=weights.__getitem__, reverse=True)]


@cache
def _written_in(script: str) -> list[tuple[str, str, float]]:
    """The model's labels of the languages in a script, each with its code and how much it counts beforehand."""
    return [
        (label, languages.primary(label), _PRIORS.get(label, _DIALECT if len(label) > 2 else 1))
        for label in _identifier().labels
        if languages.script(label) == script or (label, script) == ("sr", "Latn")
    ]


def _quoting(text: str) -> Guess | None:
    """The language of a text that is mostly in Latin letters, if it is sure, whatever names it has in other scripts."""
    letters = regex.findall(r"\p{L}", text := wording(text))
    latin = regex.sub(r"(?!\p{sc=Latn})\p{L}", " ", text)
    share = len(regex.findall(r"\p{L}", latin)) / (len(letters) or 1)
    return next((best for best in ranked(latin)[:1] if best.is_sure), None) if _MOSTLY <= share < 1 else None


def _words(text: str) -> list[str]:
    return regex.findall(r"[\p{L}\p{M}]+", unicodedata.normalize("NFC", text).lower())


def _script(text: str) -> str:
    """The ISO 15924 code of the script that a text is written in. Empty if it has no letters."""
    sizes: dict[str, float] = {}
    for run in _RUNS.finditer(text):
        sizes[run.lastgroup] = sizes.get(run.lastgroup, 0) + len(run[0]) * _LETTERS_EACH.get(run.lastgroup, 1)
    latin = sizes.pop("Latn", 0)
    if not sizes or sum(sizes.values()) < _OWN_SHARE * (latin + sum(sizes.values())):
        return "Latn" * bool(latin)
    if beside := [script for script in _OWN_LANGUAGE if sizes.get(script, 0) > sizes.get("Hani", 0) / 20]:
        sizes[max(beside, key=sizes.__getitem__)] += sizes.pop("Hani", 0)  # Japanese and Korean use Han characters too.
    return max(sizes, key=sizes.__getitem__)


def _of_han(text: str) -> dict[str, float]:
    """How well each language fits a text of Han characters alone: by how few of them its encoding lacks."""
    characters = "".join(regex.findall(r"\p{sc=Hani}", text))
    lacking = {code: characters.encode(encoding, "replace").count(b"?") for code, encoding in _HAN.items()}
    priors = {"zh": 1.0, "zh-Hant": 0.1, "ja": 0.03 * (len(characters) <= _LONGEST_KANJI)}
    return {code: priors[code] * 0.02 ** (count - min(lacking.values())) for code, count in lacking.items()}


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)

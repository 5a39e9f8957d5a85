"""Whether a sentence is like the text that a model was trained on: the measure behind the warning `unfamiliar`.

A word that the training sources held n times has a rarity of log2(64 / (n + 1)), and never less than 0: 6 for a word
that the model never saw. A sentence is unfamiliar if its words' mean rarity is above a limit, which 97% of the
validation lines keep to. Only the source is read, so the verdict costs no pass through the network, and is the same
under every search, batch, precision and language model.
"""

import base64
import math
import unicodedata
import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from zoo.text import units
from zoo.text.languages import primary
from zoo.text.segments import sentence_ranges

_COMMON = 63  # A word that was seen this often is not rare at all.
_RARITY = [math.log2((_COMMON + 1) / (count + 1)) for count in range(_COMMON + 1)]
_STEM = 7  # Only a word's first characters count, so that its inflections are one word. A Hangul syllable is 2 or 3.
_MOST_STEMS = 50_000
_PRIOR = 2  # Common words added to each sentence, since the mean of a few words says little.
_FALSE_ALARMS = 0.03
_LOWEST_LIMIT = 0.5  # One new word among ten common ones is never enough.
_ENTRY = np.dtype([("stem", "<u4"), ("count", "u1")])


@dataclass(frozen=True)
class Familiarity:
    """What a model knows of one source language."""

    counts: Mapping[int, int]
    """How often the training text held each stem, by its hash: a folder that is shared should not list those words."""
    limit: float

    @classmethod
    def fit(cls, counts: Mapping[int, int], validation: Iterable[str], language: str) -> "Familiarity":
        """With these counts from `count_stems`, and the limit that 3% of new lines like `validation` will exceed."""
        commonest = sorted(counts.items(), key=lambda entry: (-entry[1], entry[0]))[:_MOST_STEMS]
        known = cls({stem: min(count, _COMMON) for stem, count in commonest if count > 1}, math.inf)
        rarities = sorted(
            max((known.rarity(line[start:end]) for start, end in sentence_ranges(line, language)), default=0.0)
            for line in validation
        )
        rank = min(math.ceil((1 - _FALSE_ALARMS) * (len(rarities) + 1)), len(rarities))
        return replace(known, limit=max(math.ceil(1000 * rarities[rank - 1]) / 1000, _LOWEST_LIMIT))

    def rarity(self, sentence: str) -> float:
        """The mean rarity of a sentence's words, from 0 to 6. Numbers and punctuation do not count."""
        rarities = [_RARITY[self.counts.get(stem, 0)] for stem in map(_stem, units.split(sentence)) if stem]
        return sum(rarities) / (len(rarities) + _PRIOR)

    def rare_words(self, sentence: str) -> list[str]:
        """A sentence's words that are not common, the rarest first."""
        counts = {word: self.counts.get(stem, 0) for word in units.split(sentence) if (stem := _stem(word))}
        return sorted((word for word in counts if counts[word] < _COMMON), key=counts.__getitem__)


Familiarities = Mapping[str, Familiarity]
"""One for each source language, by its primary code."""


def count_stems(sentences: Iterable[str]) -> Counter[int]:
    """How often each stem occurs, by its hash."""
    stems = Counter(_stem(word) for sentence in sentences for word in units.split(sentence))
    del stems[0]
    return stems


def for_sources(by_language: Familiarities, sources: Collection[str]) -> list[Familiarity]:
    """The familiarity of each language that a text may be in, or an empty list if one of them has none."""
    codes = sorted(set(map(primary, sources)))
    return [by_language[code] for code in codes] if by_language.keys() >= {*codes} else []


def unfamiliar_words(judges: Sequence[Familiarity], sentence: str) -> list[str]:
    """If all the `judges` find a sentence unfamiliar, its rare words, the rarest first. Otherwise an empty list."""
    if not judges or any(judge.rarity(sentence) <= judge.limit for judge in judges):
        return []
    return min(judges, key=lambda judge: judge.rarity(sentence)).rare_words(sentence)


def to_json(by_language: Familiarities) -> dict[str, Any]:
    """Each language's `limit`, and its `counts` in Base64: a little-endian CRC-32 and a byte for each stem."""
    return {
        language: {"limit": known.limit, "counts": base64.b64encode(entries.tobytes()).decode()}
        for language, known in sorted(by_language.items())
        for entries in [np.array(sorted(known.counts.items()), _ENTRY)]
    }


def from_json(section: Mapping[str, Any]) -> Familiarities:
    """The inverse of `to_json`."""
    by_language = {}
    for language, saved in section.items():
        entries = np.frombuffer(base64.b64decode(saved["counts"]), _ENTRY)
        counts = dict(zip(entries["stem"].tolist(), entries["count"].clip(max=_COMMON).tolist(), strict=True))
        by_language[language] = Familiarity(counts, float(saved["limit"]))
    return by_language


@lru_cache(1 << 15)
def _stem(word: str) -> int:
    """The hash of a word's start in lower case, or 0 for a number or a punctuation mark."""
    return zlib.crc32(unicodedata.normalize("NFD", word.casefold())[:_STEM].encode()) if word[0].isalpha() else 0

"""Sentence segmentation: splitting a line into what a model can translate."""

import re

import sentencex

from zoo.text.languages import primary
from zoo.text.units import words

_GAPS = (re.compile(r"[,;:.!?] |[、，；。]"), re.compile(" "))  # Where to cut, best first.
_CLOSING = "\"'”’»」』)）\\]"
_CLAUSE_END = re.compile(rf"[,;:.!?][{_CLOSING}]? | [-–—] |[、，；。]")
_SHORTEST_CLAUSE = 3  # In words.
_DOTTED_ORDINALS = re.findall(r"\w+", "bs cs da de et fi hr hu is lv nb nn pl sk sl sr tr")

# The cuts that sentencex makes and should not: the languages (None for all), what stands before, and what after.
_NO_END = [
    (languages, re.compile(f"(?:{before})$"), re.compile(after))
    for languages, before, after in (
        (None, r"\b(?:Mrs?|Ms|Mmes?|Mlles?|Mgr|Dra?|Prof|Sra?|St|MRS?|DR|PROF)\.", r"\w"),
        (None, r"\b\d{1,4}\.", r"\d{1,2}\.(?!\d)"),  # 2024. 3. 5.
        (None, rf"[{_CLOSING}]", r"[a-zß-öø-ÿа-я]"),  # "¿Vienes?" preguntó.
        (_DOTTED_ORDINALS, r"\b\d{1,4}\.", r"[^\W\dA-ZÀ-ÞČĐİŁŘŚŠŞŽŻ]"),
        ({"de"}, r"(?i:\b(?:d(?:as|e[mnrs]|ie)|[ai]m|zu[mr]|vom|beim|ins|(?:sein|ihr|jed)\w{0,2})) \d{1,3}\.", r"\w"),
        (None, r"[\w.] \d{1,2}\.|\b\d{4}\.", r"\(?[가-힣]"),  # A Korean sentence ends with a verb, not a number.
        (None, r"\d\. ?\d{1,2}\.", r"\(?[가-힣]|[~∼–] ?\d|\d\d?:\d\d"),  # A date's weekday, last day or hour.
        (None, "", r"[\"'”’]? ?이?(?:라고|라며|라면서|라는)(?![가-힣]{2})"),  # The particles that follow a quotation.
        (None, rf"[{_CLOSING}]", r"(?:하고|하며|하면서|하는|하니|이?란|고|며|[은는을를]|처럼)(?![가-힣])"),
        (None, "", r"[\"'”’] ?(?:하고|하며|하면서)(?![가-힣])"),
        (None, rf"[{_CLOSING}]", "と(?!ころ|ても|にかく)|って|など|[をがのに]|は(?!い|じめ)"),
        (None, "[？！?!]", "と(?:[言思聞尋叫答書]|い[うっいわ])|って"),
    )
]
_INITIAL = re.compile(r"(?<![\w°'’])[^\W\d]\.$")
_STRANDED = re.compile(r"(?<=\S) [“‘「『(\"]$")


def sentence_ranges(text: str, language: str | None) -> list[tuple[int, int]]:
    """Where each sentence starts and ends in a text whose white space is all spaces. Only spaces are left out."""
    code = primary(language) or "en"
    ranges: list[tuple[int, int]] = []
    end = 0
    for sentence in filter(None, map(str.strip, sentencex.segment(code, text))):
        start = text.find(sentence, end)
        if start < 0 or text[end:start].strip():
            break
        end = start + len(sentence)
        if ranges:
            first, last = ranges[-1]
            before = text[max(first, last - 40) : last]
            if _continues(before, sentence, code):
                start = ranges.pop()[0]
            elif _STRANDED.search(before) and (before[-1] != '"' or len(re.findall('["“”]', text[:last])) % 2):
                ranges[-1], start = (first, first + len(text[first : last - 1].rstrip())), last - 1
        ranges.append((start, end))
    if rest := text[end:].strip():  # sentencex left something out.
        ranges.append((ranges.pop()[0] if ranges else text.index(rest), len(text.rstrip())))
    return ranges


def halfway(sentence: str) -> int:
    """Where to cut a sentence that is too long in two: after a clause or a word, if one ends near the middle."""
    middle = len(sentence) // 2
    near = ([gap.end() for gap in gaps.finditer(sentence, middle // 2, middle + middle // 2)] for gaps in _GAPS)
    return min(next(filter(None, near), [middle]), key=lambda place: abs(place - middle))


def clause_ends(sentence: str) -> list[int]:
    """Where a sentence may be cut so that each part is a clause, and no mere item of a list."""
    cuts = [0]
    for gap in _CLAUSE_END.finditer(sentence):
        if min(len(words(sentence, cuts[-1], gap.start())), len(words(sentence, gap.end())) - 1) >= _SHORTEST_CLAUSE:
            cuts.append(gap.end())
    return cuts[1:]


def _continues(before: str, after: str, language: str) -> bool:
    """Whether a sentence goes on across a cut. In doubt it does: a model copes better with two than with a half."""
    if language != "en" and _INITIAL.search(before) and before[-2].isupper():  # sentencex knows English initials.
        return True
    return any(
        (languages is None or language in languages) and opening.match(after) and ending.search(before)
        for languages, ending, opening in _NO_END
    )

"""Quality checks on the text alone: changed numbers, repetition, copies and length. They need no model."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

import regex

from zoo.results import Notice
from zoo.text import amounts, detection, languages, units
from zoo.text.capitals import Cost, usual_case
from zoo.text.invariants import NUMBER, ascii_digits, numbers
from zoo.text.spans import Protected

_DIGIT = re.compile(r"\d")
_MYRIADS = re.compile(r"\d ?(?:[만억조천백万萬億亿千百]|[mb]ill|thousand|lakh|crore)")  # 30,000 is 3만.
_AFTERNOON = re.compile(r"(?<![\d.:])\d\d?(?=(?:[:.]\d\d)? ?(?:[pP]\.?[mM]\b))|(?<=오후 )\d\d?")  # 3 pm is 15 Uhr.
_FEW = 6  # Words, among which one changed mark would hide that they are the source's.
_SPELLED = 12  # A number up to this may be written as a word, and be a month's name.
_PHRASE, _LONGEST_WORD = 14, 30  # In characters.
_REPEAT = re.compile(rf"(.{{2,{_PHRASE}}}?)\1{{2,}}|(.{{{_PHRASE},100}}?)\2+")
_LETTERS = re.compile(r"[^\W\d_]+")
_NO_WORD = re.compile(r"(?<!\S)(?:[\d.,]+ [a-z]{1,2}\b|\S*(?:[\d@/\\_]|\w\.\w)\S*)")  # 5 kg, a mask or an address.
_DENSE = regex.compile(r"[\p{Hani}\p{Hira}\p{Kana}ー가-힣]")  # Each says as much as two or three letters.
_LANGUAGE_TAG = re.compile(r"<2[A-Za-z]{2,3}(?:[_-]\w+)?>|>>[A-Za-z]{2,3}(?:[_-]\w+)?<<")
_SLACK = 12  # Characters by which lengths may differ, whatever their ratio.


def of_source(text: str) -> Iterator[Notice]:
    """The warnings about a line before it is translated."""
    if "<" in text and (tag := _LANGUAGE_TAG.search(text)):
        yield Notice("language-tag", f"{tag[0]} is read as text, and does not choose the target language.", (tag[0],))


def of_language(sample: str, source: str | None, name: str) -> Iterator[Notice]:
    """The warning about a whole file, with this `sample` of its text, that is translated from the language `source`."""
    is_one = source and languages.is_language(source) and not languages.is_family(source)
    if source and is_one and (guess := detection.belying(sample, source)):
        real, taken = (languages.english_name(languages.primary(tag)) for tag in (guess.language, source))
        mend = "Check the language and the model."
        yield Notice("language", f"{name} seems to be in {real}, but is translated as {taken}. {mend}")


def of_words(unfamiliar: list[str]) -> Iterator[Notice]:
    """The warning about a sentence for which an engine gave these `unfamiliar_words`."""
    if unfamiliar:
        words = tuple(word[:_LONGEST_WORD] for word in unfamiliar[:3])
        quoted = ", ".join(f"'{word}'" for word in words)
        message = f"The text is unlike what the model was trained on, which seldom had {quoted}."
        yield Notice("unfamiliar", message, words)


def of_runs(text: str, runs: Sequence[Protected]) -> Iterator[Notice]:
    """The warning about those of a line's runs that have letters, and so might have been worth translating."""
    if size := sum(end - start for start, end, *_ in runs if units.has_letters(text[start:end])):
        yield Notice("untranslated", f"{size:,} characters were copied, since they are one word or only repeat.")


def of_pair(
    source: str, translation: str, translates: bool = True, cost: Cost | None = None, kept: Sequence[str] = ()
) -> Iterator[Notice]:
    """The warnings about a sentence and its translation.

    A model that `translates` should not copy its source, but for what is `kept`. With a vocabulary's `cost`, a
    capitalized word is told from a name.
    """
    source_words, words = source.split(), translation.split()
    if _DIGIT.search(source + translation) and (
        notice := _changed_number(source, translation) or _changed_currency(source, translation)
    ):
        yield notice
    if (phrase := _repeated(translation, words)) and not _repeated(source, source_words):
        yield Notice("repetition", f"'{phrase}' is repeated.", (phrase,))
    alike = len(words) < _FEW or 2 * len(set(words).intersection(source_words)) > len(words)
    if translates and alike and _is_copy(source, translation, cost, kept):
        yield Notice("untranslated", "A sentence was left untranslated.")
    given, written = _length(source), _length(translation)
    if written < given / 2 - _SLACK / 2:
        yield Notice("short", f"The translation is only {written / given:.0%} as long as its source.")
    elif written > given * 2 + _SLACK:
        yield Notice("long", f"The translation is {written / given:.1f} times as long as its source.")


def _changed_number(source: str, translation: str) -> Notice | None:
    if _AFTERNOON.search(source + " " + translation) and numbers(source) != numbers(translation):
        source, translation = (
            _AFTERNOON.sub(lambda time: str(int(time[0]) % 12 + 12), t) for t in (source, translation)
        )
    given, written = ([number[0] for number in NUMBER.finditer(text)] for text in (source, translation))
    if given == written:
        return None
    rounded = bool(_MYRIADS.search(source) or _MYRIADS.search(translation))
    lost, new = _absent(given, written, rounded), _absent(written, given, rounded)
    if lost and new:
        return Notice("number", f"The number {lost[0]} is missing, and {new[0]} is new.", (lost[0], new[0]))
    if large := [number for number in lost if not _may_be_spelled(number)]:
        return Notice("number", f"The number {large[0]} is missing.", (large[0],))
    # Round numbers are spelled out too, but a model that writes words for digits is rarer than the reverse.
    large = [number for number in new if not _may_be_spelled(number.rstrip("0") or "0")]
    return Notice("number", f"The number {large[0]} is not in the source.", (large[0],)) if large else None


def _changed_currency(source: str, translation: str) -> Notice | None:
    given = [amount for amount in amounts.find(source) if amount.digits]
    for written in amounts.find(translation) if given else ():
        currencies = [amount.currency for amount in given if amount.digits == written.digits]
        if currencies and written.currency not in currencies:
            amount = translation[written.start : written.end]
            return Notice("number", f"The amount {amount} has another currency in the source.", (amount,))
    return None


def _absent(given: list[str], others: list[str], rounded: bool) -> list[str]:
    """The `given` numbers that the `others` hold in no language's notation: 1,000.5 is 1 000,5, and 3.10. is 10/3."""

    def forms(number: str) -> tuple[str, set[str]]:
        groups = [ascii_digits(group) for group in re.split(r"\D", number)]
        trim = str.strip if rounded else str.lstrip
        return trim("".join(groups), "0"), {trim(group, "0") for group in groups}

    known = [forms(number) for number in others]
    wholes, groups = {whole for whole, _ in known}, {""}.union(*(parts for _, parts in known))
    checked = ((number, *forms(number)) for number in given)
    return [number for number, whole, parts in checked if whole not in wholes and not parts <= groups]


def _may_be_spelled(number: str) -> bool:
    return len(number) < 3 and number.isdigit() and int(number) <= _SPELLED


def _repeated(text: str, words: list[str]) -> str | None:
    """A word that comes three times in a row, or a phrase that comes twice. `words` are the text's, split at spaces."""
    if max(map(len, words), default=0) > _LONGEST_WORD:  # A script without spaces, or a loop inside a word.
        phrases = (match[1] or match[2] for match in _REPEAT.finditer(text[:2000] + " "))
        return next((phrase.strip() for phrase in phrases if units.has_letters(phrase)), None)
    if len(set(words)) > len(words) - 2:
        return None
    words, seen = text.rstrip(".!?").split(), dict[tuple[str, str], int]()
    for here, pair in enumerate(pairwise(words)):
        if pair in seen:
            phrase = words[seen[pair] : here]
            more = phrase * (1 if len(" ".join(phrase)) >= _PHRASE else 2)
            if words[here : here + len(more)] == more and units.has_letters("".join(phrase)):
                return " ".join(phrase)
        seen[pair] = here
    return None


def _is_copy(source: str, translation: str, cost: Cost | None, kept: Sequence[str]) -> bool:
    """Whether a translation has its source's words and no others, or nearly so if it is long. Names do not count."""
    for text in kept:
        source, translation = source.replace(text, " "), translation.replace(text, " ")
    given, written = (_LETTERS.findall(_NO_WORD.sub(" ", text)) for text in (source, translation))
    common = [word for word in written if len(word) > 1 and not word[0].isupper()]
    if _length("".join(common)) > 5 and sum(map(set(given).__contains__, common)) >= 0.9 * len(common):
        return True
    if [word.lower() for word in given] != [word.lower() for word in written]:
        return False
    words = [word for word in given if _length(word) > 1 and not word.isupper()]
    usual = [usual_case(word, cost) if cost else word for word in words]
    # A rare name may cost less in lower case by chance, so one word must surely be no name.
    sure = any(not word[0].isupper() or (cost and cost(word.lower())[0] == 1) for word in words)
    return sure and 2 * sum(not word[0].isupper() for word in usual) >= len(words)


def _length(text: str) -> float:
    return len(text) if text.isascii() else len(text) + 1.5 * len(_DENSE.findall(text))

"""A text without what may differ between exact matches, and an entry's translation with another text's values.

    Delete <b>3</b> files from {disk}?        text   Delete 3 files from {disk}?
                                              slots  3, {disk}
                                              tags   <b> at 7, </b> at 8

Two texts with one `key` differ only in their slots, their tags and their spacing.
"""

import html
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from babel import UnknownLocaleError
from babel.numbers import get_decimal_symbol, get_group_symbol

from zoo.text import languages, units
from zoo.text.inline import WORD
from zoo.text.invariants import NUMBER, numbers
from zoo.text.spans import TAG, Protection

OPAQUE = re.compile(rf"{TAG.pattern}|{WORD}|\[…\]|[ ]*[\n\t][\n\t ]*")
"""What a key leaves out: a tag, something without text such as a picture, or a break."""
_BREAK = re.compile(r"\s|<(?:br|lb)\b", re.IGNORECASE)
_ENTITY = re.compile(r"&(?:amp|lt|gt|quot|apos|nbsp|#\d{1,7}|#x[0-9A-Fa-f]{1,6});")
_NUMBER, _PLACEHOLDER = "\ufdd2", "\ufdd3"  # They are no characters, so no text holds them.
_LOOSE = re.compile(rf" (?:(?![\w{_NUMBER}{_PLACEHOLDER}])|(?<![\w{_NUMBER}{_PLACEHOLDER}] ))")
_DIGIT, _SEPARATOR = re.compile(r"\d"), re.compile(r"\D")
_GROUPED = re.compile(r"[1-9]\d{0,2}(,\d{3})+(\.\d+)?|[1-9]\d{0,2}(\.\d{3})+,\d+")
_SYLLABLE = re.compile("(?=[가-힣])")


class Slot(NamedTuple):
    """A number or a placeholder in a template's text."""

    start: int
    end: int
    is_number: bool


class Tag(NamedTuple):
    """What was left out at an offset of a template's text. A break leaves a space there."""

    at: int
    source: str

    @property
    def is_break(self) -> bool:
        return bool(_BREAK.match(self.source))


class Template:
    """A text's slots and tags."""

    __slots__ = ("slots", "tags", "text")

    def __init__(self, typed: str) -> None:
        self.text, self.tags, done = "", list[Tag](), 0
        for match in OPAQUE.finditer(typed):
            self.text += typed[done : match.start()]
            self.tags.append(tag := Tag(len(self.text), match[0]))
            self.text, done = self.text + " " * tag.is_break, match.end()
        self.text += typed[done:]
        self.slots = list(_slots(self.text))

    @property
    def values(self) -> list[str]:
        """What stands in each slot."""
        return [self.text[start:end] for start, end, _ in self.slots]

    @property
    def key(self) -> str:
        """The text with a sign for each slot, and with spaces only between words."""
        pieces, done = [], 0
        for start, end, is_number in self.slots:
            pieces += [self.text[done:start], _NUMBER if is_number else _PLACEHOLDER]
            done = end
        return _LOOSE.sub("", " ".join(unicodedata.normalize("NFC", "".join(pieces) + self.text[done:]).split()))


def words(key: str) -> list[str]:
    """What similarity is counted in: a key's words and marks, or its characters in Hangul and the unspaced scripts.

    A Korean word would match only with the same particle or ending.
    """
    return units.folded_words(_SYLLABLE.sub(" ", key))


def unescaped(text: str) -> str:
    """A text with the characters that its entities stand for, such as & for &amp;."""
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text) if "&" in text else text


def filled(source: Template, target: str, wanted: Template, language: str | None) -> str | None:
    """The `target` of a source, as that of another with the same key. None if it is not certain where each value goes.

    It is not, if the translator spelled a number out or converted it, or if one value is now two.
    """
    if source.values == wanted.values:
        return target
    hidden = OPAQUE.sub(lambda tag: "\n" * len(tag[0]), target)
    written, changes = defaultdict(list), defaultdict(list)
    for slot in _slots(hidden):
        written[_value(hidden, slot)].append(slot)
    for slot, old, new in zip(source.slots, source.values, wanted.values, strict=True):
        changes[_value(source.text, slot)].append((old, new))
    edits = []
    for (is_number, value), pairs in changes.items():
        if all(old == new for old, new in pairs):
            continue
        places, differ = written[is_number, value], len({new for _, new in pairs}) > 1
        if not places or (differ and (is_number or len(places) != len(pairs))):
            return None
        if is_number and any(other[0] and other not in changes for other in written):
            return None
        for (start, end, _), (old, new) in zip(places, pairs if differ else pairs[:1] * len(places), strict=True):
            edits.append((start, end, _notation(new, old, target[start:end], language) if is_number else new))
    for start, end, new in sorted(edits, reverse=True):
        target = target[:start] + new + target[end:]
    return target


def masked(source: str, target: str) -> tuple[str, str]:
    """An entry as a model would read and write it: with no tags, and with a mask for each placeholder."""
    masks: dict[str, str] = {}

    def shown(template: Template) -> str:
        placeholders = [slot for slot in template.slots if not slot.is_number]
        edges = [0, *(edge for slot in placeholders for edge in slot[:2]), len(template.text)]
        pieces = [template.text[start:end] for start, end in pairwise(edges)]
        pieces[1::2] = [masks.setdefault(value, f"ZX{len(masks) + 1}") for value in pieces[1::2]]
        return " ".join("".join(pieces).split())

    return shown(Template(unescaped(source))), shown(Template(unescaped(target)))


def _slots(text: str) -> Iterator[Slot]:
    """The placeholders, and the numbers between them. An ICU plural has words of its own, so it is no placeholder."""
    done = 0
    for span in [*(span for span in Protection().find(text, runs=False) if span.kind != "choice"), None]:
        end = span.start if span else len(text)
        for number in NUMBER.finditer(text, done, end) if _DIGIT.search(text, done, end) else ():
            parts = re.compile(r"\d+").finditer(text, *number.span()) if number["date"] else [number]
            yield from (Slot(*part.span(), True) for part in parts)
        if span:
            yield Slot(span.start, done := span.end, False)


def _value(text: str, slot: Slot) -> tuple[bool, str]:
    """What a slot holds, in the same form in every language."""
    typed = text[slot.start : slot.end]
    return slot.is_number, numbers(typed)[0] if slot.is_number else typed


def _notation(new: str, old: str, written: str, language: str | None) -> str:
    """A new number, in the notation in which the translator has `written` the old one."""
    if new.isdigit():
        return new.zfill(len(written)) if written.isdigit() and len(written) > len(old) else new
    before, after = _SEPARATOR.findall(old), _SEPARATOR.findall(written)
    marks = dict(zip(before, after, strict=True)) if len(before) == len(after) else {}
    localized = any(mark != shown for mark, shown in marks.items()) and ":" not in marks
    if language and not marks.keys() >= set(used := _SEPARATOR.findall(new)) and (localized or _GROUPED.fullmatch(new)):
        # The entry has no example of one of the marks, and this is no version number, which would stay as it is.
        with suppress(UnknownLocaleError, ValueError):
            code, whole = languages.primary(language), "." not in numbers(new)[0]
            usual = dict.fromkeys(used, get_group_symbol(code)) | (
                {} if whole else {used[-1]: get_decimal_symbol(code)}
            )
            marks = usual | marks
    return _SEPARATOR.sub(lambda mark: marks.get(mark[0], mark[0]), new)

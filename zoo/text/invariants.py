"""What a translation must share with its source, whatever the languages: numbers, tags and protected spans."""

import re
import unicodedata

from zoo.text.spans import kept_texts

_WHOLE = r"\d{1,3}(?:(?P<mark>[.,'’\s])\d{3}(?:(?P=mark)\d{3})*|(?:,\d\d)+,\d{3})(?!\d)|\d+"  # India writes 1,00,000.
NUMBER = re.compile(
    rf"(?P<date>\d+(?:\.\d\d?){{2,}}(?!\d)|\d\d?\.\d\d?\.\d+)|(?P<whole>{_WHOLE})(?:[.,:](?P<part>\d+))?"
)
"""A number in digits, in any language's notation: a dotted date, or a whole number and its decimals or minutes."""


def invariants(line: str) -> list[str]:
    """A line's tags, placeholders, addresses, code and emoji as they are typed, and then its `numbers`."""
    spans, rest = kept_texts(line), []
    for span in spans:
        before, _, line = line.partition(span)
        rest.append(before)
    return [*spans, *numbers("\n\n".join([*rest, line]))]


def numbers(text: str) -> list[str]:
    """The numbers that a text writes in digits, in one spelling: `1234.5` for 1,234.5, 1.234,5 and 1 234,5 alike.

    A date gives each of its parts, since languages order them differently.
    """
    spelled = []
    for match in NUMBER.finditer(text):
        wholes = match["date"].split(".") if match["date"] else [match["whole"]]
        part = f".{ascii_digits(match['part'])}" if match["part"] else ""
        spelled += [(ascii_digits(whole).lstrip("0") or "0") + part for whole in wholes]
    return spelled


def ascii_digits(text: str) -> str:
    """The digits of a text, of any script, in ASCII."""
    return "".join(str(unicodedata.decimal(character, "")) for character in text)

"""Amounts of money, in whatever way a language writes them: €12 is 12 € and 12 Euro, and it is not £12."""

from collections.abc import Iterator
from typing import NamedTuple

import regex

from zoo.text.invariants import NUMBER, ascii_digits

_CODES = "EUR USD GBP JPY KRW INR CHF CNY CAD AUD NZD HKD SGD SEK NOK DKK PLN CZK HUF RON BRL MXN RUB ZAR"
_SIGN = rf"(?<![A-Za-z])(?:[A-Z]{{1,3}}\p{{Sc}}|(?:{'|'.join(_CODES.split())})(?![A-Za-z]))|\p{{Sc}}"
# The currencies that models put in each other's place: the signs of each, and its names in the usual languages.
_CURRENCIES = {
    "EUR": ("€", "euros?|евро|유로|ユーロ|欧元"),
    "USD": ("$ US$", r"(?:US[- ])?d[oó]ll?ar\w{0,2}|доллар\w{0,2}|달러|ドル|美元"),
    "GBP": ("£", r"pounds?|pfund|livres?|libras?|sterlin[ae]|lire|фунт\w{0,2}|파운드|ポンド|英镑"),
    "JPY": ("¥ ￥", r"yen(?:e?s)?|иен\w?|엔|円|日元"),
    "KRW": ("₩ ￦", "wons?|원|ウォン|韩元"),
    "INR": ("₹", "rupees?|rupien?|roupies?|rupias?|루피"),
}
_OF_SIGN = {sign: code for code, (signs, _) in _CURRENCIES.items() for sign in signs.split()}
_NAMES = "|".join(f"(?P<{code}>{names})" for code, (_, names) in _CURRENCIES.items())
_CURRENCY = regex.compile(rf"(?P<sign>{_SIGN})|(?<!\p{{L}})(?i:{_NAMES})(?!\p{{Ll}})")
_AFTER = regex.compile(rf"\s?(?P<number>{NUMBER.pattern})")
_BEFORE = regex.compile(
    rf"(?<!\d)(?P<number>{NUMBER.pattern})(?P<scale>\s?[MmBb]\p{{L}}{{0,9}}\.?(?: de| d['’])?)?\s?$"
)
_REACH = 50  # Characters before a currency in which its number starts.


class Amount(NamedTuple):
    """A currency at `text[start:end]`, with its number if it has one."""

    start: int
    end: int
    currency: str
    digits: str
    """Those of the number, without its separators. Empty for a currency on its own."""
    has_words: bool
    """Whether there is something to translate in it, as there is in 5 pounds and in 5 million €."""


def find(text: str, start: int = 0, end: int | None = None) -> Iterator[Amount]:
    """Each currency in a stretch of text. A sign belongs to the number after it, or else to the one before it."""
    for match in _CURRENCY.finditer(text, start, end):
        sign, (low, high), scale = match["sign"], match.span(), None
        if number := sign and _AFTER.match(text, high, end):
            high = number.end()
        elif number := _BEFORE.search(text, max(start, low - _REACH), low):
            low, scale = number.start(), number["scale"]
        digits = ascii_digits(regex.sub(r"[.,]0{1,2}$|(?<=[.,]\d)0$", "", number["number"])) if number else ""
        yield Amount(low, high, _OF_SIGN.get(sign, sign) or str(match.lastgroup), digits, bool(scale or not sign))
        start = high


def spaced_alike(amounts: list[str], translation: str) -> str:
    """A translation without the space that a model puts after a sign, where an amount had none: €12 is not € 12."""
    for amount in amounts:
        if typed := regex.match(r"(\D*\p{Sc})(\d+)", amount):
            sign = regex.escape(typed[1])
            translation = regex.sub(rf"(?<!\d\s?)({sign}) (?={typed[2]}(?!\d))", r"\1", translation)
    return translation


def locate(amounts: list[str], translation: str) -> list[tuple[int, int] | None]:
    """Where a translation has each of these amounts, or None. One that is listed twice needs two places."""
    written, places = list(find(translation)) if amounts else [], list[tuple[int, int] | None]()
    for wanted in (next(find(amount)) for amount in amounts):
        same = next((one for one in written if (one.currency, one.digits) == (wanted.currency, wanted.digits)), None)
        places.append(same and (same.start, same.end))
        written = [one for one in written if one is not same]
    return places

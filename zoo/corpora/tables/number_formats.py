"""Excel's number formats: the text that an English spreadsheet shows for a number, a date or a time."""

import datetime
import operator
import re
from decimal import ROUND_HALF_UP, Decimal, localcontext

from babel.dates import format_datetime

_LITERAL = r'"[^"]*"|\\.|_.|\*.|\[[^]]*\]'
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=)\s*(-?\d+(?:\.\d+)?)\]")
_COMPARISONS = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "=": "eq", "<>": "ne"}
_UNUSED = {"0": "0", "#": "", "?": ""}
"""What each placeholder shows where the number has no digit for it. The space of `?` only aligns a column."""


def shown(value: object, pattern: str | None) -> str:
    """A value under its cell's number format: 7 under `000` is `007`."""
    if isinstance(value, bool):
        return str(value).upper()
    sections = re.findall(rf"(?:^|;)((?:{_LITERAL}|[^;])*)", pattern or "General")
    if isinstance(value, int | float):
        return _number(*_section(value, sections[:3]))
    if isinstance(value, datetime.datetime | datetime.time):
        return _moment(value, sections[0])
    if isinstance(value, datetime.timedelta):
        return _duration(value, sections[0])
    return str(value)


def _section(value: float, sections: list[str]) -> tuple[float, str]:
    """The section of a format that a number falls under, after the number as that section takes it."""
    if not any(map(_CONDITION.search, sections)):
        if value < 0 and len(sections) > 1:
            return -value, sections[1]  # It writes its own sign.
        return value, sections[2 if value == 0 and len(sections) > 2 else 0]
    for section in sections:
        test = _CONDITION.search(section)
        if not test or getattr(operator, _COMPARISONS[test[1]])(value, float(test[2])):
            return abs(value) if test and test[1][0] == "<" and float(test[2]) == 0 else value, section
    return value, "General"


def _literal(token: str) -> str:
    """The text that a token of a format shows as it is."""
    if token[0] == "[":  # A colour, a condition, or a currency as in [$€-407].
        return token[2:-1].partition("-")[0] if token[1:2] == "$" else ""
    return {'"': token[1:-1], "\\": token[1:], "_": "", "*": ""}.get(token[0], token)


def _number(value: float, section: str) -> str:
    """A number under one section of a format. Fractions and scientific notation come as plain numbers."""
    general = f"{value:.15g}".upper()
    tokens = re.findall(rf"{_LITERAL}|(?i:General|E[+-])|.", section)
    texts = [general.lstrip("-") if token.lower() in ("general", "@") else _literal(token) for token in tokens]
    places = [at for at, token in enumerate(tokens) if token in _UNUSED]
    if places and ("/" in tokens[places[0] : places[-1] + 2] or {"E+", "E-"} & set(map(str.upper, tokens))):
        return general
    if not places:
        return "-" * (value < 0 and bool(tokens)) + "".join(texts)

    point = tokens.index(".") if "." in tokens else len(tokens)
    before, after = [at for at in places if at < point], [at for at in places if at > point]
    commas = [at for at, token in enumerate(tokens) if token == "," and tokens[at - 1] in (*_UNUSED, ",") and at]
    grouped = bool(before) and any(at < before[-1] for at in commas)
    thousands = sum(at > places[-1] or (bool(before) and before[-1] < at < point) for at in commas)
    with localcontext(rounding=ROUND_HALF_UP):
        number = abs(Decimal(general)).scaleb(2 * tokens.count("%") - 3 * thousands)
        whole, _, fraction = f"{number:.{len(after)}f}".partition(".")
    whole, fraction = whole.lstrip("0"), fraction.rstrip("0")
    sign = "-" * (value < 0 and bool(whole or fraction))

    for at in commas:
        texts[at] = ""
    for order, at in enumerate(after):
        texts[at] = fraction[order : order + 1] or _UNUSED[tokens[at]]
    for order, at in enumerate(reversed(before), 1):  # From the units up. The first placeholder takes all that is left.
        digits = whole if order == len(before) else whole[-1:]
        texts[at], whole = digits or _UNUSED[tokens[at]], whole[:-1]
    if not before:
        texts[point] = whole + "."
    if grouped:
        digits = "".join(texts[at] for at in before)
        texts[before[0] : before[-1] + 1] = [re.sub(r"(?<=\d)(?=(\d{3})+$)", ",", digits)]
    return sign + "".join(texts)


def _duration(value: datetime.timedelta, section: str) -> str:
    """A length of time under a format such as `[h]:mm`, whose unit in brackets does not wrap round."""
    seconds = round(abs(value.total_seconds()))
    texts = ["-" * (value.total_seconds() < 0)]
    for token in re.findall(rf"{_LITERAL}|h+|m+|s+|.", section, re.IGNORECASE):
        if re.fullmatch(r"\[?(h+|m+|s+)\]?", token, re.IGNORECASE):
            field = token.strip("[]").lower()
            count = seconds // {"h": 3600, "m": 60, "s": 1}[field[0]]
            texts.append(f"{count if token[0] == '[' else count % 60:0{len(field)}}")
        else:
            texts.append(_literal(token))
    return "".join(texts)


def _moment(value: datetime.datetime | datetime.time, pattern: str) -> str:
    """A date or time under a format. Excel's `m` is the minute beside hours or seconds, and otherwise the month."""
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(datetime.date(1900, 1, 1), value)
    tokens = re.findall(rf"{_LITERAL}|AM/PM|y+|m+|d+|h+|s+|.", pattern, re.IGNORECASE)
    fields = {place: token.lower() for place, token in enumerate(tokens) if token[0].lower() in "ymdhsa"}
    letters = " " + "".join(field[0] for field in fields.values()) + " "
    texts = [_literal(token) for token in tokens]
    for order, (place, field) in enumerate(fields.items(), 1):
        minute = letters[order - 1] == "h" or letters[order + 1] == "s"
        letter = {"m": "m" if minute else "M", "d": "dE"[len(field) > 2], "h": "Hh"["a" in letters]}.get(field[0])
        texts[place] = format_datetime(
            value, "a" if field[0] == "a" else (letter or field[0]) * len(field), locale="en"
        )
    return "".join(texts)

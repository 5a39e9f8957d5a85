"""Excel workbooks, with each cell as the text that a spreadsheet shows."""

import datetime
import decimal
import re
import warnings
from collections.abc import Iterator
from functools import partial
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import Any

from babel.dates import format_datetime
from babel.numbers import format_decimal
from openpyxl import load_workbook
from openpyxl.utils.escape import unescape

from zoo.corpora.table import HEAD, Row, Sheet, filled
from zoo.errors import ZooError
from zoo.text.lines import open_bytes

_LITERAL = r'"[^"]*"|\\.|_.|\*.|\[[^]]*\]'


def sheets(path: Path) -> list[Sheet]:
    """The sheets that are not hidden."""

    def damaged(error: Exception) -> ZooError:
        return ZooError(f"{path} is not a readable workbook ({error}). Save it again as .xlsx, with no password.")

    def rows(sheet: Any) -> Iterator[Row]:
        sheet.reset_dimensions()  # Some programs write a size that is too small.
        try:
            for number, cells in enumerate(sheet.iter_rows(), 1):
                yield number, [shown(cell.value, cell.number_format) for cell in cells]
        except Exception as error:
            raise damaged(error) from error

    with open_bytes(path) as file:
        content = BytesIO(file.read())
    warnings.filterwarnings("ignore", module="openpyxl")  # They are about styles and extensions, not about the text.
    try:
        book = load_workbook(content, read_only=True, data_only=True)
    except Exception as error:  # openpyxl lets the errors of zip, XML and its own classes through.
        raise damaged(error) from error
    visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    return [Sheet(list(islice(filter(filled, rows(sheet)), HEAD)), partial(rows, sheet)) for sheet in visible]


def shown(value: object, pattern: str | None) -> str:
    """A value under its cell's number format, as an English spreadsheet shows it: 7 under `000` is `007`."""
    if value is None or isinstance(value, str):
        return unescape(value or "")
    if isinstance(value, bool):
        return str(value).upper()
    sections = (pattern or "General").split(";")
    if isinstance(value, int | float):
        if value < 0 and len(sections) > 1:
            return _number(-value, sections[1])
        return _number(value, sections[0])
    if isinstance(value, datetime.datetime | datetime.time):
        return _moment(value, sections[0])
    return str(value)


def _literal(token: str) -> str:
    if token[0] == "[":  # A colour, a condition, or a currency as in [$€-407].
        return token[2:-1].partition("-")[0] if token[1] == "$" else ""
    return {'"': token[1:-1], "\\": token[1:], "_": "", "*": ""}.get(token[0], token)


def _number(value: float, pattern: str) -> str:
    general = f"{value:.15g}".upper()
    tokens = re.findall(rf"{_LITERAL}|General|[#0][#0,]*(?:\.[#0]+)?|.", pattern)
    digits = [token for token in tokens if token[0] in "#0"]
    if "/" in tokens or "E" in tokens or not (digits or "General" in tokens):
        return general
    if len(digits) > 1:  # Groups, as in the telephone number 000-0000.
        figures = iter(f"{round(abs(value)):0{len(''.join(digits))}d}"[::-1])
        groups = ["".join(islice(figures, len(t)))[::-1] if t in digits else _literal(t) for t in tokens[::-1]]
        return "".join(figures)[::-1] + "".join(groups[::-1])
    with decimal.localcontext(rounding=decimal.ROUND_HALF_UP):
        number = abs(decimal.Decimal(general)) * (100 if "%" in tokens else 1)
        text = format_decimal(number, digits[0], locale="en") if digits else general.lstrip("-")
    return "-" * (value < 0) + "".join(text if t in (*digits, "General") else _literal(t) for t in tokens)


def _moment(value: datetime.datetime | datetime.time, pattern: str) -> str:
    """Excel's letters differ from Unicode's, which Babel takes: `m` is the minute beside hours or seconds."""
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

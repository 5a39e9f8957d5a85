"""Which texts a formula's result depends on.

A formula does one of three things with a cell's text. It ignores it, as SUM does. It passes it on, as `=A1` and INDEX
do, and then the translation may take its place. Or it reads it, as a lookup, LEN and `&` do, and then it must stay. A
function that is not listed here is taken to read its arguments.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import chain, cycle
from typing import NamedTuple

from zoo_plugins.formats.identifiers import is_prose

LAST_ROW, LAST_COLUMN = 1_048_576, 16_384


class Area(NamedTuple):
    """A rectangle of cells, on a sheet whose name is in lower case."""

    sheet: str
    top: int = 1
    left: int = 1
    bottom: int = LAST_ROW
    right: int = LAST_COLUMN


UNKNOWN = Area("")
"""Stands for the cells that INDIRECT or OFFSET reach, which only calculating would tell."""

_IGNORING = """ SUM SUMSQ PRODUCT AVERAGE AVERAGEA MEDIAN MODE MIN MAX MINA MAXA LARGE SMALL RANK RANK.EQ COUNT COUNTA
    COUNTBLANK SUBTOTAL AGGREGATE SUMPRODUCT STDEV STDEV.S STDEV.P STDEVP VAR VAR.S VAR.P PERCENTILE QUARTILE CORREL NPV
    IRR ROW ROWS COLUMN COLUMNS ISBLANK ISTEXT ISNONTEXT ISNUMBER ISERROR ISERR ISNA ISFORMULA N TYPE """
# For the first arguments, and then over and over for the rest: - ignored, p passed on, r read, c passed on with the
# first column read, w the same with the first row, and t tested against the criterion that follows.
_ROLES = {
    **dict.fromkeys(_IGNORING.split(), ("", "-")),
    **dict.fromkeys(("", "IFERROR", "IFNA", "TRANSPOSE", "T", "SINGLE", "ANCHORARRAY"), ("", "p")),
    **dict.fromkeys(("IF", "CHOOSE", "HYPERLINK"), ("r", "p")),
    **dict.fromkeys(("INDEX", "FILTER"), ("p", "r")),
    **dict.fromkeys(("COUNTIF", "COUNTIFS"), ("", "tr")),
    **dict.fromkeys(("SUMIF", "AVERAGEIF"), ("tr", "-")),
    **dict.fromkeys(("SUMIFS", "AVERAGEIFS", "MAXIFS", "MINIFS"), ("-", "tr")),
    "IFS": ("", "rp"),
    "OFFSET": ("p", "r"),
    "VLOOKUP": ("rc", "r"),
    "HLOOKUP": ("rw", "r"),
    "XLOOKUP": ("rrpp", "r"),
}
_MOST_PASSED = 100  # More areas than this are taken to be read, so that nested calls take linear time.
_NAME = r"[\w\\.?]++"
_CELL = r"\$?[A-Za-z]{1,3}\$?\d{1,7}"
TOKEN = re.compile(
    rf"""  "(?P<string>(?:[^"]|"")*+)"?
    | (?:(?P<sheet>'(?:[^']|'')*+'|(?:\[\d+\])?[\w.]++(?::[\w.]++)?)!)?
      (?: (?P<area>{_CELL}(?::{_CELL})?|\$?[A-Za-z]{{1,3}}:\$?[A-Za-z]{{1,3}}|\$?\d{{1,7}}:\$?\d{{1,7}})(?![\w.(\[])
        | (?P<number>\d++(?:\.\d*+)?(?:[Ee][+-]?\d++)?)
        | (?P<function>{_NAME})?(?P<opens>[({{])
        | (?P<table>{_NAME})?(?P<columns>(?<!')\[(?:'.|[^\[\]']|\[(?:'.|[^\[\]'])*+\])*+\])
        | (?P<name>{_NAME}) )
    | (?P<sign><>|<=|>=|'(?:[^']|'')*+'?|\S)""",
    re.VERBOSE | re.DOTALL,
)
_CORNER = re.compile(r"(\$?)([A-Za-z]{0,3})(\$?)(\d{0,7})")
_PLAIN_CRITERION = re.compile(r"(?s)(?:=|<>)?[^*?<>~]*|[<>=\d.,%*/ -]*|\?\*")


class _Value(NamedTuple):
    """What an operand gives: the cells whose text it may be, or a constant."""

    areas: tuple[Area, ...] = ()
    constant: str | None = None
    typed: str = ""
    """The first words that are typed in the formula and that it may give."""


@dataclass
class _Call:
    """A function, or brackets, whose end has not come yet."""

    name: str
    arguments: list[_Value] = field(default_factory=list)
    operands: list[_Value] = field(default_factory=list)
    signs: list[str] = field(default_factory=list)


@dataclass
class Uses:
    """What a formula does with text."""

    read: list[Area] = field(default_factory=list)
    passed: tuple[Area, ...] = ()
    strings: list[str] = field(default_factory=list)
    """Those that are typed in it. A cell that equals one must stay."""
    shown: str = ""
    """The first of those that has words, and may be in its result."""


def uses(formula: str, resolve: Callable[[re.Match[str]], tuple[Area, ...]]) -> Uses:
    """What a formula does with text. `resolve` gives the cells of a `TOKEN` that is a reference or a name."""
    result, calls = Uses(), [_Call("")]
    for token in TOKEN.finditer(formula):
        call, sign = calls[-1], token["sign"]
        if token["opens"]:
            calls.append(_Call((token["function"] or "").upper().removeprefix("_XLFN.").removeprefix("_XLWS.")))
        elif sign in (",", ";"):
            _end_argument(call, result)
        elif sign in (")", "}") and len(calls) > 1:
            value = _returned(calls.pop(), result)
            calls[-1].operands.append(value)
        elif sign:
            call.signs += [sign] * (sign not in "@#")
        elif token["string"] is not None:
            text = token["string"].replace('""', '"')
            result.strings += {text, text.removeprefix("<>").removeprefix("=")}
            call.operands.append(_Value((), text, text if is_prose(text) else ""))
        else:
            call.operands.append(_Value((), token["number"]) if token["number"] else _Value(resolve(token)))
    result.passed, _, result.shown = _returned(calls[0], result)
    return result


def area_of(reference: str, sheet: str, rows: int = 0, columns: int = 0) -> Area:
    """The cells of a reference such as `$A2:B9`, in a formula that is filled into so many more rows and columns."""
    tops, lefts = list[int](), list[int]()
    for corner in filter(None, map(_CORNER.fullmatch, reference.split(":")[:2])):
        fixed_column, letters, fixed_row, digits = corner.groups()
        column = sum((ord(letter) - 64) * 26**power for power, letter in enumerate(reversed(letters.upper())))
        lefts += [column, column + columns * (not fixed_column)] if letters else []
        tops += [int(digits), int(digits) + rows * (not (fixed_row if letters else fixed_column))] if digits else []
    return Area(
        sheet, min(tops, default=1), min(lefts, default=1), max(tops, default=LAST_ROW), max(lefts, default=LAST_COLUMN)
    )


def _end_argument(call: _Call, result: Uses) -> None:
    operands, signs = call.operands, call.signs
    areas = tuple(dict.fromkeys(area for operand in operands for area in operand.areas))
    constants = [operand.constant for operand in operands if operand.constant is not None]
    if not signs:
        call.arguments.append(operands[0] if len(operands) == 1 else _Value(areas))
    elif set(signs) == {":"}:  # As in A1:INDEX(…), which is all that lies between the two.
        call.arguments.append(_Value((*areas, UNKNOWN)))
    else:
        is_exact = signs in (["="], ["<>"]) and constants  # Only a text that equals the constant matters.
        result.read += () if is_exact else areas
        call.arguments.append(_Value(typed=_first_typed(operands) if set(signs) == {"&"} else ""))
    call.operands, call.signs = [], []


def _returned(call: _Call, result: Uses) -> _Value:
    _end_argument(call, result)
    first, rest = _ROLES.get(call.name, ("", "r"))
    roles: Iterator[str] = chain(first, cycle(rest))
    passed = [UNKNOWN] * (call.name in ("INDIRECT", "OFFSET"))
    given = [*call.arguments] if call.name in ("CONCAT", "CONCATENATE", "TEXTJOIN") else []
    for role, argument, following in zip(roles, call.arguments, [*call.arguments[1:], _Value()], strict=False):
        areas = argument.areas
        passed += areas if role in "pcw" else ()
        given += [argument] * (role == "p")
        if role == "r" or (role == "t" and not _is_plain(following.constant)):
            result.read += areas
        elif role == "c":
            result.read += (area._replace(right=area.left) for area in areas)
        elif role == "w":
            result.read += (area._replace(bottom=area.top) for area in areas)
    if len(passed) > _MOST_PASSED:
        result.read += passed
        passed = []
    return _Value(tuple(passed), typed=_first_typed(given))


def _first_typed(values: list[_Value]) -> str:
    return next((value.typed for value in values if value.typed), "")


def _is_plain(criterion: str | None) -> bool:
    """Whether a criterion asks only for one text, for anything else, or for nothing that has letters."""
    return criterion is not None and bool(_PLAIN_CRITERION.fullmatch(criterion))

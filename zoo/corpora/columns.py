"""Which column of a table holds which language: by `--columns`, or else by its header."""

import csv
import re
from collections.abc import Sequence
from functools import cache

from zoo.corpora.base import Pair
from zoo.errors import ZooError
from zoo.text.lines import normalize

_SIDES = (("source", "src"), ("target", "tgt", "trg"))


def fold(header: str) -> str:
    """The form in which headers are compared."""
    return normalize(header).casefold().replace("_", "-")


class Columns:
    """What `--columns` says: `원문,번역문` in the pair's order, `ko=원문,en=번역문`, numbers for names, or nothing."""

    def __init__(self, text: str | None) -> None:
        self.text = text
        entries = next(csv.reader([normalize(text)], skipinitialspace=True)) if text else []
        parts = [[fold(part) for part in entry.split("=", 1)] for entry in entries]
        self._ordered = [part[0] for part in parts if len(part) == 1]
        self._named = [part for part in parts if len(part) == 2]
        if not all(map(all, parts)) or (self._ordered and (self._named or len(set(self._ordered)) != 2 or parts[2:])):
            raise ZooError(
                f"Cannot read --columns '{text}'. Name two different columns in the pair's order, as in "
                "--columns original,translation, or by language, as in --columns ko=original,en=translation."
            )

    @property
    def in_order(self) -> bool:
        return bool(self._ordered)

    def numbers(self, pair: Pair) -> tuple[int, int] | None:
        """The two columns, counted from 0, if both were given as numbers."""
        names = [name for side in (0, 1) for name in self._given(pair, side)]
        if len(set(names)) == 2 and all(re.fullmatch("[1-9][0-9]*", name) for name in names):
            return int(names[0]) - 1, int(names[1]) - 1
        return None

    def match(self, row: Sequence[str], pair: Pair) -> tuple[list[int], list[int]]:
        """If this row were the header, the columns that could be the source, and those that could be the target."""
        headers = [fold(cell) for cell in row]
        sides = []
        for side, language in enumerate(pair):
            if given := self._given(pair, side):
                sides.append(_where(headers, given))
            else:
                sides.append(_where(headers, names_of(language, pair)) or _related(headers, language, pair))
        return sides[0], sides[1]

    def match_sides(self, row: Sequence[str]) -> tuple[list[int], list[int]]:
        """The same for headers that name no language, such as `source` and `target`."""
        headers = [] if self.text else [fold(cell) for cell in row]
        return _where(headers, _SIDES[0]), _where(headers, _SIDES[1])

    def _given(self, pair: Pair, side: int) -> list[str]:
        return self._ordered[side : side + 1] or [name for code, name in self._named if code == fold(pair[side])]


@cache
def names_of(language: str, pair: Pair) -> tuple[str, ...]:
    """A language's codes, and its names in English and in the pair's languages: ko, kor, korean, 한국어."""
    from babel import Locale, localedata
    from babel.core import get_global

    aliases = get_global("language_aliases")
    code = aliases.get(language, language).replace("-", "_")
    readers = {"en", *(aliases.get(base, base) for base in map(_base, pair))}
    names = [Locale(reader).languages.get(code) for reader in readers if localedata.exists(reader)]
    codes = [language, code, *(alias for alias, meant in aliases.items() if meant == code and len(alias) == 3)]
    return tuple(fold(name) for name in [*codes, *names] if name)


def _base(language: str) -> str:
    return fold(language).partition("-")[0]


def _where(headers: Sequence[str], names: Sequence[str]) -> list[int]:
    """A nested JSON key such as `translation.en` also answers to its last part."""
    exact = [column for column, header in enumerate(headers) if header in names]
    return exact or [column for column, header in enumerate(headers) if _last_key(header) in names]


def _last_key(header: str) -> str:
    return header if " " in header else header.rpartition(".")[2]


def _related(headers: Sequence[str], language: str, pair: Pair) -> list[int]:
    """Second best: `pt` for pt-BR, and `en-US` or `English (US)` for en."""
    names = names_of(_base(language), pair)
    if "-" in fold(language):
        return _where(headers, names)
    variety = r"(-([a-z]{2}|\d{3}|hans|hant|latn|cyrl|arab))+$| ?\(.*\)$"
    return _where([re.sub(variety, "", header) for header in headers], names)

"""Which column of a table holds which language: by the option `columns`, or else by its header."""

import csv
import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache

from zoo.corpora.base import Pair
from zoo.errors import ZooError, named
from zoo.text import languages
from zoo.text.lines import normalize

_SIDES = (("source", "src"), ("target", "tgt", "trg"))
_SUBTAG = "-_(@,."  # What may follow the name of a language.
LONGEST_HEADER = 60
"""The most characters of a header that names a language."""


def fold(header: str) -> str:
    """The form in which headers are compared."""
    return normalize(header).casefold().replace("_", "-")


class Columns:
    """The option `columns`: `원문,번역문` in the pair's order, `ko=원문,en=번역문`, numbers for names, or nothing."""

    def __init__(self, text: str | None) -> None:
        self.text = text
        entries = next(csv.reader([normalize(text)], skipinitialspace=True)) if text else []
        parts = [[fold(part) for part in entry.split("=", 1)] for entry in entries]
        self._ordered = [part[0] for part in parts if len(part) == 1]
        self._by_language = [part for part in parts if len(part) == 2]
        if not all(map(all, parts)) or (
            self._ordered and (self._by_language or len(set(self._ordered)) != 2 or parts[2:])
        ):
            raise ZooError(
                f"Cannot read {named('columns')} '{text}'. Name two different columns in the pair's order, as in "
                f"{named('columns', 'original,translation')}, or by language, as in "
                f"{named('columns', 'ko=original,en=translation')}."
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
        sides = []
        for side, language in enumerate(pair):
            if given := self._given(pair, side):
                sides.append(_where([fold(cell) for cell in row], given))
            else:
                ranks = ranked(row, language, pair)
                sides.append([column for column, rank in ranks.items() if rank == min(ranks.values())])
        return sides[0], sides[1]

    def names(self, pair: Pair, side: int) -> bool:
        """Whether the option says which column the source (0) or the target (1) is in."""
        return bool(self._given(pair, side))

    def match_sides(self, row: Sequence[str]) -> tuple[list[int], list[int]]:
        """The columns of a row that are headed `source` or the like, and those headed `target`."""
        headers = [] if self.text else [fold(cell) for cell in row]
        return _where(headers, _SIDES[0]), _where(headers, _SIDES[1])

    def suspects(self, pair: Pair, headings: Iterable[str]) -> re.Pattern[str]:
        """A pattern that matches every cell that could be a header for the pair, or one of `headings`, and few others.

        Asking `match` about every row would make a corpus ten times slower to read.
        """
        names = {*headings, *_local_names(pair), *_SIDES[0], *_SIDES[1], *self._given(pair, 0), *self._given(pair, 1)}
        names |= {name for language in pair for name in (fold(language), *languages.spellings(language))}
        forms = {unicodedata.normalize(form, name) for name in names for form in ("NFC", "NFD")}
        stems = {r"\s+".join(map(re.escape, re.split(f"[{_SUBTAG}]", name)[0].split())) for name in forms}
        return re.compile(rf"\s*(?:\w+\.)?(?:{'|'.join(filter(None, stems))})\s*(?:$|[{_SUBTAG}])", re.IGNORECASE)

    def _given(self, pair: Pair, side: int) -> list[str]:
        codes = languages.matches(pair[side], dict(self._by_language), strict=True)
        return self._ordered[side : side + 1] or [name for code, name in self._by_language if code in codes]


def ranked(row: Sequence[str], language: str, pair: Pair) -> dict[int, int]:
    """The columns of a row whose cells name a language, each with how well: 0 is best."""
    ranks = {column: _rank(cell, language, pair) for column, cell in enumerate(row) if len(cell) <= LONGEST_HEADER}
    return {column: rank for column, rank in ranks.items() if rank is not None}


@lru_cache(4096)
def _rank(cell: str, language: str, pair: Pair) -> int | None:
    """0 for `en` or `English`, 1 for `translation.en`, 2 for `en-US` or `English (formal)`, and 3 for `text.en-US`."""
    header = fold(cell)
    key = _last_key(header)
    if fold(language) in (header, key):  # A code of the user's own need be no language's.
        return int(key != header)

    def fits(wanted: str, name: str) -> bool:
        return bool(languages.matches(wanted, [_local_names(pair).get(name, name)], strict=True))

    # A note in brackets makes no other language, but a region does: Portuguese (Portugal) is not pt-BR.
    noted = re.fullmatch(r"(.+?) ?\(.*\)", key)
    if not (fits(language, key) or (noted and fits(language, noted[1]) and not fits(languages.primary(language), key))):
        return None
    variant = languages.canonical(_local_names(pair).get(key, key)) != languages.canonical(language)
    return 2 * variant + (key != header)


@cache
def _local_names(pair: Pair) -> dict[str, str]:
    """The codes of a pair's languages by their names in those languages, such as 한국어 and 영어."""
    from babel import Locale, localedata

    codes = [code for language in pair for code in (languages.primary(language), languages.standard(language))]
    readers = [Locale(code) for code in codes[::2] if localedata.exists(code)]
    names = ((reader.languages.get(code.replace("-", "_")), code) for reader in readers for code in codes)
    return {fold(name): code for name, code in names if name}


def _where(headers: Sequence[str], names: Sequence[str]) -> list[int]:
    """The columns that have one of these names. A nested JSON key, `translation.en`, also answers to its last part."""
    exact = [column for column, header in enumerate(headers) if header in names]
    return exact or [column for column, header in enumerate(headers) if _last_key(header) in names]


def _last_key(header: str) -> str:
    return header if " " in header else header.rpartition(".")[2]

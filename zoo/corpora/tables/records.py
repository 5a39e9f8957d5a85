"""JSON and JSON Lines, whose records become rows with a column for each key."""

import json
from collections.abc import Callable, Iterator, Mapping
from itertools import chain, islice
from pathlib import Path
from typing import Any

from zoo.corpora.tables.columns import fold
from zoo.corpora.tables.table import HEAD, Row, Sheet, filled
from zoo.errors import ZooError
from zoo.text.lines import decode_lines, open_bytes, read_lines
from zoo.text.validation import SURROGATE

_MOST_KEYS = 1000
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: "", strict=False)

Record = Mapping[str, str | None]


def json_sheets(path: Path, encoding: str, lines: bool) -> list[Sheet]:
    def items() -> Iterator[Any]:
        values = _values(path, encoding, lines)
        first = list(islice(values, 2))
        for value in chain(first, values):
            yield from _items(value, whole_file=len(first) == 1 and not lines)

    def rows() -> Iterator[Row]:
        for number, item in enumerate(items(), 1):
            yield number, list(map(_text, item if isinstance(item, list) else [item]))

    if isinstance(next(items(), None), list):
        return [Sheet(list(islice(filter(filled, rows()), HEAD)), rows, "Record")]
    return keyed(lambda: (dict(_flatten(item)) for item in items()))


def keyed(records: Callable[[], Iterator[Record]]) -> list[Sheet]:
    """Records as one sheet, with a column for each key. Any record may bring a new key, so they are read twice."""
    keys: dict[str, None] = {}
    for record in records():
        if len(keys) < _MOST_KEYS:
            keys |= dict.fromkeys(record)
    spellings: dict[str, list[str]] = {}
    for key in keys:
        spellings.setdefault(fold(key), []).append(key)
    header: Row = (0, [names[0] for names in spellings.values()])
    columns = {key: column for column, names in enumerate(spellings.values()) for key in names}

    def rows() -> Iterator[Row]:
        yield header
        for number, record in enumerate(records(), 1):
            cells: list[str | None] = [""] * len(spellings)
            for key, text in record.items():
                if text != "" and key in columns:
                    cells[columns[key]] = text
            yield number, cells

    return [Sheet([header] if keys else [], rows, "Record", keyed=True)]


def _values(path: Path, encoding: str, lines: bool) -> Iterator[Any]:
    """The file's one value, or one from each line. Hugging Face writes JSON Lines under the name `.json` too."""
    with open_bytes(path) as file:
        texts = read_lines(file, encoding, str(path)) if lines else decode_lines(file, encoding, str(path))
        for number, text in enumerate(texts, 1):
            if not text.strip():
                continue
            try:
                try:
                    yield _DECODER.decode(text)
                except json.JSONDecodeError:
                    if lines:
                        raise
                    yield _DECODER.decode("\n".join([text, *texts]))
            except json.JSONDecodeError as error:
                where = f"Line {number if lines else number + error.lineno - 1} of {path}"
                mend = "Put one whole record on each line" if lines else "Mend it there"
                raise ZooError(f"{where} is not valid JSON ({error.msg}: column {error.colno}). {mend}.") from error
            except RecursionError as error:
                raise ZooError(f"Line {number} of {path} is JSON that is nested too deep. Flatten it.") from error
            lines = True


def _items(value: Any, whole_file: bool) -> list[Any]:
    """The records in a value. A whole file may be a list of them, hold one under a key, or hold a list per column."""
    if isinstance(value, list) and any(isinstance(item, list | dict) for item in value):
        return value
    if not (whole_file and isinstance(value, dict)):
        return [value]
    lists = {key: items for key, items in value.items() if isinstance(items, list) and items}
    if records := [item for items in lists.values() for item in items if isinstance(item, dict)]:
        return records
    if len(lists) > 1 and len({len(items) for items in lists.values()}) == 1:
        return [dict(zip(lists, cells, strict=True)) for cells in zip(*lists.values(), strict=True)]
    return [value]


def _flatten(item: Any) -> Iterator[tuple[str, str | None]]:
    """A record's cells after their keys. Nested keys are joined with dots, as in `translation.en`."""
    waiting = list(reversed(item.items())) if isinstance(item, dict) else []  # Recursion would limit the depth.
    while waiting:
        key, value = waiting.pop()
        if isinstance(value, dict):
            waiting += [(f"{key}.{inner}", value[inner]) for inner in reversed(value)]
        else:
            yield key, _text(value)


def _text(value: Any) -> str | None:
    if isinstance(value, str):
        return None if SURROGATE.search(value) else value
    return "" if value is None else json.dumps(value) if isinstance(value, bool) else None

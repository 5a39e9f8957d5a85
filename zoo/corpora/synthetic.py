"""The pairs that `zoo augment` and `zoo distill` write: JSON Lines in UTF-8, in which each record says what it is.

    {"line": 1, "method": "copy", "pair": "en-de", "tagged": false, "source": "Ein Hund.", "target": "Ein Hund."}

The tag is a field beside the text, so no text can pass for it. Only one side is real text, so a record serves its
own direction and no other. One that says why it was `dropped` is passed over.
"""

import json
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from zoo.corpora.base import Corpus, Pair, Tagged, parse_pair
from zoo.errors import ZooError, named
from zoo.text import languages
from zoo.text.lines import MAX_LINE, decode_head, decode_lines, normalize, open_bytes

_FIELDS = {"method": str, "pair": str, "tagged": bool, "source": str, "target": str}


def parse(line: str | bytes) -> dict[str, Any] | None:
    """The record that a line of a file of synthetic pairs holds, or None if it holds none."""
    try:
        record = json.loads(line)
        (record["source"] + record["target"]).encode()  # An escape may spell half a character.
        return record if all(isinstance(record[name], kind) for name, kind in _FIELDS.items()) else None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None


def is_synthetic(path: Path) -> bool:
    """Whether the first record has the keys that no other corpus has. A damaged one must not pass for real text."""
    with open_bytes(path) as file:
        first = decode_head(file.read(32 * MAX_LINE), "utf-8").lstrip().partition("\n")[0]
    return all(re.search(rf'"{key}"\s*:', first) for key in ("method", "pair", "tagged"))


def _row(record: dict[str, Any]) -> tuple[str, str]:
    row = normalize(record["source"]), normalize(record["target"])
    return Tagged(row) if record["tagged"] else row


class SyntheticPairs(Corpus):
    synthetic = True

    def __init__(self, name: str, path: Path) -> None:
        self.name, self._path = name, path

    def serves(self, pair: Pair) -> bool:
        return bool(self._made_for(pair))

    def read(self, pair: Pair) -> Iterator[tuple[str, str]]:
        if not (wanted := self._made_for(pair)):
            made = ", ".join(sorted(self._pairs))
            raise ZooError(f"{self.name} holds synthetic pairs for {made}, not for {pair}. Check {named('pair')}.")
        return (
            _row(record) for record in self._records() if record["pair"].lower() in wanted and not record.get("dropped")
        )

    def _made_for(self, pair: Pair) -> set[str]:
        """The file's own names for a pair, which may spell its languages in another way."""
        stored = {name: parse_pair(name) for name in self._pairs}
        sources = languages.matches(pair.source, {source for source, _ in stored.values()}, strict=True)
        targets = languages.matches(pair.target, {target for _, target in stored.values()}, strict=True)
        return {name for name, (source, target) in stored.items() if source in sources and target in targets}

    @cached_property
    def _pairs(self) -> set[str]:
        return {record["pair"].lower() for record in self._records()}

    def _records(self) -> Iterator[dict[str, Any]]:
        with open_bytes(self._path) as file:
            for number, line in enumerate(decode_lines(file, "utf-8", self.name), 1):
                if record := parse(line):
                    yield record
                elif line.strip():
                    raise ZooError(
                        f"Line {number} of {self.name} is not a whole record of synthetic pairs. "
                        f"Mend it, or put other pairs in a file of their own, and add that to {named('data')}."
                    )

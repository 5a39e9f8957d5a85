"""`zoo.lock`: a line of JSON for each unit of each target, and for each text of the sources.

It has no times and no hash of a whole text file, and its lines are in the source's order with a blank one between. So
git merges it wherever it merges the files. Every line stands alone, so even a conflict can be read: both sides count.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, NamedTuple

from zoo.errors import ZooError
from zoo.files import replacing
from zoo.sync.units import Record, Text, digest_of

VERSION = 1
NAME = "zoo.lock"

_CONFLICT = re.compile(r"([<=>|])\1{6}")
_DEFAULTS = {declared.name: declared.default for declared in fields(Record) if declared.name != "by"}
_TYPES: dict[str, Any] = {"text": str | dict, "suggestion": str | dict, "pair": list, "part": bool, "tight": bool}


class TargetName(NamedTuple):
    """A target, by its path from the project's folder. One file may hold several languages."""

    file: str
    language: str


@dataclass
class Ledger:
    """The lines about one target. They become records only when asked, since most runs only hash them."""

    input: str = ""
    rows: list[dict[str, Any]] = field(default_factory=list)

    @classmethod
    def of(cls, input: str, records: Iterable[Record]) -> "Ledger":
        rows = ({name: getattr(record, name) for name in Record.__slots__} for record in records)
        return cls(
            input, [{name: value for name, value in row.items() if value != _DEFAULTS.get(name)} for row in rows]
        )

    @property
    def records(self) -> list[Record]:
        for name, value in (item for row in self.rows for item in row.items()):
            if name not in Record.__slots__ or not isinstance(value, _TYPES.get(name, str)):
                raise ZooError(f"{NAME} has a field '{name}' that this release cannot read. Upgrade nmt-zoo.")
        return [Record(**row) for row in self.rows]

    @property
    def digest(self) -> str:
        return digest_of(repr((self.input, self.rows)))

    def with_rows_of(self, other: "Ledger") -> "Ledger":
        """This ledger with what only the other has, where it is not known which of the two is true."""
        known = set(map(repr, self.rows))
        return Ledger(self.input or other.input, self.rows + [row for row in other.rows if repr(row) not in known])


class Lock:
    """A project's lock, which need not exist."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.ledgers = defaultdict[TargetName, Ledger](Ledger)
        self.texts: dict[str, Text] = {}
        """The sources, by their digests."""
        self.changed = False
        try:
            self._text = path.read_text("utf-8-sig") if path.exists() else ""
        except (OSError, UnicodeError) as error:
            raise ZooError(f"Cannot read {path}: {getattr(error, 'strerror', 'it is not UTF-8')}.") from error
        lines = [line for line in self._text.split("\n") if line.strip()]
        clean = [line for line in lines if line[0] == "{" or not _CONFLICT.match(line)]
        self.changed = len(clean) < len(lines)
        try:
            self._read(json.loads(f"[{','.join(clean)}]"))
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
            raise ZooError(
                f"{path} is damaged. Restore it from version control, or delete it: "
                "then every translation counts as a person's."
            ) from error

    def set(self, name: TargetName, ledger: Ledger) -> None:
        self.changed |= ledger != self.ledgers[name]
        self.ledgers[name] = ledger

    def save(self) -> None:
        """Write the lock if it has changed, with the line ends that it had."""
        if self.changed and (text := "\n\n".join(map(_line, self._rows())) + "\n") != self._text:
            has_crlf = self.path.exists() and b"\r\n" in self.path.read_bytes()[:100]
            with replacing(self.path) as file:
                file.write(text.replace("\n", "\r\n" if has_crlf else "\n").encode(errors="backslashreplace"))

    def _read(self, rows: list[dict[str, Any]]) -> None:
        if rows and max(row["version"] for row in rows if "version" in row) > VERSION:
            raise ZooError(f"{self.path} was written by a later release. Upgrade nmt-zoo.")
        for row in rows:
            if "file" in row:
                ledger = self.ledgers[TargetName(row.pop("file") + "", row.pop("to") + "")]
                if "input" in row:
                    ledger.input = row["input"] + ""
                else:
                    ledger.rows.append(row)
            elif "version" not in row:
                self.texts[row["source"]] = row["text"]

    def _rows(self) -> Iterator[Mapping[str, Any]]:
        yield {"version": VERSION}
        back = {
            (name.language, row.get("source"), repr(row["text"]))
            for name, ledger in self.ledgers.items()
            for row in ledger.rows
            if "text" in row and "gone" not in row
        }
        by_input = defaultdict[str, dict[TargetName, list[dict[str, Any]]]](dict)
        for name, ledger in sorted(self.ledgers.items()):
            rows = [
                row
                for row in ledger.rows
                if "gone" not in row or (name.language, row.get("source"), repr(row.get("text"))) not in back
            ]
            if rows:
                by_input[ledger.input][name] = rows
        for input, targets in sorted(by_input.items()):
            used = (row.get(name) for rows in targets.values() for row in rows for name in ("source", "stale"))
            for digest in dict.fromkeys(used):
                if digest and (text := self.texts.get(digest)):
                    yield {"source": digest, "text": text}
            for name, rows in targets.items():
                place = {"file": name.file, "to": name.language}
                yield place | {"input": input}
                yield from (place | row for row in rows)


def _line(row: Mapping[str, Any]) -> str:
    return json.dumps(row, ensure_ascii=False)

"""What a run has done and the lock does not say yet, so that a kill at any moment loses nothing.

A target's new records go to the journal before the target is written, with the hashes of the file before and after. The
next run sees from the file which is true. The journal also has each batch of translations, so a long document resumes.
"""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from zoo.files import reporting
from zoo.sync.lock import Ledger, Lock, TargetName
from zoo.sync.units import Text, digest_of

NAME = "zoo.lock.journal"


class Journal:
    """The journal beside a lock. Opening it brings that lock up to date in memory."""

    def __init__(self, lock: Lock) -> None:
        self.path = lock.path.with_name(NAME)
        self.translations: dict[str, Any] = {}
        self.targets = set[TargetName]()
        """Those that an earlier run began to write."""
        for entry in self._entries():
            with suppress(KeyError, TypeError, ValueError):
                if "translations" in entry:
                    self.translations |= entry["translations"]
                else:
                    self.targets.add(TargetName(*entry["name"]))
                    _replay(entry, lock)

    def note_translations(self, translations: Mapping[str, Any]) -> None:
        self._append({"translations": translations})

    def note_target(
        self, name: TargetName, ledger: Ledger, texts: Mapping[str, Text], versions: Iterable[bytes | None]
    ) -> None:
        """Note that a target is about to go from one version to another, after which the ledger is true."""
        digests = [*map(_digest, versions)]
        self._append({"name": name, "input": ledger.input, "rows": ledger.rows, "texts": texts, "digests": digests})

    def remove(self) -> None:
        with reporting(self.path):
            self.path.unlink(missing_ok=True)

    def _append(self, entry: Mapping[str, Any]) -> None:
        with reporting(self.path), self.path.open("ab") as file:
            file.write(b"\n" + json.dumps(entry).encode() + b"\n")  # The line before it may have been cut short.
            file.flush()
            os.fsync(file.fileno())

    def _entries(self) -> Iterator[Any]:
        for line in self.path.read_bytes().splitlines() if self.path.is_file() else ():
            with suppress(ValueError):
                yield json.loads(line)


def _replay(entry: Mapping[str, Any], lock: Lock) -> None:
    name, ledger = TargetName(*entry["name"]), Ledger(entry["input"], entry["rows"])
    path, (before, after) = lock.path.parent / name.file, entry["digests"]
    if (now := _digest(path.read_bytes() if path.is_file() else None)) != before:
        lock.texts |= entry["texts"]
        lock.set(name, ledger if now == after else ledger.with_rows_of(lock.ledgers[name]))


def _digest(data: bytes | None) -> str:
    return "" if data is None else digest_of(data)

"""Callers' own glossaries. Each has a name, and a dictionary of terms for each pair of languages."""

import asyncio
import json
import uuid
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import lru_cache
from sqlite3 import Connection
from typing import NamedTuple

from zoo.errors import ZooError
from zoo.serving.config import digest
from zoo.serving.refusals import Refusal
from zoo.serving.state import State
from zoo.text.languages import spoken
from zoo.text.terms import Glossary

MOST_GLOSSARIES = 1000
"""For one key."""
QUOTA = 456
"""DeepL's status for an allowance that is used up."""

Pair = tuple[str, str]
Dictionaries = dict[Pair, dict[str, str]]


class Stored(NamedTuple):
    id: str
    name: str
    created: str
    counts: dict[Pair, int]
    """How many entries each of its dictionaries has."""


class Glossaries:
    """Every method takes the digest of the caller's key, and treats another's glossary as one that does not exist."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._built = lru_cache(32)(lambda digests: list[Glossary]())

    async def create(self, owner: str, name: str, dictionaries: Dictionaries) -> Stored:
        def work(db: Connection) -> Stored:
            if db.execute("SELECT count(*) FROM glossaries WHERE owner = ?", [owner]).fetchone()[0] >= MOST_GLOSSARIES:
                raise Refusal(QUOTA, f"Too many glossaries: a key may have {MOST_GLOSSARIES}. Delete one.")
            id, now = str(uuid.uuid4()), datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
            db.execute("INSERT INTO glossaries VALUES (?, ?, ?, ?)", [id, owner, name, now])
            _put(db, id, dictionaries)
            return _get(db, owner, id)

        return await self._state.change(work)

    async def all(self, owner: str) -> list[Stored]:
        ids = "SELECT id FROM glossaries WHERE owner = ? ORDER BY created"
        return await self._state.change(lambda db: [_get(db, owner, id) for (id,) in db.execute(ids, [owner])])

    async def get(self, owner: str, id: str) -> Stored:
        return await self._state.change(lambda db: _get(db, owner, id))

    async def update(self, owner: str, id: str, name: str | None, dictionaries: Dictionaries, merge: bool) -> Stored:
        """Rename a glossary, and replace some of its dictionaries or `merge` entries into them."""

        def work(db: Connection) -> Stored:
            old = _get(db, owner, id)
            db.execute("UPDATE glossaries SET name = ? WHERE id = ?", [name or old.name, id])
            kept = {pair: _entries(db, owner, id, pair) for pair in dictionaries if merge and pair in old.counts}
            _put(db, id, {pair: kept.get(pair, {}) | entries for pair, entries in dictionaries.items()})
            return _get(db, owner, id)

        return await self._state.change(work)

    async def entries(self, owner: str, id: str, pair: Pair) -> dict[str, str]:
        return await self._state.change(lambda db: _entries(db, owner, id, pair))

    async def delete(self, owner: str, id: str, pair: Pair | None = None) -> None:
        """Delete a glossary, or only its dictionary for a pair."""

        def work(db: Connection) -> None:
            _get(db, owner, id, pair)
            if pair:
                db.execute(f"DELETE FROM dictionaries {_ONE}", [id, *pair])
            else:
                db.execute("DELETE FROM glossaries WHERE id = ?", [id])

        await self._state.change(work)

    async def open(self, owner: str, ids: Sequence[str], pair: Pair) -> Glossary:
        """These glossaries' terms for a pair, ready to translate with. Where two differ, the first counts."""

        def work(db: Connection) -> tuple[list[Glossary], list[dict[str, str]]]:
            if any(pair not in _get(db, owner, id).counts for id in ids):
                raise ZooError(_lacking(pair))
            digests = [db.execute(f"SELECT digest FROM dictionaries {_ONE}", [id, *pair]).fetchone()[0] for id in ids]
            built = self._built(tuple(digests))
            return built, [] if built else [_entries(db, owner, id, pair) for id in ids]

        built, dictionaries = await self._state.change(work)
        if not built:
            built[:] = [await asyncio.to_thread(Glossary, (entry for terms in dictionaries for entry in terms.items()))]
        return built[0]


_ONE = "WHERE glossary = ? AND source = ? AND target = ?"


def _lacking(pair: Pair) -> str:
    return f"The glossary has no dictionary from {spoken(pair[0])} into {spoken(pair[1])}."


def _get(db: Connection, owner: str, id: str, needed: Pair | None = None) -> Stored:
    row = db.execute("SELECT name, created FROM glossaries WHERE id = ? AND owner = ?", [id, owner]).fetchone()
    if not row:
        raise Refusal(404, "There is no such glossary for this key.")
    rows = db.execute("SELECT source, target, count FROM dictionaries WHERE glossary = ?", [id])
    counts = {(source, target): count for source, target, count in rows}
    if needed and needed not in counts:
        raise Refusal(404, _lacking(needed))
    return Stored(id, row["name"], row["created"], counts)


def _entries(db: Connection, owner: str, id: str, pair: Pair) -> dict[str, str]:
    _get(db, owner, id, pair)
    return dict(json.loads(db.execute(f"SELECT entries FROM dictionaries {_ONE}", [id, *pair]).fetchone()[0]))


def _put(db: Connection, id: str, dictionaries: Dictionaries) -> None:
    for pair, entries in dictionaries.items():
        text = json.dumps(entries, ensure_ascii=False)
        db.execute("REPLACE INTO dictionaries VALUES (?, ?, ?, ?, ?, ?)", [id, *pair, len(entries), digest(text), text])

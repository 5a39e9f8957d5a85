"""Each key's translation memory. Its entries are rows of the database, and a `Memory` for each pair indexes them.

Whichever server changes an entry marks the database. A request that finds a new mark brings its key's indexes up to
date first, in a thread: new entries are added to them, and only a deletion has one built again.
"""

import asyncio
from collections import OrderedDict, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from sqlite3 import Connection
from typing import NamedTuple

from zoo.corpora import Pair
from zoo.corpora.writing import Row, writer_of
from zoo.engine.directions import Direction
from zoo.errors import ZooError
from zoo.memory.index import Memory, PrivateMemory, sentences
from zoo.models import catalogs
from zoo.serving.glossaries import QUOTA
from zoo.serving.refusals import Refusal
from zoo.serving.state import State
from zoo.text import languages
from zoo.text.lines import verbatim
from zoo.text.validation import require_text

MOST_ENTRIES, MOST_PAIRS = 10_000, 100
"""For one key."""
LONGEST = 2000
"""The most characters of an entry's side."""
_MOST_HELD = 50_000_000  # The `weight` of the keys whose indexes are kept. Any other's are built again when it calls.
_PER_INDEX, _PER_ENTRY, _PER_KEY = 50_000, 200, 5_000

_COLUMNS = "id, source_language, target_language, source, target, created"


class Entry(NamedTuple):
    """A sentence and its translation, as a caller gave them."""

    id: int
    source_language: str
    target_language: str
    source: str
    target: str
    created: str

    @property
    def pair(self) -> Pair:
        return Pair(self.source_language, self.target_language)


@dataclass(eq=False)
class KeyMemory:
    """One key's entries and their indexes, as they were when the database had the `mark`."""

    mark: object = None
    entries: dict[int, Entry] = field(default_factory=dict)
    indexes: dict[Pair, Memory] = field(default_factory=dict)
    weight: int = _PER_KEY
    """About as many characters as would take the same room."""

    def between(self, *directions: Direction) -> list[Memory]:
        """The indexes for any of some directions."""
        return [index for pair, index in self.indexes.items() if any(_serves(pair, one) for one in directions)]

    def updated(self, mark: object, ids: set[int], new: Sequence[Entry]) -> "KeyMemory":
        """The memory that has only the entries with these `ids`, some of which are `new`."""
        entries = {id: entry for id, entry in self.entries.items() if id in ids} | {entry.id: entry for entry in new}
        by_source, indexes = {(entry.pair, entry.source): entry for entry in new}, dict(self.indexes)
        for old in (entry for id, entry in self.entries.items() if id not in ids):
            successor = by_source.get((old.pair, old.source))
            if not successor or (_is_divided(old) and not _is_divided(successor)):  # Its sentences would stay behind.
                indexes.pop(old.pair, None)
        added = defaultdict(list)
        for entry in entries.values():
            if entry.id not in self.entries or entry.pair not in indexes:
                added[entry.pair].append((entry.source, entry.target))
        for pair, texts in added.items():
            indexes[pair] = indexes.get(pair) or PrivateMemory((), pair)
            indexes[pair].add(texts)
        characters = sum(len(entry.source) + len(entry.target) + _PER_ENTRY for entry in entries.values())
        return KeyMemory(mark, entries, indexes, _PER_KEY + _PER_INDEX * len(indexes) + characters)


class KeyMemories:
    """Every method takes the digest of the caller's key, and treats another's entry as one that does not exist."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._held: OrderedDict[str, KeyMemory] = OrderedDict()
        self._updating: dict[str, asyncio.Task[KeyMemory]] = {}

    async def of(self, owner: str) -> KeyMemory:
        """A key's memory, with every change that any server has answered for."""
        mark = self._state.mark()
        if under_way := self._updating.get(owner):  # It may have read the database before the last change.
            await asyncio.wait([under_way])
        if (held := self._held.get(owner)) and held.mark == mark:
            self._held.move_to_end(owner)
            return held
        if owner not in self._updating:
            self._updating[owner] = asyncio.create_task(self._update(owner))
        return await asyncio.shield(self._updating[owner])

    async def add(self, owner: str, source_language: str, target_language: str, source: str, target: str) -> Entry:
        """Store a sentence's translation, in place of any that the key had for it."""
        pair, texts = _pair(source_language, target_language), (_side(source, "source"), _side(target, "translation"))

        def work(db: Connection) -> Entry:
            now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
            id = db.execute(
                "REPLACE INTO memories VALUES (NULL, ?, ?, ?, ?, ?, ?)", [owner, *pair, *texts, now]
            ).lastrowid
            by_pair = "SELECT count(*) FROM memories WHERE owner = ? GROUP BY source_language, target_language"
            counts = [count for (count,) in db.execute(by_pair, [owner])]
            if sum(counts) > MOST_ENTRIES or len(counts) > MOST_PAIRS:
                most = f"{MOST_ENTRIES:,} entries, in {MOST_PAIRS} pairs of languages"
                raise Refusal(QUOTA, f"The memory is full: a key may have {most}. Download it, and delete some.")
            return Entry(id or 0, *pair, *texts, now)

        return await self._state.change(work, marks=True)

    async def entries(self, owner: str, direction: Direction, source: str | None = None) -> list[Entry]:
        """A key's entries, the newest first. Languages and a `source` that are given narrow them down."""
        text = source and verbatim(source)
        entries = reversed((await self.of(owner)).entries.values())
        return [entry for entry in entries if _serves(entry.pair, direction) and text in (None, entry.source)]

    async def delete(self, owner: str, id: int | None = None) -> None:
        """Delete one of a key's entries, or all of them."""

        def work(db: Connection) -> None:
            deleted = db.execute("DELETE FROM memories WHERE owner = ?1 AND (?2 IS NULL OR id = ?2)", [owner, id])
            if id is not None and not deleted.rowcount:
                raise Refusal(404, "There is no such entry in this key's memory.")

        await self._state.change(work, marks=True)

    async def tmx(self, owner: str) -> bytes:
        """A key's entries as a TMX file, the oldest first, so that the same ones win when it is given as `--memory`."""
        if not (entries := list((await self.of(owner)).entries.values())):
            raise Refusal(404, "This key's memory is empty.")
        rows, pairs = (Row(*entry.pair, entry.source, entry.target) for entry in entries), {e.pair for e in entries}
        return await asyncio.to_thread(b"".join, writer_of(Path("memory.tmx"))(rows, sorted(pairs)))

    async def _update(self, owner: str) -> KeyMemory:
        try:
            held, mark = self._held.pop(owner, None) or KeyMemory(), self._state.mark()
            latest = next(reversed(held.entries), 0)

            def read(db: Connection) -> tuple[set[int], list[Entry]]:
                ids = {id for (id,) in db.execute("SELECT id FROM memories WHERE owner = ?", [owner])}
                newer = f"SELECT {_COLUMNS} FROM memories WHERE owner = ? AND id > ? ORDER BY id"
                return ids, [*map(Entry._make, db.execute(newer, [owner, latest]))]

            ids, new = await self._state.change(read)
            if new or len(ids) != len(held.entries):
                held = await asyncio.to_thread(held.updated, mark, ids, new)
            held.mark, self._held[owner] = mark, held
            weight = sum(other.weight for other in self._held.values())
            while weight > _MOST_HELD and len(self._held) > 1:
                weight -= self._held.popitem(last=False)[1].weight
            return held
        finally:
            del self._updating[owner]


@lru_cache(4096)
def _serves(pair: Pair, direction: Direction) -> bool:
    """Whether a pair's entries are for a direction: en-GB is for en, but pt-BR not for pt-PT. None is any language."""
    return all(not tag or languages.same(code, tag) for code, tag in zip(pair, direction, strict=True))


def _is_divided(entry: Entry) -> bool:
    return bool(sentences(entry.source, entry.target, entry.pair))


def _pair(source: str, target: str) -> Pair:
    for option, tag in (("from_", source), ("to", target)):
        languages.require_one(tag, option)
    catalogs.checked(source, target)
    return Pair(*(languages.standard(languages.canonical(tag)) for tag in (source, target)))


def _side(text: str, name: str) -> str:
    if len(text) > LONGEST:
        raise Refusal(413, f"An entry's {name} may have {LONGEST:,} characters. Correct one sentence at a time.")
    if not (text := verbatim(require_text(text, f"The {name}"))):
        raise ZooError(f"The {name} is empty. To forget a correction, delete its entry.")
    return text

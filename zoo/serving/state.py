"""The SQLite database that outlives a server, and that several servers on one machine can share."""

import asyncio
import sqlite3
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

from zoo.errors import ZooError
from zoo.serving.refusals import Refusal

T = TypeVar("T")

FILE, MOST_BYTES = "state.sqlite3", 2 * 10**9
_VERSION = 1
# Deleted rows are overwritten, and no write-ahead log keeps a copy of them.
_SCHEMA = f"""
PRAGMA page_size = 4096;
PRAGMA max_page_count = {MOST_BYTES // 4096};
PRAGMA auto_vacuum = FULL;
PRAGMA secure_delete = ON;
PRAGMA foreign_keys = ON;
BEGIN IMMEDIATE;
PRAGMA user_version = {_VERSION};
CREATE TABLE IF NOT EXISTS glossaries (id TEXT PRIMARY KEY, owner TEXT, name TEXT, created TEXT);
CREATE TABLE IF NOT EXISTS dictionaries (
    glossary TEXT REFERENCES glossaries ON DELETE CASCADE, source TEXT, target TEXT, count INTEGER, digest TEXT,
    entries TEXT, PRIMARY KEY (glossary, source, target)
);
CREATE TABLE IF NOT EXISTS documents (
    id TEXT PRIMARY KEY, owner TEXT, secret TEXT, name TEXT, characters INTEGER, status TEXT, progress REAL,
    error TEXT, warnings TEXT, fetched INTEGER, due REAL
);
CREATE TABLE IF NOT EXISTS results (document TEXT PRIMARY KEY REFERENCES documents ON DELETE CASCADE, data BLOB);
CREATE TABLE IF NOT EXISTS usage (owner TEXT PRIMARY KEY, characters INTEGER);
COMMIT;
"""


class State:
    """A database in `folder`, or with none in memory. One thread uses it, so the event loop never waits for a disk."""

    def __init__(self, folder: Path | None) -> None:
        try:
            if folder:
                folder.mkdir(0o700, parents=True, exist_ok=True)
                (folder / FILE).touch(0o600)
            self._db = sqlite3.connect(folder / FILE if folder else ":memory:", 30, check_same_thread=False)
            if self._db.execute("PRAGMA user_version").fetchone()[0] > _VERSION:
                raise ZooError(f"A newer version of nmt-zoo wrote {folder}. Upgrade, or name another --state.")
            self._db.executescript(_SCHEMA)
        except (OSError, sqlite3.Error) as error:
            cause = getattr(error, "strerror", error)
            raise ZooError(f"Cannot keep {FILE} in {folder}: {cause}. Name another folder with --state.") from error
        self._db.row_factory = sqlite3.Row
        self._thread = ThreadPoolExecutor(1)

    async def query(self, statement: str, *values: Any) -> list[sqlite3.Row]:
        """The rows that one statement gives."""
        return await self._call(lambda db: db.execute(statement, values).fetchall())

    async def change(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """What `work` returns, run as one transaction while no other server writes."""

        def locked(db: sqlite3.Connection) -> T:
            db.execute("BEGIN IMMEDIATE")
            return work(db)

        return await self._call(locked)

    def close(self) -> None:
        self._thread.shutdown()
        self._db.close()

    async def _call(self, work: Callable[[sqlite3.Connection], T]) -> T:
        def committed() -> T:
            try:
                with self._db:
                    return work(self._db)
            except sqlite3.OperationalError as error:
                if error.sqlite_errorname == "SQLITE_FULL":
                    raise Refusal(429, "The server's storage is full. Delete glossaries, or try later.") from error
                raise

        return await asyncio.wrap_future(self._thread.submit(committed))

"""The SQLite database that outlives a server, and that several servers on one machine can share."""

import asyncio
import os
import sqlite3
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

from zoo.errors import ZooError
from zoo.serving.refusals import Refusal

T = TypeVar("T")

FILE, MOST_BYTES = "state.sqlite3", 2 * 10**9
_MARK = "memories.changed"  # An empty file, whose time tells the servers to look for changed entries.
_VERSION = 2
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
CREATE TABLE IF NOT EXISTS abandoned (document TEXT PRIMARY KEY REFERENCES documents ON DELETE CASCADE, due REAL);
CREATE TABLE IF NOT EXISTS usage (owner TEXT PRIMARY KEY, characters INTEGER);
CREATE TABLE IF NOT EXISTS memories (
    id INTEGER PRIMARY KEY AUTOINCREMENT, owner TEXT, source_language TEXT, target_language TEXT, source TEXT,
    target TEXT, created TEXT, UNIQUE (owner, source_language, target_language, source)
);
COMMIT;
"""


class State:
    """A database in `folder`, or with none in memory. One thread uses it, so the event loop never waits for a disk."""

    def __init__(self, folder: Path | None) -> None:
        self._mark_file, self._marks = folder and folder / _MARK, 0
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

    def mark(self) -> object:
        """What differs after each `change` that `marks`, by any server. It is read without waiting for the database."""
        try:
            return self._marks, self._mark_file and self._mark_file.stat().st_mtime_ns
        except FileNotFoundError:
            return self._marks, None

    async def change(self, work: Callable[[sqlite3.Connection], T], marks: bool = False) -> T:
        """What `work` returns, run as one transaction while no other server writes."""

        def locked(db: sqlite3.Connection) -> T:
            db.execute("BEGIN IMMEDIATE")
            return work(db)

        return await self._call(locked, marks)

    def close(self) -> None:
        self._thread.shutdown()
        self._db.close()

    def _set_mark(self) -> None:
        self._marks += 1
        if self._mark_file:
            self._mark_file.touch(0o600)
            os.utime(self._mark_file, ns=(now := time.time_ns(), now))  # The system's own time is coarser.

    async def _call(self, work: Callable[[sqlite3.Connection], T], marks: bool = False) -> T:
        def committed() -> T:
            try:
                with self._db:
                    result = work(self._db)
            except sqlite3.OperationalError as error:
                if error.sqlite_errorname == "SQLITE_FULL":
                    raise Refusal(429, "The server's storage is full. Delete something, or try later.") from error
                raise
            if marks:
                self._set_mark()
            return result

        return await asyncio.wrap_future(self._thread.submit(committed))

"""Uploaded files. One is checked, translated in the long lane, and its translation kept for a stated time.

The upload itself stays in the memory of the server that took it. Its progress and its translation are in the
database, so any server that shares the database can answer for it.
"""

import asyncio
import json
import mimetypes
import secrets
import time
from collections.abc import Coroutine
from contextlib import ExitStack
from sqlite3 import Connection, Row
from typing import Any, NamedTuple, TypeVar
from urllib.parse import quote

from starlette.datastructures import UploadFile
from starlette.responses import Response

from zoo.errors import ZooError
from zoo.serving import refusals
from zoo.serving.batcher import Lane
from zoo.serving.config import ServerOptions
from zoo.serving.reading import Upload
from zoo.serving.refusals import Refusal
from zoo.serving.state import State
from zoo.serving.uploads import FileTranslation, Order

T = TypeVar("T")

TRANSLATING, DONE, FAILED = "translating", "done", "error"
_LEASE = 60  # Seconds without a sign of life, after which a translation's server is taken to have died.


class Accepted(NamedTuple):
    id: str
    secret: str
    """A second name that only the uploader is told."""
    characters: int
    task: asyncio.Task[BaseException | None]
    """Ends when the translation is stored, with what went wrong if anything did."""


class Documents:
    def __init__(self, state: State, lane: Lane, options: ServerOptions) -> None:
        self._state, self._lane, self._options = state, lane, options
        self._running: dict[str, asyncio.Task] = {}
        self._finished: dict[str, float] = {}
        """When each of the last few translations was stored."""
        self._stopping = False

    async def accept(
        self, owner: str, file: UploadFile, order: Order, encoding: str | None = None, id: str | None = None
    ) -> Accepted:
        """Start translating a file. One that is too large or damaged, or for which there is no room, is refused.

        It can be found and deleted by its `id` while it is being read. A call that is cancelled leaves nothing.
        """
        if self._stopping:
            raise Refusal(503, "The server is stopping. Send the file again shortly.")
        name = refusals.file_name(file.filename or "")
        refusals.require_file(name, data := await file.read(), len(data), self._options.max_file)
        upload = Upload(name, data, encoding or self._options.encoding, self._options.max_document)
        id, secret = id or secrets.token_hex(16).upper(), secrets.token_hex(32)
        with ExitStack() as place:
            place.enter_context(self._lane.admitting())
            try:
                work = await self._read(id, owner, secret, upload, order)
                characters = sum(map(len, work.lines))
                update = "UPDATE documents SET name = ?, characters = ? WHERE id = ?"
                await self._state.query(update, work.name, characters, id)
            except BaseException:
                await self._state.query("DELETE FROM documents WHERE id = ? AND secret = ?", id, secret)
                raise
            task, held = self._start(id, self._translate(id, work)), place.pop_all()
            task.add_done_callback(lambda _: held.close())
        return Accepted(id, secret, characters, task)

    async def find(self, id: str, owner: str | None, secret: str | None = None) -> Row:
        """A document's row, for a caller who has its owner's key, its secret, or both. A wrong one finds nothing."""
        for row in await self._state.query("SELECT * FROM documents WHERE id = ?", id):
            knows = secret is None or secrets.compare_digest(secret.encode(), row["secret"].encode())
            if owner in (None, row["owner"]) and knows and (row["status"] == TRANSLATING or row["due"] > time.time()):
                return row
        raise self._gone()

    async def download(self, row: Row) -> Response:
        """The translated file of a document that is done, as an attachment: a browser is not to run its scripts."""
        await self._state.query("UPDATE documents SET fetched = 1 WHERE id = ?", row["id"])
        for (data,) in await self._state.query("SELECT data FROM results WHERE document = ?", row["id"]):
            name = quote(row["name"], safe="")
            disposition = f'filename="{name}"' if name == row["name"] else f"filename*=utf-8''{name}"
            headers = {"Content-Disposition": f"attachment; {disposition}", "Content-Security-Policy": "sandbox"}
            kind = mimetypes.guess_type(name)[0] or "application/octet-stream"
            return Response(data, headers=headers | {"Content-Type": kind, "Cache-Control": "no-store"})
        raise self._gone()

    async def delete(self, id: str) -> None:
        """Forget a document, and stop parsing or translating it. Another server's stops at its next piece."""
        if task := self._running.get(id):
            task.cancel()
        await self._state.query("DELETE FROM documents WHERE id = ?", id)

    async def abandon(self, id: str, seconds: float) -> None:
        """Have `sweep` delete a document after so many seconds, unless any server calls `reclaim` for it by then."""
        insert = "REPLACE INTO abandoned SELECT id, ? FROM documents WHERE id = ?"
        await self._state.query(insert, time.time() + seconds, id)

    async def reclaim(self, id: str) -> None:
        await self._state.query("DELETE FROM abandoned WHERE document = ?", id)

    async def sweep(self) -> None:
        """Delete what is due, show that this server's translations are alive, and fail those of a server that died."""
        now, leases = time.time(), [(time.time() + _LEASE, id, TRANSLATING) for id in self._running]

        def work(db: Connection) -> None:
            db.executemany("UPDATE documents SET due = ? WHERE id = ? AND status = ?", leases)
            db.execute(
                "UPDATE documents SET status = ?, error = ?, due = ? WHERE status = ? AND due < ?",
                [FAILED, "The server stopped. Send the file again.", now + self._options.keep_files, TRANSLATING, now],
            )
            left = "SELECT document FROM abandoned WHERE abandoned.due < :now"
            db.execute(f"DELETE FROM documents WHERE due < :now OR id IN ({left})", {"now": now})

        self._finished = {id: when for id, when in self._finished.items() if when > now - _LEASE}
        await self._state.change(work)

    async def wind_down(self, grace: float) -> bool:
        """Take no more files, and say whether any is unfinished, or was finished within `grace` seconds and waits."""
        self._stopping = True
        if self._running:
            return True
        fresh = {id for id, when in self._finished.items() if when > time.time() - grace}
        return any(id in fresh for (id,) in await self._state.query("SELECT id FROM documents WHERE NOT fetched"))

    def _start(self, id: str, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """A task for a document, which `delete` cancels."""
        task = self._running[id] = asyncio.create_task(work)
        task.add_done_callback(lambda _: self._running.get(id) is task and self._running.pop(id))
        return task

    async def _read(self, id: str, owner: str, secret: str, upload: Upload, order: Order) -> FileTranslation:
        insert = "INSERT OR IGNORE INTO documents VALUES (?, ?, ?, ?, 0, ?, 0, NULL, '[]', 0, ?)"
        row = id, owner, secret, upload.name, TRANSLATING, time.time() + _LEASE
        if not await self._state.change(lambda db: db.execute(insert, row).rowcount):
            raise Refusal(409, "Another file has this 'id'. Make up a new one for each upload.")
        try:
            return await self._start(id, FileTranslation.read(upload, order))
        except asyncio.CancelledError:
            if (caller := asyncio.current_task()) and caller.cancelling():
                raise
            raise Refusal(409, "The file was deleted while it was being read.") from None

    async def _translate(self, id: str, work: FileTranslation) -> BaseException | None:
        def store(db: Connection, data: bytes | None, warnings: list, error: str | None = None) -> None:
            row = FAILED if error else DONE, error, json.dumps(warnings), time.time() + self._options.keep_files, id
            update = "UPDATE documents SET status = ?, progress = 1, error = ?, warnings = ?, due = ? WHERE id = ?"
            if db.execute(update, row).rowcount and not error:
                db.execute("INSERT INTO results VALUES (?, ?)", [id, data])

        try:
            await self.find(id, None)
            async for progress in work.translate(self._lane):
                await self._state.query("UPDATE documents SET progress = ? WHERE id = ?", progress, id)
                await self.find(id, None)
            data, warnings = await work.written()
            await self._state.change(lambda db: store(db, data, warnings))
        except Exception as error:
            failure = Refusal(*refusals.explained(error))
            await self._state.change(lambda db: store(db, None, [], failure.detail))
            return failure
        finally:
            self._finished[id] = time.time()
        return None

    def _gone(self) -> Refusal:
        return Refusal(404, f"There is no such file for this key. Files are kept for {self._options.keep_files:g} s.")


def of_whole_file(row: Row) -> dict[str, list[str]]:
    """What the other protocols add to an answer if nothing was translated, or from the wrong language."""
    messages = [one["message"] for one in json.loads(row["warnings"]) if one["kind"] in ("unchanged", "language")]
    return {"warnings": messages} if messages else {}


def uploaded(value: object) -> UploadFile:
    """The file that a form's field `file` holds."""
    if not isinstance(value, UploadFile):
        raise ZooError("The parameter 'file' is missing. Upload it as multipart/form-data.")
    return value

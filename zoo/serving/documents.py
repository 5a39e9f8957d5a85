"""Uploaded files. One is checked, translated in the long lane, and its translation kept for a stated time.

The upload itself stays in the memory of the server that took it. Its progress and its translation are in the
database, so any server that shares the database can answer for it.
"""

import asyncio
import json
import mimetypes
import secrets
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import PurePosixPath
from sqlite3 import Connection, Row
from typing import NamedTuple
from urllib.parse import quote

from starlette.datastructures import UploadFile
from starlette.responses import Response

from zoo.documents.document import Document
from zoo.errors import ZooError
from zoo.serving import refusals
from zoo.serving.batcher import Lane
from zoo.serving.config import ServerOptions
from zoo.serving.guard import too_large
from zoo.serving.refusals import Refusal
from zoo.serving.state import State
from zoo.serving.waiting import when_ready
from zoo.text.languages import standard
from zoo.translation import documents
from zoo.translation.document_routes import sample_of
from zoo.translation.pipeline import Line, Outcome
from zoo.translation.review import Notes
from zoo.translation.router import Route
from zoo.translation.streaming import require_familiar

TRANSLATING, DONE, FAILED = "translating", "done", "error"
_LEASE = 60  # Seconds without a sign of life, after which a translation's server is taken to have died.
_MOST_WARNINGS, _LONGEST_NAME = 200, 200
Routing = Callable[[str], Route]
"""Takes a sample of a document's text, and returns its route."""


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

    async def accept(self, owner: str, file: UploadFile, routing: Routing, encoding: str | None = None) -> Accepted:
        """Start translating a file. One that is too large or damaged, or for which there is no room, is refused."""
        if self._stopping:
            raise Refusal(503, "The server is stopping. Send the file again shortly.")
        if (file.size or 0) > self._options.max_file:
            raise too_large(self._options)
        name = "".join(filter(str.isprintable, PurePosixPath((file.filename or "").replace("\\", "/")).name))
        with ExitStack() as place:
            place.enter_context(self._lane.admitting())
            document = Document.of(name[-_LONGEST_NAME:], await file.read(), None, encoding or self._options.encoding)
            route, lines = await when_ready(partial(asyncio.to_thread, self._read, document, routing))
            id, secret, characters = secrets.token_hex(16).upper(), secrets.token_hex(32), sum(map(len, lines))
            row = id, owner, secret, _translated_name(document.name, route.direction.target), characters, TRANSLATING
            await self._state.query(
                "INSERT INTO documents VALUES (?, ?, ?, ?, ?, ?, 0, NULL, '[]', 0, ?)", *row, time.time() + _LEASE
            )
            task = self._running[id] = asyncio.create_task(self._translate(id, document, route, lines))
            held = place.pop_all()
            held.callback(self._running.pop, id)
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
        """Forget a document and stop its translation. Another server's stops at its next piece."""
        if task := self._running.get(id):
            task.cancel()
        await self._state.query("DELETE FROM documents WHERE id = ?", id)

    async def sweep(self) -> None:
        """Delete what is due, show that this server's translations are alive, and fail those of a server that died."""
        now, leases = time.time(), [(time.time() + _LEASE, id, TRANSLATING) for id in self._running]

        def work(db: Connection) -> None:
            db.executemany("UPDATE documents SET due = ? WHERE id = ? AND status = ?", leases)
            db.execute(
                "UPDATE documents SET status = ?, error = ?, due = ? WHERE status = ? AND due < ?",
                [FAILED, "The server stopped. Send the file again.", now + self._options.keep_files, TRANSLATING, now],
            )
            db.execute("DELETE FROM documents WHERE due < ?", [now])

        self._finished = {id: when for id, when in self._finished.items() if when > now - _LEASE}
        await self._state.change(work)

    async def wind_down(self, grace: float) -> bool:
        """Take no more files, and say whether any is unfinished, or was finished within `grace` seconds and waits."""
        self._stopping = True
        if self._running:
            return True
        fresh = {id for id, when in self._finished.items() if when > time.time() - grace}
        return any(id in fresh for (id,) in await self._state.query("SELECT id FROM documents WHERE NOT fetched"))

    def _read(self, document: Document, routing: Routing) -> tuple[Route, list[Line]]:
        def check_total(characters: int) -> None:
            if characters > (most := self._options.max_document):
                raise Refusal(413, f"{document.name} has too many characters: the most is {most:,}. Split it.")

        route = routing(sample_of(document.passages(check_total=check_total)))
        return route, documents.lines_of(document, route)

    async def _translate(self, id: str, document: Document, route: Route, lines: list[Line]) -> BaseException | None:
        notes = Notes()

        def store(db: Connection, data: bytes | None, error: str | None) -> None:
            noted = json.dumps(notes.warnings()[:_MOST_WARNINGS])
            row = FAILED if error else DONE, error, noted, time.time() + self._options.keep_files, id
            update = "UPDATE documents SET status = ?, progress = 1, error = ?, warnings = ?, due = ? WHERE id = ?"
            if db.execute(update, row).rowcount and not error:
                db.execute("INSERT INTO results VALUES (?, ?)", [id, data])

        try:
            outcomes: list[Outcome] = []
            async for piece in self._lane.translate(lines):
                outcomes += piece
                update = "UPDATE documents SET progress = ? WHERE id = ?"
                await self._state.query(update, len(outcomes) / len(lines), id)
                await self.find(id, None)
            require_familiar(route, [outcome.result for outcome in outcomes])
            data = await asyncio.to_thread(documents.written, document, route, outcomes, notes)
            await self._state.change(lambda db: store(db, data, None))
        except Exception as error:
            failure = Refusal(*refusals.explained(error))
            await self._state.change(lambda db: store(db, None, failure.detail))
            return failure
        finally:
            self._finished[id] = time.time()
        return None

    def _gone(self) -> Refusal:
        return Refusal(404, f"There is no such file for this key. Files are kept for {self._options.keep_files:g} s.")


def uploaded(value: object) -> UploadFile:
    """The file that a form's field `file` holds."""
    if not isinstance(value, UploadFile):
        raise ZooError("The parameter 'file' is missing. Upload it as multipart/form-data.")
    return value


def _translated_name(name: str, language: str | None) -> str:
    """guide.de.md for guide.md. A translated template is a catalog."""
    path = PurePosixPath(name)
    ending = ".po" if path.suffix.lower() == ".pot" else path.suffix
    return f"{path.stem}.{standard(language) if language else 'translated'}{ending}"

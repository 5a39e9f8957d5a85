"""The parts of a running server, and what all the protocols ask of them."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any, TypeVar

from starlette.datastructures import UploadFile
from starlette.requests import ClientDisconnect, Request

from zoo.serving import refusals
from zoo.serving.batcher import PER_LINE, SHORT, Lane, weight
from zoo.serving.config import ServerOptions, digest
from zoo.serving.documents import Accepted, Documents
from zoo.serving.glossaries import Glossaries
from zoo.serving.memories import Entry, KeyMemories
from zoo.serving.metrics import Metrics
from zoo.serving.refusals import Refusal
from zoo.serving.served import ServedModels
from zoo.serving.state import State
from zoo.serving.uploads import Order
from zoo.serving.waiting import Background, when_ready
from zoo.text.lines import MAX_LINE
from zoo.text.validation import require_text
from zoo.translation.pipeline import Line, Outcome

T = TypeVar("T")

MOST_TEXTS = 2000
"""In one request."""
_SWEEP = 5.0  # Seconds between two rounds of housekeeping, at most.
_LONG_SHARE = 16


class Service:
    """A running server's models, its two lanes, and what it stores."""

    def __init__(self, served: ServedModels, state: State, options: ServerOptions, workers: int) -> None:
        self.served, self.options, self.metrics = served, options, Metrics()
        self._short = Lane("short", workers, options.max_queue, self.metrics)
        self._long = Lane("long", 1, max(1, options.max_queue // _LONG_SHARE), self.metrics)
        self.glossaries, self.documents = Glossaries(state), Documents(state, self._long, options)
        self.memories = KeyMemories(state)
        self._used = Counter[str]()
        """The characters that each key has had translated, and that the database does not count yet."""
        self._state = state

    def owner(self, key: str | None, status: int = 403) -> str:
        """The digest that stands for a caller. Where there are keys, any other is refused with `status`."""
        owner = digest(key or "")
        if self.options.owners and owner not in self.options.owners:
            cause = "The API key is not valid." if key else "This server needs an API key."
            raise Refusal(status, f"{cause} Ask whoever runs the server for one.")
        return owner

    def require_within_limits(self, texts: Sequence[str]) -> None:
        """Refuse a request's texts if there is too much of them, or if one is not Unicode."""
        if len(texts) > MOST_TEXTS:
            raise Refusal(413, f"A request may have {MOST_TEXTS:,} texts, not {len(texts):,}. Split it.")
        if (size := sum(map(len, texts))) > (most := self.options.max_text):
            raise Refusal(413, f"A request may have {most:,} characters, not {size:,}. Split it, or send a file.")
        for text in texts:
            require_text(text, "The text")

    async def with_memory(self, owner: str, asked: Mapping[str, Any]) -> Mapping[str, Any]:
        """A request's options with its key's memory, unless it has asked for none."""
        return asked if asked.get("memory") is False else {**asked, "memory": await self.memories.of(owner)}

    async def correct(self, owner: str, source_language: str, target_language: str, source: str, target: str) -> Entry:
        """Put a sentence's translation into a key's memory."""
        if self.options.allow_anyone and owner == digest(""):
            raise Refusal(401, "Everyone without a key would share this correction. Make up a key of your own.")
        return await self.memories.add(owner, source_language, target_language, source, target)

    async def prepare(self, request: Request, texts: Sequence[str], work: Callable[[], T]) -> T:
        """What `work` returns, which reads these texts and finds their routes. It waits for models that they need.

        For long texts it runs in a thread, and holds up nobody. A caller who hangs up ends its wait, but no download.
        """

        async def attempt() -> T:
            if sum(len(text) + PER_LINE for text in texts) <= SHORT:
                return work()
            with self._long.admitting():
                return await asyncio.to_thread(work)

        return await when_ready(attempt, lambda: while_connected(request))

    async def translate(self, request: Request, owner: str, lines: Sequence[Line]) -> list[Outcome]:
        """The outcomes of a request's lines, once its body is read. It ends early if the caller hangs up."""
        lengths = [len(line) for line in lines]
        if max(lengths, default=0) > MAX_LINE:
            raise Refusal(413, f"A line may have {MAX_LINE:,} characters. Put each paragraph on its own.")
        lane = self._short if weight(lines) <= SHORT else self._long
        with while_connected(request), lane.admitting():
            outcomes = [outcome async for piece in lane.translate(lines) for outcome in piece]
        self._used[owner] += sum(lengths)
        return outcomes

    async def upload(
        self, request: Request, owner: str, file: UploadFile, model: str | None, asked: Mapping[str, Any], **how: Any
    ) -> Accepted:
        """Start translating a file with what `ServedModels.route` takes, and count its characters as used.

        `how` is for `Documents.accept`. Parsing ends if the caller hangs up.
        """
        order = Order(self.served, model, await self.with_memory(owner, asked))
        with while_connected(request):
            accepted = await self.documents.accept(owner, file, order, **how)
        self._used[owner] += accepted.characters
        return accepted

    async def usage(self, owner: str) -> int:
        """How many characters a key has had translated."""
        await self._save_usage()
        return sum(count for (count,) in await self._state.query("SELECT characters FROM usage WHERE owner = ?", owner))

    async def keep_house(self) -> None:
        """Delete old files, save the usage and have the models catch up with the disk, until cancelled."""
        refreshing = Background()
        while True:
            refreshing.start(None, self.served.refresh).add_done_callback(_log_failure)
            try:
                await self.documents.sweep()
                await self._save_usage()
            except Exception as error:  # A disk that is full or busy now may not be so in the next round.
                refusals.explained(error)
            await asyncio.sleep(min(_SWEEP, self.options.keep_files / 2))

    async def close(self) -> None:
        await self._save_usage()
        self._short.close()
        self._long.close()
        self._state.close()

    async def _save_usage(self) -> None:
        used, self._used = self._used, Counter()
        add = "INSERT INTO usage VALUES (?, ?) ON CONFLICT (owner) DO UPDATE SET characters = characters + ?"
        if used:
            await self._state.change(lambda db: db.executemany(add, [(key, n, n) for key, n in used.items()]).close())


def _log_failure(future: Future) -> None:
    if error := future.exception():
        refusals.explained(error)


def service_of(request: Request) -> Service:
    return request.app.state.service


@contextmanager
def while_connected(request: Request) -> Iterator[None]:
    """A block that is cancelled when the caller hangs up, and then raises `ClientDisconnect`."""
    task = asyncio.current_task()

    async def watch() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass
        if task:
            task.cancel()

    watcher = asyncio.create_task(watch())
    try:
        yield
    except asyncio.CancelledError:
        if task and watcher.done() and not task.uncancel():
            raise ClientDisconnect from None
        raise
    finally:
        watcher.cancel()

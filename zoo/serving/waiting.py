"""Slow work that requests depend on, such as a download. It runs in a thread, once however many requests need it.

Finding a route never blocks. Where something is missing it starts the work and raises `NotReady`, and `when_ready`
waits for that work and then tries again. So a request whose model is loaded pays nothing for this.
"""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Hashable
from concurrent.futures import Future
from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypeVar

T = TypeVar("T")


class NotReady(Exception):
    """A request cannot be served until `future` is done."""

    def __init__(self, future: Future) -> None:
        super().__init__()
        self.future = future


class Background:
    """Runs one call at a time for each key. Its threads do not keep a stopped server alive."""

    def __init__(self) -> None:
        self._futures: dict[Hashable, Future] = {}
        self._lock = threading.Lock()

    def running(self) -> list[Any]:
        """The keys of the calls that are not done."""
        with self._lock:
            return list(self._futures)

    def start(self, key: Hashable, work: Callable[[], object]) -> Future:
        """The future of the call that is running for a key, or else of `work`. It cannot be cancelled."""
        with self._lock:
            if key not in self._futures:
                (future := Future[object]()).set_running_or_notify_cancel()
                threading.Thread(target=self._run, args=(key, work, future), daemon=True).start()
                self._futures[key] = future
            return self._futures[key]

    def _run(self, key: Hashable, work: Callable[[], object], future: Future) -> None:
        try:
            try:
                result = work()
            finally:
                with self._lock:
                    del self._futures[key]
        except Exception as error:
            future.set_exception(error)
        else:
            future.set_result(result)


async def when_ready(
    work: Callable[[], Awaitable[T]], waiting: Callable[[], AbstractContextManager] = nullcontext
) -> T:
    """What `work` returns, once it no longer raises `NotReady`. Each wait is in the block of `waiting`."""
    held = []  # Or a pivot's first model might be dropped to make room for its second, and so on for ever.
    while True:
        try:
            return await work()
        except NotReady as missing:
            with waiting():
                held.append(await asyncio.wrap_future(missing.future))

"""Sharing the models among callers. A free worker takes all that waits for one search, and never waits for more.

There are two lanes, each with its own workers and its own limit. A long request goes through the long lane a piece at
a time, so that long ones take turns and none stands before a short one.
"""

import asyncio
import threading
from collections import deque
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import contextmanager
from time import monotonic
from typing import NamedTuple

from zoo.serving.catalog import Search, Served
from zoo.serving.metrics import Metrics
from zoo.serving.refusals import Refusal
from zoo.translation import pipeline
from zoo.translation.pipeline import Line, Outcome

# Work is weighed in characters at a beam of five.
SHORT, _BATCH, _LARGEST_PIECE, PER_LINE, _USUAL_BEAMS = 1_000, 6_000, 32_000, 10, 5
_TURN = 1.0  # Seconds. Pieces grow while they take less, so a fast model gets full batches and a slow one stops soon.
_LONG_SHARE = 16


class Work(NamedTuple):
    """Lines for one model and one search."""

    model: Served
    search: Search
    lines: Sequence[Line]

    def weigh(self, line: Line) -> float:
        return (len(line) + PER_LINE) * max(1, self.search.beams / _USUAL_BEAMS)

    @property
    def weight(self) -> float:
        return sum(map(self.weigh, self.lines))


class _Waiting(NamedTuple):
    work: Work
    weight: float
    future: asyncio.Future


class _Abandoned(BaseException):
    """Ends a batch for which nobody waits any more."""


class Lane:
    """A queue and its worker threads. All but the workers' own methods are called in the event loop."""

    def __init__(self, name: str, workers: int, room: int, metrics: Metrics) -> None:
        self._name, self._room, self._metrics, self._admitted = name, room, metrics, 0
        self._waiting: deque[_Waiting] = deque()
        self._changed, self._closed = threading.Condition(), False
        self._workers = [threading.Thread(target=self._serve, daemon=True) for _ in range(workers)]
        metrics.queued.labels(name).set_function(lambda: self._admitted)
        for worker in self._workers:
            worker.start()

    @contextmanager
    def admitting(self) -> Iterator[None]:
        """Hold a request's place in the lane for a block, or refuse it at once."""
        if self._admitted >= self._room:
            raise Refusal(429, f"The server is busy with {self._admitted} {self._name} requests. Try again shortly.")
        self._admitted += 1
        try:
            yield
        finally:
            self._admitted -= 1

    async def translate(self, work: Work) -> AsyncIterator[list[Outcome]]:
        """The lines' outcomes in order, a piece at a time. Once the caller is cancelled, no more work is done."""
        start, weight, size = 0, 0.0, float(SHORT)
        for end, line in enumerate(work.lines, 1):
            weight += work.weigh(line)
            if weight > size or end == len(work.lines):
                began = monotonic()
                outcomes = await self._wait(work._replace(lines=work.lines[start:end]), weight)
                size = min(max(size * (2 if monotonic() - began < _TURN else 0.5), SHORT), _LARGEST_PIECE)
                start, weight = end, 0.0
                yield outcomes

    async def _wait(self, piece: Work, weight: float) -> list[Outcome]:
        future: asyncio.Future[list[Outcome]] = asyncio.get_running_loop().create_future()
        with self._changed:
            self._waiting.append(waiting := _Waiting(piece, weight, future))
            self._changed.notify()
        try:
            return await future
        except asyncio.CancelledError:
            with self._changed:
                self._waiting = deque(each for each in self._waiting if each is not waiting)
            raise

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        for worker in self._workers:
            worker.join()

    def _serve(self) -> None:
        while batch := self._take():
            self._run(batch)
            del batch  # A user's text is not to stay in memory until the next request.

    def _take(self) -> list[_Waiting]:
        """The oldest piece, with as many others of its search as fit in a batch. Nothing once the lane is closed."""
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._closed)
            batch: list[_Waiting] = []
            weight, left = 0.0, deque[_Waiting]()
            for each in self._waiting:
                fits = not batch or (
                    each.work.search.key == batch[0].work.search.key and weight + each.weight <= _BATCH
                )
                (batch if fits else left).append(each)
                weight += each.weight * fits
            self._waiting = left
            return batch

    def _run(self, batch: list[_Waiting]) -> None:
        """Translate a batch and hand back its results. If it fails, each caller's lines are tried alone."""

        def check(_: float = 0) -> None:
            if all(each.future.cancelled() for each in batch):
                raise _Abandoned

        (model, search, _), lines = batch[0].work, [line for each in batch for line in each.work.lines]
        found: list[Outcome] | Exception
        try:
            check()
            found = pipeline.translate(lines, model.routes, search.decoder, check)
            self._metrics.lines.labels(model.name).inc(len(lines))
            self._metrics.batches.observe(len(batch))
        except _Abandoned:
            return
        except Exception as error:
            found = error
        if isinstance(found, Exception) and len(batch) > 1:
            for each in batch:
                self._run([each])
        else:
            batch[0].future.get_loop().call_soon_threadsafe(_deliver, batch, found)


class Batcher:
    def __init__(self, workers: int, room: int, metrics: Metrics) -> None:
        self.short = Lane("short", workers, room, metrics)
        self.long = Lane("long", 1, max(1, room // _LONG_SHARE), metrics)

    async def translate(self, works: Sequence[Work]) -> list[list[Outcome]]:
        """The outcomes for each part of a request, from the lane that suits its weight."""
        lane = self.short if sum(work.weight for work in works) <= SHORT else self.long
        with lane.admitting():
            return [[each async for piece in lane.translate(work) for each in piece] for work in works]

    def close(self) -> None:
        self.short.close()
        self.long.close()


def _deliver(batch: list[_Waiting], found: list[Outcome] | Exception) -> None:
    end = 0
    for work, _, future in batch:
        start, end = end, end + len(work.lines)
        if future.cancelled():
            continue
        if isinstance(found, Exception):
            future.set_exception(found)
        else:
            future.set_result(found[start:end])

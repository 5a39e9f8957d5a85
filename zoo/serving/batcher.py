"""Sharing the models among callers. A free worker takes what waits for one search, and sets no timer to wait for more.

It only lets the event loop send the last batch's answers and read the requests that have arrived. Otherwise it would
start on the first of them alone, and a batch of one costs several times as much for each sentence.

There are two lanes, each with its own workers and its own limit. A long request goes through the long lane a piece at
a time, so that long ones take turns and none stands before a short one.
"""

import asyncio
from collections import Counter, deque
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from time import monotonic
from typing import NamedTuple

from zoo.serving.metrics import Metrics
from zoo.serving.refusals import Refusal
from zoo.translation import pipeline
from zoo.translation.pipeline import Line, Outcome

# Lines are weighed in characters at a beam of five.
SHORT, _BATCH, _LARGEST_PIECE, PER_LINE, _USUAL_BEAMS = 1_000, 6_000, 32_000, 10, 5
_TURN = 1.0  # Seconds. Pieces grow while they take less, so a fast model gets full batches and a slow one stops soon.
_LOOP_TURNS = 6  # Enough to write an answer and to read the next request. An idle loop takes microseconds for one.


def weight(lines: Iterable[Line]) -> float:
    """How much work some lines are, in characters at the usual beam."""
    return sum((len(n) + PER_LINE) * max(1, n.route.model.beams(n.route.options) / _USUAL_BEAMS) for n in lines)


class _Waiting(NamedTuple):
    lines: Sequence[Line]
    weight: float
    future: asyncio.Future

    @property
    def key(self) -> tuple:
        """What pieces must have in common to go through the pipeline together."""
        return self.lines[0].route.model, self.lines[0].route.options.batch_key


class _Abandoned(BaseException):
    """Ends a batch for which nobody waits any more."""


class Lane:
    """A queue and its worker threads. All methods but `_serve` and `_run` are called in the event loop."""

    def __init__(self, name: str, workers: int, room: int, metrics: Metrics) -> None:
        self._name, self._room, self._metrics, self._admitted = name, room, metrics, 0
        self._waiting: deque[_Waiting] = deque()
        self._pool, self._free, self._scheduled = ThreadPoolExecutor(workers), workers, False
        metrics.queued.labels(name).set_function(lambda: self._admitted)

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

    async def translate(self, lines: Sequence[Line]) -> AsyncIterator[list[Outcome]]:
        """The lines' outcomes in order, a piece at a time. Once the caller is cancelled, no more work is done."""
        start, load, size = 0, 0.0, float(SHORT)
        for end, line in enumerate(lines, 1):
            load += weight([line])
            if load > size or end == len(lines):
                began = monotonic()
                outcomes = await self._wait(lines[start:end], load)
                size = min(max(size * (2 if monotonic() - began < _TURN else 0.5), SHORT), _LARGEST_PIECE)
                start, load = end, 0.0
                yield outcomes

    async def _wait(self, piece: Sequence[Line], load: float) -> list[Outcome]:
        future: asyncio.Future[list[Outcome]] = asyncio.get_running_loop().create_future()
        self._waiting.append(waiting := _Waiting(piece, load, future))
        self._schedule()
        try:
            return await future
        except asyncio.CancelledError:
            self._waiting = deque(piece for piece in self._waiting if piece is not waiting)
            raise

    def close(self) -> None:
        self._waiting.clear()
        self._pool.shutdown()

    def _schedule(self) -> None:
        if self._free and not self._scheduled:
            self._scheduled = True
            self._dispatch(_LOOP_TURNS)

    def _dispatch(self, turns: int) -> None:
        """After so many turns of the event loop, divide what waits among the free workers."""
        loop = asyncio.get_running_loop()
        if turns:
            loop.call_soon(self._dispatch, turns - 1)
            return
        self._scheduled = False
        while self._free and self._waiting:
            self._pool.submit(self._serve, self._take(-(-len(self._waiting) // self._free)), loop)
            self._free -= 1

    def _take(self, most: int) -> list[_Waiting]:
        """The oldest piece, with as many others of its search as fit in a batch of at `most` so many."""
        batch: list[_Waiting] = []
        load, left, key = 0.0, deque[_Waiting](), self._waiting[0].key
        for piece in self._waiting:
            fits = not batch or (len(batch) < most and load + piece.weight <= _BATCH and piece.key == key)
            (batch if fits else left).append(piece)
            load += piece.weight * fits
        self._waiting = left
        return batch

    def _release(self) -> None:
        self._free += 1
        self._schedule()

    def _serve(self, batch: list[_Waiting], loop: asyncio.AbstractEventLoop) -> None:
        try:
            self._run(batch)
        finally:
            loop.call_soon_threadsafe(self._release)

    def _run(self, batch: list[_Waiting]) -> None:
        """Translate a batch and hand back its results. If it fails, each caller's lines are tried alone."""

        def check(_: float = 0) -> None:
            if all(piece.future.cancelled() for piece in batch):
                raise _Abandoned

        lines = [line for piece in batch for line in piece.lines]
        outcomes: list[Outcome] | Exception
        try:
            check()
            outcomes = pipeline.translate(lines, check)
            for name, count in Counter(line.route.model.name for line in lines).items():
                self._metrics.lines.labels(name).inc(count)
            self._metrics.batches.observe(len(batch))
        except _Abandoned:
            return
        except Exception as error:
            outcomes = error
        if isinstance(outcomes, Exception) and len(batch) > 1:
            for piece in batch:
                self._run([piece])
        else:
            batch[0].future.get_loop().call_soon_threadsafe(_deliver, batch, outcomes)


def _deliver(batch: list[_Waiting], outcomes: list[Outcome] | Exception) -> None:
    end = 0
    for lines, _, future in batch:
        start, end = end, end + len(lines)
        if future.cancelled():
            continue
        if isinstance(outcomes, Exception):
            future.set_exception(outcomes)
        else:
            future.set_result(outcomes[start:end])

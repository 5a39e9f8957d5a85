"""Sharing the models among callers. A free worker takes all that waits for one search, and never waits for more.

There are two lanes, each with its own workers and its own limit. A long request goes through the long lane a piece at
a time, so that long ones take turns and none stands before a short one.
"""

import asyncio
import threading
from collections import Counter, deque
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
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
        with self._changed:
            self._waiting.append(waiting := _Waiting(piece, load, future))
            self._changed.notify()
        try:
            return await future
        except asyncio.CancelledError:
            with self._changed:
                self._waiting = deque(piece for piece in self._waiting if piece is not waiting)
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
            load, left = 0.0, deque[_Waiting]()
            for piece in self._waiting:
                fits = not batch or (piece.key == batch[0].key and load + piece.weight <= _BATCH)
                (batch if fits else left).append(piece)
                load += piece.weight * fits
            self._waiting = left
            return batch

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

"""Taking input a window at a time: enough lines to sort into good batches, and few enough that memory stays flat."""

import gc
import threading
from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from queue import Empty, Queue
from typing import TypeVar

Line = TypeVar("Line", bound=Sized)

LINES = 2048
_CHARACTERS = 1_000_000
_PATIENCE = 0.02  # Seconds to wait for one more line.


def windows(lines: Iterable[Line | None], size: int | None = None) -> Iterator[list[Line]]:
    """The lines in lists of up to `size`. A None among them is a pause, which ends a list early."""
    window: list[Line] = []
    characters = 0
    for line in lines:
        if line is not None:
            window.append(line)
            characters += len(line)
        if window and (line is None or len(window) == (size or LINES) or characters > _CHARACTERS):
            yield window
            window, characters = [], 0
    if window:
        yield window


@contextmanager
def uncollected(window: Sized) -> Iterator[None]:
    """Pause the garbage collector while a large window is translated.

    Its many objects all die when it is done. Until then they would set off full collections, each of which walks all
    that PyTorch has imported while every worker waits: a tenth of a small model's time.
    """
    if pausing := len(window) > LINES // 8 and gc.isenabled():
        gc.disable()
    try:
        yield
    finally:
        if pausing:
            gc.enable()


def with_pauses(lines: Iterable[str]) -> Iterator[str | None]:
    """The lines of a terminal or a pipe, and None whenever the next has not arrived yet."""
    queue: Queue[str | BaseException] = Queue(LINES)

    def read() -> None:
        try:
            for line in lines:
                queue.put(line)
            queue.put(StopIteration())
        except Exception as error:
            queue.put(error)

    threading.Thread(target=read, daemon=True).start()
    while True:
        try:
            item = queue.get(timeout=_PATIENCE)
        except Empty:
            yield None
            item = queue.get()
        if isinstance(item, StopIteration):
            return
        if isinstance(item, BaseException):
            raise item
        yield item

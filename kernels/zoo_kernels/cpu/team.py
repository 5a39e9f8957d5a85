"""Idle cores as a worker's helpers, so that a lone sentence uses them all. `loops.sharing` divides the products.

A helper is a thread that watches a mailbox in compiled code. It goes back to sleep after a fraction of a millisecond
without work, and the worker wakes it again before each tape. The worker never blocks on one.
"""

import os
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache

import numpy as np
import torch

from zoo_kernels.cpu import library
from zoo_kernels.cpu.encoding import AWAY, DONE, HELPERS, MAILBOX_BYTES, MAILBOXES, SHARED_ROWS, STATE

_PAUSES = 1 << 14  # After which a helper without work leaves: 0.2 to 0.7 ms, more than lies between two steps.
_MOST_HELPERS = 15  # More would add no bandwidth, and the worker would spend longer on their mailboxes.
_LONGEST_REST = 32  # Calls to `wake`, of which a step makes one.

_working: set["Team"] = set()
_current: ContextVar["Team | None"] = ContextVar("team", default=None)


class Team:
    """A worker and its helpers. The cores that have no worker are divided evenly among the process's teams."""

    def __init__(self, cores: int, weights: object) -> None:
        """`weights` owns every matrix that the worker will multiply by. It lives until the last helper has left."""
        self._cores, self._weights, most = cores, weights, min(cores - 1, _MOST_HELPERS)
        self._memory = torch.empty(most and most + 1, MAILBOX_BYTES // 8, dtype=torch.int64).numpy()
        self.mailboxes = self._memory[1:]
        self.mailboxes[:, STATE] = AWAY
        self._words = np.zeros(MAILBOXES + most, np.int64)
        self._words[SHARED_ROWS:] = self._memory.ctypes.data + MAILBOX_BYTES * np.arange(most + 1)
        self._address = self._words.ctypes.data
        self._helpers: dict[int, Future] = {}
        self._rests, self._resting = [0] * most, [0] * most

    def wake(self) -> int:
        """Start those of its share of helpers that are asleep. Returns the address for a call's TEAM, or 0."""
        self._words[HELPERS] = count = min(self._cores // len(_working) - 1, len(self.mailboxes))
        for number in range(count):
            if self._is_due(number):
                self.mailboxes[number, DONE] = -1
                with suppress(RuntimeError):  # No thread can start, as when Python is exiting.
                    self._helpers[number] = _threads(os.getpid()).submit(self._assist, number)
        return self._address if count > 0 else 0

    def _is_due(self, number: int) -> bool:
        """Whether to wake a helper now.

        One that came and left with no work has probably waited on the worker's own core, as it must beside a busy
        process. It rests twice as long each time that this happens in a row.
        """
        if number in self._helpers:
            if not self._helpers[number].done():
                return False
            del self._helpers[number]
            in_vain, rest = self.mailboxes[number, DONE] < 0, self._rests[number]
            self._resting[number], self._rests[number] = (rest, min(2 * rest + 2, _LONGEST_REST)) if in_vain else (0, 0)
        self._resting[number] -= 1
        return self._resting[number] < 0

    def _assist(self, number: int) -> None:
        library.required().run("assist", np.array([self.mailboxes[number].ctypes.data, _PAUSES], np.int64))


@contextmanager
def working(cores: int, weights: object) -> Iterator[Team]:
    """Count this thread as a busy worker, whose tapes may use what is idle of this many cores."""
    token = _current.set(team := Team(cores, weights))
    _working.add(team)
    try:
        yield team
    finally:
        _working.discard(team)
        _current.reset(token)


def busy() -> int:
    """How many threads are `working`."""
    return len(_working)


def wake() -> int:
    """`Team.wake` for this thread's team, or 0 if it has none."""
    team = _current.get()
    return team.wake() if team is not None and len(team.mailboxes) else 0


@cache
def _threads(process: int) -> ThreadPoolExecutor:
    """The pool of a process. One that is forked has none of its parent's threads."""
    return ThreadPoolExecutor(os.cpu_count(), "zoo-helper")

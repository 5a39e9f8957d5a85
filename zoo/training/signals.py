"""Holding back Ctrl-C and SIGTERM until the run has been saved."""

import signal
import threading
import time
from types import FrameType
from typing import NoReturn

_ECHO = 1.0  # Seconds. `timeout` and job schedulers send one signal twice: to the process, and to its group.


class Interruption:
    """A `with` block in which Ctrl-C and SIGTERM only set `number`. A second Ctrl-C interrupts at once."""

    def __init__(self) -> None:
        self.number, self._since = 0, 0.0

    def __enter__(self) -> "Interruption":
        wanted = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
        self._handlers = {number: signal.signal(number, self._note) for number in wanted}
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)

    def leave(self) -> NoReturn:
        """Raise KeyboardInterrupt after Ctrl-C. After SIGTERM, or another process's signal, raise SystemExit."""
        raise KeyboardInterrupt if self.number == signal.SIGINT else SystemExit(128 + signal.SIGTERM)

    def _note(self, number: int, _: FrameType | None) -> None:
        if not self.number:
            self.number, self._since = number, time.monotonic()
        elif number == signal.SIGINT and time.monotonic() - self._since > _ECHO:
            raise KeyboardInterrupt

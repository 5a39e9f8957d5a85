"""The models that a server has in memory under `auto`. Each is loaded when it is needed, and dropped when it is not."""

import ctypes
import gc
import logging
import platform
import threading
import weakref
from collections.abc import Callable, Sequence
from functools import partial
from time import monotonic

from zoo.engine.contract import LoadedModel
from zoo.models.wording import size
from zoo.serving.waiting import Background, NotReady

log = logging.getLogger(__name__)

Opener = Callable[[str], tuple[int, Callable[[], LoadedModel]]]
"""Takes a model's name. Returns the bytes that it will take, and a function that loads it."""


class ModelPool:
    """Keeps models within `limit` bytes, by dropping the least recently used.

    A model is in use while anything else refers to it, as a request's route does, and is not dropped then. So before
    one is dropped, `forget` is called to empty every cache of routes.
    """

    def __init__(self, opener: Opener, limit: float, forget: Callable[[], None]) -> None:
        self._opener, self._limit, self._forget = opener, limit, forget
        self._models: dict[str, LoadedModel] = {}
        self._sizes: dict[str, int] = {}
        self._used: dict[str, float] = {}
        self._latest: Sequence[str] = ()
        self._loads, self._lock = Background(), threading.Lock()

    @property
    def loading(self) -> list[str]:
        """The names of the models that are being loaded, or that wait for their turn."""
        return self._loads.running()

    def get(self, name: str) -> LoadedModel:
        """A model that is in memory. For any other it starts the loading, and raises `NotReady`."""
        if model := self._models.get(name):
            self._used[name] = monotonic()
            return model
        raise NotReady(self._loads.start(name, partial(self._load, name)))

    def touch(self, names: Sequence[str]) -> None:
        """Note that a request uses these models."""
        self._latest = names
        for name in names:
            self._used[name] = monotonic()

    def shrink(self) -> None:
        """Drop what was kept past the limit because it was in use. The latest request's models stay, however large."""
        if self._lock.acquire(blocking=False):
            try:
                self._make_room(0, self._latest)
            finally:
                self._lock.release()

    def _load(self, name: str) -> LoadedModel:
        with self._lock:
            if name not in self._models:
                needed, load = self._opener(name)
                self._make_room(needed)
                model = load()
                self.touch([name])
                self._models[name], self._sizes[name] = model, needed
                _return_free_memory()
                log.info(f"Loaded {name}, which takes about {size(needed)}.")
            return self._models[name]

    def _make_room(self, needed: int, spared: Sequence[str] = ()) -> None:
        for name in sorted(self._sizes.keys() - spared, key=self._used.__getitem__):
            if sum(self._sizes.values()) + needed <= self._limit:
                return
            weak = weakref.ref(self._models.pop(name))
            self._forget()
            gc.collect()  # An engine is part of a cycle.
            if in_use := weak():
                self._models[name] = in_use
            else:
                del self._sizes[name]
                _return_free_memory()
                log.info(f"Dropped {name} from memory, to stay under --model-memory.")


def _return_free_memory() -> None:
    """glibc keeps freed memory for the thread that took it, and each model is loaded by a new one."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)

"""Parsing and writing uploaded files, in other processes.

A parser in one of the server's threads would hold Python's lock against every short request, and could not be stopped.
A process is killed as soon as its caller is cancelled. Passages travel in small pickles, since loading a large one
would hold that lock too.
"""

import pickle
import signal
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, TypeVar

from anyio import BrokenWorkerProcess, CapacityLimiter, to_process

from zoo.documents.document import Document
from zoo.errors import ZooError
from zoo.text import detection
from zoo.text.inline import Passage

T = TypeVar("T")

_PROCESSES = CapacityLimiter(2)
_PACKED = 100  # Passages in a pickle.


class Contents(NamedTuple):
    """What a file has to translate."""

    passages: list[bytes]
    """Each with its line, `packed`."""
    openings: list[str]
    languages: list[tuple[str | None, str | None]]
    fragments: set[str]
    """`Job.fragments`, which the second run needs."""


class Upload(NamedTuple):
    """A file, with the most characters that it may have to translate."""

    name: str
    data: bytes
    encoding: str
    most: int

    def contents(self, language: str | None) -> Contents:
        """The passages to translate into a language, and what tells the file's own."""
        document = Document.of(self.name, self.data, None, self.encoding)
        passages = document.passages(language, self._check_total)
        openings = detection.openings([passage.text for _, passage in passages])
        bare = [(line, _bare(passage)) for line, passage in passages]
        return Contents(packed(bare), openings, document.languages(), document.fragments)

    def written(
        self, translations: list[bytes], language: str | None, output: str, fragments: set[str]
    ) -> tuple[bytes, list[tuple[int, str]]]:
        """The file named `output`, with `packed` translations of its passages, and its format's warnings."""
        document = replace(Document.of(self.name, self.data, None, self.encoding), output=output, fragments=fragments)
        warnings: list[tuple[int, str]] = []
        return document.written(unpacked(translations), language, lambda *warning: warnings.append(warning)), warnings

    def _check_total(self, characters: int) -> None:
        if characters > self.most:
            raise ZooError(f"{self.name} has too many characters: the most is {self.most:,}. Split it.", "size")


async def in_process(work: Callable[..., T], *arguments: Any) -> T:
    """What a method of an `Upload` returns. If its process is killed, as when memory runs out, another tries once."""
    run = partial(to_process.run_sync, _undisturbed, work, *arguments, cancellable=True, limiter=_PROCESSES)
    try:
        return await run()
    except BrokenWorkerProcess:
        return await run()


def packed(items: Sequence[Any]) -> list[bytes]:
    return [pickle.dumps(items[start : start + _PACKED]) for start in range(0, len(items), _PACKED)]


def unpacked(pickles: Iterable[bytes]) -> Iterator[Any]:
    return (item for part in pickles for item in pickle.loads(part))


def _bare(passage: Passage) -> Passage:
    """A passage without its format's notes, which may be anything. The second run of the format makes them again."""
    spans = tuple(replace(span, note=None) for span in passage.spans)
    return replace(passage, spans=spans, marks=tuple(replace(mark, note=None) for mark in passage.marks))


def _undisturbed(work: Callable[..., T], *arguments: Any) -> T:
    """What `work` returns. Ctrl-C and SIGTERM may reach every process, and the server finishes its files first."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    return work(*arguments)

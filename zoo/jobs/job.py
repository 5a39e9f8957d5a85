"""The mechanism that `zoo run -o`, `zoo augment` and `zoo distill` share.

The input is cut into chunks, always at the same lines, and a chunk's result depends on no other. So it is the same
whichever process works on it, and whenever. Results are records, which the first process appends in order to
OUTPUT.unfinished as JSON Lines. That file alone says how far the job has come: its first record holds the options, and
each record shows which input it is for. A chunk whose records are not all there is done again.
"""

import hashlib
import json
import logging
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, NamedTuple

from filelock import FileLock, Timeout

from zoo.errors import ZooError, named
from zoo.files import tidy_exit
from zoo.group import Group
from zoo.jobs.recipe import Recipe

log = logging.getLogger(__name__)

Record = dict[str, Any]
Progress = Callable[..., None]
"""Told how many more lines are done, with `earlier=True` if an earlier run did them."""

_FOREIGN = "it is complete, and holds other pairs"
_LONGEST_NAME = 230  # In bytes. A name may have 255, and the lock's is longer than the output's.


class Chunk(NamedTuple):
    """Lines of the input that are worked on together, after the number of the first."""

    first: int
    lines: list[str]

    @property
    def last(self) -> int:
        return self.first + len(self.lines) - 1


def numbered(parts: Iterable[list[str]]) -> Iterator[Chunk]:
    """The consecutive parts of a text, as chunks."""
    first = 1
    for lines in parts:
        yield Chunk(first, lines)
        first += len(lines)


def chunked(lines: Iterable[str], size: int) -> Iterator[Chunk]:
    """The lines in chunks of this size, each as soon as it is full."""
    rest = iter(lines)
    return numbered(iter(lambda: list(islice(rest, size)), []))


class Work(ABC):
    """What a job does with a chunk."""

    recipe: Recipe
    """The models and options that decide the records."""

    @abstractmethod
    def expected(self, chunk: Chunk) -> list[Record]:
        """For each of a chunk's records, its `line` and other fields that tell its input. This must be quick."""

    @abstractmethod
    def records(self, chunk: Chunk, progress: Progress) -> list[Record]:
        """A chunk's records. It may tell `progress` of the lines that it has done on the way."""


@dataclass(frozen=True)
class Job:
    """Work for an output. Only the group's first process reads the input and writes files, and the others `assist`."""

    work: Work
    output: Path
    group: Group
    flag: str = "-o"
    """The flag that names the output, for messages."""

    @property
    def unfinished(self) -> Path:
        """The file that holds the records so far."""
        name = os.fsencode(self.output.name)
        short = self.output.name if len(name) <= _LONGEST_NAME else hashlib.sha256(name).hexdigest()[:16]
        return self.output.with_name(f"{short}.unfinished")

    @property
    def begun(self) -> bool:
        """Whether an earlier run has left records to go on from."""
        return self.unfinished.exists() and self.unfinished.stat().st_size > 0

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other runs from the output. An unfinished file that is left empty is removed afterwards."""
        output, lock = self.output, Path(f"{self.unfinished}.lock")
        if not output.parent.is_dir():
            raise ZooError(f"There is no folder {output.parent} to write to. Make it, or name another {self.flag}.")
        try:
            with tidy_exit(), FileLock(lock, blocking=False):
                try:
                    yield
                finally:
                    if not self.begun:
                        self.unfinished.unlink(missing_ok=True)
                    with suppress(OSError):
                        lock.unlink()
        except Timeout as error:
            raise ZooError(f"Another run is writing {output}. Wait for it, or name another {self.flag}.") from error
        except OSError as error:
            raise ZooError(f"Cannot write {output}: {error.strerror}. Mend that, and add {named('resume')}.") from error

    def require_new(self) -> None:
        """Refuse an output that exists or has been begun, as a run without `--resume` does that overwrites nothing."""
        if self.output.exists():
            raise ZooError(f"{self.output} exists, and {self.flag} never overwrites anything. Name a new one.")
        if self.begun:
            raise ZooError(
                f"{self.unfinished} holds an unfinished run. Add {named('resume')} to go on, or name a new {self.flag}."
            )

    def write(self, chunks: Iterator[Chunk], progress: Progress, *, resume: bool) -> None:
        """Do a job whose records are its output, or check the output that is there. The first process has `locked`."""
        if not self.group.leads:
            return self.assist()
        if self.output.exists():
            self.require_complete(self.output, chunks)
        else:
            with self.unfinished.open("a+b") as file:
                if not sum(1 for _ in self.records(file, chunks, progress, resume=resume)):
                    raise ZooError("The input has no text. Give sentences, one on each line.")
            self.unfinished.replace(self.output)
        return self.dismiss()

    def records(
        self, file: IO[bytes], chunks: Iterator[Chunk], progress: Progress, *, resume: bool
    ) -> Iterator[Record]:
        """Every record, in order: those that `file` holds already, and then new ones, once they are saved in it."""
        file.seek(0)
        done = 0
        for chunk in chunks:
            if (saved := self._saved(file, chunk)) is None:
                chunks = chain([chunk], chunks)
                break
            done = chunk.last
            yield from saved
        else:
            self._require_end(file, done)
        file.truncate(file.tell())
        if resume:
            log.info(f"resuming after line {done}")
        progress(done, earlier=True)
        for records in self._shared(chunks, progress):
            if records and not file.tell():
                records[0]["options"] = self.work.recipe.options
            file.writelines(map(encoded, records))
            file.flush()
            os.fsync(file.fileno())
            yield from records

    def require_complete(self, path: Path, chunks: Iterator[Chunk]) -> None:
        """Refuse a finished file of records unless it has those of all the chunks, and no more."""
        done = 0
        with path.open("rb") as file:
            for chunk in chunks:
                if self._saved(file, chunk) is None:
                    raise self.refusal("it is complete, and the input is longer now" if done else _FOREIGN)
                done = chunk.last
            self._require_end(file, done)
            if not file.tell():
                raise self.refusal(_FOREIGN)
        log.info(f"{self.output} is complete already.")

    def assist(self) -> None:
        """Work on the chunks that the first process sends, until it `dismiss`es this one."""
        while order := self.group.receive(0):
            options, *chunk = order
            if difference := self.work.recipe.difference(options):
                raise ZooError(f"Process {self.group.rank} differs from the first: {difference}. Give all the same.")
            self.group.send(self._worked(Chunk(*chunk), lambda _: None), 0)

    def dismiss(self) -> None:
        """Tell the other processes that the job is done."""
        self.group.share(None)

    def refusal(self, cause: str) -> ZooError:
        return ZooError(f"Cannot resume {self.output}: {cause}. Put that back, or name a new {self.flag}.")

    def _shared(self, chunks: Iterator[Chunk], progress: Progress) -> Iterator[list[Record]]:
        """Each chunk's records, in order. In each round, every process works on one chunk."""
        while batch := list(islice(chunks, self.group.size)):
            own, *others = batch
            for rank, chunk in enumerate(others, 1):
                self.group.send([self.work.recipe.options, *chunk], rank)
            yield self._worked(own, progress)
            for rank, chunk in enumerate(others, 1):
                yield self.group.receive(rank)
                progress(len(chunk.lines))

    def _worked(self, chunk: Chunk, progress: Progress) -> list[Record]:
        """A chunk's records. `progress` hears of all its lines, however many of them the work reports."""
        told = [0.0]

        def tell(lines: float) -> None:
            told.append(lines)
            progress(lines)

        self.work.recipe.settle()
        records = self.work.records(chunk, tell)
        progress(len(chunk.lines) - sum(told))
        return records

    def _saved(self, file: IO[bytes], chunk: Chunk) -> list[Record] | None:
        """A chunk's records, if they come next in the file and are all whole. If not, the file stays where it was."""
        start, records = file.tell(), []
        for expected in self.work.expected(chunk):
            first = not file.tell()
            if (record := _decoded(file.readline())) is None:  # The end, or where it was torn.
                file.seek(start)
                return None
            if first and (difference := self.work.recipe.difference(record.get("options"))):
                raise self.refusal(difference)
            if any(record.get(name) != value for name, value in expected.items()):
                raise self.refusal(f"the input has changed, by line {expected['line']}")
            records.append(record)
        return records

    def _require_end(self, file: IO[bytes], done: int) -> None:
        if file.read(1):
            raise self.refusal(f"the input was longer than {done} lines")


def encoded(record: Record) -> bytes:
    """A record as a line of a job's file."""
    return json.dumps(record, ensure_ascii=False).encode() + b"\n"


def _decoded(line: bytes) -> Record | None:
    with suppress(ValueError, RecursionError):
        if line.endswith(b"\n") and isinstance(record := json.loads(line), dict) and "line" in record:
            return record
    return None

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
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, NamedTuple

from filelock import FileLock, Timeout

from zoo.engine.options import LoadOptions
from zoo.errors import Message, ZooError, named
from zoo.files import require_writable, tidy_exit
from zoo.group import Group
from zoo.jobs.recipe import Recipe, recorded_lm_weight
from zoo.outputs import Destination
from zoo.progress import Meter, Progress
from zoo.text.lines import open_bytes
from zoo.text.windows import windows

log = logging.getLogger(__name__)

Record = dict[str, Any]

_RESUME = named("resume")
_OVERWRITE = named("overwrite", True)
_FOREIGN = "it is complete, and holds other pairs"
_LONGEST_NAME = 230  # In bytes. A name may have 255, and the lock's is longer than the output's.


class Chunk(NamedTuple):
    """Lines of the input that are worked on together, after the number of the first."""

    first: int
    lines: list[str]

    @property
    def last(self) -> int:
        return self.first + len(self.lines) - 1


class Work(ABC):
    """What a job does with a chunk. Unless it overrides the last two methods, its records are its output."""

    recipe: Recipe
    """The models and options that decide the records."""
    chunk_size: int | None = 1024
    """Lines between saves, or None for a window of translating."""

    @abstractmethod
    def expected(self, chunk: Chunk) -> list[Record]:
        """For each of a chunk's records, its `line` and other fields that tell its input. This must be quick."""

    @abstractmethod
    def records(self, chunk: Chunk, progress: Progress) -> list[Record]:
        """A chunk's records. It may tell `progress` of the lines that it has done on the way."""

    def publish(self, records: Iterator[Record], output: Destination) -> None:
        """Write the output from all the records."""
        if not (first := next(records, None)):
            raise ZooError("The input has no text. Give sentences, one on each line.")
        output.write(map(encoded, chain([first], records)))

    def finished(self, output: Destination) -> IO[bytes] | None:
        """The records that tell which options and input a complete output is for, if there are any."""
        return file.open("rb") if (file := output.file) and file.exists() and file.stat().st_size else None


@dataclass(frozen=True)
class JobRunner:
    """Does some work for an output. Only the group's first process reads the input and writes files."""

    work: Work
    destination: Destination
    group: Group
    option: str = named("output")
    """The option that names the output, for messages."""

    @property
    def output(self) -> Path:
        """The output's path. The job's other files lie beside it, or beside the file that a link points to."""
        path = self.destination.path
        assert path
        return path.resolve() if path.is_symlink() else path

    @property
    def unfinished(self) -> Path:
        """The file that holds the records so far."""
        return _unfinished(self.output)

    @property
    def begun(self) -> bool:
        """Whether an earlier run has left records to go on from."""
        return self.unfinished.exists() and self.unfinished.stat().st_size > 0

    @contextmanager
    def locked(self, refuse_begun: bool = False) -> Iterator[None]:
        """Keep other runs from the output. With `refuse_begun`, an unfinished job is a `ZooError`."""
        output, lock, other = self.output, Path(f"{self.unfinished}.lock"), f"name another {self.option}"
        if not self.group.leads:
            yield
            return
        require_writable(output)
        try:
            with tidy_exit(), FileLock(lock, blocking=False):
                try:
                    if refuse_begun and self.begun and not self.destination.overwrite:
                        raise ZooError(f"{self.unfinished} holds an unfinished run. Add {_RESUME}, or {_OVERWRITE}.")
                    yield
                finally:
                    if not self.begun:
                        self.unfinished.unlink(missing_ok=True)
                    with suppress(OSError):
                        lock.unlink()
        except Timeout as error:
            raise ZooError(f"Another run is writing {output}. Wait for it, or {other}.") from error
        except OSError as error:
            raise self._failure(error) from error

    def run(self, lines: Iterable[str], progress: Meter, *, resume: bool) -> None:
        """Do the job on the lines, while it is `locked`. The output appears when it is complete.

        Without `resume`, an unfinished job is left alone until then. With it, a finished one is only checked.
        """
        if not self.group.leads:
            return self._assist()
        chunks = _numbered(windows(lines, self.work.chunk_size))
        if resume and not self.begun and (finished := self.work.finished(self.destination)):
            with finished as saved:
                done, rest = self._check(saved, chunks)
                if next(rest, None) or not saved.tell():
                    raise self._refusal("it is complete, and the input is longer now" if done else _FOREIGN)
            log.info(f"{self.output} is complete already.")
        else:
            aside = not resume if self.begun else self.destination.taken  # A refusal then leaves nothing behind.
            if aside and self.begun:
                unused = f"{self.unfinished} holds an unfinished run, which {_RESUME} would go on with."
                log.warning(Message(f"{unused} This run starts from the first line, and cannot be resumed."))
            with TemporaryFile(dir=self.output.parent) if aside else self.unfinished.open("a+b") as file:
                done, rest = self._check(file, chunks)
                if not aside:
                    self.destination.restrict(self.unfinished)
                if resume and not aside:
                    log.info(f"resuming after line {done}")
                progress(done, earlier=True)
                self.work.publish(self._records(file, rest, progress), self.destination)
            self.unfinished.unlink(missing_ok=True)
        return self.group.share(None)  # It ends `_assist`.

    def _check(self, file: IO[bytes], chunks: Iterator[Chunk]) -> tuple[int, Iterator[Chunk]]:
        """Read the records of each chunk that `file` holds whole. Returns their last line, and the other chunks."""
        file.seek(done := 0)
        for chunk in chunks:
            if not self._is_saved(file, chunk):
                return done, chain([chunk], chunks)
            done = chunk.last
        if file.read(1):
            raise self._refusal(f"the input was longer than {done} lines")
        return done, chunks

    def _records(self, file: IO[bytes], chunks: Iterator[Chunk], progress: Progress) -> Iterator[Record]:
        """The records up to where `file` stands, and then those of the chunks, once they are saved in it."""
        file.truncate(file.tell())
        file.seek(0)
        yield from map(json.loads, file)
        for records in self._shared(chunks, progress):
            if records and not file.tell():
                records[0]["options"] = self.work.recipe.options
            try:
                file.writelines(map(encoded, records))
                file.flush()
                os.fsync(file.fileno())
            except OSError as error:
                raise self._failure(error) from error
            yield from records

    def _assist(self) -> None:
        """Work on the chunks that the first process sends, until it sends None."""
        while order := self.group.receive(0):
            options, *chunk = order
            if difference := self.work.recipe.difference(options):
                raise ZooError(f"Process {self.group.rank} differs from the first: {difference}. Give all the same.")
            self.group.send(self._worked(Chunk(*chunk), lambda _: None), 0)

    def _failure(self, error: OSError) -> ZooError:
        return ZooError(f"Cannot write {self.output}: {error.strerror}. Mend that, and add {_RESUME}.")

    def _refusal(self, cause: str) -> ZooError:
        mend = f"Put that back, or start anew with {_OVERWRITE} in place of {_RESUME}."
        return ZooError(f"Cannot resume {self.output}: {cause}. {mend}")

    def _shared(self, chunks: Iterator[Chunk], progress: Progress) -> Iterator[list[Record]]:
        """Each chunk's records, in order. In each round, every process works on one chunk."""
        while batch := list(islice(chunks, self.group.size)):
            first, *others = batch
            for rank, chunk in enumerate(others, 1):
                self.group.send([self.work.recipe.options, *chunk], rank)
            yield self._worked(first, progress)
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

    def _is_saved(self, file: IO[bytes], chunk: Chunk) -> bool:
        """Whether a chunk's records come next in the file and are all whole. If not, the file stays where it was."""
        start = file.tell()
        for expected in self.work.expected(chunk):
            first = not file.tell()
            if (record := _decoded(file.readline())) is None:  # The end, or where it was torn.
                file.seek(start)
                return False
            if first and (difference := self.work.recipe.difference(record.get("options"))):
                raise self._refusal(difference)
            if any(record.get(name) != value for name, value in expected.items()):
                raise self._refusal(f"the input has changed, by line {expected['line']}")
        return True


def refuse_other_than_records(output: Destination) -> None:
    """Refuse, before a model is loaded, an output that is `taken` and cannot turn out to hold a job's very records."""
    if (file := output.file) and output.taken:
        with open_bytes(file) as held:
            if _decoded(held.readline()) is None:
                raise output.refusal()


def as_begun(loading: LoadOptions, output: Path, group: Group) -> LoadOptions:
    """The options for resuming the job of `output`: unless it is given, `lm_weight` is what the job began with."""
    if loading.lm is None or loading.lm_weight is not None:
        return loading
    record = None
    with suppress(OSError), (begun if (begun := _unfinished(output)).exists() else output).open("rb") as file:
        record = _decoded(file.readline())
    return replace(loading, lm_weight=group.share(record and recorded_lm_weight(record.get("options"))))


def _unfinished(output: Path) -> Path:
    name = os.fsencode(output.name)
    short = output.name if len(name) <= _LONGEST_NAME else hashlib.sha256(name).hexdigest()[:16]
    return output.with_name(f"{short}.unfinished")


def _numbered(parts: Iterable[list[str]]) -> Iterator[Chunk]:
    first = 1
    for lines in parts:
        yield Chunk(first, lines)
        first += len(lines)


def encoded(record: Record) -> bytes:
    """A record as a line of a job's file."""
    return json.dumps(record, ensure_ascii=False).encode() + b"\n"


def _decoded(line: bytes) -> Record | None:
    with suppress(ValueError, RecursionError):
        if line.endswith(b"\n") and isinstance(record := json.loads(line), dict) and "line" in record:
            return record
    return None

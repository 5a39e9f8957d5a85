"""`zoo run -o` as a job. A chunk's one record holds its lines of output, and what the review must know of them."""

import hashlib
import json
import logging
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

from platformdirs import user_cache_path

from zoo.errors import ZooError
from zoo.files import is_stream, remove_partials, replacing, writing
from zoo.jobs.job import Chunk, Job, Progress, Record, Work, encoded
from zoo.jobs.recipe import Recipe
from zoo.text.lines import open_bytes
from zoo.translation.review import Notes, Review, replay

log = logging.getLogger(__name__)

Answer = Callable[[Iterable[str | None], int, Progress | None, Review], Iterable[str]]
"""Takes some lines, the number of the first, a progress callback and a review. Returns a line of output for each."""


@dataclass(frozen=True)
class Lines(Work):
    recipe: Recipe
    answer: Answer
    reviewed: bool
    """Whether the review is to have a table."""

    def expected(self, chunk: Chunk) -> list[Record]:
        return [{"line": chunk.last, "input": hashlib.sha256("\n".join(chunk.lines).encode()).hexdigest()[:16]}]

    def records(self, chunk: Chunk, progress: Progress) -> list[Record]:
        notes = Notes(keeps_rows=self.reviewed)
        output = "".join(f"{line}\n" for line in self.answer(chunk.lines, chunk.first, progress, notes))
        return [self.expected(chunk)[0] | {"output": output, "review": notes.rows}]


def write_lines(
    job: Job,
    chunks: Iterator[Chunk],
    progress: Progress,
    reviewing: AbstractContextManager[Review],
    table: Path | None,
    *,
    resume: bool,
) -> None:
    """Do a job of `Lines`, in the first process. Its output appears when it is complete, after the review's `table`.

    Without `resume`, it replaces the output, and leaves an unfinished job alone until it has. With it, an output that
    is there and has no unfinished job is only checked: by its receipt, or else by translating again.
    """
    with job.locked():
        checking = resume and job.output.exists() and not job.unfinished.exists()
        if checking and (receipt := _receipt(job.output)).exists() and (not table or table.exists()):
            return job.require_complete(receipt, chunks)
        if checking:
            log.info(f"{job.output} exists. Translating again, to check that it is this job's.")
        elif job.begun and not resume:
            log.warning(
                f"{job.unfinished} holds an unfinished run, which --resume would go on with. "
                "This run starts from the first line, and cannot be resumed."
            )
        for path in (job.output, table):
            if path and not is_stream(path):
                remove_partials(path)
        aside, heads = checking or (job.begun and not resume), []
        with (
            TemporaryFile(dir=job.output.parent) if aside else job.unfinished.open("a+b") as file,
            _comparing(job.output) if checking else _writer(job.output) as write,
            reviewing as review,
        ):
            for record in job.records(file, chunks, progress, resume=resume and not checking):
                write(record["output"].encode())
                heads.append({name: value for name, value in record.items() if name not in ("output", "review")})
            file.seek(0)
            for line in file:  # Only now, so that a refusal comes with no summary of a part.
                replay(json.loads(line)["review"], review)
        if heads:
            _keep_receipt(job.output, heads)
        job.unfinished.unlink(missing_ok=True)
    return None


@contextmanager
def _writer(output: Path) -> Iterator[Callable[[bytes], object]]:
    with writing(output) as file:
        yield file.write


@contextmanager
def _comparing(output: Path) -> Iterator[Callable[[bytes], object]]:
    """A function to call in place of writing `output`, which refuses it unless it holds just these bytes."""
    other = ZooError(f"{output} holds other text, and --resume overwrites nothing. Leave out --resume to replace it.")
    with open_bytes(output) as file:

        def compare(data: bytes) -> None:
            if file.read(len(data)) != data:
                raise other

        yield compare
        if file.read(1):
            raise other


def _keep_receipt(output: Path, heads: list[Record]) -> None:
    with suppress(OSError, ZooError):  # A receipt only saves time.
        (receipt := _receipt(output)).parent.mkdir(parents=True, exist_ok=True)
        with replacing(receipt) as file:
            file.writelines(map(encoded, heads))


def _receipt(output: Path) -> Path:
    """Where the user's cache keeps the options and the input's hashes of a finished output with just these bytes."""
    with output.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256")
    digest.update(os.fsencode(output.resolve()))
    return user_cache_path("nmt-zoo") / "finished" / digest.hexdigest()[:32]

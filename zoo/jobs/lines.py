"""`zoo run -o` as a job. A chunk's one record holds its lines of output, and what the review must know of them."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path

from zoo.errors import ZooError, named
from zoo.files import replacing, writing
from zoo.jobs.recipe import Recipe
from zoo.jobs.runner import Chunk, Record, Work, encoded
from zoo.progress import Progress
from zoo.text.lines import open_bytes
from zoo.translation.review import Notes, Review, replay

Answer = Callable[[Iterable[str | None], int, Progress | None, Review], Iterable[str]]
"""Takes some lines, the number of the first, a progress callback and a review. Returns a line of output for each."""


@dataclass(frozen=True)
class Lines(Work):
    chunk_size = None
    recipe: Recipe
    answer: Answer
    reviewing: AbstractContextManager[Review]
    table: Path | None
    """Where `reviewing` writes its table, if it has one."""

    def expected(self, chunk: Chunk) -> list[Record]:
        return [{"line": chunk.last, "input": hashlib.sha256("\n".join(chunk.lines).encode()).hexdigest()[:16]}]

    def records(self, chunk: Chunk, progress: Progress) -> list[Record]:
        notes = Notes(keeps_rows=bool(self.table))
        output = "".join(f"{line}\n" for line in self.answer(chunk.lines, chunk.first, progress, notes))
        return [self.expected(chunk)[0] | {"output": output, "review": notes.rows}]

    def publish(self, records: Iterator[Record], output: Path, again: bool) -> None:
        """Write the review's table and then the output, or `again` only see that the output holds just this text."""
        heads, resume = [], named("resume")
        other = ZooError(f"{output} holds other text, and {resume} overwrites nothing. Leave it out to replace it.")
        with open_bytes(output) if again else writing(output) as file, self.reviewing as review:
            for record in records:
                if not again:
                    file.write(record["output"].encode())
                elif file.read(len(data := record["output"].encode())) != data:
                    raise other
                replay(record["review"], review)
                heads.append({name: value for name, value in record.items() if name not in ("output", "review")})
            if again and file.read(1):
                raise other
        with suppress(OSError, ZooError):  # A receipt only saves time.
            (receipt := _receipt(output)).parent.mkdir(parents=True, exist_ok=True)
            with replacing(receipt) as file:
                file.writelines(map(encoded, heads))

    def finished(self, output: Path) -> Path | None:
        whole = (receipt := _receipt(output)).exists() and receipt.stat().st_size
        return receipt if whole and (not self.table or self.table.exists()) else None


def _receipt(output: Path) -> Path:
    """Where the user's cache keeps the options and the input's hashes of a finished output with just these bytes."""
    with output.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256")
    digest.update(os.fsencode(output.resolve()))
    return user_cache_path("nmt-zoo") / "finished" / digest.hexdigest()[:32]

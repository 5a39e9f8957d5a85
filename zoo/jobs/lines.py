"""`zoo run -o` as a job. A chunk's one record holds its lines of output, and what the review must know of them."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from io import BytesIO
from typing import IO

from zoo.jobs.recipe import Recipe
from zoo.jobs.runner import Chunk, Record, Work, encoded
from zoo.outputs import Destination
from zoo.progress import Progress
from zoo.translation.review import Notes, Review, replay

Answer = Callable[[Iterable[str | None], int, Progress | None, Review], Iterable[str]]
"""Takes some lines, the number of the first, a progress callback and a review. Returns a line of output for each."""


@dataclass(frozen=True)
class Lines(Work):
    """The work of `zoo run`. Its output's receipt notes the options and the input's hashes, for `finished`."""

    chunk_size = None
    recipe: Recipe
    answer: Answer
    reviewing: AbstractContextManager[Review]
    table: Destination | None
    """Where `reviewing` writes its table, if it has one."""
    pairs: Destination | None
    """Where it writes the sentences beside their translations, if it does."""

    def expected(self, chunk: Chunk) -> list[Record]:
        return [{"line": chunk.last, "input": hashlib.sha256("\n".join(chunk.lines).encode()).hexdigest()[:16]}]

    def records(self, chunk: Chunk, progress: Progress) -> list[Record]:
        notes = Notes(keeps_rows=bool(self.table), pairs=[] if self.pairs else None)
        output = "".join(f"{line}\n" for line in self.answer(chunk.lines, chunk.first, progress, notes))
        saved = {"pairs": notes.pairs} if self.pairs else {}
        return [self.expected(chunk)[0] | {"output": output, "review": notes.rows} | saved]

    def publish(self, records: Iterator[Record], output: Destination) -> None:
        note = []

        def texts(review: Review) -> Iterator[bytes]:
            for record in records:
                yield record.pop("output").encode()
                replay(record.pop("review"), review)
                if review.pairs is not None:
                    review.pairs.extend(record.pop("pairs"))
                note.append(encoded(record).decode())

        with self.reviewing as review:
            output.write(texts(review), note)

    def finished(self, output: Destination) -> IO[bytes] | None:
        lacks_table = any(table and table.file and not table.file.exists() for table in (self.table, self.pairs))
        return (
            BytesIO(receipt.note.encode()) if (receipt := output.receipt) and receipt.note and not lacks_table else None
        )

"""`--review`, and the summary of warnings that ends a run."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from zoo.errors import ZooError
from zoo.files import COMPRESSIONS, require_writable, same_file
from zoo.outputs import Destination, Receipt
from zoo.text.lines import open_bytes
from zoo.translation.review import Review

log = logging.getLogger(__name__)

option = click.option("--review", metavar="FILE.csv", help="Write the lines to check there, worst first.")


def check(table: Destination, used: Iterable[Path | None]) -> None:
    """Refuse now, and not after the work, a table that would land on a `used` file or on somebody's work."""
    if not ((path := table.path) and (file := table.file)):
        return
    if same_file(path, used):
        raise ZooError(f"--review {path} would overwrite a file that this run uses. Name another.")
    if not path.name.lower().endswith(tuple(f".csv{ending}" for ending in ("", *COMPRESSIONS))):
        raise ZooError("--review writes CSV, which spreadsheets open. End its name with .csv.")
    require_writable(path)
    if table.taken:
        with open_bytes(path) as held:  # A table from another machine may turn out to be this run's.
            if Receipt.of(file) or b",source,translation," not in held.readline(200):
                raise table.refusal()


@contextmanager
def reviewing(table: Destination | None) -> Iterator[Review]:
    """A review for the block's results. At its end come the summary, and the table if there is to be one."""
    review = Review(keeps_rows=bool(table))
    try:
        yield review
    finally:
        if summary := review.summary():
            log.warning(summary)
    if table:
        table.write([review.table()])

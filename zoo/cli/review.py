"""`--review`, and the summary of warnings that ends a run."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import click

from zoo.errors import ZooError
from zoo.files import COMPRESSIONS, is_stream, same_file, writing
from zoo.translation.review import Review

log = logging.getLogger(__name__)

option = click.option("--review", metavar="FILE.csv", help="Write the lines to check there, worst first.")


def check_path(path: Path, used: list[Path | None]) -> None:
    """Refuse a review's path if it is one of the `used` files, or if its name could be a document's in a folder."""
    if same_file(path, used):
        raise ZooError(f"--review {path} would overwrite a file that this run uses. Name another.")
    if not is_stream(path) and not path.name.lower().endswith(tuple(f".csv{ending}" for ending in ("", *COMPRESSIONS))):
        raise ZooError("--review writes CSV, which spreadsheets open. End its name with .csv.")


@contextmanager
def reviewing(path: Path | None) -> Iterator[Review]:
    """A review for the block's results. At its end come the summary, and the table if a file is named for it."""
    review = Review(keeps_rows=path is not None)
    with writing(path) if path else nullcontext() as file:
        try:
            yield review
        finally:
            if summary := review.summary():
                log.warning(summary)
        if file:
            file.write(review.table())

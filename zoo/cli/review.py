"""`--review` and `--save-pairs`, which write tables beside the output, and the summary of warnings that ends a run."""

import logging
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from logging.handlers import BufferingHandler
from pathlib import Path

import click

from zoo.cli.streams import InputOutput
from zoo.corpora.writing import PairTable, writer_of
from zoo.errors import ZooError
from zoo.files import COMPRESSIONS, require_writable, same_file
from zoo.outputs import Destination, Receipt
from zoo.text.lines import open_bytes
from zoo.translation.review import Review

option = click.option("--review", metavar="FILE.csv", help="Write the lines to check there, worst first.")
save_pairs = click.option(
    "--save-pairs", metavar="FILE", help="Write each sentence beside its translation, as .tmx, .xlsx, .csv or .xlf."
)


def check(io: InputOutput, outputs: Sequence[Destination], others: Sequence[Path]) -> None:
    """Refuse now, and not after the work, a table that would land on somebody's work or on a file that the run uses."""
    used = [*others, *(path for output in outputs for path in (output.path, *output.sources))]
    for flag, table in (("--review", io.table), ("--save-pairs", io.pairs)):
        if not (table and (path := table.path)):
            continue
        table.sources = [source for output in outputs if not output.link for source in output.sources]
        if table is io.pairs:
            writer_of(path)
        if not (file := table.file):
            continue
        if same_file(path, used):
            raise ZooError(f"{flag} {path} would overwrite a file that this run uses. Name another.")
        if table is io.table and not path.name.lower().endswith(tuple(f".csv{end}" for end in ("", *COMPRESSIONS))):
            raise ZooError("--review writes CSV, which spreadsheets open. End its name with .csv.")
        require_writable(path)
        used.append(path)
        if table.taken:
            with open_bytes(path) as held:  # A review from another machine may turn out to be this run's.
                if table is io.pairs or Receipt.of(file) or b",source,translation," not in held.readline(200):
                    raise table.refusal()


@contextmanager
def reviewing(io: InputOutput) -> Iterator[Review]:
    """A review for the block's results. At its end come the summary, and the tables that are asked for."""
    pairs = PairTable(distinct=True) if io.pairs else None
    review = Review(keeps_rows=bool(io.table), pairs=pairs)
    try:
        yield review
    finally:
        review.report()
    if io.table:
        io.table.write([review.table()])
    if io.pairs and pairs:
        pairs.write(io.pairs)


@contextmanager
def counting_warnings() -> Iterator[list[logging.LogRecord]]:
    """The warnings that are logged in the block, for --strict."""
    logger, handler = logging.getLogger("zoo"), BufferingHandler(sys.maxsize)
    handler.setLevel(logging.WARNING)
    logger.addHandler(handler)
    try:
        yield handler.buffer
    finally:
        logger.removeHandler(handler)


def refuse_warnings(warnings: Sequence[logging.LogRecord]) -> None:
    """End a command that was given --strict with an error, if it has warned."""
    if warnings:
        raise ZooError("There were warnings, which --strict makes an error.")

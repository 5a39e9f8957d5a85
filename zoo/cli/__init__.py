"""The command `zoo`. Each subcommand is a thin layer over the Python API, and imports torch only when it runs."""

import errno
import io
import logging
import os
import sys
from typing import Any

import click

from zoo import progress
from zoo.cli.align import align
from zoo.cli.augment import augment
from zoo.cli.compare import compare
from zoo.cli.distill import distill
from zoo.cli.download import download
from zoo.cli.evaluate import evaluate
from zoo.cli.exchange import export, import_lm
from zoo.cli.flags import refuse_repeats
from zoo.cli.info import info
from zoo.cli.listing import listing
from zoo.cli.run import run
from zoo.cli.score import score
from zoo.cli.serve import serve
from zoo.cli.sync import sync
from zoo.cli.train import train
from zoo.errors import Message, ZooError, as_flag

_UNWRITABLE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EBADF, errno.EIO)


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        text = record.msg.spelled(as_flag) if isinstance(record.msg, Message) else record.getMessage()
        print("Warning: " * (record.levelno >= logging.WARNING) + text, file=sys.stderr, flush=True)


class _Zoo(click.Group):
    def resolve_command(self, ctx: click.Context, args: list[str]) -> tuple[Any, Any, list[str]]:
        name, command, words = super().resolve_command(ctx, args)
        if command and not ctx.resilient_parsing:
            refuse_repeats(command, words)
        return name, command, words

    def invoke(self, ctx: click.Context) -> Any:
        logger, handler = logging.getLogger("zoo"), _Messages()
        logger.setLevel(logging.INFO)
        logger.addHandler(handler)
        try:
            return super().invoke(ctx)
        except ZooError as error:
            raise click.ClickException(error.spelled(as_flag)) from error
        except click.UsageError as error:
            error.ctx = None  # The cause alone, without the usage.
            raise
        finally:
            logger.removeHandler(handler)


@click.group(
    cls=_Zoo,
    commands=[
        run,
        sync,
        serve,
        align,
        train,
        distill,
        augment,
        evaluate,
        score,
        compare,
        import_lm,
        export,
        download,
        info,
        listing,
    ],
    context_settings={"max_content_width": 120},
)
@click.version_option(package_name="nmt-zoo")
def zoo() -> None:
    """Train, run and compare neural machine translation models.

    Try: zoo run "A dog runs on the beach."
    """


def main() -> None:
    """Run the command as a program, which writes UTF-8 whatever the locale."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    progress.draws_bars = True
    try:
        zoo(prog_name="zoo")
    except OSError as error:  # Any command may meet a full disk behind standard output, `--help` too.
        if not error.filename and error.errno not in _UNWRITABLE:
            raise
        action = f"use {error.filename}" if error.filename else "write the output"
        click.ClickException(f"Cannot {action}: {error.strerror}.").show()
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Or Python would try what is left in the buffer again.
        raise SystemExit(1) from None

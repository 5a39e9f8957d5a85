"""The command `zoo`. Each subcommand is a thin layer over the Python API, and imports torch only when it runs."""

import errno
import gc
import io
import logging
import os
import sys
from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import Any

import click

from zoo import progress
from zoo.errors import Message, ZooError, as_flag

_UNWRITABLE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EBADF, errno.EIO)
_PLACES = {name: f"{name}:{name}" for name in ("run", "sync", "serve", "align", "train", "distill", "augment")}
_PLACES |= {"eval": "evaluate:evaluate", "score": "score:score", "compare": "compare:compare"}
_PLACES |= {"import": "exchange:import_lm", "export": "exchange:export", "download": "download:download"}
_PLACES |= {"info": "info:info", "list": "listing:listing"}


class _Commands(Mapping[str, click.Command]):
    """The subcommands by name. Each is imported when it is asked for, so that none waits for the others."""

    def __getitem__(self, name: str) -> click.Command:
        module, _, attribute = _PLACES[name].partition(":")
        return getattr(import_module(f"{__name__}.{module}"), attribute)

    def __iter__(self) -> Iterator[str]:
        return iter(_PLACES)

    def __len__(self) -> int:
        return len(_PLACES)


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        text = record.msg.spelled(as_flag) if isinstance(record.msg, Message) else record.getMessage()
        print("Warning: " * (record.levelno >= logging.WARNING) + text, file=sys.stderr, flush=True)


class _Zoo(click.Group):
    def resolve_command(self, ctx: click.Context, args: list[str]) -> tuple[Any, Any, list[str]]:
        from zoo.cli.flags import refuse_repeats

        name, command, words = super().resolve_command(ctx, args)
        if not gc.isenabled():  # By `main`, for the imports.
            gc.freeze()
            gc.enable()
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


@click.group(cls=_Zoo, commands=_Commands(), context_settings={"max_content_width": 120})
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
    gc.disable()  # Importing leaves no garbage, and looking for some takes a tenth of a quick command's time.
    try:
        zoo(prog_name="zoo")
    except OSError as error:  # Any command may meet a full disk behind standard output, `--help` too.
        if not error.filename and error.errno not in _UNWRITABLE:
            raise
        action = f"use {error.filename}" if error.filename else "write the output"
        click.ClickException(f"Cannot {action}: {error.strerror}.").show()
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Or Python would try what is left in the buffer again.
        raise SystemExit(1) from None

"""Long jobs made short: chunks of four lines, and real processes that are killed or that work together."""

import os
import signal
import socket
import sys
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from commands import once
from forks import Fork


def shorten(set_attribute=setattr):
    """Make every job's chunks four lines long."""
    from zoo.jobs import runner
    from zoo.text import windows

    for module, name in ((windows, "LINES"), (runner.Work, "chunk_size")):
        set_attribute(module, name, 4)


def forked(*commands, fatal=None, **environment):
    """A process that runs these commands, and gets SIGKILL when it begins its chunk of the number `fatal`."""
    return Fork(_main, Path.cwd(), [*map(once, commands)], fatal, **environment)


@contextmanager
def two(*commands, fatal=None):
    """Two processes with the variables that torchrun sets. `fatal` is for the second."""
    with socket.create_server(("127.0.0.1", 0)) as spare:
        group = {"WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(spare.getsockname()[1])}
    with forked(*commands, RANK="0", **group) as first, forked(*commands, fatal=fatal, RANK="1", **group) as second:
        yield first, second


def _main(folder, commands, fatal):
    from zoo.cli import zoo
    from zoo.group import joined
    from zoo.jobs.runner import JobRunner

    os.chdir(folder)
    shorten()
    worked, numbers = JobRunner._worked, count(1)

    def noted(job, chunk, progress):
        if next(numbers) == fatal:
            os.kill(os.getpid(), signal.SIGKILL)
        print(f"chunk at {chunk.first}.", file=sys.stderr, flush=True)
        return worked(job, chunk, progress)

    JobRunner._worked = noted
    with joined("cpu"):
        for words in commands:
            zoo(words, standalone_mode=False)

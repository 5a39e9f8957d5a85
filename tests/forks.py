"""Real processes that start at once: each is forked from a server that has imported PyTorch already."""

import multiprocessing
import os
import tempfile
import time
from pathlib import Path

_CONTEXT = multiprocessing.get_context("spawn" if os.name == "nt" else "forkserver")
if os.name != "nt":
    _CONTEXT.set_forkserver_preload(["pytest", "torch._dynamo", "zoo.cli.run", "zoo.cli.distill", "zoo.training.api"])


class Fork:
    """A process that calls `function(*arguments)`, with these variables added to its environment. Use it in `with`."""

    def __init__(self, function, *arguments, **environment):
        descriptor, name = tempfile.mkstemp()
        os.close(descriptor)
        self._log = Path(name)
        self._process = _CONTEXT.Process(target=_call, args=(name, os.environ | environment, function, arguments))

    def __enter__(self):
        self._process.start()
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.join()
        self._log.unlink()

    @property
    def pid(self):
        return self._process.pid

    @property
    def said(self):
        """What it has printed so far, to either stream."""
        return self._log.read_text(encoding="utf-8", errors="replace")

    def wait_for(self, text):
        while text not in self.said:
            assert self._process.is_alive() or text in self.said, self.said
            time.sleep(0.005)

    def send_signal(self, number):
        os.kill(self.pid, number)

    def wait(self):
        """Its exit status, which is negative if a signal killed it, and None if it hangs."""
        self._process.join(300)
        return self._process.exitcode


def _call(log, environment, function, arguments):
    os.environ.clear()
    os.environ.update(environment)
    descriptor = os.open(log, os.O_WRONLY | os.O_APPEND)
    os.dup2(descriptor, 1)
    os.dup2(descriptor, 2)
    function(*arguments)

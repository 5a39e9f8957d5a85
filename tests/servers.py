"""A real `zoo serve` in a process of its own, on a free port of 127.0.0.1."""

import re
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import requests

from commands import once
from forks import Fork

HOLD, FAIL = "HOLD", "FAIL"
"""A batch with the first word in it waits until `Server.holding` ends, and one with the second raises."""


class Server:
    def __init__(self, fork, folder):
        fork.wait_for("Ctrl-C stops it")
        self.fork, self._folder = fork, folder
        self.url = re.search(r"http://[\d.]+:\d+", fork.said)[0]
        self.port = int(self.url.rpartition(":")[2])

    def call(self, method, path, key=None, headers=None, **arguments):
        headers = ({"Authorization": f"Bearer {key}"} if key else {}) | (headers or {})
        with requests.Session() as session:
            session.trust_env = False
            return session.request(method, self.url + path, headers=headers, timeout=120, **arguments)

    def get(self, path, key=None, **arguments):
        return self.call("GET", path, key, **arguments)

    def post(self, path, key=None, **arguments):
        return self.call("POST", path, key, **arguments)

    def queued(self, lane):
        return float(re.search(rf'zoo_queued_requests{{lane="{lane}"}} (\S+)', self.get("/metrics").text)[1])

    def batches(self):
        """Each batch that has reached the pipeline since `holding` last began, as one string of its lines."""
        return (self._folder / "batches").read_text(encoding="utf-8").split("\0")[:-1]

    @contextmanager
    def holding(self):
        (self._folder / "batches").write_bytes(b"")
        (self._folder / HOLD).touch()
        try:
            yield
        finally:
            (self._folder / HOLD).unlink()


@contextmanager
def serving(*flags, **environment):
    """A `Server` that is ready. `flags` are those of `zoo serve`."""
    words = once(["serve", "--host", "127.0.0.1", "--port", "0", *flags])
    with TemporaryDirectory() as folder, Fork(_serve, words, folder, **{"ZOO_API_KEYS": ""} | environment) as fork:
        yield Server(fork, Path(folder))


def until(condition):
    """Wait until `condition()` is true, and return its value."""
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def _serve(words, folder):
    from zoo.cli import main
    from zoo.translation import pipeline

    translate = pipeline.translate

    def watched(lines, *arguments):
        text = "\n".join(getattr(line.content, "text", line.content) for line in lines)
        with Path(folder, "batches").open("a", encoding="utf-8") as log:
            log.write(text + "\0")
        while HOLD in text and Path(folder, HOLD).exists():
            time.sleep(0.01)
        if FAIL in text:
            raise RuntimeError(text)
        return translate(lines, *arguments)

    pipeline.translate, sys.argv[1:] = watched, words
    main()

"""One running server that most tests share. It has one worker for short requests, small limits and two keys."""

import json

import pytest

from commands import succeed
from servers import serving

# PyTorch's kernels start at once, where the compiled ones would record each new shape.
QUICK = ["--kernels", "torch", "--search.size", "2"]


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    keys = tmp_path_factory.mktemp("server") / "keys.txt"
    keys.write_bytes("\ufeff# The team\r\nkey-of-ana\r\n\r\n".encode())
    models = ["--model", "transformer", "--model", "transformer-multilingual", *QUICK]
    limits = ["--max-text", 20_000, "--max-body", 100_000, "--max-file", 60_000, "--max-document", 30_000]
    access = ["--keys", keys, "--allow-origin", "https://Friend.example:443/tools"]
    with serving(*models, *limits, "--max-queue", 32, "--threads", 1, *access, ZOO_API_KEYS="key-of-bo") as running:
        running.key, running.other_key = "key-of-ana", "key-of-bo"
        yield running


@pytest.fixture(scope="session")
def run():
    """A function that gives what `zoo run --format jsonl` writes, with the shared server's defaults."""

    def results(text, *flags):
        usual = [*(QUICK[:2] if "--search" in flags else QUICK), *["--model", "transformer"] * ("--model" not in flags)]
        return [
            json.loads(line) for line in succeed("run", *usual, "--format", "jsonl", *flags, text).stdout.splitlines()
        ]

    return results


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")

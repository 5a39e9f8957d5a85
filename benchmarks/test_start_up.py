"""A whole command, from its start to its exit, beside importing PyTorch and doing nothing."""

import subprocess
import sys

from measuring import ZOO, alternate

CONTENDERS = {
    "torch": ("import torch", [sys.executable, "-c", "import torch"]),
    "run": ("zoo run, one sentence", [ZOO, "run", "--model", "transformer", "A dog runs on the beach."]),
    "list": ("zoo list", [ZOO, "list"]),
}


def pytest_generate_tests(metafunc):
    alternate(metafunc, CONTENDERS, quick=2, full=8)


def test_start_up(benchmark, monkeypatch, row, scale, contender, turn):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)  # Or an editable install compiles at each start.
    name, command = CONTENDERS[contender]
    row("From the command line", name, baseline=contender == "torch", ratio="time")
    cold = turn == 0 and scale != "tiny"  # Files have yet to be compiled and cached.
    benchmark.pedantic(subprocess.check_output, (command,), {"stdin": subprocess.DEVNULL}, warmup_rounds=int(cold))

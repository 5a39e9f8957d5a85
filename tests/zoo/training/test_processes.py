"""Two processes under torchrun, which talk over this machine's loopback address."""

import os
import re
import signal
import socket
import subprocess
import sys

import psutil
import pytest
import torch

import tiny

pytestmark = pytest.mark.skipif(os.name == "nt", reason="sends POSIX signals")


def torchrun(words):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    launch = ["torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}"]
    return subprocess.Popen([sys.executable, "-m", *launch, "-m", "zoo", *words], stderr=subprocess.PIPE, text=True)


def test_two_processes_stop_together_resume_and_match_one_process(run, other):
    """Batches are so small that some have one row, which leaves the second process without any."""
    options = {"steps": 80, "accumulate": 2, "batch_tokens": 13, "valid_every": 10, "optimizer": "adamw"}
    options |= {"clip": 3, "learning_rate": 0.001}  # Some gradients are clipped and some not, so their size matters.
    flags = [word for name, value in options.items() for word in (f"--{name.replace('_', '-')}", value)]
    words = run.words(*flags, "--model.dropout", 0, "--resume")
    with torchrun(words) as launcher:
        said = ""
        while "validation" not in said:
            said += next(launcher.stderr)
        [second] = [each for each in psutil.Process(launcher.pid).children() if each.environ().get("RANK") == "1"]
        second.send_signal(signal.SIGTERM)
        said += launcher.stderr.read()
    [step] = re.findall(r"saved at step (\d+)", said)
    with torchrun(words) as launcher:
        said = launcher.stderr.read()
    assert launcher.returncode == 0, said
    assert re.findall(r"resuming from step (\d+)", said) == [step] and said.count("in 2 processes") == 1

    other(model_options=tiny.SIZES["transformer"] | {"dropout": 0}, **options)
    ours, theirs = ([row["valid_perplexity"] for row in each.log if row["step"] % 10 == 0] for each in (run, other))
    assert ours == pytest.approx(theirs, rel=1e-4)
    torch.testing.assert_close(run.matrices, other.matrices, atol=1e-4, rtol=0)
    assert run.files == other.files and run.record["processes"] == 2


def test_two_processes_end_together_by_the_clock(run):
    with torchrun(run.words("--minutes", 0.06, "--valid-every", 5)) as launcher:
        said = launcher.stderr.read()
    assert launcher.returncode == 0, said
    assert run.record["finished"]["steps"] == run.log[-1]["step"]

"""Two processes under torchrun, which talk over this machine's loopback address."""

import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager

import pytest
import torch

import tiny
from commands import started, succeed

pytestmark = pytest.mark.skipif(os.name == "nt", reason="sends POSIX signals")


def spare_port():
    with socket.create_server(("127.0.0.1", 0)) as spare:
        return spare.getsockname()[1]


def torchrun(words):
    launch = ["torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={spare_port()}"]
    return subprocess.Popen([sys.executable, "-m", *launch, "-m", "zoo", *words], stderr=subprocess.PIPE, text=True)


@contextmanager
def two(words):
    """Two processes with the variables that torchrun sets, which start much sooner than its own."""
    group = {"WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(spare_port())}
    with started(*words, RANK="0", **group) as first, started(*words, RANK="1", **group) as second:
        yield first, second


def test_two_processes_stop_together_resume_and_match_one_process(run, other):
    """Batches are so small that some have one row, which leaves the second process without any."""
    options = {"steps": 80, "accumulate": 2, "batch_tokens": 13, "valid_every": 10, "optimizer": "adamw"}
    options |= {"clip": 3, "learning_rate": 0.001}  # Some gradients are clipped and some not, so their size matters.
    flags = [word for name, value in options.items() for word in (f"--{name.replace('_', '-')}", value)]
    words = run.words(*flags, "--model.dropout", 0, "--resume")
    with two(words) as (first, second):
        first.wait_for("validation")
        second.send_signal(signal.SIGTERM)
        assert (first.wait(), second.wait()) == (143, 143)
        [step] = re.findall(r"saved at step (\d+)", first.said + second.said)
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
    with two(run.words("--minutes", 0.03, "--valid-every", 5)) as (first, second):
        assert (first.wait(), second.wait()) == (0, 0), first.said + second.said
    assert run.record["finished"]["steps"] == run.log[-1]["step"]


def test_two_processes_learn_from_a_teacher_as_one_does(run, other, untrained):
    flags = "--steps", 4, "--model.dropout", 0, "--optimizer", "adamw", "--vocab", untrained
    flags += "--objective", "distillation", "--objective.teacher", untrained
    with two(run.words(*flags)) as (first, second):
        assert (first.wait(), second.wait()) == (0, 0), first.said + second.said
    succeed(*other.words(*flags))
    assert run.log[-1]["loss"] == pytest.approx(other.log[-1]["loss"], rel=1e-4)
    torch.testing.assert_close(run.matrices, other.matrices, atol=1e-5, rtol=0)


def test_two_processes_adapt_a_model_as_one_does(run, other, corpus, tmp_path):
    tiny.model(dropout=0).save(base := tmp_path / "base")
    words = ["train", "--init", base, "--lora", 2, "--steps", 4, "--data", corpus, "--pair", "en-de"]
    with two([*map(str, words), "--out", str(run.folder), "--device", "cpu", "--precision", "float32"]) as both:
        assert [each.wait() for each in both] == [0, 0], both[0].said
    other(model=None, model_options=None, init=base, lora=2, steps=4)
    torch.testing.assert_close(run.weights, other.weights, atol=1e-5, rtol=0)
    assert run.record["valid_perplexity"] < run.log[0]["valid_perplexity"]
    assert run.record["settings"]["label_smoothing"] == 0

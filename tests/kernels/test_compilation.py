"""The compiler rejects code that the interpreter accepts, and one process cannot use both."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

SHARED_MEMORY = 99 * 1024  # What an RTX card gives a program, the least of any card from Ampere on.

# Attention has tiles for few queries and for many. Additive attention's backward pass differs for a single query.
# A cached step differs with a prefix.
VARIANTS = {
    "attention_forward": 2,
    "attention_backward": 2,
    "cached_step": 2,
    "additive_forward": 1,
    "additive_backward": 2,
    "scan_forward": 1,
    "scan_backward": 1,
    "loss_and_gradient": 1,
    "kl_and_gradients": 1,
    "rotate_rows": 1,
    "select_best": 1,
}


def offline(argument):
    environment = {name: value for name, value in os.environ.items() if name != "TRITON_INTERPRET"}
    command = [sys.executable, Path(__file__).with_name("offline.py"), argument]
    process = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    return json.loads(process.stdout)


@pytest.mark.parametrize("capability", ["80", "90"])
def test_every_kernel_compiles_within_shared_memory_and_without_spills(triton, capability):
    compiled = offline(capability)
    assert {kernel["name"] for kernel in compiled} == set(VARIANTS)
    assert [kernel for kernel in compiled if kernel["shared"] > SHARED_MEMORY or kernel["spilled"]] == []


def test_new_lengths_and_batch_sizes_cause_no_compilation(triton):
    assert offline("variants") == VARIANTS

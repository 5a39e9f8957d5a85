"""Which implementation a call takes: the reference, Triton's, or the compiled one for a CPU."""

import os
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from importlib.util import find_spec
from typing import Literal

import torch
from torch import Tensor

from zoo_kernels.cpu import library

Kernels = Literal["auto", "triton", "torch"]

_chosen: ContextVar[Kernels] = ContextVar("kernels", default="auto")
_thread_generator: ContextVar[torch.Generator | None] = ContextVar("thread_generator", default=None)


@contextmanager
def use(kernels: Kernels) -> Iterator[None]:
    """Choose the implementation for calls made in this block and thread. `auto` is Triton on a GPU that it supports."""
    token = _chosen.set(kernels)
    try:
        yield
    finally:
        _chosen.reset(token)


@contextmanager
def training_thread(generator: torch.Generator) -> Iterator[None]:
    """Mark this thread as one of those that train on a CPU side by side. Dropout then draws from `generator`."""
    token = _thread_generator.set(generator)
    try:
        yield
    finally:
        _thread_generator.reset(token)


def thread_generator() -> torch.Generator | None:
    """The generator of a training thread, or None where PyTorch's serves."""
    return _thread_generator.get()


@cache
def triton_installed() -> bool:
    return find_spec("triton") is not None


def triton_compiles_for(device: torch.device) -> bool:
    """Whether Triton is installed and the device is one of its targets: an NVIDIA card from Ampere on."""
    return device.type == "cuda" and triton_installed() and torch.cuda.get_device_capability(device) >= (8, 0)


@cache
def triton_lacks() -> str | None:
    """What is missing for the C module that Triton builds at run time to launch kernels, or None if nothing is."""
    compiler = os.environ.get("CC") or shutil.which("gcc") or shutil.which("clang")  # Where Triton looks.
    if not compiler or not shutil.which(compiler):
        return "a C compiler (the package gcc)"
    probe = [compiler, "-E", "-I", sysconfig.get_path("include", "posix_prefix"), "-x", "c", "-"]
    if subprocess.run(probe, input=b"#include <Python.h>\n", capture_output=True, check=False).returncode:
        return "Python's headers (the package python3-dev or python3-devel)"
    return None


@cache
def triton_supports(device: torch.device) -> bool:
    """Whether Triton can compile and launch kernels on this device."""
    return triton_compiles_for(device) and not triton_lacks()


def takes_triton(tensor: Tensor) -> bool:
    """Whether an operation on this tensor runs its Triton kernel, under the choice that `use` made."""
    chosen = _chosen.get()
    return chosen == "triton" or (chosen == "auto" and triton_supports(tensor.device))


def takes_compiled(tensor: Tensor) -> bool:
    """Whether an operation on this tensor runs its compiled CPU kernel: in inference mode, once those are compiled."""
    return torch.is_inference_mode_enabled() and _may_compile(tensor)


def trains_compiled(tensor: Tensor) -> bool:
    """Whether an operation on this tensor runs its compiled kernel for training: in a training thread with one core."""
    return thread_generator() is not None and torch.get_num_threads() == 1 and _may_compile(tensor)


def _may_compile(tensor: Tensor) -> bool:
    wanted = _chosen.get() == "auto" and not torch.is_autocast_enabled("cpu")
    return wanted and tensor.is_cpu and tensor.dtype == torch.float32 and library.at_hand() is not None


def start_interpreter() -> None:
    """Make Triton run kernels on the CPU, for the rest of this process. It decides this once, when it is imported."""
    if "triton" in sys.modules and os.environ.get("TRITON_INTERPRET") != "1":
        raise RuntimeError("Triton was imported before its interpreter was asked for. Set TRITON_INTERPRET=1.")
    os.environ["TRITON_INTERPRET"] = "1"

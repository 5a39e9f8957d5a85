"""Which implementation a call takes: the reference, Triton's, or the one that is tuned for a CPU."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from importlib.util import find_spec
from typing import Literal

import torch
from torch import Tensor

Kernels = Literal["auto", "triton", "torch"]

_chosen: ContextVar[Kernels] = ContextVar("kernels", default="auto")


@contextmanager
def use(kernels: Kernels) -> Iterator[None]:
    """Choose the implementation for calls made in this block and thread. `auto` is Triton on a GPU that it supports."""
    token = _chosen.set(kernels)
    try:
        yield
    finally:
        _chosen.reset(token)


@cache
def triton_installed() -> bool:
    return find_spec("triton") is not None


@cache
def triton_supports(device: torch.device) -> bool:
    """Triton compiles for NVIDIA cards from Ampere on."""
    return device.type == "cuda" and triton_installed() and torch.cuda.get_device_capability(device) >= (8, 0)


def takes_triton(tensor: Tensor) -> bool:
    chosen = _chosen.get()
    return chosen == "triton" or (chosen == "auto" and triton_supports(tensor.device))


def takes_tuned(tensor: Tensor) -> bool:
    """Whether to take the path that is tuned for translating on a CPU."""
    plain = torch.is_grad_enabled() or torch.is_autocast_enabled("cpu") or _chosen.get() != "auto"
    return not plain and tensor.is_cpu and tensor.dtype == torch.float32


def start_interpreter() -> None:
    """Make Triton run kernels on the CPU, for the rest of this process. It decides this once, when it is imported."""
    if "triton" in sys.modules and os.environ.get("TRITON_INTERPRET") != "1":
        raise RuntimeError("Triton was imported before its interpreter was asked for. Set TRITON_INTERPRET=1.")
    os.environ["TRITON_INTERPRET"] = "1"

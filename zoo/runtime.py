"""Where and how a model runs: the device, the kernels and the precision, checked against the hardware."""

import logging
import os
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import torch

from zoo.errors import Message, ZooError, named
from zoo.hardware import HardwareOptions
from zoo_kernels import backend
from zoo_kernels.cpu import processor

log = logging.getLogger(__name__)

_TORCH = named("kernels", "torch")


@dataclass(frozen=True)
class Runtime:
    device: torch.device
    kernels: backend.Kernels
    precision: str
    """Never `auto`."""
    given_threads: int | None = None
    fast: bool = False
    """Whether searches start from their preset `fast`."""
    may_take_int8: bool = False
    """Whether the precision was left open, and int8 is the fastest here."""

    @classmethod
    def choose(cls, device: str, kernels: Any, precision: Any, *, training: bool = False, **more: Any) -> "Runtime":
        """`of`, from the options' values."""
        return cls.of(HardwareOptions(device=device, kernels=kernels, precision=precision, **more), training=training)

    @classmethod
    def of(cls, hardware: HardwareOptions, *, training: bool = False) -> "Runtime":
        """The runtime that the options ask for, with each `auto` settled. One that cannot run here is a `ZooError`."""
        chosen = _device(hardware.device)
        kernels, precision, fast = hardware.kernels, str(hardware.precision), hardware.fast
        interpreted = kernels == "triton" and chosen.type != "cuda"
        left_open = precision == kernels == "auto" and chosen.type == "cpu" and not training
        may_take_int8 = left_open and processor.instruction_set().dot != "portable"
        if fast and may_take_int8:
            precision = "int8"
        elif precision == "auto":
            precision = "float32" if interpreted else _native_precision(chosen, training)
        if precision == "int8" and training:
            raise ZooError(f"int8 is for translating, not training. Use {named('precision', 'auto')}.")
        if precision == "int8" and chosen.type != "cpu":
            raise ZooError(
                f"int8 runs on a CPU only. Add {named('device', 'cpu')}, or use {named('precision', 'auto')}."
            )
        if kernels == "triton":
            _require_triton(chosen, precision)
        elif kernels == "auto" and backend.triton_compiles_for(chosen) and (lack := backend.triton_lacks()):
            log.warning(Message(f"Triton needs {lack}, so PyTorch's slower kernels run. Install it, or give {_TORCH}."))
        return cls(chosen, kernels, precision, hardware.threads, fast, may_take_int8)

    def for_quantized(self) -> "Runtime":
        """The runtime for weights that came in int8. By default they stay so, where that is faster."""
        return replace(self, precision="int8") if self.may_take_int8 else self

    @property
    def dtype(self) -> torch.dtype:
        """The type of activations at this precision."""
        return torch.float32 if self.precision == "int8" else getattr(torch, self.precision)

    @property
    def cpu_kernels(self) -> bool:
        """Whether the compiled CPU kernels are asked for, as they are on a CPU under `--kernels auto`."""
        return self.device.type == "cpu" and self.kernels == "auto"

    @property
    def threads(self) -> int:
        """How many threads work on a CPU: by default `OMP_NUM_THREADS`, or else the cores that the process may use."""
        if self.given_threads or "OMP_NUM_THREADS" in os.environ or not hasattr(os, "sched_getaffinity"):
            return self.given_threads or torch.get_num_threads()
        return min(torch.get_num_threads(), len(os.sched_getaffinity(0)))

    def __str__(self) -> str:
        name = torch.cuda.get_device_name(self.device) if self.device.type == "cuda" else self.device.type
        if self.device.type == "cpu":
            name = f"cpu ({self.threads} thread{'s' * (self.threads != 1)})"
        return f"{name}, {self.precision}"


def limit_own_threads(threads: int) -> AbstractContextManager[Any]:
    """Limit PyTorch's operators in this thread alone, for good or for a `with` block.

    `torch.set_num_threads` would change the process's setting.
    """
    if torch.get_num_threads() == threads:  # A thread takes that setting on first use, so this must come first.
        return nullcontext()
    return _openmp().limit(limits=threads)


@cache
def _openmp() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="openmp")


def _device(name: str) -> torch.device:
    present = ["cpu", *(f"cuda:{index}" for index in range(torch.cuda.device_count()))]
    present += ["mps"] * torch.backends.mps.is_available()
    wanted = str(name).strip().lower()
    if wanted == "auto":
        wanted = "cuda" if torch.cuda.is_available() else "cpu"  # MPS has never been tested, so it must be asked for.
    if wanted == "cuda" and torch.cuda.is_available():
        wanted = f"cuda:{torch.cuda.current_device()}"
    if wanted not in present:
        raise ZooError(f"There is no device '{name}' here. Give {named('device')} one of: {', '.join(present)}.")
    return torch.device(wanted)


def _native_precision(device: torch.device, training: bool) -> str:
    if device.type == "cuda":
        return "bfloat16" if torch.cuda.get_device_capability(device) >= (8, 0) else "float16"
    return "bfloat16" if device.type == "cpu" and training and processor.prefers_bfloat16() else "float32"


def _require_triton(device: torch.device, precision: str) -> None:
    if not backend.triton_installed():
        raise ZooError(f"Triton is not installed: it exists for Linux only. Use {_TORCH}.")
    if device.type == "cuda":
        if not backend.triton_compiles_for(device):
            raise ZooError(f"Triton needs an NVIDIA card of compute capability 8.0 or more. Use {_TORCH}.")
        if lack := backend.triton_lacks():
            raise ZooError(f"Triton needs {lack}. Install it, or use {_TORCH}.")
        return
    if precision == "bfloat16":
        raise ZooError(
            f"With no GPU, Triton's interpreter runs, which gets bfloat16 wrong. Use {named('precision', 'float32')}."
        )
    try:
        backend.start_interpreter()
    except RuntimeError as error:
        raise ZooError(str(error)) from error
    log.warning("With no GPU, Triton runs in its interpreter, which is very slow. It is for checking the kernels.")

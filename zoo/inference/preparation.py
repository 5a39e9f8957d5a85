"""Turning a network into one that only translates, in the form that is fastest on its device."""

import logging
from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn

from zoo.architecture import Architecture
from zoo.language_model import CountingModel, LanguageModel
from zoo.runtime import Runtime
from zoo_kernels import cpu, scratch

log = logging.getLogger(__name__)


class PackedLinear(nn.Linear):
    """What a linear layer becomes on a CPU: its weight lives inside `product`, in the processor's own layout."""

    product: cpu.Product

    def forward(self, input: Tensor) -> Tensor:
        if input.numel() == 0:
            return input.new_empty(*input.shape[:-1], self.out_features)
        return self.product(input) if input.ndim > 1 else self.product(input[None])[0]

    @cached_property
    def weight(self) -> Tensor:  # type: ignore[override]
        """The plain matrix, for a loss or an architecture that reads it. It takes no memory until one does."""
        identity = torch.eye(self.in_features)
        if self.bias is None:
            return self.product(identity).T.contiguous()
        # Inputs so large that the bias is lost in rounding. Subtracting it would lose the weights' last bits instead.
        return (self.product(identity * 2.0**80) / 2.0**80).T.contiguous()


def prepare(network: Architecture, runtime: Runtime) -> Architecture:
    """Change the network in place. It cannot be trained or saved afterwards."""
    network.requires_grad_(False).eval()
    if not _packs(runtime):
        return network.to(runtime.device, runtime.dtype)
    if runtime.precision == "int8" and not cpu.can_pack():
        log.warning("int8 needs an x86 processor with AVX2, and PyTorch with oneDNN. The model runs in float32.")
    # Only the matrix products take the precision. The rest is faster, and more exact, in float32.
    network.to(runtime.device, torch.float32)
    for layer in network.modules():
        # A subclass may compute something else, and a weight that is no parameter is made anew for each call.
        if type(layer) is nn.Linear and isinstance(layer.weight, nn.Parameter):
            _pack(layer, runtime.precision)
    scratch.keep_freed_memory()
    return network


def prepare_lm(lm: LanguageModel, runtime: Runtime) -> LanguageModel:
    """The language model on its device. Counts keep their own types, whatever the precision."""
    if isinstance(lm, CountingModel):
        return lm.to(runtime.device).eval()
    network: Any = lm  # It is prepared as an architecture is, in place.
    prepare(network, runtime)
    return lm


def _packs(runtime: Runtime) -> bool:
    if runtime.device.type != "cpu":
        return False
    tuned = runtime.precision == "float32" or (runtime.precision == "bfloat16" and cpu.has_bfloat16())
    return runtime.precision == "int8" or (tuned and runtime.kernels == "auto")


def _pack(layer: nn.Linear, precision: str) -> None:
    """The layer stays the same object, so whatever refers to it, hooks included, still works."""
    if product := cpu.pack(layer.weight, layer.bias, precision):
        del layer.weight
        layer.__class__ = PackedLinear
        vars(layer)["product"] = product

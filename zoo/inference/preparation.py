"""Turning a network into one that only translates, in the form that is fastest on its device."""

import logging
from typing import Any

import torch
from torch import nn

from zoo.architecture import Architecture
from zoo.language_model import CountingModel, LanguageModel
from zoo.runtime import Runtime
from zoo_kernels.cpu import library, processor
from zoo_kernels.cpu.linear import PackedLinear

log = logging.getLogger(__name__)

_SMALLEST_ROUNDED = 4096  # A matrix of fewer weights stays in float32, since rounding it would gain nothing.


def prepare(network: Architecture, runtime: Runtime) -> Architecture:
    """The network on its device, changed in place. It cannot be trained or saved afterwards."""
    network.requires_grad_(False).eval()
    if (precision := _packed_precision(runtime)) is None:
        return network.to(runtime.device, runtime.dtype)
    packed: dict[int, PackedLinear] = {}  # A layer may have several parents.
    for parent in [each for each in network.modules() if any(map(_is_plain, each.children()))]:
        for name, layer in list(parent._modules.items()):
            if isinstance(layer, nn.Linear) and _is_plain(layer):
                if id(layer) not in packed:
                    small = layer.weight.numel() < _SMALLEST_ROUNDED
                    packed[id(layer)] = PackedLinear(layer, "float32" if small else precision)
                setattr(parent, name, packed[id(layer)])
    # Only the matrix products take the precision. The rest is faster, and more exact, in float32.
    return network.to(runtime.device, torch.float32)


def prepare_lm(lm: LanguageModel, runtime: Runtime) -> LanguageModel:
    """The language model on its device. Counts keep their own types, whatever the precision."""
    if isinstance(lm, CountingModel):
        return lm.to(runtime.device).eval()
    network: Any = lm  # It is prepared as an architecture is, in place.
    prepare(network, runtime)
    return lm


def _packed_precision(runtime: Runtime) -> str | None:
    """The precision of the packed layers, or None where PyTorch's own layers run."""
    precision = runtime.precision
    if runtime.device.type != "cpu" or precision == "float16" or (runtime.kernels != "auto" and precision != "int8"):
        return None
    if precision == "float32":
        return precision
    if not library.obtain():  # Results must not depend on what is in the cache, so these do not wait until it pays.
        if precision == "int8":
            log.warning("int8 needs the compiled kernels. The model runs in float32.")
        return None
    if precision == "int8" and processor.instruction_set().dot == "portable":
        log.warning("int8 is fast only on x86 with AVX2. Here it saves memory, but float32 is faster.")
    return precision


def _is_plain(layer: nn.Module) -> bool:
    """Whether this is a linear layer and no more: a subclass, a hook or a weight made for each call would be lost."""
    hooked = layer._forward_hooks or layer._forward_pre_hooks
    return type(layer) is nn.Linear and isinstance(layer.weight, nn.Parameter) and not hooked

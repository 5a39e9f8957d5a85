"""Turning a network into one that only translates, in the form that is fastest on its device."""

import logging
from collections.abc import Callable, Mapping
from functools import cached_property, partial
from itertools import chain
from typing import Any

import torch
from torch import Tensor, nn

from zoo.architecture import Architecture
from zoo.language_model import CountingModel, LanguageModel
from zoo.models.folder import Model, weights
from zoo.models.memory import is_large, is_large_table
from zoo.runtime import Runtime
from zoo.weights import LazyRows, LazyWeights
from zoo_kernels.cpu import library, processor
from zoo_kernels.cpu.linear import PackedLinear
from zoo_kernels.cpu.matrix import Matrix

log = logging.getLogger(__name__)

_SMALLEST_ROUNDED = 4096  # A matrix of fewer weights stays in float32, since rounding it would gain nothing.


class PackedEmbedding(nn.Module):
    """What stands in for a large `Embedding` on a CPU. It reads a packed matrix, which may be the generator's."""

    def __init__(self, matrix: Matrix, scale: float) -> None:
        super().__init__()
        self.matrix, self.scale = matrix, scale

    @cached_property
    def weight(self) -> Tensor:
        """The plain float32 table, for an architecture that reads it. It takes no memory until one does."""
        return self.matrix.weight()

    def forward(self, tokens: Tensor, language: Tensor | None = None) -> Tensor:
        vectors = self.matrix.rows(tokens)
        return (vectors if language is None else vectors + self.matrix.rows(language)[:, None]) * self.scale


def ready(model: Model, runtime: Runtime) -> Any:
    """A model's network as `prepare` leaves it. Weights that are lazy go straight from their files into that form."""
    lazy_weights, model.lazy_weights = model.lazy_weights, None
    return (prepare_lm if model.language else prepare)(model.network, runtime, lazy_weights)


def prepare(network: Architecture, runtime: Runtime, lazy_weights: LazyWeights | None = None) -> Architecture:
    """The network on its device, changed in place. It cannot be trained or saved afterwards."""
    network.requires_grad_(False).eval()
    precision, tensors = _packed_precision(runtime), weights(network)
    if precision and is_large(network):  # Packing later, as a small model may, would hold its largest matrix twice.
        library.obtain()
    # Only the matrix products take a CPU's precision. The rest is faster, and more exact, in float32.
    dtype, rows = torch.float32 if precision else runtime.dtype, {}
    if lazy_weights:
        plain = _needed_plain(network) if precision and library.at_hand() else set(map(id, tensors.values()))
        for name, tensor in tensors.items():
            if id(tensor) in plain:
                kind = dtype if tensor.is_floating_point() else tensor.dtype
                tensor.data = torch.empty(tensor.shape, dtype=kind, device=runtime.device)
                lazy_weights.fill(name, tensor)
            else:
                rows[id(tensor)] = partial(LazyRows, lazy_weights, name, tensor.shape)
    del tensors
    if precision:
        _pack(network, precision, rows)
    return network.to(runtime.device, dtype)


def prepare_lm(lm: LanguageModel, runtime: Runtime, lazy_weights: LazyWeights | None = None) -> LanguageModel:
    """The language model on its device. Counts keep their own types, whatever the precision."""
    if isinstance(lm, CountingModel):
        return lm.to(runtime.device).eval()
    network: Any = lm  # It is prepared as an architecture is, in place.
    prepare(network, runtime, lazy_weights)
    return lm


def _needed_plain(network: nn.Module) -> set[int]:
    """The ids of the tensors that some module reads as they are, and not from a packed matrix."""
    needed = set()
    for module in network.modules():
        packs = _is_plain(module) or is_large_table(module)
        held = chain(module.named_parameters(recurse=False), module.named_buffers(recurse=False))
        needed |= {id(tensor) for name, tensor in held if not (packs and name == "weight")}
    return needed


def _pack(network: nn.Module, precision: str, lazy_rows: Mapping[int, Callable[[], LazyRows]]) -> None:
    """Replace linear layers and large embeddings, one at a time. `lazy_rows` gives the rows of a weight, by its id."""
    matrices: dict[int, Matrix] = {}

    def rows(layer: Any) -> Any:
        return lazy_rows[id(layer.weight)]() if id(layer.weight) in lazy_rows else layer.weight

    def linear(layer: Any) -> nn.Module:
        packed = PackedLinear(layer, "float32" if layer.weight.numel() < _SMALLEST_ROUNDED else precision, rows(layer))
        matrices[id(layer.weight)] = packed.matrix
        return packed

    def table(layer: Any) -> nn.Module:
        return PackedEmbedding(matrices.get(id(layer.weight)) or Matrix(rows(layer), None, precision), layer.scale)

    _replace(network, _is_plain, linear)
    if library.at_hand():
        _replace(network, is_large_table, table)


def _replace(network: nn.Module, wanted: Callable[[nn.Module], bool], make: Callable[[nn.Module], nn.Module]) -> None:
    made: dict[int, nn.Module] = {}  # A layer may have several parents.
    for parent in [module for module in network.modules() if any(map(wanted, module.children()))]:
        for name, layer in list(parent._modules.items()):
            if layer is not None and wanted(layer):
                if id(layer) not in made:
                    made[id(layer)] = make(layer)
                setattr(parent, name, made[id(layer)])


def _packed_precision(runtime: Runtime) -> str | None:
    """The precision of the packed layers, or None where PyTorch's own layers run."""
    precision = runtime.precision
    if precision == "float16" or not (runtime.cpu_kernels or precision == "int8"):  # int8 runs only on a CPU.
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

"""Low-rank adaptation (Hu et al. 2022, "LoRA"): a layer's matrix W stays frozen, and two thin ones train beside it.

    W' = W + scale · up down        up is [outputs, rank] and starts at zero, down is [rank, inputs]

`scale` is the mean length of W's rows, times 16 / rank. A step then changes a layer's output by about the same share,
whatever the rank, the width and the size of the weights, so one learning rate serves all models.
"""

import math
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils import parametrize

from zoo.blocks import Embedding
from zoo.errors import ZooError, named
from zoo.models.folder import weights

_ALPHA = 16
_LEAST_LENGTH = 0.01  # Of a row, so that a matrix of zeros can learn too.
_PIECE_BYTES = 1 << 29  # Of activations.


class Adapters:
    """Freezes a network, and gives each of its layers' matrices an update. With no rank, it changes nothing."""

    def __init__(self, network: nn.Module, rank: int | None, seed: int) -> None:
        self.network, self.ordinary = network, weights(network)
        self.updates: dict[Tensor, Update] = {}
        self.frozen: set[Tensor] = set()
        if rank:
            generator = torch.Generator().manual_seed(seed)
            self.updates = {matrix: Update(matrix, rank, generator) for matrix in layer_matrices(network)}
            self.frozen = set(network.requires_grad_(False).parameters())
            _attach(network, self.updates)

    def changing(self) -> dict[str, Tensor]:
        """The tensors that training changes, by name: all but the frozen ones."""
        return {name: tensor for name, tensor in weights(self.network).items() if tensor not in self.frozen}

    def unmerged(self) -> dict[str, Tensor]:
        """The tensors of the network without its updates, under the names that a model folder has for them."""
        now = weights(self.network)  # Moving to a device replaces a buffer, but keeps its name.
        return {name: now.get(name, tensor) for name, tensor in self.ordinary.items()}

    @torch.no_grad()
    def merge(self, tensor: Tensor) -> Tensor:
        """One of the `unmerged` tensors, with its update added if it has one."""
        return self.updates[tensor](tensor) if tensor in self.updates else tensor

    def pieces(self, tokens: int) -> int:
        """How many pieces a batch of this many tokens goes in, so that the activations of each take half a GB."""
        floats = sum(len(update.up) + update.down.shape[1] for update in self.updates.values())
        return max(1, math.ceil(4 * floats * tokens / _PIECE_BYTES))


class Update(nn.Module):
    """The low-rank update of one matrix. A convolution's kernel counts as a matrix with one row for each output."""

    scale: Tensor

    def __init__(self, matrix: Tensor, rank: int, generator: torch.Generator) -> None:
        super().__init__()
        rows = matrix.detach().flatten(1)
        (outputs, inputs), rank = rows.shape, min(rank, *rows.shape)
        self.down = nn.Parameter(torch.empty(rank, inputs).uniform_(-1, 1, generator=generator) * inputs**-0.5)
        self.up = nn.Parameter(torch.zeros(outputs, rank))
        self.register_buffer("scale", rows.norm(dim=1).mean().clamp(min=_LEAST_LENGTH) * _ALPHA / rank)

    def forward(self, matrix: Tensor) -> Tensor:
        """The matrix with this update added."""
        return matrix + (self.scale * self.up @ self.down).view(matrix.shape)


class AdaptedLinear(nn.Module):
    """A frozen linear layer with its update beside it, so that no matrix of its size is made, nor a gradient of one."""

    def __init__(self, frozen: nn.Linear, update: Update) -> None:
        super().__init__()
        self.frozen, self.update = frozen, update
        self.in_features, self.out_features = frozen.in_features, frozen.out_features

    def forward(self, x: Tensor) -> Tensor:
        return self.frozen(x) + F.linear(F.linear(x, self.update.down) * self.update.scale, self.update.up)

    @property
    def weight(self) -> Tensor:
        """The updated matrix, for an architecture that reads it in place of calling the layer."""
        return self.update(self.frozen.weight)

    @property
    def bias(self) -> Tensor | None:
        return self.frozen.bias


def layer_matrices(network: nn.Module) -> list[nn.Parameter]:
    """The weights that get an update: every matrix that could train, but for the embeddings and the generator."""
    tables = [module for module in network.modules() if isinstance(module, Embedding | nn.Embedding)]
    others = {weight for module in (*tables, network.get_submodule("generator")) for weight in module.parameters()}
    trained = (weight for weight in network.parameters() if weight.requires_grad and weight not in others)
    return [weight for weight in trained if weight.ndim > 1 and min(weight.flatten(1).shape) > 1]


def require_rank(network: nn.Module, rank: int, name: object) -> None:
    """Refuse a rank that none of the network's matrices can have."""
    most = max((min(matrix.flatten(1).shape) for matrix in layer_matrices(network)), default=0)
    if not most:
        raise ZooError(f"{name} has no layers with matrices to adapt, so leave out {named('lora')}.")
    if rank > most:
        lower = f"{named('lora', rank)}, to {min(8, max(1, most // 4))} for example"
        raise ZooError(f"No matrix of {name} has a rank above {most}. Lower {lower}.")


def _attach(network: nn.Module, updates: dict[Tensor, Update]) -> None:
    """Make every module use its matrices' updates. Modules that share a matrix share its update."""
    modules = list(network.modules())
    for module in modules:
        if type(module) is not nn.Linear or module.weight not in updates:  # A hook may make it from another matrix.
            for name, parameter in list(module.named_parameters(recurse=False, remove_duplicate=False)):
                if parameter in updates:
                    parametrize.register_parametrization(module, name, updates[parameter], unsafe=True)
        if isinstance(module, nn.RNNBase) and parametrize.is_parametrized(module):
            _let_copy(type(module))
        for name, child in list(module._modules.items()):  # `named_children` would skip a layer's second name.
            if type(child) is nn.Linear and child.weight in updates:
                setattr(module, name, AdaptedLinear(child, updates[child.weight]))


def _let_copy(kind: Any) -> None:
    """Let `copy.deepcopy` take a parametrized recurrent layer, which has a class of its own.

    The layer holds on to its last updated matrices, and PyTorch copies no tensor that is part of a graph.
    """
    copy = kind.__deepcopy__

    def detaching(layer: Any, memo: dict[int, Any]) -> Any:
        memo |= {id(weight): weight.detach() for weight in layer._flat_weights if not weight.is_leaf}
        return copy(layer, memo)

    kind.__deepcopy__ = detaching

"""A linear layer on the compiled products."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from zoo_kernels.cpu import library
from zoo_kernels.cpu.matrix import Matrix, Rows


class PackedLinear(nn.Module):
    """What stands in for an `nn.Linear` in a network that only translates, on a CPU.

    In float32 it is `F.linear` until the kernels are compiled. The other precisions need them from the start.
    """

    def __init__(self, layer: nn.Linear, precision: str, weight: Rows | None = None) -> None:
        """`weight` stands in for the layer's own, if that has not been read."""
        super().__init__()
        self.in_features, self.out_features = layer.in_features, layer.out_features
        self.matrix = Matrix(layer.weight if weight is None else weight, layer.bias, precision)
        self.bias = self.matrix.bias
        self._weight: Tensor | None = None
        if precision != "float32":
            self.matrix.pack()

    @property
    def weight(self) -> Tensor:
        """The plain float32 matrix, for an architecture that reads it. It takes no memory until one does."""
        if self._weight is None:
            self._weight = self.matrix.weight()
        return self._weight

    def forward(self, input: Tensor) -> Tensor:
        if not input.is_cpu or (input.requires_grad and torch.is_grad_enabled()):
            return F.linear(input, self.weight, self.bias)
        return self.matrix.multiply(input) if library.at_hand() else F.linear(input, self.matrix.weight(), self.bias)

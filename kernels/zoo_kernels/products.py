"""Matrix products for training: compiled in a CPU's training threads, and PyTorch's own elsewhere."""

import torch
from torch import Tensor, nn

from zoo_kernels.backend import trains_compiled
from zoo_kernels.cpu import training
from zoo_kernels.cpu.processor import prefers_own_products


def is_compiled(a: Tensor, b: Tensor) -> bool:
    """Whether the product of these two takes the compiled kernel."""
    return trains_compiled(a) and b.dtype == a.dtype and prefers_own_products()


def product(
    a: Tensor,
    b: Tensor,
    initial: Tensor | None = None,
    *,
    alpha: float = 1,
    beta: float = 1,
    out: Tensor | None = None,
    symmetric: bool = False,
) -> Tensor:
    """alpha · a b + beta · initial, of two matrices or two stacks of them, with no gradient.

    `out` is contiguous, and may be `initial`. Of a result that is known to be `symmetric`, a CPU computes only half.
    """
    shape = *a.shape[:-1], b.shape[-1]
    if is_compiled(a, b) and b.shape[:-1] == (*a.shape[:-2], a.shape[-1]) and a.numel() and b.numel():
        return training.product(a, b, initial, alpha, beta, a.new_empty(shape) if out is None else out, symmetric)
    if initial is None:
        initial, beta = a.new_zeros(()), 0
    return (torch.addmm if a.ndim == 2 else torch.baddbmm)(initial, a, b, alpha=alpha, beta=beta, out=out)


class TrainedLinear(nn.Linear):
    """What an `nn.Linear` becomes while a CPU's threads train it."""

    def forward(self, input: Tensor) -> Tensor:
        weight, bias = self.weight, self.bias
        if is_compiled(input, weight) and training.fits_linear(input, weight, bias):
            return training.Linear.apply(
                input.contiguous(), weight.contiguous(), None if bias is None else bias.contiguous()
            )
        return super().forward(input)

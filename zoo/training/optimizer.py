"""Muon for the layers' matrices, and AdamW for everything else.

Muon (Jordan et al. 2024) replaces a matrix's momentum by the nearest orthogonal matrix, so that rare directions move
as far as common ones. Scaled to the size of an AdamW update (Liu et al. 2025), the two share a learning rate. Matrices
of one shape are stacked: a small model has many, and one at a time they cost more than the backward pass.
"""

from collections import defaultdict

import torch
from torch import Tensor, nn

from zoo.architecture import Architecture
from zoo.blocks import Embedding
from zoo.training.replicas import Replicas
from zoo.training.settings import Settings
from zoo_kernels.products import is_compiled, product

_MOMENTUM = 0.95
_STEPS, _A, _B, _C = 5, 3.4445, -4.7750, 2.0315
# The momentum of a unit that has stopped firing fades into subnormal numbers, which take an Intel processor a hundred
# times as long to multiply. Below this share of its matrix's norm, an entry is zero, and no product gets that small.
_NEGLIGIBLE = 1e-8


class Optimizer:
    def __init__(self, network: Architecture, settings: Settings, dtype: torch.dtype) -> None:
        """Divide the network's weights between Muon and AdamW. Muon orthogonalizes in the precision `dtype`."""
        tables = [m.weight for m in network.modules() if isinstance(m, Embedding | nn.Embedding)]
        not_layers = {id(parameter) for parameter in (*tables, *network.generator.parameters())}
        stacks: dict[torch.Size, list[Tensor]] = defaultdict(list)
        matrices, vectors = [], []
        for parameter in network.parameters():
            if not parameter.requires_grad:
                continue
            if parameter.ndim < 2:
                vectors.append(parameter)
            elif settings.optimizer == "muon" and id(parameter) not in not_layers:
                stacks[parameter.shape].append(parameter)
            else:
                matrices.append(parameter)
        self.decay, self.dtype, self.stacks = settings.weight_decay, dtype, list(stacks.values())
        self.momenta = [stack[0].new_zeros(len(stack), *stack[0].shape) for stack in self.stacks]
        groups = [{"params": matrices, "weight_decay": self.decay}, {"params": vectors, "weight_decay": 0.0}]
        self.adamw = torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)

        names: dict[Tensor, str] = {parameter: name for name, parameter in network.named_parameters()}
        self.state: dict[str, Tensor] = {}
        """Every tensor that a step changes, under the name of its parameter."""
        for parameter in (*matrices, *vectors):
            moments = {"exp_avg": torch.zeros_like(parameter), "exp_avg_sq": torch.zeros_like(parameter)}
            self.adamw.state[parameter] = state = {"step": parameter.new_zeros((), dtype=torch.float32), **moments}
            self.state |= {f"{key}/{names[parameter]}": tensor for key, tensor in state.items()}
        for stack, momenta in zip(self.stacks, self.momenta, strict=True):
            self.state |= {f"momentum/{names[p]}": momentum for p, momentum in zip(stack, momenta, strict=True)}

    @torch.no_grad()
    def step(self, rate: float, replicas: Replicas) -> None:
        """Update every weight from its gradient. The replicas share each stack."""
        for group in self.adamw.param_groups:
            group["lr"] = rate
        self.adamw.step()
        replicas.map(lambda replica: self._muon(rate, replica.number, replica.count))

    def _muon(self, rate: float, number: int, count: int) -> None:
        for whole, momenta in zip(self.stacks, self.momenta, strict=True):
            if stack := whole[number::count]:
                gradient = torch.stack([torch.zeros_like(p) if p.grad is None else p.grad for p in stack])
                momentum = momenta[number::count].lerp_(gradient, 1 - _MOMENTUM)
                update = orthogonalize(gradient.lerp_(momentum, _MOMENTUM).flatten(2), self.dtype)  # Nesterov's.
                size = 0.2 * max(update.shape[1:]) ** 0.5
                torch._foreach_mul_(stack, 1 - rate * self.decay)
                torch._foreach_add_(stack, gradient.copy_(update.reshape(gradient.shape)).unbind(), alpha=-rate * size)


def orthogonalize(x: Tensor, dtype: torch.dtype) -> Tensor:
    """Bring each matrix's singular values near 1, by five Newton-Schulz steps: x ← a x + b (x xᵀ) x + c (x xᵀ)² x."""
    if x.shape[1] > x.shape[2]:
        return orthogonalize(x.mT, dtype).mT
    x = (x / x.norm(dim=(1, 2), keepdim=True).clamp(min=1e-12)).hardshrink(_NEGLIGIBLE).to(dtype).contiguous()
    if is_compiled(x, x):
        return product(_polynomial(product(x, x.mT, symmetric=True)), x)
    for _ in range(_STEPS):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=_B, alpha=_C), x, beta=_A)
    return x


def _polynomial(gram: Tensor) -> Tensor:
    """The matrix by which all the steps together multiply x, from x xᵀ alone.

    A step multiplies x by q = a + b (x xᵀ) + c (x xᵀ)², and so x xᵀ by q². These are small and symmetric, which halves
    the work, but they need float32.
    """
    total = None
    for step in range(1, _STEPS + 1):
        q = product(gram, gram, gram, alpha=_C, beta=_B, symmetric=True)
        q.diagonal(dim1=1, dim2=2).add_(_A)
        total = q if total is None else product(q, total, symmetric=True)
        if step < _STEPS:
            gram = product(q, product(gram, q, symmetric=True), symmetric=True)
    assert total is not None
    return total

"""The recurrence of a gated unit whose gates do not depend on its state, over a whole sentence."""

import torch
from torch import Tensor

from zoo_kernels.backend import takes_triton


def gated_scan(gates: Tensor, values: Tensor) -> Tensor:
    """Every state of cₜ = fₜ cₜ₋₁ + (1 - fₜ) valueₜ, where fₜ = σ(gateₜ) and the state starts at zero.

    Both inputs and the result are [batch, length, width]. The state is carried in float32.
    """
    if takes_triton(values):
        from zoo_kernels.gpu.scan import gated_scan as fused

        return fused(gates, values)
    states = [values.new_zeros((), dtype=torch.float32)]
    for forget, value in zip(gates.float().sigmoid().unbind(1), values.float().unbind(1), strict=True):
        states.append(torch.lerp(value, states[-1], forget))
    return torch.stack(states[1:], 1).to(values.dtype)

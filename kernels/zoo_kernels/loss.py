"""The generator for training: projection and cross-entropy together, a chunk of rows at a time.

With label smoothing ε over V tokens, a row's loss and its gradient are

    loss = logsumexp(z) - (1 - ε) z[target] - ε mean(z)        ∂loss/∂z = softmax(z) - (1 - ε) onehot(target) - ε / V

The gradient needs nothing from later layers but a scalar. So the forward pass turns each chunk of logits into its
gradient at once, multiplies that back, and lets the logits go.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from zoo_kernels.backend import takes_triton

IGNORE = -100
_CPU_CHUNK = 1 << 20  # Logits in a chunk: they stay in the processor's cache.
_GPU_CHUNK = 1 << 26  # Large enough to fill a GPU.


def cross_entropy(
    features: Tensor, weight: Tensor, bias: Tensor | None, target: Tensor, *, smoothing: float = 0.0
) -> tuple[Tensor, Tensor]:
    """Cross-entropy of softmax(features weightᵀ + bias), summed over the rows.

    Args:
        features: [rows, width]
        weight: [vocabulary, width]
        bias: [vocabulary]
        target: [rows], int64. A row whose target is negative counts for nothing.
        smoothing: the share of probability that is spread evenly over the vocabulary.

    Returns:
        Two float32 scalars: the smoothed loss, and the plain negative log-likelihood, which has no gradient.
    """
    device = features.device.type
    dtype = torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else features.dtype
    with torch.autocast(device, enabled=False):
        return _CrossEntropy.apply(features, weight, bias, target, smoothing, dtype, torch.is_grad_enabled())


def _logits_to_gradient(logits: Tensor, target: Tensor, smoothing: float) -> tuple[Tensor, Tensor, Tensor]:
    """Each row's loss and negative log-likelihood, and the gradient of the logits."""
    counted, target, z = target >= 0, target.clamp(min=0)[:, None], logits.float()
    probs = z.softmax(-1)
    log_sum = z.amax(-1) - probs.amax(-1).log()  # Exponentials are the dearest part, so they are taken only once.
    nll = log_sum - z.gather(1, target)[:, 0]
    loss = (1 - smoothing) * nll + smoothing * (log_sum - z.mean(-1))
    gradient = probs.sub_(smoothing / z.shape[1]).scatter_add_(1, target, z.new_full(target.shape, smoothing - 1))
    return loss * counted, nll * counted, gradient.mul_(counted[:, None]).to(logits.dtype)


def _totals_and_gradients(
    features: Tensor, weight: Tensor, bias: Tensor | None, target: Tensor, smoothing: float, training: bool
) -> tuple[Tensor, Tensor | None, Tensor | None, Tensor | None]:
    """The summed loss and negative log-likelihood, and in training the gradients of the first three arguments."""
    totals = features.new_zeros(2, dtype=torch.float32)
    d_features = torch.empty_like(features) if training else None
    d_weight = torch.zeros_like(weight, dtype=torch.float32) if training else None
    d_bias = torch.zeros_like(bias, dtype=torch.float32) if training and bias is not None else None

    rows = max(64, (_CPU_CHUNK if features.is_cpu else _GPU_CHUNK) // len(weight) // 64 * 64)
    for start in range(0, len(features), rows):
        chunk = slice(start, start + rows)
        loss, nll, gradient = _logits_to_gradient(F.linear(features[chunk], weight, bias), target[chunk], smoothing)
        totals += torch.stack([loss, nll]).sum(1)
        if d_features is not None and d_weight is not None:
            d_features[chunk] = gradient @ weight
            d_weight += gradient.T @ features[chunk]
        if d_bias is not None:
            d_bias += gradient.sum(0, dtype=torch.float32)
    return totals, d_features, d_weight, d_bias


class _CrossEntropy(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        features: Tensor,
        weight: Tensor,
        bias: Tensor | None,
        target: Tensor,
        smoothing: float,
        dtype: torch.dtype,
        training: bool,
    ) -> tuple[Tensor, Tensor]:
        compute = _totals_and_gradients
        if takes_triton(features):
            from zoo_kernels.gpu.loss import totals_and_gradients as compute
        bias = None if bias is None else bias.to(dtype)
        totals, *gradients = compute(features.to(dtype), weight.to(dtype), bias, target, smoothing, training)
        ctx.save_for_backward(*gradients)
        loss, nll = totals[0].clone(), totals[1].clone()
        ctx.mark_non_differentiable(nll)
        return loss, nll

    @staticmethod
    def backward(ctx: Any, upstream: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
        return *(None if saved is None else saved * upstream for saved in ctx.saved_tensors), None, None, None, None

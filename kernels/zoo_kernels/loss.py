"""The generator for training: projection and loss together, a chunk of rows at a time.

The gradient of a summed loss needs nothing from later layers but a scalar. So the forward pass turns each chunk of
logits into its gradient at once, multiplies that back, and lets the logits go. Losses differ only in that middle step.

With label smoothing ε over V tokens, a row's cross-entropy and its gradient are

    loss = logsumexp(z) - (1 - ε) z[target] - ε mean(z)        ∂loss/∂z = softmax(z) - (1 - ε) onehot(target) - ε / V

and for p = softmax(y) and q = softmax(z)

    KL(p ‖ q) = Σ p (log p - log q)        ∂KL/∂y = p (log p - log q - KL)        ∂KL/∂z = q - p
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from zoo_kernels.backend import takes_triton, trains_compiled
from zoo_kernels.cpu import training
from zoo_kernels.products import is_compiled, product

_CPU_CHUNK = 1 << 20  # Logits in a chunk: they stay in the processor's cache.
_GPU_CHUNK = 1 << 26  # Large enough to fill a GPU.

Gradients = Sequence[Tensor | None]
Rule = Callable[[list[Tensor], Tensor, list[bool]], tuple[Tensor, Tensor, Gradients]]
"""From a chunk's sets of float32 logits, which it may overwrite, its targets, and whether each set needs a gradient, to
each row's loss and negative log-likelihood and each set's gradient."""


class LazyLogits(NamedTuple):
    """The logits features weightᵀ + bias, not yet computed. A loss computes them a chunk of rows at a time."""

    features: Tensor  # [..., width]
    weight: Tensor  # [vocabulary, width]
    bias: Tensor | None = None  # [vocabulary]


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
    if takes_triton(features):
        from zoo_kernels.gpu import loss as gpu

        return _summed(partial(gpu.cross_entropy, target, smoothing), [features, weight, bias])

    def rule(logits: list[Tensor], target: Tensor, wanted: list[bool]) -> tuple[Tensor, Tensor, Gradients]:
        loss, nll, gradient = _cross_entropy_rows(logits[0], target, smoothing)
        return loss, nll, [gradient]

    return _chunked(rule, [LazyLogits(features, weight, bias)], target)


def cross_entropy_and_kl(
    logits: LazyLogits,
    other: LazyLogits,
    target: Tensor,
    *,
    weights: tuple[float, float] = (1.0, 1.0),
    smoothing: float = 0.0,
    temperature: float = 1.0,
    reverse: bool = False,
) -> tuple[Tensor, Tensor]:
    """weights[0] × the cross-entropy of `logits`, plus weights[1] × KL(other ‖ logits), summed over the rows.

    `reverse` takes KL(logits ‖ other). In the KL both sides are divided by `temperature`, and the result is multiplied
    by its square. The gradient reaches each side that requires one. `target` is shaped like the features without their
    width, and it and the two results are as in `cross_entropy`.
    """
    if len(logits.weight) != len(other.weight):
        raise ValueError(f"A KL needs one vocabulary, not {len(logits.weight)} and {len(other.weight)} tokens.")
    if takes_triton(logits.features):
        from zoo_kernels.gpu import divergence

        tensors, target = _flattened([logits, other], target)
        options = divergence.Options(*weights, smoothing, temperature, reverse)
        return _summed(partial(divergence.cross_entropy_and_kl, target, options), tensors)

    def rule(both: list[Tensor], target: Tensor, wanted: list[bool]) -> tuple[Tensor, Tensor, Gradients]:
        first, others = both if temperature == 1 else (side / temperature for side in both)
        d_first: Tensor | None
        d_other: Tensor | None
        if reverse:
            kl, d_first, d_other = _kl_rows(first, others, weights[1] * temperature, wanted[0])
        else:
            kl, d_other, d_first = _kl_rows(others, first, weights[1] * temperature, wanted[1])
        loss, nll, gradient = _cross_entropy_rows(both[0], target, smoothing)
        d_first = None if d_first is None else d_first.add_(gradient, alpha=weights[0])
        return weights[0] * loss + temperature * kl, nll, [d_first, d_other]

    return _chunked(rule, [logits, other], target)


def chunked_loss(function: Callable[..., Tensor], *logits: LazyLogits, target: Tensor) -> tuple[Tensor, Tensor]:
    """Any loss of one or more sets of logits, summed over the rows, without ever holding all of them.

    `function(*logits, target)` gets float32 logits [rows, vocabulary] and targets [rows], none of them negative, and
    gives each row's loss. Autograd differentiates it, by the logits alone. `target` is shaped like the features without
    their width. It and the results are as in `cross_entropy`, and the negative log-likelihood is the first set's.
    """

    def rule(sets: list[Tensor], target: Tensor, wanted: list[bool]) -> tuple[Tensor, Tensor, Gradients]:
        nll = F.cross_entropy(sets[0], target, reduction="none")
        with torch.set_grad_enabled(any(wanted)):
            loss = function(*map(Tensor.requires_grad_, sets, wanted), target)
            if loss.shape != target.shape:
                raise ValueError(f"chunked_loss needs a loss for each of {len(target)} rows, not {list(loss.shape)}.")
            if loss.requires_grad:
                loss.sum().backward(inputs=[logits for logits in sets if logits.requires_grad])
        return loss.detach(), nll, [logits.grad for logits in sets]

    return _chunked(rule, logits, target)


def _cross_entropy_rows(z: Tensor, target: Tensor, smoothing: float) -> tuple[Tensor, Tensor, Tensor]:
    """Each row's smoothed cross-entropy and negative log-likelihood, and the gradient of the logits `z`."""
    if trains_compiled(z):
        return training.cross_entropy_rows(z, target, smoothing)
    probs, target = z.softmax(-1), target[:, None]
    log_sum = z.amax(-1) - probs.amax(-1).log()  # Exponentials are the dearest part, so they are taken only once.
    nll = log_sum - z.gather(1, target)[:, 0]
    loss = (1 - smoothing) * nll + smoothing * (log_sum - z.mean(-1))
    gradient = probs.sub_(smoothing / z.shape[1]).scatter_add_(1, target, z.new_full(target.shape, smoothing - 1))
    return loss, nll, gradient


def _kl_rows(y: Tensor, z: Tensor, factor: float, both: bool) -> tuple[Tensor, Tensor | None, Tensor]:
    """Each row's factor × KL(softmax(y) ‖ softmax(z)), its gradient by `y` if `both` are wanted, and that by `z`."""
    if trains_compiled(y):
        kl, by_y, by_z = training.kl_rows(y, z, factor)
        return kl, by_y if both else None, by_z
    log_p, log_q = y.log_softmax(-1), z.log_softmax(-1)
    p = log_p.exp().mul_(factor)
    terms = log_p.sub_(log_q).mul_(p)
    kl = terms.sum(-1)
    d_y = terms.addcmul_(p, kl[:, None], value=-1 / (factor or 1)) if both else None
    return kl, d_y, p.neg_().add_(log_q.exp_(), alpha=factor)


def _project(features: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """A chunk's logits, in float32."""
    return (
        product(features, weight.T, bias) if is_compiled(features, weight) else F.linear(features, weight, bias)
    ).float()


def _multiply_back(gradient: Tensor, features: Tensor, weight: Tensor, into: Gradients) -> None:
    """From a chunk's logits' gradient, write its features' and add to the weight's and the bias's, where not None."""
    gradient, (d_features, d_weight, d_bias) = gradient.to(weight.dtype), into
    if d_features is not None:
        product(gradient, weight, out=d_features)
    if d_weight is not None and d_weight.dtype == gradient.dtype:
        product(gradient.T, features, d_weight, out=d_weight)
    elif d_weight is not None:
        d_weight += gradient.T @ features
    if d_bias is not None:
        d_bias += gradient.sum(0, dtype=torch.float32)


def _chunked(rule: Rule, logits: Sequence[LazyLogits], target: Tensor) -> tuple[Tensor, Tensor]:
    """The summed loss and negative log-likelihood that `rule` gives for the rows whose target is not negative."""
    tensors, target = _flattened(logits, target)
    if target.is_cpu and len(kept := (target >= 0).nonzero()[:, 0]) < len(target):  # A GPU would have to wait for this.
        tensors[::3], target = [features.index_select(0, kept) for features in tensors[::3]], target[kept]
    return _summed(partial(_totals_and_gradients, rule, target), tensors)


def _flattened(logits: Sequence[LazyLogits], target: Tensor) -> tuple[list[Any], Tensor]:
    """The features [rows, width], weight and bias of one set of logits after another, and the targets [rows]."""
    if shapes := [list(lazy.features.shape) for lazy in logits if lazy.features.shape[:-1] != target.shape]:
        raise ValueError(f"Features shaped {shapes[0]} do not fit targets shaped {list(target.shape)}.")
    return [tensor for lazy in logits for tensor in (lazy.features.flatten(0, -2), *lazy[1:])], target.flatten()


def _totals_and_gradients(rule: Rule, target: Tensor, tensors: Any, wanted: list[bool]) -> Gradients:
    """The summed loss and negative log-likelihood, and then the gradient of each of `tensors` that is `wanted`.

    `tensors` are the features, the weight and the bias of one set of logits after another.
    """
    totals = target.new_zeros(2, dtype=torch.float32)
    gradients = [
        tensor.new_zeros(tensor.shape, dtype=torch.float32 if n % 3 else None) if wanted[n] else None
        for n, tensor in enumerate(tensors)
    ]
    sets = [slice(first, first + 3) for first in range(0, len(tensors), 3)]
    needed = [any(wanted[members]) for members in sets]
    rows = max(64, (_CPU_CHUNK if target.is_cpu else _GPU_CHUNK) // len(tensors[1]) // 64 * 64)
    for start in range(0, len(target), rows):
        chunk = slice(start, start + rows)
        parts: list[Any]
        parts, into = (
            [tensor if tensor is None or n % 3 else tensor[chunk] for n, tensor in enumerate(whole)]
            for whole in (tensors, gradients)
        )
        counted = None if target.is_cpu else target[chunk] >= 0  # A CPU has dropped the other rows.
        loss, nll, d_logits = rule([_project(*parts[members]) for members in sets], target[chunk].clamp(min=0), needed)
        losses = torch.stack([loss, nll])
        totals += (losses if counted is None else losses.where(counted, 0)).sum(1)
        for members, gradient, need in zip(sets, d_logits, needed, strict=True):
            if need and gradient is not None:
                features, weight, _ = parts[members]
                gradient = gradient if counted is None else gradient.where(counted[:, None], 0)
                _multiply_back(gradient, features, weight, into[members])
    return totals, *gradients


def _summed(compute: Callable[[Any, list[bool]], Gradients], tensors: list[Any]) -> tuple[Tensor, Tensor]:
    """The loss and negative log-likelihood that `compute` gives, in autocast's type and joined to autograd's graph."""
    device = tensors[0].device.type
    dtype = torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else tensors[0].dtype
    wanted = [torch.is_grad_enabled() and tensor is not None and tensor.requires_grad for tensor in tensors]
    with torch.autocast(device, enabled=False):
        return _Summed.apply(compute, dtype, wanted, *tensors)


class _Summed(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, compute: Any, dtype: torch.dtype, wanted: list[bool], *tensors: Any) -> tuple[Tensor, Tensor]:
        totals, *gradients = compute([None if tensor is None else tensor.to(dtype) for tensor in tensors], wanted)
        ctx.save_for_backward(*gradients)
        loss, nll = totals[0].clone(), totals[1].clone()
        ctx.mark_non_differentiable(nll)
        return loss, nll

    @staticmethod
    def backward(ctx: Any, upstream: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
        return None, None, None, *(None if saved is None else saved * upstream for saved in ctx.saved_tensors)

# mypy: allow-untyped-defs, allow-incomplete-defs
"""The generator's loss on a GPU: cuBLAS multiplies, and one kernel turns logits into their gradient in place.

`zoo_kernels.loss` derives the gradient. A program reads its row twice, for the logsumexp and then for the gradient.
The second reading comes from the card's cache.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
import triton
import triton.language as tl
from torch import Tensor

from zoo_kernels.gpu.launch import blocks, launch, power_of_two, shaped
from zoo_kernels.gpu.softmax import LOWEST, absorb

_CHUNK = 1 << 26  # Logits in a chunk. With fewer, the matrix products do not fill a large card.
_ALIGNMENT = 16  # Rows of logits are padded to a multiple of this, for vector loads here and in cuBLAS.

# Most of the gradient is about ε / V, which float16 holds to a digit or two. Its entries are at most 1, so they are
# stored this many times too large, and the matrix products scale them back.
FLOAT16_LIFT = 2.0**15

Results = tuple[Tensor | None, ...]
Rule = Callable[[list[Tensor], Tensor, Tensor], None]
"""Takes a chunk's sets of padded logits, its targets and its losses, and does what `logits_to_gradient` does."""


class Plan(NamedTuple):
    vocabulary: int
    columns: int  # With padding.
    differentiate: bool
    block: int
    warps: int
    stages: int = 1


@cache
def _plan(vocabulary: int, columns: int, differentiate: bool) -> Plan:
    block = min(power_of_two(columns), 8192)
    return Plan(vocabulary, columns, differentiate, block, max(1, block // 512))


@triton.jit(do_not_specialize_on_alignment=["target", "losses"])
def loss_and_gradient(logits, target, losses, smoothing, lift, PLAN: tl.constexpr):
    row = tl.program_id(0).to(tl.int64)
    logits += row * PLAN.columns
    token = tl.load(target + row)
    counted = token >= 0
    # A target outside the vocabulary makes the loss NaN: raising an error would have to wait for the card.
    right = tl.load(logits + token, counted & (token < PLAN.vocabulary), other=float("nan")).to(tl.float32)

    peak, total = tl.full((), LOWEST, tl.float32), tl.full((), 0, tl.float32)
    sums = tl.full((PLAN.block,), 0, tl.float32)
    for start in range(0, PLAN.columns, PLAN.block):
        ids = start + tl.arange(0, PLAN.block)
        z = tl.load(logits + ids, ids < PLAN.columns, other=0.0, eviction_policy="evict_last").to(tl.float32)
        _, _, peak, total = absorb(tl.where(ids < PLAN.vocabulary, z, -float("inf")), peak, total)
        sums += tl.where(ids < PLAN.vocabulary, z, 0.0)
    logsumexp = peak + tl.log(total)
    nll = logsumexp - right
    uniform = tl.where(smoothing > 0, logsumexp - tl.sum(sums) / PLAN.vocabulary, 0.0)  # Infinite if a logit is -inf.
    tl.store(losses + 2 * row, tl.where(counted, (1 - smoothing) * nll + smoothing * uniform, 0.0))
    tl.store(losses + 2 * row + 1, tl.where(counted, nll, 0.0))

    if PLAN.differentiate:
        tl.debug_barrier()  # Every thread has read the target's logit before one overwrites it.
        spread = smoothing / PLAN.vocabulary
        for start in range(0, PLAN.columns, PLAN.block):
            ids = start + tl.arange(0, PLAN.block)
            z = tl.load(logits + ids, ids < PLAN.columns, other=0.0, eviction_policy="evict_first").to(tl.float32)
            gradient = tl.exp(z - logsumexp) - tl.where(ids == token.to(tl.int32), 1 - smoothing + spread, spread)
            tl.store(
                logits + ids, tl.where(counted & (ids < PLAN.vocabulary), gradient * lift, 0.0), ids < PLAN.columns
            )


def logits_to_gradient(
    logits: Tensor, target: Tensor, losses: Tensor, vocabulary: int, smoothing: float, lift: float | None
) -> None:
    """Fill `losses` and, unless `lift` is None, overwrite the logits with `lift` times their gradient.

    The three tensors must be contiguous.

    Args:
        logits: [rows, columns]. Columns from `vocabulary` on are padding, and get a gradient of zero.
        target: [rows]
        losses: [rows, 2], float32. It receives each row's loss and negative log-likelihood.
    """
    rows, columns = logits.shape
    plan = _plan(vocabulary, columns, lift is not None)
    launch(loss_and_gradient, (rows,), logits.get_device(), plan, logits, target, losses, float(smoothing), lift or 1.0)


def cross_entropy(target: Tensor, smoothing: float, tensors: Sequence[Any], wanted: list[bool]) -> Results:
    """`zoo_kernels.cross_entropy` of the features, weight and bias in `tensors`, as `chunked` gives it."""
    vocabulary, lift = len(tensors[1]), FLOAT16_LIFT if tensors[0].dtype == torch.float16 else 1.0

    def rule(logits: list[Tensor], target: Tensor, losses: Tensor) -> None:
        logits_to_gradient(logits[0], target, losses, vocabulary, smoothing, lift if any(wanted) else None)

    return chunked(rule, target, tensors, wanted, lift)


def chunked(rule: Rule, target: Tensor, tensors: Sequence[Any], wanted: list[bool], lift: float) -> Results:
    """The summed loss and negative log-likelihood, and then the float32 gradient of each of `tensors` that is `wanted`.

    `tensors` are the features, the weight and the bias of one set of logits after another.
    """
    sets = [_Projection(tensors[n : n + 3], wanted[n : n + 3]) for n in range(0, len(tensors), 3)]
    count, vocabulary = len(tensors[0]), len(tensors[1])
    target, losses = shaped(target, count).contiguous(), tensors[0].new_empty((count, 2), dtype=torch.float32)
    chunks = max(1, blocks(count * vocabulary, _CHUNK))
    rows = max(1, blocks(count, 64 * chunks)) * 64  # Chunks of equal size: a small last one would leave the card idle.
    for start in range(0, count, rows):
        chunk = slice(start, start + rows)
        logits = [projection.logits(chunk) for projection in sets]
        rule(logits, target[chunk], losses[chunk])
        for projection in sets:
            projection.multiply_back(logits.pop(0), chunk, 1 / lift)  # The next chunk takes their memory.
    return losses.sum(0), *(gradient for projection in sets for gradient in projection.gradients())


class _Projection:
    """The factors of one set of logits, with the vocabulary padded, and those of their gradients that are `wanted`."""

    def __init__(self, factors: Sequence[Any], wanted: list[bool]) -> None:
        features, weight, bias = factors
        self.vocabulary = len(weight)
        if padding := -len(weight) % _ALIGNMENT:
            weight = F.pad(weight, (0, 0, 0, padding))
            bias = None if bias is None else F.pad(bias, (0, padding))
        self.features, self.weight, self.bias = features, weight, bias
        empty, zeros = (partial(make, dtype=torch.float32) for make in (features.new_empty, features.new_zeros))
        self.d_features = empty(features.shape) if wanted[0] else None
        self.d_weight = (empty if len(features) else zeros)(weight.shape) if wanted[1] else None
        self.d_bias = zeros(bias.shape) if wanted[2] and bias is not None else None

    def logits(self, chunk: slice) -> Tensor:
        return F.linear(self.features[chunk], self.weight, self.bias)

    def multiply_back(self, gradient: Tensor, chunk: slice, factor: float) -> None:
        """Take in `factor` times the gradient of a chunk's logits. Chunks come in order."""
        if self.d_features is not None:
            _multiply(gradient, self.weight, self.d_features[chunk], factor, add=False)
        if self.d_weight is not None:
            _multiply(gradient.T, self.features[chunk], self.d_weight, factor, add=chunk.start > 0)
        if self.d_bias is not None:
            self.d_bias.add_(gradient.sum(0, dtype=torch.float32), alpha=factor)

    def gradients(self) -> Results:
        padded = self.d_weight, self.d_bias
        return self.d_features, *(None if gradient is None else gradient[: self.vocabulary] for gradient in padded)


def _multiply(left: Tensor, right: Tensor, out: Tensor, factor: float, add: bool) -> None:
    """Write factor · left @ right into the float32 `out`, or `add` it. A GPU never rounds it to half precision."""
    if left.is_cuda and left.dtype != torch.float32:
        torch.addmm(out, left, right, torch.float32, beta=int(add), alpha=factor, out=out)
    else:
        out.addmm_(left.float(), right.float(), beta=int(add), alpha=factor)

"""The compiled kernels for training, as functions of float32 tensors. Each uses one core."""

import struct
import threading
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.autograd.function import once_differentiable

from zoo_kernels.cpu import library
from zoo_kernels.cpu.encoding import GENERAL, SCRATCH_BYTES, SIZES, TENSOR_WORDS, TENSORS
from zoo_kernels.cpu.processor import instruction_set
from zoo_kernels.cpu.tape import check

_LANES = 16
_MOST_KEYS = 128  # The weights are kept for the backward pass. Over more keys PyTorch, which keeps none, does better.


class _Own(threading.local):
    """What each thread's products need."""

    @cached_property
    def scratch(self) -> Tensor:
        return torch.zeros(SCRATCH_BYTES, dtype=torch.int8, device="cpu")

    @cached_property
    def tiles(self) -> Tensor:
        return torch.from_numpy(library.required().tiles(instruction_set(), GENERAL))


_own = _Own()


def _run(kernel: str, factor: float, sizes: Sequence[int], *tensors: Tensor | None, second: float = 0) -> None:
    """Call a kernel as `encoding` describes. Tensors of fewer than four axes lack the first ones."""
    words = [*sizes, *(0,) * (TENSORS - SIZES - len(sizes))]
    for each in tensors:
        words += (0,) * TENSOR_WORDS if each is None else (each.data_ptr(), *(0, 0, 0, 0, *each.stride())[-4:])
    check(library.required().function(kernel)(struct.pack(f"ff{len(words)}q", factor, second, *words)))


def _dense_rows(x: Tensor) -> Tensor:
    return x if x.stride(-1) == 1 else x.contiguous()


def product(
    a: Tensor, b: Tensor, initial: Tensor | None, alpha: float, beta: float, out: Tensor, symmetric: bool
) -> Tensor:
    """`zoo_kernels.products.product`, for matrices that are not empty and whose shapes fit."""
    initial = None if initial is None else _dense_rows(initial.expand_as(out))
    sizes = len(a) if a.ndim == 3 else 1, *a.shape[-2:], b.shape[-1], symmetric
    _run("product", alpha, sizes, out, a, b, initial, _own.scratch, _own.tiles, second=beta)
    return out


def fits_attention(query: Tensor, key: Tensor, value: Tensor) -> bool:
    """Whether `Attention` takes these: a few keys, heads of whole vectors, and no axis that has to be broadcast."""
    if query.ndim != 4 or key.shape != (*query.shape[:2], value.shape[2], query.shape[3]):
        return False
    alike = value.shape[:-1] == key.shape[:-1] and key.dtype == value.dtype == torch.float32
    return alike and 0 < key.shape[2] <= _MOST_KEYS and key.shape[3] % _LANES == value.shape[3] % _LANES == 0


class Attention(torch.autograd.Function):
    """softmax(scale · query keyᵀ + mask) value"""

    @staticmethod
    def forward(ctx: Any, query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, scale: float) -> Tensor:
        (batch, heads, queries, size), (keys, value_size) = query.shape, value.shape[2:]
        ctx.sizes, ctx.scale, padded = (batch, heads, queries, keys, size, value_size), scale, keys + -keys % _LANES
        weights, out = query.new_empty(batch, heads, queries, padded), _by_token(query, queries, value_size)
        inputs = query.new_empty(max(size, value_size), padded), *map(_dense_rows, (query, key, value))
        if mask is not None:
            ctx.mask_shape = mask.shape
            mask = _dense_rows(F.pad(mask.expand(*mask.shape[:-1], keys), (0, padded - keys))).expand_as(weights)
        _run("attend_forward", scale, ctx.sizes, out, weights, *inputs, mask)
        ctx.save_for_backward(weights, *inputs)
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        saved = ctx.saved_tensors
        gradients, d_scores = [_by_token(each, *each.shape[2:]) for each in saved[2:]], torch.empty_like(saved[0])
        _run("attend_backward", ctx.scale, ctx.sizes, *gradients, d_scores, _dense_rows(upstream), *saved)
        d_mask = d_scores[..., : ctx.sizes[3]].sum_to_size(ctx.mask_shape) if ctx.needs_input_grad[3] else None
        return *gradients, d_mask, None


def _by_token(like: Tensor, length: int, size: int) -> Tensor:
    """An empty [batch, heads, length, size] in which a token's heads lie together, so that joining them is free."""
    batch, heads = like.shape[:2]
    return like.new_empty_strided((batch, heads, length, size), (length * heads * size, size, heads * size, 1))


def cross_entropy_rows(z: Tensor, target: Tensor, smoothing: float) -> tuple[Tensor, Tensor, Tensor]:
    """Each row's smoothed cross-entropy and negative log-likelihood, and the gradient, which overwrites the logits."""
    z, results = z.contiguous(), z.new_empty(len(z), 2)
    _run("cross_entropy", smoothing, z.shape, results, z, target.long().contiguous())
    return results[:, 0], results[:, 1], z


def kl_rows(y: Tensor, z: Tensor, factor: float) -> tuple[Tensor, Tensor, Tensor]:
    """Each row's factor × KL(softmax(y) ‖ softmax(z)), and its gradients by `y` and by `z`."""
    results = y.new_empty(len(y)), y.new_empty(y.shape), y.new_empty(y.shape)
    _run("divergence", factor, y.shape, *results, y.contiguous(), z.expand_as(y).contiguous())
    return results

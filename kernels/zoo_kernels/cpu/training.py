"""The compiled kernels for training, as functions of float32 tensors. Each uses one core."""

import struct
import threading
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from zoo_kernels.cpu import library
from zoo_kernels.cpu.encoding import GENERAL, SCRATCH_BYTES, SIZES, TENSOR_WORDS, TENSORS
from zoo_kernels.cpu.processor import instruction_set
from zoo_kernels.cpu.tape import check

Words = tuple[int, int, int, int, int]

_LANES = 16
_MOST_KEYS = 128  # The weights are kept for the backward pass. Over more keys PyTorch, which keeps none, does better.


class _Workspace(threading.local):
    @cached_property
    def tensors(self) -> tuple[Tensor, Tensor]:
        """This thread's scratch memory, and the table of tiles: the first two operands of a product."""
        tiles = library.required().tiles(instruction_set(), GENERAL)
        return torch.zeros(SCRATCH_BYTES, dtype=torch.int8, device="cpu"), torch.from_numpy(tiles)


_workspace = _Workspace()


def _run(kernel: str, factor: float, sizes: Sequence[int], *tensors: Tensor | Words | None, second: float = 0) -> None:
    """Call a kernel as `encoding` describes. Tensors of fewer than four axes lack the first ones."""
    words = [*sizes, *(0,) * (TENSORS - SIZES - len(sizes))]
    for tensor in tensors:
        if isinstance(tensor, Tensor):
            words += tensor.data_ptr(), *(0, 0, 0, 0, *tensor.stride())[-4:]
        else:
            words += tensor or (0,) * TENSOR_WORDS
    check(library.required().function(kernel)(struct.pack(f"ff{len(words)}q", factor, second, *words)))


def _rows(x: Tensor | None) -> Words | None:
    """A contiguous tensor as a matrix of all its rows, without the time that making a view takes."""
    return None if x is None else (x.data_ptr(), 0, 0, x.shape[-1], 1)


def _dense_rows(x: Tensor) -> Tensor:
    return x if x.stride(-1) == 1 else x.contiguous()


def product(
    a: Tensor, b: Tensor, initial: Tensor | None, alpha: float, beta: float, out: Tensor, symmetric: bool
) -> Tensor:
    """`zoo_kernels.products.product`, for matrices that are not empty and whose shapes fit."""
    initial = None if initial is None else _dense_rows(initial.expand_as(out))
    sizes = len(a) if a.ndim == 3 else 1, *a.shape[-2:], b.shape[-1], symmetric
    _run("product", alpha, sizes, *_workspace.tensors, out, a, b, initial, second=beta)
    return out


def fits_linear(x: Tensor, weight: Tensor, bias: Tensor | None) -> bool:
    """Whether `Linear` takes these: dense tensors that are not empty, with a bias for each output if there is any."""
    if x.is_nested or not x.layout == weight.layout == torch.strided or not (x.numel() and weight.numel()):
        return False
    shape = weight.shape
    return x.shape[-1:] == shape[1:] and (bias is None or (bias.shape == shape[:1] and bias.dtype == weight.dtype))


class Linear(torch.autograd.Function):
    """x weightᵀ + bias, for contiguous tensors that are not empty and whose shapes fit."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        (outputs, inputs), ctx.shape = weight.shape, x.shape
        out, ctx.sizes = x.new_empty(*ctx.shape[:-1], outputs), (x.numel() // inputs, inputs, outputs)
        ctx.save_for_backward(x if ctx.needs_input_grad[1] else None, weight)
        turned = weight.data_ptr(), 0, 0, 1, inputs
        _run("product", 1, (1, *ctx.sizes), *_workspace.tensors, _rows(out), _rows(x), turned, bias, second=1)
        return out

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        (x, weight), upstream = ctx.saved_tensors, upstream.contiguous()
        if torch.is_grad_enabled():  # An objective may differentiate a gradient.
            rows = upstream.view(-1, len(weight))
            d_weight = None if x is None else rows.T @ x.view(len(rows), -1)
            return upstream @ weight, d_weight, rows.sum(0) if ctx.needs_input_grad[2] else None
        shapes = zip((ctx.shape, weight.shape, weight.shape[:1]), ctx.needs_input_grad, strict=True)
        gradients = tuple(weight.new_empty(shape) if wanted else None for shape, wanted in shapes)
        _run("linear_backward", 0, ctx.sizes, *_workspace.tensors, *map(_rows, (*gradients, upstream, x, weight)))
        return gradients


def fits_attention(query: Tensor, key: Tensor, value: Tensor) -> bool:
    """Whether `Attention` takes these: a few keys, heads of whole vectors, and no axis that has to be broadcast."""
    if query.ndim != 4 or not query.numel() or key.shape != (*query.shape[:2], value.shape[2], query.shape[3]):
        return False
    alike = value.shape[:-1] == key.shape[:-1] and key.dtype == value.dtype == torch.float32
    return alike and 0 < key.shape[2] <= _MOST_KEYS and key.shape[3] % _LANES == value.shape[3] % _LANES == 0


class Attention(torch.autograd.Function):
    """softmax(scale · query keyᵀ + mask) value"""

    @staticmethod
    def forward(ctx: Any, query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, scale: float) -> Tensor:
        (batch, heads, queries, size), (keys, value_size) = query.shape, value.shape[2:]
        ctx.sizes, ctx.scale = (batch, heads, queries, keys, size, value_size), scale
        padded, mask = queries + -queries % _LANES, query.new_zeros(1, 1) if mask is None else mask
        weights, out = query.new_empty(batch, heads, keys, padded), _by_token(query, queries, value_size)
        inputs = query.new_empty(max(size, value_size), padded), *map(_dense_rows, (query, key, value))
        ctx.mask_shape, turned = mask.shape, query.new_zeros(*mask.shape[:-2], keys, padded)
        turned[..., :queries] = torch.atleast_2d(mask).mT
        _run("attend_forward", scale, ctx.sizes, out, weights, *inputs, turned.expand_as(weights))
        ctx.save_for_backward(weights, *inputs)
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        saved = ctx.saved_tensors
        gradients, weights = [_by_token(tensor, *tensor.shape[2:]) for tensor in saved[2:]], saved[0]
        d_scores = torch.empty_like(weights if ctx.needs_input_grad[3] else weights[0, 0])
        _run("attend_backward", ctx.scale, ctx.sizes, *gradients, d_scores, _dense_rows(upstream), *saved)
        d_mask = d_scores[..., : ctx.sizes[2]].mT.sum_to_size(ctx.mask_shape) if ctx.needs_input_grad[3] else None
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

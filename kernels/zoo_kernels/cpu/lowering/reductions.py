"""The operators that work along an axis: sums, softmax, top-k and norms."""

from functools import partial, reduce
from typing import Any

import torch
from torch import Tensor

from zoo_kernels.cpu import calls
from zoo_kernels.cpu.calls import copy, with_dense_rows
from zoo_kernels.cpu.encoding import Operation as Op
from zoo_kernels.cpu.lowering.elementwise import binary, divide, exp, log, multiply, sqrt, subtract, unequal
from zoo_kernels.cpu.lowering.rules import RULES, rule


def _as(x: Tensor, dtype: torch.dtype | None) -> Tensor:
    """x, whose floats are rounded if they are to be added up in an integer `dtype`."""
    return copy(x, dtype) if dtype and x.is_floating_point() and not dtype.is_floating_point else x


def _reduce(operation: Op, x: Tensor, dim: Any = None, keepdim: bool = False, dtype: Any = None) -> Tensor:
    axes = [dim] if isinstance(dim, int) else list(dim or range(x.ndim))
    dtype = dtype or (torch.int64 if operation == Op.ADD and not x.is_floating_point() else x.dtype)
    if not x.ndim:
        return copy(x, dtype)
    x = reduce(lambda x, axis: calls.reduce(operation, x, axis, dtype), axes, _as(x, dtype))
    return x if keepdim else x.squeeze(axes)


total, largest = partial(_reduce, Op.ADD), partial(_reduce, Op.MAXIMUM)


@rule("mean")
def _mean(x: Tensor, dim: Any = None, keepdim: bool = False, dtype: Any = None) -> Tensor:
    summed = total(x, dim, keepdim, dtype)
    return divide(summed, x.numel() / summed.numel())


@rule("linalg_vector_norm")
def _length(x: Tensor, ord: float = 2, dim: Any = None, keepdim: bool = False, dtype: Any = None) -> Tensor:
    if ord != 2:
        raise TypeError
    return sqrt(total(multiply(x, x), dim, keepdim))


@rule("_softmax")
def _softmax(x: Tensor, dim: int, half_to_float: bool) -> Tensor:
    powers = exp(subtract(x, largest(x, dim, True)))
    return multiply(powers, divide(1.0, total(powers, dim, True)))


@rule("_log_softmax")
def _log_softmax(x: Tensor, dim: int, half_to_float: bool) -> Tensor:
    shifted = subtract(x, largest(x, dim, True))
    return subtract(shifted, log(total(exp(shifted), dim, True)))


@rule("cumsum")
def _running_sums(x: Tensor, dim: int, dtype: Any = None) -> Tensor:
    x = _as(x, dtype).movedim(dim, -1)
    out = torch.empty(x.shape, dtype=dtype or (x.dtype if x.is_floating_point() else torch.int64))
    calls.along_rows("accumulate", [out], [x])
    return out.movedim(-1, dim)


@rule("topk")
def _top_k(x: Tensor, k: int, dim: int = -1, largest: bool = True, sorted: bool = True) -> tuple[Tensor, Tensor]:
    if x.dtype != torch.float32 or not 0 < k <= x.shape[dim]:
        raise TypeError
    x = with_dense_rows((x if largest else multiply(x, -1)).movedim(dim, -1))
    best, places = calls.best_k(x.shape[:-1], k)
    calls.along_rows("highest", [best, places], [x], k)
    return (best if largest else multiply(best, -1)).movedim(-1, dim), places.movedim(-1, dim)


def _extreme(largest: bool, x: Tensor, dim: Any = None, keepdim: bool = False) -> Any:
    """`max` or `min`: of two tensors, of a whole one, or along an axis with the places."""
    if not isinstance(dim, int):
        operation = Op.MAXIMUM if largest else Op.MINIMUM
        return _reduce(operation, x) if dim is None else binary(operation, x, dim)
    return tuple(result if keepdim else result.squeeze(dim) for result in _top_k(x, 1, dim, largest))


def _normalize(x: Tensor, shape: list[int], weight: Any, bias: Any, eps: float, centred: bool) -> Tensor:
    to: Any = calls.sink.get()
    if len(shape) != 1 or any(tensor is not None and to.varies(tensor) for tensor in (weight, bias)):
        raise TypeError
    factors = torch.ones(shape) if weight is None else weight, torch.zeros(shape) if bias is None else bias
    out = torch.empty(x.shape, dtype=torch.float32)
    calls.along_rows("normalize", [out], [*map(with_dense_rows, (x, *factors))], calls.float_bits(eps), centred)
    return out


RULES |= {
    "sum": total,
    "amax": largest,
    "amin": partial(_reduce, Op.MINIMUM),
    "any": lambda x, dim=None, keepdim=False: largest(unequal(x, 0), dim, keepdim),
    "all": lambda x, dim=None, keepdim=False: _reduce(Op.MINIMUM, unequal(x, 0), dim, keepdim),
    "max": partial(_extreme, True),
    "min": partial(_extreme, False),
    "argmax": lambda x, dim, keepdim=False: _extreme(True, x, int(dim), keepdim)[1],
    "argmin": lambda x, dim, keepdim=False: _extreme(False, x, int(dim), keepdim)[1],
    "layer_norm": lambda x, shape, weight=None, bias=None, eps=1e-5, _=True: _normalize(
        x, shape, weight, bias, eps, True
    ),
    "rms_norm": lambda x, shape, weight=None, eps=None: _normalize(
        x, shape, weight, None, 2**-23 if eps is None else eps, False
    ),
}

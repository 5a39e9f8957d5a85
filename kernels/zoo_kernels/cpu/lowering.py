"""PyTorch's operators in terms of the CPU kernels. A function here takes the arguments of the operator that it names.

An operator that is not here is split up by PyTorch, if PyTorch can, and otherwise cannot be recorded.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.weak import WeakIdKeyDictionary

from zoo_kernels.cpu import calls
from zoo_kernels.cpu.calls import compute, compute_into, copy, look_up, with_dense_rows
from zoo_kernels.cpu.encoding import Operation as Op
from zoo_kernels.cpu.matrix import Matrix
from zoo_kernels.cpu.tape import Unsupported

VIEWS = {"_unsafe_view", "unsafe_split", "unsafe_chunk", "unsafe_split_with_sizes"}
"""Views that PyTorch does not mark as such."""
OF_SHAPE_ALONE = {"result_type", "new_empty", "new_zeros", "new_ones", "new_full"} | {
    f"{value}_like" for value in ("empty", "zeros", "ones", "full")
}

_RULES: dict[str, Callable[..., Any]] = {}
_matrices: Any = WeakIdKeyDictionary()  # For each weight that is used outside a packed layer.


def lower(name: str, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
    """The result of the operator of this name, after recording its calls, or NotImplemented."""
    name = {"__and__": "bitwise_and", "__or__": "bitwise_or", "__xor__": "bitwise_xor"}.get(name, name)
    try:
        if name in _RULES:
            return _RULES[name](*arguments, **keywords)
        if name.endswith("_") and name[:-1] in _RULES:  # In place.
            return compute_into(arguments[0], Op.COPY, _RULES[name[:-1]](*arguments, **keywords))
    except TypeError as error:
        raise Unsupported(f"this form of aten.{name}") from error
    return NotImplemented


def _rule(*names: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    return lambda function: _RULES.update(dict.fromkeys(names, function)) or function


# Each number by itself


def _tensor(value: Any, dtype: torch.dtype | None = None) -> Tensor:
    return value if isinstance(value, Tensor) else torch.tensor(value, dtype=dtype)


def _binary(operation: Op, a: Any, b: Any, dtype: torch.dtype | None = None) -> Tensor:
    common = torch.result_type(a, b)
    return compute(operation, _tensor(a, common), _tensor(b, common), dtype=dtype or common)


add, subtract, multiply, maximum, minimum = (
    partial(_binary, each) for each in (Op.ADD, Op.SUBTRACT, Op.MULTIPLY, Op.MAXIMUM, Op.MINIMUM)
)
divide = partial(_binary, Op.DIVIDE, dtype=torch.float32)
exp, log, sqrt, tanh, sigmoid, erf = (
    partial(compute, each, dtype=torch.float32) for each in (Op.EXP, Op.LOG, Op.SQRT, Op.TANH, Op.SIGMOID, Op.ERF)
)
equal, unequal, less, at_most = (
    partial(_binary, each, dtype=torch.bool) for each in (Op.EQUAL, Op.UNEQUAL, Op.LESS, Op.AT_MOST)
)


def _scaled(x: Any, alpha: float) -> Any:
    return x if alpha == 1 else multiply(x, alpha) if isinstance(x, Tensor) else x * alpha


def _whole(operation: Op, a: Any, b: Any) -> Tensor:
    if torch.result_type(a, b).is_floating_point:
        raise TypeError
    return _binary(operation, a, b)


@_rule("where")
def where(condition: Tensor, a: Any, b: Any) -> Tensor:
    common = torch.result_type(a, b)
    return compute(Op.WHERE, condition, _tensor(a, common), _tensor(b, common), dtype=common)


@_rule("clamp")
def _clamp(x: Tensor, min: Any = None, max: Any = None) -> Tensor:
    x = x if min is None else maximum(x, min)
    return x if max is None else minimum(x, max)


@_rule("div")
def _divide(a: Any, b: Any, rounding_mode: str | None = None) -> Tensor:
    if rounding_mode == "trunc":
        raise TypeError
    return _whole(Op.DIVIDE, a, b) if rounding_mode else divide(a, b)


@_rule("pow")
def _power(x: Any, exponent: Any) -> Tensor:
    if isinstance(exponent, int | float) and exponent in (1, 2):
        return multiply(multiply(x, x) if exponent == 2 else x, type(exponent)(1))
    if not torch.result_type(x, exponent).is_floating_point:
        raise TypeError
    return _binary(Op.POWER, x, exponent)


@_rule("gelu")
def _gelu(x: Tensor, approximate: str = "none") -> Tensor:
    if approximate == "none":
        return multiply(multiply(x, 0.5), add(erf(multiply(x, 0.5**0.5)), 1))
    slope = 2 * math.sqrt(2 / math.pi)  # (1 + tanh y) / 2 = σ(2y)
    return multiply(x, sigmoid(multiply(x, add(multiply(multiply(x, x), 0.044715 * slope), slope))))


@_rule("glu")
def _glu(x: Tensor, dim: int = -1) -> Tensor:
    value, gate = x.chunk(2, dim)
    return multiply(value, sigmoid(gate))


_RULES |= {
    "add": lambda a, b, alpha=1: add(a, _scaled(b, alpha)),
    "sub": lambda a, b, alpha=1: subtract(a, _scaled(b, alpha)),
    "rsub": lambda a, b, alpha=1: subtract(b, _scaled(a, alpha)),
    "mul": multiply,
    "neg": lambda x: multiply(x, -1),
    "abs": lambda x: maximum(x, multiply(x, -1)),
    "reciprocal": lambda x: divide(1.0, x),
    "floor_divide": partial(_whole, Op.DIVIDE),
    "remainder": lambda a, b: subtract(a, multiply(_whole(Op.DIVIDE, a, b), b)),
    "addcmul": lambda x, a, b, value=1: add(x, _scaled(multiply(a, b), value)),
    "lerp": lambda a, b, weight: add(a, multiply(subtract(b, a), weight)),
    "maximum": maximum,
    "minimum": minimum,
    "clamp_min": maximum,
    "clamp_max": minimum,
    "relu": lambda x: maximum(x, 0),
    "leaky_relu": lambda x, negative_slope=0.01: where(less(x, 0), multiply(x, negative_slope), x),
    "silu": lambda x: multiply(x, sigmoid(x)),
    "exp": exp,
    "log": log,
    "sqrt": sqrt,
    "rsqrt": lambda x: divide(1.0, sqrt(x)),
    "tanh": tanh,
    "sigmoid": sigmoid,
    "erf": erf,
    **{each.name.lower(): partial(compute, each, dtype=torch.float32) for each in (Op.LOG1P, Op.SIN, Op.COS)},
    "eq": equal,
    "ne": unequal,
    "lt": less,
    "le": at_most,
    "gt": lambda a, b: less(b, a),
    "ge": lambda a, b: at_most(b, a),
    "isneginf": lambda x: equal(x, -math.inf),
    "logical_not": lambda x: equal(x, 0),
    "logical_and": lambda a, b: _whole(Op.AND, unequal(a, 0), unequal(b, 0)),
    "logical_or": lambda a, b: _whole(Op.OR, unequal(a, 0), unequal(b, 0)),
    "bitwise_not": lambda x: _whole(Op.XOR, x, True if x.dtype == torch.bool else -1),
    **{f"bitwise_{each.name.lower()}": partial(_whole, each) for each in (Op.AND, Op.OR, Op.XOR)},
    "__lshift__": partial(_whole, Op.SHIFT_LEFT),
    "__rshift__": partial(_whole, Op.SHIFT_RIGHT),
    "masked_fill": lambda x, mask, value: compute(Op.WHERE, mask, _tensor(value, x.dtype), x, dtype=x.dtype),
    "clone": lambda x, memory_format=None: copy(x),
    "_to_copy": lambda x, dtype=None, **_: copy(x, dtype),
    "copy_": lambda x, other, non_blocking=False: compute_into(x, Op.COPY, other),
    "fill_": lambda x, value: compute_into(x, Op.COPY, _tensor(value, x.dtype)),
    "zero_": lambda x: compute_into(x, Op.COPY, _tensor(0, x.dtype)),
}


# Along an axis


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


@_rule("mean")
def _mean(x: Tensor, dim: Any = None, keepdim: bool = False, dtype: Any = None) -> Tensor:
    summed = total(x, dim, keepdim, dtype)
    return divide(summed, x.numel() / summed.numel())


@_rule("linalg_vector_norm")
def _length(x: Tensor, ord: float = 2, dim: Any = None, keepdim: bool = False, dtype: Any = None) -> Tensor:
    if ord != 2:
        raise TypeError
    return sqrt(total(multiply(x, x), dim, keepdim))


@_rule("_softmax")
def _softmax(x: Tensor, dim: int, half_to_float: bool) -> Tensor:
    powers = exp(subtract(x, largest(x, dim, True)))
    return multiply(powers, divide(1.0, total(powers, dim, True)))


@_rule("_log_softmax")
def _log_softmax(x: Tensor, dim: int, half_to_float: bool) -> Tensor:
    shifted = subtract(x, largest(x, dim, True))
    return subtract(shifted, log(total(exp(shifted), dim, True)))


@_rule("cumsum")
def _running_sums(x: Tensor, dim: int, dtype: Any = None) -> Tensor:
    x = _as(x, dtype).movedim(dim, -1)
    out = torch.empty(x.shape, dtype=dtype or (x.dtype if x.is_floating_point() else torch.int64))
    calls.along_rows("accumulate", [out], [x])
    return out.movedim(-1, dim)


@_rule("topk")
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
        return _reduce(operation, x) if dim is None else _binary(operation, x, dim)
    return tuple(each if keepdim else each.squeeze(dim) for each in _top_k(x, 1, dim, largest))


def _normalize(x: Tensor, shape: list[int], weight: Any, bias: Any, eps: float, centred: bool) -> Tensor:
    to: Any = calls.sink.get()
    if len(shape) != 1 or any(each is not None and to.varies(each) for each in (weight, bias)):
        raise TypeError
    factors = torch.ones(shape) if weight is None else weight, torch.zeros(shape) if bias is None else bias
    out = torch.empty(x.shape, dtype=torch.float32)
    calls.along_rows("normalize", [out], [*map(with_dense_rows, (x, *factors))], calls.float_bits(eps), centred)
    return out


_RULES |= {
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


# Moving numbers


@_rule("cat")
def _join(parts: list[Tensor], dim: int = 0) -> Tensor:
    dtype = reduce(torch.promote_types, [part.dtype for part in parts])
    parts = [part for part in parts if part.numel()] or parts
    shape, sizes = list(parts[0].shape), [part.shape[dim] for part in parts]
    shape[dim] = sum(sizes)
    out, to = torch.empty(shape, dtype=dtype), calls.sink.get()
    to.written(out, [to.read(part, indexed=True) for part in parts])
    for place, part in zip(out.split(sizes, dim), parts, strict=True):
        compute_into(place, Op.COPY, part)
    return out


@_rule("constant_pad_nd")
def _pad(x: Tensor, pad: list[int], value: float = 0) -> Tensor:
    for axis, sides in enumerate(zip(pad[::2], pad[1::2], strict=True), 1):
        if any(sides):
            x = x.narrow(-axis, max(-sides[0], 0), x.shape[-axis] + min(sides[0], 0) + min(sides[1], 0))
            edges = [_tensor(value, x.dtype).expand_as(x.narrow(-axis, 0, 1)).movedim(-axis, 0) for _ in sides]
            before, after = (
                e.expand(max(n, 0), *e.shape[1:]).movedim(0, -axis) for e, n in zip(edges, sides, strict=True)
            )
            x = _join([before, x, after], -axis)
    return x if any(pad) else copy(x)


@_rule("gather")
def _gather(x: Tensor, dim: int, index: Tensor, sparse_grad: bool = False) -> Tensor:
    return look_up(torch.empty(index.shape, dtype=x.dtype), x, dim, index)


@_rule("take_along_dim")
def _take_along(x: Tensor, index: Tensor, dim: int) -> Tensor:
    shape = np.broadcast_shapes(x.narrow(dim, 0, 1).shape, index.shape)
    return _gather(x, dim, index.expand(shape))


@_rule("index")
def _index(x: Tensor, indices: list[Tensor | None]) -> Tensor:
    given = {axis: index for axis, index in enumerate(indices) if index is not None}
    if any(index.dtype == torch.bool for index in given.values()):
        raise Unsupported("indexing with a mask")
    first = min(given) if max(given) - min(given) < len(given) else 0  # Where the indices' axes go in the result.
    inner = np.broadcast_shapes(*(index.shape for index in given.values())) or (1,)
    rest = [(x.shape[axis], x.stride(axis)) for axis in range(x.ndim) if axis not in given]
    real = {axis: index for axis, index in given.items() if x.shape[axis] > 1} or dict([*given.items()][:1])
    [(axis, index), *others] = real.items()
    span = x.shape[axis], x.stride(axis)
    if others:  # Several indices become one into the storage.
        wrapped = {n: where(less(each, 0), add(each, x.shape[n]), each) for n, each in real.items()}
        index = reduce(add, [multiply(each, x.stride(n)) for n, each in wrapped.items()])
        span = 1 + sum((x.shape[n] - 1) * x.stride(n) for n in real), 1
    sizes, strides = zip(*rest[:first], span, *[(1, 0)] * (len(inner) - 1), *rest[first:], strict=True)
    shape = [*sizes[:first], *inner, *sizes[first + len(inner) :]]
    index = index.expand(inner)[(..., *[None] * (len(rest) - first))]
    out = look_up(torch.empty(shape, dtype=x.dtype), x.as_strided(sizes, strides), first, index)
    return out if any(each.ndim for each in given.values()) else out.squeeze(first)


@_rule("scatter_")
def _scatter(x: Tensor, dim: int, index: Tensor, source: Any) -> Tensor:
    source = _tensor(source, x.dtype)
    source = source[tuple(map(slice, index.shape))] if source.ndim else source.expand(index.shape)
    return look_up(source, x, dim, index, writing=True)


@_rule("index_copy_")
def _index_copy(x: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    return look_up(source, x, dim, index[(..., *[None] * (x.ndim - 1 - dim % x.ndim))], writing=True)


_MOVING: dict[str, Callable[..., Any]] = {
    "stack": lambda parts, dim=0: _join([part.unsqueeze(dim) for part in parts], dim),
    "embedding": lambda weight, tokens, *_: _index(weight, [tokens]),
    "index_select": lambda x, dim, index: _index(x, [*[None] * (dim % x.ndim), index.view(-1)]),
    "scatter": lambda x, *rest: _scatter(copy(x), *rest),
    "index_copy": lambda x, *rest: _index_copy(copy(x), *rest),
}
_RULES |= _MOVING


# Products


@_rule("linear")
def _linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """A product with weights that are not those of a packed layer. They are packed now, in float32."""
    to: Any = calls.sink.get()
    if to.varies(weight) or weight.ndim != 2:
        raise Unsupported("a matrix product of two activations, outside zoo_kernels.attention")
    if not weight.is_floating_point():
        raise TypeError
    to.read(weight)  # From here on, a change in place must not pass unseen.
    owner = weight if weight._base is None else weight._base
    known, key = _matrices.setdefault(owner, {}), (weight.data_ptr(), weight.shape, weight.stride())
    if key not in known:
        known[key] = Matrix(weight, None, "float32")
    product = known[key].multiply(x)
    return product if bias is None else add(product, bias)


@_rule("matmul", "mm")
def _product(x: Tensor, other: Tensor) -> Tensor:
    return total(multiply(x, other), -1) if other.ndim == 1 else _linear(x, other.mT)


@_rule("lstm")
def _lstm(x: Tensor, first: list[Tensor], weights: list[Tensor], *settings: Any) -> tuple[Tensor, Tensor, Tensor]:
    """One layer in one direction, with the batch first, unrolled."""
    biased, layers, _, _, both_ways, batch_first = settings
    if (biased, layers, both_ways, batch_first, len(weights)) != (True, 1, False, True, 4):
        raise TypeError
    (h, c), states = (each[0] for each in first), []
    for gates in _linear(x, weights[0], weights[2] + weights[3]).unbind(1):
        write, forget, candidate, read = add(gates, _linear(h, weights[1])).chunk(4, -1)
        c = add(multiply(sigmoid(forget), c), multiply(sigmoid(write), tanh(candidate)))
        h = multiply(sigmoid(read), tanh(c))
        states.append(h[:, None])
    return _join(states, 1), h[None], c[None]

"""The operators that take each number by itself: arithmetic, activations, comparisons and copies."""

import math
from functools import partial
from typing import Any

import torch
from torch import Tensor

from zoo_kernels.cpu.calls import compute, compute_into, copy
from zoo_kernels.cpu.encoding import Operation as Op
from zoo_kernels.cpu.lowering.rules import RULES, rule


def as_tensor(value: Any, dtype: torch.dtype | None = None) -> Tensor:
    return value if isinstance(value, Tensor) else torch.tensor(value, dtype=dtype)


def binary(operation: Op, a: Any, b: Any, dtype: torch.dtype | None = None) -> Tensor:
    common = torch.result_type(a, b)
    return compute(operation, as_tensor(a, common), as_tensor(b, common), dtype=dtype or common)


add, subtract, multiply, maximum, minimum = (
    partial(binary, operation) for operation in (Op.ADD, Op.SUBTRACT, Op.MULTIPLY, Op.MAXIMUM, Op.MINIMUM)
)
divide = partial(binary, Op.DIVIDE, dtype=torch.float32)
exp, log, sqrt, tanh, sigmoid, erf = (
    partial(compute, operation, dtype=torch.float32)
    for operation in (Op.EXP, Op.LOG, Op.SQRT, Op.TANH, Op.SIGMOID, Op.ERF)
)
equal, unequal, less, at_most = (
    partial(binary, operation, dtype=torch.bool) for operation in (Op.EQUAL, Op.UNEQUAL, Op.LESS, Op.AT_MOST)
)


def _scaled(x: Any, alpha: float) -> Any:
    return x if alpha == 1 else multiply(x, alpha) if isinstance(x, Tensor) else x * alpha


def _whole(operation: Op, a: Any, b: Any) -> Tensor:
    if torch.result_type(a, b).is_floating_point:
        raise TypeError
    return binary(operation, a, b)


@rule("where")
def where(condition: Tensor, a: Any, b: Any) -> Tensor:
    common = torch.result_type(a, b)
    return compute(Op.WHERE, condition, as_tensor(a, common), as_tensor(b, common), dtype=common)


@rule("clamp")
def _clamp(x: Tensor, min: Any = None, max: Any = None) -> Tensor:
    x = x if min is None else maximum(x, min)
    return x if max is None else minimum(x, max)


@rule("div")
def _divide(a: Any, b: Any, rounding_mode: str | None = None) -> Tensor:
    if rounding_mode == "trunc":
        raise TypeError
    return _whole(Op.DIVIDE, a, b) if rounding_mode else divide(a, b)


@rule("pow")
def _power(x: Any, exponent: Any) -> Tensor:
    if isinstance(exponent, int | float) and exponent in (1, 2):
        return multiply(multiply(x, x) if exponent == 2 else x, type(exponent)(1))
    if not torch.result_type(x, exponent).is_floating_point:
        raise TypeError
    return binary(Op.POWER, x, exponent)


@rule("gelu")
def _gelu(x: Tensor, approximate: str = "none") -> Tensor:
    if approximate == "none":
        return compute(Op.GELU, x, dtype=torch.float32)
    slope = 2 * math.sqrt(2 / math.pi)  # (1 + tanh y) / 2 = σ(2y)
    return multiply(x, sigmoid(multiply(x, add(multiply(multiply(x, x), 0.044715 * slope), slope))))


@rule("glu")
def _glu(x: Tensor, dim: int = -1) -> Tensor:
    value, gate = x.chunk(2, dim)
    return multiply(value, sigmoid(gate))


RULES |= {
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
    **{
        operation.name.lower(): partial(compute, operation, dtype=torch.float32)
        for operation in (Op.LOG1P, Op.SIN, Op.COS)
    },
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
    **{f"bitwise_{operation.name.lower()}": partial(_whole, operation) for operation in (Op.AND, Op.OR, Op.XOR)},
    "__lshift__": partial(_whole, Op.SHIFT_LEFT),
    "__rshift__": partial(_whole, Op.SHIFT_RIGHT),
    "masked_fill": lambda x, mask, value: compute(Op.WHERE, mask, as_tensor(value, x.dtype), x, dtype=x.dtype),
    "clone": lambda x, memory_format=None: copy(x),
    "_to_copy": lambda x, dtype=None, **_: copy(x, dtype),
    "copy_": lambda x, other, non_blocking=False: compute_into(x, Op.COPY, other),
    "fill_": lambda x, value: compute_into(x, Op.COPY, as_tensor(value, x.dtype)),
    "zero_": lambda x: compute_into(x, Op.COPY, as_tensor(0, x.dtype)),
}

"""Sixteen numbers at a time, for Numba, whose own loops are too short here to be vectorized.

A vector has arithmetic and comparisons, also with a scalar. LLVM spreads it over one, two or four registers, so every
processor adds in the same order. A `count` says how many lanes are real, and may be more than there are.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, njit, types
from numba.extending import lower_builtin, models, register_model, type_callable

from zoo_kernels.cpu import tiles
from zoo_kernels.cpu.tiles import I32, I64

LANES = 16

_OPTIONS: Any = {"_nrt": False, "error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
intrinsic: Any = extending.intrinsic
function: Any = njit(**_OPTIONS)
inlined: Any = njit(forceinline=True, **_OPTIONS)


def inlined_as(signature: str) -> Any:
    """`inlined`, compiled once. Without a signature, Numba compiles a function again for each constant it is given."""
    return njit(signature, forceinline=True, **_OPTIONS)


class Vector(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Vector({dtype})")


@register_model(Vector)
class _InRegisters(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        super().__init__(manager, kind, ir.VectorType(manager[kind.dtype].get_value_type(), LANES))


def _spread(context: Any, builder: Any, signature: Any, values: Any, dtype: Any) -> list[Any]:
    """The arguments, with each scalar cast to `dtype` and put into every lane."""
    return [
        value if isinstance(kind, Vector) else tiles.splat(builder, context.cast(builder, value, kind, dtype), LANES)
        for kind, value in zip(signature.args, values, strict=True)
    ]


def _first_vector(*kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, Vector)), None)


def _define(function: Any, on_floats: str | None, on_integers: str, comparison: str | None = None) -> None:
    """Give vectors an operator. The two names are those of the builder's methods."""

    @type_callable(function)
    def typing(_: Any) -> Any:
        return lambda a, b: (vector := _first_vector(a, b)) and (Vector(types.boolean) if comparison else vector)

    @lower_builtin(function, Vector, Vector)
    @lower_builtin(function, Vector, types.Number)
    @lower_builtin(function, types.Number, Vector)
    def lowering(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        dtype = _first_vector(*signature.args).dtype
        method = getattr(builder, on_floats if on_floats and dtype == types.float32 else on_integers)
        return method(*filter(None, [comparison]), *_spread(context, builder, signature, values, dtype))


for _name, _methods in {
    "add": ("fadd", "add"),
    "sub": ("fsub", "sub"),
    "mul": ("fmul", "mul"),
    "truediv": ("fdiv", "sdiv"),  # Integers round towards zero.
    "and": (None, "and_"),
    "or": (None, "or_"),
    "xor": (None, "xor"),
    "lshift": (None, "shl"),
    "rshift": (None, "ashr"),
}.items():
    for _form in (f"__{_name}__", f"__i{_name}__"):
        _define(getattr(operator, _form), *_methods)
for _name, _sign in {"lt": "<", "le": "<=", "gt": ">", "eq": "==", "ne": "!="}.items():
    _define(getattr(operator, _name), "fcmp_unordered" if _name == "ne" else "fcmp_ordered", "icmp_signed", _sign)


def _lanewise(symbol: str) -> Callable[[Any, Any, Any, Any], Any]:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        values = _spread(context, builder, signature, values, types.float32)
        return tiles.intrinsic(builder, f"llvm.{symbol}.v{LANES}f32", values[0].type, *values)

    return generate


def _unary(symbol: str) -> Any:
    return intrinsic(lambda _, x: (x(x), _lanewise(symbol)))


sqrt, sin, cos, absolute = map(_unary, ("sqrt", "sin", "cos", "fabs"))
power: Any = intrinsic(lambda _, x, y: (x(x, y), _lanewise("pow")))
fma: Any = intrinsic(lambda _, a, b, c: (Vector(types.float32)(a, b, c), _lanewise("fmuladd")))
"""a · b + c"""


@intrinsic
def splat(_: Any, dtype: Any, value: Any) -> Any:
    """A vector with the value in every lane."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return tiles.splat(builder, context.cast(builder, values[1], value, dtype.dtype), LANES)

    return Vector(dtype.dtype)(dtype, value), generate


@intrinsic
def where(_: Any, mask: Any, a: Any, b: Any) -> Any:
    """The lanes of a where the mask is true, and of b elsewhere. One of the two may be a scalar."""
    vector = _first_vector(a, b)
    return vector(mask, a, b), lambda c, builder, s, v: builder.select(*_spread(c, builder, s, v, vector.dtype))


@intrinsic
def real(_: Any, count: Any) -> Any:
    """A mask of the first `count` lanes."""
    return Vector(types.boolean)(types.int64), lambda c, builder, s, v: tiles.first_lanes(builder, v[0], LANES)


@intrinsic
def bits(_: Any, mask: Any) -> Any:
    """A mask as an integer, with the first lane in the lowest bit."""
    return types.int64(mask), lambda c, builder, s, v: builder.zext(builder.bitcast(v[0], ir.IntType(LANES)), I64)


@intrinsic
def lowest_bit(_: Any, integer: Any) -> Any:
    """The place of an integer's lowest bit that is set."""
    return integer(integer), lambda c, builder, s, v: builder.cttz(v[0], ir.IntType(1)(1))


@intrinsic
def convert(_: Any, dtype: Any, vector: Any) -> Any:
    """The same numbers in another type. Floats are rounded towards zero."""
    old, new = vector.dtype, dtype.dtype

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        signed = getattr(old, "signed", False)
        if old == new:
            return values[1]
        if types.float32 in (old, new):
            method = builder.fptosi if old == types.float32 else builder.sitofp if signed else builder.uitofp
        else:
            narrower = new.bitwidth < getattr(old, "bitwidth", 1)
            method = builder.trunc if narrower else builder.sext if signed else builder.zext
        return method(values[1], context.get_value_type(Vector(new)))

    return Vector(new)(dtype, vector), generate


@intrinsic
def reinterpret(_: Any, dtype: Any, value: Any) -> Any:
    """The bits of a vector or a scalar, as another type of the same size."""
    result = Vector(dtype.dtype) if isinstance(value, Vector) else dtype.dtype
    return result(dtype, value), lambda context, builder, s, v: builder.bitcast(v[1], context.get_value_type(result))


@intrinsic
def with_lane(_: Any, vector: Any, lane: Any, value: Any) -> Any:
    """The vector with one lane replaced."""
    return vector(vector, types.int64, vector.dtype), lambda c, builder, s, v: builder.insert_element(v[0], v[2], v[1])


@intrinsic
def lane_of(_: Any, vector: Any, lane: Any) -> Any:
    """The number in one lane."""
    return vector.dtype(vector, types.int64), lambda c, builder, s, v: builder.extract_element(*v)


def _across(combine: Callable[[Any, bool, Any, Any], Any]) -> Any:
    """A function from a vector to a scalar, which combines the vector's halves until one lane is left."""

    def typing(_: Any, vector: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            [value] = values
            while half := value.type.count // 2:
                orders = (ir.VectorType(I32, half)(list(range(first, first + half))) for first in (0, half))
                halves = (builder.shuffle_vector(value, value, order) for order in orders)
                value = combine(builder, vector.dtype == types.float32, *halves)
            return builder.extract_element(value, I32(0))

        return vector.dtype(vector), generate

    return intrinsic(typing)


def _pick(sign: str) -> Callable[[Any, bool, Any, Any], Any]:
    return lambda build, floats, a, b: build.select(
        (build.fcmp_ordered if floats else build.icmp_signed)(sign, a, b), a, b
    )


total = _across(lambda builder, floats, a, b: builder.fadd(a, b) if floats else builder.add(a, b))
largest, smallest = _across(_pick(">")), _across(_pick("<"))


@intrinsic
def store_totals(_: Any, address: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """Write the sums of four float32 vectors side by side, in far fewer steps than four times `total` takes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        def add(x: Any, y: Any, lanes: list[int], apart: int) -> Any:
            orders = (ir.VectorType(I32, len(lanes))([lane + shift for lane in lanes]) for shift in (0, apart))
            return builder.fadd(*(builder.shuffle_vector(x, y, order) for order in orders))

        a, b, c, d = (add(vector, vector, list(range(8)), 8) for vector in values[1:])
        mixed = [0, 8, 1, 9, 4, 12, 5, 13]  # Each half of a register is shuffled by itself, which is cheapest.
        sums = add(add(a, b, mixed, 2), add(c, d, mixed, 2), [0, 1, 8, 9, 4, 5, 12, 13], 2)
        tiles.store(builder, values[0], add(sums, sums, list(range(4)), 4), I64(4))

    return types.none(types.int64, a, b, c, d), generate


@intrinsic
def transpose(_: Any, to: Any, to_stride: Any, of: Any, stride: Any, count: Any) -> Any:
    """Write the eight columns of 8 × 8 floats as rows. Past `count` rows, the last one is read again."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        to, to_stride, of, stride, count = values
        eight, last = ir.VectorType(tiles.F32, 8).as_pointer(), builder.sub(count, I64(1))
        numbers = [builder.select(builder.icmp_signed("<", I64(n), count), I64(n), last) for n in range(8)]
        rows = [
            builder.load(builder.inttoptr(builder.add(of, builder.mul(stride, n)), eight), align=1) for n in numbers
        ]
        for apart, low, shift in (  # Pairs of rows trade single numbers, then pairs of numbers, then halves.
            (1, [0, 8, 1, 9, 4, 12, 5, 13], 2),
            (2, [0, 1, 8, 9, 4, 5, 12, 13], 2),
            (4, [0, 1, 2, 3, 8, 9, 10, 11], 4),
        ):
            orders = [ir.VectorType(I32, 8)([lane + more for lane in low]) for more in (0, shift)]
            rows = [builder.shuffle_vector(rows[n & ~apart], rows[n | apart], orders[n & apart > 0]) for n in range(8)]
        for n, row in zip((0, 2, 1, 3, 4, 6, 5, 7), rows, strict=True):
            builder.store(row, builder.inttoptr(builder.add(to, builder.mul(to_stride, I64(n))), eight), align=1)

    return types.none(*[types.int64] * 5), generate


@intrinsic
def load(_: Any, dtype: Any, address: Any, count: Any) -> Any:
    """`count` numbers that lie side by side, and zeros in the other lanes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return tiles.load(builder, context.get_value_type(signature.return_type), *values[1:])

    return Vector(dtype.dtype)(dtype, types.int64, types.int64), generate


@intrinsic
def store(_: Any, address: Any, vector: Any, count: Any) -> Any:
    """Write the first `count` lanes side by side."""
    return types.none(types.int64, vector, types.int64), lambda c, builder, s, v: tiles.store(builder, *v)


@intrinsic
def prefetch(_: Any, address: Any) -> Any:
    """Start to bring an address into the cache."""
    return types.none(types.int64), lambda c, builder, s, v: tiles.prefetch(builder, v[0])


@intrinsic
def pointer(_: Any, dtype: Any, address: Any) -> Any:
    """The address as something to index."""
    result = types.CPointer(dtype.dtype)
    return result(dtype, types.int64), lambda c, builder, s, v: builder.inttoptr(v[1], c.get_value_type(result))


@intrinsic
def acquire(_: Any, words: Any, index: Any) -> Any:
    """Read a word that another thread has written with `release`. All that it wrote before can then be read too."""
    return types.int64(words, types.int64), lambda c, b, s, v: b.load_atomic(b.gep(v[0], v[1:]), "acquire", 8)


@intrinsic
def release(_: Any, words: Any, index: Any, value: Any) -> Any:
    """Write a word for another thread to `acquire`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store_atomic(values[2], builder.gep(values[0], [values[1]]), "release", 8)

    return types.none(words, types.int64, types.int64), generate


@intrinsic
def pause(_: Any) -> Any:
    """Rest for some tens of cycles, in a loop that waits for another thread."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        if builder.module.triple.startswith("x86"):
            tiles.intrinsic(builder, "llvm.x86.sse2.pause", ir.VoidType())
        elif builder.module.triple.startswith(("aarch64", "arm64")):
            tiles.intrinsic(builder, "llvm.aarch64.isb", ir.VoidType(), I32(15))

    return types.none(), generate


@intrinsic
def move(_: Any, to: Any, of: Any, size: Any) -> Any:
    """Copy `size` bytes from the address `of`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointers = [builder.inttoptr(address, tiles.I8.as_pointer()) for address in values[:2]]
        tiles.intrinsic(builder, "llvm.memmove.p0.p0.i64", ir.VoidType(), *pointers, values[2], ir.IntType(1)(0))

    return types.none(types.int64, types.int64, types.int64), generate


@intrinsic
def invoke(_: Any, address: Any, arguments: Any) -> Any:
    """Call the machine code at an address with a tuple of integers, and return its result."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        callee = builder.inttoptr(values[0], ir.FunctionType(I64, [I64] * len(arguments)).as_pointer())
        return builder.call(callee, [builder.extract_value(values[1], n) for n in range(len(arguments))])

    return types.int64(types.int64, types.UniTuple(types.int64, len(arguments))), generate

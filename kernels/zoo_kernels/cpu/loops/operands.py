"""Finding a call's operands, and reading and writing them whatever their kind of number."""

from typing import Any

from numba import float32, int8, int32, int64, uint8, uint16

from zoo_kernels.cpu.encoding import (
    ADDRESS,
    BOOL,
    FACTORS,
    FLOAT32,
    INT8,
    INT32,
    INT64,
    KIND,
    OPERAND_WORDS,
    OPERANDS,
    SHAPE,
    STRIDES,
    TENSOR_WORDS,
    TENSORS,
)
from zoo_kernels.cpu.loops.vectors import (
    LANES,
    convert,
    inlined,
    inlined_as,
    lane_of,
    load,
    pointer,
    reinterpret,
    splat,
    store,
    with_lane,
)

Index = tuple[int, int, int, int]
Matrix = tuple[int, int, int]
"""An address, the bytes from a row to the next, and the bytes from a column to the next."""
FIRST = (0, 0, 0, 0)
ROW = 4
"""The axis along a row."""


@inlined
def rows_of(call: Any) -> int:
    """How many rows the call has."""
    return call[SHAPE] * call[SHAPE + 1] * call[SHAPE + 2] * call[SHAPE + 3]


@inlined
def following(call: Any, index: Index) -> Index:
    """The index of the next row."""
    i, j, k, m = index
    if m + 1 < call[SHAPE + 3]:
        return i, j, k, m + 1
    if k + 1 < call[SHAPE + 2]:
        return i, j, k + 1, 0
    return (i, j + 1, 0, 0) if j + 1 < call[SHAPE + 1] else (i + 1, 0, 0, 0)


@inlined_as("int64(CPointer(int64), int64, UniTuple(int64, 4))")
def at(call: Any, operand: int, index: Index) -> int:
    """The address of one of an operand's rows."""
    first = OPERANDS + operand * OPERAND_WORDS
    address = call[first + ADDRESS]
    for axis in range(ROW):
        address += index[axis] * call[first + STRIDES + axis]
    return address


@inlined_as("int64(CPointer(int64), int64, int64)")
def stride(call: Any, operand: int, axis: int) -> int:
    """The bytes between an operand's neighbours along an axis."""
    return call[OPERANDS + operand * OPERAND_WORDS + STRIDES + axis]


@inlined_as("int64(CPointer(int64), int64)")
def kind_of(call: Any, operand: int) -> int:
    """An operand's kind of number, such as FLOAT32."""
    return call[OPERANDS + operand * OPERAND_WORDS + KIND]


@inlined
def read(dtype: Any, kind: int, address: int) -> Any:
    """One number, as `dtype`."""
    if kind == INT64:
        return dtype(pointer(int64, address)[0])
    if kind == FLOAT32:
        return dtype(pointer(float32, address)[0])
    if kind in (BOOL, INT8):
        return dtype(pointer(int8, address)[0])
    if kind == INT32:
        return dtype(pointer(int32, address)[0])
    return dtype(reinterpret(float32, int32(pointer(uint16, address)[0] << 16)))


@inlined
def write(kind: int, address: int, value: Any) -> None:
    """Store one number as a float32, a bool or an integer of 32 or 64 bits."""
    if kind == INT64:
        pointer(int64, address)[0] = value
    elif kind == FLOAT32:
        pointer(float32, address)[0] = value
    elif kind == BOOL:
        pointer(uint8, address)[0] = value != 0
    else:
        pointer(int32, address)[0] = value


@inlined
def fetch(dtype: Any, native: int, kind: int, address: int, step: int, count: int) -> Any:
    """`count` numbers that are `step` bytes apart, as a vector of `dtype`, whose kind is `native`."""
    if kind == native and step == (4 if native == FLOAT32 else 8):
        return load(dtype, address, count)
    if kind == BOOL and step == 1 and count >= LANES:
        return convert(dtype, load(uint8, address, LANES))
    vector = splat(dtype, read(dtype, kind, address))
    for lane in range(1, min(count, LANES) if step else 0):
        vector = with_lane(vector, lane, read(dtype, kind, address + lane * step))
    return vector


@inlined
def deposit(native: int, kind: int, address: int, step: int, vector: Any, count: int) -> None:
    """The reverse of `fetch`."""
    if kind == native and step == (4 if native == FLOAT32 else 8):
        store(address, vector, count)
    elif kind == BOOL and step == 1 and count >= LANES:
        store(address, convert(uint8, vector != 0), LANES)
    else:
        for lane in range(min(count, LANES)):
            write(kind, address + lane * step, lane_of(vector, lane))


@inlined_as("UniTuple(int64, 3)(CPointer(int64), int64, int64, int64)")
def matrix(call: Any, tensor: int, i: int, j: int) -> Matrix:
    """`tensor[i, j]`, of one of the tensors in a call of training."""
    first = TENSORS + tensor * TENSOR_WORDS
    return call[first] + 4 * (i * call[first + 1] + j * call[first + 2]), 4 * call[first + 3], 4 * call[first + 4]


@inlined
def factor_of(call: Any) -> float:
    """The first float in a call of training."""
    return reinterpret(float32, int32(call[FACTORS]))


@inlined
def transposed(of: Matrix) -> Matrix:
    """The same numbers, with rows for columns."""
    return of[0], of[2], of[1]

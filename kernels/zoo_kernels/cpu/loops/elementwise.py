"""Operations on each number of a tensor, and reductions of its rows. Operand 0 is the result."""

from typing import Any

from numba import float32, float64, int64

from zoo_kernels.cpu.encoding import FLOAT32, INT64, PARAMETERS, SHAPE, Operation
from zoo_kernels.cpu.loops import maths, vectors
from zoo_kernels.cpu.loops.maths import maximum, minimum
from zoo_kernels.cpu.loops.operands import (
    FIRST,
    ROW,
    at,
    deposit,
    fetch,
    following,
    kind_of,
    read,
    rows_of,
    stride,
    write,
)
from zoo_kernels.cpu.loops.vectors import (
    LANES,
    convert,
    inlined,
    largest,
    load,
    pointer,
    real,
    smallest,
    splat,
    store,
    total,
    where,
)

_ADD, _MULTIPLY, _COPY, _GELU = map(int, (Operation.ADD, Operation.MULTIPLY, Operation.COPY, Operation.GELU))


@inlined
def _of_floats(operation: int, a: Any, b: Any) -> Any:
    if operation == Operation.DIVIDE:
        return a / b
    if operation == Operation.GELU:
        return maths.gelu(a)
    if operation == Operation.EXP:
        return maths.exp(a)
    if operation == Operation.LOG:
        return maths.log(a)
    if operation == Operation.LOG1P:
        return maths.log1p(a)
    if operation == Operation.SQRT:
        return vectors.sqrt(a)
    if operation == Operation.POWER:
        return vectors.power(a, b)
    if operation == Operation.SIN:
        return vectors.sin(a)
    if operation == Operation.COS:
        return vectors.cos(a)
    if operation == Operation.TANH:
        return maths.tanh(a)
    return maths.sigmoid(a) if operation == Operation.SIGMOID else maths.erf(a)


@inlined
def _of_integers(operation: int, a: Any, b: Any) -> Any:
    if operation == Operation.AND:
        return a & b
    if operation == Operation.OR:
        return a | b
    if operation == Operation.XOR:
        return a ^ b
    if operation == Operation.SHIFT_LEFT:
        return a << (b & 63)
    if operation == Operation.SHIFT_RIGHT:
        return a >> (b & 63)
    divisor = where((b == 0) | (b == -1), 1, b)  # The processor would stop the program for either.
    quotient = a / divisor
    return where(b == -1, 0 - a, where((quotient * divisor != a) & ((a ^ b) < 0), quotient - 1, quotient))


def _mapping(dtype: Any, native: int, special: Any) -> Any:
    """The elementwise kernel for a type, whose kind is `native`. `special` has the operations of that type alone."""
    size = dtype.bitwidth // 8

    @inlined
    def apply(operation: int, a: Any, b: Any, c: Any) -> Any:
        if operation == Operation.COPY:
            return a
        if operation == Operation.ADD:
            return a + b
        if operation == Operation.SUBTRACT:
            return a - b
        if operation == Operation.MULTIPLY:
            return a * b
        if operation == Operation.MAXIMUM:
            return maximum(a, b)
        if operation == Operation.MINIMUM:
            return minimum(a, b)
        if operation == Operation.EQUAL:
            return convert(dtype, a == b)
        if operation == Operation.UNEQUAL:
            return convert(dtype, a != b)
        if operation == Operation.LESS:
            return convert(dtype, a < b)
        if operation == Operation.AT_MOST:
            return convert(dtype, a <= b)
        return where(a != 0, b, c) if operation == Operation.WHERE else special(operation, a, b)

    @inlined
    def mixed(call: Any, operation: int) -> None:
        length, index = call[SHAPE + ROW], FIRST
        kinds = kind_of(call, 0), kind_of(call, 1), kind_of(call, 2), kind_of(call, 3)
        steps = stride(call, 0, ROW), stride(call, 1, ROW), stride(call, 2, ROW), stride(call, 3, ROW)
        for _ in range(rows_of(call)):
            rows = at(call, 0, index), at(call, 1, index), at(call, 2, index), at(call, 3, index)
            for first in range(0, length, LANES):
                left = length - first
                a = b = c = fetch(dtype, native, kinds[1], rows[1] + first * steps[1], steps[1], left)
                if call[PARAMETERS + 1] > 1:
                    b = fetch(dtype, native, kinds[2], rows[2] + first * steps[2], steps[2], left)
                if operation == Operation.WHERE:
                    c = fetch(dtype, native, kinds[3], rows[3] + first * steps[3], steps[3], left)
                deposit(native, kinds[0], rows[0] + first * steps[0], steps[0], apply(operation, a, b, c), left)
            index = following(call, index)

    @inlined
    def plain(call: Any, operation: int) -> None:
        """For whole vectors of `dtype` that lie side by side. The second argument may be one number for a row."""
        length, lines, single, index = call[SHAPE + ROW] * size, call[SHAPE + ROW - 1], stride(call, 2, ROW) == 0, FIRST
        steps = stride(call, 0, ROW - 1), stride(call, 1, ROW - 1), stride(call, 2, ROW - 1)
        for _ in range(call[SHAPE] * call[SHAPE + 1] * call[SHAPE + 2]):
            out, first, second = at(call, 0, index), at(call, 1, index), at(call, 2, index)
            for _ in range(lines):
                b, offset = splat(dtype, pointer(dtype, second)[0]), 0
                while offset < length:
                    b = b if single else load(dtype, second + offset, LANES)
                    store(out + offset, apply(operation, load(dtype, first + offset, LANES), b, b), LANES)
                    offset += size * LANES
                out, first, second = out + steps[0], first + steps[1], second + steps[2]
            index = following(call, (index[0], index[1], index[2], lines - 1))

    def kernel(call: Any) -> int:
        """An operation, computed in `dtype` whatever the operands hold. It always has three arguments.

        The parameters are the operation and the number of arguments that it reads.
        """
        operation, dense = call[PARAMETERS], call[SHAPE + ROW] % LANES == 0
        for operand in range(3):
            step = stride(call, operand, ROW)
            dense &= kind_of(call, operand) == native and (step == size or (step == 0 and operand == 2))
        if not dense or operation == Operation.WHERE:
            mixed(call, operation)
        elif operation == Operation.ADD:  # The commonest get loops of their own, with nothing to decide in them.
            plain(call, int64(_ADD))
        elif operation == Operation.MULTIPLY:
            plain(call, int64(_MULTIPLY))
        elif operation == Operation.COPY:
            plain(call, int64(_COPY))
        elif operation == Operation.GELU and native == FLOAT32:
            plain(call, int64(_GELU))
        else:
            plain(call, operation)
        return 0

    return kernel


def _reducing(dtype: Any, native: int) -> Any:
    """The reducing kernel for a type, whose kind is `native`."""

    def kernel(call: Any) -> int:
        """Each row's sum, maximum or minimum. Zeros at a row's end change no bit of a sum."""
        operation, length, index = call[PARAMETERS], call[SHAPE + ROW], FIRST
        kind, step = kind_of(call, 1), stride(call, 1, ROW)
        for _ in range(rows_of(call)):
            row = at(call, 1, index)
            so_far = neutral = splat(dtype, 0 if operation == Operation.ADD else read(dtype, kind, row))
            for first in range(0, length, LANES):
                x = fetch(dtype, native, kind, row + first * step, step, length - first)
                x = where(real(length - first), x, neutral)
                if operation == Operation.ADD:
                    so_far += x
                else:
                    so_far = maximum(so_far, x) if operation == Operation.MAXIMUM else minimum(so_far, x)
            extreme = largest(so_far) if operation == Operation.MAXIMUM else smallest(so_far)
            write(kind_of(call, 0), at(call, 0, index), total(so_far) if operation == Operation.ADD else extreme)
            index = following(call, index)
        return 0

    return kernel


map_floats, map_integers = _mapping(float32, FLOAT32, _of_floats), _mapping(int64, INT64, _of_integers)
reduce_floats, reduce_integers = _reducing(float32, FLOAT32), _reducing(int64, INT64)


def accumulate(call: Any) -> int:
    """Each row's running sums, in float64 as PyTorch's are."""
    index = FIRST
    for _ in range(rows_of(call)):
        out, row, so_far = at(call, 0, index), at(call, 1, index), 0.0
        for place in range(call[SHAPE + ROW]):
            so_far += read(float64, kind_of(call, 1), row + place * stride(call, 1, ROW))
            write(kind_of(call, 0), out + place * stride(call, 0, ROW), so_far)
        index = following(call, index)
    return 0

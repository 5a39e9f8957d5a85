"""The product of any two float32 matrices, for training, where the weights change too often to be kept packed.

A panel of the right side is packed into strips that stay in the second-level cache. A few rows of the left side, which
stay in the first, then pass along it, while the next ones are fetched.
"""

from typing import Any

from numba import float32, int64

from zoo_kernels.cpu.encoding import DEPTH, FACTORS, PANEL, SIZES
from zoo_kernels.cpu.loops.operands import Matrix, matrix, transposed
from zoo_kernels.cpu.loops.vectors import LANES, function, inlined, invoke, load, pointer, store, transpose

_ONE = 0x3F800000  # The bits of 1.0
_LEFT, _ZEROS = PANEL, PANEL + 48 * DEPTH  # Places in the scratch memory, after the panel.


@inlined
def _from(of: Matrix, row: int, column: int) -> Matrix:
    return of[0] + row * of[1] + column * of[2], of[1], of[2]


@function
def _copy(to: int, to_stride: int, of: Matrix, rows: int, columns: int) -> None:
    """Copy a matrix to rows whose numbers lie side by side. Up to a multiple of 8 columns, it may write more."""
    whole = rows // 8 * 8 if of[1] == 4 else 0
    for j in range(0, columns, 8):
        for k in range(0, whole, 8):
            transpose(to + k * to_stride + 4 * j, to_stride, of[0] + 4 * k + j * of[2], of[2], columns - j)
    for k in range(whole, rows):
        for j in range(columns):
            pointer(float32, to + k * to_stride)[j] = pointer(float32, of[0] + k * of[1] + j * of[2])[0]


@inlined
def _pack(to: int, b: Matrix, depth: int, columns: int, width: int) -> None:
    """Copy b [depth, columns] into strips [depth, width]. What follows its last column is arbitrary."""
    for k in range(depth if b[2] == 4 else 0):
        for j in range(0, columns, LANES):
            part, within = load(float32, b[0] + k * b[1] + 4 * j, columns - j), j & width - 1
            store(to + 4 * ((j - within) * depth + k * width + within), part, LANES)
    for start in range(0, 0 if b[2] == 4 else columns, width):
        _copy(to + 4 * start * depth, 4 * width, _from(b, 0, start), depth, min(width, columns - start))


@inlined
def _along(
    tile: int, width: int, scratch: int, a: Matrix, out: Matrix, initial: Matrix, sizes: Any, factors: int
) -> None:
    """A few rows of a, times the panel's strips from one column to another."""
    tall, spare, depth, start, stop = sizes
    x, by_columns = a, a[1] == 4 and a[2] > 4
    if by_columns:  # So far apart, a row's numbers would evict each other.
        for k in range(depth):
            store(scratch + _LEFT + 32 * k, load(float32, a[0] + k * a[2], LANES if spare >= LANES else tall), LANES)
        x = scratch + _LEFT, a[1], int64(32)  # type: ignore[assignment]
    for number, column in enumerate(range(start, stop, width)):
        ahead, pace = a[0] + (tall + min(number, tall - 1)) * a[1], 4 * a[2]
        if by_columns:
            ahead = a[0] + 64 + min(number, 3) * a[2]
        strip, of = scratch + 4 * column * depth, initial[0] + 4 * column if initial[0] else scratch + _ZEROS
        to, count = out[0] + 4 * column, stop - column
        invoke(tile, (x[0], x[1], x[2], strip, depth, to, out[1], count, of, initial[1], factors, ahead, pace))


@inlined
def _mirror(out: Matrix, size: int) -> None:
    """Copy a square's upper triangle to its lower one."""
    for row in range(0, size, 8):
        rows = min(8, size - row)
        _copy(out[0] + row * out[1], out[1], _from(transposed(out), row, 0), rows, row)
        for i in range(row, row + rows):
            for j in range(row, i):
                pointer(float32, out[0] + i * out[1])[j] = pointer(float32, out[0] + j * out[1])[i]


@function
def _multiply(call: Any, out: Matrix, a: Matrix, b: Matrix, initial: Matrix, sizes: Any, factors: int) -> None:
    """out = α a b + β initial. `sizes` are the rows, depth and columns, and 1 if only the upper triangle is wanted."""
    (rows, depth, columns, upper), scratch = sizes, matrix(call, 0, 0, 0)[0]
    tiles, passes = pointer(int64, matrix(call, 1, 0, 0)[0]), (depth + DEPTH - 1) // DEPTH
    width, tallest, most = tiles[0], tiles[1], (depth + passes - 1) // passes
    panels = (columns - 1) // (PANEL // (4 * most * width) * width) + 1
    wide = (columns + panels * width - 1) // (panels * width) * width
    for start in range(0, columns, wide):
        for k in range(0, depth, most):
            deep, count = min(most, depth - k), min(wide, columns - start)
            before, both = (out, factors & 0xFFFFFFFF | _ONE << 32) if k else (initial, factors)
            _pack(scratch, _from(b, k, start), deep, count, width)
            for row in range(0, rows, tallest):
                tall, first = min(tallest, rows - row), max(0, (row & -width) - start) * upper
                here, there = _from(out, row, start), _from(before, row, start)
                part = tall, rows - row, deep, first, count
                _along(tiles[1 + tall], width, scratch, _from(a, row, k), here, there, part, both)


def product(call: Any) -> int:
    """out = α a b + β initial, of the tensors scratch, tiles, out, a, b and initial. α and β are the two floats.

    The sizes are the number of matrices, their rows, depth and columns, and whether the result is known to be
    symmetric. The columns of `out` and `initial` lie side by side, and an `initial` that is left out is zero.
    """
    sizes = call[SIZES + 1], call[SIZES + 2], call[SIZES + 3], call[SIZES + 4]
    for n in range(call[SIZES]):
        out, a, b = matrix(call, 2, 0, n), matrix(call, 3, 0, n), matrix(call, 4, 0, n)
        _multiply(call, out, a, b, matrix(call, 5, 0, n), sizes, call[FACTORS])
        if sizes[3]:
            _mirror(out, sizes[0])
    return 0


def linear_backward(call: Any) -> int:
    """A linear layer's gradients, a block of rows at a time, so that the result's is read from memory only once.

    The tensors are scratch and tiles, the gradients of x, the weight, the bias and the result, then x and the weight.
    A gradient that is left out is not made. The sizes are the rows, the inputs and the outputs.
    """
    rows, inputs, outputs, ones = call[SIZES], call[SIZES + 1], call[SIZES + 2], int64(_ONE << 32 | _ONE)
    d_x, d_weight, d_bias = matrix(call, 2, 0, 0), matrix(call, 3, 0, 0), matrix(call, 4, 0, 0)[0]
    zero, block = (int64(0), int64(0), int64(0)), (rows - 1) // ((rows - 1) // DEPTH + 1) + 1
    for first in range(0, rows, block):
        upstream, count = _from(matrix(call, 5, 0, 0), first, 0), min(block, rows - first)
        if d_x[0]:
            sizes = count, outputs, inputs, int64(0)
            _multiply(call, _from(d_x, first, 0), upstream, matrix(call, 7, 0, 0), zero, sizes, ones)
        if d_weight[0]:
            x, sizes = _from(matrix(call, 6, 0, 0), first, 0), (outputs, count, inputs, int64(0))
            _multiply(call, d_weight, transposed(upstream), x, d_weight if first else zero, sizes, ones)
        for row in range(count if d_bias else 0):
            for n in range(0, outputs, LANES):
                sums = load(float32, upstream[0] + row * upstream[1] + 4 * n, outputs - n)
                store(
                    d_bias + 4 * n,
                    sums + load(float32, d_bias + 4 * n, outputs - n) if first + row else sums,
                    outputs - n,
                )
    return 0

"""x Wᵀ + bias with packed weights, and the generator, which never stores more than a chunk of its logits.

Both take the operands x [rows, inputs] and scratch last, and their parameters from `Matrix.parameters`. Rows go a block
at a time, so that they stay in the cache while each strip of weights is read once.
"""

import math
from typing import Any

from numba import float32, int32, int64, uint8

from zoo_kernels.cpu.encoding import CHUNK, PARAMETERS, SHAPE
from zoo_kernels.cpu.loops import selection
from zoo_kernels.cpu.loops.maths import maximum, minimum
from zoo_kernels.cpu.loops.operands import FIRST, ROW, at, stride
from zoo_kernels.cpu.loops.vectors import (
    LANES,
    convert,
    fma,
    function,
    inlined,
    invoke,
    largest,
    load,
    pointer,
    smallest,
    splat,
    store,
)

_TILES, _WEIGHTS, _OF_COLUMNS, _BALANCE, _OUTPUTS, _TURNS, _STRIP_BYTES, _BLOCK, _K = range(PARAMETERS, PARAMETERS + 9)
_ROWS = 3  # The one axis that the rows lie along.


@function
def _quantize(x: int, balance: int, inputs: int, to: int, of_row: Any) -> None:
    """Round a row, times its balance, to bytes: x ≈ step · q + least. Its range always holds 0."""
    low = high = splat(float32, 0)
    for first in range(0, inputs, LANES):
        value = load(float32, x + 4 * first, inputs - first) * load(float32, balance + 4 * first, LANES)
        low, high = minimum(low, value), maximum(high, value)
    least = smallest(low)
    step = max((largest(high) - least) / float32(255), float32(1e-30))
    of_row[0], of_row[1], inverse = step, least, float32(1) / step
    for first in range(0, inputs, LANES):
        value = load(float32, x + 4 * first, inputs - first) * load(float32, balance + 4 * first, LANES)
        store(to + first, convert(uint8, convert(int32, fma(value - least, inverse, 0.5))), LANES)


@function
def _prepare(call: Any, x: int, x_stride: int, rows: int, scratch: int) -> tuple[int, int]:
    """The address and the stride of a block of rows as the tiles read them. Scratch starts with each row's range."""
    inputs, prepared = call[SHAPE + ROW], scratch + 8 * call[_BLOCK]
    size = (8 * call[_TURNS] + 63) // 64 * 64
    if not call[_BALANCE] and inputs % 2 == 0:
        return x, x_stride
    for row in range(rows):
        if call[_BALANCE]:
            _quantize(
                x + row * x_stride, call[_BALANCE], inputs, prepared + row * size, pointer(float32, scratch + 8 * row)
            )
        else:  # Tiles read two inputs at a time, so an odd row needs a zero at its end.
            for first in range(0, inputs, LANES):
                store(
                    prepared + row * size + 4 * first,
                    load(float32, x + row * x_stride + 4 * first, inputs - first),
                    LANES,
                )
    return prepared, size


@function
def _tile_by_tile(
    call: Any, x: int, x_stride: int, rows: int, of_rows: int, start: int, stop: int, out: int, out_stride: int
) -> None:
    """The columns from `start` to `stop` of a block. Each tile fetches its share of the next strip from memory."""
    tiles, turns, strip_bytes = pointer(int64, call[_TILES]), call[_TURNS], call[_STRIP_BYTES]
    width, tallest = tiles[0], tiles[1]
    count = (rows + tallest - 1) // tallest
    height, taller, share = rows // count, rows % count, strip_bytes // count  # Tiles are of nearly equal height.
    weights, pace = call[_WEIGHTS] + start // width * strip_bytes, share // turns
    for column in range(start, stop, width):
        row, of_columns = 0, call[_OF_COLUMNS] + 12 * column
        for tile in range(count):
            tall, to = height + (tile < taller), out + row * out_stride + 4 * (column - start)
            ahead = weights + strip_bytes + tile * share
            inputs, ranges = x + row * x_stride, of_rows + 8 * row
            invoke(
                tiles[1 + tall],
                (inputs, x_stride, weights, turns, to, out_stride, stop - column, of_columns, ranges, ahead, pace),
            )
            row += tall
        weights += strip_bytes


@inlined
def _block_size(call: Any) -> int:
    rows = call[SHAPE + _ROWS]
    return math.ceil(rows / math.ceil(rows / call[_BLOCK]))


def multiply(call: Any) -> int:
    """The first operand is the result."""
    rows, scratch, block = call[SHAPE + _ROWS], at(call, 2, FIRST), _block_size(call)
    for first in range(0, rows, block):
        index, count = (0, 0, 0, first), min(block, rows - first)
        x, x_stride = _prepare(call, at(call, 1, index), stride(call, 1, _ROWS), count, scratch)
        _tile_by_tile(
            call, x, x_stride, count, scratch, int64(0), call[_OUTPUTS], at(call, 0, index), stride(call, 0, _ROWS)
        )
    return 0


def generate(call: Any) -> int:
    """`selection.likeliest` of the product. The first operands are log-probabilities, ids and the bans' addresses."""
    rows, vocabulary, k, block = call[SHAPE + _ROWS], call[_OUTPUTS], call[_K], _block_size(call)
    logits = at(call, 4, FIRST)
    sums = logits + 4 * CHUNK * call[_BLOCK]
    scratch = sums + 8 * call[_BLOCK]
    for first in range(0, rows, block):
        count = min(block, rows - first)
        x, x_stride = _prepare(call, at(call, 3, (0, 0, 0, first)), stride(call, 3, _ROWS), count, scratch)
        for start in range(0, vocabulary, CHUNK):
            stop = min(start + CHUNK, vocabulary)
            _tile_by_tile(call, x, x_stride, count, scratch, start, stop, logits, int64(4 * CHUNK))
            for row in range(count):
                index, softmax = (0, 0, 0, first + row), pointer(float32, sums + 8 * row)
                best, ids = pointer(float32, at(call, 0, index)), pointer(int64, at(call, 1, index))
                if start == 0:
                    selection.begin(best, ids, k, softmax)
                banned = pointer(int64, at(call, 2, index))[0]
                selection.absorb(best, ids, k, softmax, banned, logits + 4 * CHUNK * row, start, stop - start)
                if stop == vocabulary:
                    selection.finish(best, ids, k, softmax)
    return 0

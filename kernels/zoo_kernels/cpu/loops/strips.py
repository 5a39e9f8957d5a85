"""What the packed products are made of: a block of rows as the tiles read it, and its product with some strips.

Rows go a block at a time, so that they stay in the cache while each strip of weights is read once.
"""

import math
from typing import Any

from numba import float32, int32, int64, uint8

from zoo_kernels.cpu.encoding import PARAMETERS, SHAPE
from zoo_kernels.cpu.loops.maths import maximum, minimum
from zoo_kernels.cpu.loops.operands import ROW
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

TILES, _WEIGHTS, _OF_COLUMNS, _BALANCE, OUTPUTS, TURNS, STRIP_BYTES, BLOCK, K = range(PARAMETERS, PARAMETERS + 9)
ROWS = 3  # The one axis that the rows lie along.
_NEAR = 8192  # Bytes, about as many as a core has on their way from memory.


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
def prepare(call: Any, x: int, x_stride: int, rows: int, scratch: int) -> tuple[int, int]:
    """The address and the stride of a block of rows as the tiles read them. Scratch starts with each row's range."""
    inputs, prepared = call[SHAPE + ROW], scratch + 8 * call[BLOCK]
    size = (8 * call[TURNS] + 63) // 64 * 64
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
def tile_by_tile(
    call: Any, x: int, x_stride: int, rows: int, of_rows: int, start: int, stop: int, out: int, out_stride: int
) -> None:
    """The columns from `start` to `stop` of a block.

    Each tile fetches its share of the next strip from memory. A lone tile looks only a little ahead, since the next
    strip may be another core's.
    """
    tiles, turns, strip_bytes = pointer(int64, call[TILES]), call[TURNS], call[STRIP_BYTES]
    width, tallest = tiles[0], tiles[1]
    count = (rows + tallest - 1) // tallest
    height, taller, share = rows // count, rows % count, strip_bytes // count  # Tiles are of nearly equal height.
    weights, pace = call[_WEIGHTS] + start // width * strip_bytes, share // turns
    for column in range(start, stop, width):
        row, of_columns = 0, call[_OF_COLUMNS] + 12 * column
        for tile in range(count):
            tall, to = height + (tile < taller), out + row * out_stride + 4 * (column - start)
            ahead = weights + (strip_bytes + tile * share if count > 1 else _NEAR)
            inputs, ranges = x + row * x_stride, of_rows + 8 * row
            invoke(
                tiles[1 + tall],
                (inputs, x_stride, weights, turns, to, out_stride, stop - column, of_columns, ranges, ahead, pace),
            )
            row += tall
        weights += strip_bytes


@inlined
def block_size(call: Any) -> int:
    """The rows of a block, such that all blocks are about equal."""
    rows = call[SHAPE + ROWS]
    return math.ceil(rows / math.ceil(rows / call[BLOCK]))

"""Layer normalization, and RMS normalization, which leaves the mean where it is."""

import math
from typing import Any

from numba import float32, int32

from zoo_kernels.cpu.encoding import PARAMETERS, SHAPE
from zoo_kernels.cpu.loops.operands import FIRST, ROW, at, following, rows_of
from zoo_kernels.cpu.loops.vectors import LANES, fma, load, real, reinterpret, splat, store, total, where


def normalize(call: Any) -> int:
    """The operands are the result, x, the weight and the bias. The parameters are ε's bits and whether to centre."""
    epsilon, centred = reinterpret(float32, int32(call[PARAMETERS])), call[PARAMETERS + 1]
    width, weight, bias, index = call[SHAPE + ROW], at(call, 2, FIRST), at(call, 3, FIRST), FIRST
    for _ in range(rows_of(call)):
        out, row = at(call, 0, index), at(call, 1, index)
        sums = squares = splat(float32, 0)
        for first in range(0, width if centred else 0, LANES):
            sums += load(float32, row + 4 * first, width - first)
        mean = total(sums) / float32(width)
        for first in range(0, width, LANES):
            x = where(real(width - first), load(float32, row + 4 * first, width - first) - mean, 0)
            squares = fma(x, x, squares)
        scale = float32(1) / math.sqrt(total(squares) / float32(width) + epsilon)
        for first in range(0, width, LANES):
            offset, count = 4 * first, width - first
            x = (load(float32, row + offset, count) - mean) * scale
            store(
                out + offset, fma(x, load(float32, weight + offset, count), load(float32, bias + offset, count)), count
            )
        index = following(call, index)
    return 0

"""Operations that mix the channels of one token: norms, and rotary positions."""

import math
from typing import Any

from numba import float32, int32

from zoo_kernels.cpu.encoding import PARAMETERS, SHAPE
from zoo_kernels.cpu.loops.operands import FIRST, ROW, at, following, rows_of, stride
from zoo_kernels.cpu.loops.vectors import LANES, fma, load, real, reinterpret, splat, store, total, where


def normalize(call: Any) -> int:
    """Layer or RMS norm, of the operands result, x, weight and bias. The parameters are ε and whether to centre."""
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


def rotate(call: Any) -> int:
    """`zoo_kernels.rotate`, of the operands result, x, cosines and sines."""
    half, lines, index = call[SHAPE + ROW] // 2, call[SHAPE + ROW - 1], FIRST
    steps = stride(call, 0, ROW - 1), stride(call, 1, ROW - 1), stride(call, 2, ROW - 1), stride(call, 3, ROW - 1)
    for _ in range(call[SHAPE] * call[SHAPE + 1] * call[SHAPE + 2]):
        out, x, cosines, sines = at(call, 0, index), at(call, 1, index), at(call, 2, index), at(call, 3, index)
        for _ in range(lines):
            for first in range(0, half, LANES):
                low, high, left = 4 * first, 4 * (half + first), half - first
                a, b = load(float32, x + low, left), load(float32, x + high, left)
                cos, sin = load(float32, cosines + low, left), load(float32, sines + low, left)
                store(out + low, a * cos - b * sin, left)
                store(out + high, a * sin + b * cos, left)
            out, x, cosines, sines = out + steps[0], x + steps[1], cosines + steps[2], sines + steps[3]
        index = following(call, (index[0], index[1], index[2], lines - 1))
    return 0

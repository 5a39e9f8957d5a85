"""Rows of logits turned into a loss's gradient, in place. `zoo_kernels.loss` has the formulas."""

import math
from typing import Any

from numba import float32, int64

from zoo_kernels.cpu.encoding import OUT_OF_RANGE, SIZES
from zoo_kernels.cpu.loops.maths import maximum, summand_exp
from zoo_kernels.cpu.loops.operands import factor_of, matrix
from zoo_kernels.cpu.loops.vectors import (
    LANES,
    fma,
    function,
    inlined,
    largest,
    load,
    pointer,
    real,
    splat,
    store,
    total,
    where,
)

_FAINTEST = (
    -40.0
)  # A lower logarithm of a probability would make subnormal products, which are slow on some processors.


@inlined
def _real(vector: Any, count: int, filling: float) -> Any:
    return vector if count >= LANES else where(real(count), vector, filling)


@function
def _exponentials(row: int, to: int, count: int) -> tuple[float, float, float]:
    """Write exp(z - max z) for a row of logits z. Returns 1 over the sum of that, logsumexp z, and the sum of z."""
    peaks, plain, sums = splat(float32, -math.inf), splat(float32, 0), splat(float32, 0)
    for n in range(0, count, LANES):
        z = load(float32, row + 4 * n, count - n)
        peaks, plain = maximum(peaks, _real(z, count - n, -math.inf)), plain + z
    peak = largest(peaks)
    for n in range(0, count, LANES):
        powers = summand_exp(maximum(load(float32, row + 4 * n, count - n) - peak, splat(float32, _FAINTEST)))
        store(to + 4 * n, powers, count - n)
        sums += _real(powers, count - n, 0.0)
    return float32(1) / total(sums), peak + math.log(total(sums)), total(plain)


def cross_entropy(call: Any) -> int:
    """Of each row's loss and negative log-likelihood, the logits and the targets. The factor is the smoothing."""
    results, logits, targets = matrix(call, 0, 0, 0), matrix(call, 1, 0, 0), pointer(int64, matrix(call, 2, 0, 0)[0])
    count, smoothing = call[SIZES + 1], factor_of(call)
    for row in range(call[SIZES]):
        z, result, target = logits[0] + row * logits[1], pointer(float32, results[0] + row * results[1]), targets[row]
        if not 0 <= target < count:
            return OUT_OF_RANGE
        right = pointer(float32, z)[target]
        share, log_sum, plain = _exponentials(z, z, count)
        result[0], result[1] = log_sum - (1 - smoothing) * right - smoothing * plain / count, log_sum - right
        for n in range(0, count, LANES):
            store(z + 4 * n, fma(load(float32, z + 4 * n, count - n), share, -smoothing / count), count - n)
        pointer(float32, z)[target] -= 1 - smoothing
    return 0


def divergence(call: Any) -> int:
    """factor × KL(softmax(y) ‖ softmax(z)), of the rows' results, the gradients of y and z, and then y and z."""
    results, count, factor = pointer(float32, matrix(call, 0, 0, 0)[0]), call[SIZES + 1], factor_of(call)
    for row in range(call[SIZES]):
        start = 4 * count * row
        d_y, d_z = matrix(call, 1, 0, 0)[0] + start, matrix(call, 2, 0, 0)[0] + start
        y, z = matrix(call, 3, 0, 0)[0] + start, matrix(call, 4, 0, 0)[0] + start
        (p_share, y_sum, _), (q_share, z_sum, _) = _exponentials(y, d_y, count), _exponentials(z, d_z, count)
        sums = splat(float32, 0)
        for n in range(0, count, LANES):
            gap = load(float32, y + 4 * n, count - n) - load(float32, z + 4 * n, count - n)
            sums = fma(load(float32, d_y + 4 * n, count - n), gap, sums)
        mean = total(sums) * p_share
        results[row] = factor * (mean - y_sum + z_sum)
        for n in range(0, count, LANES):
            gap = load(float32, y + 4 * n, count - n) - load(float32, z + 4 * n, count - n)
            p = load(float32, d_y + 4 * n, count - n) * (factor * p_share)
            store(d_y + 4 * n, p * (gap - mean), count - n)
            store(d_z + 4 * n, load(float32, d_z + 4 * n, count - n) * (factor * q_share) - p, count - n)
    return 0

"""Attention for training, a whole head of a sentence at a time.

Scores and weights are [keys, queries], so that a softmax never has to add across a vector's lanes. Their rows are
padded to whole vectors, which heads' sizes must be. `cpu.training` gives the tensors in the order of a docstring.
"""

from typing import Any

from numba import float32, int64

from zoo_kernels.cpu.encoding import SIZES
from zoo_kernels.cpu.loops.maths import bounded_exp, maximum
from zoo_kernels.cpu.loops.operands import Matrix, factor_of, matrix, transposed
from zoo_kernels.cpu.loops.vectors import (
    LANES,
    fma,
    function,
    inlined,
    load,
    pointer,
    prefetch,
    splat,
    store,
    transpose,
    where,
)

_VECTOR = 4 * LANES  # In bytes.
_FAINTEST = -40.0  # A weight with a lower logarithm is 0, or it would make subnormal products, which can be slow.


@function
def _product(out: Matrix, a: Matrix, b: Matrix, rows: int, depth: int, columns: int, scale: float) -> None:
    """out = scale · a b, in whole vectors. Four rows go at a time, and past the last one it is computed again."""
    for row in range(0, rows, 4):
        second, third, fourth = min(row + 1, rows - 1), min(row + 2, rows - 1), min(row + 3, rows - 1)
        for column in range(0, 4 * columns, _VECTOR):
            w = x = y = z = splat(float32, 0)
            for k in range(depth):
                right, left = load(float32, b[0] + k * b[1] + column, LANES), a[0] + k * a[2]
                w = fma(right, pointer(float32, left + row * a[1])[0], w)
                x = fma(right, pointer(float32, left + second * a[1])[0], x)
                y = fma(right, pointer(float32, left + third * a[1])[0], y)
                z = fma(right, pointer(float32, left + fourth * a[1])[0], z)
            store(out[0] + row * out[1] + column, w * scale, LANES)
            store(out[0] + second * out[1] + column, x * scale, LANES)
            store(out[0] + third * out[1] + column, y * scale, LANES)
            store(out[0] + fourth * out[1] + column, z * scale, LANES)


@function
def _copy_transposed(to: Matrix, of: Matrix, rows: int, columns: int) -> None:
    """Write a matrix's columns as rows, which its last row's numbers pad to whole vectors."""
    for row in range(0, to[1] // 4, 8):
        first = of[0] + min(row, rows - 1) * of[1]
        for column in range(0, columns, 8):
            transpose(to[0] + column * to[1] + 4 * row, to[1], first + 4 * column, of[1], max(rows - row, 1))


@function
def _fetch_next(call: Any, tensor: int, i: int, j: int, rows: int, columns: int) -> None:
    """Start to bring the head after `tensor[i, j]` into the cache. Its rows lie too far apart for the processor to."""
    head = matrix(call, tensor, i, j + 1) if j + 1 < call[SIZES + 1] else matrix(call, tensor, i + 1, 0)
    for row in range(rows):
        for column in range(0, 4 * columns, _VECTOR):
            prefetch(head[0] + row * head[1] + column)


@inlined
def _softmax(scores: int, step: int, mask: int, mask_step: int, keys: int) -> None:
    """Turn a vector of queries' scores, plus their mask, into weights. With no key in sight they are 0."""
    peak, sums = splat(float32, -3e38), splat(float32, 0)
    for key in range(keys):
        masked = load(float32, scores + key * step, LANES) + load(float32, mask + key * mask_step, LANES)
        store(scores + key * step, masked, LANES)
        peak = maximum(peak, masked)
    for key in range(keys):
        below = load(float32, scores + key * step, LANES) - peak
        powers = where(below < _FAINTEST, 0.0, bounded_exp(below))
        store(scores + key * step, powers, LANES)
        sums += powers
    share = 1.0 / maximum(sums, splat(float32, 1))  # The highest score gives 1.
    for key in range(keys):
        store(scores + key * step, load(float32, scores + key * step, LANES) * share, LANES)


def attend_forward(call: Any) -> int:
    """softmax(factor · query keyᵀ + mask) value, of the result, weights, spare memory, query, key, value and mask."""
    queries, keys, size, value_size = call[SIZES + 2], call[SIZES + 3], call[SIZES + 4], call[SIZES + 5]
    for i in range(call[SIZES]):
        for j in range(call[SIZES + 1]):
            weights, spare, mask = matrix(call, 1, i, j), matrix(call, 2, i, j), matrix(call, 6, i, j)
            _fetch_next(call, int64(3), i, j, queries, size)
            _copy_transposed(spare, matrix(call, 3, i, j), queries, size)
            _fetch_next(call, int64(4), i, j, keys, size)
            _product(weights, matrix(call, 4, i, j), spare, keys, size, queries, factor_of(call))
            _fetch_next(call, int64(5), i, j, keys, value_size)
            for n in range(0, 4 * queries, _VECTOR):
                _softmax(weights[0] + n, weights[1], mask[0] + n, mask[1], keys)
            out, value = matrix(call, 0, i, j), matrix(call, 5, i, j)
            _product(out, transposed(weights), value, queries, keys, value_size, float32(1))
    return 0


def attend_backward(call: Any) -> int:
    """Of the gradients of the query, key, value, scores and result, then the weights, spare memory, query, key, value.

    With weights p, the scores' gradient is p (∂p - Σ p ∂p).
    """
    queries, keys, size, value_size = call[SIZES + 2], call[SIZES + 3], call[SIZES + 4], call[SIZES + 5]
    for i in range(call[SIZES]):
        for j in range(call[SIZES + 1]):
            d_scores, d_out, weights = matrix(call, 3, i, j), matrix(call, 4, i, j), matrix(call, 5, i, j)
            spare, query, key = matrix(call, 6, i, j), matrix(call, 7, i, j), matrix(call, 8, i, j)
            _fetch_next(call, int64(4), i, j, queries, value_size)
            _product(matrix(call, 2, i, j), weights, d_out, keys, queries, value_size, float32(1))
            _copy_transposed(spare, d_out, queries, value_size)
            _fetch_next(call, int64(9), i, j, keys, value_size)
            _product(d_scores, matrix(call, 9, i, j), spare, keys, value_size, queries, float32(1))
            for n in range(0, 4 * queries, _VECTOR):
                p, d, mean = weights[0] + n, d_scores[0] + n, splat(float32, 0)
                for row in range(0, keys * weights[1], weights[1]):
                    mean = fma(load(float32, p + row, LANES), load(float32, d + row, LANES), mean)
                for row in range(0, keys * weights[1], weights[1]):
                    store(d + row, load(float32, p + row, LANES) * (load(float32, d + row, LANES) - mean), LANES)
            _fetch_next(call, int64(8), i, j, keys, size)
            _product(matrix(call, 0, i, j), transposed(d_scores), key, queries, keys, size, factor_of(call))
            _fetch_next(call, int64(7), i, j, queries, size)
            _product(matrix(call, 1, i, j), d_scores, query, keys, queries, size, factor_of(call))
    return 0

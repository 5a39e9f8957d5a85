"""Attention for training, a whole head of a sentence at a time.

Heads' sizes are whole vectors, and the rows of weights are padded to such. `cpu.training` gives the sizes, and the
tensors in the order that a kernel's docstring lists them.
"""

from typing import Any

from numba import float32

from zoo_kernels.cpu.encoding import SIZES
from zoo_kernels.cpu.loops.attention import softmax
from zoo_kernels.cpu.loops.operands import Matrix, factor_of, matrix, transposed
from zoo_kernels.cpu.loops.vectors import LANES, fma, function, load, pointer, splat, store, total, transpose

_VECTOR = 4 * LANES  # In bytes.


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


def attend_forward(call: Any) -> int:
    """softmax(factor · query keyᵀ + mask) value, of the result, weights, spare memory, query, key, value and mask."""
    queries, keys, size, value_size = call[SIZES + 2], call[SIZES + 3], call[SIZES + 4], call[SIZES + 5]
    for i in range(call[SIZES]):
        for j in range(call[SIZES + 1]):
            weights, spare, mask = matrix(call, 1, i, j), matrix(call, 2, i, j), matrix(call, 6, i, j)
            _copy_transposed(spare, matrix(call, 4, i, j), keys, size)
            _product(weights, matrix(call, 3, i, j), spare, queries, size, keys, factor_of(call))
            for row in range(queries):
                scores, added = weights[0] + row * weights[1], mask[0] + row * mask[1]
                for n in range(0, 4 * keys if mask[0] else 0, _VECTOR):
                    store(scores + n, load(float32, scores + n, LANES) + load(float32, added + n, LANES), LANES)
                softmax(scores, keys, float32(1))
            _product(matrix(call, 0, i, j), weights, matrix(call, 5, i, j), queries, keys, value_size, float32(1))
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
            _product(matrix(call, 2, i, j), transposed(weights), d_out, keys, queries, value_size, float32(1))
            _copy_transposed(spare, matrix(call, 9, i, j), keys, value_size)
            _product(d_scores, d_out, spare, queries, value_size, keys, float32(1))
            for row in range(queries):
                p, d, sums = weights[0] + row * weights[1], d_scores[0] + row * d_scores[1], splat(float32, 0)
                for n in range(0, 4 * keys, _VECTOR):
                    sums = fma(load(float32, p + n, LANES), load(float32, d + n, LANES), sums)
                mean = total(sums)
                for n in range(0, 4 * keys, _VECTOR):
                    store(d + n, load(float32, p + n, LANES) * (load(float32, d + n, LANES) - mean), LANES)
            _product(matrix(call, 0, i, j), d_scores, key, queries, keys, size, factor_of(call))
            _product(matrix(call, 1, i, j), transposed(d_scores), query, keys, queries, size, factor_of(call))
    return 0

"""x Wᵀ + bias with packed weights, and the generator, which never stores more than a few chunks of its logits.

Both take the operands x [rows, inputs] and scratch last, and their parameters from `matrix`.
"""

from typing import Any

from numba import float32, int64

from zoo_kernels.cpu.encoding import CHUNK, SHAPE
from zoo_kernels.cpu.loops import selection, sharing
from zoo_kernels.cpu.loops.operands import FIRST, at, stride
from zoo_kernels.cpu.loops.strips import BLOCK, OUTPUTS, ROWS, K, block_size, prepare
from zoo_kernels.cpu.loops.vectors import pointer


def multiply(call: Any) -> int:
    """The first operand is the result."""
    rows, scratch, block = call[SHAPE + ROWS], at(call, 2, FIRST), block_size(call)
    for first in range(0, rows, block):
        index, count = (0, 0, 0, first), min(block, rows - first)
        x, x_stride = prepare(call, at(call, 1, index), stride(call, 1, ROWS), count, scratch)
        sharing.product(
            call, x, x_stride, count, scratch, int64(0), call[OUTPUTS], at(call, 0, index), stride(call, 0, ROWS)
        )
    return 0


def generate(call: Any) -> int:
    """`selection.likeliest` of the product. The first operands are log-probabilities, ids and the bans' addresses."""
    rows, vocabulary, k, block = call[SHAPE + ROWS], call[OUTPUTS], call[K], block_size(call)
    logits = at(call, 4, FIRST)
    sums = logits + 4 * CHUNK * call[BLOCK]
    scratch = sums + 8 * call[BLOCK]
    span = CHUNK * (
        call[BLOCK] // block if sharing.pays(call, block, vocabulary) else 1
    )  # As many as there is room for.
    for first in range(0, rows, block):
        count = min(block, rows - first)
        x, x_stride = prepare(call, at(call, 3, (0, 0, 0, first)), stride(call, 3, ROWS), count, scratch)
        for start in range(0, vocabulary, span):
            stop = min(start + span, vocabulary)
            sharing.product(call, x, x_stride, count, scratch, start, stop, logits, 4 * span)
            for row in range(count):
                index, softmax = (0, 0, 0, first + row), pointer(float32, sums + 8 * row)
                best, ids = pointer(float32, at(call, 0, index)), pointer(int64, at(call, 1, index))
                if start == 0:
                    selection.begin(best, ids, k, softmax)
                banned = pointer(int64, at(call, 2, index))[0]
                for token in range(start, stop, CHUNK):
                    chunk = logits + 4 * (span * row + token - start)
                    selection.absorb(best, ids, k, softmax, banned, chunk, token, min(CHUNK, stop - token))
                if stop == vocabulary:
                    selection.finish(best, ids, k, softmax)
    return 0

# mypy: allow-untyped-defs, allow-incomplete-defs
"""Softmax over scores that arrive a block at a time (Milakov and Gimelshein 2018).

A row keeps its largest score so far, `peak`, and total = Σ exp(score - peak). When a block raises the peak, all that
was summed under the old one shrinks by exp(old peak - new peak). In the end, logsumexp = peak + log(total).
"""

import triton
import triton.language as tl

# A peak starts at the lowest finite float32. From -inf, a first block that is all masked would give -inf - -inf = NaN.
LOWEST = tl.constexpr(-3.4028234663852886e38)


@triton.jit
def absorb(scores, peak, total):
    """Add a block of scores, along their last axis, to a running softmax.

    Returns exp(scores - new peak), the factor by which earlier sums shrink, the new peak and the new total.
    """
    higher = tl.maximum(peak, tl.max(scores, -1))
    weights = tl.exp(scores - tl.expand_dims(higher, -1))
    shrink = tl.exp(peak - higher)
    return weights, shrink, higher, total * shrink + tl.sum(weights, -1)


@triton.jit
def divisor(total):
    """A softmax's denominator: `total`, or 1 for a row that saw no key, whose weights then stay zero."""
    return tl.where(total == 0, 1.0, total)

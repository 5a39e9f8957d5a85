"""The best k of a row, and of its log-softmax in one pass (Milakov and Gimelshein 2018).

The best so far are a heap with the worst on top, in the arrays that end up holding the result. Of equal values, the one
with the lower id is the better.
"""

import math
from typing import Any

from numba import float32, int32, int64, uint8

from zoo_kernels.cpu.encoding import CHUNK, DIGITS, PARAMETERS, SHAPE
from zoo_kernels.cpu.loops.maths import maximum, summand_exp
from zoo_kernels.cpu.loops.operands import FIRST, ROW, at, following, rows_of
from zoo_kernels.cpu.loops.vectors import (
    LANES,
    bits,
    function,
    inlined,
    largest,
    load,
    lowest_bit,
    pointer,
    real,
    splat,
    total,
    where,
)

_NEGLIGIBLE = 30.0  # A million logits this far under the highest would not move a float32 sum.


@inlined
def _worse(value: float, token: int, other_value: float, other_token: int) -> bool:
    return (value < other_value) | ((value == other_value) & (token > other_token))


@function
def _replace_worst(best: Any, ids: Any, k: int, value: float, token: int) -> None:
    place = 0
    while 2 * place + 1 < k:
        child = 2 * place + 1
        if child + 1 < k:
            child += _worse(best[child + 1], ids[child + 1], best[child], ids[child])
        if not _worse(best[child], ids[child], value, token):
            break
        best[place], ids[place], place = best[child], ids[child], child
    best[place], ids[place] = value, token


@function
def _sort(best: Any, ids: Any, k: int) -> None:
    for last in range(k - 1, 0, -1):
        value, token, best[last], ids[last] = best[last], ids[last], best[0], ids[0]
        _replace_worst(best, ids, last, value, token)


@inlined
def begin(best: Any, ids: Any, k: int, softmax: Any) -> None:
    """Start a row. `softmax` holds its highest logit so far, and the sum of the exponentials relative to that."""
    softmax[0], softmax[1] = -math.inf, 0
    for place in range(k):
        best[place], ids[place] = -math.inf, 0


@inlined
def _chunk(logits: int, first: int, count: int) -> Any:
    x = load(float32, logits + 4 * first, count - first)
    return x if count - first >= LANES else where(real(count - first), x, -math.inf)


@inlined
def _absorb(best: Any, ids: Any, k: int, softmax: Any, banned: int, logits: int, start: int, count: int) -> None:
    peaks = splat(float32, -math.inf)
    for first in range(0, count, LANES):
        peaks = maximum(peaks, _chunk(logits, first, count))
    peak = largest(peaks)
    if peak > softmax[0]:
        softmax[0], softmax[1] = peak, softmax[1] * math.exp(softmax[0] - peak)
    if peak > softmax[0] - _NEGLIGIBLE:
        sums, highest = splat(float32, 0), softmax[0]
        for first in range(0, count, LANES):
            sums += summand_exp(_chunk(logits, first, count) - highest)
        softmax[1] += total(sums)
    for first in range(0, count if peak > best[0] else 0, LANES):
        lanes = bits(_chunk(logits, first, count) > best[0])
        while lanes:
            place, lanes = first + lowest_bit(lanes), lanes & (lanes - 1)
            value = pointer(float32, logits)[place]
            if value > best[0] and not (banned and pointer(uint8, banned)[start + place]):
                _replace_worst(best, ids, k, value, start + place)


@function
def absorb(best: Any, ids: Any, k: int, softmax: Any, banned: int, logits: int, start: int, count: int) -> None:
    """Take in a row's logits of `count` tokens from `start` on. `banned` is the address of its bans, or 0."""
    if count == CHUNK:  # A whole chunk gets loops of its own, with nothing to decide in them.
        _absorb(best, ids, k, softmax, banned, logits, start, int64(CHUNK))
    else:
        _absorb(best, ids, k, softmax, banned, logits, start, count)


@inlined
def finish(best: Any, ids: Any, k: int, softmax: Any) -> None:
    """Put a row's best first, as log-probabilities."""
    _sort(best, ids, k)
    log_sum = math.log(softmax[1])
    for place in range(k):
        best[place] = (best[place] - softmax[0]) - log_sum


def likeliest(call: Any) -> int:
    """The operands are log-probabilities, ids, logits, the address of a row's bans and scratch. The parameter is k."""
    k, vocabulary, softmax, index = call[PARAMETERS], call[SHAPE + ROW], pointer(float32, at(call, 4, FIRST)), FIRST
    for _ in range(rows_of(call)):
        best, ids, logits = pointer(float32, at(call, 0, index)), pointer(int64, at(call, 1, index)), at(call, 2, index)
        banned = pointer(int64, at(call, 3, index))[0]
        begin(best, ids, k, softmax)
        for start in range(0, vocabulary, CHUNK):
            absorb(best, ids, k, softmax, banned, logits + 4 * start, start, min(CHUNK, vocabulary - start))
        finish(best, ids, k, softmax)
        index = following(call, index)
    return 0


def ranked(call: Any) -> int:
    """`likeliest` for a k so large that sorting the whole row is faster. It sorts by radix, eleven bits at a time.

    A word to sort has the token in its low half, and in its high half a key that rises as the logit falls.
    """
    k, vocabulary, scratch, index = call[PARAMETERS], call[SHAPE + ROW], at(call, 4, FIRST), FIRST
    softmax, counts = pointer(float32, scratch), pointer(int64, scratch + 8)
    for _ in range(rows_of(call)):
        best, ids, logits = pointer(float32, at(call, 0, index)), pointer(int64, at(call, 1, index)), at(call, 2, index)
        banned, first, allowed = pointer(int64, at(call, 3, index))[0], scratch + 8 + 8 * DIGITS, 0
        words, others = pointer(int64, first), pointer(int64, first + 8 * vocabulary)
        softmax[0], softmax[1], best[0] = -math.inf, 0, math.inf  # Nothing can join the best, so this only sums.
        for start in range(0, vocabulary, CHUNK):
            absorb(best, ids, k, softmax, banned, logits + 4 * start, start, min(CHUNK, vocabulary - start))
        for token in range(vocabulary):
            word = int64(pointer(int32, logits)[token])
            words[allowed] = (word ^ (0x7FFFFFFF & ~(word >> 31))) << 32 | token
            allowed += not (banned and pointer(uint8, banned)[token])
        for shift in range(32, 64, 11):
            for digit in range(DIGITS):
                counts[digit] = 0
            for place in range(allowed):
                counts[words[place] >> shift & DIGITS - 1] += 1
            before = 0
            for digit in range(DIGITS):
                counts[digit], before = before, before + counts[digit]
            for place in range(allowed):
                digit = words[place] >> shift & DIGITS - 1
                others[counts[digit]] = words[place]
                counts[digit] += 1
            words, others = others, words
        log_sum = math.log(softmax[1])
        for place in range(k):
            ids[place] = words[place] & 0xFFFFFFFF if place < allowed else 0
            best[place] = (
                (pointer(float32, logits)[ids[place]] - softmax[0]) - log_sum if place < allowed else -math.inf
            )
        index = following(call, index)
    return 0


def highest(call: Any) -> int:
    """`torch.topk`. The operands are the values, their places and x, and k is the parameter. NaN counts as -inf."""
    k, length, index = call[PARAMETERS], call[SHAPE + ROW], FIRST
    for _ in range(rows_of(call)):
        best, ids = pointer(float32, at(call, 0, index)), pointer(int64, at(call, 1, index))
        row = pointer(float32, at(call, 2, index))
        for place in range(k):
            best[place], ids[place] = -math.inf, length
        for place in range(length):
            if place < k or row[place] > best[0]:
                _replace_worst(best, ids, k, max(float32(-math.inf), row[place]), place)
        _sort(best, ids, k)
        index = following(call, index)
    return 0

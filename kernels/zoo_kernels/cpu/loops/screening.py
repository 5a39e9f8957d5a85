"""The generator behind a screen: a row's preview of all logits, and then the exact logits of its candidates.

The candidates are the tokens whose preview is above a threshold. The preview's first columns are a sample of the
vocabulary, which shows the threshold that the right number will pass. The tokens follow, as many at a time, and a row
keeps only a bit for each.
"""

import math
from typing import Any

from numba import float32, int8, int32, int64, uint8, uint16

from zoo_kernels.cpu.encoding import (
    BALANCE,
    CANDIDATES,
    CENTRE,
    OF_TOKENS,
    PARAMETERS,
    SAMPLE,
    SHAPE,
    TABLE,
    VOCABULARY,
    WIDTH,
)
from zoo_kernels.cpu.loops import selection, sharing
from zoo_kernels.cpu.loops.maths import maximum, minimum
from zoo_kernels.cpu.loops.operands import FIRST, at, stride
from zoo_kernels.cpu.loops.strips import BLOCK, ROWS, K, block_size, prepare
from zoo_kernels.cpu.loops.vectors import (
    LANES,
    bits,
    convert,
    fma,
    function,
    inlined,
    largest,
    load,
    lowest_bit,
    pointer,
    prefetch,
    reinterpret,
    smallest,
    splat,
    store,
    total,
    where,
)

_BEST, _IDS, _BANS, _WANTED, _FEATURES, _PROJECTED, _SCRATCH = range(7)
_SCREEN = PARAMETERS + 9
_THRESHOLD, _REST = range(2)  # A row's first two floats. Its bits start a cache line later.
_HALVINGS = 12
_AHEAD = 8  # Tokens whose weights are on their way from memory.


@inlined
def _padded(count: int) -> int:
    return (count + 63) // 64 * 64


@function
def _threshold(previews: int, count: int, passing: int) -> float:
    """About the highest value that `passing` of these previews are above, by bisection."""
    lows = highs = load(float32, previews, LANES)
    for first in range(0, count, LANES):
        value = load(float32, previews + 4 * first, LANES)
        lows, highs = minimum(lows, value), maximum(highs, value)
    low, high = smallest(lows), largest(highs)
    for _ in range(_HALVINGS):
        middle, above = (low + high) * float32(0.5), splat(int32, 0)
        for first in range(0, count, LANES):
            above += convert(int32, load(float32, previews + 4 * first, LANES) > middle)
        low, high = (middle, high) if total(above) >= passing else (low, middle)
    return low


@inlined
def _rough_exp(x: Any) -> Any:
    """eˣ within 4% for x ≤ 0, by writing x / ln 2 into a float's bits (Schraudolph 1999)."""
    word = maximum(splat(float32, 0), fma(x, 2**23 / math.log(2), 2**23 * (127 - 0.0564)))
    return reinterpret(float32, convert(int32, word))


@function
def _mark(previews: int, count: int, threshold: float, marks: Any) -> float:
    """Set a bit for each preview above the threshold. Returns the others' sum of exp(preview - threshold)."""
    padded, rest = _padded(count), splat(float32, 0)
    for place in range(count, padded):
        pointer(float32, previews)[place] = -math.inf
    for vector in range(padded // LANES):
        value = load(float32, previews + 4 * LANES * vector, LANES) - threshold
        marks[vector] = bits(value > 0.0)
        rest += _rough_exp(where(value > 0.0, -math.inf, value))
    return total(rest)


@inlined
def _add(sums: Any, weights: int, x: int, first: int) -> Any:
    return fma(convert(float32, load(int8, weights + first, LANES)), load(float32, x + 4 * first, LANES), sums)


@function
def _rescore(screen: Any, features: int, x: int, tokens: Any, count: int, logits: Any) -> float:
    """Write the tokens' exact logits, and return what a preview lacks of every logit: features · centre."""
    width, table, of_tokens = screen[WIDTH], screen[TABLE], pointer(float32, screen[OF_TOKENS])
    size, offset = (width + 63) // 64 * 64, splat(float32, 0)
    for first in range(0, size, LANES):
        value = load(float32, features + 4 * first, width - first)
        offset = fma(value, load(float32, screen[CENTRE] + 4 * first, width - first), offset)
        store(x + 4 * first, value * load(float32, screen[BALANCE] + 4 * first, width - first), LANES)
    for place in range(count):
        token, later = int64(tokens[place]), int64(tokens[min(place + _AHEAD, count - 1)])
        weights = table + size * token
        prefetch(screen[OF_TOKENS] + 8 * later)
        a = b = c = d = splat(float32, 0)
        for first in range(0, size, 4 * LANES):
            prefetch(table + size * later + first)
            a, b = _add(a, weights, x, first), _add(b, weights, x, first + LANES)
            c, d = _add(c, weights, x, first + 2 * LANES), _add(d, weights, x, first + 3 * LANES)
        logits[place] = of_tokens[2 * token] + of_tokens[2 * token + 1] * total((a + b) + (c + d))
    return total(offset)


@function
def _choose(call: Any, row: int, of_row: int, spare: int) -> None:
    """One row's results, from its bits. `spare` has room for nine bytes a token, and for a copy of the features."""
    index, k, screen = (0, 0, 0, row), call[K], pointer(int64, call[_SCREEN])
    vocabulary, marks = screen[VOCABULARY], pointer(int64, of_row + 64)
    size = _padded(vocabulary)
    tokens, logits, bans, x = pointer(int32, spare), spare + 4 * size, spare + 8 * size, spare + 9 * size
    wanted = pointer(int64, pointer(int64, at(call, _WANTED, index))[0])
    for place in range(1, 1 + wanted[0]):
        marks[wanted[place] >> 6] |= 1 << (wanted[place] & 63)
    tokens[0] = count = allowed = 0
    for word in range(size // 64):
        left = marks[word]
        while left:
            tokens[count], count, left = 64 * word + lowest_bit(left), count + 1, left & (left - 1)
    banned = pointer(uint8, pointer(int64, at(call, _BANS, index))[0])
    for place in range(count):
        pointer(uint8, bans)[place] = banned[tokens[place]]
        allowed += not banned[tokens[place]]
    if allowed < k:  # The bans have left too few, so every token that they allow is a candidate.
        for token in range(vocabulary):
            if not (banned[token] or marks[token >> 6] >> (token & 63) & 1):
                tokens[count], pointer(uint8, bans)[count], count = token, 0, count + 1
    offset = _rescore(screen, at(call, _FEATURES, index), x, tokens, count, pointer(float32, logits))
    best, ids = pointer(float32, at(call, _BEST, index)), pointer(int64, at(call, _IDS, index))
    softmax = pointer(float32, x)
    selection.begin(best, ids, k, softmax)
    softmax[0], softmax[1] = pointer(float32, of_row)[_THRESHOLD] + offset, pointer(float32, of_row)[_REST]
    selection.absorb(best, ids, k, softmax, bans, logits, int64(0), count)
    selection.finish(best, ids, k, softmax)
    for place in range(k):
        ids[place] = tokens[ids[place]]


def screened(call: Any) -> int:
    """`products.generate` with the preview's weights. `Screen.likeliest` describes the operands."""
    rows, screen, block = call[SHAPE + ROWS], pointer(int64, call[_SCREEN]), block_size(call)
    vocabulary, span = screen[VOCABULARY], screen[SAMPLE]
    previews, previews_stride, of_row_bytes = at(call, _SCRATCH, FIRST), 4 * span + 64, 64 + _padded(vocabulary) // 8
    spare = previews + previews_stride * call[BLOCK]
    scratch = spare + 9 * _padded(vocabulary) + 4 * _padded(screen[WIDTH]) + _padded(of_row_bytes * call[BLOCK])
    of_rows, passing = scratch - of_row_bytes * call[BLOCK], max(1, screen[CANDIDATES] * span // vocabulary)
    for first in range(0, rows, block):
        count, given = min(block, rows - first), at(call, _PROJECTED, (0, 0, 0, first))
        x, x_stride = prepare(call, given, stride(call, _PROJECTED, ROWS), count, scratch)
        for token in range(-span, vocabulary, span):
            tokens = min(span, vocabulary - token)
            sharing.product(
                call, x, x_stride, count, scratch, span + token, span + token + tokens, previews, previews_stride
            )
            for row in range(count):
                own, of_row = previews + previews_stride * row, of_rows + of_row_bytes * row
                sums = pointer(float32, of_row)
                if token < 0:
                    sums[_THRESHOLD], sums[_REST] = _threshold(own, span, passing), 0
                else:
                    sums[_REST] += _mark(own, tokens, sums[_THRESHOLD], pointer(uint16, of_row + 64 + token // 8))
        for row in range(count):
            _choose(call, first + row, of_rows + of_row_bytes * row, spare)
    return 0

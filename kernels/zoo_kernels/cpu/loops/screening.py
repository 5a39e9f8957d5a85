"""The generator behind a screen: a row's preview of all logits, and then the exact logits of its candidates.

The candidates are the tokens whose preview is above a threshold. To find one that about n tokens pass, they are dealt
into 2n groups. Those n fall into a share of 1 - exp(-1/2) of the groups, so that many groups' highest must pass it.
"""

import math
from typing import Any

from numba import float32, int8, int32, int64, uint8

from zoo_kernels.cpu.encoding import (
    BALANCE,
    CANDIDATES,
    CENTRE,
    OF_TOKENS,
    PARAMETERS,
    SHAPE,
    TABLE,
    WIDTH,
)
from zoo_kernels.cpu.loops import selection, sharing
from zoo_kernels.cpu.loops.maths import maximum, minimum
from zoo_kernels.cpu.loops.operands import FIRST, at, stride
from zoo_kernels.cpu.loops.strips import BLOCK, OUTPUTS, ROWS, K, block_size, prepare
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
_PASSING = 1 - math.exp(-0.5)
_HALVINGS = 12
_AHEAD = 8  # Tokens whose weights are on their way from memory.


@function
def _threshold(preview: int, vocabulary: int, groups: int, peaks: int) -> float:
    """A value that about half as many tokens pass as there are groups, of which there are no more than tokens."""
    for first in range(0, groups, LANES):
        store(peaks + 4 * first, load(float32, preview + 4 * first, LANES), LANES)
    for start in range(groups, vocabulary, groups):
        for first in range(0, min(groups, vocabulary - start), LANES):
            dealt = load(float32, preview + 4 * (start + first), LANES)
            store(peaks + 4 * first, maximum(load(float32, peaks + 4 * first, LANES), dealt), LANES)
    lows = highs = load(float32, peaks, LANES)
    for first in range(0, groups, LANES):
        peak = load(float32, peaks + 4 * first, LANES)
        lows, highs = minimum(lows, peak), maximum(highs, peak)
    low, high = smallest(lows), largest(highs)
    for _ in range(_HALVINGS):
        middle, above = (low + high) * float32(0.5), splat(int32, 0)
        for first in range(0, groups, LANES):
            above += convert(int32, load(float32, peaks + 4 * first, LANES) > middle)
        low, high = (middle, high) if total(above) >= _PASSING * groups else (low, middle)
    return low


@inlined
def _rough_exp(x: Any) -> Any:
    """eˣ within 4% for x ≤ 0, by writing x / ln 2 into a float's bits (Schraudolph 1999)."""
    word = maximum(splat(float32, 0), fma(x, 2**23 / math.log(2), 2**23 * (127 - 0.0564)))
    return reinterpret(float32, convert(int32, word))


@function
def _candidates(preview: int, vocabulary: int, threshold: float, marks: Any, tokens: Any) -> tuple[int, float]:
    """List the tokens above the threshold. Returns their number, and the others' sum of exp(preview - threshold)."""
    marked, count, rest = 0, 0, splat(float32, 0)
    for first in range(0, vocabulary, LANES):  # No branch, since none could be predicted.
        value = load(float32, preview + 4 * first, LANES)
        lanes = bits(value > threshold)
        marks[marked] = first << LANES | lanes
        marked += lanes != 0
        rest += _rough_exp(where(value > threshold, -math.inf, value - threshold))
    for mark in range(marked):
        first, lanes = marks[mark] >> LANES, marks[mark] & (1 << LANES) - 1
        while lanes:
            tokens[count], count, lanes = first + lowest_bit(lanes), count + 1, lanes & (lanes - 1)
    return count, total(rest)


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
def _choose(call: Any, row: int, preview: int, spare: int) -> None:
    """One row's results, from its preview. `spare` has room for nine bytes a token, and for a copy of the features."""
    index, vocabulary, k, screen = (0, 0, 0, row), call[OUTPUTS], call[K], pointer(int64, call[_SCREEN])
    size, previews = _padded(vocabulary), pointer(float32, preview)
    tokens, logits, bans, x = pointer(int32, spare), spare + 4 * size, spare + 8 * size, spare + 9 * size
    store(preview + 4 * vocabulary, splat(float32, -math.inf), LANES)
    threshold = _threshold(preview, vocabulary, 2 * screen[CANDIDATES], logits)
    wanted = pointer(int64, pointer(int64, at(call, _WANTED, index))[0])
    for place in range(1, 1 + wanted[0]):
        previews[wanted[place]] = math.inf
    tokens[0] = 0
    count, rest = _candidates(preview, vocabulary, threshold, pointer(int64, logits), tokens)
    banned, allowed = pointer(uint8, pointer(int64, at(call, _BANS, index))[0]), 0
    for place in range(count):
        pointer(uint8, bans)[place] = banned[tokens[place]]
        allowed += not banned[tokens[place]]
    if allowed < k:  # The bans have left too few, so every token that they allow is a candidate.
        for token in range(vocabulary):
            if not (banned[token] or previews[token] > threshold):
                tokens[count], pointer(uint8, bans)[count], count = token, 0, count + 1
    offset = _rescore(screen, at(call, _FEATURES, index), x, tokens, count, pointer(float32, logits))
    best, ids = pointer(float32, at(call, _BEST, index)), pointer(int64, at(call, _IDS, index))
    softmax = pointer(float32, x)
    selection.begin(best, ids, k, softmax)
    softmax[0], softmax[1] = threshold + offset, rest
    selection.absorb(best, ids, k, softmax, bans, logits, int64(0), count)
    selection.finish(best, ids, k, softmax)
    for place in range(k):
        ids[place] = tokens[ids[place]]


@inlined
def _padded(vocabulary: int) -> int:
    return (vocabulary + LANES + 63) // 64 * 64


def screened(call: Any) -> int:
    """`products.generate` with the preview's weights. `Screen.likeliest` describes the operands."""
    rows, vocabulary, block = call[SHAPE + ROWS], call[OUTPUTS], block_size(call)
    previews, size = at(call, _SCRATCH, FIRST), _padded(vocabulary)
    spare = previews + 4 * size * call[BLOCK]
    scratch = spare + 9 * size + 4 * _padded(pointer(int64, call[_SCREEN])[WIDTH])
    for first in range(0, rows, block):
        count, given = min(block, rows - first), at(call, _PROJECTED, (0, 0, 0, first))
        x, x_stride = prepare(call, given, stride(call, _PROJECTED, ROWS), count, scratch)
        sharing.product(call, x, x_stride, count, scratch, int64(0), vocabulary, previews, 4 * size)
        for row in range(count):
            _choose(call, first + row, previews + 4 * size * row, spare)
    return 0

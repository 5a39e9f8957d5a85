"""Attention of one query at a time, to a sentence's keys, to a hypothesis's own past, or to both in one softmax.

The keys that a query may see are first listed by address, once for all heads. So nothing is copied, and padding changes
no bit of a result. `cpu.attention.attend` gives the operands, whose last axes are the heads and a row.
"""

import math
from typing import Any

from numba import float32, int32, int64, uint8

from zoo_kernels.cpu.encoding import ADDITIVE, BIASED, OUT_OF_RANGE, PARAMETERS, SHAPE
from zoo_kernels.cpu.loops.maths import bounded_exp, maximum, sigmoid
from zoo_kernels.cpu.loops.operands import FIRST, ROW, at, following, kind_of, read, stride, write
from zoo_kernels.cpu.loops.vectors import (
    LANES,
    fma,
    inlined,
    largest,
    load,
    pointer,
    prefetch,
    real,
    reinterpret,
    splat,
    store,
    store_totals,
    total,
    where,
)

_OUT, _QUERY, _SCRATCH, _BIAS, _VECTOR, _KEYS, _VALUES, _PADDING, _HIDDEN, _SENTENCE = range(10)
_KEY, _VALUE, _PAST_KEYS, _PAST_VALUES, _ANCESTORS, _OWN, _POSITION = range(10, 17)
_SCALE, _SIZE, _GROUP, _LENGTH, _SCORES = range(PARAMETERS, PARAMETERS + 5)
_KEYS_JUMP, _VALUES_JUMP, _PADDING_JUMP, _CAPACITY, _ANCESTOR_JUMP = range(PARAMETERS + 5, PARAMETERS + 10)
_HEAD = 3

# A key on the list: its address, its value's, the bytes from one head to the next in each, and its bias's address.
_LISTED_KEY, _LISTED_VALUE, _KEY_HEADS, _VALUE_HEADS, _LISTED_BIAS = range(_LISTED := 5)


@inlined
def _note(listed: Any, count: int, key: int, value: int, key_heads: int, value_heads: int, bias: int) -> None:
    first = _LISTED * count
    listed[first + _LISTED_KEY], listed[first + _LISTED_VALUE], listed[first + _LISTED_BIAS] = key, value, bias
    listed[first + _KEY_HEADS], listed[first + _VALUE_HEADS] = key_heads, value_heads


@inlined
def _list_sentence(call: Any, index: Any, listed: Any) -> int:
    """List the sentence's keys but for padding and, for a causal query, the last ones. Returns how many there are."""
    sentence, count = pointer(int64, at(call, _SENTENCE, index))[0], 0
    key, key_step = at(call, _KEYS, index) + sentence * call[_KEYS_JUMP], stride(call, _KEYS, ROW)
    value, value_step = at(call, _VALUES, index) + sentence * call[_VALUES_JUMP], stride(call, _VALUES, ROW)
    padding, padding_step = at(call, _PADDING, index) + sentence * call[_PADDING_JUMP], stride(call, _PADDING, ROW)
    bias, bias_step = at(call, _BIAS, index), stride(call, _BIAS, ROW)
    key_heads, value_heads = stride(call, _KEYS, _HEAD), stride(call, _VALUES, _HEAD)
    for n in range(call[_LENGTH] - pointer(int64, at(call, _HIDDEN, index))[0]):
        _note(listed, count, key + n * key_step, value + n * value_step, key_heads, value_heads, bias + n * bias_step)
        count += pointer(uint8, padding + n * padding_step)[0] == 0
    return count


@inlined
def _list_past(call: Any, index: Any, listed: Any, count: int, position: int) -> int:
    """Store the newest key and value, and add them and those of the hypothesis's ancestors to the list."""
    ancestors, kind, kind_size = at(call, _ANCESTORS, index), kind_of(call, _ANCESTORS), stride(call, _ANCESTORS, ROW)
    write(kind, ancestors + position * kind_size, pointer(int64, at(call, _OWN, index))[0])
    key, value, step = at(call, _PAST_KEYS, index), at(call, _PAST_VALUES, index), stride(call, _PAST_KEYS, ROW)
    bias, bias_step, heads = at(call, _BIAS, index), stride(call, _BIAS, ROW), stride(call, _PAST_KEYS, _HEAD)
    offset, jump, size = 0, call[_ANCESTOR_JUMP], call[_SIZE]
    for n in range(position + 1):
        offset = n * step + read(int64, kind, ancestors + n * kind_size) * jump
        _note(listed, count + n, key + offset, value + offset, heads, heads, bias + n * bias_step)
    for to, operand in ((key + offset, int64(_KEY)), (value + offset, int64(_VALUE))):
        new, new_heads = at(call, operand, index), stride(call, operand, _HEAD)
        for head in range(call[SHAPE + _HEAD] // call[_GROUP]):
            for first in range(0, size, LANES):
                part = load(float32, new + head * new_heads + 4 * first, size - first)
                store(to + head * heads + 4 * first, part, size - first)
    return count + position + 1


@inlined
def _address(listed: Any, n: int, head: int, which: int) -> int:
    """Where a head has the nth key on the list, or its value: `which` is _LISTED_KEY or _LISTED_VALUE."""
    return listed[_LISTED * n + which] + head * listed[_LISTED * n + _KEY_HEADS + which]


@inlined
def _four(listed: Any, n: int, head: int, which: int) -> tuple[int, int, int, int]:
    a, b = _address(listed, n, head, which), _address(listed, n + 1, head, which)
    return a, b, _address(listed, n + 2, head, which), _address(listed, n + 3, head, which)


@inlined
def _dot_products(query: int, keys: Any, scores: int, size: int, whole: bool) -> None:
    """Four keys' scores. `whole` says that the size is a multiple of a vector's."""
    a = b = c = d = splat(float32, 0)
    first = 0
    while first < size:
        offset, left = 4 * first, LANES if whole else size - first
        part = load(float32, query + offset, left)
        a, b = fma(part, load(float32, keys[0] + offset, left), a), fma(part, load(float32, keys[1] + offset, left), b)
        c, d = fma(part, load(float32, keys[2] + offset, left), c), fma(part, load(float32, keys[3] + offset, left), d)
        first += LANES
    store_totals(scores, a, b, c, d)


@inlined
def _fetch(four: Any, size: int) -> None:
    offset = 0
    while offset < 4 * size:
        prefetch(four[0] + offset)
        prefetch(four[1] + offset)
        prefetch(four[2] + offset)
        prefetch(four[3] + offset)
        offset += 64


@inlined
def _additive_scores(query: int, listed: Any, scores: Any, count: int, size: int, vector: int) -> None:
    """vᵀ tanh(query + key), by way of tanh x = 2 σ(2x) - 1. The softmax ignores the constant."""
    for n in range(count):
        products, key = splat(float32, 0), listed[_LISTED * n + _LISTED_KEY]
        for first in range(0, size, LANES):
            x = load(float32, query + 4 * first, size - first) + load(float32, key + 4 * first, size - first)
            products = fma(sigmoid(x + x), load(float32, vector + 4 * first, size - first), products)
        scores[n] = 2 * total(products)


@inlined
def _add_bias(listed: Any, scores: Any, count: int, unbiased: int, offset: int, scale: float) -> None:
    for n in range(count):
        bias = pointer(float32, listed[_LISTED * n + _LISTED_BIAS] + offset)[0] if n >= unbiased else float32(0)
        scores[n] = scale * scores[n] + bias


@inlined
def _softmax(scores: int, count: int, scale: float) -> None:
    """Turn scores into weights, with zeros up to a whole vector. Where all are -inf, the weights are 0."""
    peaks, sums = splat(float32, -3e38), splat(float32, 0)
    for first in range(0, count, LANES):
        scaled = where(real(count - first), load(float32, scores + 4 * first, LANES) * scale, -math.inf)
        store(scores + 4 * first, scaled, LANES)
        peaks = maximum(peaks, scaled)
    peak = largest(peaks)
    for first in range(0, count, LANES):
        powers = bounded_exp(load(float32, scores + 4 * first, LANES) - peak)
        store(scores + 4 * first, powers, LANES)
        sums += powers
    share = float32(1) / max(total(sums), float32(1))  # The highest score gives 1.
    for first in range(0, count, LANES):
        store(scores + 4 * first, load(float32, scores + 4 * first, LANES) * share, LANES)


@inlined
def _mix(outs: Any, heads: Any, listed: Any, weights: Any, count: int, offset: int, left: int) -> None:
    """Two vectors of the results of two heads, since those four sums do not wait for each other."""
    a = b = c = d = splat(float32, 0)
    for n in range(count):
        one = _address(listed, n, heads[0], _LISTED_VALUE) + offset
        other = _address(listed, n, heads[1], _LISTED_VALUE) + offset
        a = fma(load(float32, one, left), weights[0][n], a)
        b = fma(load(float32, one + 4 * LANES, left - LANES), weights[0][n], b)
        c = fma(load(float32, other, left), weights[1][n], c)
        d = fma(load(float32, other + 4 * LANES, left - LANES), weights[1][n], d)
    store(outs[0] + offset, a, left)
    store(outs[0] + offset + 4 * LANES, b, left - LANES)
    store(outs[1] + offset, c, left)
    store(outs[1] + offset + 4 * LANES, d, left - LANES)


@inlined
def _finish(call: Any, index: Any, listed: Any, all_scores: int, most: int, count: int, unbiased: int) -> None:
    """From a query's dot products to its result. Each stage is done for all heads, which do not wait for each other."""
    heads, group, value_size = call[SHAPE + _HEAD], call[_GROUP], call[SHAPE + ROW]
    outs, scale = at(call, _OUT, index), reinterpret(float32, int32(call[_SCALE]))
    for head in range(heads):
        scores = all_scores + 4 * head * most
        if call[_SCORES] == ADDITIVE:
            query = at(call, _QUERY, index) + head * stride(call, _QUERY, _HEAD)
            _additive_scores(query, listed, pointer(float32, scores), count, call[_SIZE], at(call, _VECTOR, index))
        elif call[_SCORES] == BIASED:
            _add_bias(listed, pointer(float32, scores), count, unbiased, head * stride(call, _BIAS, _HEAD), scale)
        _softmax(scores, count, float32(1) if call[_SCORES] == BIASED else scale)
    for head in range(0, heads, 2):
        other = min(head + 1, heads - 1)
        pair = (head, other) if group == 1 else (head // group, other // group)
        results = outs + head * stride(call, _OUT, _HEAD), outs + other * stride(call, _OUT, _HEAD)
        weights = pointer(float32, all_scores + 4 * head * most), pointer(float32, all_scores + 4 * other * most)
        for first in range(0, value_size, 2 * LANES):
            if value_size - first >= 2 * LANES:
                _mix(results, pair, listed, weights, count, 4 * first, int64(2 * LANES))
            else:
                _mix(results, pair, listed, weights, count, 4 * first, value_size - first)


def attend(call: Any) -> int:
    """softmax(scores) values, for each query.

    Keys and values have left the processor's cache since the last step, and lie far apart. So the next query's are
    listed one turn ahead, and fetched between this one's dot products.
    """
    heads, group, size, value_size = call[SHAPE + _HEAD], call[_GROUP], call[_SIZE], call[SHAPE + ROW]
    most, scratch = call[_LENGTH] + call[_CAPACITY] + LANES, at(call, _SCRATCH, FIRST)
    listed, next_listed = pointer(int64, scratch), pointer(int64, scratch + 8 * _LISTED * most)
    all_scores, queries = scratch + 16 * _LISTED * most, call[SHAPE] * call[SHAPE + 1] * call[SHAPE + 2]
    index = next_index = FIRST
    count = unbiased = 0
    for turn in range(queries + 1):
        next_count = next_unbiased = shared_keys = 0
        if turn < queries:
            next_count = _list_sentence(call, next_index, next_listed)
            if count and next_count and next_listed[_LISTED_KEY] == listed[_LISTED_KEY]:
                shared_keys = next_count  # A sentence's queries come in a row.
            if call[_CAPACITY]:  # The bias is then for the past.
                position = pointer(int64, at(call, _POSITION, next_index))[0]
                if not 0 <= position < call[_CAPACITY]:
                    return OUT_OF_RANGE
                next_count, next_unbiased = _list_past(call, next_index, next_listed, next_count, position), next_count
            spare = at(call, _QUERY, next_index)
            for n in range(next_count, next_count + 3):  # Keys are taken four at a time.
                _note(next_listed, n, spare, spare, int64(0), int64(0), spare)
        query, query_heads = at(call, _QUERY, index), stride(call, _QUERY, _HEAD)
        scored = 0 if call[_SCORES] == ADDITIVE else count
        for n in range(0, max(scored, next_count), 4):
            fetches = n < next_count and min(n + 4, next_count) > shared_keys
            for head in range(heads):
                key_head = head if group == 1 else head // group
                if fetches:
                    _fetch(_four(next_listed, n, key_head, _LISTED_KEY), size)
                    _fetch(_four(next_listed, n, key_head, _LISTED_VALUE), value_size)
                if n < scored:
                    keys, scores = _four(listed, n, key_head, _LISTED_KEY), all_scores + 4 * (head * most + n)
                    if size % LANES:
                        _dot_products(query + head * query_heads, keys, scores, size, False)
                    else:
                        _dot_products(query + head * query_heads, keys, scores, size, True)
        if turn:
            _finish(call, index, listed, all_scores, most, count, unbiased)
        listed, next_listed, count, unbiased, index = next_listed, listed, next_count, next_unbiased, next_index
        next_index = following(call, (index[0], index[1], index[2], heads - 1))
    return 0

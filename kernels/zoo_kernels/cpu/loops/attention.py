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
def _key(listed: Any, n: int, head: int) -> int:
    return listed[_LISTED * n + _LISTED_KEY] + head * listed[_LISTED * n + _KEY_HEADS]


@inlined
def _value(listed: Any, n: int, head: int) -> int:
    return listed[_LISTED * n + _LISTED_VALUE] + head * listed[_LISTED * n + _VALUE_HEADS]


@inlined
def _dot_products(query: int, head: int, listed: Any, n: int, scores: int, size: int, whole: bool) -> None:
    """A head's scores for four keys from the nth on. `whole` says that the size is a multiple of a vector's."""
    keys = _key(listed, n, head), _key(listed, n + 1, head), _key(listed, n + 2, head), _key(listed, n + 3, head)
    a = b = c = d = splat(float32, 0)
    first = 0
    while first < size:
        offset, left = 4 * first, LANES if whole else size - first
        part = load(float32, query + offset, left)
        a, b = fma(part, load(float32, keys[0] + offset, left), a), fma(part, load(float32, keys[1] + offset, left), b)
        c, d = fma(part, load(float32, keys[2] + offset, left), c), fma(part, load(float32, keys[3] + offset, left), d)
        first += LANES
    store_totals(scores + 4 * n, a, b, c, d)


@inlined
def _fetch_values(head: int, listed: Any, n: int, size: int) -> None:
    """Ask for four values from the nth on. They have left the cache since the last step, and lie far apart."""
    a, b = _value(listed, n, head), _value(listed, n + 1, head)
    c, d = _value(listed, n + 2, head), _value(listed, n + 3, head)
    offset = 0
    while offset < 4 * size:
        prefetch(a + offset)
        prefetch(b + offset)
        prefetch(c + offset)
        prefetch(d + offset)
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
        one, other = _value(listed, n, heads[0]) + offset, _value(listed, n, heads[1]) + offset
        a = fma(load(float32, one, left), weights[0][n], a)
        b = fma(load(float32, one + 4 * LANES, left - LANES), weights[0][n], b)
        c = fma(load(float32, other, left), weights[1][n], c)
        d = fma(load(float32, other + 4 * LANES, left - LANES), weights[1][n], d)
    store(outs[0] + offset, a, left)
    store(outs[0] + offset + 4 * LANES, b, left - LANES)
    store(outs[1] + offset, c, left)
    store(outs[1] + offset + 4 * LANES, d, left - LANES)


def attend(call: Any) -> int:
    """softmax(scores) values, for each query. Each stage is done for all heads, which do not wait for each other."""
    heads, group, size, value_size = call[SHAPE + _HEAD], call[_GROUP], call[_SIZE], call[SHAPE + ROW]
    most, scale = call[_LENGTH] + call[_CAPACITY] + LANES, reinterpret(float32, int32(call[_SCALE]))
    listed, all_scores = pointer(int64, at(call, _SCRATCH, FIRST)), at(call, _SCRATCH, FIRST) + 8 * _LISTED * most
    index, fetched, query_heads = FIRST, 0, stride(call, _QUERY, _HEAD)
    for _ in range(call[SHAPE] * call[SHAPE + 1] * call[SHAPE + 2]):
        count, unbiased = _list_sentence(call, index, listed), 0
        if call[_CAPACITY]:  # The bias is then for the past.
            position = pointer(int64, at(call, _POSITION, index))[0]
            if not 0 <= position < call[_CAPACITY]:
                return OUT_OF_RANGE
            count, unbiased = _list_past(call, index, listed, count, position), count
        start = 0
        if call[_LENGTH]:  # A sentence's queries come in a row.
            start, fetched = (unbiased or count) * (listed[_LISTED_KEY] == fetched), listed[_LISTED_KEY]
        queries, outs = at(call, _QUERY, index), at(call, _OUT, index)
        for n in range(count, count + 3):  # Keys are taken four at a time.
            _note(listed, n, queries, queries, int64(0), int64(0), queries)
        for n in range(0, count * (call[_SCORES] != ADDITIVE), 4):
            for head in range(heads):
                query, scores = queries + head * query_heads, all_scores + 4 * head * most
                shared = head if group == 1 else head // group
                if n + 4 > start:
                    _fetch_values(shared, listed, n, value_size)
                if size % LANES:
                    _dot_products(query, shared, listed, n, scores, size, False)
                else:
                    _dot_products(query, shared, listed, n, scores, size, True)
        for head in range(heads):
            scores = all_scores + 4 * head * most
            if call[_SCORES] == ADDITIVE:
                query, vector = queries + head * query_heads, at(call, _VECTOR, index)
                _additive_scores(query, listed, pointer(float32, scores), count, size, vector)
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
        index = following(call, (index[0], index[1], index[2], heads - 1))
    return 0

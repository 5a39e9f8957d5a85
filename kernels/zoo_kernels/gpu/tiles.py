# mypy: allow-untyped-defs, allow-incomplete-defs
"""The kernels of dot-product attention, which hold the scores one tile at a time (Dao et al. 2022).

With S = scale · Q Kᵀ + bias, P = softmax(S), and a dropout mask M whose entries are 0 or 1 / (1 - p):

    O = (M ∘ P) V        dV = (M ∘ P)ᵀ dO        dP = M ∘ (dO Vᵀ)
    dS = P ∘ (dP - δ), where δᵢ = Σⱼ Pᵢⱼ dPᵢⱼ = Oᵢ · dOᵢ
    dQ = scale · dS K    dK = scale · dSᵀ Q      dbias = dS

The forward pass saves each row's logsumexp, from which the backward pass gets any tile of P again.

A wide head does not fit in shared memory. So a product that sums over features takes them a chunk at a time, and each
span of a result's features has a program of its own, along the grid's second axis.

Where several heads share keys and values, each writes their gradients apart, and the caller adds them up.

Rows are queries and columns are keys throughout.
"""

import triton
import triton.language as tl

from zoo_kernels.gpu.softmax import LOWEST, absorb, divisor


@triton.jit
def _matrix(view, batch, head, height, width, UNIT: tl.constexpr = 1):
    """One head of one sentence: its address, two strides and shape. `UNIT` is 16 for a loose view."""
    start = view[0] + batch * (view[1] // UNIT) + head * (view[2] // UNIT)
    return start, view[3] // UNIT, view[4] // UNIT, height, width


@triton.jit
def _tile(matrix, rows, columns):
    start, row_stride, column_stride, height, width = matrix
    pointers = start + rows.to(tl.int64)[:, None] * row_stride + columns.to(tl.int64)[None, :] * column_stride
    return pointers, (rows < height)[:, None] & (columns < width)[None, :]


@triton.jit
def _load(matrix, rows, columns):
    pointers, inside = _tile(matrix, rows, columns)
    return tl.load(pointers, inside, other=0.0)


@triton.jit
def _store(matrix, rows, columns, tile):
    pointers, inside = _tile(matrix, rows, columns)
    tl.store(pointers, tile, inside)


@triton.jit
def _once(height):
    """`height` in the first span's program and 0 in the others, so that a result which all compute is stored once."""
    return tl.where(tl.program_id(1) == 0, height, 0)


@triton.jit
def _add_product(total, left, right, PLAN: tl.constexpr):
    return tl.dot(left.to(right.dtype), right, total, input_precision=PLAN.precision)


@triton.jit
def _inner_products(left, right, rows, columns, SIZE: tl.constexpr, PLAN: tl.constexpr):
    """A tile of the product left @ rightᵀ, summed over the features a chunk at a time."""
    products = tl.full((PLAN.rows, PLAN.columns), 0, tl.float32)
    for start in range(0, SIZE, PLAN.chunk):
        features = start + tl.arange(0, PLAN.chunk)
        products = _add_product(products, _load(left, rows, features), tl.trans(_load(right, columns, features)), PLAN)
    return products


@triton.jit
def _scores(query, key, padding, bias, place, rows, columns, scale, PLAN: tl.constexpr):
    """A tile of the scores, scale · query keyᵀ + bias, with -inf where a query may not see a key."""
    batch, head, queries, keys = place
    scores = _inner_products(query, key, rows, columns, PLAN.size, PLAN) * scale
    if bias is not None:
        scores += _load(_matrix(bias, batch, head, queries, keys, 16), rows, columns).to(tl.float32)
    seen = columns < keys
    if padding is not None:
        seen &= tl.load(padding + batch * keys + columns, seen, other=1) == 0
    scores = tl.where(seen[None, :], scores, -float("inf"))
    if PLAN.causal:
        scores = tl.where(columns[None, :] <= rows[:, None], scores, -float("inf"))
    return scores


@triton.jit
def _dropout_mask(seed, rows, columns, dropout):
    """A tile of the dropout mask, from the seed and the position alone. `rows` are numbered through the whole batch.

    Philox for every weight would cost more than the attention. It draws one number a row, and MurmurHash3's finalizer
    mixes the column in.
    """
    bits = tl.randint(tl.load(seed), rows).to(tl.uint32)[:, None] + columns.to(tl.uint32)[None, :] * 0x9E3779B9
    bits = (bits ^ (bits >> 16)) * 0x85EBCA6B
    bits = (bits ^ (bits >> 13)) * 0xC2B2AE35
    return tl.where((bits >> 8).to(tl.int32) >= (dropout * (1 << 24)).to(tl.int32), 1 / (1 - dropout), 0.0)


@triton.jit
def _delta(output, d_output, rows, PLAN: tl.constexpr):
    delta = tl.full((PLAN.rows,), 0, tl.float32)
    for start in range(0, PLAN.value_size, PLAN.chunk):
        features = start + tl.arange(0, PLAN.chunk)
        delta += tl.sum(_load(output, rows, features).to(tl.float32) * _load(d_output, rows, features), 1)
    return delta


@triton.jit(do_not_specialize=["queries", "keys"])
def attention_forward(inputs, output, logsumexp, padding, bias, seed, queries, keys, factors, PLAN: tl.constexpr):
    """Attention's forward kernel. A program takes one block of one head's queries through all the keys."""
    scale, dropout = tl.cast(factors[0], tl.float32), tl.cast(factors[1], tl.float32)
    blocks = tl.cdiv(queries, PLAN.rows)
    pair, first = (tl.program_id(0) // blocks).to(tl.int64), tl.program_id(0) % blocks * PLAN.rows
    batch, head = pair // PLAN.heads, pair % PLAN.heads
    query = _matrix(inputs[0], batch, head, queries, PLAN.size)
    key = _matrix(inputs[1], batch, head // PLAN.group, keys, PLAN.size)
    value = _matrix(inputs[2], batch, head // PLAN.group, keys, PLAN.value_size)
    rows = first + tl.arange(0, PLAN.rows)
    features = tl.program_id(1) * PLAN.span + tl.arange(0, PLAN.span)

    peak = tl.full((PLAN.rows,), LOWEST, tl.float32)
    total = tl.full((PLAN.rows,), 0, tl.float32)
    context = tl.full((PLAN.rows, PLAN.span), 0, tl.float32)
    for start in range(0, tl.minimum(keys, first + PLAN.rows) if PLAN.causal else keys, PLAN.columns):
        columns = start + tl.arange(0, PLAN.columns)
        values = _load(value, columns, features)
        scores = _scores(query, key, padding, bias, (batch, head, queries, keys), rows, columns, scale, PLAN)
        weights, shrink, peak, total = absorb(scores, peak, total)
        if seed is not None:
            weights *= _dropout_mask(seed, pair * queries + rows, columns, dropout)
        context = _add_product(context * shrink[:, None], weights, values, PLAN)

    total = divisor(total)
    _store(_matrix(output, batch, head, queries, PLAN.value_size), rows, features, context * (1 / total)[:, None])
    if logsumexp is not None:
        tl.store(logsumexp + pair * queries + rows, peak + tl.log(total), rows < _once(queries))


@triton.jit
def _score_gradients(
    matrices, logsumexp, padding, bias, seed, place, rows, columns, delta, factors, PLAN: tl.constexpr
):
    """A tile of the attention weights after dropout, M ∘ P, and one of the scores' gradient, dS."""
    query, key, value, d_output = matrices
    batch, head, queries, _ = place
    scale, dropout = factors
    numbers = (batch * PLAN.heads + head) * queries + rows
    scores = _scores(query, key, padding, bias, place, rows, columns, scale, PLAN)
    weights = tl.exp(scores - tl.load(logsumexp + numbers, rows < queries, other=float("inf"))[:, None])
    d_weights = _inner_products(d_output, value, rows, columns, PLAN.value_size, PLAN)
    kept = weights
    if seed is not None:
        kept = weights * _dropout_mask(seed, numbers, columns, dropout)
    return kept, kept * d_weights - weights * delta[:, None]


@triton.jit(do_not_specialize=["queries", "keys"])
def attention_backward(
    inputs, outputs, gradients, d_bias, logsumexp, padding, bias, seed, queries, keys, factors, PLAN: tl.constexpr
):
    """Attention's backward kernel. A program takes a block of keys through all queries, or the other way round.

    So each gradient has one writer: there are no atomic additions, and every run gives the same bits.
    """
    scale, dropout = tl.cast(factors[0], tl.float32), tl.cast(factors[1], tl.float32)
    key_blocks = tl.cdiv(keys, PLAN.columns)
    blocks = key_blocks + tl.cdiv(queries, PLAN.rows)
    pair, block = (tl.program_id(0) // blocks).to(tl.int64), tl.program_id(0) % blocks
    batch, head = pair // PLAN.heads, pair % PLAN.heads
    query = _matrix(inputs[0], batch, head, queries, PLAN.size)
    key = _matrix(inputs[1], batch, head // PLAN.group, keys, PLAN.size)
    value = _matrix(inputs[2], batch, head // PLAN.group, keys, PLAN.value_size)
    output = _matrix(outputs[0], batch, head, queries, PLAN.value_size)
    d_output = _matrix(outputs[1], batch, head, queries, PLAN.value_size)
    matrices, place = (query, key, value, d_output), (batch, head, queries, keys)
    features = tl.program_id(1) * PLAN.span + tl.arange(0, PLAN.span)

    if block < key_blocks:
        first = block * PLAN.columns
        columns = first + tl.arange(0, PLAN.columns)
        d_key = tl.full((PLAN.columns, PLAN.span), 0, tl.float32)
        d_value = tl.full((PLAN.columns, PLAN.span), 0, tl.float32)
        for start in range(first if PLAN.causal else 0, queries, PLAN.rows):
            rows = start + tl.arange(0, PLAN.rows)
            delta = _delta(output, d_output, rows, PLAN)
            kept, d_scores = _score_gradients(
                matrices, logsumexp, padding, bias, seed, place, rows, columns, delta, (scale, dropout), PLAN
            )
            d_value = _add_product(d_value, tl.trans(kept), _load(d_output, rows, features), PLAN)
            d_key = _add_product(d_key, tl.trans(d_scores), _load(query, rows, features), PLAN)
        _store(_matrix(gradients[1], batch, head, keys, PLAN.size), columns, features, d_key * scale)
        _store(_matrix(gradients[2], batch, head, keys, PLAN.value_size), columns, features, d_value)
    else:
        first = (block - key_blocks) * PLAN.rows
        rows = first + tl.arange(0, PLAN.rows)
        delta = _delta(output, d_output, rows, PLAN)
        d_query = tl.full((PLAN.rows, PLAN.span), 0, tl.float32)
        for start in range(0, tl.minimum(keys, first + PLAN.rows) if PLAN.causal else keys, PLAN.columns):
            columns = start + tl.arange(0, PLAN.columns)
            kept, d_scores = _score_gradients(
                matrices, logsumexp, padding, bias, seed, place, rows, columns, delta, (scale, dropout), PLAN
            )
            d_query = _add_product(d_query, d_scores, _load(key, columns, features), PLAN)
            if d_bias is not None:
                _store(_matrix(d_bias, batch, head, _once(queries), keys, 16), rows, columns, d_scores)
        _store(_matrix(gradients[0], batch, head, queries, PLAN.size), rows, features, d_query * scale)

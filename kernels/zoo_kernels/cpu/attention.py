"""The operands of the compiled attention kernel, which serves plain, additive and cached attention."""

from typing import NamedTuple

import torch
from torch import Tensor

from zoo_kernels.cpu import calls
from zoo_kernels.cpu.calls import ABSENT, with_dense_rows
from zoo_kernels.cpu.encoding import ADDITIVE, BIASED, PLAIN
from zoo_kernels.cpu.repeating import repeated
from zoo_kernels.cpu.tape import Place

Keyed = tuple[Tensor, Tensor, Tensor | None]
"""A sentence's keys and values [batch, key heads, n, size], and its padding [batch, n]."""


class Past(NamedTuple):
    """Where hypotheses keep their keys and values. Those of a position lie at `jump` × its ancestor's number."""

    keys: Place  # [batch, key heads, capacity]
    values: Place
    ancestors: Tensor  # [batch, beams, capacity]
    numbers: Tensor  # [beams]: the number that each goes by as an ancestor.
    jump: int


def _grid(keys: Tensor, values: Tensor, ancestors: Tensor) -> Past:
    """The cache that `zoo_kernels.cached_attention` describes."""
    key_place, value_place = (calls.sink.get().read(tensor).pick(0, 1, 2) for tensor in (keys, values))
    return Past(key_place, value_place, ancestors, torch.arange(keys.shape[3]), keys.stride(3) * keys.itemsize)


def _fits(query: Tensor, sentence: Keyed | None, bias: Tensor | None = None, cache: tuple[Tensor, ...] = ()) -> bool:
    """Whether the shapes and types are the plain ones, which the kernel takes on trust. PyTorch judges any others.

    `cache` is the key, the value, the keys, the values and the ancestors of `zoo_kernels.cached_attention`.
    """
    given = [query, *(sentence or ())[:2], *cache[:2]]
    if any(tensor is None or tensor.ndim != 4 or tensor.dtype != torch.float32 for tensor in given):
        return False
    (batch, heads, queries, size), (_, shared, length, value_size) = query.shape, (sentence or cache)[1].shape
    wanted: list[tuple[Tensor, tuple[int, ...]]] = []
    if sentence:
        wanted += [(sentence[0], (batch, shared, length, size)), (sentence[1], (batch, shared, length, value_size))]
        if sentence[2] is not None and (sentence[2].shape != (batch, length) or sentence[2].dtype != torch.bool):
            return False
    if cache:
        key, value, keys, values, ancestors = cache
        length, grid = ancestors.shape[-1], (batch, shared, ancestors.shape[-1], queries, size)
        wanted += [(key, (batch, shared, queries, size)), (value, key.shape), (keys, grid), (values, grid)]
        wanted += [(ancestors, (batch, queries, length))]
        if value_size != size or keys.stride() != values.stride() or keys.stride(-1) != 1 or keys.dtype != key.dtype:
            return False
    full = (length, queries, heads, batch)
    if bias is not None and (
        bias.ndim > 4 or any(n not in (1, m) for n, m in zip(bias.shape[::-1], full, strict=False))
    ):
        return False
    return heads % shared == 0 and all(tensor.shape == shape for tensor, shape in wanted)


@repeated
def attend(
    query: Tensor,
    bias: Tensor | None,
    vector: Tensor | None,
    keys: Tensor | None,
    values: Tensor | None,
    padding: Tensor | None,
    *cache: Tensor,
    causal: bool = False,
    scale: float = 1.0,
) -> Tensor | None:
    """Attend from queries [batch, heads, n, size] to a sentence's keys, to each one's own past, or to both.

    A `vector` makes the scores additive. `cache` is what follows the query in `zoo_kernels.cached_attention`. The
    result is None for shapes that the kernel does not take. Its axes are the batch, the queries, the heads and a row.
    """
    sentence = None if keys is None or values is None else (keys, values, padding)
    if not _fits(query, sentence, bias, cache[:5]) or (vector is not None and vector.shape != query.shape[3:]):
        return None
    to, held = calls.sink.get(), []

    def dense(tensor: Tensor, indexed: bool = False) -> Place:
        held.append(with_dense_rows(tensor))
        return to.read(held[-1], indexed=indexed)

    (batch, heads, queries, size), value = query.shape, (sentence or cache)[1]
    of_sentence, of_past, length, jumps, capacity, jump = [ABSENT] * 5, [], 0, [0, 0, 0], 0, 0
    if sentence:
        length, hidden = value.shape[2], None
        of_sentence = [dense(tensor, indexed=True).pick(0, None, 1, 2) for tensor in sentence[:2]]
        of_sentence += [ABSENT if padding is None else to.read(padding, indexed=True).pick(0, None, None, 1)]
        buffers = [b if (b := place.buffer) and b.index is not None else None for place in of_sentence]
        jumps = [buffer.size if buffer else 0 for buffer in buffers]
        number = next((buffer.index for buffer in buffers if buffer), None)
        if causal:
            hidden = (length - 1 - torch.arange(queries)).clamp(min=0)[:, None, None]
        of_sentence += [ABSENT if tensor is None else to.read(tensor) for tensor in (hidden, number)]
    if cache:
        past = getattr(to, "past", _grid)(*cache[2:5])  # A step's tape has a cache of its own.
        capacity, jump = past.ancestors.shape[2], past.jump
        of_past = [dense(tensor).pick(0, 2, 1, 3) for tensor in cache[:2]]
        of_past += [place.pick(0, None, 1, 2) for place in (past.keys, past.values)]
        of_past += [to.read(past.ancestors).pick(0, 1, None, 2), to.read(past.numbers).pick(0, None, None)]
        of_past += [to.read(cache[5])]
    offsets = (
        ABSENT if bias is None else dense(bias).pick(*[None] * (4 - bias.ndim), *range(bias.ndim)).pick(0, 2, 1, 3)
    )
    scratch, _memory = to.scratch((80 + 4 * heads) * (length + capacity + 16))
    inputs = [dense(query).pick(0, 2, 1, 3), scratch, offsets, ABSENT if vector is None else dense(vector)]
    inputs += of_sentence + of_past
    out = torch.empty(batch, queries, heads, value.shape[3], dtype=torch.float32)
    scores = ADDITIVE if vector is not None else PLAIN if bias is None else BIASED
    parameters = [calls.float_bits(scale), size, heads // value.shape[1], length, scores]
    to.call("attend", out.shape, [to.written(out, inputs), *inputs], [*parameters, *jumps, capacity, jump], kept=2)
    return out.transpose(1, 2)

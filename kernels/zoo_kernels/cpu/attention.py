"""The operands of the compiled attention kernel, which serves plain, additive and cached attention."""

from typing import NamedTuple

import torch
from torch import Tensor

from zoo_kernels.cpu import calls
from zoo_kernels.cpu.calls import ABSENT, with_dense_rows
from zoo_kernels.cpu.encoding import ADDITIVE, BIASED, PLAIN
from zoo_kernels.cpu.tape import Place

Keyed = tuple[Tensor, Tensor, Tensor | None]
"""A sentence's keys and values [batch, key heads, n, size], and its padding [batch, n]."""


class Past(NamedTuple):
    """Where hypotheses keep their keys and values. Those of a position lie at `jump` × its ancestor's number."""

    keys: Place  # [batch, key heads, capacity]
    values: Place
    ancestors: Tensor  # [batch, beams, capacity]
    own: Tensor  # [beams]: the number that each goes by as an ancestor.
    jump: int

    @classmethod
    def of_grid(cls, keys: Tensor, values: Tensor, ancestors: Tensor) -> "Past":
        """The cache that `zoo_kernels.cached_attention` describes."""
        places = Place.of(keys).pick(0, 1, 2), Place.of(values).pick(0, 1, 2)
        return cls(*places, ancestors, torch.arange(keys.shape[3]), keys.stride(3) * keys.itemsize)


class Newest(NamedTuple):
    """A step's key and value [batch, key heads, beams, size], its position, and the past that they join."""

    key: Tensor
    value: Tensor
    position: Tensor
    past: Past


def fits(query: Tensor, sentence: Keyed | None, bias: Tensor | None = None, cache: tuple[Tensor, ...] = ()) -> bool:
    """Whether the shapes and types are the plain ones, which the kernel takes on trust. PyTorch judges any others.

    `cache` is the key, the value, the keys, the values and the ancestors of `zoo_kernels.cached_attention`.
    """
    given = [query, *(sentence or ())[:2], *cache[:2]]
    if any(each is None or each.ndim != 4 or each.dtype != torch.float32 for each in given):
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


def attend(
    query: Tensor,
    sentence: Keyed | None,
    newest: Newest | None = None,
    *,
    causal: bool = False,
    bias: Tensor | None = None,
    scale: float = 1.0,
    vector: Tensor | None = None,
) -> Tensor:
    """Attend from queries [batch, heads, n, size] to a sentence's keys, to each one's own past, or to both.

    A `vector` makes the scores additive. The kernel's axes are the batch, the queries, the heads and a row.
    """
    to, held = calls.sink.get(), []

    def dense(tensor: Tensor, indexed: bool = False) -> Place:
        held.append(with_dense_rows(tensor))
        return to.read(held[-1], indexed=indexed)

    (batch, heads, queries, size), value = query.shape, (sentence or newest or (query, query))[1]
    of_sentence, of_past, length, jumps, capacity, jump = [ABSENT] * 5, [], 0, [0, 0, 0], 0, 0
    if sentence:
        length, padding = value.shape[2], ABSENT
        keys, values = (dense(each, indexed=True).pick(0, None, 1, 2) for each in sentence[:2])
        if sentence[2] is not None:
            padding = to.read(sentence[2], indexed=True).pick(0, None, None, 1)
        buffers = [b if (b := each.buffer) and b.index is not None else None for each in (keys, values, padding)]
        jumps, number = [each.size if each else 0 for each in buffers], next((b.index for b in buffers if b), None)
        hidden = (length - 1 - torch.arange(queries)).clamp(min=0)[:, None, None] if causal else None
        of_sentence = [keys, values, padding, *(ABSENT if each is None else to.read(each) for each in (hidden, number))]
    if newest:
        past = newest.past
        capacity, jump = past.ancestors.shape[2], past.jump
        of_past = [dense(each).pick(0, 2, 1, 3) for each in newest[:2]]
        of_past += [each.pick(0, None, 1, 2) for each in (past.keys, past.values)]
        of_past += [to.read(past.ancestors).pick(0, 1, None, 2), to.read(past.own).pick(0, None, None)]
        of_past += [to.read(newest.position)]
    offsets = (
        ABSENT if bias is None else dense(bias).pick(*[None] * (4 - bias.ndim), *range(bias.ndim)).pick(0, 2, 1, 3)
    )
    scratch, _memory = to.scratch((40 + 4 * heads) * (length + capacity + 16))
    inputs = [dense(query).pick(0, 2, 1, 3), scratch, offsets, ABSENT if vector is None else dense(vector)]
    inputs += of_sentence + of_past
    out = torch.empty(batch, queries, heads, value.shape[3], dtype=torch.float32)
    scores = ADDITIVE if vector is not None else PLAIN if bias is None else BIASED
    parameters = [calls.float_bits(scale), size, heads // value.shape[1], length, scores]
    to.call("attend", out.shape, [to.written(out, inputs), *inputs], [*parameters, *jumps, capacity, jump], kept=2)
    return out.transpose(1, 2)

"""Attention over the source, and the multi-head layers of a Transformer.

The second axis of a query is the target's positions in training and the beams in search, so one layer serves both.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from torch import Tensor, nn

import zoo_kernels as kernels

_recorded: ContextVar[list[Tensor] | None] = ContextVar("recorded", default=None)


@contextmanager
def recording() -> Iterator[list[Tensor]]:
    """Collect the weights [batch, heads, queries, source] of each attention over the source in this block."""
    weights: list[Tensor] = []
    token = _recorded.set(weights)
    try:
        yield weights
    finally:
        _recorded.reset(token)


def attend(
    query: Tensor, keys: Tensor, values: Tensor, padding: Tensor, *, scale: float | None = None, dropout: float = 0.0
) -> Tensor:
    """Ask the source a question: softmax(scale · query keysᵀ) values.

    The three are [batch, n, size], or [batch, heads, n, size]. `scale` is 1 / √size by default.
    """
    if query.ndim == 3:
        return attend(query[:, None], keys[:, None], values[:, None], padding, scale=scale, dropout=dropout)[:, 0]
    if (recorded := _recorded.get()) is not None:
        recorded.append(kernels.attention_weights(query, keys, padding=padding, scale=scale))
    return kernels.attention(query, keys, values, padding=padding, scale=scale, dropout=dropout)


def attend_additively(query: Tensor, keys: Tensor, values: Tensor, padding: Tensor, vector: Tensor) -> Tensor:
    """softmax(vectorᵀ tanh(query + keys)) values, for queries, keys and values of the shape [batch, n, size]."""
    if (recorded := _recorded.get()) is not None:
        recorded.append(kernels.additive_weights(query, keys, vector, padding=padding)[:, None])
    return kernels.additive_attention(query, keys, values, vector, padding=padding)


class SelfAttention(nn.Module):
    """Multi-head attention of a sequence to itself. `inner` is the width of all heads together."""

    def __init__(self, width: int, heads: int, *, inner: int | None = None, bias: bool = True) -> None:
        super().__init__()
        self.heads = heads
        self.query_key_value = nn.Linear(width, 3 * (inner or width), bias=bias)
        self.output = nn.Linear(inner or width, width, bias=bias)

    def forward(self, x: Tensor, attention: Callable[[Tensor, Tensor, Tensor], Tensor]) -> Tensor:
        """`attention(query, key, value)` decides what each may see: the whole sentence, its past, or a cache."""
        return self.output(_join_heads(attention(*_split_heads(self.query_key_value(x), 3, self.heads))))


class SourceAttention(nn.Module):
    """Multi-head attention of the target to the source. `inner` is the width of all heads together."""

    def __init__(
        self,
        width: int,
        heads: int,
        *,
        inner: int | None = None,
        bias: bool = True,
        scale: float | None = None,
        dropout: float = 0.0,
    ) -> None:
        super().__init__()
        self.heads, self.scale, self.dropout = heads, scale, dropout
        self.query = nn.Linear(width, inner or width, bias=bias)
        self.key_value = nn.Linear(width, 2 * (inner or width), bias=bias)
        self.output = nn.Linear(inner or width, width, bias=bias)

    def remember(self, encoded: Tensor) -> tuple[Tensor, Tensor]:
        """The source's keys and values, which are computed once for all steps and beams."""
        keys, values = _split_heads(self.key_value(encoded), 2, self.heads)
        return keys, values

    def forward(self, x: Tensor, remembered: tuple[Tensor, Tensor], padding: Tensor) -> Tensor:
        query = self.query(x).unflatten(-1, (self.heads, -1)).transpose(1, 2)
        dropout = self.dropout if self.training else 0.0
        return self.output(_join_heads(attend(query, *remembered, padding, scale=self.scale, dropout=dropout)))


def _split_heads(x: Tensor, parts: int, heads: int) -> list[Tensor]:
    """[batch, n, parts × heads × size] to `parts` tensors [batch, heads, n, size]."""
    return [part.transpose(1, 2) for part in x.unflatten(-1, (parts, heads, -1)).unbind(2)]


def _join_heads(x: Tensor) -> Tensor:
    return x.transpose(1, 2).flatten(2)

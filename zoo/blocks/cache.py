"""The keys and values of the tokens written so far."""

import torch
from torch import Tensor

import zoo_kernels as kernels
from zoo.state import InPlace
from zoo_kernels import scratch
from zoo_kernels.backend import takes_tuned
from zoo_kernels.gathered import Gather


class Cache(InPlace):
    """Self-attention's past, allocated once. Reordering beams changes a small table of ancestors and copies nothing.

    `like` is any tensor [batch, heads, n, size] of the keys' type and device, such as the source's keys.
    """

    def __init__(self, like: Tensor, layers: int, beams: int, capacity: int) -> None:
        self._store = (_Log if takes_tuned(like) else _Grid)(like, layers, beams, capacity)

    @property
    def capacity(self) -> int:
        return self._store.ancestors.shape[2]

    @property
    def _any_beams(self) -> bool:
        return isinstance(self._store, _Log)

    def attend(
        self,
        layer: int,
        position: Tensor,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        *,
        bias: Tensor | None = None,
        scale: float | None = None,
    ) -> Tensor:
        """Add a key and value [batch, heads, beams, size], and attend to all so far. `bias`: [heads, capacity]."""
        scale = query.shape[-1] ** -0.5 if scale is None else scale
        return self._store.attend(layer, position, query, key, value, bias, scale)

    def reorder(self, parents: Tensor) -> None:
        self._store.reorder(parents[..., None].expand(-1, -1, self.capacity))

    def keep(self, sentences: Tensor) -> None:
        self._store.keep(sentences)


class _Grid:
    """A fixed place for each sentence, position and beam, as a replayed step needs. An ancestor is a beam's number."""

    def __init__(self, like: Tensor, layers: int, beams: int, capacity: int) -> None:
        batch, heads, _, size = like.shape
        self.entries = like.new_zeros(layers, 2, batch, heads, capacity, beams, size)
        self.ancestors = like.new_zeros(batch, beams, capacity, dtype=torch.int32)

    def attend(
        self, layer: int, position: Tensor, query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None, scale: float
    ) -> Tensor:
        keys, values = self.entries[layer]
        return kernels.cached_attention(
            query, key, value, keys, values, self.ancestors, position, bias=bias, scale=scale
        )

    def reorder(self, parents: Tensor) -> None:
        self.ancestors.copy_(self.ancestors.gather(1, parents))

    def keep(self, sentences: Tensor) -> None:
        moved = (sentences != torch.arange(len(sentences), device=sentences.device)).nonzero()[:, 0]
        self.entries[:, :, moved] = self.entries[:, :, sentences[moved]]
        self.entries = self.entries[:, :, : len(sentences)]
        self.ancestors = self.ancestors[sentences]


class _Log:
    """For a CPU: each step appends its entries, and an ancestor is an entry's row. Nothing is ever cleared or moved,
    and the part that no step reaches takes no memory."""

    def __init__(self, like: Tensor, layers: int, beams: int, capacity: int) -> None:
        batch, heads, _, size = like.shape
        entries = scratch.borrow(self, 2 * layers, capacity * batch * beams * heads * size)
        self.entries = entries.view(2 * layers, -1, size)
        self.tables = self.entries.unbind()  # Each layer's keys, then its values.
        self.ancestors = torch.zeros(batch, beams, capacity, dtype=torch.int64)
        self.length = self.used = 0  # The positions written, and the rows that they take.

    def attend(
        self, layer: int, position: Tensor, query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None, scale: float
    ) -> Tensor:
        if (length := int(position) + 1) != self.length:
            self._open(length, *query.shape)
        self.newest[2 * layer].copy_(key)
        self.newest[2 * layer + 1].copy_(value)
        bias = None if bias is None else bias[:, :length]
        weights = self.gather.scores(query.transpose(1, 2), self.tables[2 * layer], bias, scale).softmax(-1)
        return self.gather.mix(weights, self.tables[2 * layer + 1]).transpose(1, 2)

    def _open(self, length: int, batch: int, heads: int, beams: int, size: int) -> None:
        """A step's first layer finds the rows for all."""
        first, self.used, self.length = self.used, self.used + batch * beams * heads, length
        self.newest = self.entries[:, first : self.used].view(-1, batch, beams, heads, size).transpose(2, 3).unbind()
        self.ancestors[..., length - 1] = torch.arange(first, self.used, heads).view(batch, beams)
        self.gather = Gather(self.ancestors[:, :, None, :length] + torch.arange(heads)[:, None], self.entries.shape[1])

    def reorder(self, parents: Tensor) -> None:
        self.ancestors = self.ancestors.gather(1, parents)

    def keep(self, sentences: Tensor) -> None:
        self.ancestors = self.ancestors[sentences]

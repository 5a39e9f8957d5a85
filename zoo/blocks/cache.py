"""The keys and values of the tokens written so far."""

import numpy as np
import torch
from torch import Tensor

import zoo_kernels as kernels
from zoo.state import InPlace
from zoo_kernels.backend import takes_tuned
from zoo_kernels.gathered import Gather, gathered_attention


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
        # NumPy asks Linux for large pages, which are much cheaper to touch for the first time.
        entries = torch.from_numpy(np.empty((layers, 2, capacity * batch * beams * heads, size), np.float32))
        self.layers = [tuple(layer) for layer in entries]
        self.ancestors = torch.zeros(batch, beams, capacity, dtype=torch.int64)
        self.heads = torch.arange(heads)[:, None]
        self.length, self.rows = 0, slice(0, 0)  # The positions written, and the last one's rows.

    def attend(
        self, layer: int, position: Tensor, query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None, scale: float
    ) -> Tensor:
        batch, heads, beams, size = query.shape
        if (length := int(position) + 1) != self.length:  # A step's first layer finds the rows for all.
            self.length, self.rows = length, slice(self.rows.stop, self.rows.stop + batch * beams * heads)
            self.ancestors[..., length - 1] = torch.arange(self.rows.start, self.rows.stop, heads).view(batch, beams)
            self.gather = Gather.of(self.ancestors[:, :, None, :length] + self.heads)
        keys, values = self.layers[layer]
        keys[self.rows].view(batch, beams, heads, size).copy_(key.transpose(1, 2))
        values[self.rows].view(batch, beams, heads, size).copy_(value.transpose(1, 2))
        bias = None if bias is None else bias[:, :length]
        return gathered_attention(query.transpose(1, 2), keys, values, self.gather, bias, scale).transpose(1, 2)

    def reorder(self, parents: Tensor) -> None:
        self.ancestors = self.ancestors.gather(1, parents)

    def keep(self, sentences: Tensor) -> None:
        self.ancestors = self.ancestors[sentences]

"""The keys and values of the tokens written so far."""

import torch
from torch import Tensor

import zoo_kernels as kernels
from zoo.state import InPlace


class Cache(InPlace):
    """Self-attention's past, allocated once. Reordering beams changes a small table of ancestors and copies nothing.

    `like` is any tensor [batch, heads, n, size] of the keys' type and device, such as the source's keys.
    """

    def __init__(self, like: Tensor, layers: int, beams: int, capacity: int) -> None:
        batch, heads, _, size = like.shape
        self._entries = like.new_zeros(layers, 2, batch, heads, capacity, beams, size)
        self._ancestors = like.new_zeros(batch, beams, capacity, dtype=torch.int32)

    @property
    def capacity(self) -> int:
        return self._ancestors.shape[2]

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
        keys, values = self._entries[layer]
        return kernels.cached_attention(
            query, key, value, keys, values, self._ancestors, position, bias=bias, scale=scale
        )

    def reorder(self, parents: Tensor) -> None:
        self._ancestors.copy_(self._ancestors.gather(1, parents[..., None].expand_as(self._ancestors)))

    def keep(self, sentences: Tensor) -> None:
        moved = (sentences != torch.arange(len(sentences), device=sentences.device)).nonzero()[:, 0]
        self._entries[:, :, moved] = self._entries[:, :, sentences[moved]]
        self._entries = self._entries[:, :, : len(sentences)]
        self._ancestors = self._ancestors[sentences]

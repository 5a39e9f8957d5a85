"""The keys and values of the tokens written so far."""

import torch
import torch.nn.functional as F
from torch import Tensor

import zoo_kernels as kernels
from zoo.blocks import attention
from zoo.state import InPlace


class Cache(InPlace):
    """Self-attention's past, allocated once. Reordering beams changes a small table of ancestors and copies nothing.

    `like` is any tensor [batch, heads, n, size] of the keys' type and device, such as the source's keys.
    """

    def __init__(self, like: Tensor, layers: int, beams: int, capacity: int) -> None:
        self._like, self._layers = like, layers
        self._entries: Tensor | None = None  # [layers, 2, batch, heads, capacity, beams, size], from the first use on
        self._ancestors = like.new_zeros(len(like), beams, capacity, dtype=torch.int32)

    @property
    def capacity(self) -> int:
        """The most positions that it can hold."""
        return self._ancestors.shape[2]

    @property
    def _is_empty_cache(self) -> bool:
        return self._entries is None and type(self) is Cache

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
        prefix: tuple[Tensor, Tensor, Tensor] | None = None,
    ) -> Tensor:
        """Add a key and value [batch, heads, beams, size], and attend to all so far. `bias`: [heads, capacity].

        The query may have a multiple of their heads. `prefix` is the keys, values and padding of a prompt, which all of
        a sentence's beams attend to as well.
        """
        if self._entries is None:
            (batch, beams, capacity), (_, heads, _, size) = self._ancestors.shape, self._like.shape
            self._entries = self._like.new_zeros(self._layers, 2, batch, heads, capacity, beams, size)
        if prefix is not None and attention._recorded.get() is not None:  # A prompt is a source to look at, too.
            attention.attend(query, *prefix[:2], F.pad(prefix[2][:, 1:], (1, 0)), scale=scale)
        keys, values = self._entries[layer]
        return kernels.cached_attention(
            query, key, value, keys, values, self._ancestors, position, bias=bias, scale=scale, prefix=prefix
        )

    def reorder(self, parents: Tensor) -> None:
        self._ancestors.copy_(self._ancestors.gather(1, parents[..., None].expand(-1, -1, self.capacity)))

    def keep(self, sentences: Tensor) -> None:
        self._ancestors = self._ancestors[sentences]
        if self._entries is not None:
            moved = (sentences != torch.arange(len(sentences), device=sentences.device)).nonzero()[:, 0]
            self._entries[:, :, moved] = self._entries[:, :, sentences[moved]]
            self._entries = self._entries[:, :, : len(sentences)]

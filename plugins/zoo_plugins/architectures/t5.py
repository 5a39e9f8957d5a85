"""T5 (Raffel et al. 2020, "Exploring the Limits of Transfer Learning with a Unified Text-to-Text Transformer").

It is a pre-norm Transformer, x + dropout(sublayer(norm(x))), with three changes. The norm only rescales, no projection
has a bias, and no position is added to an embedding. Self-attention learns a number for each head and distance instead,
which all layers of a stack share:

    softmax(Q Kᵀ / √size + B) V,    B[head, i, j] = table[head, bucket(j - i)]

Version 1.1 and Flan-T5 untie the generator and gate the feed-forward layers (Shazeer 2020): W (gelu(U x) ⊙ V x).

The original leaves the factors 1 / √size and √width out of its equations, and puts them into its initial weights, which
suits Adafactor. Here they are written out, so that one learning rate suits every matrix. The importer converts.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from zoo.architecture import Architecture, Source
from zoo.blocks import Cache, Dropout, Embedding, Generator, SelfAttention, SourceAttention
from zoo_kernels import attention
from zoo_plugins.architectures import T5Options
from zoo_plugins.architectures.norm import Norm
from zoo_plugins.architectures.positions import Attend

_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {"relu": F.relu, "gelu": partial(F.gelu, approximate="tanh")}
_HEADROOM = 128  # A power of two, so dividing by it rounds nothing.


@dataclass(frozen=True)
class Memory:
    layers: list[tuple[Tensor, Tensor]]  # Each decoder layer's keys and values: [batch, heads, source, size]
    padding: Tensor
    language: Tensor | None


class T5(Architecture[Memory, Cache]):
    replayable = True

    def __init__(self, options: T5Options, vocabulary: int) -> None:
        super().__init__(options, vocabulary)
        self.embedding, self.dropout = Embedding(vocabulary, options.width), Dropout(options.dropout)
        self.encoder_bias = RelativeBias(options, bidirectional=True)
        self.decoder_bias = RelativeBias(options, bidirectional=False)
        self.encoder = nn.ModuleList(EncoderLayer(options) for _ in range(options.layers))
        self.decoder = nn.ModuleList(DecoderLayer(options) for _ in range(options.decoder_layers or options.layers))
        self.encoder_norm = Norm(options.width, options.epsilon)
        self.decoder_norm = Norm(options.width, options.epsilon)
        self.generator = Generator(options.width, vocabulary, tied=self.embedding if options.tied else None)

    def encode(self, source: Source) -> Memory:
        length = source.tokens.shape[1]
        bias = self.encoder_bias(torch.arange(length, device=source.tokens.device), length)
        attend = partial(attention, padding=source.padding, bias=bias[None])
        x = self.dropout(self.embedding(source.tokens))  # [batch, source, width]
        for layer in self.encoder:
            x = layer(x, attend)
        x = self.dropout(self.encoder_norm(x))
        layers: Any = self.decoder
        remembered = [layer.source_attention.sublayer.remember(x) for layer in layers]
        return Memory(remembered, source.padding, source.language)

    def decode(self, target: Tensor, memory: Memory) -> Tensor:
        length = target.shape[1]
        bias = self.decoder_bias(torch.arange(length, device=target.device), length)
        return self.run_decoder(target, memory, [partial(attention, causal=True, bias=bias[None])] * len(self.decoder))

    def start(self, memory: Memory, beams: int, capacity: int) -> Cache:
        return Cache(memory.layers[0][0], len(self.decoder), beams, capacity)

    def step(self, tokens: Tensor, position: Tensor, memory: Memory, state: Cache) -> tuple[Tensor, Cache]:
        bias = self.decoder_bias(position[None], state.capacity)[:, 0]  # [heads, capacity]: one row of B
        attends: list[Attend] = [partial(state.attend, n, position, bias=bias) for n in range(len(self.decoder))]
        return self.run_decoder(tokens, memory, attends), state

    def run_decoder(self, tokens: Tensor, memory: Memory, attends: list[Attend]) -> Tensor:
        x = self.dropout(self.embedding(tokens, memory.language))  # [batch, target or beams, width]
        for layer, attend, remembered in zip(self.decoder, attends, memory.layers, strict=True):
            x = layer(x, attend, remembered, memory.padding)
        return self.dropout(self.decoder_norm(x))


class RelativeBias(nn.Module):
    """B. A bidirectional stack spends half of its buckets on what lies ahead."""

    buckets: Tensor

    def __init__(self, options: T5Options, *, bidirectional: bool) -> None:
        super().__init__()
        self.reach = options.max_distance
        self.table = Embedding(options.buckets, options.heads, scale=options.width**0.5)  # It learns as tokens do.
        nn.init.normal_(self.table.weight, std=options.width**-0.5)
        offsets, half = torch.arange(-self.reach, self.reach + 1), options.buckets // 2
        if bidirectional:
            buckets = bucket(offsets.abs(), half, self.reach) + half * (offsets > 0)
        else:
            buckets = bucket((-offsets).clamp(min=0), options.buckets, self.reach)
        self.register_buffer("buckets", buckets, persistent=False)

    def forward(self, queries: Tensor, keys: int) -> Tensor:
        """[heads, queries, keys], for queries at these positions and the first `keys` keys."""
        offsets = torch.arange(keys, device=queries.device) - queries[:, None]
        buckets = self.buckets[offsets.clamp(-self.reach, self.reach) + self.reach]
        return self.table(buckets).permute(2, 0, 1).contiguous()


def bucket(distances: Tensor, count: int, reach: int) -> Tensor:
    """Half of the buckets hold one distance each. The rest widen logarithmically, and the last has no end."""
    exact = count // 2
    widening = (distances.clamp(min=exact) / exact).log() / math.log(reach / exact) * (count - exact)
    return torch.where(distances < exact, distances, (exact + widening.long()).clamp(max=count - 1))


class FeedForward(nn.Module):
    def __init__(self, options: T5Options) -> None:
        super().__init__()
        self.activation, self.gated = _ACTIVATIONS[options.activation], options.gated
        self.input = nn.Linear(options.width, options.feed_forward * (2 if options.gated else 1), bias=False)
        self.output = nn.Linear(options.feed_forward, options.width, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        x = self.input(x)
        if self.gated:
            gate, x = x.chunk(2, -1)
            x = self.activation(gate) * x
        else:
            x = self.activation(x)
        if x.dtype != torch.float16:
            return self.output(x)
        # Published models were trained in bfloat16, and this output passes float16's 65,504. It is computed small, and
        # enlarged in float32, which the residual stream is from here on.
        return self.output(x / _HEADROOM).float() * _HEADROOM


class Residual(nn.Module):
    def __init__(self, sublayer: nn.Module, options: T5Options) -> None:
        super().__init__()
        self.sublayer = sublayer
        self.norm = Norm(options.width, options.epsilon)
        self.dropout = Dropout(options.dropout)

    def forward(self, x: Tensor, *arguments: Any) -> Tensor:
        return x + self.dropout(self.sublayer(self.norm(x), *arguments))


class EncoderLayer(nn.Module):
    def __init__(self, options: T5Options) -> None:
        super().__init__()
        width, heads, inner = options.width, options.heads, options.inner
        self.self_attention = Residual(SelfAttention(width, heads, inner=inner, bias=False), options)
        self.feed_forward = Residual(FeedForward(options), options)

    def forward(self, x: Tensor, attend: Attend) -> Tensor:
        return self.feed_forward(self.self_attention(x, attend))


class DecoderLayer(nn.Module):
    def __init__(self, options: T5Options) -> None:
        super().__init__()
        width, heads, inner = options.width, options.heads, options.inner
        self.self_attention = Residual(SelfAttention(width, heads, inner=inner, bias=False), options)
        self.source_attention = Residual(SourceAttention(width, heads, inner=inner, bias=False), options)
        self.feed_forward = Residual(FeedForward(options), options)

    def forward(self, x: Tensor, attend: Attend, remembered: tuple[Tensor, Tensor], padding: Tensor) -> Tensor:
        x = self.self_attention(x, attend)
        x = self.source_attention(x, remembered, padding)
        return self.feed_forward(x)

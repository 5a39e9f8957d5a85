"""Average attention (Zhang et al. 2018, "Accelerating Neural Transformer via an Average Attention Network").

This is a Transformer whose decoder does not attend to its past, but averages it and gates the result:

    g = FFN(mean(y₁ … yⱼ))
    i, f = σ(W [yⱼ; g])
    h = i ⊙ yⱼ + f ⊙ g

So all that a hypothesis has to remember is one sum for each layer. Unlike the paper's, these layers are pre-norm.
"""

from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn

from zoo.architecture import Architecture, Source
from zoo.blocks import Dropout, Embedding, Generator, SelfAttention, SourceAttention
from zoo_example import AverageOptions
from zoo_kernels import attention

Sums = list[Tensor]  # Of each decoder layer's inputs so far: [batch, beams, width]


@dataclass(frozen=True)
class Memory:
    layers: list[tuple[Tensor, Tensor]]  # Each decoder layer's keys and values: [batch, heads, source, size]
    padding: Tensor
    language: Tensor | None


class AverageAttention(Architecture[Memory, Sums]):
    replayable = True

    def __init__(self, options: AverageOptions, vocabulary: int) -> None:
        super().__init__(options, vocabulary)
        self.width, self.max_length = options.width, options.max_positions
        self.words = Embedding(vocabulary, self.width)
        self.positions = Embedding(options.max_positions, self.width)
        self.dropout = Dropout(options.dropout)
        self.encoder = nn.ModuleList(EncoderLayer(options) for _ in range(options.layers))
        self.decoder = nn.ModuleList(DecoderLayer(options) for _ in range(options.layers))
        self.encoder_norm, self.decoder_norm = nn.LayerNorm(self.width), nn.LayerNorm(self.width)
        self.generator = Generator(self.width, vocabulary, tied=self.words)

    def encode(self, source: Source) -> Memory:
        positions = torch.arange(source.tokens.shape[1], device=source.tokens.device)
        x = self.dropout(self.words(source.tokens) + self.positions(positions))  # [batch, source, width]
        for layer in self.encoder:
            x = layer(x, source.padding)
        x = self.encoder_norm(x)
        return Memory([layer.source_attention.remember(x) for layer in self.decoder], source.padding, source.language)

    def decode(self, target: Tensor, memory: Memory) -> Tensor:
        positions = torch.arange(target.shape[1], device=target.device)
        x = self.dropout(self.words(target, memory.language) + self.positions(positions))  # [batch, target, width]
        for layer, remembered in zip(self.decoder, memory.layers, strict=True):
            y = layer.norms[0](x)
            x = layer(x, y, y.cumsum(1) / (positions[:, None] + 1), remembered, memory.padding)
        return self.decoder_norm(x)

    def start(self, memory: Memory, beams: int, capacity: int) -> Sums:
        return [keys.new_zeros(len(keys), beams, self.width) for keys, _ in memory.layers]

    def step(self, tokens: Tensor, position: Tensor, memory: Memory, state: Sums) -> tuple[Tensor, Sums]:
        x, sums = self.words(tokens, memory.language) + self.positions(position), []  # [batch, beams, width]
        for layer, remembered, total in zip(self.decoder, memory.layers, state, strict=True):
            y = layer.norms[0](x)
            sums.append(total + y)
            x = layer(x, y, sums[-1] / (position + 1), remembered, memory.padding)
        return self.decoder_norm(x), sums


class EncoderLayer(nn.Module):
    def __init__(self, options: AverageOptions) -> None:
        super().__init__()
        self.self_attention = SelfAttention(options.width, options.heads)
        self.feed_forward, self.dropout = feed_forward(options.width), Dropout(options.dropout)
        self.norms = nn.ModuleList(nn.LayerNorm(options.width) for _ in range(2))

    def forward(self, x: Tensor, padding: Tensor) -> Tensor:
        x = x + self.dropout(self.self_attention(self.norms[0](x), partial(attention, padding=padding)))
        return x + self.dropout(self.feed_forward(self.norms[1](x)))


class DecoderLayer(nn.Module):
    def __init__(self, options: AverageOptions) -> None:
        super().__init__()
        self.summarize, self.gates = feed_forward(options.width), nn.Linear(2 * options.width, 2 * options.width)
        self.source_attention = SourceAttention(options.width, options.heads)
        self.feed_forward, self.dropout = feed_forward(options.width), Dropout(options.dropout)
        self.norms = nn.ModuleList(nn.LayerNorm(options.width) for _ in range(3))

    def forward(self, x: Tensor, y: Tensor, mean: Tensor, remembered: tuple[Tensor, Tensor], padding: Tensor) -> Tensor:
        g = self.summarize(mean)
        i, f = self.gates(torch.cat([y, g], -1)).sigmoid().chunk(2, -1)
        x = x + self.dropout(i * y + f * g)
        x = x + self.dropout(self.source_attention(self.norms[1](x), remembered, padding))
        return x + self.dropout(self.feed_forward(self.norms[2](x)))


def feed_forward(width: int) -> nn.Module:
    return nn.Sequential(nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width))

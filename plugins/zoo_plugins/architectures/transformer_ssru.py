"""A Transformer with a recurrent decoder (Kim et al. 2019, "From Research to Production and Back").

The encoder is the post-norm Transformer's. In the decoder, a simpler simple recurrent unit (SSRU) takes the place of
self-attention:

    fₜ = σ(Wf xₜ + bf)
    cₜ = fₜ ⊙ cₜ₋₁ + (1 - fₜ) ⊙ W xₜ
    yₜ = norm(xₜ + ReLU(cₜ))

No product involves c, so training multiplies all positions at once and only scans for c. In search, a hypothesis
carries one vector for each layer and no cache, and every step costs the same.

The details are Marian's, so Firefox's models are this one: the sinusoids, the norms' ε, a generator that is the target
embedding with a bias, and a first step that reads zeros in place of a start token.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from zoo.architecture import Architecture, Source
from zoo.blocks import Dropout, Embedding, Generator, SourceAttention
from zoo_kernels import attention, gated_scan
from zoo_plugins.architectures import TransformerOptions, TransformerSsruOptions
from zoo_plugins.architectures.positions import Sinusoidal
from zoo_plugins.architectures.transformer import EncoderLayer, Residual, feed_forward


@dataclass(frozen=True)
class Memory:
    layers: list[tuple[Tensor, Tensor]]  # Each decoder layer's keys and values: [batch, heads, source, size]
    padding: Tensor
    language: Tensor | None


class TransformerSsru(Architecture[Memory, list[Tensor]]):
    replayable = True

    def __init__(self, options: TransformerSsruOptions, vocabulary: int) -> None:
        super().__init__(options, vocabulary)
        self.options, width, sizes = options, options.width, options.as_transformer()
        self.source_embedding = Embedding(vocabulary, width)
        self.target_embedding = self.source_embedding if options.tied else Embedding(vocabulary, width)
        self.position_embedding, self.dropout = Sinusoidal(fairseq=True), Dropout(options.dropout)
        self.encoder = nn.ModuleList(EncoderLayer(sizes) for _ in range(options.layers))
        self.decoder = nn.ModuleList(DecoderLayer(sizes) for _ in range(options.decoder_layers or options.layers))
        self.generator = Generator(width, vocabulary, tied=self.target_embedding, bias=True)
        for module in self.modules():
            if isinstance(module, nn.LayerNorm):
                module.eps = 1e-6

    def encode(self, source: Source) -> Memory:
        positions = torch.arange(source.tokens.shape[1], device=source.tokens.device)
        x = self.dropout(self.position_embedding(self.source_embedding(source.tokens), positions))
        dropout = self.options.attention_dropout if self.training else 0.0
        for layer in self.encoder:
            x = layer(x, partial(attention, padding=source.padding, dropout=dropout))  # [batch, source, width]
        layers: Any = self.decoder
        return Memory(
            [layer.source_attention.sublayer.remember(x) for layer in layers], source.padding, source.language
        )

    def decode(self, target: Tensor, memory: Memory) -> Tensor:
        positions = torch.arange(target.shape[1], device=target.device)
        return self.run_decoder(target, positions, memory, [None] * len(self.decoder))[0]

    def start(self, memory: Memory, beams: int, capacity: int) -> list[Tensor]:
        return [keys.new_zeros(len(keys), beams, self.options.width) for keys, _ in memory.layers]

    def step(
        self, tokens: Tensor, position: Tensor, memory: Memory, state: list[Tensor]
    ) -> tuple[Tensor, list[Tensor]]:
        return self.run_decoder(tokens, position[None], memory, state)

    def run_decoder(
        self, tokens: Tensor, positions: Tensor, memory: Memory, state: Sequence[Tensor | None]
    ) -> tuple[Tensor, list[Tensor]]:
        """The features and each layer's c, all [batch, target or beams, width]."""
        x = self.target_embedding(tokens).masked_fill(positions[:, None] == 0, 0)
        if memory.language is not None:
            x = x + self.target_embedding(memory.language[:, None])
        x, cells = self.dropout(self.position_embedding(x, positions)), []
        for layer, previous, remembered in zip(self.decoder, state, memory.layers, strict=True):
            x, cell = layer(x, previous, remembered, memory.padding)
            cells.append(cell)
        return x, cells


class Ssru(nn.Module):
    def __init__(self, options: TransformerOptions) -> None:
        super().__init__()
        width = options.width
        self.forget, self.candidate = nn.Linear(width, width), nn.Linear(width, width, bias=False)
        self.norm, self.dropout = nn.LayerNorm(width), Dropout(options.dropout)

    def forward(self, x: Tensor, previous: Tensor | None) -> tuple[Tensor, Tensor]:
        """y and c: of one step from the `previous` c or, with none, of a whole target."""
        gate, candidate = self.forget(x), self.candidate(x)
        cell = gated_scan(gate, candidate) if previous is None else candidate + gate.sigmoid() * (previous - candidate)
        return self.norm(x + self.dropout(cell.relu())), cell


class DecoderLayer(nn.Module):
    def __init__(self, options: TransformerOptions) -> None:
        super().__init__()
        width, heads = options.width, options.heads
        self.ssru = Ssru(options)
        self.source_attention = Residual(SourceAttention(width, heads, dropout=options.attention_dropout), options)
        self.feed_forward = Residual(feed_forward(options), options)

    def forward(
        self, x: Tensor, previous: Tensor | None, remembered: tuple[Tensor, Tensor], padding: Tensor
    ) -> tuple[Tensor, Tensor]:
        x, cell = self.ssru(x, previous)
        return self.feed_forward(self.source_attention(x, remembered, padding)), cell

"""Convolutional sequence to sequence (Gehring et al. 2017, "Convolutional Sequence to Sequence Learning").

A token's embedding is its word's plus its position's: e in the source, g in the target. A layer is a convolution with a
gated linear unit, A ⊗ σ(B), and a residual. The encoder's output is z, and every decoder layer attends to it:

    d = linear(h) + g
    c = Σ softmax(d · z) (z + e)

There is no normalization. Instead every sum of two is scaled by √0.5, a sum over m source positions by m √(1 / m), and
the weights start at a size that keeps the variance.
"""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from zoo.architecture import Architecture, Source
from zoo.blocks import Dropout, Embedding, Generator, attend
from zoo_plugins.architectures import ConvS2SOptions

HALF = 0.5**0.5


@dataclass(frozen=True)
class Memory:
    keys: Tensor  # [batch, source, embedding]: z
    values: Tensor  # [batch, source, embedding]: (z + e) √m
    padding: Tensor
    language: Tensor | None


# Each decoder layer's last kernel - 1 inputs, side by side: [batch, beams, (kernel - 1) × width]
Windows = list[Tensor]


class ConvS2S(Architecture[Memory, Windows]):
    replayable = True

    def __init__(self, options: ConvS2SOptions, vocabulary: int) -> None:
        super().__init__(options, vocabulary)
        self.options, self.max_length = options, options.max_positions
        embedding, width, kept = options.embedding, options.width, 1 - options.dropout
        self.words = Embedding(vocabulary, embedding, scale=1)
        self.source_positions = Embedding(options.max_positions, embedding, scale=1)
        self.target_positions = Embedding(options.max_positions, embedding, scale=1)
        for table in (self.words, self.source_positions, self.target_positions):
            nn.init.normal_(table.weight, std=0.1)
        self.dropout = Dropout(options.dropout)
        self.encoder_in, self.encoder_out = linear(embedding, width, kept), linear(width, embedding)
        self.decoder_in, self.decoder_out = linear(embedding, width, kept), linear(width, embedding)
        self.encoder = nn.ModuleList(convolution(options) for _ in range(options.layers))
        self.decoder = nn.ModuleList(DecoderLayer(options) for _ in range(options.layers))
        self.generator = Generator(embedding, vocabulary, tied=self.words, bias=True)

    def encode(self, source: Source) -> Memory:
        positions = torch.arange(source.tokens.shape[1], device=source.tokens.device)
        e = self.dropout(self.words(source.tokens) + self.source_positions(positions))
        x, kernel = self.encoder_in(e), self.options.kernel
        for layer in self.encoder:
            x = x.masked_fill(source.padding[..., None], 0)  # Padding looks like the edge of the sentence.
            x = (x + layer(windows(self.dropout(x), kernel, before=kernel // 2))) * HALF
        z = self.encoder_out(x)
        if self.training:  # Every decoder layer sends the encoder a gradient, so scale their sum down.
            z = torch.lerp(z.detach(), z, 1 / len(self.decoder))
        m = (~source.padding).sum(1)[:, None, None]
        return Memory(z, ((z + e) * HALF * m.sqrt()).to(z.dtype), source.padding, source.language)

    def decode(self, target: Tensor, memory: Memory) -> Tensor:
        g = self.embed(target, torch.arange(target.shape[1], device=target.device), memory)
        x, kernel = self.decoder_in(g), self.options.kernel
        for layer in self.decoder:
            x = layer(x, windows(self.dropout(x), kernel, before=kernel - 1), g, memory)
        return self.dropout(self.decoder_out(x))

    def start(self, memory: Memory, beams: int, capacity: int) -> Windows:
        shape = (len(memory.keys), beams, (self.options.kernel - 1) * self.options.width)
        return [memory.keys.new_zeros(shape) for _ in self.decoder]

    def step(self, tokens: Tensor, position: Tensor, memory: Memory, state: Windows) -> tuple[Tensor, Windows]:
        g = self.embed(tokens, position[None], memory)
        x, shifted = self.decoder_in(g), []
        for layer, past in zip(self.decoder, state, strict=True):
            window = torch.cat([past, x], -1)
            shifted.append(window[..., self.options.width :])
            x = layer(x, window, g, memory)
        return self.decoder_out(x), shifted

    def embed(self, tokens: Tensor, positions: Tensor, memory: Memory) -> Tensor:
        return self.dropout(self.words(tokens, memory.language) + self.target_positions(positions))


class DecoderLayer(nn.Module):
    def __init__(self, options: ConvS2SOptions) -> None:
        super().__init__()
        self.convolution = convolution(options)
        self.ask, self.answer = linear(options.width, options.embedding), linear(options.embedding, options.width)

    def forward(self, x: Tensor, window: Tensor, g: Tensor, memory: Memory) -> Tensor:
        h = self.convolution(window)  # [batch, target or beams, width]
        c = attend(self.ask(h) + g, memory.keys, memory.values, memory.padding, scale=HALF)
        return (x + (h + self.answer(c)) * HALF) * HALF


def windows(x: Tensor, kernel: int, before: int) -> Tensor:
    """Each position's neighbours side by side, with zeros past the edges: [batch, length, kernel × width]."""
    padded = F.pad(x, (0, 0, before, kernel - 1 - before))
    return torch.cat([padded[:, shift : shift + x.shape[1]] for shift in range(kernel)], -1)


def convolution(options: ConvS2SOptions) -> nn.Module:
    """A convolution is a linear layer over windows. Its gate leaves a quarter of the variance, hence the 4."""
    return nn.Sequential(linear(options.kernel * options.width, 2 * options.width, 4 * (1 - options.dropout)), nn.GLU())


def linear(inputs: int, outputs: int, gain: float = 1.0) -> nn.Linear:
    """Weights from N(0, gain / inputs). After dropout that keeps a share p of its input, the gain is p."""
    layer = nn.Linear(inputs, outputs)
    nn.init.normal_(layer.weight, std=(gain / inputs) ** 0.5)
    nn.init.zeros_(layer.bias)
    return layer

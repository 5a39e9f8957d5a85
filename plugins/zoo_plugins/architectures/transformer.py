"""The Transformer (Vaswani et al. 2017, "Attention Is All You Need").

Both halves are stacks of sublayers, each joined to a residual stream:

    pre-norm:   x + dropout(sublayer(norm(x)))
    post-norm:  norm(x + dropout(sublayer(x)))

An encoder layer has self-attention and a feed-forward network. A decoder layer attends to its own past, then to the
source, then feeds forward. Attention, softmax(Q Kᵀ / √size) V, knows nothing of order, so positions are added to the
embeddings, or turn the queries and keys: see `positions.py`.

BART, mBART and M2M100 are this model. Their decoder reads forced tokens, such as the language's, before it writes.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from zoo.architecture import Architecture, Source
from zoo.blocks import Cache, Dropout, Embedding, Generator, SelfAttention, SourceAttention
from zoo_kernels import attention
from zoo_plugins.architectures import TransformerOptions
from zoo_plugins.architectures.positions import Attend, Learned, Sinusoidal, Unmarked, frequencies, rotating
from zoo_plugins.architectures.prefixes import Prefix, caching


@dataclass(frozen=True)
class Memory:
    layers: list[tuple[Tensor, Tensor]]  # Each decoder layer's keys and values: [batch, heads, source, size]
    padding: Tensor
    language: Tensor | None
    forced: Tensor | None  # [batch, n], in place of the start token.
    prefixes: list[Prefix] | None = None  # What each decoder layer made of all but the last of those.


class Transformer(Architecture[Memory, Cache]):
    replayable = True

    def __init__(self, options: TransformerOptions, vocabulary: int) -> None:
        super().__init__(options, vocabulary)
        self.options, width = options, options.width
        embedding = partial(Embedding, vocabulary, width, scale=None if options.scaled else 1)
        self.source_embedding = embedding()
        self.target_embedding = self.source_embedding if options.tied else embedding()
        self.position_embedding = position_embedding(options)
        self.target_positions = None if options.tied_positions else position_embedding(options)
        self.source_norm, self.target_norm = norm(width, options.embedding_norm), norm(width, options.embedding_norm)
        self.max_length = options.max_positions if options.positions == "learned" else None
        self.dropout = Dropout(options.dropout)
        self.encoder = nn.ModuleList(EncoderLayer(options) for _ in range(options.layers))
        self.decoder = nn.ModuleList(DecoderLayer(options) for _ in range(options.decoder_layers or options.layers))
        self.encoder_norm, self.decoder_norm = norm(width, options.norm == "pre"), norm(width, options.norm == "pre")
        tied = self.target_embedding if options.tied else None
        self.generator = Generator(width, vocabulary, tied=tied, bias=options.generator_bias)
        if options.tied and options.norm == "pre":
            self.damp_echo()

    @torch.no_grad()
    def damp_echo(self) -> None:
        """Change the first weights, so that the untrained decoder does not predict the token that it has just read.

        That token's embedding e reaches the generator along the residual stream, and gets a logit of about e·e, which
        training would first have to unlearn. With gains of alternating sign in the last norm, the terms cancel. Smaller
        embeddings flatten the other logits too.
        """
        self.decoder_norm.get_parameter("weight")[1::2] = -1
        self.target_embedding.weight.mul_(0.5)

    def encode(self, source: Source) -> Memory:
        positions = self.positions(source.tokens)
        x = self.source_embedding(source.tokens)  # [batch, source, width]
        x = self.dropout(self.source_norm(self.position_embedding(x, positions)))
        attends: list[Attend] = [partial(attention, padding=source.padding, dropout=self.attention_dropout)]
        for layer, attend in zip(self.encoder, self.turned(attends * len(self.encoder), positions), strict=True):
            x = layer(x, attend)
        x = self.encoder_norm(x)
        layers: Any = self.decoder
        remembered = [layer.source_attention.sublayer.remember(x) for layer in layers]
        return self.primed(Memory(remembered, source.padding, source.language, source.forced))

    def primed(self, memory: Memory) -> Memory:
        """The memory once the decoder has read the forced tokens, but for the last, which is the first step's."""
        if memory.forced is None or memory.forced.shape[1] == 1:
            return memory
        tokens, prefixes = memory.forced[:, :-1], list[Prefix]()
        self.run_decoder(tokens, self.positions(tokens), memory, [caching(prefixes, tokens < 0)] * len(self.decoder))
        return replace(memory, prefixes=prefixes)

    def decode(self, target: Tensor, memory: Memory) -> Tensor:
        tokens = target if memory.forced is None else torch.cat([memory.forced, target[:, 1:]], 1)
        attend = partial(attention, causal=True, dropout=self.attention_dropout)
        features = self.run_decoder(tokens, self.positions(tokens), memory, [attend] * len(self.decoder))
        return features[:, -target.shape[1] :]

    def start(self, memory: Memory, beams: int, capacity: int) -> Cache:
        return Cache(memory.layers[0][0], len(self.decoder), beams, capacity)

    def step(self, tokens: Tensor, position: Tensor, memory: Memory, state: Cache) -> tuple[Tensor, Cache]:
        prefixes: Any = memory.prefixes or [None] * len(self.decoder)
        attends: list[Attend] = [partial(state.attend, n, position, prefix=cached) for n, cached in enumerate(prefixes)]
        first = self.options.first_position
        if memory.forced is not None:
            tokens = torch.where(position == 0, memory.forced[:, -1:], tokens)
            first = first + memory.forced.shape[1] - 1
        return self.run_decoder(tokens, position[None] + first, memory, attends), state

    def run_decoder(self, tokens: Tensor, positions: Tensor, memory: Memory, attends: list[Attend]) -> Tensor:
        x = self.target_embedding(tokens, memory.language)  # [batch, target or beams, width]
        x = self.dropout(self.target_norm((self.target_positions or self.position_embedding)(x, positions)))
        for layer, attend, remembered in zip(self.decoder, self.turned(attends, positions), memory.layers, strict=True):
            x = layer(x, attend, remembered, memory.padding)
        return self.decoder_norm(x)

    def positions(self, tokens: Tensor) -> Tensor:
        first = self.options.first_position
        return torch.arange(first, first + tokens.shape[1], device=tokens.device)

    def turned(self, attends: list[Attend], positions: Tensor) -> list[Attend]:
        """The layers' attentions, with their queries and keys turned if positions are rotary."""
        if self.options.positions != "rotary":
            return attends
        size = self.options.width // self.options.heads
        return rotating(attends, positions[:, None] * frequencies(size, positions.device))

    @property
    def attention_dropout(self) -> float:
        return self.options.attention_dropout if self.training else 0.0


def position_embedding(options: TransformerOptions) -> nn.Module:
    if options.positions == "learned":
        return Learned(options.first_position + options.max_positions, options.width)
    return Unmarked() if options.positions == "rotary" else Sinusoidal(fairseq=options.positions == "fairseq")


def norm(width: int, wanted: bool) -> nn.Module:
    return nn.LayerNorm(width) if wanted else nn.Identity()


class Residual(nn.Module):
    def __init__(self, sublayer: nn.Module, options: TransformerOptions) -> None:
        super().__init__()
        self.sublayer, self.pre_norm = sublayer, options.norm == "pre"
        self.norm, self.dropout = nn.LayerNorm(options.width), Dropout(options.dropout)

    def forward(self, x: Tensor, *arguments: Any) -> Tensor:
        if self.pre_norm:
            return x + self.dropout(self.sublayer(self.norm(x), *arguments))
        return self.norm(x + self.dropout(self.sublayer(x, *arguments)))


def feed_forward(options: TransformerOptions) -> nn.Module:
    activation = {"relu": nn.ReLU, "gelu": nn.GELU, "swish": nn.SiLU}[options.activation]
    width, inner = options.width, options.feed_forward
    return nn.Sequential(nn.Linear(width, inner), activation(), nn.Linear(inner, width))


class EncoderLayer(nn.Module):
    def __init__(self, options: TransformerOptions) -> None:
        super().__init__()
        self.self_attention = Residual(SelfAttention(options.width, options.heads), options)
        self.feed_forward = Residual(feed_forward(options), options)

    def forward(self, x: Tensor, attend: Attend) -> Tensor:
        return self.feed_forward(self.self_attention(x, attend))


class DecoderLayer(nn.Module):
    def __init__(self, options: TransformerOptions) -> None:
        super().__init__()
        width, heads = options.width, options.heads
        self.self_attention = Residual(SelfAttention(width, heads), options)
        self.source_attention = Residual(SourceAttention(width, heads, dropout=options.attention_dropout), options)
        self.feed_forward = Residual(feed_forward(options), options)

    def forward(self, x: Tensor, attend: Attend, remembered: tuple[Tensor, Tensor], padding: Tensor) -> Tensor:
        x = self.self_attention(x, attend)
        x = self.source_attention(x, remembered, padding)
        return self.feed_forward(x)

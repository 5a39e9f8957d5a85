"""A Transformer with no encoder (Touvron et al. 2023, "LLaMA: Open and Efficient Foundation Language Models").

One stack reads the source as a prompt, and goes on to write the translation. Each layer is

    x + attention(norm(x)),    then    x + W (swish(U norm(x)) ⊙ V norm(x))

with a norm that only rescales, and rotary positions. Several query heads share each head of keys and values (Ainslie et
al. 2023). Mistral is this model. Qwen2 adds a bias to queries, keys and values, and Qwen3 normalizes each head's.

The prompt is the memory: it is read in one pass, and its keys and values serve all beams. Its last token takes the
place of the start token.
"""

from dataclasses import dataclass
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from zoo.architecture import Architecture, Source
from zoo.blocks import Cache, Dropout, Embedding, Generator
from zoo_plugins.architectures import DecoderOnlyOptions
from zoo_plugins.architectures.norm import Norm
from zoo_plugins.architectures.positions import Attend, rotating, stretched
from zoo_plugins.architectures.prefixes import Prefix, caching, continuing


@dataclass(frozen=True)
class Memory:
    prefixes: list[Prefix]  # What each layer made of the prompt, without its last token.
    last: Tensor  # [batch, 1], that token,
    place: Tensor  # [batch, 1], and its position.
    language: Tensor | None


class DecoderOnly(Architecture[Memory, Cache]):
    replayable = True

    def __init__(self, options: DecoderOnlyOptions, vocabulary: int) -> None:
        super().__init__(options, vocabulary)
        self.options, self.max_length = options, options.max_length
        self.embedding = Embedding(vocabulary, options.width, scale=None if options.scaled else 1)
        self.layers = nn.ModuleList(Layer(options) for _ in range(options.layers))
        self.norm, self.dropout = Norm(options.width, options.epsilon), Dropout(options.dropout)
        self.generator = Generator(options.width, vocabulary, tied=self.embedding if options.tied else None)

    def encode(self, source: Source) -> Memory:
        tokens, prefixes = source.tokens, list[Prefix]()
        place = (~source.padding).sum(1, keepdim=True) - 1
        positions = torch.arange(tokens.shape[1], device=tokens.device)[None]
        self.run(self.embedding(tokens), positions, [caching(prefixes, positions >= place)] * len(self.layers))
        return Memory(prefixes, tokens.gather(1, place), place, source.language)

    def decode(self, target: Tensor, memory: Memory) -> Tensor:
        x = self.embedding(torch.cat([memory.last, target[:, 1:]], 1), memory.language)
        positions = memory.place + torch.arange(target.shape[1], device=target.device)
        return self.run(x, positions, [partial(continuing, prefix=prefix) for prefix in memory.prefixes])

    def start(self, memory: Memory, beams: int, capacity: int) -> Cache:
        return Cache(memory.prefixes[0][0], len(self.layers), beams, capacity)

    def step(self, tokens: Tensor, position: Tensor, memory: Memory, state: Cache) -> tuple[Tensor, Cache]:
        x = self.embedding(torch.where(position == 0, memory.last, tokens), memory.language)
        attends: list[Attend] = [partial(state.attend, n, position, prefix=p) for n, p in enumerate(memory.prefixes)]
        return self.run(x, memory.place + position, attends), state

    def run(self, x: Tensor, positions: Tensor, attends: list[Attend]) -> Tensor:
        """Features from embeddings [batch, n, width] at `positions`, which broadcast to [batch, n]."""
        frequencies, gain = stretched(self.options, x.device)
        x = self.dropout(x)
        for layer, attend in zip(
            self.layers, rotating(attends, positions[:, None, :, None] * frequencies, gain), strict=True
        ):
            x = layer(x, attend)
        return self.norm(x)


class Layer(nn.Module):
    def __init__(self, options: DecoderOnlyOptions) -> None:
        super().__init__()
        self.attention_norm, self.attention = Norm(options.width, options.epsilon), GroupedAttention(options)
        self.feed_forward_norm, self.feed_forward = Norm(options.width, options.epsilon), FeedForward(options)
        self.dropout = Dropout(options.dropout)

    def forward(self, x: Tensor, attend: Attend) -> Tensor:
        x = x + self.dropout(self.attention(self.attention_norm(x), attend))
        return x + self.dropout(self.feed_forward(self.feed_forward_norm(x)))


class GroupedAttention(nn.Module):
    def __init__(self, options: DecoderOnlyOptions) -> None:
        super().__init__()
        self.heads, size = [options.heads, *[options.key_heads or options.heads] * 2], options.size
        self.query_key_value = nn.Linear(options.width, sum(self.heads) * size, bias=options.attention_bias != "none")
        self.output = nn.Linear(options.heads * size, options.width, bias=options.attention_bias == "all")
        self.query_norm = Norm(size, options.epsilon) if options.head_norm else nn.Identity()
        self.key_norm = Norm(size, options.epsilon) if options.head_norm else nn.Identity()

    def forward(self, x: Tensor, attend: Attend) -> Tensor:
        joined = self.query_key_value(x).unflatten(-1, (sum(self.heads), -1)).transpose(1, 2)
        query, key, value = joined.split(self.heads, 1)  # [batch, heads or key heads, n, size]
        return self.output(attend(self.query_norm(query), self.key_norm(key), value).transpose(1, 2).flatten(2))


class FeedForward(nn.Module):
    def __init__(self, options: DecoderOnlyOptions) -> None:
        super().__init__()
        self.input = nn.Linear(options.width, 2 * options.feed_forward, bias=options.feed_forward_bias)
        self.output = nn.Linear(options.feed_forward, options.width, bias=options.feed_forward_bias)

    def forward(self, x: Tensor) -> Tensor:
        gate, x = self.input(x).chunk(2, -1)
        return self.output(F.silu(gate) * x)

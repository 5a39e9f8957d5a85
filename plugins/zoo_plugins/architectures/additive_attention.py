"""The first attention (Bahdanau et al. 2015, "Neural Machine Translation by Jointly Learning to Align and Translate").

A bidirectional encoder annotates each source position with a state h. The decoder looks before it steps:

    w = softmax(vᵀ tanh(W s + U h))            s is the state before the step; U h is computed once for a sentence
    c = Σ w h
    s = RNN([embedding; c], s)
    t = maxout(linear([s; embedding; c]))
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from zoo.architecture import Architecture, Source
from zoo.blocks import BidirectionalRecurrent, Dropout, Embedding, Generator, Recurrent, attend_additively
from zoo_plugins.architectures import AdditiveAttentionOptions


@dataclass(frozen=True)
class Memory:
    keys: Tensor  # [batch, source, alignment]: U h
    annotations: Tensor  # [batch, source, hidden]: h
    first_state: Tensor  # [batch, state]
    padding: Tensor
    language: Tensor | None


class AdditiveAttention(Architecture[Memory, Tensor]):
    replayable = True

    def __init__(self, options: AdditiveAttentionOptions, vocabulary: int) -> None:
        super().__init__(options, vocabulary)
        width, hidden, alignment = options.embedding, options.hidden, options.alignment
        self.embedding = Embedding(vocabulary, width)
        self.encoder = BidirectionalRecurrent(options.cell, width, hidden)
        self.decoder = Recurrent(options.cell, width + hidden, hidden)
        self.bridge = nn.Linear(hidden, self.decoder.state_size)
        self.w = nn.Linear(hidden, alignment, bias=False)
        self.u = nn.Linear(hidden, alignment)
        self.v = nn.Parameter(torch.randn(alignment) * alignment**-0.5)
        self.readout = nn.Linear(2 * hidden + width, 2 * width)
        self.dropout = Dropout(options.dropout)
        self.generator = Generator(width, vocabulary, tied=self.embedding, bias=True)

    def encode(self, source: Source) -> Memory:
        annotations, last = self.encoder(self.dropout(self.embedding(source.tokens)), source.padding)
        annotations = self.dropout(annotations)
        return Memory(self.u(annotations), annotations, self.bridge(last).tanh(), source.padding, source.language)

    def decode(self, target: Tensor, memory: Memory) -> Tensor:
        embedded = self.dropout(self.embedding(target, memory.language))  # [batch, target, embedding]
        state, steps = self.start(memory, 1, target.shape[1]), []
        for x in embedded.split(1, 1):
            seen, state = self.advance(x, memory, state)
            steps.append(seen)
        return self.maxout(torch.cat(steps, 1))

    def start(self, memory: Memory, beams: int, capacity: int) -> Tensor:
        return memory.first_state[:, None].expand(-1, beams, -1)

    def step(self, tokens: Tensor, position: Tensor, memory: Memory, state: Tensor) -> tuple[Tensor, Tensor]:
        seen, state = self.advance(self.embedding(tokens, memory.language), memory, state)
        return self.maxout(seen), state

    def advance(self, x: Tensor, memory: Memory, state: Tensor) -> tuple[Tensor, Tensor]:
        """[s; embedding; c] and the next state, both [batch, beams, ...]."""
        query = self.w(state[..., : self.decoder.hidden])  # An LSTM's state holds its cell too.
        context = attend_additively(query, memory.keys, memory.annotations, memory.padding, self.v)
        x = torch.cat([x, context], -1)
        s, state = self.decoder.step(x, state)
        return torch.cat([s, x], -1), state

    def maxout(self, seen: Tensor) -> Tensor:
        return self.dropout(torch.maximum(*self.readout(seen).chunk(2, -1)))

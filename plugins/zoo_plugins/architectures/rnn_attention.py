"""A recurrent model with global attention (Luong et al. 2015, "Effective Approaches to Attention-based NMT").

A bidirectional encoder leaves a state for each source position, H, and its last states start the decoder. Each step:

    h = RNN([embedding; previous h̃], h)       joining h̃ is input feeding
    w = softmax(score(h, H))                   general: hᵀ W H    dot: hᵀ H    cosine: hᵀ H / (|h| |H|)
    c = H w
    h̃ = tanh(linear([h; c]))

Without attention, h̃ = tanh(linear(h)), and all of the source must pass through the first state (Sutskever et al. 2014).
"""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from zoo.architecture import Architecture, Source
from zoo.blocks import BidirectionalRecurrent, Dropout, Embedding, Generator, Recurrent, attend
from zoo_plugins.architectures import RnnAttentionOptions

COSINE_SCALE = 10.0  # Cosines lie between -1 and 1, too close together for a softmax to pick one.


@dataclass(frozen=True)
class Memory:
    keys: Tensor  # [batch, source, hidden]: the source's side of the score, such as W H
    values: Tensor  # [batch, source, hidden]: H
    first_state: Tensor  # [batch, state]
    padding: Tensor
    language: Tensor | None


@dataclass(frozen=True)
class State:
    recurrent: Tensor  # [batch, beams, state]
    attentional: Tensor  # [batch, beams, embedding]: h̃


class RnnAttention(Architecture[Memory, State]):
    replayable = True

    def __init__(self, options: RnnAttentionOptions, vocabulary: int) -> None:
        super().__init__(options, vocabulary)
        self.options, width, hidden = options, options.embedding, options.hidden
        self.feeds = options.input_feeding and options.attention
        self.embedding = Embedding(vocabulary, width)
        self.encoder = BidirectionalRecurrent(options.cell, width, hidden)
        self.decoder = Recurrent(options.cell, 2 * width if self.feeds else width, hidden)
        self.bridge = nn.Linear(hidden, self.decoder.state_size)
        general = options.attention and options.score == "general"
        self.general = nn.Linear(hidden, hidden, bias=False) if general else nn.Identity()
        self.combine = nn.Linear(2 * hidden if options.attention else hidden, width)
        self.dropout = Dropout(options.dropout)
        self.generator = Generator(width, vocabulary, tied=self.embedding, bias=True)

    def encode(self, source: Source) -> Memory:
        states, last = self.encoder(self.dropout(self.embedding(source.tokens)), source.padding)
        states = self.dropout(states)
        keys = F.normalize(states, dim=-1) if self.options.score == "cosine" else self.general(states)
        return Memory(keys, states, self.bridge(last).tanh(), source.padding, source.language)

    def decode(self, target: Tensor, memory: Memory) -> Tensor:
        embedded = self.dropout(self.embedding(target, memory.language))  # [batch, target, embedding]
        if not self.feeds:  # No step waits for the attention of the one before.
            return self.attentional(self.decoder(embedded, memory.first_state), memory)
        state, features = self.start(memory, 1, target.shape[1]), []
        for x in embedded.split(1, 1):
            state = self.advance(x, memory, state)
            features.append(state.attentional)
        return torch.cat(features, 1)

    def start(self, memory: Memory, beams: int, capacity: int) -> State:
        recurrent = memory.first_state[:, None].expand(-1, beams, -1)
        return State(recurrent, recurrent.new_zeros(len(recurrent), beams, self.options.embedding))

    def step(self, tokens: Tensor, position: Tensor, memory: Memory, state: State) -> tuple[Tensor, State]:
        state = self.advance(self.embedding(tokens, memory.language), memory, state)
        return state.attentional, state

    def advance(self, x: Tensor, memory: Memory, state: State) -> State:
        h, recurrent = self.decoder.step(torch.cat([x, state.attentional], -1) if self.feeds else x, state.recurrent)
        return State(recurrent, self.attentional(h, memory))

    def attentional(self, h: Tensor, memory: Memory) -> Tensor:
        """h̃ of the states h: [batch, target or beams, hidden]."""
        if self.options.attention:
            query, scale = (F.normalize(h, dim=-1), COSINE_SCALE) if self.options.score == "cosine" else (h, None)
            context = attend(query, memory.keys, memory.values, memory.padding, scale=scale)
            h = torch.cat([h, context], -1)
        return self.dropout(self.combine(h).tanh())

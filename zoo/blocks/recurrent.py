"""LSTM and GRU layers that run over a whole sentence or take one step.

A state is one tensor: h for a GRU, and [h; c] for an LSTM.
"""

import warnings
from typing import Any, Literal

import torch
from torch import Tensor, nn

Cell = Literal["lstm", "gru"]

# PyTorch cannot lay out bfloat16 weights for cuDNN in advance, and warns at every call that it copies them.
warnings.filterwarnings("ignore", "RNN module weights are not part of single contiguous chunk")


class Recurrent(nn.Module):
    def __init__(self, cell: Cell, width: int, hidden: int) -> None:
        super().__init__()
        self.hidden, self.is_lstm = hidden, cell == "lstm"
        self.state_size = 2 * hidden if self.is_lstm else hidden
        self.fused = (nn.LSTM if self.is_lstm else nn.GRU)(width, hidden, batch_first=True)
        # The same weights as linear layers, which a single step runs faster and which translating can pack.
        self.from_input = _sharing(self.fused.get_parameter("weight_ih_l0"), self.fused.get_parameter("bias_ih_l0"))
        self.from_state = _sharing(self.fused.get_parameter("weight_hh_l0"), self.fused.get_parameter("bias_hh_l0"))
        if self.is_lstm:
            nn.init.ones_(self.from_state.bias[hidden : 2 * hidden])  # The forget gate starts open.

    def forward(self, x: Tensor, state: Tensor | None = None) -> Tensor:
        """Every h [batch, length, hidden] of inputs [batch, length, width], in one call."""
        dtype = self.from_input.bias.dtype
        first: Any = None if state is None else state[None].to(dtype).contiguous()
        if self.is_lstm and state is not None:
            first = tuple(part.contiguous() for part in first.chunk(2, -1))
        # Under autocast, oneDNN fails on a processor without bfloat16, and cuDNN may use float16 with no loss scaling.
        with torch.autocast(x.device.type, enabled=False):
            return self.fused(x.to(dtype), first)[0]

    def step(self, x: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """The next h and the next state, for inputs and states with any leading axes."""
        if self.is_lstm:
            h, c = state.chunk(2, -1)
            write, forget, candidate, read = (self.from_input(x) + self.from_state(h)).chunk(4, -1)
            c = forget.sigmoid() * c + write.sigmoid() * candidate.tanh()
            h = read.sigmoid() * c.tanh()
            return h, torch.cat([h, c], -1)
        x_gates, x_candidate = self.from_input(x).split(2 * self.hidden, -1)
        h_gates, h_candidate = self.from_state(state).split(2 * self.hidden, -1)
        reset, update = (x_gates + h_gates).sigmoid().chunk(2, -1)
        candidate = (x_candidate + reset * h_candidate).tanh()
        h = candidate + update * (state - candidate)
        return h, h


class BidirectionalRecurrent(nn.Module):
    """Reads a sentence both ways, with half of `hidden` each. The backward pass starts at the sentence's own end."""

    def __init__(self, cell: Cell, width: int, hidden: int) -> None:
        super().__init__()
        self.onward = Recurrent(cell, width, hidden // 2)
        self.backward = Recurrent(cell, width, hidden // 2)

    def forward(self, x: Tensor, padding: Tensor) -> tuple[Tensor, Tensor]:
        """Both directions' h at every position [batch, length, hidden], and the last h of each [batch, hidden]."""
        last = (~padding).sum(1, keepdim=True) - 1
        positions = torch.arange(x.shape[1], device=x.device)
        mirror = torch.where(padding, positions, last - positions)[..., None]  # Padding stays on the right.
        onward, backward = self.onward(x), self.backward(x.take_along_dim(mirror, 1))
        final = torch.cat([h.take_along_dim(last[..., None], 1)[:, 0] for h in (onward, backward)], -1)
        return torch.cat([onward, backward.take_along_dim(mirror, 1)], -1), final


def _sharing(weight: nn.Parameter, bias: nn.Parameter) -> nn.Linear:
    layer = nn.Linear(weight.shape[1], weight.shape[0])
    layer.weight, layer.bias = weight, bias
    return layer

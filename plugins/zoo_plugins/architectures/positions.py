"""Ways to tell attention, which knows nothing of order, where each token stands.

Sinusoids (Vaswani et al. 2017) and learned vectors (Gehring et al. 2017) are added to the embeddings. Rotary positions
(Su et al. 2021) turn each pair of a query's or key's channels instead, so that a score depends only on the distance:

    angle[position, i] = position × base^(-2i / size)
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from zoo.blocks import Embedding

Attend = Callable[[Tensor, Tensor, Tensor], Tensor]


def frequencies(size: int, device: torch.device, base: float = 10000) -> Tensor:
    """The angle that each pair of channels turns by from one position to the next: [size / 2]."""
    return base ** (torch.arange(0, size, 2, device=device) / -size)


class Sinusoidal(nn.Module):
    """Adds the sines of each position's angles to the first half of the channels, and the cosines to the second."""

    def forward(self, x: Tensor, positions: Tensor) -> Tensor:
        angles = positions[:, None] * frequencies(x.shape[-1], x.device)
        return x + torch.cat([angles.sin(), angles.cos()], -1).to(x.dtype)


class Learned(Embedding):
    """Adds a vector that is learned for each position."""

    def __init__(self, count: int, width: int) -> None:
        super().__init__(count, width, scale=width**0.5 / 2)

    def forward(self, x: Tensor, positions: Tensor) -> Tensor:  # type: ignore[override]
        return x + super().forward(positions)


class Unmarked(nn.Module):
    """Adds nothing, for a model whose positions are rotary."""

    def forward(self, x: Tensor, positions: Tensor) -> Tensor:
        return x


def rotating(attends: list[Attend], angles: Tensor) -> list[Attend]:
    """The same attentions, with queries and keys first turned by `angles`, which broadcast to their first halves."""
    sines, cosines = angles.sin(), angles.cos()

    def turn(x: Tensor) -> Tensor:
        sin, cos, (a, b) = sines.to(x.dtype), cosines.to(x.dtype), x.chunk(2, -1)
        return torch.cat([a * cos - b * sin, a * sin + b * cos], -1)

    def turning(attend: Attend) -> Attend:
        return lambda query, key, value: attend(turn(query), turn(key), value)

    return [turning(attend) for attend in attends]

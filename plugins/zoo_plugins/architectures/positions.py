"""Ways to tell attention, which knows nothing of order, where each token stands.

Sinusoids (Vaswani et al. 2017) and learned vectors (Gehring et al. 2017) are added to the embeddings. Rotary positions
(Su et al. 2021) turn each pair of a query's or key's channels instead, so that a score depends only on the distance:

    angle[position, i] = position × base^(-2i / size)
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn

from zoo.blocks import Embedding
from zoo_kernels import rotate
from zoo_plugins.architectures import DecoderOnlyOptions

Attend = Callable[[Tensor, Tensor, Tensor], Tensor]


def frequencies(size: int, device: torch.device, base: float = 10000) -> Tensor:
    """The angle that each pair of channels turns by from one position to the next: [size / 2]."""
    return base ** (torch.arange(0, size, 2, device=device) / -size)


class Sinusoidal(nn.Module):
    """Adds the sines of each position's angles to the first half of the channels, and the cosines to the second.

    `fairseq` stretches the wavelengths, so that the last is exactly 10000 × 2π.
    """

    def __init__(self, *, fairseq: bool = False) -> None:
        super().__init__()
        self.fairseq = fairseq

    def forward(self, x: Tensor, positions: Tensor) -> Tensor:
        width = x.shape[-1]
        base = 10000 ** (width / max(width - 2, 2)) if self.fairseq else 10000
        angles = positions[:, None] * frequencies(width, x.device, base)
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


def stretched(options: DecoderOnlyOptions, device: torch.device) -> tuple[Tensor, float]:
    """The rotary frequencies of a model whose context was lengthened, and the gain of its queries and keys.

    `linear` slows every pair of channels by the factor (Chen et al. 2023). The others slow only those that turn few
    times within the first length, and blend in between: `llama3` by the turns, and `yarn` by the pair's number (Peng
    et al. 2023).
    """
    size, base, factor, kind = options.size, options.rotary_base, options.rotary_factor, options.rotary_scaling
    plain, slow, fast = frequencies(size, device, base), options.rotary_slow, options.rotary_fast
    turns = options.rotary_length / math.tau
    if kind in ("none", "linear"):
        return plain / factor if kind == "linear" else plain, 1
    if kind == "llama3":
        kept = (plain * turns - slow) / (fast - slow)
    else:
        first, last = (size / 2 * math.log(turns / rotations, base) for rotations in (fast, slow))
        first, last = max(math.floor(first), 0), min(math.ceil(last), size - 1)
        kept = 1 - (torch.arange(size // 2, device=device) - first) / max(last - first, 0.001)
    kept = kept.clamp(0, 1)
    return plain * (kept + (1 - kept) / factor), 1 + 0.1 * math.log(factor) if kind == "yarn" else 1


def rotating(attends: list[Attend], angles: Tensor, gain: float = 1) -> list[Attend]:
    """The same attentions, with queries and keys first turned by `angles`, which broadcast to their first halves."""
    sines, cosines = gain * angles.sin(), gain * angles.cos()

    def turning(attend: Attend) -> Attend:
        return lambda query, key, value: attend(rotate(query, cosines, sines), rotate(key, cosines, sines), value)

    return [turning(attend) for attend in attends]

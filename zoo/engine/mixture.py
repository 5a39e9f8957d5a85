"""An architecture that mixes another's next token with those of a sentence's near matches (after Dai et al. 2023).

The decoder has been run over each match's translation. Each position's features are a key, and its next token is the
value. Features all point one way, so keys and queries are whitened. At each step, for the keys i with the best cosines:

    p(token) ∝ p_model(token) + Σ_i [value_i = token] exp(weights · factors_i)

A key's factors are its cosine, its match's similarity, and how likely the model finds its value and its own favourite.
The weights belong to the memory, and `guidance` fits them.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

import zoo_kernels as kernels
from zoo.architecture import Architecture, Source
from zoo.engine import ensemble

KEYS = 256
"""Of each sentence, padded, so that no more steps are recorded than without a memory. The first is always zero."""
NEAREST = 16

_WIDTH = 256  # Of a key. The directions in which the features vary less than in these add nothing.
_SHRINKAGE = 0.2  # Of the mean variance, added to each direction's.


class Whitening(NamedTuple):
    """The map from features to keys."""

    weight: Tensor
    bias: Tensor

    @classmethod
    def of(cls, sample: Tensor) -> "Whitening":
        """That under which a sample of features [n, width] has mean 0 and about the same variance in each direction."""
        mean, spread = (sample := sample.float()).mean(0), sample.std(0) + 1e-6
        variances, directions = torch.linalg.eigh(torch.cov(((sample - mean) / spread).T))
        scales = (variances[-_WIDTH:].clamp(min=0) + _SHRINKAGE).rsqrt()
        weight = (directions[:, -_WIDTH:] * scales / spread[:, None]).T.contiguous()
        return cls(weight, -weight @ mean)

    def keys(self, features: Tensor) -> Tensor:
        """Unit vectors [..., key width], whose products are cosines."""
        return F.normalize(F.linear(features.float(), self.weight, self.bias), dim=-1)


@dataclass(frozen=True)
class Examples:
    """What the near matches offer to each sentence of a batch."""

    keys: Tensor  # [batch, KEYS, key width]
    values: Tensor  # [batch, KEYS]
    similarities: Tensor  # [batch, KEYS], 0 where there is no key.
    weights: Tensor  # [batch, factors]


@dataclass(frozen=True, kw_only=True)
class GuidedSource(Source):
    examples: Examples


def factors(cosines: Tensor, similarities: Tensor, log_probs: Tensor, best: Tensor) -> Tensor:
    """[..., nearest, factors], from [..., nearest] of the keys and their values, and the `best` log-probability."""
    signals = cosines, similarities, cosines * similarities, log_probs.clamp(min=-20) / 5, best.expand_as(cosines)
    return torch.stack([torch.ones_like(cosines), *signals], -1)


class Mixture(ensemble.Composite):
    """A network under the guidance of `Examples`. Its features are logits: [batch, beams, vocabulary]."""

    def __init__(self, network: Architecture, whitening: Whitening, device: torch.device) -> None:
        super().__init__(nn.Identity(), [network])
        self.network, self.whitening = network, Whitening(*(tensor.to(device) for tensor in whitening))
        self.identity = torch.eye(KEYS, device=device)

    def encode(self, source: Any) -> tuple[Any, Examples, Tensor]:
        padding = source.examples.similarities == 0
        padding = torch.cat([torch.zeros_like(padding[:, :1]), padding[:, 1:]], 1)
        plain = Source(source.tokens, source.padding, source.language, source.forced)
        return self.network.encode(plain), source.examples, padding

    def start(self, memory: tuple[Any, Examples, Tensor], beams: int, capacity: int) -> Any:
        return self.network.start(memory[0], beams, capacity)

    def step(self, tokens: Tensor, position: Tensor, memory: Any, state: Any) -> tuple[Tensor, Any]:
        encoded, examples, padding = memory
        features, logits, state = ensemble.stepped(self.network, tokens, position, encoded, state)
        cosines, nearest = self._nearest(self.whitening.keys(features), examples.keys, padding)
        values, similarities = (
            table[:, None].expand(-1, tokens.shape[1], -1).gather(2, nearest)  # [batch, beams, nearest]
            for table in (examples.values, examples.similarities)
        )
        top = (logits := logits.float()).amax(-1, keepdim=True)
        best = -(logits - top).exp().sum(-1, keepdim=True).log()
        log_probs = logits.gather(2, values) - top + best
        scores = (factors(cosines, similarities, log_probs, best) * examples.weights[:, None, None]).sum(-1)
        shares = scores.clamp(max=30).exp() * (similarities > 0)
        added = (shares[:, :, None] * (values[..., None] == values[:, :, None])).sum(-1)  # Keys may share a value.
        return logits.scatter(2, values, (log_probs.exp() + added).clamp(min=1e-37).log() + top - best), state

    def _nearest(self, queries: Tensor, keys: Tensor, padding: Tensor) -> tuple[Tensor, Tensor]:
        """The best cosines, and their keys' places. Attention finds them, since it reads the keys where they lie."""
        identity = self.identity.expand(len(keys), 1, -1, -1)
        shares = kernels.attention(queries[:, None], keys[:, None], identity, padding=padding, scale=1.0)[:, 0]
        best, places = shares.topk(NEAREST)
        return (best / shares[..., :1]).clamp(min=0.1).log(), places  # The first key's cosine is 0.

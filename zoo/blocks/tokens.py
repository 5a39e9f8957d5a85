"""The way in and the way out: tokens to vectors, and features to a distribution over tokens."""

import torch
from torch import Tensor, nn

import zoo_kernels as kernels


class Embedding(nn.Module):
    """A vector for each token, multiplied by `scale`: √width by default, which starts them at unit variance."""

    def __init__(self, vocabulary: int, width: int, scale: float | None = None) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(vocabulary, width))
        nn.init.normal_(self.weight, std=width**-0.5)
        self.scale = width**0.5 if scale is None else scale

    def forward(self, tokens: Tensor, language: Tensor | None = None) -> Tensor:
        """[batch, n] to [batch, n, width]. A decoder passes the target language, which is added to every token."""
        vectors = nn.functional.embedding(tokens, self.weight)
        if language is not None:
            vectors = vectors + nn.functional.embedding(language, self.weight)[:, None]
        return vectors * self.scale


class Generator(nn.Module):
    """The projection from features to logits, whose matrix may be an embedding's."""

    def __init__(self, width: int, vocabulary: int, *, tied: Embedding | None = None, bias: bool = False) -> None:
        super().__init__()
        self.projection = nn.Linear(width, vocabulary, bias=bias)
        if tied is not None:
            self.projection.weight = tied.weight
        if bias:
            nn.init.zeros_(self.projection.bias)

    def forward(self, features: Tensor) -> Tensor:
        return self.projection(features)

    def lazy(self, features: Tensor) -> kernels.LazyLogits:
        """The logits of these features, left for a loss of `zoo_kernels` to compute a chunk at a time."""
        return kernels.LazyLogits(features, self.projection.weight, self.projection.bias)

    def loss(self, features: Tensor, target: Tensor, smoothing: float = 0.0) -> tuple[Tensor, Tensor]:
        """The summed loss and negative log-likelihood of the targets that are not negative, without storing logits."""
        weight, bias = self.projection.weight, self.projection.bias
        return kernels.cross_entropy(features.flatten(0, -2), weight, bias, target.flatten(), smoothing=smoothing)


class Dropout(nn.Module):
    """`torch.nn.Dropout`, but much cheaper on a CPU."""

    def __init__(self, p: float) -> None:
        super().__init__()
        self.p = p

    def forward(self, x: Tensor) -> Tensor:
        return kernels.dropout(x, self.p) if self.training else x

"""Consistency between two passes over a batch, which differ in their dropout masks and predict p₁ and p₂.

By default each pass learns the target and the other's prediction, held fixed (after Liang et al. 2021, "R-Drop"):

    ½ Σᵢ (cross-entropy(pᵢ) + weight × KL(p_other ‖ pᵢ))

In SimCut (Gao et al. 2022, "Bi-SimCut") the second pass also loses some source and target tokens, whose embeddings are
zeroed. Only the first pass learns the target, and the KL's gradient reaches both:

    cross-entropy(p₁) + weight × KL(p₁ ‖ p₂)
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from zoo import ZooError
from zoo.blocks import Embedding
from zoo.objective import Batch, Network, Objective, Setup
from zoo.plugin import named
from zoo_kernels import cross_entropy_and_kl, dropout
from zoo_plugins.objectives import ConsistencyOptions


class Consistency(Objective):
    is_special: Tensor

    def __init__(self, options: ConsistencyOptions, setup: Setup) -> None:
        super().__init__(options, setup)
        special = torch.isin(torch.arange(setup.vocabulary), torch.tensor(sorted(setup.special)))
        self.register_buffer("is_special", special, persistent=False)

    def forward(self, network: Network, batch: Batch) -> tuple[Tensor, Tensor]:
        both, weight, smoothing = batch.repeated(2), self.options.weight, self.setup.label_smoothing
        if self.options.cut is None:
            loss, nll = network.generator.loss(pull_together(both.features(network), weight), both.target, smoothing)
            return loss / 2, nll / 2
        with self.cutoff(network, both):
            clean, cut = map(network.generator.lazy, both.features(network).chunk(2))
        return cross_entropy_and_kl(clean, cut, batch.target, weights=(1, weight), smoothing=smoothing, reverse=True)

    @contextmanager
    def cutoff(self, network: Network, both: Batch) -> Iterator[None]:
        """In this block, the network's embeddings lose tokens in the second half of the batch."""
        rows, sides = len(both.target), []

        def zeroed(embedding: Embedding, vectors: Tensor, tokens: Tensor, language: Tensor | None = None) -> Tensor:
            if tokens.ndim != 2 or len(tokens) != rows:  # A table of positions may be as long as the vocabulary.
                return vectors
            sides.append(embedding)
            kept = dropout(torch.ones_like(tokens, dtype=torch.float32), self.options.cut) != 0
            kept[: rows // 2] = True
            tag = 0.0 if language is None else F.embedding(language, embedding.weight)[:, None] * embedding.scale
            return torch.where((kept | self.is_special[tokens])[..., None], vectors, tag)

        def hook(embedding: Any, arguments: Any, keywords: Any, vectors: Tensor) -> Tensor:
            return zeroed(embedding, vectors, *arguments, **keywords)

        with ExitStack() as hooks:
            for module in network.modules():
                if isinstance(module, Embedding) and len(module.weight) == self.setup.vocabulary:
                    hooks.enter_context(module.register_forward_hook(hook, with_kwargs=True))
            yield
        if len(sides) < (1 if both.source is None else 2):
            raise ZooError(
                "This architecture does not read its tokens through zoo.blocks.Embedding, so none can be cut. "
                f"Leave out {named('objective.cut')}."
            )


def pull_together(features: Tensor, weight: float) -> Tensor:
    """Both passes' features, unchanged, but with the gradient of the KL terms added to that of cross-entropy.

    Learning the other's prediction adds weight × (p₁ - p₂) to the gradient of a pass's logits. Cross-entropy's own
    gradients are p₁ - y and p₂ - y, so that is their difference, and no logits are needed. The KL thus stays out of the
    loss that is logged, and the generator's own matrix is not pulled.
    """
    first, second = features.chunk(2)
    pull = weight * torch.cat([first - second, second - first])
    return features + (pull - pull.detach())

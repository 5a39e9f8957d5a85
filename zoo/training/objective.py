"""The loss of a batch, under teacher forcing and mixed precision."""

import numpy as np
import torch
from torch import Tensor, nn

import zoo_kernels
from zoo.architecture import Source
from zoo.language_model import NeuralModel
from zoo.models.folder import Model
from zoo.runtime import Runtime
from zoo.training.data import Batch
from zoo.training.settings import Settings


class Objective(nn.Module):
    def __init__(self, model: Model, settings: Settings, runtime: Runtime) -> None:
        super().__init__()
        self.network, self.tokens, self.settings, self.runtime = (
            model.network,
            model.tokenizer.config,
            settings,
            runtime,
        )

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The loss and the negative log-likelihood, summed over the target tokens."""
        settings, runtime = self.settings, self.runtime
        passes = 2 if self.training and settings.consistency else 1

        def tensor(array: np.ndarray) -> Tensor:
            return torch.from_numpy(np.concatenate([array] * passes)).to(runtime.device, non_blocking=True)

        def source() -> Source:
            language = tensor(batch.language) if batch.language is not None and self.tokens.tags_reach_decoder else None
            forced = None if batch.forced is None else tensor(batch.forced)
            return Source(tensor(batch.source), tensor(_padding(batch.source, batch.source_lengths)), language, forced)

        inputs = tensor(np.insert(batch.target[:, :-1], 0, self.tokens.start, axis=1))
        target = tensor(np.where(_padding(batch.target, batch.target_lengths), -1, batch.target))

        mixed = torch.autocast(runtime.device.type, runtime.dtype, enabled=runtime.dtype != torch.float32)
        with zoo_kernels.use(runtime.kernels), mixed:
            features = self.network(inputs) if isinstance(self.network, NeuralModel) else self.network(source(), inputs)
            if passes == 2:
                features = _pull_together(features, settings.consistency)
            loss, nll = self.network.generator.loss(features, target, settings.label_smoothing)
        return loss / passes, nll / passes


def _padding(tokens: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    return np.arange(tokens.shape[1]) >= lengths[:, None]


def _pull_together(features: Tensor, weight: float) -> Tensor:
    """The same features, with the gradient of a consistency loss (Liang et al. 2021) added to that of the usual one.

    Each pass learns from the other's prediction, held fixed, which adds weight × (p₁ - p₂) to the gradient of its
    logits. Cross-entropy's own gradients are p₁ - y and p₂ - y, so that is their difference, and no logits are needed.
    The generator's own matrix is not pulled.
    """
    first, second = features.chunk(2)
    pull = weight * torch.cat([first - second, second - first])
    return features + (pull - pull.detach())

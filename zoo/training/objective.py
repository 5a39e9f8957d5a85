"""The loss of a batch: the run's objective in training, and the plain likelihood in validation."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

import zoo_kernels
from zoo import registry
from zoo.architecture import Source
from zoo.errors import ZooError, named
from zoo.language_model import NeuralModel
from zoo.models.folder import Model
from zoo.objective import Batch, Objective, Setup
from zoo.runtime import Runtime
from zoo.text.tokenizers.tokenizer import TokenizerConfig
from zoo.training.data import batches
from zoo.training.settings import Settings
from zoo.training.teacher import Teacher

DEFAULT_OBJECTIVE = "cross-entropy"


class BatchLoss(nn.Module):
    """A model with the objective that its record names or, if it has none, that the settings ask for.

    `pairs` are those of the training data, where the model has more.
    """

    def __init__(
        self, model: Model, settings: Settings, runtime: Runtime, pairs: Sequence[tuple[str, str]] = ()
    ) -> None:
        super().__init__()
        self.network, self.tokens, self.runtime = model.network, model.tokenizer.config, runtime
        self.teachers: dict[str, str] = {}
        """The checksum of each teacher's weights, by its name."""

        def teacher(name: str) -> Teacher:
            opened = Teacher(name, model, pairs or model.pairs, settings, runtime.device)
            self.teachers[name] = opened.fingerprint
            return opened

        chosen = model.training.get("objective") or choose(settings.objective, {})
        setup = Setup(
            label_smoothing=settings.label_smoothing,
            vocabulary=self.tokens.size,
            special=special_ids(self.tokens),
            teacher=teacher,
        )
        self.objective = create(plugin_of(chosen), chosen["options"], setup)

    def forward(self, arrays: batches.Batch) -> tuple[Tensor, Tensor]:
        """The loss and the negative log-likelihood, summed over the target tokens."""
        runtime, batch = self.runtime, self._tensors(arrays)
        mixed = torch.autocast(runtime.device.type, runtime.dtype, enabled=runtime.dtype != torch.float32)
        with zoo_kernels.use(runtime.kernels), mixed:
            if self.training:
                return self.objective(self.network, batch)
            return self.network.generator.loss(batch.features(self.network), batch.target)

    def _tensors(self, arrays: batches.Batch) -> Batch:
        def tensor(array: np.ndarray) -> Tensor:
            return torch.from_numpy(array.copy()).to(self.runtime.device, non_blocking=True)  # Validation's are kept.

        inputs = tensor(np.insert(arrays.target[:, :-1], 0, self.tokens.start, axis=1))
        target = tensor(np.where(_padding(arrays.target, arrays.target_lengths), -1, arrays.target))
        if isinstance(self.network, NeuralModel):
            return Batch(None, inputs, target)
        language = tensor(arrays.language) if arrays.language is not None and self.tokens.tags_reach_decoder else None
        forced = None if arrays.forced is None else tensor(arrays.forced)
        padding = tensor(_padding(arrays.source, arrays.source_lengths))
        return Batch(Source(tensor(arrays.source), padding, language, forced), inputs, target)


def choose(name: str | None, given: dict[str, Any]) -> dict[str, Any]:
    """The record of the objective of this name, with the options `given`: its name, distribution and all options."""
    plugin = registry.find("objective", name or DEFAULT_OBJECTIVE)
    if given and not name:
        option = named(f"objective.{next(iter(given))}")
        raise ZooError(f"{option} needs {named('objective', 'NAME')}. `zoo list` shows the names.")
    return {"name": plugin.name, "distribution": plugin.distribution, "options": asdict(plugin.options(given))}


def plugin_of(chosen: dict[str, Any]) -> registry.Plugin:
    """The plugin of an objective that `choose` gave."""
    return registry.find("objective", f"{chosen['distribution']}:{chosen['name']}")


def create(plugin: registry.Plugin, options: dict[str, Any], setup: Setup) -> Objective:
    """An instance of an objective. One with weights to train is refused, since nothing would train or save them."""
    objective = plugin.load()(plugin.options(options), setup)
    if not isinstance(objective, Objective):
        raise ZooError(f"The objective '{plugin.full_name}' is broken: it is no subclass of zoo.objective.Objective.")
    if trainable := [name for name, weight in objective.named_parameters() if weight.requires_grad]:
        raise ZooError(
            f"The objective '{plugin.full_name}' has a weight of its own, {trainable[0]}, "
            "and only a network's are trained "
            "and saved. Move it into an architecture, or freeze it."
        )
    return objective


def special_ids(config: TokenizerConfig) -> frozenset[int]:
    """The ids that stand for no text."""
    ids = config.pad, config.unknown, config.start, config.end, *config.other_ends, *config.opening, *config.forced
    return frozenset({*ids, *config.tags.values(), *config.source_tags.values()})


def _padding(tokens: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    return np.arange(tokens.shape[1]) >= lengths[:, None]

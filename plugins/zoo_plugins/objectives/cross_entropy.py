"""Cross-entropy under teacher forcing, with label smoothing (Szegedy et al. 2016)."""

from torch import Tensor

from zoo.objective import Batch, Network, Objective


class CrossEntropy(Objective):
    def forward(self, network: Network, batch: Batch) -> tuple[Tensor, Tensor]:
        return network.generator.loss(batch.features(network), batch.target, self.setup.label_smoothing)

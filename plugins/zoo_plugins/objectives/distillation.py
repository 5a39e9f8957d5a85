"""Word-level distillation (Hinton et al. 2015; Kim and Rush 2016, "Sequence-Level Knowledge Distillation").

Teacher and student read the same target. With their logits t and s, a weight w and a temperature T, a token's loss is

    (1 - w) cross-entropy(s) + w T² KL(softmax(t / T) ‖ softmax(s / T))

The KL's gradient shrinks as 1 / T², so that factor lets one weight serve every temperature.
"""

from torch import Tensor

from zoo.objective import Batch, Network, Objective, Setup
from zoo_kernels import cross_entropy_and_kl
from zoo_plugins.objectives import DistillationOptions


class Distillation(Objective):
    def __init__(self, options: DistillationOptions, setup: Setup) -> None:
        super().__init__(options, setup)
        assert options.teacher
        self.teacher = setup.teacher(options.teacher)

    def forward(self, network: Network, batch: Batch) -> tuple[Tensor, Tensor]:
        taught = self.teacher(batch)  # First, so that its activations are gone before the student's are stored.
        return cross_entropy_and_kl(
            network.generator.lazy(batch.features(network)),
            taught,
            batch.target,
            weights=(1 - self.options.weight, self.options.weight),
            smoothing=self.setup.label_smoothing,
            temperature=self.options.temperature,
        )

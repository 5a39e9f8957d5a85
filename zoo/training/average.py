"""An exponential moving average of the weights (Polyak and Juditsky 1992), which smooths out the noise of updates."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import torch
from torch import Tensor


class Average:
    """A moving average of the weights. With a decay of 0 it is the weights themselves, and costs nothing."""

    def __init__(self, parameters: Mapping[str, Tensor], decay: float) -> None:
        self.decay, self.parameters = decay, [parameter.detach() for parameter in parameters.values() if decay]
        self.means = {name: parameter.detach().clone() for name, parameter in parameters.items() if decay}

    def update(self, step: int) -> None:
        """Move the average towards the weights: faster early on, or a short run would keep much of its random start."""
        if self.decay:
            torch._foreach_lerp_(list(self.means.values()), self.parameters, 1 - min(self.decay, step / (step + 9)))

    @contextmanager
    def applied(self) -> Iterator[None]:
        """Within this block, the network has the averaged weights."""
        self._swap()
        try:
            yield
        finally:
            self._swap()

    def _swap(self) -> None:
        for parameter, mean in zip(self.parameters, self.means.values(), strict=True):
            held = parameter.clone()
            parameter.copy_(mean)
            mean.copy_(held)

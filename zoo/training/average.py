"""An exponential moving average of the weights (Polyak and Juditsky 1992), which smooths out the noise of updates."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor


class Average:
    """With a decay of 0 it is the weights themselves, and costs nothing."""

    def __init__(self, parameters: Sequence[Tensor], decay: float) -> None:
        self.decay, self.parameters = decay, [parameter.detach() for parameter in parameters] if decay else []
        self.means = [parameter.clone() for parameter in self.parameters]

    def update(self, step: int) -> None:
        """Early on it forgets faster, or a short run would keep much of its random first weights."""
        if self.decay:
            torch._foreach_lerp_(self.means, self.parameters, 1 - min(self.decay, step / (step + 9)))

    @contextmanager
    def applied(self) -> Iterator[None]:
        """Within this block, the network has the averaged weights."""
        self._swap()
        try:
            yield
        finally:
            self._swap()

    def _swap(self) -> None:
        for parameter, mean in zip(self.parameters, self.means, strict=True):
            held = parameter.clone()
            parameter.copy_(mean)
            mean.copy_(held)

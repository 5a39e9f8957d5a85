"""A search's step as a tape whose items are the sentences that are not done."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from zoo_kernels.cpu import library
from zoo_kernels.cpu.tape import Tape


class Sentences:
    """A tape at work on a batch. A sentence that is done swaps places, in all its tensors, with the last live one."""

    def __init__(self, tape: Tape, done: Tensor, batched: Mapping[Any, Tensor], shared: Mapping[Any, Tensor]) -> None:
        """`batched` are contiguous tensors [batch, ...], as is `done`, which the tape writes under the name "done"."""
        self._bound = tape.bind({"done": done, **batched, **shared}, len(done))
        moved = [(tensor.data_ptr(), tensor.nbytes // len(done)) for tensor in (done, *batched.values())]
        self._spare = torch.empty(max(size for _, size in moved), dtype=torch.uint8)
        self._words = np.array([len(done), self._spare.data_ptr(), len(moved), *sum(moved, ())], np.int64)
        self._set_aside()

    def step(self) -> None:
        """Play the tape once for the live sentences."""
        self._bound.play(self.live)
        self._set_aside()

    def _set_aside(self) -> None:
        self._words[0] = self.live = library.required().run("set_aside", self._words)

"""A search's step as a tape whose items are the sentences that are not done."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from torch import Tensor

from zoo_kernels.cpu import library
from zoo_kernels.cpu.encoding import LIVE, STEPS_LEFT
from zoo_kernels.cpu.rows import Rows
from zoo_kernels.cpu.tape import Tape, check


def search(
    tape: Tape, rows: Rows, steps: int, done: Tensor, batched: Mapping[Any, Tensor], shared: Mapping[Any, Tensor]
) -> None:
    """Play a tape that steps these `rows`, until each sentence is done or the steps are taken.

    `batched` are contiguous tensors [batch, ...], as is `done`, which the tape writes under the name "done". A sentence
    that is done swaps places, in all of them, with the last live one.
    """
    bound, count = tape.bind({"done": done, **batched, **shared}, len(done)), len(done)
    moved = [(tensor.data_ptr(), tensor.nbytes // count) for tensor in (done, *batched.values())]
    spare, beams = np.empty(max(size for _, size in moved), np.uint8), rows.count // count
    head = bound.words.ctypes.data, len(bound.words), rows.context.data_ptr(), beams, steps, count, spare.ctypes.data
    words = np.array([*head, len(moved), *sum(moved, ())], np.int64)
    while words[LIVE] and words[STEPS_LEFT]:
        rows.prepare(int(words[LIVE]) * beams)
        check(library.required().run("search", words))

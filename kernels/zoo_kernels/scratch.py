"""Memory on a CPU that is used again. A page from the system costs more to touch first than a step's work on it."""

import weakref

import torch
from torch import Tensor

_spare: list[Tensor] = []


def borrow(owner: object, rows: int, length: int) -> Tensor:
    """Uninitialized float32 [rows, length], for as long as `owner` lives. Only pages that are written take memory.

    The next owner's rows start at the same addresses, so those who fill rows from the start write the same pages.
    """
    try:
        memory = _spare.pop()
    except IndexError:
        memory = torch.empty(0, 0)
    if len(memory) != rows or memory.shape[1] < length:
        with torch.inference_mode(False):  # The next owner may write outside that mode.
            memory = torch.empty(rows, length, dtype=torch.float32)
    weakref.finalize(owner, _spare.append, memory)
    return memory[:, :length]


def release() -> None:
    """Give the system what no owner holds."""
    _spare.clear()


def keep_freed_memory() -> None:
    """Make glibc keep large tensors' memory for the next step. It keeps blocks up to the size of the largest that was
    ever freed, if that is under 32 MiB."""
    torch.empty(31 << 20, dtype=torch.uint8)

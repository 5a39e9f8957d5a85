"""Dropout that, on a CPU, cuts its masks from a pool instead of drawing each anew."""

from functools import lru_cache

import torch
import torch.nn.functional as F
from torch import Tensor

from zoo_kernels.backend import thread_generator

_SMALLEST_POOL = 1 << 21


def dropout(x: Tensor, p: float) -> Tensor:
    """Zero a share p of x and scale the rest by 1 / (1 - p).

    On a CPU, drawing a mask takes longer than the matrix products around it. There the mask is a slice, at a random
    offset, of a pool that is drawn once. The pool's seed is fixed, so PyTorch's random state, or a
    training thread's own, decides every mask.
    """
    if p == 0:
        return x
    if not x.is_cpu:
        return F.dropout(x, p)
    count = x.numel()
    pool = _pool(p, x.dtype, max(_SMALLEST_POOL, 1 << (2 * count).bit_length()))
    offset = int(torch.randint(len(pool) - count, (), generator=thread_generator()))
    return x * pool[offset : offset + count].view(x.shape)


@lru_cache(maxsize=16)
def _pool(p: float, dtype: torch.dtype, size: int) -> Tensor:
    kept = torch.rand(size, generator=torch.Generator().manual_seed(0)) >= p
    return (kept / (1 - p)).to(dtype)

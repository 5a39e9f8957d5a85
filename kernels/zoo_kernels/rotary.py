"""Rotary positions' turn of a query or a key."""

import torch
from torch import Tensor

from zoo_kernels.backend import takes_compiled
from zoo_kernels.cpu import calls
from zoo_kernels.cpu.repeating import repeated


def rotate(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    """Turn each pair of channels i and i + size / 2 of x [..., size]. `cos` and `sin` broadcast to [..., size / 2]."""
    if takes_compiled(x) and (turned := _compiled(x, cos, sin)) is not None:
        return turned
    (a, b), cos, sin = x.chunk(2, -1), cos.to(x.dtype), sin.to(x.dtype)
    return torch.cat([a * cos - b * sin, a * sin + b * cos], -1)


@repeated
def _compiled(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor | None:
    if cos.shape != sin.shape or not 0 < cos.ndim <= x.ndim or 2 * cos.shape[-1] != x.shape[-1]:
        return None
    if any(n not in (1, m) for n, m in zip(cos.shape[-2::-1], x.shape[-2::-1], strict=False)):
        return None
    out = torch.empty(x.shape, dtype=torch.float32)
    calls.along_rows("rotate", [out], [*map(calls.with_dense_rows, (x, cos, sin))])
    return out

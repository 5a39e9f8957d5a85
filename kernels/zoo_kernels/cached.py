"""Self-attention for one decoding step, over a cache that is never copied.

Beam search keeps changing which hypothesis continues which. Keys and values stay where they were written, and a small
table says, for each beam and each earlier position, which beam wrote the entry that belongs to its past.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from zoo_kernels.backend import takes_compiled, takes_triton
from zoo_kernels.cpu.attention import attend
from zoo_kernels.dot_product import for_each_head


def cached_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    keys: Tensor,
    values: Tensor,
    ancestors: Tensor,
    position: Tensor,
    *,
    bias: Tensor | None = None,
    scale: float | None = None,
    prefix: tuple[Tensor, Tensor, Tensor] | None = None,
) -> Tensor:
    """Write this step's key and value into the cache, and attend from each beam to its own past and present.

    Args:
        query, key, value: [batch, heads, beams, size], of the newest token. The query may have a multiple of the heads.
        keys, values: [batch, heads, capacity, beams, size], the cache. Unwritten entries may be any finite number.
        ancestors: [batch, beams, capacity], int32. The call sets column `position` to each beam's own number.
        position: an int64 scalar on the device, so that a CUDA graph can replay the step.
        bias: [heads, capacity], added to the scores.
        scale: 1 / √size by default.
        prefix: keys and values [batch, heads, n, size] and padding [batch, n] that all of a sentence's beams see too.

    Returns:
        [batch, heads, beams, size]
    """
    scale = query.shape[-1] ** -0.5 if scale is None else scale
    if takes_compiled(query):
        offsets, cache = None if bias is None else bias[:, None], (key, value, keys, values, ancestors, position)
        context = attend(query, offsets, None, *prefix or (None,) * 3, *cache, scale=scale)
        if context is not None:
            return context
    if takes_triton(query):
        from zoo_kernels.gpu.cached import cached_attention as fused

        return fused(query, key, value, keys, values, ancestors, position, bias, scale, prefix)

    batch, beams, capacity = ancestors.shape
    numbers = torch.arange(beams, dtype=ancestors.dtype, device=query.device)
    keys.index_copy_(2, position[None], key[:, :, None])
    values.index_copy_(2, position[None], value[:, :, None])
    ancestors.index_copy_(2, position[None], numbers.expand(batch, beams)[..., None])

    # Every beam scores all the beams' entries, and the mask leaves it its own: more arithmetic, but no gathering.
    if query.is_cpu:  # Reading the position costs nothing here, and saves scoring the empty part of the cache.
        length = int(position) + 1
        seen = ancestors[:, None, :, :length, None] == numbers  # [batch, 1, beams, length, beams]
    else:
        length = capacity
        written = torch.arange(length, device=query.device) <= position
        seen = (ancestors[:, None, :, :, None] == numbers) & written[:, None]
    offset = query.new_zeros(()) if bias is None else bias[:, None, :length, None].to(query.dtype)
    mask = torch.where(seen, offset, -torch.inf).flatten(3)
    keys, values = keys[:, :, :length].flatten(2, 3), values[:, :, :length].flatten(2, 3)
    if prefix is not None:
        hidden = torch.where(prefix[2][:, None, None], -torch.inf, mask.new_zeros(()))
        mask = torch.cat([hidden.expand(*mask.shape[:3], -1), mask], 3)
        keys, values = torch.cat([prefix[0], keys], 2), torch.cat([prefix[1], values], 2)
    return F.scaled_dot_product_attention(
        query, for_each_head(keys, query), for_each_head(values, query), mask, scale=scale
    )

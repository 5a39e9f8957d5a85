"""What the processor can do, and the operators that use it. All use of PyTorch's private operators is here."""

from functools import cache

import torch


@cache
def has_bfloat16() -> bool:
    """Whether the processor multiplies bfloat16 itself. Where it does not, bfloat16 is slower than float32."""
    abilities = torch.cpu.get_capabilities()
    return torch.backends.mkldnn.is_available() and any(abilities.get(name) for name in ("avx512_bf16", "amx_bf16"))

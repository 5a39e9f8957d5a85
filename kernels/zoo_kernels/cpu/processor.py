"""What this processor can do."""

from dataclasses import dataclass
from functools import cache
from typing import Literal

import torch


@dataclass(frozen=True)
class InstructionSet:
    """What decides the shape of a matrix product's innermost tile."""

    bits: int
    """The width of a vector register. With 512 there are 32 registers, so a tile can be four times as wide."""
    dot: Literal["vnni", "pairs", "portable"]
    """How bytes are multiplied: four at a time into 32 bits, two at a time into 16, or one by one."""

    @property
    def columns(self) -> int:
        """The outputs of a tile, and so the width of the strips that weights are packed into."""
        return 64 if self.bits == 512 else 16

    def rows(self, precision: str) -> int:
        """The most rows of a tile whose sums all stay in registers."""
        if precision == "bfloat16" and self.bits == 256:  # Widening the weights takes two more registers.
            return 5
        return 6 if precision != "int8" or self.dot == "vnni" else 4 if self.bits == 512 else 3


@cache
def instruction_set() -> InstructionSet:
    """The best that this processor has. ARM gets the portable one."""
    has = torch.cpu.get_capabilities().get
    if has("avx512_f") and has("avx512_bw"):
        return InstructionSet(512, "vnni" if has("avx512_vnni") else "pairs")
    return InstructionSet(256, "vnni" if has("avx_vnni") else "pairs" if has("avx2") else "portable")


@cache
def prefers_own_products() -> bool:
    """Whether training multiplies faster with the tiles than with PyTorch's library: on AMD's processors.

    On Intel's that library is the maker's own, and on ARM it has units that the tiles do not use.
    """
    has = torch.cpu.get_capabilities().get
    return bool(has("sse4a") and has("avx2"))


def prefers_bfloat16() -> bool:
    """Whether PyTorch trains faster in bfloat16: with Intel's AMX, and on AMD's processors, which alone have SSE4a.

    An Intel processor without AMX, as some virtual machines present one, multiplies bfloat16 more slowly than float32.
    """
    has = torch.cpu.get_capabilities().get
    native = has("amx_bf16") or (has("avx512_bf16") and has("sse4a"))
    return bool(native and torch.backends.mkldnn.is_available() and torch.ops.mkldnn._is_mkldnn_bf16_supported())

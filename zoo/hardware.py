"""The options that say where and how a model runs. They need no torch, so a command's help can show them."""

from dataclasses import dataclass
from typing import Literal

from zoo.options import Checked, option


@dataclass(frozen=True, kw_only=True)
class HardwareOptions(Checked):
    """What a user asks of the hardware. `Runtime.of` checks it against the machine."""

    device: str = option("auto", "auto is CUDA, or else the CPU.", metavar="auto|cpu|cuda[:N]|mps", recorded=False)
    kernels: Literal["auto", "triton", "torch"] = option("auto", "auto is Triton on a GPU.", recorded=False)
    precision: Literal["auto", "float32", "float16", "bfloat16", "int8"] = option(
        "auto", "auto is what the hardware does natively, but float32 for translating on a CPU."
    )
    threads: int | None = option(
        None, "Workers on a CPU.  [default: OMP_NUM_THREADS, or all cores]", least=1, most=1024, recorded=False
    )
    fast: bool = option(False, "Trade a little quality for speed: a pruned beam, and on a CPU int8 and screening.")

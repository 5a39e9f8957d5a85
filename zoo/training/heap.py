"""Handing freed memory back to the system.

On a CPU, each new shape of batch leaves small cached kernels among the freed activations. glibc then keeps the holes
between them, which come to hundreds of megabytes.
"""

import ctypes
import platform

TRIM_STEPS = 25
"""Updates between calls of `trim`. The update after a trim has to fetch its pages again."""


def trim() -> None:
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)

"""The Python side of every kernel. At translation sizes a launch costs as much as its kernel, so this is thin."""

from typing import Any

import torch
from torch import Tensor

View = tuple[Any, ...]


def view(tensor: Tensor) -> View:
    """A tensor and its strides, as one argument of a kernel."""
    return (tensor, *tensor.stride())


def loose_view(tensor: Tensor) -> View:
    """A tensor and 16 times its strides, for strides that change with the length. The kernel divides them again.

    Triton compiles a kernel anew when an integer becomes 1 or a multiple of 16, and `do_not_specialize` does not reach
    into tuples. Times 16, all strides look alike to it.
    """
    return (tensor, *[16 * stride for stride in tensor.stride()])


def launch(kernel: Any, grid: tuple[int, ...], device: int, plan: Any, *arguments: Any) -> None:
    """Run a kernel on the card that `Tensor.get_device` named.

    A plan is a named tuple of all that is fixed when a kernel is compiled. It is the kernel's last argument.
    """
    if device < 0 or device == torch.cuda.current_device():
        kernel.run(
            *arguments,
            plan,
            grid=grid,
            warmup=False,
            num_warps=plan.warps,
            num_stages=plan.stages,
            enable_fp_fusion=True,
        )
    else:
        with torch.cuda.device(device):
            launch(kernel, grid, device, plan, *arguments)


def result_dtype(tensor: Tensor) -> torch.dtype:
    """The type that a matrix product with this tensor would have."""
    device = "cuda" if tensor.is_cuda else "cpu"
    return torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else tensor.dtype


def shaped(tensor: Tensor, *shape: int) -> Tensor:
    """Broadcast a tensor, or fail as PyTorch does: given the wrong shape, a kernel would read past its end."""
    return tensor if tensor.shape == shape else tensor.expand(shape)


def empty_heads(like: Tensor, batch: int, heads: int, length: int, size: int) -> Tensor:
    """An empty tensor [batch, heads, length, size], laid out so that `.transpose(1, 2).flatten(2)` copies nothing."""
    return like.new_empty_strided((batch, heads, length, size), (length * heads * size, size, heads * size, 1))


def blocks(count: int, block: int) -> int:
    return -(-count // block)


def power_of_two(count: int) -> int:
    """The smallest power of two that is at least `count`."""
    return 1 << (count - 1).bit_length()

"""Recording a decoding step as a CUDA graph. A step is hundreds of small kernels, and Python cannot launch them as
fast as a GPU runs them. A graph launches them all at once, but always on the same addresses."""

import threading
from collections.abc import Callable
from typing import Any

import torch

from zoo import state
from zoo_kernels.backend import takes_triton

_thread = threading.local()


def pays(device: torch.device) -> bool:
    """Whether to replay steps. `--kernels torch` stays eager PyTorch throughout."""
    return device.type == "cuda" and takes_triton(torch.empty(0, device=device))


def overwrite(old: Any, new: Any) -> None:
    """Copy each tensor of the tree `new` into its place in the tree `old`."""
    changed = [(to, of) for to, of in zip(state.tensors(old), state.tensors(new), strict=True) if to is not of]
    overwritten = {to.untyped_storage().data_ptr() for to, _ in changed}
    # A new tensor may be a view of an old one, as when a window shifts.
    for to, of in [(to, of.clone() if of.untyped_storage().data_ptr() in overwritten else of) for to, of in changed]:
        to.copy_(of)


def record(step: Callable[[], None], device: torch.device) -> Callable[[], None]:
    """A function that does what `step` does. Recording does not take the step."""
    if device.type != "cuda":
        return step
    # Each graph takes over the memory of the one before, so that recording seldom has to ask the driver for more.
    stream, previous = vars(_thread).get(str(device)) or (torch.cuda.Stream(device), None)
    graph = torch.cuda.CUDAGraph()
    stream.wait_stream(torch.cuda.current_stream(device))
    with torch.cuda.stream(stream):
        graph.capture_begin(pool=previous and previous.pool(), capture_error_mode="thread_local")
        try:
            step()
        finally:
            graph.capture_end()
    torch.cuda.current_stream(device).wait_stream(stream)
    vars(_thread)[str(device)] = stream, graph
    return graph.replay

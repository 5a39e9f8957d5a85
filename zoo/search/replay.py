"""Recording a decoding step as a CUDA graph. A step is hundreds of small kernels, and Python cannot launch them as
fast as a GPU runs them. A graph launches them all at once, but always on the same addresses.

A faulty graph raises nothing, and only writes other words. So each must prove itself: its first replay has to give
what the eager step gave.
"""

import logging
import threading
from collections.abc import Callable, Sequence
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from zoo import state
from zoo.architecture import Architecture
from zoo.errors import is_out_of_memory
from zoo_kernels.backend import takes_triton

log = logging.getLogger(__name__)

_ROUNDING = 1e-2  # A library may choose another kernel while a graph is recorded, and bfloat16 has 8 bits.
_thread = threading.local()
_failures: WeakKeyDictionary[Architecture, dict[type, object]] = WeakKeyDictionary()


class Unproven(Exception):
    """A graph could not be recorded, or its first replay was wrong. The state that it stepped is not to be trusted."""


def pays(device: torch.device) -> bool:
    """Whether to replay steps. `--kernels torch` stays eager PyTorch throughout."""
    return device.type == "cuda" and takes_triton(torch.empty(0, device=device))


def has_failed(network: Architecture, search: object) -> bool:
    """Whether `give_up` was called for this network and kind of search."""
    return type(search) in _failures.get(network, ())


def give_up(network: Architecture, search: object, cause: Unproven) -> None:
    """Record no more graphs for this network and kind of search, and say so once, whichever threads find it out."""
    if _failures.setdefault(network, {}).setdefault(type(search), mark := object()) is mark:
        log.warning(f"The decoding step's CUDA graph {cause}. Steps now run one by one, which is only slower.")


def proven(step: Callable[[], None], tree: Any, expected: Sequence[Tensor], device: torch.device) -> Callable[[], None]:
    """Record a step and replay it once, which must leave the tensors of `tree` as `expected`. Returns the replay."""
    try:
        again = record(step, device)
        again()
        agrees = _agree(state.tensors(tree), expected)
    except Exception as error:  # The eager step ran, so the fault is the graph's.
        vars(_thread).pop(
            str(device), None
        )  # A capture that broke off leaves its stream and its memory unfit for more.
        if is_out_of_memory(error):
            raise
        cause = str(error).strip().partition("\n")[0][:200]
        raise Unproven(f"could not be recorded ({type(error).__name__}: {cause})") from error
    if not agrees:
        raise Unproven("gave other results than the step itself")
    return again


def _agree(actual: Sequence[Tensor], expected: Sequence[Tensor]) -> bool:
    """Whether two steps gave the same, up to rounding. It waits for the device only once."""
    if [tensor.shape for tensor in actual] != [tensor.shape for tensor in expected]:
        return False
    same = [
        ours.isclose(right.to(ours.dtype), _ROUNDING, _ROUNDING, equal_nan=True)
        if ours.is_floating_point()
        else ours == right
        for ours, right in zip(actual, expected, strict=True)
    ]
    return bool(torch.stack([entries.all() for entries in same]).all())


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

"""Checking a promise of `replayable` with no GPU, and whether a CPU can compile the step.

A CUDA graph repeats the calls of one step, with the same arguments and on the same addresses. So steps are taken on the
meta device, where a tensor has no values to read, and each must make exactly the calls of the one before.
"""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import zip_longest
from typing import Any, TypeVar
from unittest import SkipTest

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode, resolve_name

from zoo.architecture import Architecture
from zoo.search import compiled
from zoo.testing.common import leaves, require
from zoo_kernels.cpu import library

T = TypeVar("T")

STEPS = 4
_FROM_PYTHON = (torch.tensor, Tensor.new_tensor)


class _Calls(TorchFunctionMode):
    """Records PyTorch's calls, naming a tensor by its place among the step's inputs and results, or else by its id."""

    def __init__(self, inputs: Any) -> None:
        super().__init__()
        self.calls: list[tuple[str, list[Any]]] = []
        self._known: dict[int, tuple[Tensor, Any]] = {}  # Holding a tensor keeps its id from being used again.
        for path, leaf in leaves(inputs, "inputs"):
            self._name(leaf, path)

    def _name(self, leaf: Any, name: Any) -> Any:
        if isinstance(leaf, slice):
            return [self._name(bound, id(bound)) for bound in (leaf.start, leaf.stop, leaf.step)]
        return self._known.setdefault(id(leaf), (leaf, name))[1] if isinstance(leaf, Tensor) else leaf

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = resolve_name(func) or func.__name__
        if func in _FROM_PYTHON:
            raise RuntimeError(f"{name} copies from Python, where torch.full or a buffer would not")
        self.calls.append((name, [self._name(leaf, id(leaf)) for _, leaf in leaves((args, kwargs), "")]))
        result = func(*args, **(kwargs or {}))
        for path, leaf in leaves(result, f"call {len(self.calls)}"):
            self._name(leaf, path)
        return result


def require_replayable(begin: Callable[[], T], step: Callable[[T], T], method: str) -> None:
    """Fail unless a CUDA graph could replay `step`, which turns a tree of tensors into the next.

    `begin` makes the first tree, on the meta device. `method` names the plugin's own step in messages.
    """
    __tracebackhide__ = True
    broken = f"`replayable` is true, but `{method}`"
    taken = []
    try:
        trees = [step(begin())]  # The first step is never recorded, so it may differ.
        for _ in range(STEPS - 1):
            with _Calls(trees[-1]) as calls:
                trees.append(step(trees[-1]))
            taken.append(calls)
    except (RuntimeError, TypeError) as error:
        cause = str(error).partition("\n")[0]
        raise AssertionError(
            f"{broken}, or what starts it, reads a tensor's values in Python or makes a tensor off the device: {cause}"
        ) from error

    for tree in trees[1:]:
        for old, new in zip_longest(_outline(trees[0]), _outline(tree)):
            require(old == new, f"{broken} changes more than the values of tensors: {old} became {new}.")
    for later in taken[1:]:
        for first, call in zip_longest(taken[0].calls, later.calls):
            require(
                first == call,
                f"{broken} makes other calls at each step, first of {(first or call)[0]}. Either a Python value "
                "changes, or a tensor outside the state is replaced where it should be changed in place.",
            )


def _outline(tree: Any) -> list[str]:
    return [
        f"{leaf.dtype} {list(leaf.shape)}" if isinstance(leaf, Tensor) else repr(leaf)
        for _, leaf in leaves(tree, "")
        if isinstance(leaf, Tensor | int | float | str | None)
    ]


@contextmanager
def compiling(network: Architecture) -> Iterator[None]:
    """Run a block on the compiled CPU kernels. If a part of it ran eagerly, warn and skip, naming the operation."""
    if not library.obtain():
        raise SkipTest("The CPU kernels cannot be compiled here.")
    with torch.inference_mode():
        yield
    for part, cause in compiled.recordings(network).obstacles.items():
        name = part if isinstance(part, str) else "advance"
        warnings.warn(message := f"On a CPU, `{name}` runs eagerly, and more slowly, because of {cause}.", stacklevel=3)
        raise SkipTest(message)

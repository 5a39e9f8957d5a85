"""Assertions, and a tiny tokenizer, that the conformance kits share."""

from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from functools import cache
from typing import Any

from torch import Tensor, nn

from zoo.state import InPlace
from zoo.text.tokenizers.tokenizer import Tokenizer


def require(condition: Any, fault: str) -> None:
    __tracebackhide__ = True
    if not condition:
        raise AssertionError(fault)


def require_same(actual: Tensor, expected: Tensor, fault: str) -> None:
    """Fail unless two tensors agree up to rounding."""
    __tracebackhide__ = True
    error = float((actual - expected).detach().abs().max() / expected.detach().abs().max())
    require(error < 1e-4, f"{fault} (off by {error:.1e} of the largest value).")


def require_leading_axes(tree: Any, name: str, **axes: int) -> None:
    """Fail unless every tensor of the tree starts with these axes, and lies where the core can find it."""
    __tracebackhide__ = True
    for path, leaf in leaves(tree, name):
        if isinstance(leaf, Tensor):
            fault = f"{path} has the shape {list(leaf.shape)}, which does not start with [{', '.join(axes)}]"
            require(leaf.shape[: len(axes)] == tuple(axes.values()), f"{fault} = {list(axes.values())}.")
        elif not isinstance(leaf, InPlace):
            hidden = any(isinstance(inner, Tensor) for _, inner in leaves(getattr(leaf, "__dict__", {}), path))
            require(not hidden, f"{path} hides tensors in a {type(leaf).__name__}. Make that class a dataclass.")


def require_gradients(network: nn.Module, nonzero: bool = False) -> None:
    """Fail unless a backward pass has left a finite gradient on every weight that trains."""
    __tracebackhide__ = True
    gradients = {name: weight.grad for name, weight in network.named_parameters() if weight.requires_grad}
    idle = [name for name, gradient in gradients.items() if gradient is None or (nonzero and not gradient.any())]
    require(not idle, f"These weights get no gradient: {', '.join(idle)}.")
    wild = [name for name, gradient in gradients.items() if gradient is not None and not gradient.isfinite().all()]
    require(not wild, f"These weights get a gradient that is not finite: {', '.join(wild)}.")


def leaves(tree: Any, path: str) -> Iterator[tuple[str, Any]]:
    """Each leaf of a tree of lists, tuples, dicts and dataclasses, after its path, such as `state.layers[0]`."""
    if isinstance(tree, list | tuple | dict):
        for key, item in tree.items() if isinstance(tree, dict) else enumerate(tree):
            yield from leaves(item, f"{path}[{key!r}]")
    elif is_dataclass(tree) and not isinstance(tree, type | InPlace):
        for field in fields(tree):
            yield from leaves(getattr(tree, field.name), f"{path}.{field.name}")
    else:
        yield path, tree


@cache
def tokenizer() -> Tokenizer:
    return Tokenizer.learn(["the quick brown fox jumps over a lazy dog"], 340)

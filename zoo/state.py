"""Following a search through trees of tensors: dataclasses, tuples, lists and dicts, nested at will.

What belongs to a sentence has the shape [batch, ...], and what belongs to a hypothesis [batch, beams, ...].
"""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable
from dataclasses import fields, is_dataclass
from typing import Any, TypeVar

import torch
from torch import Tensor

T = TypeVar("T")


class InPlace(ABC):
    """A part of a state that is too large to copy at every step, and so follows the search by itself."""

    @property
    def _is_empty_cache(self) -> bool:
        """Whether this is a `Cache` that holds nothing yet, for which a recorded step can keep its own."""
        return False

    @abstractmethod
    def reorder(self, parents: Tensor) -> None:
        """Make beam j of sentence i continue beam parents[i, j]."""

    @abstractmethod
    def keep(self, sentences: Tensor) -> None:
        """Keep only these sentences, in this order. Most are already where they belong."""


def reorder(state: T, parents: Tensor) -> T:
    """The state in which beam j of sentence i continues beam parents[i, j]."""
    sentences = torch.arange(len(parents), device=parents.device)[:, None]
    return map_tensors(state, lambda tensor: tensor[sentences, parents], lambda part: part.reorder(parents))


def keep(tree: T, sentences: Tensor) -> T:
    """The tree with only these sentences."""
    return map_tensors(tree, lambda tensor: tensor.index_select(0, sentences), lambda part: part.keep(sentences))


def tensors(tree: Any) -> list[Tensor]:
    """The tree's tensors, in a fixed order, without those that an `InPlace` part holds."""
    leaves: list[Tensor] = []
    map_tensors(tree, leaves.append)
    return leaves


def with_tensors(tree: T, others: Iterable[Tensor]) -> T:
    """The tree with other tensors, given in the order of `tensors`."""
    following = iter(others).__next__
    return map_tensors(tree, lambda _: following())


def outline(tree: Any) -> Hashable:
    """All of a tree but its tensors' values and their first axis. A recording serves the trees of one outline."""
    if isinstance(tree, Tensor):
        return tree.shape[1:], tree.dtype
    if isinstance(tree, list | tuple | dict):
        return tuple(map(outline, tree.items() if isinstance(tree, dict) else tree))
    if isinstance(tree, InPlace):
        return type(tree)
    if is_dataclass(tree) and not isinstance(tree, type):
        return tuple(outline(getattr(tree, member.name)) for member in fields(tree))
    return tree if isinstance(tree, Hashable) else object()  # Anything else might differ unseen.


def map_tensors(tree: Any, change: Callable[[Tensor], Any], visit: Callable[[InPlace], None] | None = None) -> Any:
    """A tree of the same form with every tensor changed. Anything that holds no tensor stays as it is."""
    if isinstance(tree, Tensor):
        return change(tree)
    if isinstance(tree, list | tuple):
        items = [map_tensors(item, change, visit) for item in tree]
        return type(tree)(*items) if hasattr(tree, "_fields") else type(tree)(items)
    if isinstance(tree, dict):
        return {key: map_tensors(item, change, visit) for key, item in tree.items()}
    if isinstance(tree, InPlace):
        if visit:
            visit(tree)
    elif is_dataclass(tree) and not isinstance(tree, type):
        tree = copy.copy(tree)
        for member in fields(tree):
            object.__setattr__(tree, member.name, map_tensors(getattr(tree, member.name), change, visit))
    return tree

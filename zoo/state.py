"""Following a search through trees of tensors: dataclasses, tuples, lists and dicts, nested at will.

What belongs to a sentence has the shape [batch, ...], and what belongs to a hypothesis [batch, beams, ...].
"""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from typing import Any, TypeVar

import torch
from torch import Tensor

T = TypeVar("T")


class InPlace(ABC):
    """A part of a state that is too large to copy at every step, and so follows the search by itself."""

    @property
    def _any_beams(self) -> bool:
        """Whether `reorder` may change the number of beams."""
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


def keep_in_place(tree: T, sentences: Tensor) -> T:
    """`keep`, for a tree of contiguous tensors that nothing else refers to. Only sentences that change places move."""
    moved = (sentences != torch.arange(len(sentences), device=sentences.device)).nonzero()[:, 0]
    origins = sentences[moved]

    def shrink(tensor: Tensor) -> Tensor:
        if len(sentences) > len(tensor):
            return tensor[sentences]
        return tensor.index_copy_(0, moved, tensor.index_select(0, origins))[: len(sentences)]

    return map_tensors(tree, shrink, lambda part: part.keep(sentences))


def one_beam_serves(state: Any) -> bool:
    """Whether a fresh state's beams are all alike, and it would still work with another number of them."""
    if isinstance(state, Tensor):
        return torch.equal(state, state[:, :1].expand_as(state))
    if isinstance(state, InPlace):
        return state._any_beams
    if isinstance(state, list | tuple | dict):
        return all(map(one_beam_serves, state.values() if isinstance(state, dict) else state))
    if is_dataclass(state):
        return all(one_beam_serves(getattr(state, each.name)) for each in fields(state))
    return state is None  # Anything else might record the number of beams.


def tensors(tree: Any) -> list[Tensor]:
    """The tree's tensors, in a fixed order, without those that an `InPlace` part holds."""
    found: list[Tensor] = []
    map_tensors(tree, found.append)
    return found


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
        for each in fields(tree):
            object.__setattr__(tree, each.name, map_tensors(getattr(tree, each.name), change, visit))
    return tree

"""Lazy weights, which stay in their files until they are needed, and are then read a few rows at a time."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import KW_ONLY, dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

_BLOCK, _RESIDENT, _SMALLEST_EMPTY = 8 << 20, 32 << 20, 1 << 20  # Bytes.


class Shard:
    """One file of a checkpoint: named tensors in their stored types, which are handed out in blocks of rows."""

    def __init__(self, tensors: Mapping[str, Tensor]) -> None:
        self.tensors = tensors

    def blocks(self, name: str) -> Iterator[Tensor]:
        yield self.tensors[name]


class MappedShard(Shard):
    """The tensors of a file, as `load` maps it. Mapping it anew now and then hands back the pages that were read."""

    def __init__(self, path: Path, load: Callable[[Path], Mapping[str, Tensor]]) -> None:
        self._path, self._load, self._read = path, load, 0
        self._version = self._current()
        super().__init__(load(path))

    def blocks(self, name: str) -> Iterator[Tensor]:
        shape, size = self.tensors[name].shape, self.tensors[name].nbytes
        step = max(shape[0] * _BLOCK // size, 1) if size > _BLOCK else 0
        for rows in [slice(first, first + step) for first in range(0, shape[0], step)] if step else [...]:
            if self._read > _RESIDENT and self._current() == self._version:  # Training may replace the file.
                self.tensors, self._read = self._load(self._path), 0
            self._read += min(size, _BLOCK)
            yield self.tensors[name][rows]

    def _current(self) -> tuple[int, int] | None:
        return (self._path.stat().st_ino, self._path.stat().st_mtime_ns) if self._path.exists() else None


@dataclass(frozen=True)
class Origin:
    """How one of an architecture's tensors is made of a checkpoint's: the rows of `parts`, one after another."""

    parts: tuple[str, ...]
    _: KW_ONLY
    factors: tuple[float, ...] = ()
    """What each part is multiplied by."""
    shares: tuple[int, ...] = ()
    """The ratio of the parts' rows, where they are not equally many."""
    aliases: tuple[str, ...] = ()
    """Other names that a tied tensor may be stored under. They serve only if its own is missing."""
    flat: bool = False
    """Whether the checkpoint holds this vector as a matrix of one row."""
    optional: bool = False
    """Whether a checkpoint may leave it out, which makes it zeros."""
    filler: float | None = None
    """The value of the last rows, if a checkpoint may have fewer."""

    def split(self, tensor: Tensor) -> dict[str, Tensor]:
        """The checkpoint's tensors, by name, that `tensor` is made of. Rows that were filled in stay."""
        shares, factors = self.shares or [1] * len(self.parts), self.factors or [1] * len(self.parts)
        parts = tensor.split([len(tensor) * share // sum(shares) for share in shares])
        return {
            name: (part[None] if self.flat else part) / factor
            for name, part, factor in zip(self.parts, parts, factors, strict=True)
        }


@dataclass(eq=False)
class LazyWeights:
    """A network's weights, not yet read. `open_shards` is first called when one is, and may download them.

    `explained` turns what reading raises into a message for the user. With `exact`, the files may hold no other tensor.
    """

    origins: Mapping[str, Origin]
    open_shards: Callable[[], list[Shard]]
    explained: Callable[[], AbstractContextManager]
    exact: bool = False

    def blocks(self, name: str, shape: torch.Size) -> Iterator[Tensor]:
        """The rows of the tensor `name`, in order, a few megabytes at a time. Together they have this shape."""
        with self.explained():
            origin, left = self.origins[name], shape.numel()
            for block in self._stored(origin, shape):
                if block.shape[1:] != shape[1:] or (left := left - block.numel()) < 0:
                    raise misfit(name)
                yield block
            if left and origin.filler is None:
                raise misfit(name)
            if left:
                yield torch.full((left,), origin.filler or 0.0).view(-1, *shape[1:])

    @torch.no_grad()
    def fill(self, name: str, tensor: Tensor) -> None:
        """Copy the tensor `name` into `tensor`, in that one's type."""
        rows, first = torch.atleast_1d(materialize(tensor)), 0
        for block in map(torch.atleast_1d, self.blocks(name, tensor.shape)):
            rows[first : first + len(block)] = block
            first += len(block)

    def _stored(self, origin: Origin, shape: torch.Size) -> Iterator[Tensor]:
        for part, factor in zip(origin.parts, origin.factors or [1] * len(origin.parts), strict=True):
            name = next((name for name in (part, *origin.aliases) if name in self._shards), part)
            if origin.optional and name not in self._shards:
                yield torch.zeros(shape)
                return
            for block in self._shards[name].blocks(name):
                block = block.flatten() if origin.flat else block
                yield block if factor == 1 else block.float() * factor

    @cached_property
    def _shards(self) -> dict[str, Shard]:
        shards = {name: shard for shard in self.open_shards() for name in shard.tensors}
        if self.exact and (odd := shards.keys() ^ self.origins.keys()):
            raise misfit(min(odd))
        return shards


class LazyRows:
    """Slices of the rows of a lazy matrix. Slices that follow one another take one pass through its file."""

    def __init__(self, lazy_weights: LazyWeights, name: str, shape: torch.Size) -> None:
        self.shape, self._restart = shape, partial(lazy_weights.blocks, name, shape)
        self._blocks, self._block, self._first = self._restart(), torch.empty(0), 0

    def __getitem__(self, rows: slice) -> Tensor:
        wanted, parts = range(self.shape[0])[rows], []
        if wanted.start < self._first:
            self._blocks, self._block, self._first = self._restart(), torch.empty(0), 0
        while wanted:
            while wanted.start >= self._first + len(self._block):
                self._first, self._block = self._first + len(self._block), next(self._blocks)
            parts.append(
                self._block[wanted.start - self._first :: wanted.step][: len(wanted)].to(torch.float32, copy=True)
            )
            wanted = wanted[len(parts[-1]) :]
        if self._first + len(self._block) == self.shape[0]:
            next(self._blocks, None)  # This raises if the file has more rows.
        return parts[0] if len(parts) == 1 else torch.cat(parts)


class EmptyInit(TorchFunctionMode):
    """Skips the random initialization of parameters, and leaves the large ones with a shape and no memory.

    Unlike on the meta device, a buffer that is never saved stays real.
    """

    _DRAWS = (nn.init.kaiming_uniform_, nn.init.uniform_, nn.init.normal_, Tensor.uniform_, Tensor.normal_)

    def __torch_function__(self, func: Callable, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        tensor, name = args[0] if args else (kwargs or {}).get("tensor"), getattr(func, "__name__", "")
        if func in self._DRAWS and isinstance(tensor, nn.Parameter):
            if tensor.nbytes >= _SMALLEST_EMPTY:
                tensor.data = tensor.new_zeros(()).expand(tensor.shape)
            return tensor
        changes = name == "__setitem__" or (name.endswith("_") and not name.endswith("__") and name != "requires_grad_")
        return tensor if changes and isinstance(tensor, Tensor) and _is_empty(tensor) else func(*args, **kwargs or {})


def materialize(tensor: Tensor) -> Tensor:
    """The same tensor, which is given memory if `EmptyInit` left it none."""
    if _is_empty(tensor):
        tensor.data = torch.empty(tensor.shape, dtype=tensor.dtype, device=tensor.device)
    return tensor


def _is_empty(tensor: Tensor) -> bool:
    return tensor.numel() > 1 and not any(tensor.stride())


def unchanged(tensors: Mapping[str, Tensor]) -> dict[str, Origin]:
    """The origins of tensors that are stored as the architecture has them."""
    return {name: Origin((name,)) for name in tensors}


def misfit(name: str) -> ValueError:
    return ValueError(f"the tensor {name} does not fit the configuration")

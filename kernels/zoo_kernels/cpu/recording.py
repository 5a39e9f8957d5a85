"""Recording PyTorch code, as it runs on one item, into a tape that serves any number of items.

Nothing is computed for a tensor that depends on the tape's inputs: its storage only stands for a buffer. So a view of
it needs no call, and any other operation becomes calls by `lowering`. Whatever depends on no input, such as a table of
positions, is computed by PyTorch now, and is a constant of the tape.
"""

import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

from zoo_kernels.cpu import calls, lowering
from zoo_kernels.cpu.encoding import INT8, Operation
from zoo_kernels.cpu.tape import Buffer, Place, Tape, Unsupported, encode

_one_at_a_time = threading.RLock()  # PyTorch notes in global variables whether a mode is on.
_READING = (Tensor.tolist, Tensor.numpy, Tensor.__array__, Tensor.__dlpack__)
_TO_NUMBER = (Tensor.__index__, Tensor.__int__, Tensor.__float__, Tensor.__bool__)
_FROM_LISTS = (torch.tensor, torch.as_tensor, torch.asarray, Tensor.new_tensor, Tensor.new)
_CUTTING = ("narrow", "tensor_split")  # Views that read where to cut from a tensor, if they are given one.
_VALUE_READ = "reading a tensor's value in Python"


def _storage(tensor: Tensor) -> int:
    return tensor.untyped_storage().data_ptr()


class Recorder(calls.Sink):
    """Declare inputs with `given`, run the code inside `recording`, name results with `put`, and take the `tape`."""

    def __init__(self) -> None:
        self._buffers: dict[int, tuple[Buffer, Tensor]] = {}  # Holding a tensor keeps its address from being reused.
        self._constants: list[Any] = []
        self._changeable: set[int] = set()  # Constants that were made while recording, and that no call reads yet.
        self._made: set[int] = set()
        self._calls: list[tuple[list[int], list[Buffer | None]]] = []

    def given(self, name: Hashable, like: Tensor, *, shared: bool = False, index: Tensor | None = None) -> Tensor:
        """A tensor that stands for one item's part of what is bound under this name, or for all of it if `shared`."""
        tensor = torch.empty(like.shape, dtype=like.dtype)
        if tensor.numel():
            self._buffers[_storage(tensor)] = Buffer(tensor.nbytes, shared, name, index), tensor
        return tensor

    def put(self, name: Hashable, value: Tensor) -> None:
        """Write a value to the item's part of what is bound under this name."""
        calls.compute_into(self.given(name, value), Operation.COPY, value)

    @contextmanager
    def recording(self) -> Iterator[None]:
        """Record what this thread does. Whatever goes wrong is raised as `Unsupported`."""
        token = calls.sink.set(self)
        try:
            with _one_at_a_time, torch.inference_mode(), _NoReading(self), _Operators(self):
                yield
        except Exception as error:  # If the code itself is at fault, running it eagerly raises this again.
            raise Unsupported(str(error).partition("\n")[0]) from error
        finally:
            calls.sink.reset(token)

    def tape(self) -> Tape:
        """The calls so far."""
        return Tape(self._calls, self._constants)

    def varies(self, tensor: Tensor) -> bool:
        """Whether the tensor depends on the tape's inputs."""
        return _storage(tensor) in self._buffers

    def read(self, tensor: Tensor, *, indexed: bool = False) -> Place:
        if not self.varies(tensor):
            self._constants.append(tensor)
            self._changeable.discard(_storage(tensor))
            return Place.of(tensor)
        place = Place.of(tensor, buffer := self._buffers[_storage(tensor)][0])
        if buffer.index is None or indexed:
            return place
        inputs, gathered = [place, self.read(buffer.index).pick()], torch.empty(tensor.shape, dtype=tensor.dtype)
        parameters = [tensor.itemsize, buffer.size, 1 << 62, False]
        self.call("look_up", tensor.shape, [self.written(gathered, inputs), *inputs], parameters, kept=0)
        return self.read(gathered)

    def written(self, tensor: Tensor, inputs: Sequence[Place], *, fresh: bool = True) -> Place:
        storage, shared = tensor.untyped_storage(), all(not read.buffer or read.buffer.shared for read in inputs)
        if not storage.nbytes():
            return Place.of(tensor)
        old = self._buffers[storage.data_ptr()][0] if self.varies(tensor) else None
        if old and old.index is None and (shared or not old.shared):
            return Place.of(tensor, old)
        if not fresh and (old.name is not None if old else storage.data_ptr() not in self._made):
            raise Unsupported("changing a tensor in place that is no part of the state")
        new = Buffer(storage.nbytes(), shared)
        if not fresh:  # From here on, each item has its own copy of what was the same for all.
            whole = tensor.as_strided([storage.nbytes() // tensor.itemsize], [1], 0)
            kernel = "map_floats" if tensor.is_floating_point() else "map_integers"
            self.call(kernel, whole.shape, [Place.of(whole, new), *[self.read(whole)] * 3], [Operation.COPY, 1], kept=0)
        self._buffers[storage.data_ptr()] = new, tensor
        return Place.of(tensor, new)

    def scratch(self, size: int) -> tuple[Place, Any]:
        return Place(Buffer(size, shared=True), 0, INT8, (), ()), None

    def call(
        self, kernel: str, shape: Sequence[int], places: Sequence[Place], parameters: Sequence[int], kept: int = 1
    ) -> None:
        if 0 not in shape:
            self._calls.append((encode(kernel, shape, places, parameters, kept), [place.buffer for place in places]))

    def hold(self, owner: Any) -> None:
        self._constants.append(owner)

    def dispatch(self, operator: Any, arguments: Sequence[Any], keywords: dict[str, Any], mode: Any) -> Any:
        """Do or record one of PyTorch's operators."""
        name, changes = operator.overloadpacket.__name__, operator._schema.is_mutable
        flat = [
            item
            for argument in (*arguments, *keywords.values())
            for item in (argument if isinstance(argument, list) else [argument])
        ]
        tensors = [item for item in flat if isinstance(item, Tensor)]
        storages = [_storage(tensor) for tensor in tensors]
        varying = [tensor.numel() and self.varies(tensor) for tensor in tensors]
        if name in _CUTTING and any(varying[1:]):
            raise Unsupported(_VALUE_READ)
        constant = not any(varying) or name in lowering.OF_SHAPE_ALONE
        random = torch.Tag.nondeterministic_seeded in operator.tags
        if changes and torch.Tag.inplace_view not in operator.tags:
            changed = keywords.get("out", tensors[0] if name.endswith("_") else None)
            constant = constant and (changed is None or _storage(changed) in self._changeable)
        elif operator.is_view or changes or name in lowering.VIEWS:
            result = operator(*arguments, **keywords)  # `reshape` and its like copy only if they must.
            if _storage(result if isinstance(result, Tensor) else result[0]) == storages[0]:
                return result
        if constant and not random:
            result = operator(*arguments, **keywords)
            allocated = {_storage(result)} - {*storages} if isinstance(result, Tensor) else set()
            self._made |= allocated
            self._changeable |= allocated
            return result
        if (result := lowering.lower(name, arguments, keywords)) is NotImplemented:
            with mode:
                result = operator.decompose(*arguments, **keywords)
        if result is NotImplemented:
            raise Unsupported(_VALUE_READ if name == "_local_scalar_dense" else f"aten.{name}")
        return result


class _Operators(TorchDispatchMode):
    def __init__(self, recorder: Recorder) -> None:
        super().__init__()
        self._recorder = recorder

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """Or PyTorch would import its compiler, which takes seconds."""
        return False

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return self._recorder.dispatch(func, args, kwargs or {}, self)


class _NoReading(TorchFunctionMode):
    """Catches the ways to a tensor's values that pass no operator."""

    def __init__(self, recorder: Recorder) -> None:
        super().__init__()
        self._recorder = recorder

    def __torch_function__(self, func: Callable, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func in _READING and self._recorder.varies(args[0]):
            raise Unsupported(f"Tensor.{func.__name__}")
        if func in _TO_NUMBER:
            read = args[:1]
        elif func in _FROM_LISTS:
            read = _listed((*args, *(kwargs or {}).values()))
        else:  # An index that is a list becomes a tensor, too.
            indexing = func in (Tensor.__getitem__, Tensor.__setitem__)
            read = _listed(args[1] if isinstance(args[1], tuple) else args[1:2]) if indexing else ()
        if any(isinstance(item, Tensor) and self._recorder.varies(item) for item in read):
            raise Unsupported(_VALUE_READ)
        return func(*args, **(kwargs or {}))


def _listed(arguments: Sequence[Any]) -> list[Any]:
    """The items, at any depth, of those arguments that are lists or tuples."""
    return [item for items in arguments if isinstance(items, list | tuple) for item in (*items, *_listed(items))]

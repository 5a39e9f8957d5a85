"""Eager calls to a kernel, made again from their words. Laying a call out takes far longer than a small one runs."""

from array import array
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

import torch
from torch import Tensor

from zoo_kernels.cpu import calls, library
from zoo_kernels.cpu.encoding import INT8, OPERAND_WORDS, OPERANDS
from zoo_kernels.cpu.tape import Buffer, Place, check, encode

_MOST_KEPT = 1024


class _Call(calls.Sink):
    """The one call that a function makes, with gaps for the addresses of its tensors, its result and its scratch."""

    def __init__(self, function: Callable[..., Any], tensors: Sequence[Tensor | None], options: dict[str, Any]) -> None:
        given = [None if tensor is None else tensor.detach() for tensor in tensors]  # No two are then the same object.
        self._numbers = {id(tensor): number for number, tensor in enumerate(given)}
        self._held: list[Any] = []
        self._out, self._scratch, self._scratch_bytes, self.count = len(given), len(given) + 1, 0, 0
        token = calls.sink.set(self)
        try:
            result = function(*given, **options)
        finally:
            calls.sink.reset(token)
        self._held = self._held if self.count == 1 else []
        self._layout = None if result is None else (result.shape, result.stride())

    def __call__(self, tensors: Sequence[Any]) -> Tensor:
        out = torch.empty_strided(*self._layout, dtype=torch.float32)  # type: ignore[misc]
        words, operands = self._words[:], (*tensors, out, torch.empty(self._scratch_bytes, dtype=torch.int8))
        for place, number in self._gaps:
            words[place] = operands[number].data_ptr()
        check(self._kernel(words.buffer_info()[0]))
        return out

    def read(self, tensor: Tensor, *, indexed: bool = False) -> Place:
        if id(tensor) in self._numbers:
            return Place.of(tensor)._replace(buffer=Buffer(0, True, self._numbers[id(tensor)]))
        self._held.append(tensor)
        return Place.of(tensor)

    def written(self, tensor: Tensor, inputs: Sequence[Place], *, fresh: bool = True) -> Place:
        return Place.of(tensor, Buffer(0, True, self._out))

    def scratch(self, size: int) -> tuple[Place, Any]:
        self._scratch_bytes = size
        return Place(Buffer(0, True, self._scratch), 0, INT8, (), ()), None

    def call(
        self, kernel: str, shape: Sequence[int], places: Sequence[Place], parameters: Sequence[int], kept: int = 1
    ) -> None:
        self.count += 1 if 0 not in shape else 2
        self._words = array("q", encode(kernel, shape, places, parameters, kept))
        self._kernel = library.required().function(kernel)
        self._gaps: Any = [
            (OPERANDS + n * OPERAND_WORDS, place.buffer.name) for n, place in enumerate(places) if place.buffer
        ]


def repeated(function: Callable[..., Any]) -> Callable[..., Any]:
    """Speed up a function of tensors and keyword options that gives None, or a new float32 tensor from one call.

    The function must hand the sink its tensors themselves, not views of them.
    """
    known: dict[Any, _Call] = {}

    @wraps(function)
    def call(*tensors: Tensor | None, **options: Any) -> Any:
        if type(calls.sink.get()) is not calls.Sink:
            return function(*tensors, **options)
        key = *[None if x is None else (x.shape, x.stride(), x.dtype) for x in tensors], *options.items()
        if (prepared := known.get(key)) is None:
            if len(known) >= _MOST_KEPT:
                known.clear()
            prepared = known[key] = _Call(function, tensors, options)
        return prepared(tensors) if prepared.count == 1 else function(*tensors, **options)

    return call

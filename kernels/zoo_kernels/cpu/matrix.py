"""A linear layer's weights, packed once into the strips that the tiles read.

In int8, each output's weights have a scale, and each row of x gets a scale and an offset as it arrives, so no row
affects another and nothing needs calibrating.
"""

import math
import threading
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import NamedTuple, Protocol

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from zoo_kernels.cpu import calls, library
from zoo_kernels.cpu.encoding import CHUNK
from zoo_kernels.cpu.library import Library
from zoo_kernels.cpu.processor import InstructionSet, instruction_set
from zoo_kernels.cpu.repeating import repeated

_BLOCK_BYTES = 192 << 10  # Of x, which stays in the second-level cache while the weights pass.
_AT_A_TIME = 1 << 20  # Weights, so that packing needs little memory besides its result.


class _Packed(NamedTuple):
    outputs: int
    inputs: int
    strips: Tensor  # [strips, inputs / n, columns, n], where n weights fill four bytes.
    of_columns: Tensor  # [strips, 3, columns]: each output's bias, its scale, and the sum of its weights.
    balance: Tensor | None  # In int8, what x is multiplied by first.
    tiles: np.ndarray

    @property
    def turns(self) -> int:
        """Of a tile's loop, each of which reads eight bytes of a row."""
        return self.strips.shape[1] // (1 if self.strips.dtype == torch.bfloat16 else 2)

    @property
    def row_bytes(self) -> int:
        return -(-8 * self.turns // 64) * 64

    @property
    def block(self) -> int:
        """The rows that are multiplied at a time."""
        return min(max(_BLOCK_BYTES // self.row_bytes // 12 * 12, 24), 96)


class Rows(Protocol):
    """A matrix that gives slices of its rows: a tensor, or something that reads them from a file."""

    @property
    def shape(self) -> torch.Size: ...

    def __getitem__(self, rows: slice, /) -> Tensor: ...


class Matrix:
    """x weightᵀ + bias, for float32 x, with the weights in float32, bfloat16 or int8."""

    def __init__(self, weight: Rows, bias: Tensor | None, precision: str) -> None:
        """The weight, of any floating type, is held until the first compiled product needs it packed.

        One that is no tensor is packed at once.
        """
        self.outputs, self.inputs = weight.shape
        self.bias, self.precision = None if bias is None else bias.detach().float(), precision
        self._weights: Tensor | _Packed
        if isinstance(weight, Tensor):
            self._weights = weight.detach()
        else:
            with torch.inference_mode():
                self._weights = _pack(weight, self.bias, precision, instruction_set(), library.required())
        self._multiply: Callable[[Tensor], Tensor] | None = None
        self._lock = threading.Lock()

    def pack(self, instructions: InstructionSet | None = None, code: Library | None = None) -> _Packed:
        """The packed weights, for this processor unless other tiles are named. The plain ones are let go."""
        with self._lock, torch.inference_mode():
            if isinstance(self._weights, Tensor):
                chosen = instructions or instruction_set(), code or library.required()
                self._weights = _pack(self._weights, self.bias, self.precision, *chosen)
            return self._weights

    def weight(self) -> Tensor:
        """The float32 matrix [outputs, inputs] that the products use."""
        if isinstance(packed := self._weights, Tensor):
            return packed.float()
        plain = packed.strips.transpose(1, 2).flatten(2).flatten(0, 1)[: self.outputs, : self.inputs].float()
        if packed.balance is None:
            return plain
        return plain * packed.of_columns[:, 1].reshape(-1, 1)[: self.outputs] * packed.balance[: self.inputs]

    def rows(self, outputs: Tensor) -> Tensor:
        """The float32 weights [..., inputs] of these outputs, as an embedding looks them up."""
        packed = self.pack()
        strips, of_columns, balance = packed.strips, packed.of_columns, packed.balance
        strip, column = outputs // strips.shape[2], outputs % strips.shape[2]
        rows = strips[strip, :, column].flatten(-2)[..., : self.inputs].float()
        return rows if balance is None else rows * of_columns[:, 1][strip, column][..., None] * balance[: self.inputs]

    def multiply(self, x: Tensor) -> Tensor:
        """[..., inputs] to [..., outputs]."""
        if self._multiply is None:
            self._multiply = repeated(partial(_multiply, self.pack()))
        return self._multiply(x)

    def likeliest(self, x: Tensor, k: int, bans: Tensor) -> tuple[Tensor, Tensor]:
        """`calls.likeliest` of the product, whose logits are not stored whole unless k is large."""
        if calls.is_many(k, self.outputs):
            return calls.likeliest(self.multiply(x), k, bans)
        best, ids = calls.best_k(x.shape[:-1], k)
        call("generate", self.pack(), [best, ids], [bans], x, [k], (4 * CHUNK + 8) * self.pack().block)
        return best, ids

    @cached_property
    def by_output(self) -> tuple[Tensor, Tensor, Tensor]:
        """A copy of int8 weights with each output's side by side, each output's bias and scale, and the balance."""
        packed = self.pack()
        assert packed.balance is not None
        words = packed.strips.view(torch.int32)[..., 0].mT  # [strips, columns, inputs / 4]
        table = _in_huge_pages(*words.shape[:2], -(-self.inputs // 64) * 16)
        table[..., : words.shape[2]] = words
        return table, packed.of_columns[:, :2].mT.contiguous(), packed.balance


def _multiply(packed: _Packed, x: Tensor) -> Tensor:
    out = torch.empty(*x.shape[:-1], packed.outputs, dtype=torch.float32)
    call("multiply", packed, [out], [], x)
    return out


def call(
    kernel: str,
    packed: _Packed,
    outputs: list[Tensor],
    others: list[Tensor],
    x: Tensor,
    more: Sequence[int] = (),
    room: int = 0,
    block: int = 0,
) -> None:
    """Call a kernel that multiplies by packed weights, with `more` parameters and `room` more bytes of scratch."""
    if x.shape[-1] != packed.inputs:
        raise RuntimeError(f"a linear layer of {packed.inputs} inputs was given the shape {list(x.shape)}")
    to, x, strips = calls.sink.get(), calls.with_dense_rows(x), packed.strips
    place = to.read(x)
    gaps = place.buffer and not place.buffer.shared and place.buffer.size != x.nbytes
    if x.numel() > packed.inputs and (gaps or not x.is_contiguous()):
        place = to.read(x := calls.copy(x))  # The rows, also those of several items, must be evenly spaced.
    block = block or packed.block
    scratch, _held = to.scratch(room + block * (packed.row_bytes + 8))
    inputs = [*map(to.read, others), place]
    addresses = [packed.tiles.ctypes.data, strips.data_ptr(), packed.of_columns.data_ptr()]
    addresses += [0 if packed.balance is None else packed.balance.data_ptr()]
    parameters = [*addresses, packed.outputs, packed.turns, strips.stride(0) * strips.itemsize, block, *more]
    to.hold(packed)
    to.call(kernel, x.shape, [*(to.written(output, inputs) for output in outputs), *inputs, scratch], parameters)


def _pack(weight: Rows, bias: Tensor | None, precision: str, instructions: InstructionSet, code: Library) -> _Packed:
    if precision == "float32" and _fits_bfloat16(weight):
        precision = "bfloat16"
    (outputs, inputs), columns, dtype = weight.shape, instructions.columns, getattr(torch, precision)
    count, together, quantized = -(-outputs // columns), 4 // dtype.itemsize, precision == "int8"
    depth = inputs + -inputs % (8 if quantized else 2)
    strips = torch.empty(count, depth // together, columns, together, dtype=dtype)
    of_columns = torch.zeros(3, count * columns, dtype=torch.float32)
    if bias is not None:
        of_columns[0, :outputs] = bias
    balance, step = _balance(weight) if quantized else None, max(1, _AT_A_TIME // (columns * depth)) * columns
    for first in range(0, outputs, step):
        part = weight[first : first + step].float()
        part = part if balance is None else part / balance
        if depth > inputs or len(part) % columns:
            part = F.pad(part, (0, depth - inputs, 0, -len(part) % columns))
        if quantized:
            scales = _scales(part, instructions)
            part = part.div_(scales[:, None]).round_()
            of_columns[1:, first : first + step] = torch.stack([scales, part.sum(1) * scales])
        part = part.reshape(-1, columns, *strips.shape[1::2])
        strips[first // columns : (first + step) // columns] = part.transpose(1, 2)
    of_columns = of_columns.view(3, count, columns).transpose(0, 1).contiguous()
    balance = None if balance is None else F.pad(balance, (0, 16))
    return _Packed(outputs, inputs, strips, of_columns, balance, code.tiles(instructions, precision))


def _fits_bfloat16(weight: Rows) -> bool:
    """Whether bfloat16 holds each weight exactly, as it does where a model was trained or published in it.

    Its tiles widen the weights and make the same sums, so they give float32's bits from half the bytes.
    """
    step = max(1, _AT_A_TIME // max(weight.shape[1], 1))
    parts = (weight[first : first + step] for first in range(0, weight.shape[0], step))
    return all(torch.equal(part.bfloat16().to(part.dtype), part) for part in parts)


def _in_huge_pages(*shape: int) -> Tensor:
    """Zeros of int32 for reading at random. NumPy asks Linux for huge pages, whose addresses are found far faster."""
    memory = torch.from_numpy(np.empty(math.prod(shape) + 16, np.int32))
    return memory[-memory.data_ptr() % 64 // 4 :][: math.prod(shape)].view(shape).zero_()


def _balance(weight: Rows) -> Tensor:
    """Factors [inputs] to move from the weights to x. They are 1 where all columns are about alike.

    A column whose weights hardly differ tends to meet a huge input, which would coarsen the step of its whole row.
    T5's generator has several, and they cause most of its error. Taking the root shares the unevenness between the two
    sides, as SmoothQuant does (Xiao et al. 2023), here from the weights alone.
    """
    spread = weight[:: max(1, weight.shape[0] // 1024)].float().std(0, correction=0)
    usual = spread.median()
    return (spread / usual).clamp_(1 / 32, 1).sqrt_() if spread.min() < usual / 8 else torch.ones_like(spread)


def _scales(weight: Tensor, instructions: InstructionSet) -> Tensor:
    """For each output, what one step of its int8 weights stands for.

    Without VNNI, four products are added in 16 bits: those of two neighbouring inputs, and of the two that lie four
    places on. 255 × 128 just fits, so the positive weights among them may add up to 128, and so may the negative ones.
    Rounding can add 2 to such a sum.
    """
    if instructions.dot != "pairs":
        return weight.abs().amax(1).clamp_(min=1e-30) / 127
    fours = [weight[:, first::8] + 0 for first in range(8)]
    largest = []
    for a, b, c, d in ((fours[n], fours[n + 1], fours[n + 4], fours[n + 5]) for n in (0, 2)):
        largest.append((a.abs() + b.abs() + c.abs() + d.abs() + (a + b + c + d).abs()).amax(1))
    return torch.maximum(*largest).clamp_(min=1e-30) / (2 * 126)

"""The innermost tile of a matrix product, written in LLVM's language so that its sums stay in registers.

A tile multiplies a few rows of x by one strip of packed weights. Every output is one chain of multiply-adds over the
inputs in order, so a row's result is the same to the bit in a tile of any height, and hence in any batch.
"""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir

from zoo_kernels.cpu.encoding import GENERAL
from zoo_kernels.cpu.processor import InstructionSet

I8, I16, I32, I64, F32 = ir.IntType(8), ir.IntType(16), ir.IntType(32), ir.IntType(64), ir.FloatType()
_LINE = 64  # Bytes in a cache line.


def name(precision: str, rows: int) -> str:
    """The symbol of the tile for this many rows."""
    return f"tile_{precision}_{rows}"


def module(instructions: InstructionSet, kinds: Sequence[str]) -> ir.Module:
    """A tile of every height for each kind: a precision, which `loops.products` calls, or GENERAL."""
    tiles = ir.Module()
    for kind in kinds:
        write, arguments = (_Tile.write_general, 13) if kind == GENERAL else (_Tile.write, 11)
        for rows in range(1, instructions.rows(kind) + 1):
            function = ir.Function(tiles, ir.FunctionType(I64, [I64] * arguments), name(kind, rows))
            function.attributes.add("nounwind")
            write(_Tile(function, instructions, kind, rows))
    return tiles


def intrinsic(builder: ir.IRBuilder, symbol: str, result: ir.Type, *arguments: Any) -> Any:
    """Call one of LLVM's own functions."""
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(builder.module.globals.get(symbol) or ir.Function(builder.module, signature, symbol), arguments)


def splat(builder: ir.IRBuilder, value: Any, lanes: int) -> Any:
    """A vector with the value in every lane."""
    first = builder.insert_element(ir.VectorType(value.type, lanes)(ir.Undefined), value, I32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(I32, lanes)([0] * lanes))


def first_lanes(builder: ir.IRBuilder, count: Any, lanes: int) -> Any:
    """A mask that is true in the first `count` lanes."""
    numbers = ir.VectorType(I32, lanes)(list(range(lanes)))
    return builder.icmp_signed("<", numbers, splat(builder, builder.trunc(count, I32), lanes))


def load(builder: ir.IRBuilder, kind: ir.VectorType, address: Any, count: Any) -> Any:
    """Read the first `count` lanes of a vector. The others are zero."""
    pointer = builder.inttoptr(address, kind.as_pointer())
    with builder.if_else(builder.icmp_signed(">=", count, I64(kind.count)), likely=True) as (whole, part):
        with whole:
            full = builder.load(pointer, align=1), builder.block
        with part:
            symbol = f"llvm.masked.load.v{kind.count}{kind.element.intrinsic_name}.p0"
            mask = first_lanes(builder, count, kind.count)
            partial = intrinsic(builder, symbol, kind, pointer, I32(1), mask, kind(None)), builder.block
    loaded = builder.phi(kind)
    loaded.add_incoming(*full)
    loaded.add_incoming(*partial)
    return loaded


def store(builder: ir.IRBuilder, address: Any, vector: Any, count: Any) -> None:
    """Write the first `count` lanes of a vector."""
    lanes, pointer = vector.type.count, builder.inttoptr(address, vector.type.as_pointer())
    with builder.if_else(builder.icmp_signed(">=", count, I64(lanes)), likely=True) as (whole, part):
        with whole:
            builder.store(vector, pointer, align=1)
        with part:
            symbol = f"llvm.masked.store.v{lanes}{vector.type.element.intrinsic_name}.p0"
            intrinsic(builder, symbol, ir.VoidType(), vector, pointer, I32(1), first_lanes(builder, count, lanes))


def prefetch(builder: ir.IRBuilder, address: Any) -> None:
    """Start to bring an address into the second-level cache. It need not be a valid one."""
    intrinsic(
        builder, "llvm.prefetch.p0", ir.VoidType(), builder.inttoptr(address, I8.as_pointer()), I32(0), I32(2), I32(1)
    )


class _Tile:
    def __init__(self, function: ir.Function, instructions: InstructionSet, precision: str, rows: int) -> None:
        self.builder, self.arguments = ir.IRBuilder(function.append_basic_block()), function.args
        self.instructions, self.precision, self.rows = instructions, precision, rows
        self.lanes = instructions.bits // 32
        self.vectors = instructions.columns // self.lanes
        self.floats, self.integers = ir.VectorType(F32, self.lanes), ir.VectorType(I32, self.lanes)

    def write(self) -> None:
        x, x_stride, weights, depth, out, out_stride, columns, of_columns, of_rows, ahead, pace = self.arguments
        build, width, quantized = self.builder, self.instructions.columns, self.precision == "int8"
        rows = [build.add(x, build.mul(x_stride, I64(row))) for row in range(self.rows)]
        # A turn of the loop reads 8 inputs in int8 and 2 in the others.
        x_bytes, weight_bytes = 8, width * (4 if self.precision == "bfloat16" else 8)

        def turn(number: Any, sums: list[Any]) -> list[Any]:
            for line in range(0, weight_bytes, _LINE):
                prefetch(build, build.add(build.add(ahead, build.mul(number, pace)), I64(line)))
            inputs = [build.add(row, build.mul(number, I64(x_bytes))) for row in rows]
            strip = build.add(weights, build.mul(number, I64(weight_bytes)))
            return (self.add_bytes if quantized else self.add_floats)(sums, inputs, strip)

        zero = (self.integers if quantized else self.floats)(None)
        sums = self.loop(depth, [zero] * (self.rows * self.vectors), turn)
        for place, total in enumerate(sums):
            row, first = place // self.vectors, place % self.vectors * self.lanes
            bias, scale, weight_sum = (self.read(self.floats, of_columns, 4 * (n * width + first)) for n in range(3))
            if quantized:  # x ≈ step · q + least, so x Wᵀ ≈ step · scale · (q Qᵀ) + least · Σ W
                step, least = (splat(build, self.read(F32, of_rows, 8 * row + 4 * n), self.lanes) for n in range(2))
                scaled = build.fmul(build.sitofp(total, self.floats), scale)
                total = self.fma(scaled, step, self.fma(least, weight_sum, bias))
            else:
                total = build.fadd(total, bias)
            address = build.add(build.add(out, build.mul(out_stride, I64(row))), I64(4 * first))
            store(build, address, total, build.sub(columns, I64(first)))
        build.ret(I64(0))

    def write_general(self) -> None:
        """out = α x strip + β initial, where x has any strides. The bits of α and β share the word `factors`."""
        x, x_stride, x_step, strip, depth, out, out_stride, columns, initial, initial_stride = self.arguments[:10]
        build, width, (factors, ahead, pace) = self.builder, self.instructions.columns, self.arguments[10:]
        offsets = [build.mul(x_stride, I64(row)) for row in range(self.rows)]

        def turns(inputs: int) -> Callable[[Any, list[Any]], list[Any]]:
            def turn(number: Any, values: list[Any]) -> list[Any]:
                left, right, *sums = values
                prefetch(build, build.add(ahead, build.mul(number, pace)))
                for _ in range(inputs):
                    sums = self.add_floats(sums, [build.add(left, offset) for offset in offsets], right, parts=1)
                    left, right = build.add(left, x_step), build.add(right, I64(4 * width))
                return [left, right, *sums]

            return turn

        values = [x, strip, *[self.floats(None)] * (self.rows * self.vectors)]
        values = self.loop(build.lshr(depth, I64(2)), values, turns(4))
        _, _, *sums = self.loop(build.and_(depth, I64(3)), values, turns(1))
        halves = [build.trunc(half, I32) for half in (factors, build.lshr(factors, I64(32)))]
        alpha, beta = (splat(build, build.bitcast(half, F32), self.lanes) for half in halves)
        with build.if_else(build.icmp_signed(">=", columns, I64(width)), likely=True) as branches:
            for branch, whole in zip(branches, (True, False), strict=True):
                with branch:
                    for place, total in enumerate(sums):
                        row, first = I64(place // self.vectors), place % self.vectors * self.lanes
                        to = build.add(build.add(out, build.mul(out_stride, row)), I64(4 * first))
                        of = build.add(build.add(initial, build.mul(initial_stride, row)), I64(4 * first))
                        count = I64(self.lanes) if whole else build.sub(columns, I64(first))
                        before = build.fmul(load(build, self.floats, of, count), beta)
                        store(build, to, self.fma(total, alpha, before), count)
        build.ret(I64(0))

    def add_floats(self, sums: list[Any], inputs: list[Any], strip: Any, parts: int = 2) -> list[Any]:
        """The products of `parts` inputs. In bfloat16, two weights share a word, the first in its low half."""
        build, sums = self.builder, list(sums)
        for part in range(parts):
            if self.precision == "bfloat16":
                words = self.weights(strip, 0)
                halves = [build.and_(w, w.type(-65536)) if part else build.shl(w, w.type(16)) for w in words]
            else:
                halves = self.weights(strip, part)
            for row, address in enumerate(inputs):
                value = splat(build, self.read(F32, address, 4 * part), self.lanes)
                for place, weight in enumerate(halves, row * self.vectors):
                    sums[place] = self.fma(value, build.bitcast(weight, self.floats), sums[place])
        return sums

    def add_bytes(self, sums: list[Any], inputs: list[Any], strip: Any) -> list[Any]:
        """Eight inputs' products. A lane's word holds four unsigned inputs, or their four signed weights."""
        sums, weights = list(sums), [self.weights(strip, part) for part in range(2)]
        for row, address in enumerate(inputs):
            values = [splat(self.builder, self.read(I32, address, 4 * part), self.lanes) for part in range(2)]
            for place, pair in enumerate(zip(*weights, strict=True), row * self.vectors):
                sums[place] = self.dot(sums[place], list(zip(values, pair, strict=True)))
        return sums

    def dot(self, total: Any, factors: list[tuple[Any, Any]]) -> Any:
        """The total plus, in each lane, the dot products of the factors' four bytes."""
        build, bits, dot = self.builder, self.instructions.bits, self.instructions.dot
        if dot == "pairs":  # Four products meet in 16 bits. `matrix` scales the weights so that they fit.
            family, size = ("avx512", ".512") if bits == 512 else ("avx2", "")
            octets, shorts = ir.VectorType(I8, bits // 8), ir.VectorType(I16, bits // 16)
            cast = [[build.bitcast(factor, octets) for factor in pair] for pair in factors]
            pairs = [
                intrinsic(build, f"llvm.x86.{family}.pmadd{'ubs.w' if size else '.ub.sw'}{size}", shorts, *operands)
                for operands in cast
            ]
            widen = f"llvm.x86.{family}.pmadd{'w.d' if size else '.wd'}{size}"
            return build.add(total, intrinsic(build, widen, self.integers, build.add(*pairs), shorts(1)))
        for x, w in factors:
            if dot == "vnni":
                total = intrinsic(build, f"llvm.x86.avx512.vpdpbusd.{bits}", self.integers, total, x, w)
                continue
            for shift in range(0, 32, 8):
                unsigned = build.and_(build.lshr(x, x.type(shift)), x.type(255))
                signed = build.ashr(build.shl(w, w.type(24 - shift)), w.type(24))
                total = build.add(total, build.mul(unsigned, signed))
        return total

    def weights(self, strip: Any, part: int) -> list[Any]:
        """A word for each of the strip's columns, as vectors."""
        first = part * self.instructions.columns
        return [self.read(self.integers, strip, 4 * (first + n * self.lanes)) for n in range(self.vectors)]

    def loop(self, turns: Any, first: list[Any], turn: Callable[[Any, list[Any]], list[Any]]) -> list[Any]:
        """The values after `values = turn(number, values)` for each number below `turns`."""
        build, before = self.builder, self.builder.block
        body, after = build.append_basic_block(), build.append_basic_block()
        build.cbranch(build.icmp_signed(">", turns, I64(0)), body, after)
        build.position_at_end(body)
        carried = [build.phi(initial.type) for initial in (I64(0), *first)]
        following = [build.add(carried[0], I64(1)), *turn(carried[0], carried[1:])]
        for phi, start, value in zip(carried, (I64(0), *first), following, strict=True):
            phi.add_incoming(start, before)
            phi.add_incoming(value, body)
        build.cbranch(build.icmp_signed("<", following[0], turns), body, after)
        build.position_at_end(after)
        results = [build.phi(initial.type) for initial in first]
        for phi, start, value in zip(results, first, following[1:], strict=True):
            phi.add_incoming(start, before)
            phi.add_incoming(value, body)
        return results

    def read(self, kind: ir.Type, address: Any, offset: int) -> Any:
        return self.builder.load(
            self.builder.inttoptr(self.builder.add(address, I64(offset)), kind.as_pointer()), align=1
        )

    def fma(self, a: Any, b: Any, c: Any) -> Any:
        return intrinsic(self.builder, f"llvm.fmuladd.v{self.lanes}f32", self.floats, a, b, c)

"""Compiling the kernels to an object file that needs only the C library, so that later runs need not import Numba."""

import pkgutil
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm
from llvmlite import ir

from zoo_kernels.cpu import tiles
from zoo_kernels.cpu.encoding import GENERAL
from zoo_kernels.cpu.processor import InstructionSet, instruction_set

PRECISIONS = ("float32", "bfloat16", "int8")
_KERNELS = {  # By their modules in `loops`.
    "attention": "attend",
    "control": "play step search",
    "elementwise": "map_floats map_integers reduce_floats reduce_integers accumulate",
    "general": "product linear_backward",
    "indexing": "look_up locate",
    "channels": "normalize rotate",
    "losses": "cross_entropy divergence",
    "products": "multiply generate",
    "screening": "screened",
    "sharing": "assist",
    "selection": "likeliest ranked highest",
    "gradients": "attend_forward attend_backward",
}


def this_machine() -> Any:
    """LLVM's description of this processor."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target, features = llvm.Target.from_triple(llvm.get_process_triple()), llvm.get_host_cpu_features().flatten()
    return target.create_target_machine(llvm.get_host_cpu_name(), features, opt=3, codemodel="jitdefault", jit=True)


def tile_module(instructions: InstructionSet, kinds: Sequence[str] = PRECISIONS) -> Any:
    """The matrix products' tiles, as an LLVM module."""
    return llvm.parse_assembly(str(tiles.module(instructions, kinds)))


def kernel_module(machine: Any) -> Any:
    """All other kernels, as an LLVM module with a function `zoo_NAME` for each."""
    first, *others = _compiled()
    for other in others:
        first.link_in(other)
    for symbol in (*first.functions, *first.global_variables):
        if not symbol.is_declaration and not symbol.name.startswith("zoo_"):
            symbol.linkage = "internal"
    passes = llvm.create_new_module_pass_manager()
    passes.add_global_dead_code_eliminate_pass()
    passes.run(first, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))
    needed = [declared.name for declared in first.functions if declared.is_declaration]
    if missing := [name for name in needed if re.match("numba|NRT|_?Py", name)]:
        raise RuntimeError(f"the kernels would need {', '.join(missing)}")
    return first


def object_code(instructions: InstructionSet) -> bytes:
    """Every kernel and tile, compiled for this processor."""
    machine = this_machine()
    module, products = kernel_module(machine), tile_module(instructions, [*PRECISIONS, GENERAL])
    products.triple, products.data_layout = module.triple, module.data_layout
    module.link_in(products)
    return machine.emit_object(module)


def _compiled() -> Iterator[Any]:
    from numba import types

    from zoo_kernels.cpu.loops.vectors import function

    for source, names in _KERNELS.items():
        for name in names.split():
            compiled = function(pkgutil.resolve_name(f"zoo_kernels.cpu.loops.{source}:{name}"))
            compiled.compile(signature := (types.CPointer(types.int64),))
            module = llvm.parse_assembly(compiled.inspect_llvm(signature))
            entry = llvm.parse_assembly(str(_entry(f"zoo_{name}", compiled.overloads[signature].fndesc.llvm_func_name)))
            entry.triple, entry.data_layout = module.triple, module.data_layout
            module.link_in(entry)
            yield module


def _entry(name: str, inner: str) -> ir.Module:
    """A C function that calls one of Numba's, which first takes a place for its result and one for an exception."""
    module, words = ir.Module(), tiles.I64.as_pointer()
    entry = ir.Function(module, ir.FunctionType(tiles.I64, [words]), name)
    builder = ir.IRBuilder(entry.append_basic_block())
    result, exception = builder.alloca(tiles.I64), builder.alloca(tiles.I64)
    builder.call(ir.Function(module, ir.FunctionType(tiles.I32, [words] * 3), inner), [result, exception, *entry.args])
    builder.ret(builder.load(result))
    return module


if __name__ == "__main__":
    Path(sys.argv[1]).write_bytes(object_code(instruction_set()))

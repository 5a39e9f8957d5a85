"""PyTorch's operators in terms of the CPU kernels. Each module here adds its operators to the table in `rules`.

An operator that has no rule is split up by PyTorch, if PyTorch can, and otherwise cannot be recorded.
"""

from collections.abc import Sequence
from typing import Any

from zoo_kernels.cpu.calls import compute_into
from zoo_kernels.cpu.encoding import Operation as Op
from zoo_kernels.cpu.lowering import elementwise, indexing, products, reductions  # noqa: F401
from zoo_kernels.cpu.lowering.rules import RULES
from zoo_kernels.cpu.tape import Unsupported

VIEWS = {"_unsafe_view", "unsafe_split", "unsafe_chunk", "unsafe_split_with_sizes"}
"""Views that PyTorch does not mark as such."""
OF_SHAPE_ALONE = {"result_type", "new_empty", "new_zeros", "new_ones", "new_full"} | {
    f"{value}_like" for value in ("empty", "zeros", "ones", "full")
}


def lower(name: str, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
    """The result of the operator of this name, after recording its calls, or NotImplemented."""
    name = {"__and__": "bitwise_and", "__or__": "bitwise_or", "__xor__": "bitwise_xor"}.get(name, name)
    try:
        if name in RULES:
            return RULES[name](*arguments, **keywords)
        if name.endswith("_") and name[:-1] in RULES:  # In place.
            return compute_into(arguments[0], Op.COPY, RULES[name[:-1]](*arguments, **keywords))
    except TypeError as error:
        raise Unsupported(f"this form of aten.{name}") from error
    return NotImplemented

"""Matrix products with weights, and the LSTM that is made of them."""

from typing import Any

from torch import Tensor
from torch.utils.weak import WeakIdKeyDictionary

from zoo_kernels.cpu import calls
from zoo_kernels.cpu.lowering.elementwise import add, multiply, sigmoid, tanh
from zoo_kernels.cpu.lowering.indexing import join
from zoo_kernels.cpu.lowering.reductions import total
from zoo_kernels.cpu.lowering.rules import rule
from zoo_kernels.cpu.matrix import Matrix
from zoo_kernels.cpu.tape import Unsupported

_matrices: Any = WeakIdKeyDictionary()  # For each weight that is used outside a packed layer.


@rule("linear")
def _linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """A product with weights that are not those of a packed layer. They are packed now, in float32."""
    to: Any = calls.sink.get()
    if to.varies(weight) or weight.ndim != 2:
        raise Unsupported("a matrix product of two activations, outside zoo_kernels.attention")
    if not weight.is_floating_point():
        raise TypeError
    to.read(weight)  # From here on, a change in place must not pass unseen.
    owner = weight if weight._base is None else weight._base
    known, key = _matrices.setdefault(owner, {}), (weight.data_ptr(), weight.shape, weight.stride())
    if key not in known:
        known[key] = Matrix(weight, None, "float32")
    product = known[key].multiply(x)
    return product if bias is None else add(product, bias)


@rule("matmul", "mm")
def _product(x: Tensor, other: Tensor) -> Tensor:
    return total(multiply(x, other), -1) if other.ndim == 1 else _linear(x, other.mT)


@rule("lstm")
def _lstm(x: Tensor, first: list[Tensor], weights: list[Tensor], *settings: Any) -> tuple[Tensor, Tensor, Tensor]:
    """One layer in one direction, with the batch first, unrolled."""
    biased, layers, _, _, both_ways, batch_first = settings
    if (biased, layers, both_ways, batch_first, len(weights)) != (True, 1, False, True, 4):
        raise TypeError
    (h, c), states = (state[0] for state in first), []
    for gates in _linear(x, weights[0], weights[2] + weights[3]).unbind(1):
        write, forget, candidate, read = add(gates, _linear(h, weights[1])).chunk(4, -1)
        c = add(multiply(sigmoid(forget), c), multiply(sigmoid(write), tanh(candidate)))
        h = multiply(sigmoid(read), tanh(c))
        states.append(h[:, None])
    return join(states, 1), h[None], c[None]

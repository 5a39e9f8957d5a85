import pytest
import torch

from kernel_checks import assert_matches, far_apart
from zoo_kernels import gated_scan


def formula(gates, values):
    """The recurrence unrolled: state t sums each earlier (1 - f) value, times the product of the gates since."""
    kept = torch.nn.functional.logsigmoid(gates).cumsum(1)
    since = (kept[:, :, None] - kept[:, None]).clamp(max=0).exp()  # [batch, t, earlier, width]
    earlier = torch.ones(values.shape[1], values.shape[1], device=values.device).tril()[..., None]
    return (since * earlier * ((-gates).sigmoid() * values)[:, None]).sum(2)


@pytest.fixture
def inputs(randn):
    return lambda *shape, dtype=torch.float32: {name: randn(*shape, dtype=dtype) for name in ("gates", "values")}


@pytest.mark.parametrize("shape", [(2, 9, 130), (1, 1, 3)])
def test_values_and_gradients_match_the_unrolled_sum(kernels, dtype, inputs, shape):
    assert assert_matches(gated_scan, formula, inputs(*shape, dtype=dtype), dtype).dtype == dtype


@pytest.mark.filterwarnings("ignore:overflow encountered in exp")
def test_gates_saturate_without_nan(kernels, inputs):
    tensors = inputs(1, 5, 8)
    tensors["gates"][:, :, :4] *= 1000
    assert_matches(gated_scan, formula, tensors)


def test_any_strides_will_do_and_a_gradient_may_have_stride_zero(kernels, inputs, randn):
    tensors = {name: tensor.permute(2, 1, 0) for name, tensor in inputs(6, 4, 2).items()}
    assert_matches(gated_scan, formula, tensors, upstream=randn(1).expand(2, 4, 6))


@pytest.mark.parametrize("axis", [0, 1])
def test_offsets_reach_past_32_bits(triton, inputs, axis):
    tensors = inputs(3, 3, 8, dtype=torch.float16)
    assert_matches(gated_scan, formula, tensors | {"values": far_apart(tensors["values"], axis)}, torch.float16)

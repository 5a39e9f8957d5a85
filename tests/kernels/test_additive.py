from functools import partial

import pytest
import torch

from kernel_checks import assert_close, assert_matches, captured, far_apart, padding_after, softmax
from zoo_kernels import additive_attention


def formula(query, key, value, vector, padding=None):
    scores = (torch.tanh(query[:, :, None, :] + key[:, None, :, :]) * vector).sum(-1)
    return softmax(scores, True if padding is None else ~padding[:, None]) @ value


def check(inputs, dtype=torch.float32, upstream=None, padding=None):
    call = partial(additive_attention, padding=padding)
    return assert_matches(call, partial(formula, padding=padding), inputs, dtype, upstream)


@pytest.fixture
def inputs(randn):
    def make(batch=2, queries=1, keys=7, hidden=24, value_size=24, dtype=torch.float32):
        return {
            "query": randn(batch, queries, hidden, dtype=dtype),
            "key": randn(batch, keys, hidden, dtype=dtype),
            "value": randn(batch, keys, value_size, dtype=dtype),
            "vector": randn(hidden, dtype=dtype) * hidden**-0.5,
        }

    return make


@pytest.mark.parametrize(
    ("queries", "keys", "hidden", "value_size"), [(1, 37, 320, 640), (3, 70, 7, 20), (2, 9, 1024, 256)]
)
def test_values_and_gradients_match_the_formula(kernels, dtype, device, inputs, queries, keys, hidden, value_size):
    output = check(
        inputs(2, queries, keys, hidden, value_size, dtype), dtype, padding=padding_after([keys, 3], keys, device)
    )
    assert output.dtype == dtype


def test_a_query_that_sees_no_key_gets_zeros(kernels, device, inputs):
    assert not check(inputs(), padding=padding_after([7, 0], 7, device))[1].any()


def test_a_masked_first_block_gives_no_nan(kernels, device, inputs):
    check(inputs(1, keys=75), padding=~padding_after([70], 75, device))


@pytest.mark.filterwarnings("ignore:overflow encountered in exp")
def test_tanh_saturates_without_nan(kernels, inputs):
    tensors = inputs()
    tensors["key"][:, :, :2] *= 1000
    check(tensors)


def test_any_strides_will_do_and_a_gradient_may_have_stride_zero(kernels, inputs, randn, device):
    tensors = {name: torch.stack([tensor, tensor], -1)[..., 0] for name, tensor in inputs(queries=2).items()}
    check(tensors, upstream=randn(1).expand(2, 2, 24), padding=padding_after([12, 5], 14, device)[:, ::2])


@pytest.mark.parametrize("axis", [0, 1])
def test_offsets_reach_past_32_bits(triton, inputs, axis):
    tensors = inputs(batch=3, dtype=torch.float16)
    check(tensors | {"key": far_apart(tensors["key"], axis)}, torch.float16)


def test_a_float32_vector_gets_its_gradient_under_autocast(kernels, device, inputs):
    tensors = inputs(dtype=torch.float16)
    tensors |= {"vector": tensors["vector"].float(), "value": tensors["value"].float()}
    output = assert_matches(torch.autocast(device, torch.float16)(additive_attention), formula, tensors, torch.float16)
    assert output.dtype == torch.float16


def test_nothing_as_large_as_the_tanh_values_is_kept(triton, inputs):
    tensors = {name: tensor.requires_grad_() for name, tensor in inputs(queries=3).items()}
    kept = []
    with torch.autograd.graph.saved_tensors_hooks(lambda tensor: kept.append(tensor.numel()), lambda _: None):
        additive_attention(**tensors)
    assert max(kept) == tensors["key"].numel()


def test_a_decoding_step_replays_as_a_cuda_graph(gpu, kernels, inputs):
    tensors = inputs(queries=4)
    graph, output = captured(lambda: additive_attention(**tensors))
    tensors["query"].normal_()
    graph.replay()
    assert_close(output, formula(**{name: tensor.double() for name, tensor in tensors.items()}))


@pytest.mark.parametrize("queries", [1, 5])
def test_a_full_batch_matches_the_formula(gpu, triton, dtype, device, inputs, queries):
    padding = padding_after(torch.randint(1, 51, (200,)).tolist(), 50, device)
    check(inputs(200, queries, 50, 512, 1024, dtype), dtype, padding=padding)

from functools import partial

import pytest
import torch

from kernel_checks import assert_close, assert_matches, captured, far_apart, padding_after, softmax
from zoo_kernels import attention, attention_weights


def weights(query, key, padding=None, causal=False, bias=0, scale=None):
    scores = torch.einsum("bhqd,bhkd->bhqk", query, key) * (scale or query.shape[-1] ** -0.5) + bias
    seen = torch.ones_like(scores, dtype=torch.bool)
    if padding is not None:
        seen &= ~padding[:, None, None]
    return softmax(scores, seen.tril() if causal else seen)


def formula(query, key, value, **options):
    return weights(query, key, **options) @ value


def check(inputs, dtype=torch.float32, upstream=None, **options):
    return assert_matches(partial(attention, **options), partial(formula, **options), inputs, dtype, upstream)


@pytest.fixture
def inputs(randn):
    def make(batch=2, heads=2, queries=5, keys=7, size=16, value_size=None, dtype=torch.float32):
        return {
            "query": randn(batch, heads, queries, size, dtype=dtype),
            "key": randn(batch, heads, keys, size, dtype=dtype),
            "value": randn(batch, heads, keys, value_size or size, dtype=dtype),
        }

    return make


@pytest.mark.parametrize(
    ("heads", "queries", "keys", "size", "value_size"),
    [(3, 1, 9, 64, 64), (1, 67, 70, 32, 32), (2, 5, 3, 7, 20), (1, 18, 5, 160, 320), (1, 4, 9, 512, 512)],
)
def test_values_and_gradients_match_the_formula(kernels, dtype, device, inputs, heads, queries, keys, size, value_size):
    output = check(
        inputs(2, heads, queries, keys, size, value_size, dtype), dtype, padding=padding_after([keys, 2], keys, device)
    )
    assert output.dtype == dtype


@pytest.mark.parametrize(("queries", "keys"), [(70, 70), (5, 70), (70, 5)])
def test_a_causal_mask_hides_later_keys(kernels, device, inputs, queries, keys):
    check(inputs(1, 1, queries, keys), causal=True, padding=padding_after([keys - 1], keys, device))


def test_several_heads_may_share_keys_and_values(kernels, dtype, inputs, randn):
    def repeated(query, key, value):
        return formula(query, key.repeat_interleave(3, 1), value.repeat_interleave(3, 1), causal=True)

    given = inputs(batch=1, dtype=dtype) | {"query": randn(1, 6, 5, 16, dtype=dtype)}
    assert_matches(partial(attention, causal=True), repeated, given, dtype)


@pytest.mark.parametrize("shape", [(2, 2, 5, 7), (1, 2, 5, 7), (1, 2, 1, 7), (2, 1, 1, 7), (5, 7)])
def test_a_bias_is_broadcast_and_gets_its_gradient(kernels, inputs, randn, shape):
    check(inputs() | {"bias": randn(*shape)}, scale=1.0)


def test_a_relative_position_bias_works_across_tiles(kernels, dtype, inputs, randn):
    bias = randn(66, 66, 1, dtype=dtype).permute(2, 1, 0)[None]
    check(inputs(1, 1, 66, 66, 80, dtype=dtype) | {"bias": bias}, dtype, causal=True, scale=0.1)


def test_the_weights_are_those_of_the_formula(inputs, randn, device):
    query, key, _ = inputs().values()
    options = {"padding": padding_after([4, 0], 7, device), "causal": True, "bias": randn(5, 7), "scale": 0.3}
    assert_close(attention_weights(query, key, **options), weights(query.double(), key.double(), **options))


def test_a_query_that_sees_no_key_gets_zeros(kernels, device, inputs):
    output = check(inputs(), padding=padding_after([7, 0], 7, device))
    assert not output[1].any()


@pytest.mark.parametrize("lengths", [None, [7, 3], [7, 0]])
def test_training_in_bfloat16_on_a_cpu_matches_the_formula(inputs, lengths):
    given = {name: tensor.cpu() for name, tensor in inputs(dtype=torch.bfloat16).items()}
    masks = {"padding": padding_after(lengths, 7, "cpu"), "causal": True} if lengths else {}
    mixed = torch.autocast("cpu", torch.bfloat16)(partial(attention, **masks))
    assert_matches(mixed, partial(formula, **masks), given, torch.bfloat16)


def test_a_masked_first_block_gives_no_nan(kernels, device, inputs):
    check(inputs(1, 1, 3, 135), padding=~padding_after([130], 135, device))


def test_a_bias_may_mask_with_infinity(kernels, device, inputs):
    tensors, padding = inputs(), padding_after([3, 0], 7, device)
    bias = torch.where(padding[:, None, None], -torch.inf, 0.0)
    assert_matches(partial(attention, bias=bias), partial(formula, padding=padding), tensors)


def test_large_scores_do_not_overflow(kernels, inputs, device):
    query, key, value = inputs().values()
    output = attention(query, key, value, bias=torch.full((5, 7), 200.0, device=device))
    torch.testing.assert_close(output, formula(query, key, value), rtol=0, atol=1e-4)


def test_inputs_may_be_views_of_one_projection(kernels, randn):
    def on_views(attend):
        return lambda packed: attend(*packed.unflatten(2, (3, 2, 16)).permute(2, 0, 3, 1, 4), causal=True)

    assert_matches(on_views(attention), on_views(formula), {"packed": randn(2, 6, 96)})


def test_key_and_value_may_be_one_tensor(kernels, randn):
    def over_memory(attend):
        return lambda query, memory: attend(query, memory, memory)

    tensors = {"query": randn(2, 1, 1, 24), "memory": randn(2, 1, 9, 24)}
    assert_matches(over_memory(attention), over_memory(formula), tensors)


def test_any_strides_will_do_and_a_gradient_may_have_stride_zero(kernels, inputs, randn, device):
    tensors = {name: tensor.mT.contiguous().mT for name, tensor in inputs().items()}
    padding = padding_after([12, 5], 14, device)[:, ::2]
    check(tensors, upstream=randn(1).expand(2, 2, 5, 16), padding=padding)


def test_joining_the_heads_copies_nothing(triton, inputs):
    assert attention(**inputs()).transpose(1, 2).is_contiguous()


@pytest.mark.parametrize("axis", [0, 2])
def test_offsets_reach_past_32_bits(triton, inputs, axis):
    tensors = inputs(batch=3, heads=1, dtype=torch.float16)
    check(tensors | {"key": far_apart(tensors["key"], axis)}, torch.float16)


def test_autocast_takes_mixed_types(kernels, device, inputs):
    tensors = {name: tensor.float() for name, tensor in inputs(dtype=torch.float16).items()}
    tensors["key"] = tensors["key"].half()
    output = assert_matches(torch.autocast(device, torch.float16)(attention), formula, tensors, torch.float16)
    assert output.dtype == torch.float16


def test_keys_of_another_size_are_refused(kernels, inputs, randn):
    with pytest.raises(RuntimeError):
        attention(**inputs() | {"key": randn(2, 2, 7, 8)})


def dropout_mask(batch, heads, queries, keys, dropout, device):
    """Equal scores and one-hot values lay the mask bare."""
    query, key = torch.zeros(batch, heads, queries + keys, keys, device=device).split([queries, keys], 2)
    return attention(query, key, torch.eye(keys, device=device).expand_as(key), dropout=dropout) * keys


def test_dropout_drops_its_share_independently(kernels, device):
    torch.manual_seed(0)
    masks = torch.stack([dropout_mask(2, 2, 40, 64, 0.25, device) for _ in range(2)])
    kept = masks > 0
    assert_close(masks, kept.double() / 0.75)
    assert kept.double().mean().item() == pytest.approx(0.75, abs=0.012)  # Four standard deviations.
    for axis in range(kept.ndim):  # Calls, sentences, heads, queries and keys.
        assert (kept & kept.roll(1, axis)).double().mean().item() == pytest.approx(0.75**2, abs=0.02)


def test_the_backward_pass_drops_what_the_forward_pass_dropped(triton, dtype, device, inputs):
    torch.manual_seed(1)
    mask = (dropout_mask(2, 1, 35, 66, 0.3, device) > 0).double() / 0.7

    def dropping(query, key, value):
        torch.manual_seed(1)
        return attention(query, key, value, dropout=0.3)

    tensors = inputs(2, 1, 35, 66, dtype=dtype)
    assert_matches(dropping, lambda query, key, value: weights(query, key) * mask @ value, tensors, dtype)


def test_a_decoding_step_replays_as_a_cuda_graph(gpu, kernels, device, inputs):
    tensors, padding = inputs(), padding_after([7, 3], 7, device)
    graph, output = captured(lambda: attention(**tensors, padding=padding))
    tensors["query"].normal_()
    graph.replay()
    assert_close(output, formula(**{name: tensor.double() for name, tensor in tensors.items()}, padding=padding))


@pytest.mark.parametrize("length", [13, 200])
def test_a_full_batch_matches_the_formula(gpu, triton, dtype, device, inputs, length):
    padding = padding_after(torch.randint(1, length + 1, (40,)).tolist(), length, device)
    check(inputs(40, 8, length, length, 64, dtype=dtype), dtype, padding=padding, causal=True)

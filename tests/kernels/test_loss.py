from functools import partial

import pytest
import torch

from kernel_checks import assert_close, assert_matches
from zoo_kernels import cross_entropy


def formula(features, weight, bias=0, *, target, smoothing=0.0):
    """The cross-entropy between the smoothed target distribution and the model's."""
    logits = features @ weight.T + bias
    one_hot = (target[:, None] == torch.arange(len(weight), device=target.device)).double()
    wanted = ((1 - smoothing) * one_hot + smoothing / len(weight)) * (target >= 0)[:, None]
    return -(wanted * (logits - logits.logsumexp(-1, keepdim=True))).sum()


def smoothed(features, weight, bias=None, *, target, smoothing=0.0):
    return cross_entropy(features, weight, bias, target, smoothing=smoothing)[0]


def check(inputs, dtype=torch.float32, upstream=None, call=smoothed, **options):
    return assert_matches(partial(call, **options), partial(formula, **options), inputs, dtype, upstream)


@pytest.fixture
def problem(randn, device):
    def make(rows=6, vocabulary=50, width=12, dtype=torch.float32):
        inputs = {
            "features": randn(rows, width, dtype=dtype),
            "weight": randn(vocabulary, width, dtype=dtype) * width**-0.5,
            "bias": randn(vocabulary, dtype=dtype),
        }
        target = torch.randint(vocabulary, (rows,), device=device)
        target[0], target[1], target[2::5] = 0, vocabulary - 1, -100
        return inputs, target

    return make


@pytest.mark.parametrize(("vocabulary", "smoothing"), [(3, 0.1), (64, 0.0), (5003, 0.1), (17000, 0.3)])
def test_loss_and_gradients_match_the_formula(kernels, dtype, problem, vocabulary, smoothing):
    inputs, target = problem(vocabulary=vocabulary, dtype=dtype)
    assert check(inputs, dtype, target=target, smoothing=smoothing).dtype == torch.float32


def test_the_bias_is_optional(kernels, problem):
    inputs, target = problem()
    del inputs["bias"]
    check(inputs, target=target, smoothing=0.1)


def test_no_gradient_is_made_for_a_frozen_generator(kernels, problem):
    inputs, target = problem()
    features = inputs["features"].requires_grad_()
    total = smoothed(**inputs, target=target.clamp_(min=0))
    assert [each.shape for each in total.grad_fn.saved_tensors if each is not None] == [features.shape]
    exact = formula(*(tensor.double() for tensor in inputs.values()), target=target)
    assert_close(torch.autograd.grad(total, features)[0], torch.autograd.grad(exact, features)[0].double())


@pytest.mark.parametrize("training", [True, False])
def test_the_likelihood_is_not_smoothed(kernels, problem, training):
    inputs, target = problem()
    exact = {name: tensor.double() for name, tensor in inputs.items()}
    inputs["weight"].requires_grad_()
    with torch.set_grad_enabled(training):
        total, nll = cross_entropy(**inputs, target=target, smoothing=0.2)
    assert_close(total, formula(**exact, target=target, smoothing=0.2))
    assert_close(nll, formula(**exact, target=target))
    assert (total.requires_grad, nll.requires_grad) == (training, False)


def test_chunks_add_up(kernels, dtype, problem, monkeypatch):
    for name in ["gpu.loss._CHUNK"] if kernels == "triton" else ["loss._CPU_CHUNK", "loss._GPU_CHUNK"]:
        monkeypatch.setattr(f"zoo_kernels.{name}", 64 * 50)
    inputs, target = problem(rows=70, dtype=dtype)
    check(inputs, dtype, target=target, smoothing=0.1)


def test_padding_is_not_smoothed(kernels, problem):
    inputs, target = problem()
    assert check(inputs, target=target.fill_(-100), smoothing=0.1) == 0


def test_no_rows_give_no_loss(kernels, problem):
    inputs, target = problem()
    assert check(inputs | {"features": inputs["features"][:0]}, target=target[:0]) == 0


def test_the_rounded_up_vocabulary_stays_out_of_the_softmax(kernels, problem):
    inputs, target = problem(vocabulary=33)
    check(inputs | {"bias": inputs["bias"] - 10}, target=target, smoothing=0.1)


def test_a_first_block_of_infinite_logits_gives_no_nan(triton, problem):
    inputs, target = problem(vocabulary=17000)
    inputs["bias"][:16990] = -torch.inf
    rest = inputs["features"].double(), inputs["weight"][16990:].double(), inputs["bias"][16990:].double()
    assert_close(smoothed(**inputs, target=target.fill_(16995)), formula(*rest, target=target - 16990))


def test_a_target_outside_the_vocabulary_gives_nan(triton, problem):
    inputs, target = problem()
    assert smoothed(**inputs, target=target.fill_(50)).isnan()


def test_any_strides_will_do(kernels, problem):
    inputs, target = problem(vocabulary=48)
    *tensors, target = (torch.stack([tensor, tensor], -1)[..., 0] for tensor in [*inputs.values(), target])
    check(dict(zip(inputs, tensors, strict=True)), target=target, smoothing=0.1)


def test_the_upstream_gradient_counts_in_each_backward_pass(kernels, problem):
    inputs, target = problem()
    weight = inputs["weight"].requires_grad_()
    total = smoothed(**inputs, target=target)
    first, second = (torch.autograd.grad(factor * total, weight, retain_graph=True)[0] for factor in (3.0, -0.5))
    exact = formula(*(tensor.double() for tensor in inputs.values()), target=target)
    expected = torch.autograd.grad(exact, weight)[0].double()
    assert_close(first, 3 * expected)
    assert_close(second, -0.5 * expected)


def test_float32_weights_get_their_gradient_under_autocast(kernels, device, problem):
    inputs, target = problem()
    check(inputs, torch.float16, call=torch.autocast(device, torch.float16)(smoothed), target=target, smoothing=0.1)


def test_float16_keeps_the_small_gradients_of_rare_tokens_under_a_loss_scale(triton, device, problem):
    inputs, target = problem(vocabulary=32000)
    inputs["bias"][100:] -= 12
    ours, exact = inputs["bias"].requires_grad_(), inputs["bias"].detach().double().requires_grad_()
    features = inputs["features"].requires_grad_()
    with torch.autocast(device, torch.float16):
        (smoothed(**inputs, target=target.clamp_(max=99), smoothing=0.01) * 2**16).backward()
    expected = formula(features.double(), inputs["weight"].double(), exact, target=target, smoothing=0.01) * 2**16
    assert_close(ours.grad[100:], torch.autograd.grad(expected, exact)[0][100:], torch.float16)
    assert features.grad.isfinite().all()


def test_offsets_reach_past_32_bits(gpu, triton, randn, device):
    from zoo_kernels.gpu.loss import logits_to_gradient

    rows, vocabulary = 2**15 + 1, 2**16
    logits = torch.zeros(rows, vocabulary, dtype=torch.float16, device=device)
    logits[-1] = last = randn(vocabulary, dtype=torch.float16)
    losses = torch.empty(rows, 2, device=device)
    logits_to_gradient(logits, torch.full((rows,), 7, device=device), losses, vocabulary, 0.0, 1.0)
    assert_close(losses[-1, 1], -last.double().log_softmax(0)[7])


def test_a_full_batch_matches_the_formula(gpu, triton, dtype, problem):
    inputs, target = problem(5000, 32000, 64, dtype)
    check(inputs, dtype, target=target, smoothing=0.1)


def test_a_large_batch_never_holds_all_its_logits(gpu, kernels, problem):
    inputs, target = problem(32768, 32000, 64, torch.bfloat16)
    before = torch.cuda.memory_allocated()
    torch.cuda.reset_peak_memory_stats()
    smoothed(**{name: tensor.requires_grad_() for name, tensor in inputs.items()}, target=target).backward()
    assert torch.cuda.max_memory_allocated() - before < 32768 * 32000 * 2 / 2

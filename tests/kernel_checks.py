"""What the kernels' tests share: comparison with float64, and tensors that reach past 2³¹ elements."""

import torch

from zoo_kernels.backend import takes_triton

# On ‖actual - expected‖ / ‖expected‖. For the half types this is three roundings; TF32 would give 3e-4.
TOLERANCE = {torch.float32: 4e-6, torch.float16: 1.5e-3, torch.bfloat16: 1.2e-2}


def assert_close(actual, expected, dtype=torch.float32, name="result"):
    assert actual.shape == expected.shape, name
    error = (actual.detach().double() - expected.detach()).norm() / expected.detach().norm().clamp(min=1e-30)
    slack = 1 if dtype == torch.float32 or takes_triton(actual) else 3  # The references round after every operation.
    assert error <= slack * TOLERANCE[dtype], f"{name} is off by {error:.1e} of its norm"


def assert_matches(call, formula, inputs, dtype=torch.float32, upstream=None):
    """Compare a call's result and gradients with those of a formula, worked in float64 on the same named inputs."""
    ours = {name: tensor.detach().requires_grad_() for name, tensor in inputs.items()}
    exact = {name: tensor.detach().double().requires_grad_() for name, tensor in inputs.items()}
    actual, expected = call(**ours), formula(**exact)
    assert_close(actual, expected, dtype)
    upstream = torch.randn_like(actual) if upstream is None else upstream
    actual.backward(upstream)
    expected.backward(upstream.double())
    for name in inputs:
        assert_close(ours[name].grad, exact[name].grad, dtype, f"the gradient of {name}")
    return actual


def softmax(scores, seen):
    """Over the keys that are seen. With none, the weights are zero."""
    weights = (scores - scores.detach().amax(-1, keepdim=True)).exp() * seen
    return weights / weights.sum(-1, keepdim=True).clamp(min=1e-100)


def padding_after(lengths, keys, device):
    return (torch.arange(keys) >= torch.tensor(lengths)[:, None]).to(device)


def far_apart(tensor, axis=0):
    """A copy whose last slice along an axis starts past element 2³¹, though every stride fits in 32 bits.

    On a CPU, the pages in between are never touched and take no memory.
    """
    moved = tensor.movedim(axis, 0).contiguous()
    assert len(moved) >= 3
    stride = (2**31 // (len(moved) - 1) // 16 + 1) * 16
    buffer = tensor.new_empty(stride * (len(moved) - 1) + moved[0].numel())
    return buffer.as_strided(moved.shape, (stride, *moved.stride()[1:])).copy_(moved).movedim(0, axis)


def captured(call):
    """A CUDA graph of a call, and the result that its replays write to. The call runs once first, to compile."""
    call()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = call()
    return graph, result

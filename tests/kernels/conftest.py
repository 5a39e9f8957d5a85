"""Every test here runs on a GPU where there is one, and otherwise in Triton's interpreter."""

import pytest
import torch

import zoo_kernels


@pytest.fixture
def triton(quick_interpreter):
    with zoo_kernels.use("triton"):
        yield


@pytest.fixture(params=["torch", "triton"])
def kernels(request):
    """Each implementation in turn."""
    if request.param == "triton":
        request.getfixturevalue("triton")
    with zoo_kernels.use(request.param):
        yield request.param


@pytest.fixture(params=["float32", "float16", "bfloat16"])
def dtype(request, device):
    if request.param == "bfloat16" and device == "cpu":
        pytest.skip("needs a GPU: Triton's interpreter gets bfloat16 wrong")
    return getattr(torch, request.param)


@pytest.fixture
def randn(device):
    torch.manual_seed(0)
    return lambda *shape, dtype=torch.float32: torch.randn(shape).to(device, dtype)


@pytest.fixture
def gpu(device):
    if device != "cuda":
        pytest.skip("needs a GPU")

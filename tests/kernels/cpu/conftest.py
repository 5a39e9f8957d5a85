"""The compiled CPU kernels, against PyTorch."""

import pytest
import torch


@pytest.fixture(autouse=True)
def translating():
    torch.manual_seed(0)
    with torch.inference_mode():
        yield

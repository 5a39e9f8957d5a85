"""What every benchmark shares: how much to measure, and where."""

import pytest
import torch


def pytest_addoption(parser):
    parser.addoption(
        "--scale",
        choices=["tiny", "quick", "full"],
        default="quick",
        help="tiny only shows that each benchmark runs, quick takes the headline sizes, and full takes all",
    )


@pytest.fixture(scope="session")
def scale(request):
    return request.config.getoption("scale")


@pytest.fixture(scope="session")
def device():
    return "cuda" if torch.cuda.is_available() else "cpu"

"""What every test shares: Triton's interpreter where there is no GPU, and the corpora where they are at hand."""

import os
import signal
from pathlib import Path

import pytest
import torch

if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"  # Before anything imports Triton.
os.environ.setdefault("OMP_NUM_THREADS", "1")  # For the commands that tests start: the tests run side by side.
torch.set_num_threads(1)
# A shell's background job ignores Ctrl-C, and so would the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def device():
    return "cuda" if torch.cuda.is_available() else "cpu"


def corpus_folder(name):
    folder = Path(os.environ.get("ZOO_DATA", "")).resolve() / name
    if "ZOO_DATA" not in os.environ or not folder.is_dir():
        pytest.skip(f"needs the corpus {name}/ in $ZOO_DATA")
    return folder


@pytest.fixture(scope="session")
def multi30k():
    return corpus_folder("multi30k")


@pytest.fixture(scope="session")
def jhe():
    return corpus_folder("jhe")


@pytest.fixture(scope="session")
def untrained(tmp_path_factory):
    """A model folder with random weights, which write anything at all."""
    import tiny

    folder = tmp_path_factory.mktemp("untrained")
    tiny.model().save(folder)
    return folder

import shutil

import pytest

import checkpoints
import families


@pytest.fixture(scope="session")
def saved_marian(tmp_path_factory):
    folder = tmp_path_factory.mktemp("marian")
    return folder, *checkpoints.save_marian(folder)


@pytest.fixture
def marian(saved_marian, tmp_path):
    """A folder that the test may change."""
    return shutil.copytree(saved_marian[0], tmp_path / "marian")


@pytest.fixture
def reference(saved_marian):
    """transformers' model and tokenizer for `marian`."""
    return saved_marian[1:]


@pytest.fixture(scope="session")
def saved_llama(tmp_path_factory):
    folder = tmp_path_factory.mktemp("llama")
    return folder, *families.save_causal(folder)


@pytest.fixture
def llama(saved_llama, tmp_path):
    """A folder that the test may change."""
    return shutil.copytree(saved_llama[0], tmp_path / "llama")

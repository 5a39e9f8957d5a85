"""What every test shares: Triton's interpreter where there is no GPU, and the corpora where they are at hand."""

import gc
import os
import signal
import socket
import uuid
from pathlib import Path

import pytest
import torch

from zoo_kernels.cpu import library

TEXT_ALONE = {"text", "memory", "translation", "documents", "corpora", "formats"}
"""The folders whose tests need no compiled kernels, since they run no model or a fake one."""
SLOW = {"compilation", "example", "installing", "page", "pretrained", "processes", "tour", "triton", "walkthrough"}
"""The modules, less `test_`, of `make slow`: they drive a browser, an installer, a compiler or a tutorial."""

if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"  # Before anything imports Triton.
os.environ.setdefault("OMP_NUM_THREADS", "1")  # For the commands that tests start: the tests run side by side.
torch.set_num_threads(1)
# A shell's background job ignores Ctrl-C, and so would the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)
gc.set_threshold(50_000)  # The default's frequent collections each walk what PyTorch and transformers have imported.


def pytest_itemcollected(item):
    if item.path.stem.removeprefix("test_") in SLOW:
        item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session", autouse=True)
def own_downloads(tmp_path_factory):
    """No test calls Mozilla or touches the user's models. Firefox's index is at a port here that refuses everyone."""
    with socket.socket() as closed, pytest.MonkeyPatch.context() as patch:
        closed.bind(("127.0.0.1", 0))
        patch.setenv("ZOO_FIREFOX_INDEX", f"http://127.0.0.1:{closed.getsockname()[1]}/models.json")
        patch.setenv("ZOO_MODELS", str(folder := tmp_path_factory.mktemp("models")))
        patch.setattr("zoo.memory.files.CACHE", tmp_path_factory.mktemp("memories"))
        patch.setattr("zoo.engine.screening.CACHE", tmp_path_factory.mktemp("screens"))
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))  # For the receipts of outputs.
        for name in ("no_proxy", "NO_PROXY"):
            patch.setenv(name, "127.0.0.1", prepend=",")
        yield folder


@pytest.fixture(autouse=True)
def model_cache(own_downloads):
    """Each test starts with no model in our cache and no recorded choice. The folder is made by the first download."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ZOO_MODELS", str(folder := own_downloads / uuid.uuid4().hex))
        yield folder


@pytest.fixture(scope="session")
def quick_interpreter():
    """Have Triton's interpreter patch `triton.language` once for each module in a launch, not for each nested call."""
    interpreter = pytest.importorskip("triton.runtime.interpreter", reason="needs Triton")
    patch_language, launch, patched = interpreter._patch_lang, interpreter.GridExecutor.__call__, {}

    def patch_once(function):
        if function.__module__ not in patched:
            patched[function.__module__] = patch_language(function)
        return patched[function.__module__]

    def launch_afresh(*arguments, **keywords):
        patched.clear()
        return launch(*arguments, **keywords)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(interpreter, "_patch_lang", patch_once)
        patch.setattr(interpreter.GridExecutor, "__call__", launch_afresh)
        yield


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
def libreoffice():
    return corpus_folder("libreoffice")


@pytest.fixture(scope="session")
def jhe():
    return corpus_folder("jhe")


@pytest.fixture(scope="session")
def firefox_data():
    return corpus_folder("firefox")


@pytest.fixture(scope="session")
def untrained(tmp_path_factory):
    """A model folder with random weights, which write anything at all."""
    import tiny

    folder = tmp_path_factory.mktemp("untrained")
    tiny.model().save(folder)
    return folder


def pytest_sessionstart(session):
    """Compile the CPU kernels before any worker starts, so that no test's path depends on what the cache held."""
    folders = [Path(name.partition("::")[0]).resolve().parts for name in session.config.args]
    if any(TEXT_ALONE.isdisjoint(parts[-2:]) for parts in folders):
        library.obtain()

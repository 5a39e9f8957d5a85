"""Choosing kernels and devices for hardware that is only pretended. The C compiler is real."""

import shutil
import sysconfig

import pytest
import torch

from zoo import ZooError
from zoo.runtime import Runtime
from zoo_kernels import backend


@pytest.fixture
def ampere(monkeypatch):
    if not backend.triton_installed():
        pytest.skip("needs Triton")
    answers = {"is_available": True, "device_count": 1, "current_device": 0, "get_device_capability": (8, 0)}
    for name, answer in answers.items():
        monkeypatch.setattr(torch.cuda, name, lambda *_, answer=answer: answer)
    monkeypatch.delenv("CC", raising=False)
    for function in (backend.triton_lacks, backend.triton_supports):
        monkeypatch.setattr(backend, function.__name__, function.__wrapped__)  # Without their caches.


@pytest.fixture
def compiler():
    if not (shutil.which("gcc") or shutil.which("clang")):
        pytest.skip("needs a C compiler")


def assert_falls_back(lack, caplog):
    assert not backend.triton_supports(Runtime.choose("auto", "auto", "auto").device)
    [warning] = caplog.messages
    assert warning.startswith(f"Triton needs {lack}")
    with pytest.raises(ZooError, match=f"Triton needs {lack}"):
        Runtime.choose("auto", "triton", "auto")
    Runtime.choose("auto", "torch", "auto")
    Runtime.choose("cpu", "auto", "auto")
    assert caplog.messages == [warning]


@pytest.mark.parametrize("variable", ["PATH", "CC"])
def test_without_a_compiler_auto_falls_back_with_a_warning(ampere, variable, tmp_path, monkeypatch, caplog):
    monkeypatch.setenv(variable, str(tmp_path / "absent"))
    assert_falls_back("a C compiler", caplog)


def test_auto_takes_triton_only_once_pythons_headers_are_there(ampere, compiler, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(sysconfig, "get_path", lambda *_: str(tmp_path))
    for variable in ("CPATH", "C_INCLUDE_PATH"):
        monkeypatch.delenv(variable, raising=False)
    assert_falls_back("Python's headers", caplog)
    (tmp_path / "Python.h").touch()
    caplog.clear()
    assert backend.triton_supports(Runtime.choose("auto", "auto", "auto").device)
    assert not caplog.messages


@pytest.mark.parametrize(("asked", "device"), [("auto", "cpu"), ("mps", "mps")])
def test_on_a_mac_the_gpu_runs_only_when_it_is_asked_for(asked, device, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    assert Runtime.choose(asked, "auto", "auto").device.type == device

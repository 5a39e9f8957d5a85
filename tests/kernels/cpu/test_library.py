"""When the kernels are compiled, and what is kept between runs."""

import sys

import pytest

from zoo_kernels.cpu import library

DIGEST = 32


@pytest.fixture
def compilations(monkeypatch, tmp_path):
    """A new process with an empty cache, where compiling is counted and gives the code that is there already."""
    counted, code = [], library._file().read_bytes()[DIGEST:]
    monkeypatch.setattr(library, "_object_code", lambda: counted.append(1) or code)
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(library, "_loader", library._Loader())
    return counted


def restart():
    library._loader = library._Loader()


def test_a_later_process_finds_the_code_without_compiling(compilations):
    assert library.at_hand() is None
    assert library.obtain() is library.at_hand() is not None
    restart()
    assert library.at_hand().address("zoo_play")
    assert len(compilations) == 1


def test_damaged_code_is_never_run_but_compiled_again(compilations):
    library.obtain()
    library._file().write_bytes(library._file().read_bytes()[:-9] + bytes(range(9)))
    restart()
    assert library.at_hand() is None
    assert library.obtain() and len(compilations) == 2


def test_a_cache_that_cannot_be_written_is_no_error(compilations, tmp_path, caplog):
    (tmp_path / "cache").write_text("Not even the superuser can make a folder here.")
    assert library.obtain()
    assert not [record for record in caplog.records if record.levelname == "WARNING"]


def test_small_calls_compile_once_they_add_up_and_a_large_job_at_once(compilations):
    for _ in range(10):
        library.count_uncompiled(library.PATIENCE / 11)
        library.compile_if_it_pays(0)
    assert not compilations
    library.compile_if_it_pays(library.PATIENCE / 5)
    assert compilations


@pytest.mark.parametrize("fault", ["missing", "broken"])
def test_without_numba_the_user_is_told_once(monkeypatch, tmp_path, caplog, fault):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(library, "_loader", library._Loader())
    if fault == "missing":
        monkeypatch.setitem(sys.modules, "numba", None)
    else:
        (tmp_path / "numba.py").write_text("raise ImportError('Numba needs an older NumPy')")
        monkeypatch.syspath_prepend(tmp_path)
    assert library.obtain() is library.obtain() is None
    assert caplog.text.count("cannot be compiled") == 1
    assert ("older NumPy" if fault == "broken" else "not installed") in caplog.text

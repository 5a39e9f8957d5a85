import bz2
import gzip
import lzma
import os
import signal
import subprocess
import sys

import pytest

from zoo import ZooError
from zoo.files import expand, replacing, tidy_exit, writing

posix = pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals, devices or limits")


def write(path, content=b"new\n"):
    with writing(path) as file:
        file.write(content)


@pytest.mark.parametrize(("suffix", "module"), [(".gz", gzip), (".GZ", gzip), (".bz2", bz2), (".xz", lzma)])
def test_output_is_compressed_as_its_name_says_and_always_to_the_same_bytes(tmp_path, suffix, module):
    write(tmp_path / f"one.txt{suffix}")
    write(tmp_path / f"two.txt{suffix}")
    assert module.decompress((tmp_path / f"one.txt{suffix}").read_bytes()) == b"new\n"
    assert (tmp_path / f"one.txt{suffix}").read_bytes() == (tmp_path / f"two.txt{suffix}").read_bytes()


@posix
@pytest.mark.parametrize("name", ["n" * 255, "한" * 85, "🙂" * 63], ids=["latin", "hangul", "emoji"])
def test_the_longest_name_that_the_system_allows_is_written(tmp_path, name):
    write(tmp_path / name)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"new\n"]


def test_a_name_that_is_too_long_is_refused_and_leaves_nothing(tmp_path):
    with pytest.raises(ZooError, match=r"Cannot (use|write)"):
        write(expand(tmp_path / ("n" * 300)))
    assert not list(tmp_path.iterdir())


@posix
@pytest.mark.parametrize("name", ["loop", "loop/file", "a\0b", "a\ud800b"])
def test_a_path_that_can_name_nothing_is_refused(tmp_path, name):
    (tmp_path / "loop").symlink_to("loop")
    with pytest.raises(ZooError, match="Cannot use"):
        expand(tmp_path / name)


@posix
def test_a_link_is_written_through(tmp_path):
    (tmp_path / "link").symlink_to("file")
    write(tmp_path / "link")
    assert (tmp_path / "link").is_symlink() and (tmp_path / "file").read_bytes() == b"new\n"


@posix
@pytest.mark.parametrize("mode", ["ab", "wb"])
def test_an_open_stream_is_written_where_it_stands_by_any_of_its_names(tmp_path, mode):
    with (tmp_path / "log").open(mode, buffering=0) as log:
        (tmp_path / "link").symlink_to(f"/dev/fd/{log.fileno()}")
        log.write(b"before\n")
        write(expand(f"/dev/fd/{log.fileno()}"))
        write(tmp_path / "link")
        log.write(b"after\n")
    assert (tmp_path / "log").read_bytes() == b"before\nnew\nnew\nafter\n"


@posix
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_leaves_the_old_file_and_nothing_else(tmp_path, name):
    (tmp_path / "out").write_bytes(b"old\n")
    script = (
        f"import pathlib, signal, zoo.files\nsignal.signal(signal.{name}, signal.SIG_DFL)\n"
        f"with zoo.files.writing(pathlib.Path('out')):\n    signal.raise_signal(signal.{name})"
    )
    ended = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, check=False)
    assert (ended.returncode, ended.stderr) == (128 + getattr(signal, name), b"")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old\n"]


def test_a_program_keeps_its_own_signal_handlers(tmp_path):
    caught = []
    before = signal.signal(signal.SIGTERM, lambda number, _: caught.append(number))
    try:
        with replacing(tmp_path / "out"):
            signal.raise_signal(signal.SIGTERM)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        with tidy_exit():
            assert signal.getsignal(signal.SIGTERM) != signal.SIG_DFL
        assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    finally:
        signal.signal(signal.SIGTERM, before)
    assert caught == [signal.SIGTERM] and (tmp_path / "out").exists()

"""The rule for outputs: only an empty file, or our own unedited output, is replaced unasked."""

import os
import shutil
from pathlib import Path

import pytest

from zoo.errors import ZooError
from zoo.outputs import Destination, staging

OUT = Path("out")


@pytest.fixture(autouse=True)
def _inside(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_our_own_output_is_replaced_until_somebody_edits_it():
    OUT.touch()
    for text in (b"one", b"two"):
        Destination(OUT).write([text])
    times = OUT.stat()
    OUT.write_bytes(b"TWO")
    os.utime(OUT, ns=(times.st_atime_ns, times.st_mtime_ns))
    with pytest.raises(ZooError, match=r"has been changed.*`overwrite=True`"):
        Destination(OUT).write([b"three"])
    assert OUT.read_bytes() == b"TWO"
    Destination(OUT, overwrite=True).write([b"three"])
    assert OUT.read_bytes() == b"three"


@pytest.mark.parametrize("name", ["out", "out.gz", "out.xz"])
def test_a_copy_from_elsewhere_may_come_out_the_same_and_is_then_ours(name):
    Destination(Path(f"other-{name}")).write([b"one", b"two"])
    path = Path(shutil.copy(f"other-{name}", name))
    before = path.stat()
    for blocks in ([b"one"], [b"one", b"two", b"three"], [b"one", b"too"]):
        with pytest.raises(ZooError, match="overwrite"):
            Destination(path).write(blocks)
    Destination(path).write([b"one", b"two"])
    assert (path.stat().st_ino, path.stat().st_mtime_ns) == (before.st_ino, before.st_mtime_ns)
    Destination(path).write([b"new"])


def test_a_file_is_refused_at_the_first_block_that_differs():
    OUT.write_bytes(b"one, mine, and more")
    blocks = iter([b"one, ", b"two, ", b"three"])
    with pytest.raises(ZooError, match="overwrite"):
        Destination(OUT).write(blocks)
    assert list(blocks) == [b"three"]


@pytest.mark.parametrize("was_ours", [False, True])
def test_a_file_that_is_saved_while_we_work_stays(was_ours):
    def slowly():
        yield b"new"
        assert [*Path().iterdir()] == [OUT] * was_ours  # So a kill would leave nothing.
        OUT.write_bytes(b"mine")

    if was_ours:
        Destination(OUT).write([b"old"])
    with pytest.raises(ZooError, match="overwrite"):
        Destination(OUT).write(slowly())
    assert ([*Path().iterdir()], OUT.read_bytes()) == ([OUT], b"mine")


def test_without_a_state_folder_outputs_are_written_and_then_kept(monkeypatch):
    Path("state").touch()
    monkeypatch.setattr("zoo.outputs.user_state_path", Path("state").joinpath)
    Destination(OUT).write([b"one"])
    with pytest.raises(ZooError, match="overwrite"):
        Destination(OUT).write([b"two"])


def test_a_staged_folder_takes_the_place_of_our_earlier_one_and_deletes_nobodys_file():
    def export(overwrite=False, **files):
        with staging(OUT, overwrite) as folder:
            folder.mkdir()
            for name, text in files.items():
                (folder / name).write_text(text)
        return {path.name: path.read_text() for path in OUT.iterdir()}

    export(a="1", b="1")
    assert export(a="2", c="2") == {"a": "2", "c": "2"}
    (OUT / "notes").write_text("mine")
    with pytest.raises(ZooError, match=r"notes exists.*overwrite"):
        export(a="3")
    assert (OUT / "a").read_text() == "2"
    assert export(overwrite=True, a="3") == {"a": "3", "notes": "mine"}
    assert [*Path().iterdir()] == [OUT]

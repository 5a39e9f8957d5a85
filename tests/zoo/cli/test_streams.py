"""What every command does with odd paths, redirections and full disks."""

import gzip
import json
import os
import sys
from pathlib import Path

import pytest

import tiny
from commands import process, refusal, succeed
from zoo.cli import main

posix = pytest.mark.skipif(os.name == "nt", reason="needs POSIX devices or limits")
full_disk = pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")

# Each path flag, as the last of its command.
RUN = "run --model MODEL --search greedy --max-length 3"
AUGMENT = "augment --pair en-de --method copy"
COUNT = "train --model ngram --model.order 2 --unit words --lang de"
COMPARE = "compare --pair en-de --metric chrf"
READING = [
    f"{RUN} -i",
    f"{AUGMENT} -o new.jsonl -i",
    f"{COUNT} --out new --data",
    f"{COUNT} --out new --data text.de --valid",
    "score --hyp text.de --ref",
    "score --ref text.de --hyp",
    "eval --model LM --data",
    f"{COMPARE} --src text.en --ref text.de --hyp",
    f"{COMPARE} --src text.en --hyp text.de --ref",
    f"{COMPARE} --hyp text.de --ref text.de --src",
]
WRITING = {
    f"{RUN} dog -o": ".txt",
    f"{AUGMENT} -i text.de -o": ".jsonl",
    f"{COUNT} --data text.de --out": "",
    f"{COMPARE} --src text.en --ref text.de --hyp text.de -o": ".html",
    "export --model LM -o": ".arpa",
}


@pytest.fixture
def words(untrained, lms, tmp_path, monkeypatch):
    """Splits a command, in a folder with a small corpus and a home folder of its own."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "home").mkdir()
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path / "home"))
    tiny.corpus(tmp_path / "text", 8)
    return lambda command: [{"MODEL": untrained, "LM": lms / "words"}.get(word, word) for word in command.split()]


@pytest.mark.parametrize("name", ["~/in.txt", "~draft.txt"])
@pytest.mark.parametrize("command", READING)
def test_a_tilde_in_an_input_is_the_home_folder_or_else_a_letter(words, command, name):
    assert name.removeprefix("~/") in refusal(*words(command), name)
    Path(name.replace("~/", "home/")).write_bytes(Path("text.de").read_bytes())
    succeed(*words(command), name)


@pytest.mark.parametrize("name", ["~/out", "~draft", pytest.param("n" * 230, marks=posix, id="long")])
@pytest.mark.parametrize("command", WRITING)
def test_an_output_appears_under_a_name_with_a_tilde_or_a_long_one(words, command, name):
    succeed(*words(command), name + WRITING[command])
    assert Path(name.replace("~/", "home/") + WRITING[command]).exists()


@pytest.mark.parametrize("command", [*READING, *WRITING, "run dog --model", "import --lang de --out new"])
def test_a_name_that_is_too_long_gets_a_short_message(words, command):
    assert "n" * 300 in refusal(*words(command), "n" * 300 + WRITING.get(command, ""))


def test_compressed_output_is_read_back(words):
    succeed(*words(f"{RUN} -i text.en -o out.txt.gz"))
    assert gzip.decompress(Path("out.txt.gz").read_bytes()).decode() == succeed(*words(f"{RUN} -i text.en")).stdout
    assert "chrf" in succeed(*words("score --hyp out.txt.gz --ref text.de")).stdout


def test_a_dash_is_standard_output(words):
    assert succeed(*words(f"{RUN} dog -o -")).stdout == succeed(*words(f"{RUN} dog")).stdout
    assert not Path("-").exists()


@pytest.mark.parametrize("flags", ["-i text.en", "", pytest.param("-i text.en -o /dev/stdout", marks=posix)])
def test_appending_to_the_input_is_refused(words, flags):
    before = Path("text.en").read_bytes()
    with Path("text.en").open("rb") as read, Path("text.en").open("ab") as appended:
        result = process(*words(f"{RUN} {flags}"), stdin=read, stdout=appended)
    assert b"redirected to the file that is being read" in result.stderr
    assert Path("text.en").read_bytes() == before


@posix
@pytest.mark.parametrize("command", [f"{RUN} dog -o", "export --model LM -o"])
def test_output_to_an_open_stream_is_added_to_it(words, command):
    succeed(*words(command), "alone")
    Path("log").write_bytes(b"earlier\n")
    with Path("log").open("ab") as log:
        succeed(*words(command), f"/dev/fd/{log.fileno()}")
    assert Path("log").read_bytes() == b"earlier\n" + Path("alone").read_bytes()


@full_disk
@pytest.mark.parametrize("command", [f"{RUN} 42 -o", "export --model LM -o"])
def test_a_full_disk_behind_o_gets_a_short_message(words, command):
    assert "Cannot write /dev/full: No space left" in refusal(*words(command), "/dev/full")


@full_disk
@pytest.mark.parametrize("command", ["--help", "list --json", "score --hyp text.de --ref text.de"])
def test_a_full_disk_behind_standard_output_gets_a_short_message(words, command):
    with Path("/dev/full").open("wb") as full:
        result = process(*words(command), stdout=full)
    assert (result.returncode, result.stderr) == (1, b"Error: Cannot write the output: No space left on device.\n")


@pytest.mark.parametrize(("stream", "command"), [("stdin", "run -i -"), ("stdout", f"{RUN} dog")])
def test_a_closed_stream_gets_a_short_message(words, stream, command, monkeypatch, capsys):
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(sys, "argv", ["zoo", *map(str, words(command))])
        patch.setattr(sys, stream, None)
        main()
    assert "is closed" in capsys.readouterr().err


def test_an_argument_that_names_a_file_gets_a_hint(words):
    Path("home/notes.md").write_text("dog\n")
    for name in ("text.en", "~/notes.md"):
        assert f"'{name}' is taken as text, but it names a file" in succeed(*words(RUN), name).stderr
    assert "names a file" not in succeed(*words(RUN), "home", "absent.md", "dog " * 100).stderr


@pytest.mark.parametrize("name", ["deep.jsonl", "deep.json"])
@pytest.mark.parametrize("nest", [("[", "]"), ('{"a":', "}")])
@pytest.mark.parametrize("first", [{"en": "dog", "de": "Hund"}, None])
def test_json_that_is_nested_too_deep_is_refused_with_its_line(words, name, nest, first):
    if first is None:
        first = {"method": "copy", "pair": "en-de", "tagged": False, "source": "Hund", "target": "Hund"}
    Path(name).write_text(f"{json.dumps(first)}\n{nest[0] * 16_000}1{nest[1] * 16_000}\n")
    assert f"Line 2 of {name}" in refusal(*words(f"{COMPARE} --hyp text.de --data {name}"))


def test_a_configuration_that_is_nested_too_deep_is_called_damaged(words):
    Path("home/config.json").write_text("[" * 100_000)
    assert "damaged" in refusal("run", "--model", "home", "dog")

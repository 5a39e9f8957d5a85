import gzip
import json
import os
import subprocess
import sys
import unicodedata
from pathlib import Path

import pytest

import zoo
from commands import ZOO, process, refusal, succeed
from zoo.cli import streams

LINES = ["red dog sings", "", "old cat", "   ", "größe 한국어 ㅋㅋ 🙂", "blue bird sleeps"]


@pytest.fixture(scope="module")
def run(untrained):
    return ["run", "--model", untrained, "--search", "greedy", "--max-length", 6]


@pytest.fixture(scope="module")
def expected(untrained):
    return zoo.load(untrained).translate(LINES, "greedy", max_length=6)


@pytest.fixture
def source(tmp_path):
    path = tmp_path / "source.txt"
    path.write_text("\n".join(LINES) + "\n", encoding="utf-8")
    return path


def test_arguments_and_files_give_what_the_api_gives(run, source, expected, tmp_path):
    assert succeed(*run, *LINES).stdout.splitlines() == expected
    assert succeed(*run, "-i", source).stdout.splitlines() == expected
    assert not succeed(*run, "-i", source, "-o", tmp_path / "out.txt").stdout
    assert (tmp_path / "out.txt").read_text(encoding="utf-8").splitlines() == expected


@pytest.mark.parametrize(
    ("name", "content", "flags"),
    [
        ("crlf.txt", "\r\n".join([*LINES, ""]).encode(), []),
        ("mark.txt", "\n".join(LINES).encode("utf-8-sig"), []),
        ("decomposed.txt", unicodedata.normalize("NFD", "\n".join(LINES)).encode(), []),
        ("spaces.txt", "\n".join(LINES).replace(" ", "\u00a0").encode(), []),
        ("breaks.txt", "\n".join(LINES).replace(" ", "\u2028\r\x85\f").encode(), []),
        ("wide.txt", "\r\n".join(LINES).encode("utf-16"), ["--encoding", "utf-16"]),
        ("packed.txt.gz", gzip.compress("\n".join(LINES).encode(), mtime=0), []),
    ],
)
def test_a_file_saved_another_way_gives_the_clean_result(run, expected, tmp_path, name, content, flags):
    (tmp_path / name).write_bytes(content)
    assert succeed(*run, "-i", tmp_path / name, *flags).stdout.splitlines() == expected


def test_json_lines_hold_each_sentence_with_its_best_hypotheses(untrained):
    flags = ["--format", "jsonl", "--n-best", 3, "--max-length", 5]
    printed = succeed("run", "--model", untrained, *flags, "The dog sings. The cat sleeps.", "").stdout
    paragraph, blank = map(json.loads, printed.splitlines())
    assert blank == {"line": 2, "source": "", "translation": "", "segments": [], "warnings": []}
    assert [segment["source"] for segment in paragraph["segments"]] == ["The dog sings.", "The cat sleeps."]
    assert paragraph["translation"] == " ".join(each["hypotheses"][0]["text"] for each in paragraph["segments"])
    for segment in paragraph["segments"]:
        scores = [hypothesis["score"] for hypothesis in segment["hypotheses"]]
        assert len(scores) == 3
        assert scores == sorted(scores, reverse=True)


def test_a_pipe_is_answered_line_by_line_in_utf8_whatever_the_locale(run, expected):
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*ZOO, *map(str, run)], env=ascii_only, **pipes) as running:
        for line, translation in zip(LINES, expected, strict=True):
            running.stdin.write(line.encode() + b"\n")
            running.stdin.flush()
            assert running.stdout.readline().decode() == translation + "\n"
        running.stdout.close()  # As `| head` does.
        running.stdin.write(b"one more\n")
        running.stdin.close()
        assert [line for line in running.stderr if not line.startswith((b"Warning: 5 of 5", b"  Line"))] == []


def test_with_no_input_it_translates_samples_and_says_how_to_give_text(run, monkeypatch):
    with Path(os.devnull).open() as nothing, monkeypatch.context() as patch:
        patch.setattr(sys, "stdin", nothing)
        assert not streams.piped()
    result = succeed(*run)
    assert len(result.stdout.splitlines()) == 3
    assert "-i FILE" in result.stderr


def test_output_never_destroys_its_input(run, source, tmp_path):
    before = source.read_bytes()
    (tmp_path / "link.txt").hardlink_to(source)
    assert "would overwrite the input" in refusal(*run, "-i", source, "-o", source)
    assert "would overwrite the input" in refusal(*run, "-i", source, "-o", tmp_path / "link.txt")
    with source.open("rb") as redirected:
        assert b"would overwrite the input" in process(*run, "-o", source, stdin=redirected).stderr
    assert source.read_bytes() == before


def test_a_failed_run_leaves_the_old_output(run, source, tmp_path):
    (tmp_path / "out.txt").write_text("earlier work")
    refusal(*run, "-i", source, "-o", tmp_path / "out.txt", "--to", "fr")
    assert (tmp_path / "out.txt").read_text() == "earlier work"
    assert {path.name for path in tmp_path.iterdir()} == {"source.txt", "out.txt"}


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--search", "baem"], "Did you mean 'beam'?"),
        (["--search", "beam", "--search.szie", 3], "Did you mean 'size'?"),
        (["--search", "beam", "--search.size", "wide"], "a whole number"),
        (["--search.size", 3], "'greedy' has no option --search.size"),
        (["--model.layers", 3], "takes no --model.*"),
        (["--model", "transfomer"], "Did you mean 'transformer'?"),
        (["--bach-size", 3], "--batch-size"),
        (["--batch-size", 0], "--batch-size must be"),
        (["--device", "cuda:99"], "no device 'cuda:99'"),
        (["--precision", "float8"], "--precision cannot be"),
        (["--device", "cpu", "--kernels", "triton", "--precision", "bfloat16"], "--precision float32"),
        (["--n-best", 2], "--format jsonl"),
        (["--to", "fr"], "It knows: German (de)"),
        (["-i", "other.txt"], "not both"),
    ],
)
def test_a_mistaken_flag_gets_a_short_message(run, flags, words):
    assert words in refusal(*run, *flags, "red dog")


def test_a_bad_file_gets_a_short_message(run, source, tmp_path):
    assert f"no file {tmp_path / 'absent.txt'}" in refusal(*run, "-i", tmp_path / "absent.txt")
    assert "Cannot write" in refusal(*run, "-i", source, "-o", tmp_path / "absent" / "out.txt")
    source.write_bytes(b"dog\ncat\n" + "고양이".encode("cp949"))
    message = refusal(*run, "-i", source)
    assert f"Line 3 of {source}" in message
    assert "--encoding" in message
    source.write_text("dog\n" + "cat " * 30_000)
    assert "Line 2" in refusal(*run, "-i", source)


def test_a_word_that_is_both_a_model_and_a_folder_is_refused(tmp_path, monkeypatch):
    (tmp_path / "transformer").mkdir()
    monkeypatch.chdir(tmp_path)
    assert "./transformer" in refusal("run", "--model", "transformer", "red dog")


def test_triton_starts_its_own_interpreter_and_agrees_with_torch(run, expected):
    pytest.importorskip("triton")
    clean = {name: value for name, value in os.environ.items() if name != "TRITON_INTERPRET"}
    result = process(*run, "--device", "cpu", "--kernels", "triton", LINES[0], env=clean)
    assert result.stdout.decode() == succeed(*run, "--device", "cpu", "--kernels", "torch", LINES[0]).stdout
    assert b"slow" in result.stderr

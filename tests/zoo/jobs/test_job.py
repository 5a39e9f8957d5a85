"""Long jobs through `zoo run`: cut off, killed, changed, and shared by two processes on this machine's loopback."""

import json
import os
import re
import shutil
import signal
from pathlib import Path

import pytest

import small_jobs
import tiny
from commands import refusal, succeed
from zoo.jobs.runner import JobRunner

LINES = [english for english, _ in tiny.pairs(14, seed=5)]
LINES[3:3] = ["", "The dog runs. The cat has 31 legs.\u2028 <2de>"]
UNFINISHED = Path("out.unfinished")
posix = pytest.mark.skipif(os.name == "nt", reason="sends SIGKILL")


@pytest.fixture(autouse=True)
def text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    small_jobs.shorten(monkeypatch.setattr)
    Path("text.en").write_text("\n".join(LINES) + "\n", encoding="utf-8")


@pytest.fixture
def words(untrained):
    return ["run", "-i", "text.en", "--model", untrained, "--search", "sampling", "--max-length", 6]


def files():
    return {path.name: path.read_bytes() for path in Path().iterdir() if path.is_file()}


def interrupted(monkeypatch, *words):
    """Run a command that fails as it begins its fourth chunk."""
    worked = JobRunner._worked

    def failing(job, chunk, progress):
        if chunk.first > 12:
            raise OSError(28, "No space left on device")
        return worked(job, chunk, progress)

    with monkeypatch.context() as patch:
        patch.setattr(JobRunner, "_worked", failing)
        with pytest.raises(AssertionError, match="No space left"):
            succeed(*words)


def test_a_job_that_was_cut_off_anywhere_writes_what_standard_output_gets(words, monkeypatch):
    words += ["--format", "jsonl", "--n-best", 2, "--review", "review.csv"]
    plain = succeed(*words)
    expected = files() | {"out": plain.stdout_bytes}
    interrupted(monkeypatch, *words, "-o", "out")
    saved = UNFINISHED.read_bytes()
    first = saved.index(b"\n") + 1
    for size, done in ((0, 0), (first - 1, 0), (first, 4), (first + 9, 4), (len(saved), 12)):
        for name in ("out", "review.csv"):
            Path(name).write_bytes(b"older")
        UNFINISHED.write_bytes(saved[:size])
        said = succeed(*words, "-o", "out", "--resume", "--overwrite").stderr
        assert files() == expected
        assert f"resuming after line {done}\n" in said
        assert plain.stderr[plain.stderr.index("Warning: ") :].splitlines()[-1] in said


@posix
def test_after_sigkill_a_compressed_file_has_the_same_bytes_and_nothing_is_left_over(words):
    words += ["-o", "out.gz", "--review", "review.csv", "--overwrite"]
    succeed(*words)
    expected = files()
    Path("out.gz").write_bytes(b"older")
    with small_jobs.forked(words, fatal=3) as process:
        assert process.wait() == -signal.SIGKILL
    assert Path("out.gz").read_bytes() == b"older"
    assert not list(Path().glob("*.partial"))
    assert "resuming after line 8\n" in succeed(*words, "--resume").stderr
    assert files() == expected


@pytest.mark.parametrize("finished", [False, True])
def test_other_input_weights_or_options_are_refused_by_name_and_lose_nothing(words, untrained, finished, monkeypatch):
    words += ["-o", "out", "--resume"]
    succeed(*words) if finished else interrupted(monkeypatch, *words)
    Path("changed.en").write_text("\n".join([*LINES[:6], "new", *LINES[7:]]), encoding="utf-8")
    Path("shorter.en").write_text("\n".join(LINES[:8]), encoding="utf-8")
    Path("terms.tsv").write_text("en\tde\ndog\tKöter\n", encoding="utf-8")
    tiny.model(seed=1).save(Path("other"))
    for name, part, edit in (("prefixed", "tokenizer", {"prefixes": {"de": "A"}}), ("moved", "training", {"step": 1})):
        config = json.loads((path := shutil.copytree(untrained, Path(name)) / "config.json").read_bytes())
        path.write_text(json.dumps(config | {part: config[part] | edit}))
    before, place = files(), words.index("--model") + 1
    words[place] = "prefixed"
    assert "--model with another configuration" in refusal(*words)
    words[place] = "moved"
    for change, named in [
        (["--seed", 4], "it had --seed 0, and now has --seed 4"),
        (["--format", "jsonl"], "it had --format text, and now has --format jsonl"),
        (["--no-split"], "now has --no-split"),
        (["--protect", "dog"], "it had no --protect, and now has --protect dog"),
        (["--glossary", "terms.tsv"], "it had no --glossary"),
        (["--model", "other"], "--model with other weights"),
        (["-i", "changed.en"], "the input has changed, by line 8"),
        (["-i", "shorter.en"], "longer than 8 lines"),
    ]:
        assert named in refusal(*words, *change)
        assert files() == before
    assert ("complete already" if finished else "resuming after line 12") in succeed(*words).stderr


def test_resume_checks_an_output_that_has_no_receipt_and_never_overwrites_it(words):
    succeed(*words, "-o", "out")
    shutil.copy("out", "copy")
    succeed(*words, "-o", "copy", "--resume")
    for edited in (b"mine\n", Path("out").read_bytes() + b"mine\n"):
        Path("out").write_bytes(edited)
        with pytest.raises(AssertionError, match="give --overwrite"):
            succeed(*words, "-o", "out", "--resume")
        assert Path("out").read_bytes() == edited
    assert sorted(files()) == ["copy", "out", "text.en"]


def test_without_resume_a_run_starts_anew_and_keeps_the_unfinished_one_until_it_is_done(words, monkeypatch):
    interrupted(monkeypatch, *words, "-o", "out")
    saved = UNFINISHED.read_bytes()
    interrupted(monkeypatch, *words, "-o", "out", "--seed", 1)
    assert UNFINISHED.read_bytes() == saved
    assert "--resume would go on" in succeed(*words, "-o", "out", "--seed", 1).stderr
    assert Path("out").read_bytes() == succeed(*words, "--seed", 1).stdout_bytes
    assert not UNFINISHED.exists()


def test_a_language_model_numbers_its_lines_across_chunks():
    succeed("train", "--model", "ngram", "--data", "text.en", "--lang", "en", "--out", "lm")
    for name, flags in {"scores": ["--score"], "sampled": ["--search", "sampling", "--max-length", 5]}.items():
        words = ["run", "--model", "./lm", "-i", "text.en", "--format", "jsonl", *flags]
        succeed(*words, "-o", name, "--resume")
        assert Path(name).read_bytes() == succeed(*words).stdout_bytes


def test_resume_refuses_what_cannot_be_a_job():
    Path("page.md").write_text("A dog.\n")
    assert "A document is translated whole" in refusal("run", "-i", "page.md", "-o", "out.md", "--resume")
    assert "must be a file" in refusal("run", "-i", "text.en", "--resume")


def test_an_unfinished_file_without_later_options_and_the_models_configuration_is_resumed(untrained):
    words = ["augment", "-i", "text.en", "--pair", "de-en", "--model", untrained, "--max-length", 4, "-o", "out.jsonl"]
    succeed(*words)
    older = Path("out.jsonl").read_bytes().replace(b' "search.margin": null,', b"").replace(b' "search.size": 5,', b"")
    older, found = re.subn(rb' "model configuration": "\w+",', b"", older)
    assert found == 1
    Path("out.jsonl").rename("out.jsonl.unfinished").write_bytes(older[:-5])
    assert "now has --search.size 2" in refusal(*words, "--resume", "--search.size", 2)
    succeed(*words, "--resume")
    assert Path("out.jsonl").read_bytes() == older


@posix
def test_two_processes_share_the_chunks_stop_together_and_write_what_one_does(words, untrained):
    run = [*words, "--format", "jsonl", "--review", "review.csv", "-o", "out", "--resume"]
    augment = ["augment", *words[1:], "--pair", "de-en", "-o", "back.jsonl", "--resume"]
    succeed(*run)
    succeed(*augment)
    expected = files()
    for name in expected.keys() - {"text.en"}:
        Path(name).unlink()
    with small_jobs.two(augment, run, fatal=4) as (first, second):
        assert (second.wait(), first.wait()) == (-signal.SIGKILL, 1)
        assert "Another process has stopped" in first.said
        assert [process.said.count("chunk at 5.") for process in (first, second)] == [0, 2]
    assert "resuming after line 12\n" in succeed(*run).stderr
    assert files() == expected


def test_a_job_resumes_with_the_weight_of_its_language_model_which_was_once_unsaid(words, untrained, monkeypatch):
    counting = ["--model", "ngram", "--lang", "de", "--vocab", untrained, "--data", tiny.corpus(Path("words"))]
    succeed("train", *counting, "--out", "lm")
    words += ["--lm", "lm", "--format", "jsonl"]
    former = succeed(*words, "--lm-weight", 0.1).stdout_bytes
    assert succeed(*words).stdout_bytes == succeed(*words, "--lm-weight", 0.025).stdout_bytes != former
    interrupted(monkeypatch, *words, "-o", "out", "--lm-weight", 0.1)
    saved = UNFINISHED.read_bytes()
    assert b'"lm-weight": 0.1' in saved
    UNFINISHED.write_bytes(saved.replace(b'"lm-weight": 0.1', b'"lm-weight": null'))
    assert "it had --lm-weight 0.1" in refusal(*words, "-o", "out", "--resume", "--lm-weight", 0.025)
    succeed(*words, "-o", "out", "--resume")
    assert Path("out").read_bytes() == former

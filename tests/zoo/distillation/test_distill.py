"""`zoo distill` and `zoo.distill`."""

import json
import os
import shutil
import signal
from collections import Counter
from pathlib import Path

import openpyxl
import pytest

import small_jobs
import tiny
import zoo
from commands import refusal, succeed
from zoo.corpora import Pair, open_corpus
from zoo.distillation.student import SHAPES
from zoo.distillation.teaching import Teaching
from zoo.distillation.text import UserText

SUBJECTS = ("A dog", "A woman", "An old man", "A little girl")
LINES = [f"{who} is {doing}." for who in SUBJECTS for doing in ("running", "sitting", "eating", "swimming")]
LINES[2:2] = ["", "<2fr> A cat sleeps.", "A boy sings. A man plays the guitar.", "고양이가 잠을 잔다."]
LINES[-1] = "A dog is overdue."  # Unfamiliar, which is no fault.
SMALL = ["--model.width", 8, "--model.heads", 2, "--model.feed-forward", 8, "--steps", 2]
DISTILL = ["distill", "--teacher", "transformer", "--search", "greedy", "--data", "text.en", "--pair", "en-de", *SMALL]
DISTILL += ["--model.layers", 1, "--out", "student"]
PAIRS, EN_DE = Path("student.pairs.jsonl"), Pair("en", "de")


@pytest.fixture(autouse=True)
def text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    small_jobs.shorten(monkeypatch.setattr)
    Path("text.en").write_text("\n".join(LINES) + "\n", encoding="utf-8")


def test_the_student_learns_the_pairs_without_warnings_and_never_sees_the_references():
    Path("valid.tsv").write_text(f"en\tde\n{LINES[0]}\tEin Hund rennt.\nA bird flies.\tEin Vogel fliegt.\n")
    sizes = {"width": 8, "heads": 2, "feed_forward": 8}
    made = zoo.distill(
        teacher=["transformer"] * 2,
        data="text.en",
        valid="valid.tsv",
        pair="en-de",
        out="a/b",
        steps=2,
        model_options=sizes,
    )
    sentences = [LINES[1], LINES[3], "A boy sings.", "A man plays the guitar.", *LINES[5:]]
    results = list(zoo.load("transformer").stream(sentences))
    faults = [[notice.kind for notice in result.warnings if notice.kind != "unfamiliar"] for result in results]
    clean = [(result.source, result.translation) for result, kinds in zip(results, faults, strict=True) if not kinds]
    assert "A dog is overdue." in dict(clean)
    assert list(open_corpus(str(made.pairs)).read(EN_DE)) == clean
    assert made.kept == len(clean) > 12
    assert made.dropped == Counter(kinds[0] for kinds in faults if kinds) | {"held out": 1}
    assert {"language-tag", "unreadable"} <= made.dropped.keys()
    options = json.loads((made.folder / "config.json").read_bytes())["architecture"]["options"]
    assert (options["layers"], options["decoder_layers"]) == (
        SHAPES["tiny"]["layers"],
        SHAPES["tiny"]["decoder-layers"],
    )
    teacher, student = made.results.summary()["systems"]
    assert made.references and made.results.texts.references == [["Ein Hund rennt.", "Ein Vogel fliegt."]]
    assert teacher["scores"]["chrf"]["score"] > student["scores"]["chrf"]["score"]
    assert teacher["lines_per_second"] and student["lines_per_second"]


@pytest.mark.skipif(os.name == "nt", reason="sends SIGKILL")
def test_a_killed_run_goes_on_in_two_processes_to_the_same_pairs():
    said = succeed(*DISTILL)
    assert "against the teacher's translations" in said.stdout
    assert "1 language-tag" in said.stderr
    whole = PAIRS.read_bytes()
    assert "never overwrites" in refusal(*DISTILL)
    assert "now has --search beam" in refusal(*DISTILL, "--resume", "--search", "beam")
    PAIRS.unlink()
    assert "holds a run" in refusal(*DISTILL, "--resume")
    shutil.rmtree("student")
    with small_jobs.forked(DISTILL, fatal=3) as process:
        assert process.wait() == -signal.SIGKILL
    with small_jobs.two([*DISTILL, "--resume"]) as (first, second):
        assert (first.wait(), second.wait()) == (0, 0), first.said + second.said
        assert "resuming after line 8\n" in first.said
        assert "lines/s" in first.said
        assert second.said == "chunk at 13.\n"
    assert PAIRS.read_bytes() == whole
    assert sorted(path.name for path in Path().iterdir()) == ["student", PAIRS.name, "text.en"]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (["--model.heads", 3], "cannot be split into 3 heads"),
        (["--minutes", 1], "only one of"),
        (["--vocab", "./none"], "none"),
        (["--search.size", 2], "no option --search.size"),
        (["--pair", "en-fr"], "does not translate into French"),
        (["--pair", "fr-de"], "not from French"),
        (["--pair", "de-en"], "By its name, text.en is in 'en'"),
        (["--out", "text.en"], "never overwrites"),
        (["--valid", "none.tsv"], "no file none.tsv"),
        (["--valid", "text.en"], "0 different sentences"),
        (["--data", "page.md"], "is a document"),
        (["--data", "bare.txt"], "--columns 1"),
    ],
)
def test_a_mistake_is_refused_before_the_teacher_translates(change, words, monkeypatch):
    monkeypatch.setattr(Teaching, "records", lambda *_: pytest.fail("The teacher has started."))
    Path("page.md").write_text("# A dog\n")
    Path("bare.txt").write_text("A dog.\tEin Hund.\n")
    assert words in refusal(*DISTILL, "--out", "new/student", *change)
    assert sorted(path.name for path in Path().iterdir()) == ["bare.txt", "page.md", "text.en"]


@pytest.mark.parametrize(
    ("name", "header", "row", "paired"),
    [
        ("plain.txt", "", "{0}\n", False),
        ("indented.txt", "", "\t{0}\t\r\n", False),
        ("tabbed.txt", "source\ttarget\n", "{0}\t{1}\n", True),
        ("both.csv", "German,English\n", '"{1}","{0}"\n', True),
        ("one.csv", "id;English\n", "7;{0}\n", False),
        ("one.txt", "id\ten\n", "7\t{0}\n", False),
    ],
)
def test_text_is_read_alone_or_as_the_source_side_of_pairs(name, header, row, paired):
    pairs = [(f"{english}, too", german) for english, german in tiny.pairs(12)]
    Path(name).write_text(header + "".join(row.format(*pair) for pair in pairs), encoding="utf-8")
    assert list(UserText([name], None, EN_DE, "utf-8", None, 0).lines()) == [english for english, _ in pairs]
    test = UserText(["text.en"], name, EN_DE, "utf-8", None, 0).test
    assert test.references == [[german for _, german in pairs]] * paired


def test_a_workbook_is_a_table_of_text_and_no_document():
    book, pairs = openpyxl.Workbook(), tiny.pairs(12)
    for row in (("en", "de"), *pairs):
        book.active.append(row)
    book.save("both.xlsx")
    assert list(UserText(["both.xlsx"], None, EN_DE, "utf-8", None, 0).lines()) == [english for english, _ in pairs]

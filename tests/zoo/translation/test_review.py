import csv
import json

import pytest

from commands import refusal, succeed
from zoo.results import Notice, Segment, Translation
from zoo.translation.review import Review


def result(line, *kinds, source="dog"):
    return Translation(line, source, "Hund", [Segment(source, [])], [Notice(kind, f"It is {kind}.") for kind in kinds])


def test_the_table_has_the_gravest_lines_first_and_then_the_least_confident_tenth():
    review = Review(keeps_rows=True)
    for line in range(1, 18):
        review.add(result(line), confidence=abs(line - 9.2) / 10)
    review.add(result(18, "short", source="=1+1"), 0.1)
    review.add(result(19, "unreadable"))
    review.add(result(20, "short"), 0.05)
    rows = list(csv.DictReader(review.table().decode("utf-8-sig").splitlines()))
    assert [row["line"] for row in rows] == ["19", "20", "18", "9", "10"]
    assert [row["confidence"] for row in rows[:2]] == ["", "0.050"]
    assert rows[2]["source"] == "'=1+1"


def test_the_summary_has_one_line_for_each_kind():
    review = Review()
    for line in range(1, 11):
        review.add(result(line, *["number"] * (line < 9), *["limit"] * (line == 2)))
    assert review.summary().splitlines() == [
        "8 of 10 lines need checking.",
        "  Line 2: it is limit.",
        "  Line 1: it is number. Likewise lines 2, 3, 4, 5 and 3 more.",
    ]


def test_the_command_takes_every_flag_and_warns_once(untrained, tmp_path):
    (tmp_path / "terms.csv").write_bytes("원문,번역\ndog,Köter개\n".replace("ö", "oe").encode("cp949"))
    flags = ["--glossary", tmp_path / "terms.csv", "--columns", "원문,번역", "--glossary-encoding", "cp949", "--align"]
    flags += ["--markup", "XML", "--protect", "A-1", "--review", tmp_path / "r.csv", "--format", "jsonl"]
    done = succeed("run", "--model", untrained, "--max-length", 3, *flags, "<b>red</b> dog A-1", "42", "old cat")
    first, second, _ = map(json.loads, done.stdout.splitlines())
    assert all(part in first["translation"] for part in ("<b>", "</b>", "Koeter개", "A-1"))
    assert {"limit", "forced"} <= {warning["kind"] for warning in first["warnings"]}
    assert (second["warnings"], second["segments"][0]["alignment"]) == ([], [[0, 2, 0, 2]])
    assert done.stderr.count("Warning:") == 1
    with (tmp_path / "r.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["line"] for row in rows] == ["1", "3"]
    assert all(0 < float(row["confidence"]) < 0.1 for row in rows)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--align"], "--format jsonl"),
        (["--protect", "("], "regular expression"),
        (["--glossary", "absent.csv"], "no file absent.csv"),
        (["--columns", "1,2"], "--glossary"),
        (["-o", "same.csv", "--review", "same.csv"], "would overwrite"),
        (["-o", "same.csv", "--glossary", "same.csv"], "would overwrite the glossary"),
        (["--review", "manual/guide.md"], "End its name with .csv"),
        (["--review", "-"], "End its name with .csv"),
    ],
)
def test_a_flag_that_cannot_work_is_refused(untrained, tmp_path, monkeypatch, flags, cause):
    monkeypatch.chdir(tmp_path)
    assert cause in refusal("run", "--model", untrained, *flags, "dog")
    assert not list(tmp_path.iterdir())

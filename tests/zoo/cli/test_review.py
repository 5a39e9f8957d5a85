import csv
import json

import pytest

from commands import refusal, succeed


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

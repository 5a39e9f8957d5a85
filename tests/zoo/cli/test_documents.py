import csv

import pytest
from click.testing import CliRunner

import zoo
from commands import refusal, succeed
from zoo.cli import zoo as commands

GUIDE = "# red dog\n\n```\nold cat\n```\n"


@pytest.fixture(scope="module")
def run(untrained):
    return ["run", "--model", untrained, "--search", "greedy", "--max-length", 6]


@pytest.fixture
def guide(tmp_path):
    (path := tmp_path / "in" / "guide.md").parent.mkdir()
    path.write_text(GUIDE)
    return path


@pytest.fixture(scope="module")
def expected(untrained):
    return GUIDE.replace("red dog", zoo.load(untrained).translate(["red dog"], "greedy", max_length=6)[0])


def test_two_names_with_a_formats_ending_make_a_document(run, guide, expected, tmp_path):
    result = succeed(*run, "-i", guide, "-o", tmp_path / "guide.de.MARKDOWN")
    assert (tmp_path / "guide.de.MARKDOWN").read_text() == expected
    assert "Line 1: the translation hit its limit" in result.stderr
    assert "looks like" not in result.stderr


def test_a_named_format_serves_any_name_and_a_pipe(run, guide, expected):
    assert succeed(*run, "-i", guide.rename(guide.with_name("notes")), "--input-format", "Markdown").stdout == expected
    assert CliRunner().invoke(commands, [*map(str, run), "--input-format", "markdown"], GUIDE).stdout == expected


def test_a_folders_review_names_the_files(run, guide, expected, tmp_path):
    succeed(*run, "-i", guide.parent, "-o", tmp_path / "out", "--review", tmp_path / "review.csv")
    assert (tmp_path / "out" / "guide.md").read_text() == expected
    [row] = csv.DictReader((tmp_path / "review.csv").read_text("utf-8-sig").splitlines())
    assert (row["file"], row["line"], row["source"]) == (str(guide), "1", "red dog")


def test_anything_else_is_lines_with_one_hint(run, guide, tmp_path):
    (unnamed := tmp_path / "notes.txt").write_text(GUIDE)
    for source in (guide, unnamed):
        result = succeed(*run, "-i", source)
        assert len(result.stdout.splitlines()) == len(GUIDE.splitlines())
        assert result.stderr.count("--input-format markdown") == 1
    assert "looks like" not in succeed(*run, "-i", guide, "-o", tmp_path / "a.md", "--input-format", "text").stderr
    assert (tmp_path / "a.md").read_text() == result.stdout
    assert "looks like" not in succeed(*run, "A dog, 50% of them.").stderr


@pytest.mark.parametrize(
    ("name", "text", "flags", "fault"),
    [
        ("a.srt", "1\nsoon\nred dog\n", ["-o", "b.srt"], "Line 2 of a.srt"),
        ("a.docx", "PK\x05\x06" + "\0" * 18, [], "Name its translation with -o NAME.docx"),
        ("a.pdf", "%PDF-1.7", [], "PDF files are not translated"),
        ("a.md", GUIDE, ["-o", "b.html"], "keeps its format"),
        ("a.md", GUIDE, ["-o", "a.md"], "would overwrite the input"),
        ("a.md", GUIDE, ["--input-format", "markdwn"], "Did you mean 'markdown'?"),
        ("a.md", GUIDE, ["--input-format", "markdown", "--format", "jsonl"], "leave out --format"),
    ],
)
def test_a_refusal_comes_before_the_model_and_leaves_no_output(tmp_path, monkeypatch, name, text, flags, fault):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).write_text(text)
    assert fault in refusal("run", "--model", "no-such-model", "-i", name, *flags)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {name: text}


def test_the_list_shows_each_format_with_its_endings():
    assert "(.po, .pot)" in succeed("list", "po").stdout

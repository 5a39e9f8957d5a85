import json

import pytest

import zoo
from documents import docx, run, texts
from fakes import scripted


def said(line):
    """What the fake model makes of a line."""
    return f"{line.upper()} 404"


@pytest.fixture
def translator():
    return scripted(said)[0]


@pytest.fixture
def site(tmp_path):
    files = {
        "a.json": '{"key": "red dog"}',
        "notes.txt": "old cat\n\n",
        "deep/b.JSON": '["old cat"]',
        "deep/style.css": "a { }",
        "deep/paper.pdf": "%PDF-",
        ".git/c.json": "damaged",
    }
    for name, text in files.items():
        (tmp_path / "site" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "site" / name).write_text(text)
    return tmp_path / "site"


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_text() for path in folder.rglob("*") if path.is_file()}


def test_a_documents_passages_get_the_translations_that_lines_get(translator, tmp_path):
    (tmp_path / "a.docx").write_bytes(docx(f"<w:p>{run('red ')}{run('dog')}</w:p>"))
    translator.translate_file(tmp_path / "a.docx", str(tmp_path / "b.docx"))
    assert texts("b.docx", (tmp_path / "b.docx").read_bytes()) == [said("red dog")]


def test_a_folder_gives_a_folder_with_what_is_no_document_copied(translator, site, caplog):
    for _ in range(2):  # The second time, the first output lies in the input.
        translator.translate_file(site, site / "de")
    found = contents(site / "de")
    assert json.loads(found.pop("a.json")) == {"key": said("red dog")}
    assert json.loads(found.pop("deep/b.JSON")) == [said("old cat")]
    assert found == {"notes.txt": said("old cat") + "\n\n", "deep/style.css": "a { }", "deep/paper.pdf": "%PDF-"}
    assert "paper.pdf is copied as it is, since PDF" in caplog.text
    assert f"Line 1 of {site / 'a.json'} ('key'): the number 404" in caplog.text


def test_a_named_format_limits_a_folder_to_its_files(translator, site, tmp_path):
    translator.translate_file(site, tmp_path / "out", input_format="JSON")
    changed = {name for name, text in contents(tmp_path / "out").items() if text != contents(site)[name]}
    assert changed == {"a.json", "deep/b.JSON"}


def test_one_damaged_file_leaves_no_output_at_all(translator, site, tmp_path):
    (site / "deep" / "z.json").write_text("[\n,]")
    with pytest.raises(zoo.ZooError, match=r"Line 2 of .*z\.json"):
        translator.translate_file(site, tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("source", "target", "fault"),
    [
        (".", ".", "would overwrite the input"),
        ("a.json", "deep/../a.json", "would overwrite the input"),
        ("a.json", "a.md", "keeps its format, which is json"),
        ("a.json", "a.pdf", "PDF files"),
        ("a.json", "deep", "is a folder"),
        ("a.json", "none/a.json", "none is not a folder"),
        ("deep", "a.json", "is a file"),
        ("none.md", "b.md", "There is no file"),
    ],
)
def test_a_wrong_pair_of_paths_is_refused_and_changes_nothing(translator, site, source, target, fault):
    before = contents(site)
    with pytest.raises(zoo.ZooError, match=fault):
        translator.translate_file(site / source, site / target)
    assert contents(site) == before


def test_a_document_has_no_room_for_several_hypotheses(translator, site, tmp_path):
    with pytest.raises(zoo.ZooError, match="Leave out `n_best`"):
        translator.translate_file(site / "a.json", tmp_path / "b.json", n_best=2)
    assert not (tmp_path / "b.json").exists()

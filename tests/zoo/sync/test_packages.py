"""Files that are no text, which cannot be spliced line by line."""

import re

import pytest

from documents import docx, edited, packed, run, unpacked
from projects import Project


def word(*paragraphs, **others):
    return docx("".join(f"<w:p>{text if text[0] == '<' else run(text)}</w:p>" for text in paragraphs), **others)


def body(project):
    return unpacked(project.files()["de.docx"])["word/document.xml"].decode()


def paragraphs(project):
    return [re.sub("<[^>]*>", "", xml) for xml in re.findall("<w:p>.*?</w:p>", body(project))]


def save(project, old, new, **added):
    project["de.docx"] = packed(unpacked(edited(project.files()["de.docx"], "word/document.xml", old, new)) | added)


@pytest.fixture
def report(tmp_path):
    project = Project(tmp_path, "en.docx", "{lang}.docx")
    project["en.docx"] = word("The first one.", "A second comes.", "And that is all.")
    project.settle()
    return project


def test_an_unedited_file_follows_its_source(report):
    report["en.docx"] = word("And that is all.", "Brand new.", run("The ") + run("first", "<w:b/>") + run(" one."))
    report.settle()
    assert paragraphs(report) == ["AND THAT IS ALL.", "BRAND NEW.", "THE FIRST ONE."]
    assert ("<w:b/>" in body(report), len(report.files())) == (True, 4)


def test_a_changed_number_fails_a_check_and_reaches_the_target(report):
    for number in ("41", "42"):
        report["en.docx"] = word("The first one.", "A second comes.", "And that is all.", number)
        assert not report.sync(dry_run=True).up_to_date
        report.settle()
        assert paragraphs(report)[-1] == number


def test_a_correction_is_carried_over_with_its_formatting_and_the_old_file_is_kept(report):
    save(report, "SECOND COMES.</w:t></w:r>", f"Zweiter </w:t></w:r>{run('naht.', '<w:i/>')}")
    saved = report.files()["de.docx"]
    report["en.docx"] = word("Brand new.", "A second comes.")
    report.settle()
    assert (paragraphs(report), report.read) == (["BRAND NEW.", "A Zweiter naht."], ["Brand new."])
    assert re.search("<w:i/>((?!<w:r>).)*naht", body(report))
    assert [data for name, data in report.files().items() if name.startswith("zoo.removed/")] == [saved]
    report["de.docx"] = None
    report.settle()
    assert paragraphs(report)[1] == "A Zweiter naht."
    report["en.docx"] = word("Brand new.", "A second goes.")
    assert [(stale.place, stale.text) for stale in report.settle().of("stale")] == [("paragraph 2", "A Zweiter naht.")]


@pytest.mark.parametrize(
    ("new", "parts"),
    [(f"</w:p><w:p>{run('Nur hier.')}</w:p>", {}), ("</w:p>", {"word/comments.xml": "<c><t>Bitte prüfen</t></c>"})],
)
def test_a_file_with_text_of_its_own_is_changed_in_place_or_left_alone(report, new, parts):
    save(report, "</w:p>", new, **parts)
    expected = [text.replace("ALL", "IT") for text in paragraphs(report)]
    report["en.docx"] = word("The first one.", "A second comes.", "And that is it.")
    report.settle()
    before = report.files()["de.docx"]
    assert (paragraphs(report), parts.keys() <= unpacked(before).keys()) == (expected, True)
    report["en.docx"] = word("The first one.", "A second comes.", "And that is it.", "More.")
    assert report.settle().of("unpaired")
    assert report.files()["de.docx"] == before

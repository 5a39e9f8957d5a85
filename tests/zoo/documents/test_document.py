import codecs
from dataclasses import replace

import pytest

from documents import docx, run, saying, texts, translated
from zoo import ZooError
from zoo.documents import contract, document
from zoo.documents.document import Document
from zoo.testing.formats import backwards, shouted

TEXT = "# a\n\nb  \nc\n\n`d`\n"


@pytest.mark.parametrize("end", ["\r\n", "\r"])
@pytest.mark.parametrize(
    ("mark", "encoding"), [(b"", "utf-8"), (codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_BE, "utf-16-be")]
)
def test_line_ends_and_a_byte_order_mark_stay(end, mark, encoding):
    def saved(text):
        return mark + text.replace("\n", end).encode(encoding)

    assert translated("A.MD", saved(TEXT)) == saved("# A\n\nB  \nC\n\n`d`\n")


def test_mixed_line_ends_stay():
    assert translated("a.md", "a\r\n\nb\r\rc\r\n") == "A\r\n\nB\r\rC\r\n"


def test_a_file_in_another_encoding_needs_it_named_and_becomes_utf_8():
    data = "a\n\n개 b".encode("cp949")
    with pytest.raises(ZooError, match=r"Line 3 of a\.md is not UTF-8 text.*`encoding`"):
        texts("a.md", data)
    named = Document.of("a.md", data, encoding="cp949")
    assert named.written([shouted(passage) for _, passage in named.passages()]) == "A\n\n개 B".encode()
    with pytest.raises(ZooError, match="Unknown encoding 'x'"):
        replace(named, encoding="x").passages()


def test_a_translation_that_differs_only_in_its_spaces_changes_nothing():
    page = "<html lang=en><p>caf&eacute;\n   au lait</p>"
    assert translated("a.html", page, saying("café au lait")) == page


def test_the_edges_of_a_passage_never_reach_the_translator():
    page = "<p><!--a--> <b><br>one <i>two </i></b>\n</p>"
    [(_, passage)] = Document.of("a.html", page.encode()).passages()
    assert (passage.text, passage.spans, [mark.opening for mark in passage.marks]) == ("one two", (), ["<i>"])
    assert translated("a.html", page, saying("eins <m0>zwo</m0>")) == "<p><!--a--> <b><br>eins <i>zwo </i></b>\n</p>"


def test_what_a_reader_does_not_see_keeps_its_order():
    assert translated("a.html", "a<!--if-->bc<!--end-->d", backwards) == "d<!--if-->cb<!--end-->a"


def test_plain_text_is_translated_line_by_line():
    assert translated("a.txt", " *a*\r\n\r\n1\r\nb") == " *A*\r\n\r\n1\r\nB"


@pytest.mark.parametrize(
    ("name", "data", "fault"),
    [
        ("a.PDF", b"", r"PDF files are not translated.*\.docx"),
        ("a.md", b"%PDF-1.7", "PDF files"),
        ("a.hwp", b"", "HWP"),
        ("a.xls", b"", r"Excel 97 files are not translated\. Save it as \.xlsx\.$"),
        ("a.eml", b"From: kim@example.org", "E-mail files are not translated"),
        ("README", b"", "does not tell its format"),
        ("a.rst", b"", ".rst files are not translated"),
        ("a.JPG", b"", "a.JPG is a picture, and no document"),
        ("scan", b"\x89PNG\r\n\x1a\n", "scan is a picture"),
        ("a.docx", b"\xff\xd8\xff\xe0", "a.docx is a picture"),
        ("a.md", b"\n" + b"word " * 20_001, r"Line 2 of a\.md starts a passage of more than 100,000"),
        ("a.html", b"<hr>" * 2_000_001, "more than 2,000,000 tags"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_translated_is_refused_by_name(name, data, fault):
    with pytest.raises(ZooError, match=fault):
        texts(name, data)


@pytest.mark.parametrize(
    "ending",
    [e for e in (".txt", *document.endings()) if document.format_of(e) not in ("docx", "pptx", "xlsx", "epub")],
)
@pytest.mark.parametrize("end", ["\n", "\r"])
def test_a_flood_of_empty_lines_is_refused_in_every_format_that_is_text(ending, end):
    lines = end * (contract.MAX_LINES + 1)
    with pytest.raises(ZooError, match="more than 2,000,000 lines"):
        texts(f"a{ending}", lines)


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("a.txt", "A dog\n" * 9 + "a" * 100_001),
        ("a.md", "A dog `x`\n\n" * 9 + "> " * 150 + "b"),
        ("a.html", "<p>A dog</p>" * 9 + f"<style>{' ' * 500_000}</style><!-- cut"),
        ("a.srt", "00:01,000 --> 00:02,000\n<i>A dog</i>\n\n" * 9 + "no times"),
        ("a.docx", docx(f"<w:p>{run('A dog')}</w:p>" * 9 + "<w:p>")),
    ],
    ids=["txt", "md", "html", "srt", "docx"],
)
def test_a_callers_limit_ends_the_reading_before_a_later_fault_is_reached(name, source):
    def allow(most):
        def check_total(characters):
            if characters > most:
                raise OverflowError

        Document.of(name, source.encode() if isinstance(source, str) else source).passages(check_total=check_total)

    with pytest.raises(OverflowError):
        allow(20)
    with pytest.raises(ZooError):
        allow(9 * len("A dog"))


def test_a_file_past_a_limit_of_size_is_refused(tmp_path):
    path = tmp_path / "a.json"
    for size, fault in ((document.MAX_FILE, "larger than 200 MB"), (contract.MAX_TEXT, "more than 50 MB")):
        with path.open("wb") as file:
            file.truncate(size + 1)
        with pytest.raises(ZooError, match=fault):
            Document.open(path).passages()

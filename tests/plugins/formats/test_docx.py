import io
import zipfile

import pytest
from lxml import etree

from documents import W, docx, field, run, saying, texts, translated, unpacked
from zoo import ZooError
from zoo.documents import STOP, WORD
from zoo.testing import FormatConformance
from zoo_plugins.formats.docx import document as word

BOLD, NOTE = "<w:b/>", '<w:r><w:footnoteReference w:id="1"/></w:r>'
BOX = f"<w:r><w:pict><w:txbxContent><w:p>{run('Boxed')}</w:p></w:txbxContent></w:pict></w:r>"
SENTENCE = (
    '<w:p><w:pPr><w:jc w:val="center"/></w:pPr><w:bookmarkStart w:id="0"/>'
    + run("Cli")
    + '<w:proofErr w:type="spellStart"/>'
    + run("ck on ", '<w:lang w:val="en-GB"/>')
    + run("Sa", BOLD)
    + run("ve", BOLD)
    + NOTE
    + run(" or see ")
    + f'<w:hyperlink w:anchor="a">{run("the guide", "<w:u/>")}</w:hyperlink>'
    + '<w:bookmarkEnd w:id="0"/></w:p>'
)
REPORT = docx(
    SENTENCE
    + f"<w:tbl><w:tr><w:tc><w:p>{run('Name')}<w:r><w:tab/><w:t>Age</w:t></w:r>{BOX}</w:p></w:tc></w:tr></w:tbl>"
    + f"<w:p>{run('Visit ')}{field(' HYPERLINK x ', 'our site')}"
    + "<w:del><w:r><w:delText>gone</w:delText></w:r></w:del></w:p>",
    footer=f"<w:p>{run('Page ')}{field('PAGE', '1')}</w:p>",
    footnotes=f'<w:footnote w:id="1"><w:p><w:r><w:footnoteRef/></w:r>{run(" A note.")}</w:p></w:footnote>',
    comments=f"<w:comment><w:p>{run('A remark')}</w:p></w:comment>",
)


class TestDocx(FormatConformance):
    name = "docx"
    samples = (REPORT,)
    damaged = (b"", REPORT[:500], docx("<w:p>"), b"\xd0\xcf\x11\xe0")


def leaves(data, part="document"):
    """Each element that holds no others, after the link that it is in and its run's style, and with its text."""
    root = etree.XML(unpacked(data)[f"word/{part}.xml"])
    found = []
    for leaf in root.xpath("//*[not(*)][not(ancestor::w:rPr | ancestor::w:pPr)]", namespaces={"w": W}):
        around = leaf.xpath("ancestor::w:hyperlink | ../w:rPr/*", namespaces={"w": W})
        found.append(" ".join(etree.QName(each).localname for each in (*around, leaf)) + f":{leaf.text or ''}")
    return found


def test_tables_boxes_links_footers_and_notes_are_passages_whatever_their_runs():
    wanted = ["Click on Save or see the guide", "Boxed", f"Name{STOP}Age", "Visit our site", f"Page {WORD}", "A note."]
    assert texts("a.docx", REPORT) == wanted


def test_formatting_links_and_notes_follow_their_words():
    answer = saying("Im <m2>Handbuch</m2> steht &lt;mehr>, sonst <m0>Speichern</m0><m1> </m1>klicken")
    assert leaves(translated("a.docx", docx(SENTENCE), answer)) == [
        "bookmarkStart:",
        "t:Im ",
        "hyperlink u t:Handbuch",
        "t: steht <mehr>, sonst ",
        "b t:Speichern",
        "footnoteReference:",
        "t: ",
        "t:klicken",
        "bookmarkEnd:",
    ]


def test_fields_deletions_and_other_parts_are_untouched():
    written = translated("a.docx", REPORT)
    field_ends = ["fldChar:", "instrText: HYPERLINK x ", "fldChar:", "t:OUR SITE", "fldChar:", "delText:gone"]
    assert leaves(written)[-10:] == ["tab:", "t:AGE", "t:BOXED", "t:VISIT ", *field_ends]
    assert leaves(written, "footer") == ["t:PAGE ", "fldChar:", "instrText:PAGE", "fldChar:", "t:1", "fldChar:"]
    assert leaves(written, "footnotes") == ["footnoteRef:", "t: A NOTE."]
    before, after = unpacked(REPORT), unpacked(written)
    assert list(before) == list(after)
    assert [name for name in before if before[name] == after[name]] == [
        "[Content_Types].xml",
        "word/comments.xml",
        "word/media/dot.png",
    ]


def test_an_archive_that_unpacks_past_the_limit_is_refused_before_it_is_unpacked(monkeypatch):
    output = io.BytesIO(REPORT)
    with zipfile.ZipFile(output, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/media/big.png", b"0")
        archive.getinfo("word/media/big.png").file_size = word.MAX_UNPACKED
    monkeypatch.delattr(zipfile.ZipFile, "open")
    with pytest.raises(ZooError, match="unpacks to more than 500 MB"):
        texts("a.docx", output.getvalue())


def test_a_part_that_is_larger_than_it_claims_is_refused():
    output = io.BytesIO(REPORT)
    with zipfile.ZipFile(output, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/media/big.png", bytes(10**6))
        archive.getinfo("word/media/big.png").file_size = 10
    with pytest.raises(ZooError, match="is damaged"):
        texts("a.docx", output.getvalue())


def test_broken_xml_is_refused_with_its_part_and_line():
    with pytest.raises(ZooError, match=r"Line 2 of word/document\.xml in a\.docx .* <w:p> is not closed"):
        texts("a.docx", docx("<w:p>"))

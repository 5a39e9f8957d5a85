"""What Word, PowerPoint, Excel and EPUB have in common."""

import io
import re
import zipfile
from dataclasses import replace

import pytest

from documents import docx, packed, run, texts, translated, unpacked
from zoo import ZooError
from zoo.documents.document import Document

RELATION = '<Relationships><Relationship Id="{}" Type="a/{}" Target="{}"/></Relationships>'


def office(main, kind, text):
    """The least that is a presentation or a workbook, with one slide or sheet."""
    return {
        "_rels/.rels": RELATION.format("m", "officeDocument", "main.xml"),
        "main.xml": main,
        "_rels/main.xml.rels": RELATION.format("s", kind, "/TEXT.xml"),
        "text.xml": text,
    }


FILES = {  # Each one's parts, of which the last has the text.
    "a.docx": {n: xml.decode() for n, xml in unpacked(docx(f"<w:p>{run('Dogs')}</w:p>")).items() if n.endswith("xml")},
    "a.pptx": office(
        '<presentation><sldIdLst><sldId r:id="s"/></sldIdLst></presentation>',
        "slide",
        "<sld><sp><txBody><bodyPr/><p><r><t>Dogs</t></r></p></txBody></sp></sld>",
    ),
    "a.xlsx": office(
        '<workbook><sheet name="A" r:id="s"/></workbook>',
        "worksheet",
        '<x:worksheet><x:sheetData><x:row><x:c t="inlineStr"><x:is><x:t>Dogs</x:t></x:is></x:c></x:row></x:sheetData>'
        "</x:worksheet>",
    ),
    "a.epub": {
        "META-INF/container.xml": '<container><rootfile full-path="a.opf"/></container>',
        "a.opf": '<package><item id="a" href="a.html" media-type="application/xhtml+xml"/><spine/></package>',
        "a.html": "<html><body><p>Dogs</p></body></html>",
    },
}
EACH = pytest.mark.parametrize("name", FILES)


def with_text(name, change):
    *_, (part, text) = FILES[name].items()
    return part, packed(FILES[name] | {part: change(text.rpartition("?>")[2].strip())})


@EACH
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_part_keeps_its_encoding_and_its_line_ends(name, encoding):
    part, data = with_text(name, lambda text: f"{text}\r\n\n".encode(encoding))
    written = unpacked(translated(name, data))[part]
    assert written[:2] == "".encode(encoding)[:2]
    assert ">DOGS<" in written.decode(encoding)
    assert written.decode(encoding).endswith(">\r\n\n")


@EACH
def test_an_entity_is_refused(name):
    with pytest.raises(ZooError, match="entities are not expanded"):
        texts(name, with_text(name, lambda text: '<!DOCTYPE a [<!ENTITY e "x">]>' + text.replace("Dogs", "&e;"))[1])


@EACH
def test_too_much_xml_is_refused_before_it_is_unpacked(name):
    part, data = with_text(name, str)
    with zipfile.ZipFile(output := io.BytesIO(data), "a") as archive:
        archive.writestr("other", "")
        archive.getinfo(part).file_size = 60_000_000
    with pytest.raises(ZooError, match="more than 50 MB of XML"):
        texts(name, output.getvalue())


@EACH
@pytest.mark.parametrize(("flood", "what"), [("<", "tags"), ("\n", "lines"), ("\r", "lines")])
def test_too_many_tags_or_lines_are_refused_before_they_are_parsed(name, flood, what):
    with pytest.raises(ZooError, match=f"more than 2,000,000 {what}"):
        texts(name, with_text(name, lambda text: text + flood * 2_000_001)[1])


@EACH
def test_an_archive_with_a_password_is_refused_as_one(name):
    data = bytearray(packed(FILES[name]))
    data[data.rindex(b"PK\1\2") + 8] |= 1
    with pytest.raises(ZooError, match="has a password"):
        texts(name, bytes(data))


@pytest.mark.parametrize("name", ["a.docx", "a.pptx", "a.xlsx"])
@pytest.mark.parametrize(("stream", "cause"), [("EncryptedPackage", "is encrypted"), ("Workbook", "binary format")])
def test_an_encrypted_file_is_told_from_an_old_one(name, stream, cause):
    with pytest.raises(ZooError, match=cause):
        texts(name, b"\xd0\xcf\x11\xe0" + stream.encode("utf-16-le"))


@EACH
@pytest.mark.parametrize("code", ["SKU-1042", "Q3 2024", "DE89 3704 0044", "USD 40", "TRUE", "XIV.", "ann@example.org"])
def test_a_text_of_nothing_but_codes_stays(name, code):
    assert texts(name, with_text(name, lambda text: text.replace("Dogs", code))[1]) == []


@pytest.mark.parametrize("words", ["1.Aims", "Fig.2", "TOP", "YES", "iPod", "Part XIV", "I do", "Q3 sales", "1.서론"])
def test_a_short_text_is_not_taken_for_a_code(words):
    assert texts("a.xlsx", with_text("a.xlsx", lambda text: text.replace("Dogs", words))[1]) == [words]


@pytest.mark.parametrize(
    ("usual", "name"), [("a.docx", "a.dotx"), ("a.pptx", "a.ppsx"), ("a.pptx", "A.POTM"), ("a.xlsx", "a.xlsm")]
)
def test_templates_shows_and_files_with_macros_are_read_and_keep_their_ending(usual, name):
    document = Document.of(name, packed(FILES[usual]))
    assert [passage.text for _, passage in replace(document, output=f"de/{name.lower()}").passages()] == ["Dogs"]
    with pytest.raises(ZooError, match=f"would not open {usual}"):
        replace(document, output=usual).passages()


def test_words_pictures_descriptions_and_links_tips_are_translated():
    picture = '<w:r><w:drawing><docPr name="Picture 1" descr="A dog"/></w:drawing></w:r>'
    source = docx(f'<w:p>{picture}<w:hyperlink w:tooltip="Go there">{run("Dogs")}</w:hyperlink></w:p>')
    written = unpacked(translated("a.docx", source))["word/document.xml"].decode()
    assert re.findall('(?:name|descr|tooltip)="(.*?)"', written) == ["Picture 1", "A DOG", "GO THERE"]

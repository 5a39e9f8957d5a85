import io
import shutil
import subprocess
import zipfile

import pytest
from lxml import etree

from documents import edited, packed, places, texts, translated, unpacked, worded, writing
from zoo import ZooError
from zoo.testing import FormatConformance

OPF, NCX, CHAPTER, STYLE = "book/book.opf", "book/toc.ncx", "book/text/첫 장.xhtml", "book/style.css"
LINK = "text/%EC%B2%AB%20%EC%9E%A5.xhtml"


def page(title, body, language):
    spaces = 'xmlns="http://www.w3.org/1999/xhtml" xmlns:epub="http://www.idpf.org/2007/ops"'
    return f'<html {spaces} xml:lang="{language}"><head><title>{title}</title></head>\n<body>{body}</body></html>'


def epub(body, language="en", spine="", style="p { margin: 0 }", **others):
    items = f"""<item id="nav" href="nav.xhtml" media-type="application/xhtml+xml" properties="nav"/>
        <item id="ncx" href="toc.ncx" media-type="application/x-dtbncx+xml"/>
        <item id="css" href="style.css" media-type="text/css"/>
        <item id="one" href="{LINK}" media-type="application/xhtml+xml"/>"""
    parts = {
        "META-INF/container.xml": '<container version="1.0" xmlns="urn:oasis:names:tc:opendocument:xmlns:container">'
        f'<rootfiles><rootfile full-path="{OPF}" media-type="application/oebps-package+xml"/></rootfiles></container>',
        "mimetype": "application/epub+zip",
        OPF: f"""<package xmlns="http://www.idpf.org/2007/opf" version="3.0" unique-identifier="id"
            xml:lang="{language}"><metadata xmlns:dc="http://purl.org/dc/elements/1.1/">
            <dc:identifier id="id">urn:x:dogs</dc:identifier>
            <dc:title id="t">The dogs</dc:title><meta refines="#t" property="file-as">Dogs, The</meta>
            <dc:creator>An author</dc:creator><dc:language>{language}</dc:language>
            <dc:description>&lt;p>A good book&lt;/p></dc:description>
            <meta property="dcterms:modified">2020-01-01T00:00:00Z</meta></metadata>
            <manifest>{items}</manifest><spine toc="ncx"{spine}><itemref idref="one"/></spine></package>""",
        NCX: f"""<ncx xmlns="http://www.daisy.org/z3986/2005/ncx/" version="2005-1" xml:lang="{language}">
            <head><meta name="dtb:uid" content="urn:x:dogs"/></head><docTitle><text>The dogs</text></docTitle>
            <navMap><navPoint id="n"><navLabel><text>A walk</text></navLabel>
            <content src="{LINK}"/></navPoint></navMap></ncx>""",
        "book/nav.xhtml": page(
            "Contents", f'<nav epub:type="toc"><ol><li><a href="{LINK}">A walk</a></li></ol></nav>', language
        ),
        CHAPTER: page("A walk", body, language),
        STYLE: style,
    }
    return packed(parts | {f"META-INF/{name}.xml": xml for name, xml in others.items()})


BODY = '<p>The <em id="e">old</em> dog <a id="a"/>sleeps<span epub:type="pagebreak" id="p" title="iv"/>.<br/></p>'
BOOK = epub(BODY)


def select(data, path, part=OPF):
    root = etree.XML(unpacked(data)[part])
    return root.xpath(path, namespaces={"dc": "http://purl.org/dc/elements/1.1/"})


def encrypted(algorithm):
    return epub(BODY, encryption=f'<encryption><e:EncryptionMethod xmlns:e="e" Algorithm="{algorithm}"/></encryption>')


class TestEpub(FormatConformance):
    name = "epub"
    samples = (BOOK,)
    damaged = (b"", BOOK[:500], packed({"mimetype": "application/epub+zip"}), edited(BOOK, OPF, "</spine>", ""))


def test_the_pages_the_title_and_both_tables_of_contents_are_translated():
    wanted = ["A walk", "The old dog sleeps.", "Contents", "A walk", "The dogs", "A good book", "The dogs", "A walk"]
    assert texts("a.epub", BOOK) == wanted
    assert places("a.epub", BOOK)[1::3] == [f"line 2 of {CHAPTER}", "title", "table of contents"]
    written = translated("a.epub", BOOK)
    assert texts("a.epub", written) == [text.upper() for text in wanted]
    assert select(written, "//dc:*/text()") == ["urn:x:dogs", "THE DOGS", "An author", "de", "<p>A GOOD BOOK</p>"]
    assert select(written, "//*[@property='file-as']/text()") == ["THE DOGS"]
    assert [select(written, "//@xml:lang", part) for part in (OPF, NCX, CHAPTER)] == [["de"]] * 3
    assert select(written, "//@id | //@title", CHAPTER) == ["e", "a", "p", "iv"]


def test_the_mimetype_comes_first_and_is_not_compressed():
    assert translated("a.epub", BOOK)[30:58] == b"mimetypeapplication/epub+zip"


def test_names_are_utf8_also_where_the_archive_does_not_say_so():
    archive = bytearray(BOOK)
    entry = BOOK.rindex(b"PK\1\2", 0, BOOK.rindex(CHAPTER.encode()))
    archive[entry + 9] = archive[zipfile.ZipFile(io.BytesIO(BOOK)).getinfo(CHAPTER).header_offset + 7] = 0
    assert b"SLEEPS" in unpacked(translated("a.epub", bytes(archive)))[CHAPTER]


def test_obfuscated_fonts_are_no_obstacle_but_drm_is():
    assert texts("a.epub", encrypted("http://www.idpf.org/2008/embedding")) == texts("a.epub", BOOK)
    with pytest.raises(ZooError, match=r"a\.epub is locked with DRM"):
        texts("a.epub", encrypted("http://www.w3.org/2001/04/xmlenc#aes128-cbc"))


@pytest.mark.parametrize(
    ("language", "order", "mode"), [("ko", "ltr", "horizontal-tb"), ("zh-Hant", "rtl", "vertical-rl")]
)
def test_a_vertical_book_loses_its_ruby_and_stays_vertical_only_in_a_language_that_can_be(language, order, mode):
    body = '<p><ruby id="r">犬<rp>(</rp><rt>いぬ</rt><rp>)</rp></ruby>が寝る</p>'
    source = epub(body, "ja", ' page-progression-direction="rtl"', "html { -epub-writing-mode: vertical-rl }")
    assert texts("a.epub", source)[1] == "犬が寝る"
    written = translated("a.epub", source, lambda passage: writing(f"{passage.text}!")(passage), language)
    assert unpacked(written)[CHAPTER].decode().endswith('<p><span id="r"></span>犬が寝る!</p></body></html>')
    assert select(written, "//@page-progression-direction") == [order]
    assert unpacked(written)[STYLE].decode() == f"html {{ -epub-writing-mode: {mode} }}"


def test_a_right_to_left_target_turns_the_pages():
    written = translated("a.epub", BOOK, language="ar")
    assert select(written, "//@page-progression-direction") == select(written, "/*/@dir", CHAPTER) == ["rtl"]


def test_a_fixed_layout_is_warned_of():
    fixed = edited(BOOK, OPF, "</metadata>", '<meta property="rendition:layout">pre-paginated</meta></metadata>')
    translated("a.epub", fixed, warnings=(warnings := []))
    assert worded(warnings) == ["layout: The pages have a fixed size, so longer text may not fit."]


@pytest.mark.peers
@pytest.mark.skipif(not shutil.which("epubcheck"), reason="epubcheck is not installed")
def test_epubcheck_accepts_the_translation(tmp_path):
    (path := tmp_path / "a.epub").write_bytes(translated("a.epub", BOOK, language="ar"))
    checked = subprocess.run(["java", "-jar", shutil.which("epubcheck"), path], capture_output=True, text=True)
    assert checked.returncode == 0, checked.stderr


def test_the_authors_name_and_a_pages_number_stay_in_the_text():
    body = '<p>AN\n AUTHOR</p><p>Go<span role="doc-pagebreak" aria-label="iv"/> on</p>'
    assert texts("a.epub", epub(body))[1:3] == ["Go on", "Contents"]


def test_a_page_that_is_a_drawing_is_warned_of():
    source = edited(
        epub("<text>Words</text>"), OPF, f'{LINK}" media-type="application/xhtml', f'{LINK}" media-type="image/svg'
    )
    translated("a.epub", source, warnings=(warnings := []))
    assert worded(warnings) == [f"{CHAPTER}: The page is a drawing, whose text is not translated."]

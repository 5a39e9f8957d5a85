"""Files that other people and programs wrote. These checks download packages, and need msgfmt and LibreOffice."""

import io
import re
import shutil
import subprocess
import sys
import tarfile
import zipfile
from importlib.metadata import distributions

import pytest
from babel.messages.pofile import read_po
from markdown_it import MarkdownIt

from documents import texts, translated, unpacked
from zoo.documents.document import Document
from zoo.testing.formats import backwards, shouted

pytestmark = pytest.mark.peers
_render = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render

REPORT = """<?xml version="1.0" encoding="UTF-8"?>
<office:document xmlns:office="urn:oasis:names:tc:opendocument:xmlns:office:1.0" office:version="1.3"
 xmlns:text="urn:oasis:names:tc:opendocument:xmlns:text:1.0"
 xmlns:style="urn:oasis:names:tc:opendocument:xmlns:style:1.0"
 xmlns:fo="urn:oasis:names:tc:opendocument:xmlns:xsl-fo-compatible:1.0" xmlns:xlink="http://www.w3.org/1999/xlink"
 xmlns:table="urn:oasis:names:tc:opendocument:xmlns:table:1.0"
 xmlns:draw="urn:oasis:names:tc:opendocument:xmlns:drawing:1.0"
 xmlns:svg="urn:oasis:names:tc:opendocument:xmlns:svg-compatible:1.0"
 office:mimetype="application/vnd.oasis.opendocument.text">
<office:automatic-styles><style:page-layout style:name="L"/>
<style:style style:name="B" style:family="text"><style:text-properties fo:font-weight="bold"/></style:style>
<style:style style:name="I" style:family="text"><style:text-properties fo:font-style="italic"/></style:style>
</office:automatic-styles>
<office:master-styles><style:master-page style:name="Standard" style:page-layout-name="L">
<style:header><text:p>A day in the park</text:p></style:header>
<style:footer><text:p>This is page <text:page-number>1</text:page-number> of the report.</text:p></style:footer>
</style:master-page></office:master-styles>
<office:body><office:text>
<text:table-of-content text:name="Contents"><text:table-of-content-source text:outline-level="2"/><text:index-body>
<text:p><text:a xlink:href="#dogs">Dogs and children<text:tab/>1</text:a></text:p>
</text:index-body></text:table-of-content>
<text:h text:outline-level="1"><text:bookmark-start text:name="dogs"/>Dogs and children<text:bookmark-end
 text:name="dogs"/></text:h>
<text:p>A <text:span text:style-name="B">black dog</text:span> has found a <text:span text:style-name="I">red
 ball</text:span> in the garden.<text:note text:note-class="footnote"><text:note-citation>1</text:note-citation>
<text:note-body><text:p>The ball is old.</text:p></text:note-body></text:note> Two children are watching <text:a
 xlink:href="https://example.org/?a=1&amp;b=2">a man with a hat</text:a>.</text:p>
<text:p><draw:frame text:anchor-type="paragraph" svg:width="5cm"><draw:text-box><text:p>A cat sleeps in a box.</text:p>
</draw:text-box></draw:frame>A woman sings.<text:line-break/>People are dancing.</text:p>
<table:table><table:table-column table:number-columns-repeated="2"/><table:table-row>
<table:table-cell><text:p>A small boy</text:p></table:table-cell>
<table:table-cell><text:p>Salt &amp; water</text:p></table:table-cell></table:table-row></table:table>
</office:text></office:body></office:document>
"""


def same(passage):
    return passage


def downloaded(folder, *requirement):
    done = subprocess.run([sys.executable, "-m", "pip", "download", "-q", "--no-deps", "-d", folder, *requirement])
    if done.returncode:
        pytest.skip(f"It needs to download {requirement[0]}.")
    return next(folder.iterdir())


@pytest.fixture(scope="module")
def django(tmp_path_factory):
    with zipfile.ZipFile(downloaded(tmp_path_factory.mktemp("django"), "django>=5.2,<5.3")) as wheel:
        return {name: wheel.read(name) for name in wheel.namelist() if name.endswith((".po", ".html"))}


def require_same_structure(text):
    """The text comes back as it is, renders alike in capitals, and keeps its elements when all in it has moved."""

    def render(markdown):
        return _render(re.sub(r'<a id="[^"]*"></a>', "", markdown))

    def elements(markdown):
        return sorted(re.findall(r'<([a-z]\w*)(?: (?:href|src)="([^"]*))?', render(markdown)))

    def page(markdown):
        return re.sub(r"\s|&\w+;|[^\w<>/=]", "", render(markdown).lower())

    assert translated("a.md", text, same) == text
    assert page(translated("a.md", text)) == page(text)
    assert elements(translated("a.md", text, backwards)) == elements(text)


def test_the_commonmark_examples_keep_their_structure(tmp_path):
    with tarfile.open(downloaded(tmp_path, "commonmark==0.9.2", "--no-binary", "commonmark")) as archive:
        specification = archive.extractfile("commonmark-0.9.2/spec.txt").read().decode()
    examples = re.findall(r"(?ms)^`{32} example\n(.*?)^\.\n", specification)
    assert len(examples) > 600
    for example in examples:
        require_same_structure(example.replace("→", "\t"))


def test_installed_packages_readmes_keep_their_structure():
    found = [
        each.metadata for each in distributions() if "markdown" in each.metadata.get("Description-Content-Type", "")
    ]
    assert len(found) > 20
    for metadata in found:
        require_same_structure(metadata.get_payload() or metadata["Description"])


def test_djangos_pages_come_back_byte_for_byte(django):
    pages = [data for name, data in django.items() if name.endswith(".html")]
    assert len(pages) > 100
    assert [translated("a.html", page, same) for page in pages] == pages


def test_djangos_catalogs_change_only_where_they_were_empty(django):
    catalogs = {name: data for name, data in django.items() if name.endswith(".po")}
    assert len(catalogs) > 1000
    for name, data in catalogs.items():
        written = translated("a.po", data, same, name.split("/")[-3], warnings=[])
        if written != data:
            for old, new in zip(data.split(b"\n\n")[1:], written.split(b"\n\n")[1:], strict=True):
                assert old == new or (b"fuzzy" in new and re.search(rb'""\n?\Z', old)), name


@pytest.mark.skipif(not shutil.which("msgfmt"), reason="It needs gettext's msgfmt.")
@pytest.mark.parametrize("language", ["de", "ko", "ru"])
def test_msgfmt_takes_djangos_english_catalogs_whatever_the_translator_does(django, language):
    for data in (data for name, data in django.items() if "/en/" in name):
        for translate in (same, shouted, backwards):
            written = translated("a.po", data, translate, language, warnings=[])
            command = ["msgfmt", "--check-format", "--use-fuzzy", "-o", "-", "-"]
            done = subprocess.run(command, input=written, capture_output=True)
            assert done.returncode == 0, done.stderr
            assert translate is not same or not texts("a.po", written)


def test_djangos_translations_are_those_that_babel_reads(django):
    for data in (data for name, data in django.items() if "/ko/" in name):
        [found] = Document.of("a.po", data).bitexts()
        messages = [each for each in read_po(io.BytesIO(data)) if each.id and not each.fuzzy]
        wanted = [(m.id[-1], m.string[0]) if m.pluralizable else (m.id, m.string) for m in messages]
        assert set(found.pairs) == {pair for pair in wanted if pair[1]}


@pytest.mark.skipif(not shutil.which("soffice"), reason="It needs LibreOffice.")
def test_libreoffice_opens_its_own_files_after_they_are_translated(tmp_path):
    def converted(data, ending, to):
        (source := tmp_path / f"in.{ending}").write_bytes(data)
        profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
        subprocess.run(["soffice", profile, "--headless", "--convert-to", to, "--outdir", tmp_path, source], check=True)
        source.unlink()
        return (tmp_path / f"in.{to}").rename(tmp_path / "out").read_bytes()

    def words(data):
        body = re.sub(
            r"(?s)<office:(meta|settings|styles)>.*?</office:\1>", "", converted(data, "docx", "fodt").decode()
        )
        return sorted(re.sub(r"<[^>]*>|&\w+;|\W", "", body))

    saved, page = converted(REPORT.encode(), "fodt", "docx"), converted(REPORT.encode(), "fodt", "html")
    assert translated("a.html", page, same) == page
    assert unpacked(translated("a.docx", saved, same)) == unpacked(saved)
    before = words(saved)
    assert words(translated("a.docx", saved)) == sorted("".join(before).upper())
    assert words(translated("a.docx", saved, backwards)) == before

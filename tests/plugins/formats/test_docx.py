import io
import zipfile

import pytest
from lxml import etree

from documents import W, docx, field, packed, run, saying, texts, translated, unpacked, writing
from zoo import ZooError
from zoo.documents import STOP, WORD
from zoo.testing import FormatConformance
from zoo_plugins.formats import package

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
        around = leaf.xpath("ancestor::w:hyperlink | ../w:rPr/*[not(self::w:lang)]", namespaces={"w": W})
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
        archive.getinfo("word/media/big.png").file_size = package.MAX_UNPACKED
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


def select(data, path, part="document"):
    return etree.XML(unpacked(data)[f"word/{part}.xml"]).xpath(path, namespaces={"w": W})


def names(elements):
    return [etree.QName(element).localname for element in elements]


def test_a_drop_cap_is_translated_with_its_word_and_gets_the_new_first_letter():
    cap = f'<w:p><w:pPr><w:framePr w:dropCap="drop" w:lines="3"/></w:pPr>{run("T", BOLD)}</w:p>'
    source = docx(f"{cap}<w:p>{run('he dog sleeps.')}</w:p>")
    assert texts("a.docx", source) == ["The dog sleeps."]
    assert leaves(translated("a.docx", source, writing("„Der Hund“"))) == ["b t:„D", "t:er Hund“"]


def test_a_large_first_letter_stays_one_letter():
    source = docx(f"<w:p>{run('T', BOLD)}{run('he dog')}</w:p>")
    assert leaves(translated("a.docx", source, saying("<m0>Der</m0> Hund"))) == ["b t:D", "t:er Hund"]


@pytest.mark.parametrize("hyphen", ["<w:r><w:softHyphen/></w:r>", run("\xad", BOLD)])
def test_a_soft_hyphen_does_not_split_its_word(hyphen):
    assert texts("a.docx", docx(f"<w:p>{run('gar')}{hyphen}{run('den')}</w:p>")) == ["garden"]


@pytest.mark.parametrize("hyphen", ["<w:r><w:noBreakHyphen/></w:r>", run("\u2011")])
def test_a_non_breaking_hyphen_is_read_as_a_hyphen_and_still_does_not_break(hyphen):
    source = docx(f"<w:p>{run('an e')}{hyphen}{run('mail')}</w:p>")
    assert texts("a.docx", source) == ["an e-mail"]
    assert leaves(translated("a.docx", source, writing("eine E-Mail"))) == ["t:eine E", "noBreakHyphen:", "t:Mail"]


def test_only_translated_controls_lose_their_tie_to_stored_data():
    def control(name, content):
        properties = f'<w:sdtPr><w:dataBinding w:xpath="{name}"/><w:text/></w:sdtPr>'
        return f"<w:sdt>{properties}<w:sdtContent>{content}</w:sdtContent></w:sdt>"

    body = control("block", f"<w:p>{run('A title')}</w:p>") + control("number", f"<w:p>{run('12')}</w:p>")
    body += f"<w:p>{control('inline', run('A subject'))}{control('year', run('2020'))}</w:p>"
    written = translated("a.docx", docx(body))
    assert select(written, "//w:t/text()") == ["A TITLE", "12", "A SUBJECT", "2020"]
    assert select(written, "//w:dataBinding/@w:xpath") == ["number", "year"]


def test_a_cross_reference_shows_the_translation_of_what_it_repeats():
    simple = f'<w:fldSimple w:instr=" TITLE ">{run("A report")}</w:fldSimple>'
    number = field(r"REF _Ref1 \r \h", "2.a")
    body = f"<w:p>{run('See ')}{field(' REF _Ref1 ', 'The dog')}{number}</w:p><w:p>{simple}</w:p>"
    assert texts("a.docx", docx(body)) == ["The dog", f"See {WORD}{WORD}", "A report"]
    written = translated("a.docx", docx(body))
    assert select(written, "//w:t/text()") == ["SEE ", "THE DOG", "2.a", "A REPORT"]
    assert select(written, "//*[@w:fldLock='1']/@w:instr") == [" TITLE "]


@pytest.mark.parametrize(
    ("language", "attribute", "tag"),
    [("de", "val", "de-DE"), ("pt-PT", "val", "pt-PT"), ("ko", "eastAsia", "ko-KR"), ("he", "bidi", "he-IL")],
)
def test_translated_text_and_the_styles_are_proofed_in_the_target_language(language, attribute, tag):
    styles = '<w:docDefaults><w:rPrDefault><w:rPr><w:lang w:val="en-US"/></w:rPr></w:rPrDefault></w:docDefaults>'
    written = translated("a.docx", docx(SENTENCE, styles=styles), language=language)
    assert select(written, f"//w:r[w:t]/w:rPr/w:lang/@w:{attribute}") == [tag] * len(select(written, "//w:t"))
    assert select(written, f"//w:lang/@w:{attribute}", "styles") == [tag]


def test_a_right_to_left_target_gets_its_direction_in_the_schemas_order_and_loses_it_on_the_way_back():
    paragraph = f'<w:p><w:pPr><w:keepNext/><w:jc w:val="center"/></w:pPr>{run("Open Word", BOLD)}</w:p>'
    table = f"<w:tbl><w:tblPr/><w:tr><w:tc><w:p>{run('Name')}</w:p></w:tc></w:tr></w:tbl>"
    source = docx(f"{paragraph}{table}<w:sectPr><w:pgSz/><w:docGrid/></w:sectPr>")
    written = translated("a.docx", source, writing("افتح MS Word."), "ar")
    assert names(select(written, "//w:pPr/*")) == ["keepNext", "bidi", "jc", "bidi"]
    assert names(select(written, "//w:tblPr/* | //w:sectPr/*")) == ["bidiVisual", "pgSz", "bidi", "docGrid"]
    assert names(select(written, "(//w:rPr)[1]/*")) == ["b", "bCs", "rtl", "lang"]
    assert select(written, "//w:body/w:p/w:r[not(w:rPr/w:rtl)]/w:t/text()") == ["MS Word"]
    back = translated("a.docx", written, writing("Open Word"), "en")
    assert not select(back, "//w:bidi | //w:bidiVisual | //w:rtl")


@pytest.mark.parametrize(
    ("body", "cause"),
    [(f"<w:p>{run('word ' * 30_000)}</w:p>", "100,000 characters"), ("<w:p/>" * 50_000, "50,000 paragraphs")],
    ids=["characters", "paragraphs"],
)
def test_too_much_is_refused_before_the_xml_is_parsed(body, cause):
    with pytest.raises(ZooError, match=f"more than {cause}"):
        texts("a.docx", docx(body + "<w:p>"))


def test_a_drop_down_lists_items_are_translated_and_keep_their_values():
    items = '<w:listItem w:displayText="Red wine" w:value="1"/><w:listItem w:value="Water"/>'
    control = f"<w:sdtPr><w:dropDownList>{items}</w:dropDownList></w:sdtPr><w:sdtContent>{run('Water')}</w:sdtContent>"
    source = docx(f"<w:p>{run('I drink ')}<w:sdt>{control}</w:sdt></w:p>")
    assert texts("a.docx", source) == ["Red wine", "Water", "Water", f"I drink {WORD}"]
    written = translated("a.docx", source)
    assert select(written, "//w:listItem/@*") == ["RED WINE", "1", "Water", "WATER"]
    assert select(written, "//w:t/text()") == ["I DRINK ", "WATER"]


def test_a_chart_is_translated():
    link = '<Relationships><Relationship Id="c" Type="a/chart" Target="chart.xml"/></Relationships>'
    parts = {"word/_rels/document.xml.rels": link, "word/chart.xml": "<chart><tx><v>Sales</v></tx></chart>"}
    source = packed(unpacked(docx('<w:p><w:r><w:drawing><c:chart r:id="c"/></w:drawing></w:r></w:p>')) | parts)
    assert unpacked(translated("a.docx", source))["word/chart.xml"] == b"<chart><tx><v>SALES</v></tx></chart>"

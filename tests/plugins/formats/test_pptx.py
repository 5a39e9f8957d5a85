import io

import openpyxl
import pytest
from lxml import etree
from pptx import Presentation
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from pptx.enum.text import MSO_AUTO_SIZE, PP_ALIGN
from pptx.util import Inches, Pt

from documents import (
    converted,
    edited,
    looking_up,
    packed,
    places,
    saying,
    texts,
    translated,
    unpacked,
    worded,
    writing,
)
from zoo import ZooError
from zoo.documents import STOP, WORD
from zoo.testing import FormatConformance

A = "http://schemas.openxmlformats.org/drawingml/2006/main"
R = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
SLIDE, RELATIONS = "ppt/slides/slide1.xml", "ppt/slides/_rels/slide1.xml.rels"
BOX = Inches(1), Inches(1), Inches(3), Inches(1)


def deck(*builders):
    """A presentation with a slide for each function, which fills it. Each has the layout "Title and Content"."""
    presentation = Presentation()
    for layout in [layout for layout in presentation.slide_layouts if layout.name != "Title and Content"]:
        presentation.slide_layouts.remove(layout)
    for build in builders:
        build(presentation.slides.add_slide(presentation.slide_layouts[0]))
    presentation.save(output := io.BytesIO())
    return output.getvalue()


def slides(data):
    return list(Presentation(io.BytesIO(data)).slides)


def prose(slide):
    slide.shapes.title.text = "Our dogs"
    paragraph = slide.placeholders[1].text_frame.paragraphs[0]
    runs = [paragraph.add_run() for _ in range(5)]
    for run, text in zip(runs, ("Cli", "ck ", "Save", " or ", "read the whole of the guide"), strict=True):
        run.text = text
    runs[1].font._element.set("err", "1")
    runs[2].font.bold, runs[4].hyperlink.address = True, "https://example.org"
    slide.notes_slide.notes_text_frame.text = "Speak slowly."


def objects(slide):
    slide.shapes.add_group_shape().shapes.add_textbox(*BOX).text = "In a group"
    slide.shapes.add_table(1, 1, *BOX).table.cell(0, 0).text = "In a cell"
    data = CategoryChartData()
    data.categories = ["Spring", "Summer"]
    data.add_series("Sales", (3, 4))
    frame = slide.shapes.add_chart(XL_CHART_TYPE.COLUMN_CLUSTERED, Inches(4), Inches(3), Inches(4), Inches(3), data)
    frame.chart.chart_title.text_frame.text = "By season"
    frame._element.nvGraphicFramePr.cNvPr.set("descr", "Two bars")


DECK = deck(prose, objects)
ONE = deck(lambda slide: setattr(slide.shapes.title, "text", "Dogs"))


def titled(xml):
    """A presentation whose one paragraph has this content."""
    return edited(ONE, SLIDE, "<a:r><a:t>Dogs</a:t></a:r>", xml)


def select(data, path, part=SLIDE):
    return etree.XML(unpacked(data)[part]).xpath(path, namespaces={"a": A})


class TestPptx(FormatConformance):
    name = "pptx"
    samples = (DECK,)
    damaged = (b"", DECK[:500], titled("<a:r>"), packed({"word/document.xml": "<a/>"}))


def test_notes_groups_tables_and_charts_are_passages_and_the_layouts_prompts_are_not():
    first = ["Our dogs", "Click Save or read the whole of the guide", "Speak slowly."]
    second = ["In a group", "In a cell", "Two bars", "By season", "Sales", "Spring", "Summer"]
    assert texts("a.pptx", DECK) == first + second
    assert texts("a.pptx", translated("a.pptx", DECK)) == [text.upper() for text in first + second]
    assert places("a.pptx", DECK) == ["slide 1", "slide 1", "notes of slide 1", *["slide 2"] * 7]


def test_slides_are_numbered_as_they_are_shown():
    presentation = Presentation(io.BytesIO(DECK))
    presentation.slides._sldIdLst.append(presentation.slides._sldIdLst[0])
    presentation.save(output := io.BytesIO())
    assert (texts("a.pptx", output.getvalue())[0], places("a.pptx", output.getvalue())[0]) == ("In a group", "slide 1")


def test_only_the_parts_with_text_change():
    before, after = unpacked(DECK), unpacked(translated("a.pptx", DECK))
    assert list(before) == list(after)
    folders = sorted(name.split("/")[1] for name in before if before[name] != after[name])
    assert folders == ["charts", "embeddings", "notesSlides", "slides", "slides"]


def test_formatting_and_links_follow_their_words():
    answer = saying("Im <m1>Handbuch</m1> steht &lt;mehr>, sonst <m0>Speichern</m0>")
    written = translated("a.pptx", deck(prose), lambda passage: answer(passage) if passage.marks else passage)
    runs = slides(written)[0].placeholders[1].text_frame.paragraphs[0].runs
    assert [(run.text, run.font.bold, run.hyperlink.address) for run in runs] == [
        ("Im ", None, None),
        ("Handbuch", None, "https://example.org"),
        (" steht <mehr>, sonst ", None, None),
        ("Speichern", True, None),
    ]
    assert {run.font._element.get("lang") for run in runs} == {"de-DE"}


def test_a_charts_labels_and_its_workbook_agree():
    chart = slides(translated("a.pptx", DECK))[1].shapes[-1].chart
    assert (list(chart.plots[0].categories), chart.series[0].name) == (["SPRING", "SUMMER"], "SALES")
    sheet = openpyxl.load_workbook(io.BytesIO(chart.part.chart_workbook.xlsx_part.blob)).active
    assert list(sheet.values) == [(None, "SALES"), ("SPRING", 3), ("SUMMER", 4)]


def test_a_chart_with_linked_data_is_translated_with_a_warning():
    relations = next(name for name in unpacked(DECK) if name.startswith("ppt/charts/_rels"))
    linked = edited(DECK, relations, '/package" ', '/oleObject" TargetMode="External" ')
    chart = slides(translated("a.pptx", linked, warnings=(warnings := [])))[1].shapes[-1].chart
    assert list(chart.plots[0].categories) == ["SPRING", "SUMMER"]
    assert [warning[:27] for warning in worded(warnings)] == ["slide 2: A chart's data are"]


def test_smartart_is_asked_for_once_and_written_twice():
    def part(root, body, size):
        paragraph = f'<a:p><a:r><a:rPr sz="{size}"/><a:t>First step</a:t></a:r></a:p>'
        return f'<{root} xmlns:a="{A}"><sp><{body}><a:bodyPr/>{paragraph}</{body}></sp></{root}>'

    links = f'<Relationship Id="d" Type="{R}/diagramData" Target="../diagrams/data1.xml"/>'
    links += '<Relationship Id="e" Type="a/diagramDrawing" Target="../diagrams/drawing1.xml"/></Relationships>'
    source = edited(
        edited(ONE, RELATIONS, "</Relationships>", links), SLIDE, "</p:spTree>", '<relIds r:dm="d"/></p:spTree>'
    )
    parts = {
        "ppt/diagrams/data1.xml": part("dataModel", "t", 900),
        "ppt/diagrams/drawing1.xml": part("drawing", "txBody", 2000),
    }
    source = packed(unpacked(source) | parts)
    assert texts("a.pptx", source) == ["Dogs", "First step"]
    written = translated("a.pptx", source)
    assert [select(written, "//a:t/text() | //@sz", name) for name in parts] == [
        ["900", "FIRST STEP"],
        ["2000", "FIRST STEP"],
    ]


def test_fields_and_breaks_stay_and_the_paragraphs_end_is_last():
    field = '<a:fld id="{1}" type="slidenum"><a:t>7</a:t></a:fld>'
    source = titled(f'<a:r><a:t>Slide </a:t></a:r>{field}<a:br/><a:r><a:t>Dogs</a:t></a:r><a:endParaRPr lang="en-US"/>')
    assert texts("a.pptx", source) == [f"Slide {WORD}{STOP}Dogs"]
    written = translated("a.pptx", source, saying("<s0/>. Folie<s1/>Hunde"))
    assert [etree.QName(child).localname for child in select(written, "(//a:p)[1]/*")] == [
        "fld",
        "r",
        "br",
        "r",
        "endParaRPr",
    ]
    assert slides(written)[0].shapes.title.text == "7. Folie\vHunde"


def test_text_that_a_layout_puts_on_its_slides_is_translated():
    layout = next(name for name in unpacked(ONE) if name.startswith("ppt/slideLayouts/slide"))
    shape = "<p:sp><p:txBody><a:bodyPr/><a:p><a:r><a:t>Confidential</a:t></a:r></a:p></p:txBody></p:sp></p:spTree>"
    source = edited(ONE, layout, "</p:spTree>", shape)
    assert places("a.pptx", source) == ["slide 1", "layout 'Title and Content'"]
    assert select(translated("a.pptx", source), "//a:t/text()", layout)[-1] == "CONFIDENTIAL"


def test_a_right_to_left_target_mirrors_what_is_not_centred_and_the_way_back_undoes_it():
    def sides(data):
        first, second = slides(data)
        paragraphs = [shape.text_frame.paragraphs[0] for shape in first.placeholders]
        table = next(shape.table for shape in second.shapes if getattr(shape, "has_table", False))
        return [(p._p.pPr.get("rtl"), p.alignment) for p in paragraphs], table._tbl.tblPr.get("rtl")

    written = translated("a.pptx", DECK, language="ar")
    assert sides(written) == ([("1", None), ("1", PP_ALIGN.RIGHT)], "1")
    back = translated("a.pptx", written, lambda passage: writing(passage.text.lower())(passage), "en")
    assert sides(back) == ([("0", None), ("0", PP_ALIGN.LEFT)], "0")


@pytest.mark.parametrize(
    ("autofit", "words", "shrinks", "warns"),
    [
        (MSO_AUTO_SIZE.NONE, 3, False, False),
        (MSO_AUTO_SIZE.NONE, 25, False, True),
        (MSO_AUTO_SIZE.SHAPE_TO_FIT_TEXT, 25, False, True),
        (MSO_AUTO_SIZE.TEXT_TO_FIT_SHAPE, 3, False, False),
        (MSO_AUTO_SIZE.TEXT_TO_FIT_SHAPE, 25, True, False),
        (MSO_AUTO_SIZE.TEXT_TO_FIT_SHAPE, 500, True, True),
    ],
)
def test_longer_text_shrinks_where_its_box_autofits_and_else_is_warned_of(autofit, words, shrinks, warns):
    def build(slide):
        frame = slide.shapes.add_textbox(*BOX).text_frame
        frame.text, frame.word_wrap, frame.auto_size = "Dogs", True, autofit
        frame.paragraphs[0].runs[0].font.size = Pt(18)

    written = translated("a.pptx", deck(build), writing(" ".join(["Hunde"] * words)), warnings=(warnings := []))
    assert [int(scale) < 100_000 for scale in select(written, "//@fontScale")] == [True] * shrinks
    assert [warning.endswith("may not fit its box.") for warning in worded(warnings)] == [True] * warns


def test_a_placeholder_shrinks_by_the_size_and_the_box_that_it_inherits():
    assert not select(translated("a.pptx", ONE, writing("Unsere Hunde")), "//@fontScale")
    written = translated("a.pptx", ONE, writing("Was wir in diesem Jahr über unsere Hunde und Katzen gelernt haben"))
    assert 50_000 < int(select(written, "//a:bodyPr/a:normAutofit/@fontScale")[0]) < 100_000


def test_a_table_that_grows_past_the_slide_is_warned_of():
    translated("a.pptx", DECK, looking_up({"In a cell": "Zelle " * 200}), warnings=(warnings := []))
    assert worded(warnings) == ["slide 2: The translated table may reach past the bottom of the slide."]


def test_too_long_a_paragraph_is_refused_with_its_slide_before_the_xml_is_parsed():
    with pytest.raises(ZooError, match=r"Slide 1 of a\.pptx .* more than 100,000 characters"):
        texts("a.pptx", titled(f"<a:r><a:t>{'word ' * 30_000}</a:t>"))


@pytest.mark.peers
def test_libreoffice_reads_the_translation(tmp_path):
    shown = converted(translated("a.pptx", DECK), "pptx", "fodp", tmp_path).decode()
    assert all(
        text in shown for text in ("OUR DOGS", "SPEAK SLOWLY.", "IN A GROUP", "IN A CELL", "BY SEASON", "SPRING")
    )


def test_a_links_tip_is_translated():
    source = titled('<a:r><a:rPr><a:hlinkClick tooltip="Go there"/></a:rPr><a:t>Dogs</a:t></a:r>')
    assert select(translated("a.pptx", source), "//a:r//@tooltip | //a:t/text()") == ["GO THERE", "DOGS"]


def test_a_number_in_a_list_gets_the_direction_of_the_other_items():
    source = deck(lambda slide: setattr(slide.placeholders[1], "text", "Dogs\n2024"))
    assert select(translated("a.pptx", source, language="ar"), "//a:pPr/@rtl") == ["1", "1"]


def test_an_object_from_another_program_is_warned_of():
    source = deck(prose, lambda slide: slide.shapes.add_ole_object(io.BytesIO(b"data"), "Other.Program", *BOX))
    translated("a.pptx", source, warnings=(warnings := []))
    assert worded(warnings) == ["slide 2: An object from another program is not translated."]

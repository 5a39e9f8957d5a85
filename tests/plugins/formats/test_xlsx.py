import io

import openpyxl
import pytest
import xlsxwriter
from lxml import etree

from documents import converted, edited, looking_up, packed, places, saying, texts, translated, unpacked, worded
from zoo import ZooError
from zoo.documents import STOP, WORD
from zoo.testing import FormatConformance
from zoo_plugins.formats.xlsx import matching, workbook

SHEET, STRINGS = "xl/worksheets/sheet1.xml", "xl/sharedStrings.xml"
ROWS = [["Fruit", "Kind", "Price"], ["Apple", "Sweet", 3], ["Lemon", "Sour", 4]]
WORDS = ["Fruit", "Kind", "Price", "Apple", "Sweet", "Lemon", "Sour"]


def book(build=lambda file, sheet: None, rows=ROWS, **options):
    """A workbook whose sheet "My data" has these rows, and what `build` adds."""
    with xlsxwriter.Workbook(output := io.BytesIO(), options) as file:
        sheet = file.add_worksheet("My data")
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
        build(file, sheet)
    return output.getvalue()


def opened(data, **options):
    return openpyxl.load_workbook(io.BytesIO(data), **options).active


def select(data, name, part=SHEET):
    return etree.XML(unpacked(data)[part]).xpath(f"//*[local-name()='{name}']")


def everything(file, sheet):
    sheet.write_rich_string("A5", "Press ", file.add_format({"bold": True}), "Save")
    sheet.write("A6", "Two\nLines")
    sheet.write_comment("B2", "Ask the grocer")
    sheet.data_validation("C2:C3", {"validate": "integer", "criteria": ">", "value": 0, "input_message": "In euros"})
    sheet.set_footer('&L&"Arial,Bold"Salt && pepper&RPage &P')
    sheet.insert_textbox("E9", "In a box")
    chart = file.add_chart({"type": "column"})
    chart.add_series(
        {"name": "='My data'!$C$1", "categories": "='My data'!$A$2:$A$3", "values": "='My data'!$C$2:$C$3"}
    )
    chart.set_title({"name": "What fruit costs"})
    sheet.insert_chart("E20", chart)


def tabled(file, sheet):
    columns = [{"header": name} for name in (*ROWS[0], "Cost")]
    columns[0]["total_string"], columns[2]["total_function"] = "Total", "sum"
    columns[3]["formula"] = "=Shop[@[Price]]*2"
    sheet.add_table("A1:D4", {"name": "Shop", "columns": columns, "total_row": True})
    sheet.write("F1", "=SUM(Shop[Price])+SUM(Shop[[Price]:[Cost]])")
    file.define_name("Prices", "=Shop[Price]")


FULL, TABLE = book(everything), book(tabled)


class TestXlsx(FormatConformance):
    name = "xlsx"
    samples = (FULL, book(constant_memory=True))
    damaged = (b"", FULL[:500], edited(FULL, SHEET, "</row>", ""), edited(FULL, SHEET, "<v>0</v>", "<v>99</v>"))


def test_cells_notes_messages_footers_shapes_and_charts_are_passages():
    others = ["Ask the grocer", "In euros", f"Salt & pepper{STOP}Page {WORD}", "In a box", "What fruit costs"]
    assert texts("a.xlsx", FULL) == [*WORDS, "Press Save", f"Two{STOP}Lines", *others]
    assert places("a.xlsx", FULL)[8:13] == [
        "cell My data!A6",
        "note on My data!B2",
        "cell My data!C2:C3",
        "footer of sheet 'My data'",
        "sheet 'My data'",
    ]
    written = translated("a.xlsx", FULL)
    assert texts("a.xlsx", written) == [text.upper() for text in texts("a.xlsx", FULL)]
    sheet = opened(written)
    assert (sheet.title, sheet["A6"].value, sheet["B2"].comment.text) == ("My data", "TWO\nLINES", "ASK THE GROCER")
    assert select(written, "oddFooter")[0].text == '&L&"Arial,Bold"SALT && PEPPER&RPAGE &P'
    assert [value.text for value in select(written, "v", "xl/charts/chart1.xml")] == [
        "PRICE",
        "APPLE",
        "LEMON",
        "3",
        "4",
    ]
    assert unpacked(written)[SHEET].count(b'<c r="C2"><v>3</v></c>') == 1


@pytest.mark.parametrize(
    "source",
    [
        book(),
        book(constant_memory=True),
        edited(book(), SHEET, 't="s"><v>3</v>', 't="str"><v>Apple</v>'),
        edited(edited(book(), SHEET, ' r="A2"', ""), SHEET, ' r="2"', ""),
    ],
    ids=["shared", "inline", "bare", "unnumbered"],
)
def test_a_text_is_translated_however_it_is_stored(source):
    assert places("a.xlsx", source)[3] == "cell My data!A2"
    written = translated("a.xlsx", source, looking_up({"Apple": "=1 < 2", "Sour": "Sauer"}))
    assert list(opened(written).values)[1:] == [("=1 < 2", "Sweet", 3), ("Lemon", "Sauer", 4)]
    assert opened(written)["A2"].data_type == "s"


def test_formatting_follows_its_words():
    answer = saying("<m0>Speichern</m0> drücken")
    cell = opened(translated("a.xlsx", FULL, lambda p: answer(p) if "Save" in p.text else p), rich_text=True)["A5"]
    assert (cell.value[0].text, cell.value[0].font.b, str(cell.value[1])) == ("Speichern", True, " drücken")


def test_escapes_are_read_and_written_and_phonetics_go():
    text = "<t>東京_x000D_\n_x005F_x0041_ _xD83D__xDE00_</t>"
    text += '<rPh sb="0" eb="2"><t>トウキョウ</t></rPh><phoneticPr fontId="0"/>'
    source = edited(book(), STRINGS, "<t>Apple</t>", text)
    assert texts("a.xlsx", source)[3] == f"東京{STOP}_x0041_ 😀"
    written = translated("a.xlsx", source, looking_up({f"東京{STOP}_x0041_ 😀": f"도쿄{STOP}_x0041_ 😀"}))
    string, settings = select(written, "si", STRINGS)[3]
    assert (string.text, etree.QName(settings).localname) == ("도쿄_x000D_\n_x005F_x0041_ 😀", "phoneticPr")


def test_codes_and_addresses_stay():
    assert texts("a.xlsx", book(rows=[["SKU-1234", "ann@example.org", "user_id", "A word"]])) == ["A word"]


def test_a_notes_author_stays():
    note = book(lambda file, sheet: sheet.write_comment("A1", "Check this", {"author": "Kim"}))
    note = edited(note, "xl/comments1.xml", "<text>", "<text><r><rPr><b/></rPr><t>Kim:</t></r>")
    assert opened(translated("a.xlsx", note))["A1"].comment.text == "Kim:CHECK THIS"


NAMES = looking_up({"Fruit": "Obst", "Price": "Preis [€]", "Cost": "preis [€]", "Total": "Summe"})


def test_a_tables_columns_equal_its_headers_are_unique_and_are_renamed_in_formulas():
    sheet = opened(written := translated("a.xlsx", TABLE, NAMES, warnings=(warnings := [])))
    columns = sheet.tables["Shop"].tableColumns
    assert (
        [cell.value for cell in sheet[1][:4]]
        == [c.name for c in columns]
        == ["Obst", "Kind", "Preis [€]", "preis [€] 2"]
    )
    assert sheet["A4"].value == columns[0].totalsRowLabel == "Summe"
    assert sheet["F1"].value == "=SUM(Shop[[Preis '[€']]])+SUM(Shop[[Preis '[€']]:[preis '[€'] 2]])"
    assert sheet["D2"].value[1:] == columns[3].calculatedColumnFormula.attr_text == "Shop[[#This Row],[Preis '[€']]]*2"
    assert select(written, "definedName", "xl/workbook.xml")[0].text == "Shop[[Preis '[€']]]"
    assert [warning[:28] for warning in worded(warnings)] == ["cell My data!D1: Two columns"]


FORMULAS = {
    "=SUM(A:C)+COUNTA(A1:B3)": "",
    '=IF(A2="",0,C2)&COUNTIF(A:A,"*")': "",
    "=A2": "",
    '=COUNTIF(A:B,"apple")': "Apple",
    '=SUMIFS(C:C,B:B,"<>Sour")': "Sour",
    '=IF(B2<>"Sweet",1,0)': "Sweet",
    '=COUNTIF(B2:B3,"S*t")': "Sweet Sour",
    "=SUMIF(B2:B3,B2,C2:C3)": "Sweet Sour",
    "=VLOOKUP(A3,'My data'!$A$2:$C$3,3,FALSE)": "Apple Lemon",
    '=HLOOKUP("Price",A1:C3,2,FALSE)': "Fruit Kind Price",
    "=INDEX(B2:B3,MATCH(A3,A2:A3,0))": "Apple Lemon",
    "=LEN(INDEX(B2:B3,1))": "Sweet Sour",
    '=SUMPRODUCT(--(LEFT(Kinds,2)="Sw"))': "Sweet Sour",
    '=A2&"!"': "Apple",
    "=LEN(G1)": "Sour",
}


def calculating(formula):
    def build(file, sheet):
        sheet.write_formula("E1", formula, value="")
        sheet.write_formula("G1", "=IF(C2>0,B3,0)", value="Sour")
        file.define_name("Kinds", "='My data'!$B$2:$B$3")

    return book(build)


@pytest.mark.parametrize(("formula", "kept"), FORMULAS.items())
def test_the_texts_that_a_result_depends_on_stay_with_a_warning(formula, kept):
    source = calculating(formula)
    assert texts("a.xlsx", source) == [word for word in WORDS if word not in kept.split()]
    sheet = opened(written := translated("a.xlsx", source, warnings=(warnings := [])))
    assert (sheet["E1"].value, bool(warnings)) == (formula, bool(kept))
    assert all("the formula in My data!E1 depends" in warning for warning in worded(warnings))
    assert opened(written, data_only=True)["G1"].value == sheet["B3"].value


@pytest.mark.parametrize(
    ("build", "kept"),
    [
        (lambda _, s: s.data_validation("B2:B3", {"validate": "list", "source": ["Sweet", "Bitter"]}), "Sweet"),
        (lambda _, s: s.data_validation("E1", {"validate": "list", "source": "=$B$2:$B$3"}), ""),
        (
            lambda _, s: s.conditional_format("A2:A3", {"type": "text", "criteria": "containing", "value": "mo"}),
            "Apple Lemon",
        ),
        (lambda _, s: s.conditional_format("B2:B3", {"type": "cell", "criteria": "==", "value": '"Sour"'}), "Sour"),
        (lambda _, s: (s.autofilter("A1:C3"), s.filter_column_list("A", ["Lemon"])), "Lemon"),
        (lambda _, s: (s.autofilter("A1:C3"), s.filter_column("B", "x == S*")), "Sweet Sour"),
        (
            lambda _, s: (
                s.add_table("A1:C3", {"columns": [{"header": h} for h in ROWS[0]]}),
                s.write("E1", "=MATCH(A2,Table1[Kind],0)"),
            ),
            "Apple Sweet Sour",
        ),
    ],
    ids=["list", "list of cells", "contains", "equals", "filter", "custom filter", "column"],
)
def test_the_texts_that_lists_rules_and_filters_go_by_stay(build, kept):
    assert texts("a.xlsx", book(build)) == [word for word in WORDS if word not in kept.split()]


def test_a_pivot_tables_source_stays():
    cache = '<pivotCacheDefinition><worksheetSource ref="B1:C3" sheet="My data"/></pivotCacheDefinition>'
    assert texts("a.xlsx", relating(book(), "pivotCacheDefinition", cache)) == ["Fruit", "Apple", "Lemon"]


def test_a_formula_that_is_filled_down_reads_every_row():
    source = edited(calculating("=LEN(A2)"), SHEET, "<f>LEN", '<f t="shared" ref="E1:E2" si="0">LEN')
    assert texts("a.xlsx", source) == ["Fruit", "Kind", "Price", "Sweet", "Sour"]


def test_a_translation_that_a_formula_would_match_is_not_used():
    source, warnings = calculating('=COUNTIF(B:B,"Sweet")'), []
    assert opened(translated("a.xlsx", source, looking_up({"Sour": "sweet"}), warnings=warnings))["B3"].value == "Sour"
    assert worded(warnings)[0].startswith("cell My data!B3: It is not translated")


def test_a_formula_whose_cells_cannot_be_told_is_warned_of():
    translated("a.xlsx", calculating('=LEN(INDIRECT("A"&C2))'), warnings=(warnings := []))
    assert [warning[:44] for warning in worded(warnings)] == ["the formula in My data!E1: It uses INDIRECT "]


def test_a_translation_that_is_too_long_for_excel_is_not_used():
    written = translated("a.xlsx", FULL, looking_up({"In euros": "Euro " * 60}), warnings=(warnings := []))
    assert (written, len(warnings)) == (FULL, 1)


def test_a_sheet_gets_the_targets_direction():
    assert opened(translated("a.xlsx", FULL, language="he")).sheet_view.rightToLeft


def test_too_many_cells_or_references_are_refused(monkeypatch):
    monkeypatch.setattr(matching, "MAX_STEPS", 3)
    with pytest.raises(ZooError, match="too many cells to follow"):
        texts("a.xlsx", calculating("=LEN(A2&A3&B2&B3)"))
    monkeypatch.setattr(workbook, "MAX_CELLS", 6)
    with pytest.raises(ZooError, match="more than 6 cells"):
        texts("a.xlsx", edited(book(), SHEET, "</row>", ""))


@pytest.mark.peers
def test_libreoffice_calculates_the_same_results_from_the_translation(tmp_path):
    def results(data):
        openpyxl.load_workbook(io.BytesIO(data)).save(bare := io.BytesIO())  # That leaves out the stored results.
        return [
            cell.value for cell in opened(converted(bare.getvalue(), "xlsx", "xlsx", tmp_path), data_only=True)["F"]
        ]

    def build(file, sheet):
        tabled(file, sheet)
        sheet.write_column("F2", ['=COUNTIF(B:B,"Sour")', "=VLOOKUP(A3,Shop[],3,FALSE)", "=SUM(Prices)"])

    source = book(build)
    assert results(source) == results(translated("a.xlsx", source, NAMES, warnings=[])) == [28, 1, 4, 7]


def test_a_run_with_no_formatting_gets_none_from_the_others():
    source = book(lambda file, sheet: sheet.write_rich_string("A5", "Be ", file.add_format({"bold": True}), "careful"))
    plain, bold = opened(translated("a.xlsx", source), rich_text=True)["A5"].value
    assert (plain, bold.text, bold.font.b) == ("BE ", "CAREFUL", True)


def test_a_tab_stays_one_and_a_link_shows_its_cells_translation():
    source = book(lambda _, sheet: sheet.write_url("A5", "internal:A1", string="Go\tup"))
    source = edited(source, SHEET, "Go\tup", "Go&#9;up")
    cell = opened(translated("a.xlsx", source))["A5"]
    assert (cell.value, cell.hyperlink.display) == ("GO\tUP", "GO_x0009_UP")


def test_the_choices_that_name_other_lists_stay():
    def build(file, sheet):
        file.define_name("Lemon", "='My data'!$B$3")
        sheet.data_validation("E1", {"validate": "list", "source": "=$A$2:$A$3"})
        sheet.data_validation("F1", {"validate": "list", "source": "=INDIRECT(E1)"})

    assert set(WORDS) - set(texts("a.xlsx", book(build))) == {"Lemon"}


def relating(data, kind, xml):
    """A workbook with one more part."""
    link = f'<Relationship Id="p" Type="a/{kind}" Target="more.xml"/></Relationships>'
    return packed(unpacked(edited(data, "xl/_rels/workbook.xml.rels", "</Relationships>", link)) | {"xl/more.xml": xml})


def test_the_headers_that_a_slicer_or_a_query_names_stay():
    sliced = relating(TABLE, "slicerCache", '<slicerCacheDefinition sourceName="Kind"/>')
    queried = edited(TABLE, "xl/tables/table1.xml", ' name="Shop"', ' name="Shop" tableType="queryTable"')
    kept = [set(texts("a.xlsx", TABLE)) - set(texts("a.xlsx", data)) for data in (sliced, queried)]
    assert kept == [{"Kind"}, {"Fruit", "Kind", "Price", "Cost"}]


def test_macros_are_warned_of():
    translated("a.xlsm", relating(book(), "vbaProject", ""), warnings=(warnings := []))
    assert [warning[:18] for warning in worded(warnings)] == ["macros and queries"]


@pytest.mark.parametrize(
    ("formula", "shown"),
    [
        ('=IF(C2>1,"","Too few")', "Too few"),
        ('=IFERROR(C2&" items",0)', " items"),
        ('=CONCATENATE("Sum: ",C2)', "Sum: "),
        ('=TEXT(C2,"d mmm")&"-"', None),
        ('=IF(COUNTIF(A:A,"Pear"),1,"N-1")', None),
    ],
)
def test_words_that_a_formula_shows_are_warned_of(formula, shown):
    translated("a.xlsx", calculating(formula), warnings=(warnings := []))
    assert [warning.split("'")[1] for warning in worded(warnings)] == [shown] * bool(shown)

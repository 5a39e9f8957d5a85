import csv
import datetime
import gzip
import io
import json
import unicodedata
from xml.sax.saxutils import escape

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from zoo.corpora import Pair, open_corpus
from zoo.errors import ZooError

KO_EN = Pair("ko", "en")
ROWS = [
    ("고양이가 창가에서 잔다.", "The cat sleeps by the window."),
    ('"네," 그가 말했다.', '"Yes," he said; then he left.'),
    ("없음", "NA"),
    ("공공칠", "007"),
    ("카페 & 빵집", "Café & bakery"),
]
GRIDS = ["csv", "semicolon.csv", "tsv", "excel.txt", "xlsx", "lists.json"]


@pytest.fixture
def read(tmp_path):
    def read(name, content, pair=KO_EN, **options):
        path = tmp_path / f"table.{name}"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return list(open_corpus(str(path), **options).read(pair))

    return read


def saved(book):
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def grid(kind, rows):
    """The rows as Python's csv and json modules and openpyxl write them."""
    if kind == "xlsx":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(list(row))
        return saved(book)
    if kind == "lists.json":
        return json.dumps(rows)
    text = io.StringIO()
    csv.writer(text, delimiter={"csv": ",", "semicolon.csv": ";"}.get(kind, "\t")).writerows(rows)
    return text.getvalue()


def tmx(units):
    variants = ("".join(f'<tuv xml:lang="{code}"><seg>{text}</seg></tuv>' for code, text in u.items()) for u in units)
    return f"<tmx version='1.4'><header/><body>{''.join(f'<tu>{unit}</tu>' for unit in variants)}</body></tmx>"


@pytest.mark.parametrize("kind", GRIDS)
def test_titles_empty_rows_extra_columns_and_repeated_headers_change_nothing(read, kind):
    header = ["id", " EN ", "note", "Ko"]
    body = [[str(n), en, "checked, twice", ko] for n, (ko, en) in enumerate(ROWS)]
    rows = [["Korean"], ["Sentences, March; draft"], [], header, *body[:2], ["", "", "", ""], header, *body[2:], ["5"]]
    assert read(kind, grid(kind, rows)) == ROWS


@pytest.mark.parametrize("kind", GRIDS)
def test_line_breaks_odd_spaces_and_decomposed_letters_in_cells_change_nothing(read, kind):
    rows = [(unicodedata.normalize("NFD", ko).replace(" ", "\xa0"), en.replace(" ", "\r\n", 1)) for ko, en in ROWS]
    assert read(kind, grid(kind, [KO_EN, *rows])) == ROWS


@settings(derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(GRIDS[:3]), st.lists(st.tuples(*[st.text('가a",;| \n\r', max_size=8)] * 2), max_size=6))
def test_whatever_the_csv_module_writes_is_read_back(read, kind, rows):
    expected = [tuple(" ".join(cell.split()) for cell in row) for row in rows]
    assert read(kind, grid(kind, [KO_EN, *rows])) == [row for row in expected if any(row)]


@pytest.mark.parametrize(
    "header",
    [("Korean", "ENGLISH"), ("한국어", "영어"), ("kor", "eng"), ("ko_KR", "English (US)"), ("Source", "Target")],
)
def test_headers_may_name_the_languages_in_many_ways(read, header):
    assert read("csv", grid("csv", [header, *ROWS])) == ROWS


def test_a_variety_takes_its_own_column_before_its_language(read):
    table = "pt,pt_BR,en,en-GB\ncomboio,trem,train,railway train\n"
    assert read("csv", table, Pair("pt-BR", "en")) == [("trem", "train")]
    assert read("csv", table, Pair("pt-PT", "en-GB")) == [("comboio", "railway train")]


@pytest.mark.parametrize(
    "columns", ["원문,번역문", " 원문 , 번역문", "en=번역문,KO=원문", "ko=원문,en=번역문,en=other"]
)
def test_columns_names_other_headers(read, columns):
    rows = [("SID", "번역문", "원문"), *((1, en, ko) for ko, en in ROWS)]
    assert read("xlsx", grid("xlsx", rows), columns=columns) == ROWS


@pytest.mark.parametrize("kind", GRIDS)
def test_columns_by_number_keep_the_first_row_of_a_table_without_a_header(read, kind):
    assert read(kind, grid(kind, [(en, "credit", ko) for ko, en in ROWS]), columns="3,1") == ROWS


@pytest.mark.parametrize("columns", ["one", "a,b,c", "a,a", "ko=a,b", "ko=,en=b", "a,b,"])
def test_columns_that_make_no_sense_are_refused(read, columns):
    with pytest.raises(ZooError, match="Cannot read `columns`"):
        read("csv", "a,b\n", columns=columns)


@pytest.mark.parametrize("kind", GRIDS)
@pytest.mark.parametrize("columns", [None, "원문,typo", "1,9"])
def test_unmatched_columns_show_what_was_found(read, kind, columns):
    rows = [["My sentences"], ["원문", "번역문"], *ROWS]
    with pytest.raises(ZooError, match=r"Found 1: '원문', 2: '번역문'\.\n.*`columns="):
        read(kind, grid(kind, rows), columns=columns)


def test_two_columns_for_one_language_are_not_guessed_between(read):
    with pytest.raises(ZooError, match=r"'en' \(column 2\) and 'English' \(column 3\)"):
        read("csv", "ko,en,English\n네,yes,yeah\n")


@pytest.mark.parametrize(
    "rows",
    [
        ROWS,
        [('"안녕."', '"Hello."')],
        [('"기다려', '"Wait'), ("곧", "soon"), ('간다."', 'I go."')],
        [('"기다려', "Wait"), ('간다."', "I go.")],
        [('"기다려', 'Wait"')],
    ],
)
def test_quotation_marks_in_a_raw_tsv_belong_to_the_sentences(read, rows):
    assert read("tsv", "".join(f"{ko}\t{en}\n" for ko, en in [KO_EN, *rows])) == rows


@pytest.mark.parametrize("table", ['ko\ten\n"네, 네"\tYes\n', '"ko"\t"en"\n"네, 네"\t"Yes"\n'])
def test_quotation_marks_that_excel_and_r_put_around_tsv_cells_are_taken_off(read, table):
    assert read("tsv", table) == [("네, 네", "Yes")]


@pytest.mark.parametrize(
    ("row", "message"),
    [("네, 좋아요,Yes", "Line 3 .* has 3 cells, not 2"), ('"네,Yes', "line 3 .*quotation"), ('"네" 요,Yes', "line 3")],
)
def test_a_slip_in_a_csv_is_refused_with_its_line(read, row, message):
    with pytest.raises(ZooError, match=message):
        read("csv", f"ko,en\n하나,one\n{row}\n둘,two\n")


def test_tables_may_be_encoded_and_compressed(read):
    text = grid("csv", [KO_EN, *ROWS[:4]])
    assert read("CSV.gz", gzip.compress(text.encode("cp949")), encoding="cp949") == ROWS[:4]
    with pytest.raises(ZooError, match=r"Line 2 .*`encoding`"):
        read("csv", text.encode("cp949"))


@pytest.mark.parametrize(
    ("value", "pattern", "text"),
    [
        (1984, "General", "1984"),
        (0.1 + 0.2, "General", "0.3"),
        (7, "000", "007"),
        (2.5, "0", "3"),
        (-1234.5, "#,##0.00", "-1,234.50"),
        (-12, "0_);[Red](0)", "(12)"),
        (0.25, "0%", "25%"),
        (5000, '#,##0"원"', "5,000원"),
        (1012345678, "000-0000-0000", "010-1234-5678"),
        (1.25, "0.0?", "1.25"),
        (1.5, "0.0?", "1.5"),
        (0.5, "#.##", ".5"),
        (42, "???", "42"),
        (1234567, '0.0,,"M"', "1.2M"),
        (0, '0;-0;"nil"', "nil"),
        (3, '0" a;b"', "3 a;b"),
        (2025551234, "[<=9999999]###-####;(###) ###-####", "(202) 555-1234"),
        (1.5, "# ?/?", "1.5"),
        (1500, "0.00E+00", "1500"),
        (datetime.timedelta(hours=26, minutes=5), "[h]:mm", "26:05"),
        (True, "General", "TRUE"),
        (datetime.date(2021, 3, 4), "yyyy-mm-dd", "2021-03-04"),
        (datetime.date(2021, 3, 4), 'm"월" d"일"', "3월 4일"),
        (datetime.date(2021, 3, 4), "[$-409]dddd, mmm d;@", "Thursday, Mar 4"),
        (datetime.time(15, 5), "h:mm AM/PM", "3:05 PM"),
    ],
)
def test_a_workbook_cell_is_the_text_that_it_shows(read, value, pattern, text):
    book = openpyxl.Workbook()
    book.active.append(KO_EN)
    book.active.append(["값", value])
    book.active["B2"].number_format = pattern
    assert read("xlsx", saved(book)) == [("값", text)]


def test_every_visible_sheet_with_the_header_is_read(read):
    book = openpyxl.Workbook()
    book.active.append(["Notes", "on this file"])
    for state, rows in [("visible", ROWS[:2]), ("hidden", ROWS), ("visible", ROWS[2:])]:
        sheet = book.create_sheet()
        sheet.sheet_state = state
        for row in [KO_EN, *rows]:
            sheet.append(row)
    assert read("xlsx", saved(book)) == ROWS


RECORDS = [{"ko": ko, "en": en, "tags": [{"kind": "test"}]} for ko, en in ROWS]
HUGGING_FACE = "".join(json.dumps({"id": 1, "translation": {"en": en, "ko": ko}}) + "\n\n" for ko, en in ROWS)


@pytest.mark.parametrize(
    ("kind", "content"),
    [
        ("json", json.dumps(RECORDS)),
        ("json", "\ufeff" + json.dumps({"name": "sample", "data": RECORDS}, indent=2)),
        ("json", json.dumps({"ko": [ko for ko, _ in ROWS], "en": [en for _, en in ROWS]})),
        ("json", HUGGING_FACE),
        ("jsonl", HUGGING_FACE),
        ("jsonl", "\r\n".join(map(json.dumps, RECORDS))),
        ("tmx", tmx([{"fr": "Seul."}, *({"EN-us": escape(en), "ko": escape(ko)} for ko, en in ROWS)])),
    ],
    ids=["list", "under a key", "columns", "lines as .json", "hugging face", "lines", "tmx"],
)
def test_records_give_the_same_pairs_in_every_shape(read, kind, content):
    assert read(kind, content) == ROWS


def test_json_numbers_keep_their_spelling_and_a_missing_side_is_empty(read):
    content = '[{"ko": "값", "en": 1.50}, {"KO": "빈칸", "en": null}, {"en": "alone"}]'
    assert read("json", content) == [("값", "1.50"), ("빈칸", ""), ("", "alone")]


def test_tmx_drops_markup_keeps_words_and_follows_its_declared_encoding(read):
    unit = {"ko": "<hi>지금</hi> 저장", "en": "Save <bpt i='1'>&lt;b></bpt>now<ept i='1'>&lt;/b></ept>."}
    content = ("<?xml version='1.0' encoding='UTF-16'?>" + tmx([unit])).encode("utf-16")
    assert read("tmx", content) == [("지금 저장", "Save now.")]


@pytest.mark.parametrize(
    ("kind", "content", "message"),
    [
        ("json", '[\n{"ko": "a", "en": "b"}\n{"ko"}]', "Line 3 .* not valid JSON"),
        ("jsonl", '{"ko": "a", "en": "b"}\n{"ko": \n', "Line 2 .* not valid JSON"),
        ("jsonl", '{"ko": "a", "en": ["b", "c"]}', "Record 1 .* list"),
        ("jsonl", r'{"ko": "a", "en": "\ud83d"}', "Record 1 .* broken text"),
        ("tmx", "<tmx><body>\n<tu></body>", "not well-formed XML .*line 2"),
        ("xlsx", "ko,en\n", "not a readable workbook"),
        ("csv", "", "no rows"),
        ("json", "[]", "no rows"),
    ],
)
def test_a_damaged_table_names_the_cause(read, kind, content, message):
    with pytest.raises(ZooError, match=message):
        read(kind, content)


@pytest.mark.parametrize("kind", ["csv", "tsv", "xlsx"])
@pytest.mark.parametrize(
    ("first", "second", "columns"),
    [
        (("ko", "en"), ("en", "ko"), None),
        (("ko", "en"), ("English", "한국어"), None),
        (("ko", "en"), ("id", "note", "en-US", "ko"), None),
        (("id", "ko", "en"), ("en", "ko"), None),
        (("source", "target"), ("target", "source"), None),
        (("source", "target"), ("en", "ko"), None),
        (("원문", "번역문"), ("번역문", "원문"), "원문,번역문"),
        (("원문", "번역문"), ("en", "ko"), "원문,번역문"),
    ],
)
def test_tables_joined_into_one_are_each_read_by_their_own_header(read, kind, first, second, columns):
    def table(header, rows):
        sides = dict.fromkeys(["ko", "한국어", "source", "원문"], 0) | {"id": 2, "note": 2}
        return [header, *([(*row, "x")[sides.get(name, 1)] for name in header] for row in rows)]

    assert read(kind, grid(kind, table(first, ROWS[:2]) + table(second, ROWS[2:])), columns=columns) == ROWS


def test_joined_tables_that_cannot_be_followed_are_not_read_silently(read, caplog):
    with pytest.raises(ZooError, match=r"Line 3 .* other order"):
        read("csv", "ko,en\n네,yes\nen,ko\nno,아니요\n", columns="1,2")
    read("csv", "ko,en\n네,yes\nko,fr\n네,oui\n")
    assert "Line 3" in caplog.text and "another table: ko, fr" in caplog.text


@pytest.mark.parametrize(
    ("table", "rows"),
    [
        ("from,to,source,target\nko,en,네,yes\nko,en,개,dog\n", [("네", "yes"), ("개", "dog")]),
        ("ko,en,origin\n한국어,Korean,en\n개,dog,ko\n", [("한국어", "Korean"), ("개", "dog")]),
        ("Source,Target,Also\nko,fr,en\n개,chien,dog\n", [("개", "dog")]),
    ],
)
def test_a_row_that_only_mentions_languages_is_no_header(read, caplog, table, rows):
    assert read("csv", table) == rows
    assert not caplog.text


@pytest.mark.parametrize("kind", GRIDS[:4])
def test_the_line_ends_that_pythons_csv_module_writes_on_windows_change_nothing(read, kind):
    rows = [*ROWS, ("두\n줄", "two\nlines")]
    assert read(kind, grid(kind, [KO_EN, *rows]).replace("\n", "\r\n")) == [*ROWS, ("두 줄", "two lines")]


@pytest.mark.parametrize("pair", [Pair("kor", "eng"), Pair("korean", "english"), Pair("ko-KR", "eng_Latn")])
def test_a_pair_may_name_the_languages_in_many_ways(read, pair):
    assert read("csv", grid("csv", [KO_EN, *ROWS]), pair) == ROWS
    assert read("csv", grid("csv", [("a", "b"), *ROWS]), pair, columns="ko=a,en=b") == ROWS


@pytest.mark.parametrize("header", ["pt-PT", "Portuguese (Portugal)"])
def test_another_variety_does_not_pass_for_the_one_that_was_asked_for(read, header):
    with pytest.raises(ZooError, match="no columns"):
        read("csv", f"{header},en\ncomboio,train\n", Pair("pt-BR", "en"))


@pytest.mark.parametrize("codes", [["en", "en-US", "EN_gb", "eng", "English"], ["en-US", "en-GB"] * 3])
def test_records_may_each_spell_a_language_in_their_own_way(read, codes):
    units = [{"ko": ko, code: en} for code, (ko, en) in zip(codes, ROWS, strict=False)]
    assert read("json", json.dumps(units)) == ROWS
    assert read("tmx", tmx([{code: escape(text) for code, text in unit.items()} for unit in units])) == ROWS


def test_a_unit_with_several_varieties_gives_the_closest_or_is_refused(read):
    both = {"ko": "색", "en-US": "color", "en-GB": "colour"}
    assert read("tmx", tmx([both, {"ko": "개", "en": "dog"}]), Pair("ko", "en-GB")) == [("색", "colour"), ("개", "dog")]
    for units, pair in [
        ([both], KO_EN),
        ([{"ko": "말", "zh-CN": "马"}, {"ko": "말", "zh-TW": "馬"}], Pair("ko", "zh")),
    ]:
        with pytest.raises(ZooError, match="could each be"):
            read("tmx", tmx(units), pair)


@pytest.mark.parametrize(
    ("segment", "text"),
    [
        ("end<ph>&lt;br/&gt;</ph>Next", "end Next"),
        ("end.<ph x='1'/>Next", "end. Next"),
        ("끝<ph type='lb'/>다음", "끝 다음"),
        ("one<ept i='1'>&lt;/li></ept><bpt i='2'>&lt;li></bpt>two", "one two"),
        ("a<ut>\\tab</ut>b", "a b"),
        ("<bpt i='1'>&lt;b></bpt>S<ept i='1'>&lt;/b></ept>ave", "Save"),
        ("un<ph>&amp;shy;</ph>likely<ph>{1}</ph>.", "unlikely."),
        ("파일<ph>{0}</ph>을", "파일을"),
    ],
)
def test_a_tmx_code_that_parts_two_words_leaves_a_space(read, segment, text):
    assert read("tmx", tmx([{"ko": "값", "en": segment}])) == [("값", text)]


def test_a_workbooks_escapes_may_spell_an_emoji_but_not_half_of_one(read):
    assert read("xlsx", grid("xlsx", [KO_EN, ("웃음", "Ha _xD83D__xDE00_")])) == [("웃음", "Ha 😀")]
    with pytest.raises(ZooError, match=r"Row 2 .* broken text"):
        read("xlsx", grid("xlsx", [KO_EN, ("웃음", "Ha _xD83D_")]))


@pytest.mark.parametrize("kind", GRIDS)
def test_a_formula_that_failed_is_an_empty_cell(read, kind):
    rows = [("하나", "#N/A"), ("#VALUE!", "two"), ("셋", "#3")]
    assert read(kind, grid(kind, [KO_EN, *rows])) == [("하나", ""), ("", "two"), ("셋", "#3")]

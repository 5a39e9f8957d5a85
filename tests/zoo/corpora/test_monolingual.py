import gzip
import json

import openpyxl
import pytest

from zoo import ZooError
from zoo.corpora.monolingual import parse_language, read_text

LINES = ["Ein Hund, der bellt.", 'Sie sagt "ja"; er nicht.', "Grüße"]
PLAIN = "\n".join(LINES) + "\n"
CELLS = ['"Ein Hund, der bellt."', '"Sie sagt ""ja""; er nicht."', "Grüße"]


def read(path, language="de", **arguments):
    return list(read_text(str(path), parse_language(language), **arguments))


@pytest.mark.parametrize(
    ("name", "text", "columns"),
    [
        ("text", PLAIN, None),
        ("text.de", PLAIN, None),
        ("text.txt", "\ufeff\r\n" + PLAIN.replace("\n", " \r\n\r\n").replace("ü", "u\u0308"), None),
        ("text.txt", PLAIN.replace(" der", "\tder"), None),
        ("sheet.txt", "English\tGerman\n" + "".join(f"x\t{line}\n" for line in LINES), None),
        ("sheet.tsv", "Title\n\nDE\ten\n" + "".join(f"{line}\tx\n" for line in LINES), None),
        ("sheet.tsv", "```tsv\nde\ten\n" + "".join(f"{line}\tx\n" for line in LINES) + "```\n", None),
        ("sheet.csv", "en;Deutsch\n" + "".join(f"x;{cell}\n" for cell in CELLS), None),
        ("sheet.csv", "de\n" + "\n".join(CELLS), None),
        ("sheet.csv", "de\n" + "\n".join([LINES[0], *CELLS[1:]]), None),  # As saved where a semicolon separates.
        ("sheet.csv", "id,Satz\n" + "".join(f"1,{cell}\n" for cell in CELLS), "satz"),
        ("sheet.csv", "id,Satz\n" + "".join(f"1,{cell}\n" for cell in CELLS), "de=Satz"),
        ("sheet.csv", "".join(f"1,{cell}\n" for cell in CELLS), "2"),
        ("rows.jsonl", "".join(json.dumps({"text": line}) + "\n" for line in LINES), "text"),
        ("rows.json", json.dumps([{"translation": {"de": line, "en": ""}} for line in LINES]), None),
    ],
)
def test_a_file_gives_its_sentences_however_it_was_saved(tmp_path, name, text, columns):
    (tmp_path / name).write_bytes(text.encode())
    assert read(tmp_path / name, columns=columns) == LINES


def test_a_compressed_file_is_found_by_its_name_or_its_prefix(tmp_path):
    (tmp_path / "news.de.gz").write_bytes(gzip.compress(PLAIN.encode("cp1252")))
    assert read(tmp_path / "news.de.gz", encoding="cp1252") == read(tmp_path / "news", "DE", encoding="cp1252") == LINES
    with pytest.raises(ZooError, match=r"no file .*news.fr, only news.de.gz"):
        read(tmp_path / "news", "fr")


def test_a_workbook_gives_the_column_of_every_sheet(tmp_path):
    book = openpyxl.Workbook()
    for sheet, lines in ((book.active, LINES[:1]), (book.create_sheet(), LINES[1:])):
        for cell in ["German", *lines]:
            sheet.append([cell])
    book.save(tmp_path / "book.xlsx")
    assert read(tmp_path / "book.xlsx") == LINES


def test_a_known_corpus_gives_one_language(multi30k):
    assert len(read("multi30k:val", "cs")) == 1014
    with pytest.raises(ZooError, match="has no text in 'ko'"):
        read("multi30k:val", "ko")


@pytest.mark.parametrize(
    ("text", "message"), [("en,fr\na,b\n", "no column 'de'.*`columns="), ("de,German\na,b\n", "columns 1 and 2")]
)
def test_a_column_is_never_guessed(tmp_path, text, message):
    (tmp_path / "sheet.csv").write_text(text, encoding="utf-8")
    with pytest.raises(ZooError, match=message):
        read(tmp_path / "sheet.csv")


@pytest.mark.parametrize("wrapped", ["<s> {} </s>", "<s>{}</s>", "{} </s>", "<s>\t{}"])
@pytest.mark.parametrize(("name", "spec"), [("text.txt", "text.txt"), ("text.de", "text"), ("a.jsonl", "a.jsonl")])
def test_srilms_marks_round_a_sentence_are_taken_off(tmp_path, wrapped, name, spec):
    lines = [wrapped.format(line) for line in [*LINES, ""]]
    text = "\n".join(json.dumps({"de": line}) if "json" in name else line for line in lines)
    (tmp_path / name).write_text(text, encoding="utf-8")
    assert read(tmp_path / spec) == LINES


def test_tags_that_strike_words_out_stay(tmp_path):
    lines = ["<s>alt</s> neu", "neu <s>alt</s>", "<s>a</s> und <s>b</s>"]
    (tmp_path / "text").write_text("\n".join(lines), encoding="utf-8")
    assert read(tmp_path / "text") == lines


def test_the_column_follows_a_later_header_but_not_a_word_that_looks_like_one(tmp_path):
    (tmp_path / "words.csv").write_text("en,fr\nin,en\ndog,chien\nFrench,English\nchat,cat\n", encoding="utf-8")
    assert read(tmp_path / "words.csv", "en") == ["in", "dog", "cat"]

import gzip
import subprocess
import sys

import pytest

from zoo.corpora import Pair, open_corpus, parse_pair
from zoo.errors import ZooError

EN_DE = Pair("en", "de")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "news.v2.en").write_text("Good  morning.\n\nGood night.\n")
    (tmp_path / "news.v2.DE.gz").write_bytes(gzip.compress(b"Guten Morgen.\r\nLeer\r\nGute Nacht."))
    return tmp_path


@pytest.mark.parametrize(
    ("text", "pair", "shown"),
    [("en-de", EN_DE, "en-de"), ("EN:De", EN_DE, "en-de"), ("pt-BR:en", Pair("pt-BR", "en"), "pt-BR:en")],
)
def test_pairs_are_read_and_shown(text, pair, shown):
    assert parse_pair(text) == pair
    assert str(pair) == shown


@pytest.mark.parametrize("text", ["", "en", "en-", "pt-BR-en", "en:de:fr", "en/de", "en-en"])
def test_what_is_no_pair_is_refused(text):
    with pytest.raises(ZooError, match="pair"):
        parse_pair(text)


@pytest.mark.parametrize("prefix", ["news.v2", "news.v2.", "./news.v2"])
def test_a_prefix_gives_every_line_of_both_files(prefix):
    rows = [("Good morning.", "Guten Morgen."), ("", "Leer"), ("Good night.", "Gute Nacht.")]
    assert list(open_corpus(prefix).read(EN_DE)) == rows
    assert list(open_corpus(prefix).read(Pair("de", "en"))) == [row[::-1] for row in rows]


@pytest.mark.parametrize("count", [1, 7])
def test_sides_of_different_length_give_both_counts(folder, count):
    (folder / "news.v2.en").write_text("Line.\n" * count)
    with pytest.raises(ZooError, match=f"en has {count} lines, but .*gz has 3"):
        list(open_corpus("news.v2").read(EN_DE))


def test_a_missing_side_lists_the_files_that_are_there():
    corpus = open_corpus("news.v2")
    assert corpus.serves(EN_DE) and not corpus.serves(Pair("en", "fr"))
    with pytest.raises(ZooError, match=r"no file news\.v2\.fr, only news\.v2\.DE\.gz, news\.v2\.en"):
        corpus.read(Pair("en", "fr"))


def test_two_files_for_one_side_are_refused(folder):
    (folder / "news.v2.en.txt").write_text("Other.\n")
    with pytest.raises(ZooError, match="Move one away"):
        open_corpus("news.v2").read(EN_DE)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("news.v2.en", r"without the language: news\.v2\."),
        (".", "is a folder"),
        ("old.xls", r"as \.xlsx"),
        ("sheet", r"Did you mean 'sheet\.csv'"),
        ("multi30", "Did you mean 'multi30k'"),
        ("multi30k:valid", "Did you mean 'val'"),
        ("absent.csv", r"no file absent\.csv"),
        ("nowhere/corpus", "no corpus nowhere/corpus"),
    ],
)
def test_a_mistaken_corpus_gets_its_mend(folder, spec, message):
    (folder / "old.xls").touch()
    (folder / "sheet.csv").touch()
    with pytest.raises(ZooError, match=message):
        open_corpus(spec)


def test_importing_loads_neither_torch_nor_any_format_library():
    code = "import sys, zoo.training.data; print({'torch', 'babel', 'lxml', 'openpyxl', 'pooch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("pair", [Pair("eng", "deu"), Pair("english", "german"), Pair("en-US", "deu_Latn")])
def test_files_are_found_under_any_name_of_their_language(pair):
    assert next(open_corpus("news.v2").read(pair)) == ("Good morning.", "Guten Morgen.")


def test_one_file_is_never_both_sides_nor_another_variety(folder):
    with pytest.raises(ZooError, match="cannot be both sides"):
        open_corpus("news.v2").read(Pair("en-US", "en-GB"))
    (folder / "news.v2.pt-PT").touch()
    assert open_corpus("news.v2").serves(Pair("pt", "en"))
    assert not open_corpus("news.v2").serves(Pair("pt-BR", "en"))


def test_each_side_has_its_own_line_ends_and_a_stray_cr_shifts_no_line(tmp_path):
    (tmp_path / "old.en").write_bytes(b"one\rdog\ntwo\rcats\n")
    (tmp_path / "old.de").write_bytes("ein Hund\rzwei Katzen\r".encode("utf-16"))
    pairs = open_corpus(str(tmp_path / "old")).read(Pair("en", "de"))
    assert list(pairs) == [("one dog", "ein Hund"), ("two cats", "zwei Katzen")]

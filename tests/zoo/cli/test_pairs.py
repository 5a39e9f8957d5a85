"""`zoo align` and `--save-pairs`, which write the same four kinds of file."""

import csv
import textwrap

import openpyxl
import pytest

import fakes
import small_jobs
import zoo.loading
from commands import refusal, succeed
from documents import docx, run, unpacked
from zoo.corpora import Pair, open_corpus, writing
from zoo.corpora.writing import PairTable, Row
from zoo.jobs.lines import Lines
from zoo.outputs import Destination
from zoo.translation.pairing import composed

ENDINGS = pytest.mark.parametrize("ending", [".tmx", ".xlsx", ".csv", ".xlf"])
PAIRS = [
    ("Installing the printer", "Den Drucker installieren"),
    ("Take the printer out of its box.", "Nehmen Sie den Drucker aus dem Karton."),
    ("Remove all of the orange tape.", "Entfernen Sie das gesamte orange Klebeband."),
    ("Connect the cable to a socket in the wall.", "Schließen Sie das Kabel an eine Steckdose in der Wand an."),
    ("The green light shows that it is ready.", "Das grüne Licht zeigt, dass er bereit ist."),
]
EN, DE = zip(*PAIRS, strict=True)


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def script(monkeypatch):
    """Have the command use a model that writes `script(sentence)`. Gives the list of what it reads."""

    def use(script, *pairs):
        translator, read = fakes.scripted(script, *pairs)
        monkeypatch.setattr(zoo.loading, "load_any", lambda *_, **__: translator)
        return read

    return use


@pytest.fixture
def german(script):
    return script(lambda text: " ".join(dict(PAIRS).get(text, text).split()[1:]) or text)


def rows(name, pair="en-de"):
    return [row for row in open_corpus(str(name), verbatim=True).read(Pair(*pair.split("-"))) if all(row)]


def correct(path, old, new):
    if path.suffix != ".xlsx":
        return path.write_bytes(path.read_bytes().replace(old.encode(), new.encode()))
    book = openpyxl.load_workbook(path)
    for cell in book.active["B"]:
        cell.value = cell.value.replace(old, new)
    return book.save(path)


@ENDINGS
def test_cells_stay_text_and_read_back_as_they_were_written(tmp_path, ending):
    texts = [
        "=1+1",
        "+49 30",
        "- item",
        "@user",
        "'=' expected",
        "'=odd",
        "=A1&'x'",
        "''-",
        "007",
        "TRUE",
        "1e5",
        "'tis",
    ]
    texts += ['a, "b"; c', "<b>x</b> &amp; ]]>", "two\nlines", "_x0041_ x005F_", "한글 😀", "10\xa0km", "a\tb"]
    table = PairTable()
    table.extend(Row("en", "de", text, text) for text in texts)
    table.write(Destination(path := tmp_path / f"pairs{ending}"))
    assert rows(path) == [(text, text) for text in texts]
    if ending == ".xlsx":
        assert {cell.data_type for row in openpyxl.load_workbook(path).active for cell in row} == {"s"}
    if ending == ".csv":
        with path.open(encoding="utf-8-sig", newline="") as file:
            header, *cells = csv.reader(file)
        assert header == ["en", "de"]
        assert not [cell for row in cells for cell in row if cell.lstrip()[0] in "=+-@"]


def test_a_workbook_goes_on_in_another_sheet_when_one_is_full(tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "_MOST_ROWS", 2)
    table = PairTable()
    table.extend(Row("en", "de", *pair) for pair in PAIRS)
    table.write(Destination(path := tmp_path / "pairs.xlsx"))
    assert (rows(path), len(openpyxl.load_workbook(path).worksheets)) == (PAIRS, 3)


@ENDINGS
def test_a_corrected_table_corrects_the_word_file_and_is_never_replaced(tmp_path, script, ending):
    read = script(lambda text: text.replace("Press", "Presse").replace("door", "Tor"))
    first = f"<w:p>{run('Press ')}{run('Start', '<w:b/>')}{run(' now. Close the door.')}</w:p>"
    (tmp_path / "a.docx").write_bytes(docx(first + f"<w:p>{run('Close the door.')}</w:p>"))
    command, table = ["run", "-i", "a.docx", "-o", "b.docx"], tmp_path / f"pairs{ending}"
    succeed(*command, "--save-pairs", table)
    assert rows(table) == [("Press Start now.", "Presse Start now."), ("Close the door.", "Close the Tor.")]
    correct(table, "Presse Start now", "Jetzt auf Start drücken")
    correct(table, "Close the Tor", "Tür zu")
    corrected = table.read_bytes()
    read.clear()
    assert "has been changed" in refusal(*command, "--save-pairs", table)
    assert "would overwrite" in refusal(*command, "--memory", table, "--save-pairs", table, "--overwrite")
    succeed(*command, "--memory", table, "--save-pairs", f"again{ending}")
    written = unpacked((tmp_path / "b.docx").read_bytes())["word/document.xml"].decode()
    written = written.replace('<w:lang w:val="de-DE"/>', "").replace("<w:rPr></w:rPr>", "")
    assert f"{run('Jetzt auf ')}{run('Start', '<w:b/>')}{run(' drücken. Tür zu.')}" in written
    assert (written.count("Tür zu."), read, table.read_bytes()) == (2, [], corrected)
    assert rows(f"again{ending}") == rows(table)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "Save {count} files. Then <b>close</b> it.\n&Open\nname\tsize of 3\n- an item\n\n42\nSAVE ALL NOW\n"),
        ("a.md", "# One\n\nType `zoo run` and\nwait. See [the page](a.md)\\\nfor more. ![A cat](c.png) Done.\n"),
        ("a.html", "<p>Fish &amp; chips<br>cost <code>a &lt; b</code> here. Eat <i>them</i> <img src=x> up.</p>"),
        ("a.po", 'msgid "Found %d file. Go on?"\nmsgstr ""\n\nmsgid "_Quit\\nthe app"\nmsgstr ""\n'),
        ("a.srt", "1\n00:00:01,000 --> 00:00:02,000\nWe go\n\n2\n00:00:02,000 --> 00:00:03,000\nhome now. Yes.\n"),
    ],
)
def test_saved_pairs_alone_give_the_same_document_again(tmp_path, script, name, text):
    read = script(lambda text: text.replace("e", "ee"))
    (tmp_path / name).write_text(text)
    succeed("run", "-i", name, "-o", f"1{name}", "--save-pairs", "pairs.csv")
    read.clear()
    succeed("run", "-i", name, "-o", f"2{name}", "--memory", "pairs.csv")
    assert (read, (tmp_path / f"2{name}").read_text()) == ([], (tmp_path / f"1{name}").read_text())


def test_through_a_pivot_the_pairs_have_the_first_and_the_last_language(script):
    steps = {"Un chat dort, il songe.": "A cat sleeps. It dreams.", "Bien.": "Good.", "Good.": "Gut."}
    script(
        (steps | {"A cat sleeps.": "Eine Katze schläft.", "It dreams.": "Sie träumt."}).get, "fr-en", "en-de", "fr-de"
    )
    succeed(
        "run", "--from", "fr", "--to", "de", "--via", "en", "--save-pairs", "p.tmx", "Un chat dort, il songe. Bien."
    )
    assert rows("p.tmx", "fr-de") == [("Un chat dort, il songe.", "Eine Katze schläft. Sie träumt."), ("Bien.", "Gut.")]
    assert composed([((0, 5), (0, 4)), ((6, 9), (5, 8))], [((0, 8), (0, 7))]) == []


def test_a_folder_s_pairs_go_into_one_table(tmp_path, german):
    (tmp_path / "en").mkdir()
    for name, text in zip(("a.md", "b.txt"), EN[1:], strict=False):
        (tmp_path / "en" / name).write_text(text)
    succeed("run", "-i", "en", "-o", "de", "--save-pairs", "pairs.xlsx")
    assert [source for source, _ in rows("pairs.xlsx")] == [*EN[1:3]]


def test_a_resumed_job_saves_the_pairs_from_before_it_stopped(tmp_path, untrained, monkeypatch):
    small_jobs.shorten(monkeypatch.setattr)
    (tmp_path / "in.txt").write_text("".join(f"A dog {'runs ' * n}far.\n" for n in range(10)))
    command = ["run", "--model", untrained, "--max-length", 3, "-i", "in.txt", "-o", "out.txt", "--resume"]
    records = Lines.records
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(
            Lines, "records", lambda work, chunk, tell: records(work, chunk, tell) if chunk.first < 5 else 1 / 0
        )
        succeed(*command, "--save-pairs", "pairs.tmx")
    assert "--save-pairs" in refusal(*command)
    assert "after line 4" in succeed(*command, "--save-pairs", "pairs.tmx").stderr
    lines = ((tmp_path / name).read_text().splitlines() for name in ("in.txt", "out.txt"))
    assert [(a, b.split()) for a, b in rows("pairs.tmx")] == [
        (a, writing._xml(b).split()) for a, b in zip(*lines, strict=True)
    ]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--save-pairs", "pairs.txt"], ".tmx, .xlsx, .csv or .xlf"),
        (["--save-pairs", "p.csv", "--review", "p.csv"], "would overwrite"),
        (["--save-pairs", "p.csv", "-o", "p.csv"], "would overwrite"),
        (["--save-pairs", "absent/p.csv"], "Cannot write"),
    ],
)
def test_a_table_that_cannot_be_written_is_refused_before_the_work(tmp_path, german, flags, cause):
    assert cause in refusal("run", *flags, "dog")
    assert (german, [*tmp_path.iterdir()]) == ([], [])


@ENDINGS
def test_align_pairs_documents_of_two_formats_and_counts_what_it_left_out(tmp_path, german, ending):
    untranslated = "This part was left as it is in the manual."
    (tmp_path / "a.md").write_text(
        f"# {EN[0]}\n\n{EN[1]} **{EN[2]}**\n\nCall us.\n\n{EN[3]}\n\n{EN[4]}\n\n{untranslated}"
    )
    paragraphs = [DE[0], DE[1], f"{DE[2]} {DE[3]}", DE[4], untranslated]
    (tmp_path / "b.docx").write_bytes(docx("".join(f"<w:p>{run(text)}</w:p>" for text in paragraphs)))
    said = succeed("align", "a.md", "b.docx", "--pair", "en-de", "-o", f"pairs{ending}").stderr
    assert rows(f"pairs{ending}") == PAIRS
    assert all(part in said for part in ("5 pairs", "2 of 7", "1 of 6"))


@pytest.mark.parametrize(
    ("source", "target", "names"),
    [
        ("en", "de", ["en/a.md", "de/a.md", "en/sub/b.txt", "de/sub/b.txt"]),
        ("docs", "docs/de", ["docs/a.md", "docs/de/a.html", "docs/b.txt", "docs/de/B_de-DE.txt"]),
        ("all", "all", ["all/a.en.md", "all/a.de.md", "all/b.txt", "all/b (German).txt"]),
    ],
)
def test_align_pairs_the_files_of_two_folders_by_name(tmp_path, german, source, target, names):
    for name, text in zip([*names, f"{source}/alone.md"], [EN[1], DE[1], EN[2], DE[2], EN[3]], strict=True):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert "alone.md" in succeed("align", source, target, "--pair", "en-de", "-o", "pairs.csv").stderr
    assert rows("pairs.csv") == PAIRS[1:3]


@pytest.mark.parametrize("ending", [".json", ".po"])
def test_align_pairs_messages_by_their_keys(tmp_path, german, ending):
    entry = '"{}": "{}"' if ending == ".json" else 'msgid "{}"\nmsgstr "{}"\n'
    for name, texts in (("en", EN if ending == ".json" else [""] * 5), ("de", DE)):
        entries = [entry.format(*both) for both in zip(EN, texts, strict=True)][:: -1 if name == "de" else 1]
        (tmp_path / f"{name}{ending}").write_text(
            f"{{{', '.join(entries)}}}" if ending == ".json" else "\n".join(entries)
        )
    succeed("align", f"en{ending}", f"de{ending}", "--pair", "en-de", "-o", "pairs.csv")
    assert sorted(rows("pairs.csv")) == sorted(PAIRS)


def test_align_joins_the_lines_of_wrapped_text(tmp_path, german):
    for name, texts in (("book.en", EN), ("book.de", DE)):
        (tmp_path / name).write_text(f"{texts[0]}\n\n{textwrap.fill(' '.join(texts[1:] * 2), 60)}\n")
    succeed("align", "book.en", "book.de", "--pair", "en-de", "-o", "pairs.csv")
    assert rows("pairs.csv") == PAIRS + PAIRS[1:]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["de.txt", "en.txt", "-o", "p.tmx"], "is in German"),
        (["en.txt", "en.txt", "-o", "p.tmx"], "given twice"),
        (["en.txt", "absent.txt", "-o", "p.tmx"], "no absent.txt"),
        (["en.txt", "empty.txt", "-o", "p.tmx"], "no text"),
        (["en.txt", ".", "-o", "p.tmx"], "two files, or two folders"),
        (["en.txt", "de.txt", "-o", "p.json"], ".tmx, .xlsx, .csv or .xlf"),
        (["en.txt", "de.txt", "-o", "theirs.csv"], "--overwrite"),
        (["en.txt", "theirs.csv", "-o", "theirs.csv", "--overwrite"], "would overwrite an input"),
        (["en.txt", "de.po", "-o", "p.tmx"], "none that is finished"),
    ],
)
def test_align_refuses_a_mistake_before_it_translates(tmp_path, german, words, cause):
    texts = {"en.txt": " ".join(EN), "de.txt": " ".join(DE), "empty.txt": "", "theirs.csv": "en,de\n"}
    for name, text in (texts | {"de.po": '#, fuzzy\nmsgid "Yes"\nmsgstr "Ja"\n'}).items():
        (tmp_path / name).write_text(text)
    assert cause in refusal("align", *words, "--pair", "en-de")
    assert not german

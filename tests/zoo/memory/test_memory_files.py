"""A memory's file: what is read of it, and that its index is only a cache."""

import asyncio
import os

import pytest

from fakes import FakeModel, scripted
from zoo import ZooError
from zoo.memory import files
from zoo.serving.served import ServedModels
from zoo.serving.waiting import when_ready
from zoo.translation import streaming
from zoo.translation.options import TranslateOptions
from zoo.translation.router import Router

PO = """msgid ""
msgstr "Language: de\\nContent-Type: text/plain; charset=UTF-8\\n"

msgid "Save %s now"
msgstr "Jetzt\u00a0%s sichern"

#, fuzzy
msgid "Quit"
msgstr "Ende"
"""
XLIFF = """<xliff version="1.2"><file source-language="en" target-language="de"><body>
<trans-unit id="1"><source>Save <ph id="1">%s</ph> now</source><target>Jetzt\u00a0<ph id="1">%s</ph> sichern</target>
</trans-unit><trans-unit id="2"><source>Quit</source><target state="needs-review-translation">Ende</target></trans-unit>
</body></file></xliff>"""
TMX = """<tmx version="1.4"><body><tu><tuv xml:lang="en-US"><seg>Save <ph>%s</ph> now</seg></tuv>
<tuv xml:lang="de-DE"><seg>Jetzt\u00a0<ph>%s</ph> sichern</seg></tuv></tu></body></tmx>"""
CSV = "\ufeffde;en\r\nAlt %s;Save %s now\r\nJetzt\u00a0%s sichern;Save %s now\r\n;Quit\r\n"


def translated(lines, memory):
    return scripted(str.upper)[0].translate(lines, memory=memory)


@pytest.fixture
def indexed(monkeypatch, tmp_path):
    """Every file gets an index, in this folder."""
    monkeypatch.setattr(files, "_SMALL", 0)
    monkeypatch.setattr(files, "CACHE", tmp_path / "cache")
    return tmp_path / "cache"


@pytest.mark.parametrize(("name", "text"), [("m.po", PO), ("m.xlf", XLIFF), ("m.tmx", TMX), ("m.csv", CSV)])
def test_reviewed_entries_are_read_with_their_placeholders_and_spaces(tmp_path, name, text):
    (tmp_path / name).write_text(text, newline="")
    assert translated(["Save {file} now", "Quit"], tmp_path / name) == ["Jetzt\u00a0{file} sichern", "QUIT"]


def test_the_codes_of_a_tmx_place_a_passages_tags(tmp_path):
    code = '<bpt i="{0}">{{\\b </bpt>{1}<ept i="{0}">}}</ept>'.format
    sides = f"{code(1, 'Dogs')} chase {code(2, 'cats')}", f"{code(2, 'Katzen')} fliehen vor {code(1, 'Hunden')}"
    unit = '<tu><tuv xml:lang="en"><seg>{}</seg></tuv><tuv xml:lang="de"><seg>{}</seg></tuv></tu>'.format(*sides)
    (tmp_path / "m.tmx").write_text(f"<tmx><body>{unit}</body></tmx>")
    assert translated(["<b>Dogs</b> chase <i>cats</i>"], tmp_path / "m.tmx") == [
        "<i>Katzen</i> fliehen vor <b>Hunden</b>"
    ]


def test_a_later_file_wins(tmp_path):
    (tmp_path / "a.en").write_text("Open\nShut\n")
    (tmp_path / "a.de").write_text("Auf\nZu\n")
    (tmp_path / "b.tsv").write_text("en\tde\nOpen\tÖffnen\n")
    assert translated(["Open", "Shut"], [tmp_path / "a", tmp_path / "b.tsv"]) == ["Öffnen", "Zu"]
    assert translated(["Open"], [tmp_path / "b.tsv", tmp_path / "a"]) == ["Auf"]


def test_a_change_counts_at_once_even_with_the_same_size_and_time(tmp_path, indexed):
    (path := tmp_path / "m.tsv").write_text("en\tde\nOpen\tAuf\n")
    before = path.stat()
    assert translated(["Open"], path) == ["Auf"]
    path.write_text("en\tde\nOpen\tLos\n")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert translated(["Open"], path) == ["Los"]
    assert len(list(indexed.iterdir())) == 1


@pytest.mark.parametrize("kept", [0, 50, 5000])
def test_a_damaged_index_is_built_again(tmp_path, indexed, kept):
    (path := tmp_path / "m.tsv").write_text("en\tde\nOpen\tAuf\n")
    translated(["Open"], path)
    [index] = indexed.iterdir()
    files._open.cache_clear()
    index.write_bytes(index.read_bytes()[:kept])
    assert translated(["Open"], path) == ["Auf"]


def test_a_memory_works_where_no_index_can_be_kept(tmp_path, indexed):
    indexed.write_text("no folder")
    (path := tmp_path / "m.tsv").write_text("en\tde\nOpen\tAuf\n")
    assert translated(["Open"], path) == ["Auf"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("m.tsv", "en\tfr\nOpen\tOuvrir\n", "no columns for 'en' and 'de'"),
        ("m.po", PO.replace("Language: de", "Language: fr"), "to fr, not en-de"),
        ("m.tmx", TMX[:-20], "not well-formed"),
        ("m.tsv", "source\ttarget\n" + "The file is open.\tLe fichier est déjà ouvert.\n" * 5, "are in French"),
        ("m.xlsx", "no workbook", "m.xlsx"),
    ],
)
def test_a_memory_in_other_languages_or_a_damaged_one_is_refused(tmp_path, indexed, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(ZooError, match=message):
        translated(["Open"], tmp_path / name)
    assert not list(indexed.iterdir())


def test_a_catalog_is_read_backwards_only_into_english(tmp_path):
    (path := tmp_path / "m.po").write_text(PO)
    translator, line = scripted(str.upper, "de-en", "de-fr")[0], "Jetzt %s sichern"
    assert translator.translate([line], to="en", memory=path) == ["Save %s now"]
    with pytest.raises(ZooError, match="not de-fr"):
        translator.translate([line], to="fr", memory=path)


def test_a_server_uses_a_memory_only_for_its_languages_and_sees_it_change(tmp_path):
    (path := tmp_path / "m.tsv").write_text("en\tde\nOpen\tAuf\n")
    server = ServedModels(Router([FakeModel(str.upper, "en-de", "en-fr")]), TranslateOptions(memory=path))

    def served(to):
        route = asyncio.run(when_ready(lambda: asyncio.to_thread(server.route, None, {"to": to})))
        return next(streaming.translate(route, ["Open"])).translation

    assert [served("de"), served("fr")] == ["Auf", "OPEN"]
    path.write_text("en\tde\nOpen\tLos\n")
    assert served("de") == "Los"

"""Exact matches, on a fake model that writes in capitals, so that whatever it translated shows."""

import csv
import io
import random
import re

import pytest

import zoo
from fakes import scripted
from zoo.results import Match
from zoo.translation.review import Notes, Review, replay


def translated(line, entries, *pairs, **options):
    return scripted(str.upper, *pairs)[0].translate([line], memory=entries, **options)[0]


def test_an_exact_match_comes_out_as_written_and_the_model_never_reads_it():
    translator, read = scripted(str.upper)
    written = "Guten Tag\u00a0! „Na?“ <sup>1</sup>"
    [result] = translator.stream(["  Good  day!"], memory={"Good day!": written})
    assert (result.translation, read) == (f"  {written}", [])
    assert result.as_json()["segments"][0]["match"] == {"source": "Good day!", "target": written, "similarity": 1}


def test_sentences_match_one_by_one_and_the_model_gets_the_rest():
    translator, read = scripted(str.upper)
    [result] = translator.stream(["Go home. It rains. We stay. Bye now."], memory={"It rains.": "Es regnet."})
    assert result.translation == "GO HOME. Es regnet. WE STAY. BYE NOW."
    assert {text.lower() for text in read} == {"go home.", "we stay.", "bye now."}
    assert [segment["match"] is None for segment in result.as_json()["segments"]] == [True, False, True, True]


def test_a_paragraph_matches_whole_and_by_its_sentences():
    memory = {"It rains. We stay at home.": "Es regnet. Wir bleiben daheim.", "Stop. Wait.": "Halt an und warte."}
    assert translated("Stop. Wait.", memory) == "Halt an und warte."
    assert translated("We stay at home.", memory) == "Wir bleiben daheim."
    assert translated("Wait.", memory) == "WAIT."


def test_a_sentence_corrected_later_wins_over_its_paragraph():
    old, new = {"It rains. We stay at home.": "Es regnet. Wir bleiben daheim."}, {"It rains.": "Es schüttet."}
    assert translated("It rains. We stay at home.", [old, new]) == "Es schüttet. Wir bleiben daheim."
    assert translated("It rains. We stay at home.", [new, old]) == "Es regnet. Wir bleiben daheim."


def test_the_latest_entry_wins_and_one_that_is_added_counts_at_once():
    memory = zoo.Memory([("Open", "Offen"), ("Open", "Auf"), ("Page 1", "Erste Seite"), ("Page 2", "Seite 2")])
    assert translated("Open", memory) == "Auf"
    memory.add([("Open", "Öffnen")])
    assert [translated(line, memory) for line in ("Open", "Page 1", "Page 7")] == ["Öffnen", "Erste Seite", "Seite 7"]


@pytest.mark.parametrize(
    ("source", "target", "line", "expected"),
    [
        ("Page 2 of 5", "Von 5 Seiten die 2.", "Page 5 of 12", "Von 12 Seiten die 5."),
        ("It weighs 1,000.5 kg.", "Es wiegt 1.000,5 kg.", "It weighs 2,345.75 kg.", "Es wiegt 2.345,75 kg."),
        ("It weighs 2.5 kg.", "Es wiegt 2,5 kg.", "It weighs 1,200 kg.", "Es wiegt 1.200 kg."),
        ("Get version 2.5 now.", "Hol Version 2.5.", "Get version 3.1 now.", "Hol Version 3.1."),
        ("Due on 2024-03-05.", "Fällig am 05.03.2024.", "Due on 2025-11-30.", "Fällig am 30.11.2025."),
        ("Give {a} to {b}.", "{b} bekommt {a}.", "Give %(x)s to {a}.", "{a} bekommt %(x)s."),
        ("Copy %s to %s", "%s nach %s kopieren", "Copy {0} to {1}", "{0} nach {1} kopieren"),
        ("Click <b>Save</b> now.", "Jetzt <b>Sichern</b>.", "Click <i>Save</i> now.", "Jetzt <i>Sichern</i>."),
        ("Click <b>Save</b> now.", "Jetzt <b>Sichern</b>.", "Click Save now.", "Jetzt Sichern."),
        ('Press <x id="1"/> now.', 'Nun <x id="1"/> drücken.', 'Press <x id="7"/> now.', 'Nun <x id="7"/> drücken.'),
        ('Press <x id="1"/> now.', 'Nun <x id="1"/> drücken.', "Press now.", "Nun drücken."),
        ('See <a href="/en">it</a>.', '<a href="/de">Da</a>.', 'See <a href="/en">it</a>.', '<a href="/de">Da</a>.'),
        ("&File", "&Datei", "&File", "&Datei"),
        ("파일 3개를 지웁니다.", "Löscht 3 Dateien.", "파일 12개를 지웁니다.", "Löscht 12 Dateien."),
        ("删除3个文件。", "Löscht 3 Dateien.", "删除40个文件。", "Löscht 40 Dateien."),
    ],
)
def test_a_match_gets_the_new_numbers_placeholders_and_tags(source, target, line, expected):
    assert translated(line, {source: target}) == expected


@pytest.mark.parametrize(
    ("source", "target", "line"),
    [
        ("Take 3 pills.", "Nimm drei Pillen.", "Take 4 pills."),
        ("Walk 5 miles.", "Geh 5 Meilen (8 km).", "Walk 7 miles."),
        ("Page 1 of 1", "Von 1 Seiten die 1.", "Page 2 of 9"),
        ("Open it", "Öffne es", "open it"),
        ("{n, plural, other {# cats}} left", "{n, plural, other {# Katzen}} da", "{n, plural, other {# dogs}} left"),
    ],
)
def test_a_match_whose_values_have_no_certain_place_is_not_exact(source, target, line):
    [result] = scripted(str.upper)[0].stream([line], memory={source: target})
    assert result.translation == scripted(str.upper)[0].translate([line])[0]
    assert not any(segment.match and segment.match.similarity == 1 for segment in result.segments)


@pytest.mark.parametrize(
    ("source", "target", "line", "expected"),
    [
        ("Ask Anna today.", "Frag Anna heute.", "Ask <b>Anna</b> today.", "Frag <b>Anna</b> heute."),
        ("Ask Anna.", "Frag Anna.", "<i>Well. Ask <b>Anna</b>.</i> Go.", "<i>WELL. Frag <b>Anna</b>.</i> GO."),
        ("Type ls now.", "Jetzt ls tippen.", "Type <code>ls</code> now.", "Jetzt <code>ls</code> tippen."),
        ("Anna meets Paul.", "Anna trifft Paul.", "Anna meets<br>Paul.", "Anna trifft<br>Paul."),
        ("Ask Anna.", "Frag Anna.", "Ask Anna.<img src=a>", "Frag Anna.<img src=a>"),
        ("Ask Anna or Paul.", "Frag Anna oder Paul.", "Ask Anna <img> or Paul.", "Frag Anna <img> oder Paul."),
        ("Cats and dogs", "Hund & Katz", "Cats and dogs", "Hund &amp; Katz"),
        ("Cats &amp; dogs", "Hund &amp; Katz", "Cats &amp; dogs", "Hund &amp; Katz"),
    ],
)
def test_formatting_is_projected_onto_a_match(source, target, line, expected):
    assert translated(line, {source: target}, markup="html") == expected


def test_exact_matches_pass_a_pivot():
    options = {"from_": "de", "to": "fr", "via": "en"}
    line = translated("Es regnet. Geh heim.", {"Es regnet.": "Il pleut."}, "de-en", "en-fr", **options)
    assert line == "Il pleut. GEH HEIM."


def test_a_catalog_gets_its_light_markup_and_line_breaks_where_the_translator_put_them(tmp_path):
    memory = {"Click **Save** now": "Nun **Sichern** wählen", "Stop here\nand wait": "Hier bitte\nwarten"}
    (tmp_path / "in.po").write_text(
        'msgid "Click **Save** now"\nmsgstr ""\n\nmsgid "Stop here\\nand wait"\nmsgstr ""\n'
    )
    scripted(str.upper)[0].translate_file(tmp_path / "in.po", tmp_path / "out.po", memory=memory)
    written = (tmp_path / "out.po").read_text().replace('"\n"', "")
    assert 'msgstr "Nun **Sichern** wählen"' in written
    assert 'msgstr "Hier bitte\\nwarten"' in written


def test_a_match_is_aligned_on_request():
    [result] = scripted(str.upper)[0].stream(["Anna sleeps"], memory={"Anna sleeps": "Da schläft Anna"}, align=True)
    assert (0, 4, 11, 15) in result.segments[0].alignment


def test_the_review_counts_and_shows_matches_also_after_a_job(caplog):
    translator, direct, notes, replayed = scripted(str.title)[0], Review(True), Notes(True), Review(True)
    for review in (direct, notes):
        results = list(translator.stream(["It rains. Go.", "42"], memory={"It rains.": "=Regen"}, review=review))
    replay(notes.rows, replayed)
    assert results[0].segments[0].match == Match("It rains.", "=Regen", 1)
    with caplog.at_level("INFO", "zoo"):
        direct.report(), replayed.report()
    assert caplog.messages.count("Memory: 1 exact, 0 near and 1 new sentences.") == 2
    assert replayed.table() == direct.table()
    [row] = csv.DictReader(io.StringIO(direct.table().decode("utf-8-sig")))
    assert (row["match"], row["match source"], row["match translation"]) == ("1.00", "It rains.", "'=Regen")


@pytest.mark.parametrize("markup", [None, "html"])
def test_whatever_tags_either_side_has_a_match_keeps_its_words_and_gets_just_the_lines_tags(markup):
    draws, translator = random.Random(0), scripted(str.upper)[0]

    def tagged(words, most):
        words = list(words)
        for _ in range(draws.randint(0, most)):
            first, last = sorted(draws.choices(range(len(words)), k=2))
            tag = draws.choice(["b", "i", "br", "img", "wbr"])
            if tag in "bi":
                words[first : last + 1] = [f"<{tag}>{' '.join(words[first : last + 1])}</{tag}>"]
            else:
                words[first] = draws.choice(["{}<{}/>", "{} <{}/>", "<{1}/>{0}", "<{1}/> {0}"]).format(
                    words[first], tag
                )
        return " ".join(words)

    source, target = ["Anna", "has", "{}", "dogs."], ["Es", "besitzt", "Anna", "{}", "Hunde."]
    for _ in range(100):
        entry = {
            re.sub(r"(<\w+)", r"\1 id='1'", tagged(source, 3)).format(2): re.sub(
                r"(<\w+)", r"\1 id='1'", tagged(target, 3)
            ).format(2)
        }
        line = tagged([*["Well."] * draws.randint(0, 1), *source], 4).format(7)
        [result] = translator.stream([line], memory=entry, markup=markup)
        if markup or "<" in next(iter(entry)):  # Or the translator's own tags would stay.
            assert sorted(re.findall("<.*?>", result.translation)) == sorted(re.findall("<.*?>", line)), (line, entry)
        words = re.sub("<.*?>", "", re.sub("<br.*?>", " ", result.translation)).replace("WELL.", "").split()
        assert " ".join(words).replace(" .", ".") == "Es besitzt Anna 7 Hunde.", (line, entry, result.translation)

"""A catalog's messages on their way through the pipeline: what the model reads for a count, and what a review shows."""

import csv
import json
import re

import pytest
from babel import Locale

from commands import succeed
from fakes import scripted
from zoo.documents import Builder

ICU = "{n, plural, one {%s dog} other {%s dogs}}"
XLIFF = '<xliff version="1.2"><file><body><trans-unit id="a"><source>%s</source></trans-unit></body></file></xliff>'
PLURALS = {
    "icu.json": json.dumps([ICU % ("#", "#")]),
    "named.json": json.dumps([ICU % ("{n, number}", "{n, number}")]),
    "keys.json": json.dumps({"a_one": "<b>{{count, number}}</b> dog", "a_other": "<b>{{count, number}}</b> dogs"}),
    "angular.xlf": XLIFF % (ICU % ('<x id="I"/>', '<x id="I"/>')),
    "a.po": 'msgid "%d dog"\nmsgid_plural "%d dogs"\nmsgstr[0] ""\n',
}


def through(tmp_path, name, source, script, language):
    (tmp_path / name).write_text(source)
    scripted(script, f"en-{language}")[0].translate_file(tmp_path / name, tmp_path / f"out-{name}")
    return (tmp_path / f"out-{name}").read_text()


@pytest.mark.parametrize("language", ["ro", "fr", "ru"])
@pytest.mark.parametrize("name", PLURALS)
def test_a_model_that_inflects_for_its_number_gives_each_form_its_category(tmp_path, name, language):
    rule = Locale(language).plural_form

    def inflected(sentence):
        number = sentence.split()[0]
        return f"{number.replace(',', ' ').replace('.', ',')} IS{rule(float(number.replace(',', ''))).upper()}"

    written = through(tmp_path, name, PLURALS[name], inflected, language)
    wanted = ["one", "many" if language == "fr" else "few", *["many"] * (language == "ru"), "other"]
    if name == "a.po" and language == "ru":
        wanted.pop()  # gettext has no fractions.
    assert [word.lower() for word in re.findall(r" IS(\w+)", written)] == wanted
    assert not re.search(r"\d IS", written)


def test_a_count_that_the_model_spells_out_takes_the_place_of_that_word(tmp_path):
    answers = {"1 dog": "ein Hund", "17 dogs": "17 Hunde"}
    written = through(tmp_path, "a.json", PLURALS["icu.json"], answers.__getitem__, "de")
    assert json.loads(written) == ["{n, plural, one {# Hund} other {# Hunde}}"]


def test_a_count_keeps_its_order_among_unnumbered_placeholders(tmp_path):
    source = json.dumps({"one": "%s has %d dog", "other": "%s has %d dogs"})
    written = through(tmp_path, "a.json", source, lambda sentence: " ".join(reversed(sentence.split())), "de")
    assert [re.findall("%.", text) for text in json.loads(written).values()] == [["%s", "%d"]] * 2


def test_a_review_shows_a_messages_key_and_its_placeholders_own_text(untrained, tmp_path):
    (tmp_path / "a.json").write_text(json.dumps({"=menu": {"ask": "red $t(dog)\nOld cat"}}))
    paths = ["-i", tmp_path / "a.json", "-o", tmp_path / "b.json", "--review", tmp_path / "r.csv"]
    done = succeed("run", "--model", untrained, "--max-length", 3, *paths)
    with (tmp_path / "r.csv").open(encoding="utf-8-sig", newline="") as file:
        [row] = csv.DictReader(file)
    assert (row["key"], row["source"]) == ("'=menu.ask", "red $t(dog)\nOld cat")
    assert row["translation"] == json.loads((tmp_path / "b.json").read_text())["=menu"]["ask"]
    assert "'$t(dog)' had to be forced" in row["warnings"]
    assert "Line 1 ('=menu.ask')" in done.stderr


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ('<x id="1"/>', '<x id="1"/>'),
        ("<w:r><w:t>A&amp;B</w:t></w:r>", "A&B"),
        ("<w:r><w:drawing/></w:r>", "[…]"),
        (f'<img src="{"a" * 9999}">', "[…]"),
    ],
    ids=["tag", "Word's field", "Word's picture", "long tag"],
)
def test_a_span_is_shown_as_what_a_person_would_know_it_by(source, shown):
    builder = Builder()
    builder.text("See ")
    builder.span(source)
    assert builder.passage().readable() == f"See {shown}"

"""A translation that fails a check is tried again, and only what cannot be mended is warned of."""

import pytest

from fakes import FakeModel
from zoo.translation.router import Router
from zoo.translation.translator import Translator

LONG = "When the light turns red, stop the machine and call the foreman at once."
ANSWERS = {
    "A dog runs.": ["Ein Hund rennt.", "Ein Hund läuft."],
    "Take 250 pills.": ["Nimm 520 Pillen.", "Nimm 25 Pillen.", "Nimm 250 Pillen."],
    "It costs 10 pounds.": ["Es kostet 10 Euro.", "Es kostet 10 Pfund."],
    "A dog sleeps here.": ["Ein Hund Hund Hund schläft.", "Hier schläft ein Hund."],
    "Open the door": ["Open the door", "Open the door!", "Öffne die Tür"],
    "Save File": ["Save File"],
    "Pay €12 or £ 5.": ["Zahle € 12 oder £ 5."],
    "save file": ["speichere die Datei"],
    LONG: ["Wenn es rot wird."],
    "When the light turns red,": ["Wenn das Licht rot wird."],
    "stop the machine and call the foreman at once.": ["Stoppe die Maschine und rufe den Meister."],
    "Take 75 pills.": ["Nimm 57 Pillen.", "Nimm 7 Pillen."],
}
MENDED = {
    "A dog runs.": "Ein Hund rennt.",
    "Take 250 pills.": "Nimm 250 Pillen.",
    "It costs 10 pounds.": "Es kostet 10 Pfund.",
    "A dog sleeps here.": "Hier schläft ein Hund.",
    "Open the door": "Öffne die Tür",
    "Save File": "Speichere die Datei",
    LONG: "Wenn das Licht rot wird, stoppe die Maschine und rufe den Meister.",
}


@pytest.fixture
def model():
    model = FakeModel(lambda text: ANSWERS.get(text, text))
    model.hypotheses = 4
    return model


def results(model, lines, **options):
    streamed = Translator(Router([model])).stream(lines, **options)
    return [(result.translation, [warning.kind for warning in result.warnings]) for result in streamed]


@pytest.mark.parametrize("n_best", [1, 2])
def test_a_fault_is_mended_with_no_warning_whatever_the_batch(model, n_best):
    expected = [(translation, []) for translation in MENDED.values()]
    assert results(model, MENDED, n_best=n_best) == expected
    assert [results(model, [line], n_best=n_best)[0] for line in MENDED] == expected


def test_a_clean_line_is_translated_once(model):
    results(model, MENDED)
    assert model.read.count("A dog runs.") == 1


def test_what_cannot_be_mended_stays_and_is_warned_of(model):
    lines = ["Take 75 pills.", "Save", "OPEN THE CASE", "See https://example.org/a now", "London", "NASA"]
    kinds = [["number"], ["untranslated"], ["untranslated"], ["untranslated"], [], []]
    assert results(model, lines) == list(zip(["Nimm 57 Pillen.", *lines[1:]], kinds, strict=True))


def test_the_search_s_own_answer_can_be_had(model):
    assert results(model, ["Take 250 pills."], retry=False) == [("Nimm 520 Pillen.", ["number"])]
    assert results(model, [LONG], split=False) == [("Wenn es rot wird.", ["short"])]


def test_an_amount_gets_no_space_after_its_sign_that_it_did_not_have(model):
    assert results(model, ["Pay €12 or £ 5."]) == [("Zahle €12 oder £ 5.", [])]

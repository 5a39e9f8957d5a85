import pytest

from zoo.translation import checks


@pytest.mark.parametrize(
    ("source", "translation", "kinds"),
    [
        ("It costs 250 euros.", "Es kostet 520 Euro.", ["number"]),
        ("It costs 100 euros.", "Es kostet 1000 Euro.", ["number"]),
        ("Take 2 pills.", "Nimm 3 Pillen.", ["number"]),
        ("Open since 1995.", "Seit langem offen.", ["number"]),
        ("It costs 1,000.50 on 03/10/2024.", "Es kostet 1 000,50 am 10.3.2024.", []),
        ("Forty cats cost 30,000 won.", "고양이 40마리는 3만 원이다.", []),
        ("I have 2 dogs.", "Ich habe zwei Hunde.", []),
        ("Room 25 is free.", "الغرفة ٢٥ متاحة.", []),
        ("A dog runs along the beach.", "Ein Hund Hund Hund läuft.", ["repetition"]),
        ("A man sits on a bench in the park.", "Ein Mann auf einer Bank auf einer Bank im Park.", ["repetition"]),
        ("No, no, no, no, he said.", "Nein, nein, nein, nein, sagte er.", []),
        ("Could not open it.", "Could not open it.", ["untranslated"]),
        ("Banco Santander S.A.", "Banco Santander S.A.", []),
        ("The committee met on Monday and decided nothing at all.", "Der Ausschuss.", ["short"]),
        ("The committee met on Monday and decided nothing.", "委员会周一开会，未作决定。", []),
        ("A dog.", "Ein Hund steht vor einem großen Gebäude.", ["long"]),
        ("It costs €12 or 10 pounds.", "Es kostet 12 Euro oder 10 Euro.", ["number"]),
        ("It costs $5 million or £10.", "Es kostet 5 Mio. US-Dollar oder 10 Pfund.", []),
        ("We meet at 3:30 pm.", "Wir treffen uns um 15.30 Uhr.", []),
        ("We meet at 3 pm.", "Wir treffen uns um 3 Uhr.", []),
        ("We meet at 3 pm.", "Wir treffen uns um 16 Uhr.", ["number"]),
        ("Log in", "Log in", ["untranslated"]),
        ("Go to www.example.org", "Go to www.example.org.", ["untranslated"]),
        ("Banco de España", "Banco de España", []),
        ("10 000 km.", "10 000 km", []),
        ("OK", "In Ordnung", []),
    ],
)
def test_a_doubtful_translation_gets_its_warning_and_a_right_one_none(source, translation, kinds):
    assert [notice.kind for notice in checks.of_pair(source, translation)] == kinds

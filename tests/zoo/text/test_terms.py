import re
import unicodedata

import pytest

from zoo.text.terms import Glossary, locate

TERMS = [
    "cat",
    "New York",
    "York City Hall",
    "e-mail",
    "C++",
    "Straße",
    "iyi izin",
    "사과",
    "인공 지능",
    "API",
    "数据",
    "数据库",
    "แมว",
]


@pytest.mark.parametrize(
    "marked",
    [
        "⟦CAT⟧, ⟦cat⟧-like, wild-⟦cat⟧ and the ⟦Cat⟧’s, but not cats, scatter or cat_1",
        "In ⟦new  york⟧ by ⟦E‑mail⟧, in ⟦C++⟧ but not C, on the ⟦STRASSE⟧",
        "⟦İYİ İZİN⟧ ve ⟦İyi izin⟧",
        "New ⟦York City Hall⟧",
        "⟦사과⟧를 ⟦사과⟧들에게는 ⟦사과⟧입니다 ⟦인공 지능⟧으로 ⟦API⟧를, 사과나무 풋사과",
        unicodedata.normalize("NFD", "⟦사과⟧를 ⟦사과⟧"),
        "这个⟦数据库⟧有⟦数据⟧和⟦API⟧。ฉันรัก⟦แมว⟧มาก",
    ],
)
def test_terms_are_found_as_whole_words_and_the_longest_wins(marked):
    text = re.sub("[⟦⟧]", "", marked)
    found = Glossary((term, "x") for term in TERMS).find(text)
    assert [text[term.start : term.end] for term in found] == re.findall("⟦(.*?)⟧", marked)


def test_an_entry_in_the_text_s_own_letter_case_comes_first():
    glossary = Glossary([("apple", "Apfel"), ("Apple", "Apple"), ("apple", "Obst")])
    assert [term.target for term in glossary.find("Apple, apple, APPLE")] == ["Apple", "Apfel", "Apfel"]


@pytest.mark.parametrize(
    ("targets", "translation", "found"),
    [
        (["Rat", "Rat", "Rat"], "des Rates im Verwaltungsrat der Demokratie", ["Rat", "rat", None]),
        (["Wachstum", "neu"], "Neue Wachstumsraten", ["Wachstum", "Neu"]),
        (["Essen", "iPhone", "G7"], "wir essen am Iphone der G77", [None, None, None]),
        (["Rat", "Hoher Rat"], "Hoher Rat", [None, "Hoher Rat"]),
        (["사과", "数据"], "풋사과를 和数据库", ["사과", "数据"]),
    ],
)
def test_a_target_term_may_take_an_ending_or_join_a_compound(targets, translation, found):
    assert [place and translation[slice(*place)] for place in locate(targets, translation)] == found


@pytest.mark.parametrize(
    ("language", "terms", "marked"),
    [
        (
            "en",
            "valve,box,battery,shelf,index,child",
            "⟦Valves⟧, ⟦boxes⟧, ⟦batteries⟧, ⟦shelves⟧, ⟦indices⟧, ⟦children⟧",
        ),
        ("en", "check valve,point of sale,API", "⟦check valves⟧ at ⟦points of sale⟧ with ⟦APIs⟧"),
        (
            "en",
            "new,good,car,pas,hi,CAT,build,valve",
            "news of goods: he cares, pass his cats, building valved bivalves",
        ),
        ("de", "Ventil,Hahn,rotes Buch,Druck,Spiel", "⟦Ventilen⟧, ⟦Hähne⟧, ⟦roten Bücher⟧, Drucker spielen"),
        ("fr", "cheval,pomme de terre,tuyau", "⟦chevaux⟧, ⟦pommes de terre⟧, ⟦tuyaux⟧"),
        ("es", "válvula,luz,función", "⟦válvulas⟧, ⟦luces⟧, ⟦funciones⟧"),
        ("ru", "клапан,красная кнопка", "⟦клапанами⟧ и ⟦красную кнопку⟧"),
    ],
)
def test_a_term_matches_its_inflected_forms_and_no_other_word(language, terms, marked):
    text = re.sub("[⟦⟧]", "", marked)
    found = Glossary((term, "X") for term in terms.split(",")).find(text, language=language)
    assert [text[term.start : term.end] for term in found] == re.findall("⟦(.*?)⟧", marked)


def test_a_form_with_an_entry_of_its_own_gets_that_entry():
    glossary = Glossary([("window", "Fenster"), ("Windows", "Windows")])
    assert [term.target for term in glossary.find("Windows has a window", language="en")] == ["Windows", "Fenster"]


@pytest.mark.parametrize(
    ("target", "written"), [("Hahn", "Hähne"), ("cheval", "chevaux"), ("große Tür", "großen Türen")]
)
def test_the_target_of_a_plural_may_be_a_plural(target, written):
    assert locate([target], f"Zwei {written}.", inflected=[target])[0]

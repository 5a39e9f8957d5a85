import random

import pytest
from lxml import etree

from zoo.text.inline import SPACE, WORD, Builder, Passage
from zoo.text.markup import read, write


def test_text_is_bare_and_marks_and_spans_point_into_it():
    builder = Builder()
    builder.text("Click ")
    builder.open("**")
    builder.text("Save")
    builder.close("**")
    builder.span("<br>", SPACE)
    builder.point("<!-- -->")
    builder.span("`:w`")
    passage = builder.passage()
    assert passage.text == f"Click Save {WORD}"
    assert [passage.text[mark.start : mark.end] for mark in passage.marks] == ["Save", ""]
    assert [span.at for span in passage.spans] == [10, 11]
    assert passage.write(str.upper) == "CLICK **SAVE**<br><!-- -->`:w`"


def test_marks_and_spans_may_change_places():
    passage = read("<a>red</a> <x/> <b>car</b><y/>", "xml")
    moved = passage.moved(f"{WORD}voiture {WORD} rouge", [9, 0], [(11, 16), (1, 8)])
    assert write(moved) == "<y/><b>voiture</b> <x/> <a>rouge</a>"


def test_any_ranges_are_fitted_into_the_same_tree():
    source = "<a>one <b>two <c>three</c></b><!--n--> <d>four</d></a> <e>five</e>"
    passage, chance = read(source, "xml"), random.Random(0)

    def parents(fragment):
        return {element.tag: element.getparent().tag for element in etree.XML(f"<r>{fragment}</r>").iterfind(".//*")}

    for _ in range(300):
        ranges = [(chance.randint(-2, 12), chance.randint(-2, 12)) for _ in passage.marks]
        fragment = write(passage.moved("0123456789", [], ranges))
        assert parents(fragment) == parents(source)
        assert etree.XML(f"<r>{fragment}</r>").xpath("string()") == "0123456789"


@pytest.mark.parametrize("offsets", [[0, 0], [0, 1], [0], [0, 9]])
def test_a_span_that_would_be_lost_or_replace_a_letter_is_refused(offsets):
    with pytest.raises(ValueError):
        read("<x/> <y/>", "xml").moved(f"{WORD}a{WORD}", offsets)


def test_a_passage_of_numbers_and_spans_has_no_words():
    assert Passage("개").has_words
    assert not read("1. <x/>", "xml").has_words

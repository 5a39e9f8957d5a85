import csv

from zoo.results import Notice, Place, Segment, Translation
from zoo.translation.review import Findings, Review


def result(line, *kinds, source="dog"):
    return Translation(line, source, "Hund", [Segment(source, [])], [Notice(kind, f"It is {kind}.") for kind in kinds])


def test_the_table_has_the_gravest_lines_first_and_then_the_least_confident_tenth():
    review = Review(keeps_rows=True)
    for line in range(1, 18):
        review.add(result(line), confidence=abs(line - 9.2) / 10)
    review.add(result(18, "short", source="=1+1"), 0.1)
    review.add(result(19, "unreadable"))
    review.add(result(20, "short"), 0.05)
    rows = list(csv.DictReader(review.table().decode("utf-8-sig").splitlines()))
    assert [row["line"] for row in rows] == ["19", "20", "18", "9", "10"]
    assert [row["confidence"] for row in rows[:2]] == ["", "0.050"]
    assert rows[2]["source"] == "'=1+1"


def test_the_summary_has_one_line_for_each_kind():
    review = Review()
    for line in range(1, 11):
        review.add(result(line, *["number"] * (line < 9), *["limit"] * (line == 2)))
    assert review.summary().splitlines() == [
        "8 of 10 lines need checking.",
        "  Line 2: it is limit.",
        "  Line 1: it is number. Likewise lines 2, 3, 4, 5 and 3 more.",
    ]


def test_a_file_with_no_lines_has_its_places_named_and_quoted():
    review, notes, notice = Review(keeps_rows=True), Findings(), Notice("short", "It is short.")
    sources = {Place(9, "slide 3"): "The quick brown fox jumps over the sleeping dog.", Place(12, "cell A!B2"): "Sum"}
    for place, source in sources.items():
        review.add(result := Translation(place, source, "", [Segment(source, [])], [notice]))
        notes.add(result)
    assert review.summary().splitlines()[1] == (
        "  Slide 3 ('The quick brown fox jumps over the…'): it is short. Likewise cell A!B2 ('Sum')."
    )
    assert b"\r\nslide 3,The quick" in review.table()
    listed, more = notes.listed([], most=1)
    assert (listed["line"], listed["place"], listed["quote"]) == (9, "Slide 3", sources[9])
    assert more["message"] == "1 more warning is not listed, from cell A!B2 on: 1 short."


def test_a_formats_warnings_are_summed_up_only_with_their_like():
    review = Review()
    for line, message in enumerate(
        ["The text 'a' may not fit.", "The text 'b' stays.", "The text 'c' may not fit."], 1
    ):
        review.add(Translation(line, "", "", [], [Notice("document", message)]))
    assert review.summary().splitlines()[1:] == [
        "  Line 1: the text 'a' may not fit. Likewise line 3.",
        "  Line 2: the text 'b' stays.",
    ]

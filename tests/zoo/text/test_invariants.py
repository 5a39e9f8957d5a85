import pytest

from zoo.text.invariants import invariants, numbers


@pytest.mark.parametrize(
    ("spellings", "expected"),
    [
        (["1,234.5", "1.234,5", "1 234,5", "1'234.5", "1234.5", "١٢٣٤.٥"], ["1234.5"]),
        (["1,000,000 won", "10,00,000", "1000000원"], ["1000000"]),
        (["at 9:30.", "um 09.30 Uhr"], ["9.30"]),
        (["3/5/2024", "05.03.2024", "2024-03-05", "2024.03.05", "2024. 3. 5.", "2024년 3월 5일"], ["2024", "3", "5"]),
        (["1, 2 and 35"], ["1", "2", "35"]),
    ],
)
def test_a_number_is_the_same_however_a_language_writes_it(spellings, expected):
    assert [sorted(numbers(text)) for text in spellings] == [expected] * len(spellings)


def test_digits_inside_a_span_are_no_number_of_their_own():
    assert invariants('<g id="1">12</g>345 of {0} at https://example.org/7') == [
        *('<g id="1">', "</g>", "{0}", "https://example.org/7"),
        *("12", "345"),
    ]


def test_numbered_tags_are_tags_and_a_comparison_is_none():
    assert invariants("Read <0>this</0><1/>") == ["<0>", "</0>", "<1/>"]
    assert invariants("<2de> if x <3 or y> 4") == ["2", "3", "4"]

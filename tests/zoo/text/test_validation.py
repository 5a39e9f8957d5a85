import math

import pytest

import zoo


@pytest.fixture(scope="module")
def calls(untrained, lms):
    translator, predictor = zoo.load(untrained), zoo.load_lm(lms / "words")
    return [
        translator.translate,
        lambda lines: translator.perplexity(["dog"] * 3, lines),
        predictor.score,
        predictor.complete,
        predictor.perplexity,
    ]


@pytest.mark.parametrize(
    ("item", "cause"),
    [(None, "is None"), (math.nan, "is nan"), (b"dog", "is b'dog'.*Decode"), (7, "is 7"), ("a\udc80", "U.DC80")],
)
def test_an_item_that_is_not_text_is_refused_with_its_index(calls, item, cause):
    for call in calls:
        with pytest.raises(zoo.ZooError, match=f"index 1 .*{cause}"):
            call(["dog", item, "cat"])


def test_none_in_a_stream_is_a_pause_and_no_line(untrained):
    found = zoo.load(untrained).stream(["dog", None, "cat"], "greedy", max_length=2)
    assert [(each.line, each.source) for each in found] == [(1, "dog"), (2, "cat")]

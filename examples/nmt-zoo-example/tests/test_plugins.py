import pytest

from zoo.testing import ArchitectureConformance, SearchConformance
from zoo_example.mbr import rank


class TestAverageAttention(ArchitectureConformance):
    name = "average-attention"
    options = {"width": 32, "heads": 2}


class TestMbr(SearchConformance):
    name = "mbr"
    options = {"samples": 6}


def test_the_sample_that_shares_most_with_the_others_wins():
    best, *_ = rank([(1, 2), (2, 3), (3, 4)], order=1)
    assert best.tokens == [2, 3]
    assert best.score == pytest.approx((1 / 2 + 1 + 1 / 2) / 3)

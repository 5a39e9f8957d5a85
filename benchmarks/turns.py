"""Alternating the contenders of a case, so that a machine which speeds up or slows down favours none of them."""

import pytest


def alternate(metafunc, contenders, turns):
    """Make a test of each contender's each turn, in the order A B C, C B A. The report adds a contender's turns up."""
    order = [(turn, key) for turn in range(turns) for key in (reversed(contenders) if turn % 2 else contenders)]
    cases = [pytest.param(turn, key, id=f"{key}-turn{turn + 1}") for turn, key in order]
    metafunc.parametrize(("turn", "contender"), cases)

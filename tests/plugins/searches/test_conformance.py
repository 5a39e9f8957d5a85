"""Every built-in search passes the conformance kit, under each of its options."""

import pytest

from zoo.testing import SearchConformance

VARIANTS = [
    ("greedy", {}),
    ("beam", {}),
    ("beam", {"size": 1}),
    ("beam", {"size": 3, "stop": "first-k"}),
    ("beam", {"alpha": -1, "beta": 0}),
    ("sampling", {}),
    ("sampling", {"temperature": 2, "top_k": 2}),
    ("sampling", {"top_p": 0.7}),
]


class TestBuiltIn(SearchConformance):
    @pytest.fixture(autouse=True, params=VARIANTS, ids=lambda variant: "-".join([variant[0], *variant[1]]))
    def variant(self, request):
        self.name, self.options = request.param

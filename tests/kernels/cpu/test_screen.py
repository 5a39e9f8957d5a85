"""The screened generator, against the whole softmax."""

from functools import cache

import pytest
import torch
from torch.testing import assert_close

from zoo_kernels.cpu import calls, screen
from zoo_kernels.cpu.matrix import Matrix

TOKENS, WIDTH, K = 12_345, 260, 5


@cache
def fitted():
    """A generator, its screen, and features that were not fitted to. They vary mostly along 48 directions."""
    torch.manual_seed(1)
    directions, mean = torch.randn(48, WIDTH) / 7, torch.randn(WIDTH)
    features = torch.randn(620, 48) @ directions + torch.randn(620, WIDTH) / 10 + mean
    matrix = Matrix(torch.randn(TOKENS, WIDTH) / 6 + torch.randn(WIDTH), torch.randn(TOKENS), "int8")
    return matrix, screen.Screen(matrix, screen.fit(matrix, features[:600]), 512), features[600:]


def screened(x, banned, wanted, k=K):
    bans = calls.addresses_of_rows(banned, torch.zeros(len(x), 1, dtype=torch.int64))
    lists, _held = screen.token_lists(wanted)
    return fitted()[1].likeliest(x, k, bans, lists)


def whole(x):
    matrix = fitted()[0]
    return (x.double() @ matrix.weight().double().T + matrix.bias).log_softmax(1).float()


@pytest.mark.parametrize("share_banned", [0, 0.5, 0.9995, 1])
def test_a_screen_finds_the_best_allowed_tokens_of_the_whole_softmax(share_banned):
    x, banned = fitted()[2], torch.rand(1, TOKENS) < share_banned
    best, ids = screened(x, banned, torch.zeros(len(x), 0, dtype=torch.int64))
    expected = whole(x).masked_fill(banned, -torch.inf).topk(K)
    assert_close(best, expected.values, atol=0.03, rtol=0)  # The softmax's sum is partly of previews.
    assert torch.equal(ids[best.isfinite()], expected.indices[best.isfinite()])
    assert ids.min() >= 0 and ids.max() < TOKENS


def test_a_wanted_token_is_found_where_the_preview_misses_it():
    matrix, screening, x = fitted()
    pushed = torch.arange(len(x)) * 601 + 900
    x = x + 3 * (matrix.weight()[pushed] - matrix.weight().mean(0))  # In directions that the sample hardly had.
    missed = (whole(x).argmax(1) == pushed) & (screening.places(x, pushed) > 1024)
    x, pushed, nothing = x[missed], pushed[missed, None], torch.zeros(1, TOKENS, dtype=torch.bool)
    assert len(x) and not (screened(x, nothing, pushed + 1)[1] == pushed).any()
    ids = screened(x, nothing, pushed.expand(-1, 2))[1]
    assert torch.equal(ids == pushed, (torch.arange(K) == 0).expand_as(ids))  # First, and only once.


def test_a_row_gets_the_same_bits_in_any_batch():
    x, banned, wanted = fitted()[2], torch.rand(1, TOKENS) < 0.1, torch.randint(TOKENS, (20, 9))
    together = screened(x, banned, wanted)
    for rows in (slice(3, 4), slice(7, 15)):
        assert all(map(torch.equal, screened(x[rows], banned, wanted[rows]), (each[rows] for each in together)))


def test_a_preview_that_misses_gets_more_candidates_and_then_none():
    matrix = Matrix(torch.empty(40_000, 1), None, "int8")
    counts = [screen.candidates_for(matrix, torch.tensor([0] * 98 + [place] * 2)) for place in (511, 512, 5000)]
    assert counts == [512, 1024, 0]

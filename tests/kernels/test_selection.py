import pytest
import torch

from kernel_checks import captured, far_apart
from zoo_kernels import top_k


def assert_best(result, logits, k, banned=None, rule=None):
    """Equal logits may come in any order, so each id is checked by the log-probability that it has."""
    best, ids = result
    log_probs = logits.double() - logits.double().logsumexp(-1, keepdim=True)
    if banned is not None:
        log_probs[banned[rule]] = -torch.inf
    expected = log_probs.sort(descending=True).values[:, :k]
    assert (best.dtype, ids.dtype) == (torch.float32, torch.int64)
    torch.testing.assert_close(best.double(), expected, rtol=1e-6, atol=1e-5)
    assert ((ids >= 0) & (ids < logits.shape[1])).all()
    allowed = expected.isfinite()
    assert torch.equal(log_probs.gather(1, ids)[allowed], expected[allowed])
    for row, real in zip(ids, allowed, strict=True):
        assert len(row[real].unique()) == real.sum()


def check(logits, k, banned=None, rule=None):
    assert_best(top_k(logits, k, banned, rule), logits, k, banned, rule)


@pytest.mark.parametrize(("vocabulary", "k"), [(1, 1), (7, 7), (5003, 1), (5003, 11), (32000, 32), (300, 300)])
def test_the_best_are_those_of_a_sorted_log_softmax(kernels, dtype, randn, vocabulary, k):
    logits = randn(2, vocabulary, dtype=dtype) * 3
    before = logits.clone()
    check(logits, k)
    assert torch.equal(logits, before)


@pytest.mark.parametrize("k", [5, 100])
def test_each_row_has_its_own_bans_which_still_count_in_the_softmax(kernels, dtype, randn, device, k):
    logits = randn(4, 4500, dtype=dtype)
    check(logits, k, torch.stack([logits[1] > 1, logits[0] > 0, logits[0] > 9]), torch.tensor([1, 0, 2, 1]).to(device))


def test_too_few_allowed_tokens_leave_infinity_and_ids_inside_the_vocabulary(kernels, randn, device):
    banned = torch.ones(2, 2100, dtype=torch.bool, device=device)
    banned[0, [2099, 51]] = False
    check(randn(2, 2100), 6, banned, torch.arange(2, device=device))


@pytest.mark.parametrize("step", [1, 1024, 4096])
def test_the_best_may_crowd_together(kernels, randn, step):
    logits = randn(1, 30000)
    logits[0, 5::step][:7] += 20
    check(logits, 8)


def test_a_first_block_of_infinite_logits_gives_no_nan(kernels, randn):
    logits = randn(2, 9000)
    logits[:, :8500] = -torch.inf
    check(logits, 3)


@pytest.mark.parametrize("shift", [-1000, 1000])
def test_the_rounded_up_vocabulary_stays_out_of_the_softmax(kernels, randn, shift):
    check((randn(2, 2064) + shift)[:, :2051], 4)


def test_of_equal_logits_the_lower_id_wins_whatever_k_is(triton, randn):
    logits = randn(2, 9000).round().clamp(max=3)
    for k in 1, 2, 9:
        assert torch.equal(top_k(logits, k)[1], logits.sort(descending=True, stable=True).indices[:, :k])


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_nan_logits_give_ids_inside_the_vocabulary(kernels, device):
    best, ids = top_k(torch.full((1, 50), torch.nan, device=device), 4)
    assert best.isnan().all()
    assert ((ids >= 0) & (ids < 50)).all()


def test_any_strides_will_do(kernels, randn, device):
    check(randn(100, 3).T, 4, (randn(100, 2) > 0).T, torch.tensor(1, device=device).expand(3))


def test_offsets_reach_past_32_bits(triton, randn):
    check(far_apart(randn(3, 100, dtype=torch.float16)), 4)


def test_a_full_batch_replays_as_a_cuda_graph(gpu, kernels, dtype, randn, device):
    logits, banned = randn(320, 64000, dtype=dtype), randn(3, 64000) > 1
    rule = torch.zeros(320, dtype=torch.int64, device=device)
    graph, result = captured(lambda: top_k(logits, 10, banned, rule))
    logits.normal_()
    rule.random_(3)
    graph.replay()
    assert_best(result, logits, 10, banned, rule)

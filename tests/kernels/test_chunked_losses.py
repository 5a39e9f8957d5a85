"""Losses of several sets of logits, and losses that a caller writes, against autograd on the whole logits."""

import math

import pytest
import torch
import torch.nn.functional as F
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from zoo_kernels import LazyLogits, chunked_loss, cross_entropy, cross_entropy_and_kl, loss, use

VOCABULARY = 50


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    for name in ("_CPU_CHUNK", "_GPU_CHUNK"):
        monkeypatch.setattr(loss, name, 64 * VOCABULARY)


@pytest.fixture
def target(device):
    target = torch.randint(VOCABULARY, (8, 25), generator=torch.Generator().manual_seed(0))
    target[::2, 15:] = -1
    return target.to(device)


@pytest.fixture
def lazy(randn):
    def make(width, learns=True):
        tensors = randn(8, 25, width), randn(VOCABULARY, width) * width**-0.5, randn(VOCABULARY)
        return LazyLogits(*(each.requires_grad_(learns) for each in tensors))

    return make


def whole(logits, target):
    return F.linear(*(each.double() for each in logits))[target >= 0]


def kl(p, q):
    return F.kl_div(q.log_softmax(-1), p.log_softmax(-1), log_target=True, reduction="none").sum(-1)


def focal(logits, target):
    nll = F.cross_entropy(logits, target, reduction="none")
    return (1 - (-nll).exp()) ** 2 * nll


def assert_same(found, expected, sets, target, tolerance=1e-4):
    """The loss, its gradients, and the first set's likelihood."""
    leaves = [tensor for each in sets for tensor in each if tensor.requires_grad]
    nll = F.cross_entropy(whole(sets[0], target), target[target >= 0], reduction="sum")
    ours = *found, *torch.autograd.grad(0.5 * found[0], leaves)
    for one, two in zip(ours, (expected, nll, *torch.autograd.grad(0.5 * expected, leaves)), strict=True):
        assert (one - two).norm() <= tolerance * two.norm()


def formula(sets, target, weights=(1, 1), smoothing=0.0, temperature=1, reverse=False):
    own, other = (whole(logits, target) for logits in sets)
    entropy = F.cross_entropy(own, target[target >= 0], label_smoothing=smoothing, reduction="sum")
    p, q = (own, other) if reverse else (other, own)
    return weights[0] * entropy + weights[1] * temperature**2 * kl(p / temperature, q / temperature).sum()


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("learns", [False, True], ids=["teacher", "both"])
@pytest.mark.parametrize(("weights", "temperature"), [((1, 3), 1), ((0.3, 0.7), 2.5), ((0, 1), 1)])
def test_cross_entropy_and_kl_match_the_formula(lazy, target, weights, temperature, learns, reverse):
    sets = lazy(12), lazy(20, learns)
    options = {"weights": weights, "smoothing": 0.1, "temperature": temperature, "reverse": reverse}
    with use("torch"):
        assert_same(cross_entropy_and_kl(*sets, target, **options), formula(sets, target, **options), sets, target)


@pytest.mark.usefixtures("triton")
@pytest.mark.parametrize(
    ("vocabulary", "learning", "options"),
    [
        (50, (True, True), {"weights": (1, 3), "smoothing": 0.1}),
        (50, (True, True), {"weights": (0.3, 0.7), "temperature": 2.5, "reverse": True}),
        (64, (True, False), {"weights": (0, 1), "temperature": 0.5}),
        (50, (False, True), {"reverse": True}),
        (9001, (True, False), {"weights": (1, 40), "smoothing": 0.1, "reverse": True}),
    ],
)
def test_the_kl_kernel_matches_the_formula(randn, device, dtype, vocabulary, learning, options):
    def lazy(width, learns):
        tensors = randn(2, 3, width), 2 * randn(vocabulary, width) * width**-0.5, randn(vocabulary) + 5
        return LazyLogits(*(tensor.to(dtype).requires_grad_(learns) for tensor in tensors))

    sets, target = [*map(lazy, (12, 20), learning)], torch.tensor([[0, vocabulary - 1, 7], [3, -1, -1]], device=device)
    tolerance = {torch.float32: 1e-5, torch.float16: 6e-3, torch.bfloat16: 5e-2}[dtype]
    found = cross_entropy_and_kl(*sets, target, **options)
    assert_same(found, formula(sets, target, **options), sets, target, tolerance)
    with torch.no_grad():
        assert cross_entropy_and_kl(*sets, target, **options)[0] == found[0]


@pytest.mark.usefixtures("triton")
def test_the_kl_kernel_adds_up_chunks_of_strided_rows(lazy, target, monkeypatch):
    monkeypatch.setattr("zoo_kernels.gpu.loss._CHUNK", 64 * VOCABULARY)
    sets, target = (
        [logits._replace(features=logits.features[:, 10:19]) for logits in (lazy(12), lazy(20))],
        target[:, 10:19],
    )
    assert_same(cross_entropy_and_kl(*sets, target), formula(sets, target), sets, target)


@pytest.mark.usefixtures("triton")
def test_the_kl_kernel_stays_finite_in_float16_where_the_two_sides_are_far_apart(device):
    logits = torch.tensor([[[0.0, 0.0, -torch.inf]], [[200.0, -200.0, -torch.inf]]], device=device).half()
    sets = [LazyLogits(row.new_zeros(1, 1), row.new_zeros(3, 1), row[0].requires_grad_()) for row in logits]
    loss, _ = cross_entropy_and_kl(
        *sets, torch.zeros(1, dtype=torch.int64, device=device), weights=(0, 5), reverse=True
    )
    loss.backward()
    assert loss.item() == pytest.approx(5 * (200 + math.log(0.5)), rel=1e-4)
    assert sets[0].bias.grad.tolist() == pytest.approx([-500, 500, 0], rel=2e-3)  # 5 p (log p - log q - KL)


def test_a_kl_between_two_vocabularies_is_refused(lazy, target):
    first, second = lazy(12), lazy(12)
    with pytest.raises(ValueError, match="not 50 and 49 tokens"):
        cross_entropy_and_kl(first, LazyLogits(second.features, second.weight[1:]), target)


def test_a_kl_of_no_weight_leaves_cross_entropy(lazy, target):
    sets = lazy(12), lazy(12, learns=False)
    expected = F.cross_entropy(whole(sets[0], target), target[target >= 0], reduction="sum")
    assert_same(cross_entropy_and_kl(*sets, target, weights=(1, 0), reverse=True), expected, sets, target)


@pytest.mark.parametrize("mixed", [False, True], ids=["float32", "autocast"])
def test_a_callers_loss_has_autograds_gradient(lazy, target, device, mixed):
    def function(first, second, frozen, target):
        return focal(first, target) + kl(first, second) + kl(frozen, second)

    sets = lazy(12), lazy(16), lazy(20, learns=False)
    expected = function(*(whole(each, target) for each in sets), target[target >= 0]).sum()
    with torch.autocast(device, torch.bfloat16, enabled=mixed):
        found = chunked_loss(function, *sets, target=target)
    assert_same(found, expected, sets, target, 0.02 if mixed else 1e-4)


def test_a_callers_loss_must_be_one_for_each_row(lazy, target):
    with pytest.raises(ValueError, match="a loss for each of 64 rows"):
        chunked_loss(F.cross_entropy, lazy(12), target=target)


class Largest(TorchDispatchMode):
    """Finds the most rows of any new tensor that is as wide as the vocabulary, and every new tensor's shape."""

    def __init__(self):
        super().__init__()
        self.shapes = set()

    def __torch_dispatch__(self, function, types, arguments=(), keywords=None):
        result = function(*arguments, **keywords or {})
        self.shapes |= {each.shape for each in tree_leaves(result) if torch.is_tensor(each) and not function.is_view}
        return result

    @property
    def rows(self):
        return max(shape[:-1].numel() for shape in self.shapes if shape[-1:] == (VOCABULARY,))


LOSSES = {
    "cross-entropy": lambda a, b, target: cross_entropy(a.features.flatten(0, 1), *a[1:], target.flatten()),
    "kl": cross_entropy_and_kl,
    "own": lambda a, b, target: chunked_loss(focal, a, target=target),
}


@pytest.mark.parametrize("name", LOSSES)
def test_no_loss_holds_more_than_a_chunk_of_logits_or_a_frozen_weights_gradient(lazy, target, name):
    sets = lazy(12), lazy(20)
    sets[0].weight.requires_grad_(False)
    with use("torch"), Largest() as largest:
        LOSSES[name](*sets, target)[0].backward()
    assert largest.rows == 64 and (VOCABULARY, 12) not in largest.shapes

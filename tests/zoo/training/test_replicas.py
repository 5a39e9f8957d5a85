"""Threads that share a batch's rows make the update of one, and repeat it."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.utils.parametrizations import weight_norm
from torch.utils.checkpoint import checkpoint

import tiny
from zoo import ZooError
from zoo.blocks import Dropout
from zoo.group import Group
from zoo.runtime import Runtime
from zoo.training import replicas
from zoo.training.data.batches import Batch
from zoo.training.learner import Learner
from zoo.training.objective import BatchLoss
from zoo.training.schedule import Position
from zoo.training.settings import Settings

WIDTH = tiny.SIZES["transformer"]["width"]
RNG = np.random.default_rng(0)
BATCH = Batch(*RNG.integers(260, 490, (2, 7, 6)), *RNG.integers(1, 7, (2, 7)), language=None)


def learner_of(model, threads=3, kernels="auto", **settings):
    runtime = Runtime(torch.device("cpu"), kernels, "float32", threads)
    settings = Settings(**{"batch_tokens": 2048, "optimizer": "muon", "clip": 1e9, **settings})
    return Learner(BatchLoss(model, settings, runtime), model.network, settings, runtime, Group())


def trained(model, steps=2, rate=0.01, **arguments):
    learner = learner_of(model, **arguments)
    for step in range(steps):
        learner.update([BATCH, BATCH.split(7)[0]], Position(step=step), rate)  # The second has too few rows for all.
    return learner


def state(learner):
    return [(each.detach(), each.grad) for each in learner.parameters]


@pytest.mark.parametrize("architecture", tiny.SIZES)
def test_three_threads_find_the_gradient_and_the_likelihood_of_pytorch_alone(architecture):
    ours, plain = (trained(tiny.model(architecture, dropout=0), 1, kernels=kernels) for kernels in ("auto", "torch"))
    assert (ours.replicas.count, plain.replicas.count) == (3, 1)
    torch.testing.assert_close(*([p.grad for p in each.parameters] for each in (ours, plain)), atol=1e-5, rtol=1e-4)
    assert ours.mean_nll([BATCH]) == pytest.approx(plain.mean_nll([BATCH]), rel=1e-3)


def test_threads_step_as_pytorch_alone_does():
    learners = []
    for kernels in ("auto", "torch"):
        learner, generator = learner_of(tiny.model(layers=2), kernels=kernels), torch.Generator().manual_seed(0)
        for rank in (1, 32):
            for weight in learner.parameters:
                weight.grad = torch.randn(weight.shape, generator=generator) * torch.logspace(-3, 0, weight.shape[-1])
                weight.grad[rank:] = weight.grad[0]
            learner.optimizer.step(0.1, learner.replicas)
        learners.append(learner.parameters)
    torch.testing.assert_close(*learners, atol=2e-4, rtol=0)


@pytest.mark.parametrize("settings", [{}, {"objective": "consistency"}])
def test_threads_repeat_their_dropout_to_the_bit_and_validate_without_it(settings):
    first, second, other = (trained(tiny.model(attention_dropout=0.2), seed=seed, **settings) for seed in (1, 1, 2))
    torch.testing.assert_close(state(first), state(second), atol=0, rtol=0)
    assert first.replicas.count == 3 and not torch.equal(first.parameters[0], other.parameters[0])
    alone = learner_of(tiny.model(), kernels="torch")
    alone.objective.load_state_dict(first.objective.state_dict())
    assert first.mean_nll([BATCH]) == pytest.approx(alone.mean_nll([BATCH]), rel=1e-5)


class Checkpointed(Dropout):
    def forward(self, x):
        return checkpoint(super().forward, x.clone(), use_reentrant=True) if x.requires_grad else x


class Uncopyable(Dropout):
    def __deepcopy__(self, memo):
        raise KeyError("__deepcopy__")


def layer(change):
    """In place of a dropout, a linear layer that is changed, or replaced, by this function."""

    def make(_):
        linear = nn.Linear(WIDTH, WIDTH)
        return changed if isinstance(changed := change(linear), nn.Module) else linear

    return make


def closing(linear):
    linear.forward = lambda x: F.linear(x, linear.weight, linear.bias)


def masking(linear):
    linear.weight.register_hook(torch.tril)


def clipping(linear):
    linear.register_forward_pre_hook(lambda own, _: setattr(own.weight, "data", own.weight.data.clamp(-0.1, 0.1)))


def scripting(linear):
    with pytest.warns((DeprecationWarning, FutureWarning)):
        return torch.jit.script(linear)


class Normed(nn.BatchNorm1d):
    def forward(self, x):
        return F.dropout(super().forward(x.mT).mT, 0.3, self.training)


ALONE = {each.__name__: layer(each) for each in (closing, masking, clipping, scripting)}
ALONE |= {each.__name__: each for each in (nn.Dropout, Checkpointed, Uncopyable)} | {"Normed": lambda _: Normed(WIDTH)}


@pytest.mark.parametrize("kind", ALONE)
def test_a_model_that_threads_cannot_share_trains_as_under_pytorch_alone(kind):
    learners = []
    for kernels in ("auto", "torch"):
        model = tiny.model()
        model.network.dropout = ALONE[kind](0.3)
        learners.append(trained(model, kernels=kernels))
    torch.testing.assert_close(*map(state, learners), atol=0, rtol=0)
    torch.testing.assert_close(*(each.objective.state_dict() for each in learners), atol=0, rtol=0)
    assert learners[0].replicas.count == 1


class Growing(nn.Module):
    """Keeps a table for the longest input so far, as rotary positions often do."""

    def __init__(self, first):
        super().__init__()
        self.register_buffer("table", first, persistent=False)

    def forward(self, x):
        if self.table is None or len(self.table) < len(x):
            self.table = torch.ones(len(x), 1, 1)
        return x * self.table[: len(x)]


class Stock(nn.TransformerEncoder):
    def __init__(self):
        super().__init__(nn.TransformerEncoderLayer(WIDTH, 2, 8, dropout=0, batch_first=True), 1)
        self.layers[0].linear1.register_forward_hook(lambda *_: None)  # So validation's nested tensors reach it.

    def forward(self, x):
        alone = x.flatten(0, 1)[:, None]  # Each token by itself, since padding differs from thread to thread.
        return super().forward(alone, src_key_padding_mask=torch.zeros(len(alone), 1, dtype=torch.bool)).view(x.shape)


@pytest.mark.filterwarnings("ignore:The PyTorch API of nested tensors")
@pytest.mark.parametrize(
    "make",
    [lambda: Growing(None), lambda: Growing(torch.ones(1, 1, 1)), Stock, lambda: weight_norm(nn.Linear(WIDTH, WIDTH))],
)
def test_threads_share_layers_from_elsewhere(make):
    learners = []
    for kernels in ("auto", "torch"):
        model = tiny.model(dropout=0)
        model.network.dropout = make()
        learners.append(trained(model, kernels=kernels, rate=0))
    assert learners[0].replicas.count == 3
    torch.testing.assert_close(*map(state, learners), atol=1e-5, rtol=1e-4)
    assert learners[0].mean_nll([BATCH]) == pytest.approx(learners[1].mean_nll([BATCH]), rel=1e-4)


def test_memory_that_runs_out_in_any_thread_makes_more_pieces(monkeypatch):
    whole, forward, most = trained(tiny.model(dropout=0), 1), BatchLoss.forward, [1]

    def cramped(objective, batch):
        if most[0] < len(batch) <= 2:  # The first thread's three rows fit.
            raise MemoryError
        return forward(objective, batch)

    monkeypatch.setattr(BatchLoss, "forward", cramped)
    pieces = trained(tiny.model(dropout=0), 1)
    assert pieces.pieces > 1
    torch.testing.assert_close(*([p.grad for p in each.parameters] for each in (whole, pieces)), atol=1e-5, rtol=1e-4)
    most[0] = 0
    with pytest.raises(ZooError, match="Even one sentence"):
        trained(tiny.model())


@pytest.mark.parametrize(
    ("cores", "tokens", "weights", "trained", "expected"),
    [
        (2, 2048, 2e6, 2e6, (2, 1)),
        (16, 2048, 2e6, 2e6, (4, 1)),
        (2, 256, 2e6, 2e6, (1, 1)),
        (6, 2048, 6e7, 6e7, (3, 2)),
        (8, 2048, 6e8, 6e8, (1, 8)),  # A second gradient would not fit.
        (4, 2048, 6e8, 4e6, (4, 1)),
    ],
)
def test_cores_are_divided_by_the_batch_and_the_model(cores, tokens, weights, trained, expected):
    assert replicas.divide(cores, tokens, int(weights), int(trained)) == expected

"""The objective, the optimizer and the update, against formulas and PyTorch's own."""

import copy

import numpy as np
import pytest
import torch
import torch.nn.functional as F

import tiny
from zoo.architecture import Source
from zoo.group import Group
from zoo.runtime import Runtime
from zoo.training.average import Average
from zoo.training.data.batches import Batch
from zoo.training.learner import Learner
from zoo.training.objective import BatchLoss, choose
from zoo.training.optimizer import Optimizer, orthogonalize
from zoo.training.replicas import Replicas
from zoo.training.schedule import Position
from zoo.training.settings import Settings

CPU = Runtime(torch.device("cpu"), "auto", "float32")
BATCH = Batch(
    source=np.array([[300, 301, 302, 3], [310, 3, 0, 0], [320, 321, 3, 0]]),
    target=np.array([[400, 3, 0], [410, 411, 3], [3, 0, 0]]),
    source_lengths=np.array([4, 2, 3]),
    target_lengths=np.array([2, 3, 1]),
    language=None,
)
TARGET = torch.tensor([[400, 3, -100], [410, 411, 3], [3, -100, -100]])


def features(network, passes=1):
    source, inputs = torch.tensor(BATCH.source), torch.tensor([[2, 400, 3], [2, 410, 411], [2, 3, 0]])
    source = source.repeat(passes, 1)
    return network(Source(source, source == 0), inputs.repeat(passes, 1))


def logits(network):
    return network.generator(features(network))


def gradients(network, loss):
    return torch.autograd.grad(loss, list(network.parameters()))


def entropy(logits, smoothing=0.0):
    return F.cross_entropy(logits.flatten(0, 1), TARGET.flatten(), label_smoothing=smoothing, reduction="sum")


def test_the_objective_is_smoothed_cross_entropy_under_teacher_forcing():
    model = tiny.model(dropout=0)
    loss, nll = BatchLoss(model, Settings(label_smoothing=0.2), CPU)(BATCH)
    torch.testing.assert_close([loss, nll], [entropy(logits(model.network), 0.2), entropy(logits(model.network))])


def test_consistency_has_the_gradient_of_each_pass_learning_the_others_prediction():
    model, weight = tiny.model(dropout=0.3), 1.5
    torch.manual_seed(1)
    model.training["objective"] = choose("consistency", {"weight": weight})
    loss, _ = BatchLoss(model, Settings(label_smoothing=0.1), CPU)(BATCH)
    torch.manual_seed(1)
    both, matrix = features(model.network, passes=2), model.network.generator.projection.weight
    first, second = (both @ matrix.detach().T).log_softmax(-1).chunk(2)

    def divergence(pupil, teacher):
        return F.kl_div(pupil, teacher.detach(), log_target=True, reduction="none")[TARGET >= 0].sum()

    usual = sum(entropy(each @ matrix.T, 0.1) for each in both.chunk(2)) / 2
    pull = (divergence(first, second) + divergence(second, first)) / 2
    expected = dict(
        zip(dict(model.network.named_parameters()), gradients(model.network, usual + weight * pull), strict=True)
    )
    found = dict(zip(expected, gradients(model.network, loss), strict=True))
    assert pull > 0.1
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("name", ["muon", "adamw"])
def test_the_optimizer_steps_as_pytorchs_do(name):
    ours = tiny.model().network
    theirs, before = copy.deepcopy(ours), copy.deepcopy(ours)
    optimizer = Optimizer(ours, Settings(optimizer=name, weight_decay=0.5), torch.bfloat16)
    table = theirs.generator.projection.weight
    layers = [p for p in theirs.parameters() if p.ndim == 2 and p is not table]
    vectors = [p for p in theirs.parameters() if p.ndim == 1]
    adamw = {"lr": 0.01, "betas": (0.9, 0.98), "weight_decay": 0.5}
    references = [
        torch.optim.AdamW([{"params": [table]}, {"params": vectors, "weight_decay": 0}], **adamw),
        torch.optim.Muon(layers, lr=0.01, weight_decay=0.5, adjust_lr_fn="match_rms_adamw")
        if name == "muon"
        else torch.optim.AdamW(layers, **adamw),
    ]
    for _ in range(3):
        for one, two in zip(ours.parameters(), theirs.parameters(), strict=True):
            one.grad = torch.randn_like(one)
            two.grad = one.grad.clone()
        optimizer.step(0.01, Replicas(ours))
        for reference in references:
            reference.step()
    for one, two, start in zip(ours.parameters(), theirs.parameters(), before.parameters(), strict=True):
        rounding = 0.03 if name == "muon" and one.ndim == 2 else 1e-4  # PyTorch's Muon works in bfloat16.
        assert (one - two).norm() < rounding * (two - start).norm()


@pytest.mark.parametrize("clip", [0.1, 1000])
@pytest.mark.parametrize("batches", [[BATCH], BATCH.split(2)], ids=["whole", "accumulated"])
def test_an_update_takes_the_mean_gradient_of_all_its_tokens_and_clips_it(batches, clip):
    model, settings = tiny.model(dropout=0), Settings(clip=clip, label_smoothing=0)
    expected = torch.cat([each.flatten() for each in gradients(model.network, entropy(logits(model.network)) / 6)])
    Learner(BatchLoss(model, settings, CPU), model.network, settings, CPU, Group()).update(batches, Position(), 0.0)
    found = torch.cat([parameter.grad.flatten() for parameter in model.network.parameters()])
    torch.testing.assert_close(found, expected * min(1, clip / expected.norm()))


def test_float16_halves_its_loss_scale_until_the_gradient_fits():
    model, half = tiny.model(dropout=0), Runtime(torch.device("cpu"), "auto", "float16")
    settings, at = Settings(clip=1000, label_smoothing=0), Position(loss_scale=2.0**24)
    expected = torch.cat([each.flatten() for each in gradients(model.network, entropy(logits(model.network)) / 6)])
    learner = Learner(BatchLoss(model, settings, half), model.network, settings, half, Group())
    while learner.update([BATCH], at, 0.0) is None:
        assert at.loss_scale == 2.0 ** (24 - at.skips)
    found = torch.cat([parameter.grad.flatten() for parameter in model.network.parameters()])
    assert at.loss_scale < 2.0**24 and (found - expected).norm() < 0.02 * expected.norm()


def test_the_average_decays_exponentially_and_leaves_the_weights_as_they_were():
    weight = torch.nn.Parameter(torch.zeros(1))
    average = Average({"weight": weight}, 0.5)
    for step, value in ((100, 8.0), (101, 4.0), (102, 2.0)):
        weight.data.fill_(value)
        average.update(step)
    with average.applied():
        assert weight.item() == 8 / 8 + 4 / 4 + 2 / 2
    assert weight.item() == 2


def test_a_faded_momentum_brings_no_subnormal_numbers_into_the_products():
    momentum = torch.randn(1, 8, 16, generator=torch.Generator().manual_seed(0))
    momentum[0, 0] *= 1e-40
    momentum[0, 1] *= 1e-20  # Its squares would be subnormal.
    update = orthogonalize(momentum, torch.float32)[0]
    assert not update[:2].any()
    torch.testing.assert_close(update[2:], orthogonalize(momentum[:, 2:], torch.float32)[0], atol=1e-4, rtol=0)

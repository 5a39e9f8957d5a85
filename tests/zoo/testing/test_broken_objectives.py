"""Each check of the kit fails for an objective with the fault that it looks for."""

import random
from dataclasses import replace

import pytest
import torch
import torch.nn.functional as F

from zoo import registry
from zoo.objective import Objective
from zoo.plugin import Spec
from zoo.testing import ObjectiveConformance


def plain(network, batch, smoothing=0.0):
    return network.generator.loss(batch.features(network), batch.target, smoothing)


def changed(change):
    def forward(self, network, batch):
        loss, nll = plain(network, batch)
        return change(loss, network, batch), nll

    return {"forward": forward}


def calling(function):
    return {"forward": lambda self, network, batch: function(network, batch)}


def with_weight(self, options, setup):
    Objective.__init__(self, options, setup)
    self.head = torch.nn.Linear(2, 2)


def whole(network, batch):
    logits = network.generator(batch.features(network))
    return (F.cross_entropy(logits.flatten(0, 1), batch.target.flatten(), ignore_index=-1, reduction="sum"),) * 2


def untagged(network, batch):
    return plain(network, replace(batch, source=replace(batch.source, language=None)))


def hooking(network, batch):
    network.source_embedding.register_forward_hook(lambda module, given, result: 0.5 * result)
    return plain(network, batch)


SCALARS, SUM = "it_gives_two_scalars_and_every_weight_a_gradient", "the_loss_is_a_sum_over_the_sentences"
PLAIN, SAME = "the_likelihood_is_the_plain_one", "a_call_changes_nothing_and_a_seed_decides_the_next"


@pytest.mark.parametrize(
    ("members", "check", "message"),
    [
        (calling(lambda *given: plain(*given)[0]), SCALARS, "two scalar tensors"),
        (changed(lambda loss, *_: loss.detach()), SCALARS, "no gradient"),
        (changed(lambda loss, *_: loss.bfloat16()), SCALARS, "float32"),
        (changed(lambda loss, *_: loss / 0), SCALARS, "not finite"),
        (calling(plain) | {"__init__": with_weight}, SCALARS, "a weight of its own, head.weight"),
        (
            changed(lambda loss, _, batch: loss / len(batch.source.tokens)),
            "it_trains_a_language_model_or_refuses_one",
            "raise ZooError",
        ),
        (changed(lambda loss, _, batch: loss / len(batch.target)), SUM, "take no mean"),
        (changed(lambda loss, _, batch: loss / (len(batch.target) + torch.rand(()))), SUM, "take no mean"),
        (calling(lambda *given: (plain(*given, 0.1)[0],) * 2), PLAIN, "unsmoothed"),
        (calling(untagged), PLAIN, "with tags"),
        (
            changed(lambda loss, network, batch: loss + batch.features(network)[..., 0].sum()),
            "padding_counts_for_nothing",
            "target is -1",
        ),
        (changed(lambda loss, *_: loss * random.uniform(1, 100)), SAME, "another loss"),
        (calling(hooking), SAME, "remove any hooks"),
        (calling(lambda network, batch: plain(network.eval(), batch)), SAME, "eval mode"),
        (changed(lambda loss, _, batch: loss + batch.target.clamp_(min=0).sum()), SAME, "in place"),
        (calling(whole), "it_never_holds_a_whole_batchs_logits", "chunked_loss"),
        (changed(lambda loss, *_: -loss), "a_network_learns", "took its likelihood"),
    ],
)
def test_a_check_names_the_fault(monkeypatch, members, check, message):
    monkeypatch.setattr("zoo.objective.Broken", type("Broken", (Objective,), members), raising=False)
    spec = Spec(name="broken", summary="", implementation="zoo.objective:Broken")
    known = (*registry.plugins(), registry.Plugin("objective", "theirs", spec))
    monkeypatch.setattr(registry, "plugins", lambda: known)
    kit = type("Kit", (ObjectiveConformance,), {"name": "broken"})()
    with pytest.raises(AssertionError, match=message):
        getattr(kit, f"test_{check}")()

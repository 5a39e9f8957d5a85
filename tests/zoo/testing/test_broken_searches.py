"""Each check of the kit fails for a search with the fault that it looks for, and names that fault."""

from dataclasses import dataclass, replace
from unittest import SkipTest

import pytest
import torch

from zoo import registry
from zoo.plugin import Spec
from zoo.search import StepwiseSearch
from zoo.testing import SearchConformance
from zoo_plugins.searches import BeamOptions
from zoo_plugins.searches.beam import BeamSearch

FAULTS = []


def fails(check, message):
    def note(broken):
        FAULTS.append(pytest.param(broken, f"test_{check}", message, id=broken.__name__))
        return broken

    return note


@dataclass
class SearchState:
    tokens: torch.Tensor
    scores: torch.Tensor
    done: torch.Tensor


class Sound(StepwiseSearch):
    replayable = True

    def begin(self, stepper):
        tokens = stepper.start(1)
        return SearchState(tokens, torch.zeros_like(tokens, dtype=torch.float32), tokens[:, 0] < 0)

    def advance(self, stepper, progress):
        scores, tokens = self.weigh(stepper, stepper.log_probs(progress.tokens)).max(-1)
        tokens = tokens.masked_fill(progress.done[:, None], stepper.end)
        scores = progress.scores + scores.masked_fill(progress.done[:, None], 0)
        return SearchState(tokens, scores, tokens[:, 0] == stepper.end)

    def weigh(self, stepper, log_probs):
        return log_probs

    def finish(self, stepper, progress):
        return stepper.history, progress.scores


@fails("each_sentence_gets_hypotheses", "got 2 hypotheses, with `stepper.n_best` at 1")
class GivesTooMany(Sound):
    def run(self, stepper):
        return [2 * found for found in super().run(stepper)]


@fails("each_sentence_gets_hypotheses", "not a list of ints and a float")
class GivesTensors(Sound):
    def run(self, stepper):
        return [[replace(best, score=torch.tensor(best.score))] for [best] in super().run(stepper)]


@fails("hypotheses_keep_the_rules", "holds the start, the end or another banned token")
class LeavesTheEndIn(Sound):
    def run(self, stepper):
        return [[replace(best, tokens=[*best.tokens, stepper.end])] for [best] in super().run(stepper)]


@fails("hypotheses_keep_the_rules", "past its sentence's limit")
class GoesOn(Sound):
    def run(self, stepper):
        return [[replace(best, tokens=2 * best.tokens)] for [best] in super().run(stepper)]


@fails("translations_are_likely_under_the_model", "call `stepper.reorder`")
class NeverReorders(BeamSearch):
    def __init__(self, options):
        super().__init__(BeamOptions())

    def advance(self, stepper, progress):
        stepper.reorder = lambda parents: None
        return super().advance(stepper, progress)


@fails("the_batch_changes_nothing", "depends on its batch")
class ScalesByTheLongest(Sound):
    def finish(self, stepper, progress):
        return stepper.history, progress.scores / stepper.capacity


@fails("a_second_run_gives_the_same", "draw only by `stepper.seeds`")
class DrawsFromTheGlobalGenerator(Sound):
    def weigh(self, stepper, log_probs):
        return log_probs + torch.rand_like(log_probs)


@fails("progress_has_a_row_for_each_sentence", r"progress.scores has the shape \[1, 1\]")
class Broadcasts(Sound):
    def begin(self, stepper):
        return replace(super().begin(stepper), scores=torch.zeros(1, 1))


@fails("fixed_shapes_give_what_dropping_sentences_gives", "after a sentence is done change its result")
class ScoresPastTheEnd(Sound):
    def advance(self, stepper, progress):
        return super().advance(stepper, replace(progress, scores=progress.scores - 1))


@fails("the_promise_of_replayable", "reads a tensor's values in Python")
class BranchesOnAValue(Sound):
    def advance(self, stepper, progress):
        return progress if progress.done.all() else super().advance(stepper, progress)


@fails("the_promise_of_replayable", "a Python value changes")
class CountsInPython(Sound):
    steps = 0

    def weigh(self, stepper, log_probs):
        self.steps += 1
        return log_probs / self.steps


@fails("a_cpu_compiles_it", "a hypothesis that was not `live`")
class RevivesAHypothesis(Sound):
    def advance(self, stepper, progress):
        tokens = progress.tokens
        scores, best = stepper.log_probs(tokens, live=(stepper.length != 1).expand_as(tokens)).clamp(min=-9).max(-1)
        return SearchState(best, progress.scores + scores, best[:, 0] == stepper.end)


class Sorts(Sound):
    def weigh(self, stepper, log_probs):
        return log_probs + 0 * stepper.limits.sort().values[0]


class PromisesNothing(BranchesOnAValue):
    replayable = False


CHECKS = [name for name in vars(SearchConformance) if name.startswith("test_")]


@pytest.fixture
def run_check(monkeypatch):
    def run(search, check):
        spec = Spec(name="trial", summary="", implementation=f"{__name__}:{search.__name__}")
        monkeypatch.setattr(registry, "plugins", lambda: (registry.Plugin("search", "trials", spec),))
        kit = SearchConformance()
        kit.name = "trial"
        getattr(kit, check)()

    return run


@pytest.mark.parametrize("check", CHECKS)
def test_without_the_fault_it_passes(check, run_check):
    run_check(Sound, check)


@pytest.mark.parametrize(("search", "check", "message"), FAULTS)
def test_the_kit_names_the_fault(search, check, message, run_check):
    with pytest.raises(AssertionError, match=message):
        run_check(search, check)


def test_a_search_is_not_held_to_a_promise_that_it_did_not_make(run_check):
    with pytest.raises(SkipTest, match="not a replayable StepwiseSearch"):
        run_check(PromisesNothing, "test_the_promise_of_replayable")


def test_the_kit_names_the_operation_that_a_cpu_cannot_compile_without_failing(run_check):
    with pytest.warns(UserWarning, match="`advance` runs eagerly.* aten.sort"), pytest.raises(SkipTest):
        run_check(Sorts, "test_a_cpu_compiles_it")


def test_every_check_is_seen_to_fail():
    assert {fault.values[1] for fault in FAULTS} == set(CHECKS)

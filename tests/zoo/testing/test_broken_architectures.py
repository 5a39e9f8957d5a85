"""Each check of the kit fails for an architecture with the fault that it looks for, and names that fault."""

from dataclasses import dataclass, replace
from types import SimpleNamespace
from unittest import SkipTest

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from zoo import registry
from zoo.architecture import Architecture, InPlace
from zoo.blocks import Embedding, Generator, attend
from zoo.plugin import Spec
from zoo.testing import ArchitectureConformance

WIDTH = 16
FAULTS = []


def fails(check, message):
    def note(broken):
        FAULTS.append(pytest.param(broken, f"test_{check}", message, id=broken.__name__))
        return broken

    return note


@dataclass
class Memory:
    states: torch.Tensor
    padding: torch.Tensor
    language: torch.Tensor | None


class Sound(Architecture):
    """The decoder's state is the sum of its inputs, with which it attends to the source."""

    replayable = True

    def __init__(self, options, vocabulary):
        super().__init__(options, vocabulary)
        self.words, self.combine = Embedding(vocabulary, WIDTH), nn.Linear(2 * WIDTH, WIDTH)
        self.generator = Generator(WIDTH, vocabulary)
        self.max_length, self.places = 16, Embedding(16, WIDTH)

    def encode(self, source):
        places = self.places(torch.arange(source.tokens.shape[1]))
        return Memory(self.words(source.tokens) + places, source.padding, source.language)

    def decode(self, target, memory):
        return self.read(self.words(target, memory.language).cumsum(1), torch.arange(target.shape[1]), memory)

    def start(self, memory, beams, capacity):
        return memory.states.new_zeros(len(memory.states), beams, WIDTH)

    def step(self, tokens, position, memory, state):
        state = state + self.words(tokens, memory.language)
        return self.read(state, position, memory), state

    def read(self, total, position, memory):
        context = attend(self.places(position).expand_as(total), memory.states, memory.states, memory.padding)
        return self.combine(torch.cat([total, context], -1))


class Total(InPlace):
    def __init__(self, value):
        self.value = value

    def reorder(self, parents):
        self.value.copy_(self.value.gather(1, parents[..., None].expand_as(self.value)))

    def keep(self, sentences):
        self.value = self.value[sentences]


class SoundInPlace(Sound):
    holder = Total

    def start(self, memory, beams, capacity):
        return self.holder(super().start(memory, beams, capacity))

    def step(self, tokens, position, memory, state):
        state.value += self.words(tokens, memory.language)
        return self.read(state.value, position, memory), state


@fails("shapes", r"`decode` gives \[5, 6, 41\], not features \[batch, target, width\]")
class ReturnsLogits(Sound):
    def decode(self, target, memory):
        return self.generator(super().decode(target, memory))


@fails("shapes", r"memory.states has the shape \[7, 5, 16\], which does not start with \[batch\]")
class TimeFirst(Sound):
    def encode(self, source):
        memory = super().encode(source)
        return replace(memory, states=memory.states.transpose(0, 1))


@fails("shapes", r"state has the shape \[15, 16\], which does not start with \[batch, beams\]")
class FlatBeams(Sound):
    def start(self, memory, beams, capacity):
        return super().start(memory, beams, capacity).flatten(0, 1)


@fails("shapes", "memory hides tensors in a SimpleNamespace")
class OpaqueMemory(Sound):
    def encode(self, source):
        return SimpleNamespace(**vars(super().encode(source)))


@fails("eval_mode_is_not_random", "dropout or noise stays on")
class AlwaysDrops(Sound):
    def read(self, *arguments):
        return F.dropout(super().read(*arguments))


@fails("stepping_equals_the_full_pass", "disagree, first at position 1")
class ForgetsItsPast(Sound):
    def step(self, tokens, position, memory, state):
        return super().step(tokens, position, memory, state)[0], state


@fails("stepping_equals_the_full_pass", "disagree, first at position 0")
class StepsWithoutLanguage(Sound):
    def step(self, tokens, position, memory, state):
        return super().step(tokens, position, replace(memory, language=None), state)


@fails("no_look_ahead", "looks ahead")
class Peeks(Sound):
    def decode(self, target, memory):
        return super().decode(target, memory) + 0.01 * self.words(target.roll(-1, 1))


@fails("the_target_language_reaches_the_decoder", "ignores `source.language`")
class HasNoLanguage(Sound):
    def encode(self, source):
        return super().encode(replace(source, language=None))


@fails("padding_changes_nothing", "Padding leaks")
class ReadsPadding(Sound):
    def encode(self, source):
        return super().encode(replace(source, padding=torch.zeros_like(source.padding)))


@fails("the_batch_changes_nothing", "depend on the others in its batch")
class NormalizesOverTheBatch(Sound):
    def read(self, total, *rest):
        return super().read(total - total.mean(0), *rest)


@fails("beams_can_be_reordered", "After beams were reordered")
class NeverReorders(SoundInPlace):
    class holder(Total):
        def reorder(self, parents):
            pass


@fails("sentences_can_be_dropped", "After sentences were dropped")
class DropsTheLastSentences(SoundInPlace):
    class holder(Total):
        def keep(self, sentences):
            self.value = self.value[: len(sentences)]


@fails("nothing_is_kept_on_the_module", "state is kept on the module")
class KeepsItsMemory(Sound):
    def encode(self, source):
        self.memory = super().encode(source)
        return self.memory

    def read(self, total, position, memory):
        return super().read(total, position, self.memory)


@fails("long_sentences_fit", "Set `max_length`")
class HidesItsLimit(Sound):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.max_length = None


@fails("attention_weights", "do not sum to 1")
class ShowsScores(Sound):
    def attention_weights(self, source, target):
        return 2 * super().attention_weights(source, target)


@fails("every_weight_gets_a_gradient", "no gradient: words.weight, places.weight")
class Detaches(Sound):
    def read(self, total, position, memory):
        return self.combine(torch.cat([total, total], -1).detach())


@fails("half_precision", "fails in bfloat16")
class StartsInFloat32(Sound):
    def start(self, memory, beams, capacity):
        return super().start(memory, beams, capacity).float()


@fails("saving_and_loading_changes_nothing", "neither a parameter nor a persistent buffer")
class HasALooseTensor(Sound):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.offset = torch.randn(WIDTH)

    def read(self, *arguments):
        return super().read(*arguments) + self.offset


@fails("the_promise_of_replayable", "reads a tensor's values in Python")
class ReadsThePosition(Sound):
    def step(self, tokens, position, memory, state):
        return super().step(tokens, torch.full_like(position, int(position)), memory, state)


@fails("the_promise_of_replayable", "torch.tensor copies from Python")
class CopiesToTheDevice(Sound):
    def step(self, tokens, position, memory, state):
        return super().step(tokens, position + torch.tensor(0, device=tokens.device), memory, state)


@fails("the_promise_of_replayable", r"changes more than the values of tensors: .*\[5, 3, 32\] became .*\[5, 3, 48\]")
class GrowsItsState(Sound):
    def step(self, tokens, position, memory, state):
        features, total = super().step(tokens, position, memory, state[..., -WIDTH:])
        return features, torch.cat([state, total], -1)


@fails("the_promise_of_replayable", "other calls at each step, first of torch.full_like")
class CountsInPython(SoundInPlace):
    def step(self, tokens, position, memory, state):
        state.count = getattr(state, "count", -1) + 1
        return super().step(tokens, torch.full_like(position, state.count), memory, state)


@fails("the_promise_of_replayable", "a tensor outside the state is replaced")
class MovesItsCache(SoundInPlace):
    class holder(Total):
        def reorder(self, parents):
            self.value = self.value.gather(1, parents[..., None].expand_as(self.value))


@fails("it_learns_to_copy", "does not learn to copy")
class HasNoWordOrder(Sound):
    def encode(self, source):
        return Memory(self.words(source.tokens), source.padding, source.language)


@fails("a_cpu_compiles_it", "Do sentences or beams mix")
class MixesBeams(Sound):
    def step(self, tokens, position, memory, state):
        return super().step(tokens, position, memory, state.mean(1, keepdim=True))


CHECKS = [name for name in vars(ArchitectureConformance) if name.startswith("test_")]


@pytest.fixture
def run_check(monkeypatch, tmp_path):
    def run(architecture, check):
        spec = Spec(name="trial", summary="", implementation=f"{__name__}:{architecture.__name__}")
        monkeypatch.setattr(registry, "plugins", lambda: (registry.Plugin("architecture", "trials", spec),))
        kit = ArchitectureConformance()
        kit.name = "trial"
        getattr(kit, check)(*[tmp_path] * ("saving" in check))

    return run


@pytest.mark.parametrize("architecture", [Sound, SoundInPlace])
@pytest.mark.parametrize("check", CHECKS)
def test_without_the_fault_it_passes(architecture, check, run_check):
    if (architecture, check) == (SoundInPlace, "test_a_cpu_compiles_it"):  # It is told why, and does not fail.
        with pytest.warns(UserWarning, match="`step` runs eagerly.* a Total in the state"), pytest.raises(SkipTest):
            run_check(architecture, check)
    else:
        run_check(architecture, check)


@pytest.mark.parametrize(("architecture", "check", "message"), FAULTS)
def test_the_kit_names_the_fault(architecture, check, message, run_check):
    with pytest.raises(AssertionError, match=message):
        run_check(architecture, check)


def test_every_check_is_seen_to_fail():
    assert {fault.values[1] for fault in FAULTS} == set(CHECKS)

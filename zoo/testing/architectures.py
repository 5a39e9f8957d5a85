"""The conformance kit for architectures."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest import SkipTest

import torch
from torch import Tensor

import zoo_kernels
from zoo import registry, state
from zoo.architecture import Architecture, Source
from zoo.blocks import Generator
from zoo.engine import preparation
from zoo.models.folder import Model
from zoo.runtime import Runtime
from zoo.search.stepper import Rules, Stepper
from zoo.testing.common import require, require_gradients, require_leading_axes, require_same, tokenizer
from zoo.testing.replaying import STEPS, compiling, require_replayable

_VOCABULARY = 41
_LENGTHS = (7, 1, 4, 6, 3)  # Of the sources. No two axes have the same size, so that none passes for another.
_BATCH, _BEAMS, _TARGET = len(_LENGTHS), 3, 6
_LONG = 300
_COPY_STEPS, _COPY_ACCURACY = 600, 0.9


class ArchitectureConformance:
    """Checks that an architecture keeps the contract of `zoo.architecture.Architecture`."""

    name: str
    """The name of the installed architecture to check, as `--model` takes it."""
    options: Mapping[str, Any] = {}
    """Options that make the architecture small. A width of 32 is enough."""

    def test_shapes(self) -> None:
        network, (source, target) = self._network(), _batch()
        generator = getattr(network, "generator", None)
        require(isinstance(generator, Generator), "The architecture needs a `generator`, a zoo.blocks.Generator.")
        vocabulary, width = network.generator.projection.weight.shape
        require(vocabulary == _VOCABULARY, f"The generator has {vocabulary} ids for a vocabulary of {_VOCABULARY}.")
        memory = network.encode(source)
        require_leading_axes(memory, "memory", batch=_BATCH)
        _require_features(network.decode(target, memory), "decode", batch=_BATCH, target=_TARGET, width=width)
        first = network.start(memory, _BEAMS, _TARGET)
        require_leading_axes(first, "state", batch=_BATCH, beams=_BEAMS)
        features, second = network.step(target[:, :_BEAMS], torch.tensor(0), memory, first)
        _require_features(features, "step", batch=_BATCH, beams=_BEAMS, width=width)
        require_leading_axes(second, "state", batch=_BATCH, beams=_BEAMS)

    def test_eval_mode_is_not_random(self) -> None:
        network, batch = self._network(), _batch()
        require_same(network(*batch), network(*batch), "Two passes differ: dropout or noise stays on in eval mode")

    def test_stepping_equals_the_full_pass(self) -> None:
        network, (source, target) = self._network(), _batch()
        for variant in (source, replace(source, language=None)):
            for position, (stepped, full) in enumerate(
                zip(_stepped(network, variant, target).unbind(1), network(variant, target).unbind(1), strict=True)
            ):
                require_same(stepped, full, f"`step` and `decode` disagree, first at position {position}")

    def test_no_look_ahead(self) -> None:
        network, (source, target) = self._network(), _batch()
        features = network(source, target)
        for seen in range(1, _TARGET):
            changed = torch.cat([target[:, :seen], _other(target[:, seen:])], 1)
            fault = f"`decode` looks ahead: the features before position {seen} depend on later tokens"
            require_same(network(source, changed)[:, :seen], features[:, :seen], fault)

    def test_the_target_language_reaches_the_decoder(self) -> None:
        network, (source, target) = self._network(), _batch()
        changed = network(replace(source, language=target[:, 0]), target) - network(source, target)
        require(
            changed.abs().amax((0, 2)).min() > 1e-5,
            "The decoder ignores `source.language`. Keep it in the memory, and pass it to the target's embedding.",
        )

    def test_padding_changes_nothing(self) -> None:
        network, (source, target) = self._network(), _batch()
        for row, length in enumerate(_LENGTHS):
            padded = state.keep(source, torch.tensor([row]))
            bare = replace(padded, tokens=padded.tokens[:, :length], padding=padded.padding[:, :length])
            fault = f"Padding leaks: a source of {length} tokens gives other features when it is padded"
            require_same(network(padded, target[row, None]), network(bare, target[row, None]), fault)

    def test_the_batch_changes_nothing(self) -> None:
        network, batch = self._network(), _batch()
        alone = torch.cat([network(*state.keep(batch, row)) for row in torch.arange(_BATCH)[:, None]])
        require_same(network(*batch), alone, "A sentence's features depend on the others in its batch")

    def test_beams_can_be_reordered(self) -> None:
        self._follow_beams({}, "After beams were reordered, `step` no longer continues each beam's own past")

    def test_sentences_can_be_dropped(self) -> None:
        drops = {1: [0, 4, 2, 3], 3: [3, 1]}
        self._follow_beams(drops, "After sentences were dropped, `step` no longer continues the ones that are left")

    def test_nothing_is_kept_on_the_module(self) -> None:
        network, (source, target) = self._network(), _batch()
        other = replace(source, tokens=_other(source.tokens)), _other(target[:, :2])
        expected = _stepped(network, source, target)
        disturbed = _stepped(network, source, target, between=lambda: _stepped(network, *other))
        require_same(disturbed, expected, "Two searches disturb each other: state is kept on the module")

    def test_long_sentences_fit(self) -> None:
        network = self._network()
        length = min(network.max_length or _LONG, 4096)
        tokens = torch.randint(_VOCABULARY, (1, length))
        try:
            network(Source(tokens, tokens < 0), tokens)
        except (IndexError, RuntimeError) as error:
            raise AssertionError(f"It fails on {length} tokens. Set `max_length` to the most that it takes.") from error

    def test_attention_weights(self) -> None:
        network, (source, target) = self._network(), _batch()
        if (weights := network.attention_weights(source, target)) is None:
            return
        shape = (_BATCH, _TARGET, max(_LENGTHS))
        require(weights.shape == shape, f"Attention weights have the shape {list(weights.shape)}, not {list(shape)}.")
        total = (weights * ~source.padding[:, None]).sum(-1)
        require_same(total, torch.ones_like(total), "Attention weights do not sum to 1 over the source's own tokens")

    def test_every_weight_gets_a_gradient(self) -> None:
        network, (source, target) = _shaken(self._fresh()).train(), _batch()
        network.generator.loss(network(source, target), _other(target))[0].backward()
        require_gradients(network, nonzero=True)

    def test_half_precision(self) -> None:
        network, (source, target) = _shaken(self._fresh()).train(), _batch()
        try:
            with torch.autocast("cpu", torch.bfloat16):
                loss, _ = network.generator.loss(network(source, target), target)
            loss.backward()
            network = preparation.prepare(network, Runtime.choose("cpu", "torch", "bfloat16"))
            with torch.inference_mode():
                logits = network.generator(_stepped(network, source, target))
        except RuntimeError as error:
            raise AssertionError(
                f"It fails in bfloat16, which a GPU uses. Give new tensors the type of those they join: {error}"
            ) from error
        require(loss.isfinite() and logits.isfinite().all(), "In bfloat16, the results are not finite.")

    def test_saving_and_loading_changes_nothing(self, tmp_path: Path) -> None:
        plugin, (source, target) = registry.find("architecture", self.name), _batch()
        model = Model.create(plugin, plugin.options(self.options), tokenizer(), pairs=[("en", "de")], max_length=16)
        network = _shaken(model.network)
        model.save(tmp_path)
        loaded = Model.load(tmp_path).network.eval()
        with torch.no_grad():
            expected = network(source, target)
            fault = "The loaded model differs: a tensor is neither a parameter nor a persistent buffer"
            require_same(loaded(source, target), expected, fault)
        loaded = preparation.prepare(loaded, Runtime.choose("cpu", "auto", "float32"))
        with torch.inference_mode():
            require_same(_stepped(loaded, source, target), expected, "Made ready to translate, the model differs")

    def test_the_promise_of_replayable(self) -> None:
        network, (source, target) = self._network(), _batch()
        if not network.replayable:
            raise SkipTest("The architecture is not `replayable`, so a GPU takes its steps one call at a time.")
        given = network.encode(source), target[:, :_BEAMS], torch.tensor(0)
        memory, tokens, first = state.map_tensors(given, lambda tensor: tensor.to("meta"))
        network.to("meta")

        def step(tree: tuple[Tensor, Any]) -> tuple[Tensor, Any]:
            position, current = tree
            return position + 1, state.reorder(network.step(tokens, position, memory, current)[1], tokens)

        require_replayable(lambda: (first, network.start(memory, _BEAMS, STEPS)), step, "step")

    def test_a_cpu_compiles_it(self) -> None:
        network, (source, _) = self._network(), _batch()
        if not network.replayable:
            raise SkipTest("The architecture is not `replayable`, so a CPU takes its steps one call at a time.")
        with zoo_kernels.use("torch"), torch.inference_mode():
            expected = _searched(network, source)
        with compiling(network := preparation.prepare(network, Runtime.choose("cpu", "auto", "float32"))):
            fault = "Recorded for one hypothesis and replayed, it gives other results. Do sentences or beams mix?"
            require_same(_searched(network, source), expected, fault)

    def test_it_learns_to_copy(self) -> None:
        network = self._fresh(vocabulary=8)
        optimizer, accuracy = torch.optim.Adam(network.parameters(), 0.01, betas=(0.9, 0.98), fused=True), 0.0
        for step in range(1, _COPY_STEPS + 1):
            source, fed, wanted = _copies(32)
            optimizer.zero_grad()
            (network.generator.loss(network.train()(source, fed), wanted)[0] / 32).backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimizer.step()
            if step % 20 == 0:
                source, fed, wanted = _copies(200)
                with torch.no_grad():
                    written = network.generator(network.eval()(source, fed)).argmax(-1)
                if (accuracy := float((written == wanted)[wanted >= 0].float().mean())) >= _COPY_ACCURACY:
                    return
        raise AssertionError(
            f"It does not learn to copy three tokens: after {_COPY_STEPS} updates, {accuracy:.0%} are right. "
            "Check that the decoder sees the source, and the order of its tokens."
        )

    def _fresh(self, vocabulary: int = _VOCABULARY) -> Architecture:
        plugin = registry.find("architecture", self.name)
        torch.manual_seed(0)
        return plugin.load()(plugin.options(self.options), vocabulary)

    def _network(self) -> Architecture:
        return _shaken(self._fresh()).requires_grad_(False)

    def _follow_beams(self, drops: Mapping[int, list[int]], fault: str) -> None:
        """Step random tokens, shuffle the beams, and compare each with a full pass over what it has been fed."""
        network, (source, _) = self._network(), _batch()
        memory = network.encode(source)
        current, fed = network.start(memory, _BEAMS, _TARGET), torch.zeros(_BATCH, _BEAMS, 0, dtype=torch.int64)
        for position in range(_TARGET):
            tokens = torch.randint(_VOCABULARY, fed.shape[:2])
            fed = torch.cat([fed, tokens[..., None]], 2)
            features, current = network.step(tokens, torch.tensor(position), memory, current)
            require_same(features, torch.stack([network(source, past)[:, -1] for past in fed.unbind(1)], 1), fault)
            current, fed = state.reorder((current, fed), torch.randint(_BEAMS, tokens.shape))
            if position in drops:
                source, memory, current, fed = state.keep((source, memory, current, fed), torch.tensor(drops[position]))


@torch.no_grad()
def _shaken(network: Architecture) -> Architecture:
    """The network in eval mode, with noise added to every weight: one that starts at zero would hide faults."""
    for parameter in network.parameters():
        parameter.add_(torch.randn_like(parameter), alpha=0.05)
    return network.eval()


def _batch() -> tuple[Source, Tensor]:
    """A source whose padding holds random tokens too, and a target."""
    generator = torch.Generator().manual_seed(0)
    tokens = torch.randint(_VOCABULARY, (_BATCH, max(_LENGTHS)), generator=generator)
    padding = torch.arange(max(_LENGTHS)) >= torch.tensor(_LENGTHS)[:, None]
    return Source(tokens, padding, tokens[:, 0]), torch.randint(_VOCABULARY, (_BATCH, _TARGET), generator=generator)


def _copies(count: int) -> tuple[Source, Tensor, Tensor]:
    """A batch of the copy task: sources of two or three tokens, the decoder's inputs, and its targets.

    Token 0 starts a sentence, and token 1 ends it.
    """
    positions, lengths = torch.arange(4), torch.randint(2, 4, (count, 1))
    tokens, padding = torch.randint(2, 8, (count, 4)).masked_fill(positions >= lengths, 1), positions > lengths
    return Source(tokens, padding), torch.nn.functional.pad(tokens, (1, -1)), tokens.masked_fill(padding, -1)


def _other(tokens: Tensor) -> Tensor:
    return (tokens + 1) % _VOCABULARY


def _stepped(network: Architecture, source: Source, target: Tensor, between: Any = lambda: None) -> Tensor:
    memory = network.encode(source)
    current, steps = network.start(memory, 1, target.shape[1]), []
    for position in torch.arange(target.shape[1]):
        between()
        features, current = network.step(target[:, position, None], position, memory, current)
        steps.append(features)
    return torch.cat(steps, 1)


def _searched(network: Architecture, source: Source) -> Tensor:
    """Each step's log-probabilities for random tokens, with the beams shuffled in between."""
    rules, drawn = Rules(0, 1, torch.zeros(4, _VOCABULARY, dtype=torch.bool)), torch.Generator().manual_seed(0)
    stepper, steps = Stepper(network, source, rules, [_TARGET] * _BATCH, [0] * _BATCH), []
    shape = stepper.start(_BEAMS).shape
    for _ in range(_TARGET):
        steps.append(stepper.log_probs(torch.randint(_VOCABULARY, shape, generator=drawn)))
        stepper.reorder(torch.randint(_BEAMS, shape, generator=drawn))
    return torch.stack(steps)


def _require_features(features: Tensor, method: str, **axes: int) -> None:
    __tracebackhide__ = True
    wanted = f"[{', '.join(axes)}] = {list(axes.values())}"
    require(features.shape == tuple(axes.values()), f"`{method}` gives {list(features.shape)}, not features {wanted}.")
    require(features.isfinite().all(), f"`{method}` gives features that are not finite.")

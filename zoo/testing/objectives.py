"""The conformance kit for training objectives."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import replace
from functools import cache
from typing import Any
from unittest import SkipTest

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from zoo import registry, state
from zoo.architecture import Source
from zoo.errors import ZooError
from zoo.objective import Batch, Network, Objective, Setup
from zoo.testing.common import require, require_gradients
from zoo.training.objective import create
from zoo_kernels import LazyLogits

_PAD, _START, _END, _TAGS, _TEXT = 0, 2, 3, (4, 6), (10, 30)  # Ids, and ranges of them.
_VOCABULARY, _LARGE_VOCABULARY = 41, 8191
_SIZES: dict[str, dict[str, Any]] = {
    "transformer": {"layers": 1, "width": 16, "heads": 2, "feed_forward": 24},
    "rnn-lm": {"embedding": 16, "hidden": 16},
}


class ObjectiveConformance:
    """Checks that an objective keeps the contract of `zoo.objective`, on a tiny Transformer with language tags."""

    name: str
    """The name of the installed objective to check, as `--objective` takes it."""
    options: Mapping[str, Any] = {}
    """Its options. Any name serves for a teacher: the kit has its own."""
    chunked: bool = True
    """False for an objective that needs a whole batch's logits at once."""

    def test_it_gives_two_scalars_and_every_weight_a_gradient(self) -> None:
        for dtype in (torch.float32, torch.bfloat16):
            with torch.autocast("cpu", torch.bfloat16, enabled=dtype == torch.bfloat16):
                results = self._objective()(network := _network(dropout=0.1), _batch())
            _require_trains(network, results)

    def test_it_trains_a_language_model_or_refuses_one(self) -> None:
        try:
            results = self._objective("rnn-lm")(network := _network("rnn-lm"), replace(_batch(), source=None))
        except ZooError as error:
            raise SkipTest(f"It refuses a language model: {error}") from error
        except AttributeError as error:
            raise AssertionError(f"For a language model, whose batch has no source, raise ZooError: {error}") from error
        _require_trains(network, results)

    def test_the_loss_is_a_sum_over_the_sentences(self) -> None:
        objective, network, batch = self._objective(), _network(), _batch(32)
        whole = _measure(objective, network, batch)
        halves = sum(_measure(objective, network, state.keep(batch, rows)) for rows in torch.arange(32).chunk(2))
        fault = "The losses of a batch's halves do not add up to its own. Sum over the tokens, and take no mean"
        self._require_near(halves, whole, fault)

    def test_the_likelihood_is_the_plain_one(self) -> None:
        network, batch = _network(), _batch(32)
        log_probs = network.generator(batch.features(network)).log_softmax(-1)
        plain = -log_probs.gather(2, batch.target.clamp(min=0)[..., None])[batch.target >= 0].sum()
        fault = "The second result is not the summed negative log-likelihood, unsmoothed, with tags and forced tokens"
        self._require_near(self._objective()(network, batch)[1], plain, fault)

    def test_padding_counts_for_nothing(self) -> None:
        objective, network, batch = self._objective(), _network(), _batch()
        first, second = (replace(batch, inputs=batch.inputs.masked_fill(batch.target < 0, n)) for n in _TEXT)
        same = _near(_measure(objective, network, first), _measure(objective, network, second), 1e-4)
        require(same, "The loss depends on positions whose target is -1. Leave them out.")

    def test_a_call_changes_nothing_and_a_seed_decides_the_next(self) -> None:
        objective, network, batch = self._objective(), _network(dropout=0.1), _batch()
        fresh, given = deepcopy((objective, network)), deepcopy(batch)
        first = _measure(objective, network, batch)
        require(all(map(torch.equal, state.tensors(batch), state.tensors(given))), "It changes its batch in place.")
        require(all(module.training for module in network.modules()), "It leaves the network in eval mode.")
        fault = (
            "The same seed and batch give another loss, so a resumed run would differ. "
            "Keep nothing from call to call, remove any hooks, and draw random numbers with `zoo_kernels.dropout`."
        )
        require(all(_near(_measure(*pair, batch), first, 1e-5) for pair in ((objective, network), fresh)), fault)

    def test_it_never_holds_a_whole_batchs_logits(self) -> None:
        if not self.chunked:
            raise SkipTest("It does not promise that.")
        network, batch = _network(vocabulary=_LARGE_VOCABULARY), _batch(128)
        objective = self._objective(vocabulary=_LARGE_VOCABULARY)
        with _Largest() as largest:
            objective(network, batch)
        fault = "It holds the logits of a whole batch. Use `zoo_kernels.chunked_loss`, or set `chunked = False` here."
        require(largest.size < (batch.target >= 0).sum() * _LARGE_VOCABULARY, fault)

    def test_a_network_learns(self) -> None:
        objective, network, batch = self._objective(), _network(), _batch()
        before = _mean_nll(network, batch)
        _fit(network, lambda: objective(network, batch)[0])
        after = _mean_nll(network, batch)
        require(after < 0.8 * before, f"Training on one batch took its likelihood from -{before:.0f} to -{after:.0f}.")

    def _objective(self, model: str = "transformer", vocabulary: int = _VOCABULARY) -> Objective:
        @torch.no_grad()
        def teacher(batch: Batch) -> LazyLogits:
            network = _teacher(model, vocabulary)
            return network.generator.lazy(batch.features(network))

        def opened(name: str) -> Any:
            _teacher(model, vocabulary)
            return teacher

        setup = Setup(label_smoothing=0.1, vocabulary=vocabulary, special=frozenset(range(_TAGS[1])), teacher=opened)
        try:
            return create(registry.find("objective", self.name), dict(self.options), setup).train()
        except ZooError as error:
            raise AssertionError(str(error)) from error

    def _require_near(self, actual: Any, expected: Tensor, fault: str) -> None:
        """Fail unless the two agree up to rounding or, for an objective with noise of its own, roughly."""
        __tracebackhide__ = True
        objective, network, batch = self._objective(), _network(), _batch(32)
        steady = _near(_measure(objective, network, batch), _measure(objective, network, batch, seed=1), 1e-6)
        require(_near(actual, expected, 1e-4 if steady else 0.25), f"{fault}.")


class _Largest(TorchFunctionMode):
    """Finds the size of the largest tensor that is made in its block."""

    size = 0

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = function(*args, **kwargs or {})
        self.size = max([self.size, *(tensor.numel() for tensor in state.tensors(result))])
        return result


def _network(model: str = "transformer", vocabulary: int = _VOCABULARY, dropout: float = 0.0, seed: int = 0) -> Network:
    torch.manual_seed(seed)
    plugin = registry.find("architecture" if model == "transformer" else "language-model", model)
    return plugin.load()(plugin.options(_SIZES[model] | {"dropout": dropout}), vocabulary).train()


@cache
def _teacher(model: str, vocabulary: int) -> Network:
    """A frozen network that has learned the usual batch."""
    network, batch = _network(model, vocabulary, seed=1), _batch()
    if model == "transformer" and vocabulary == _VOCABULARY:
        _fit(network, lambda: network.generator.loss(batch.features(network), batch.target)[0])
    return network.requires_grad_(False).eval()


def _batch(rows: int = 6, length: int = 9) -> Batch:
    """Random sentences of unequal lengths, with language tags and forced tokens."""
    random = torch.Generator().manual_seed(0)
    tokens = torch.randint(*_TEXT, (2, rows, length), generator=random)
    ends = torch.arange(length) - torch.randint(2, length, (2, rows, 1), generator=random)
    source, target = tokens.masked_fill(ends == 0, _END).masked_fill(ends > 0, _PAD)
    tags, start = torch.randint(*_TAGS, (rows,), generator=random), torch.full((rows, 1), _START)
    source[:, 0] = tags
    framed = Source(source, ends[0] > 0, tags, torch.cat([start, tags[:, None]], 1))
    return Batch(framed, torch.cat([start, target[:, :-1]], 1), target.masked_fill(ends[1] > 0, -1))


def _measure(objective: Objective, network: Network, batch: Batch, seed: int = 0) -> Tensor:
    torch.manual_seed(seed)
    return objective(network, batch)[0].detach()


def _near(actual: Tensor, expected: Tensor, tolerance: float) -> bool:
    return bool((actual - expected).abs() <= tolerance * expected.abs())


def _mean_nll(network: Network, batch: Batch) -> float:
    return float(network.generator.loss(batch.features(network), batch.target)[1])


def _fit(network: Network, loss: Any) -> None:
    optimizer = torch.optim.Adam(network.parameters(), 0.02, fused=True)
    for _ in range(15):
        optimizer.zero_grad()
        loss().backward()
        optimizer.step()


def _require_trains(network: Network, results: Any) -> None:
    __tracebackhide__ = True
    scalars = isinstance(results, tuple) and [isinstance(result, Tensor) and result.ndim == 0 for result in results]
    require(
        scalars == [True, True], "`forward` must give two scalar tensors: the loss and the negative log-likelihood."
    )
    require(all(result.dtype == torch.float32 for result in results), "Sum in float32, under autocast too.")
    require(results[0].requires_grad, "The loss has no gradient.")
    results[0].backward()
    require(results[0].isfinite(), "The loss is not finite.")
    require_gradients(network)

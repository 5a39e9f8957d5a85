"""Near matches as examples for a search, and a memory's calibration: how far its examples are to be trusted.

No one setting suits every memory, since some translators agree with one another more than others. So a sample of the
entries is scored with the help of the others, and the weights of the `mixture` are fitted to its likelihood. A memory
that is too small to say much stays near the usual weights.
"""

import logging
import random
import threading
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from zoo.architecture import Source
from zoo.engine import features, mixture
from zoo.engine.directed import DirectedModel
from zoo.engine.features import Features, Tokens
from zoo.engine.mixture import KEYS, NEAREST, Examples, GuidedSource, Mixture, Whitening
from zoo.engine.runner import EncodedTask, running
from zoo.memory import template
from zoo.memory.index import Memories
from zoo.results import Match

log = logging.getLogger(__name__)

_SAMPLE = 120  # Entries.
_NOISE = 100  # Lines of random tokens, for whitening.
_USUAL = (-11.5, 11.3, -2.7, 5.8, 0.9, -0.6)  # The weights that a large memory of software's help gets with t5-small.
_PRIOR = 0.1  # The precision of a normal distribution round them.


class Example(NamedTuple):
    """A near match in tokens."""

    tokens: Tokens
    similarity: float


class Guidance:
    """Guides the searches of one engine, by any memory."""

    def __init__(self, model: DirectedModel) -> None:
        self._model, self._features, self._lock = model, Features(model), threading.Lock()
        self._whitening = Whitening.of(torch.from_numpy(np.concatenate([*self._features.of(_noise(model)).values()])))
        self.network = Mixture(model.network, self._whitening, model.runtime.device)
        self._weights = lru_cache(64)(self._calibrate)
        self._has_digit = lru_cache(None)(lambda token: any(map(str.isdigit, model.codec.decode([token]))))

    def examples(self, matches: Sequence[Match]) -> list[Example]:
        """As many of a sentence's matches as there is room for among its keys. The first may be cut short."""
        examples, room = list[Example](), KEYS - 1
        for match, tokens in zip(matches, self._encode([(m.source, m.target) for m in matches]), strict=True):
            if tokens and (len(tokens[1]) <= room or not examples):
                examples.append(Example((tokens[0], tokens[1][:room]), match.similarity))
                room -= len(examples[-1].tokens[1])
        return examples

    def batcher(self, tasks: Iterable[EncodedTask], memory: Memories) -> Callable[[Sequence[EncodedTask]], Source]:
        """What makes a batch for the `network` from any of these tasks, whose examples are from one memory."""
        weights = self.weights(memory)
        known = self._features.of([example.tokens for task in tasks for example in task.examples], memory.private)

        def source(batch: Sequence[EncodedTask]) -> Source:
            plain = self._model.codec.source([task.tokens for task in batch])
            tables = zip(*(self._table(task.examples, known) for task in batch), strict=True)
            tensors = [*map(torch.stack, tables), weights.repeat(len(batch), 1)]
            return GuidedSource(**vars(plain), examples=Examples(*(t.to(plain.tokens.device) for t in tensors)))

        return source

    def weights(self, memory: Memories) -> Tensor:
        """Those of the mixture, for a memory as it is now."""
        with self._lock:
            return self._weights(memory, memory.version)

    def _encode(self, pairs: Sequence[tuple[str, str]]) -> list[Tokens | None]:
        """Each pair's tokens, unless it is too long for the model."""
        texts, codec = [template.masked(*pair) for pair in pairs], self._model.codec
        sources, targets = codec.encode([pair[0] for pair in texts]), codec.encode_target([pair[1] for pair in texts])
        encoded = zip(map(tuple, sources), map(tuple, targets), strict=True)
        return [pair if max(map(len, pair)) <= _longest(self._model) else None for pair in encoded]

    def _table(self, examples: Sequence[Example], known: dict[Tokens, np.ndarray]) -> tuple[Tensor, Tensor, Tensor]:
        """One sentence's keys, values and similarities. A match's digits are no values: the source has its own."""
        rows = [
            (row, token, example.similarity)
            for example in examples
            for row, token in zip(known[example.tokens], example.tokens[1], strict=True)
            if not self._has_digit(token)
        ]
        keys, values, similarities = torch.zeros(KEYS, len(self._whitening.bias)), [0] * KEYS, [0.0] * KEYS
        if rows:
            places, (vectors, tokens, shares) = slice(1, 1 + len(rows)), zip(*rows, strict=True)
            keys[places] = self._whitening.keys(torch.from_numpy(np.stack(vectors)))
            values[places], similarities[places] = tokens, shares
        return keys, torch.tensor(values), torch.tensor(similarities)

    def _calibrate(self, memory: Memories, _version: tuple[int, ...]) -> Tensor:
        trials = []
        for source, target in memory.sample(_SAMPLE):
            matches = [match for match in memory.near(source, others=True) if not _holds(match, source, target)]
            if (tokens := self._encode([(source, target)])[0]) and (examples := self.examples(matches)):
                trials.append((tokens, examples))
        name = self._features.name((trials, _USUAL, _PRIOR))
        if not (weights := features.load([name]).get(name)):
            if len(trials) > _SAMPLE / 2:
                log.info("Calibrating the memory for this model, which is done once.")
            weights = self._fit(trials, memory.private).numpy().tobytes()
            features.save({} if memory.private else {name: weights})
        return torch.frombuffer(bytearray(weights), dtype=torch.float32)

    def _fit(self, trials: list[tuple[Tokens, list[Example]]], private: bool) -> Tensor:
        """The weights under which the translations of some entries are likeliest, given each one's examples."""
        known = self._features.of(
            [pair for held_out, others in trials for pair in (held_out, *(e.tokens for e in others))], private
        )
        runtime, generator, observed = self._model.runtime, self._model.members[0].network.generator, []
        for held_out, examples in trials:
            keys, values, similarities = self._table(examples, known)
            queries, target = torch.tensor(known[held_out]), torch.tensor(held_out[1])[:, None]
            with running(runtime):
                logits = generator(queries.to(runtime.device, self._features.dtype))
                log_probs = logits.log_softmax(-1, dtype=torch.float32).cpu()
            cosines = self._whitening.keys(queries) @ keys.T
            cosines, nearest = cosines.masked_fill(similarities == 0, -2).topk(NEAREST)
            values, similarities, best = values[nearest], similarities[nearest], log_probs.amax(1, keepdim=True)
            factors = mixture.factors(cosines, similarities, log_probs.gather(1, values), best)
            observed.append((factors, similarities > 0, values == target, log_probs.gather(1, target)))
        usual = torch.tensor(_USUAL)
        return _likeliest(usual, *map(torch.cat, zip(*observed, strict=True))) if observed else usual


def _longest(model: DirectedModel) -> int:
    return min(model.longest_source, model.longest_forced)


def _noise(model: DirectedModel) -> list[Tokens]:
    """Lines of random tokens, each as its own translation. Their features whiten nearly as well as real text's."""
    draws, allowed = random.Random(0), (~model.rules.banned[1]).nonzero()[:, 0].tolist()
    # Low ids tend to be frequent, and are drawn more often.
    lines = [[allowed[int(len(allowed) ** draws.random()) - 1] for _ in range(4 + n % 20)] for n in range(_NOISE)]
    sources, most = model.codec.encode([*map(model.codec.decode, lines)]), _longest(model)
    return [(tuple(source[:most]), (*ids, model.rules.end)[:most]) for source, ids in zip(sources, lines, strict=True)]


def _holds(match: Match, source: str, target: str) -> bool:
    """Whether a match is a part of a pair, or the pair a part of it. It would give the translation away."""
    return (match.source in source and match.target in target) or (source in match.source and target in match.target)


def _likeliest(usual: Tensor, factors: Tensor, real: Tensor, right: Tensor, log_probs: Tensor) -> Tensor:
    """The most probable weights, by expectation-maximization with a damped step of Newton's for each maximization.

    `factors` is [tokens, nearest, factors], and `real` and `right` say of each key whether it is one and whether its
    value is the token. The model, which gave the tokens `log_probs` [tokens, 1], is one more key with no factors.
    """
    factors, weights = F.pad(factors, (0, 0, 1, 0)).double(), usual.double()
    absent = F.pad(torch.where(real, 0.0, -torch.inf), (1, 0))
    likelihoods = torch.cat([log_probs.clamp(min=-100), torch.where(right, 0.0, -torch.inf)], 1)
    for _ in range(40):
        scores = factors @ weights + absent
        prior, posterior = scores.softmax(1)[..., None], (scores + likelihoods).softmax(1)[..., None]
        gradient = ((posterior - prior) * factors).sum((0, 1)) - _PRIOR * (weights - usual)
        centred = (factors - (prior * factors).sum(1, keepdim=True)).flatten(0, 1)
        curvature = centred.T @ (prior.flatten(0, 1) * centred) + _PRIOR * torch.eye(len(usual))
        step = torch.linalg.solve(curvature, gradient)
        weights += step / max(1.0, float((factors @ step).abs().max()))
    return weights.float()

"""Fitting the screen that `--fast` puts before a large vocabulary, on the model's own output for a fixed sample.

The sample is made of the model's own pieces at random, so it serves any language and needs no data. The fit depends on
nothing else, and is kept in the user's cache.
"""

import hashlib
import logging
import random
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import safetensors.torch
import torch
from platformdirs import user_cache_path
from torch import Tensor

from zoo import files
from zoo.engine.directed import DirectedModel
from zoo.engine.runner import running
from zoo.errors import ZooError
from zoo.runtime import limit_own_threads
from zoo.search import compiled
from zoo_kernels.cpu import screen
from zoo_kernels.cpu.matrix import Matrix

log = logging.getLogger(__name__)

CACHE = user_cache_path("nmt-zoo") / "screens"
_VERSION = b"2"  # Of the way of fitting.
_BATCHES, _SENTENCES, _PIECES, _STEPS = 4, 32, 12, 20


class GreedyStep(NamedTuple):
    """One step of greedy search, for the sentences that have not ended."""

    sentences: Tensor
    features: Tensor
    tokens: Tensor
    copied: Tensor
    """Whether the source holds that token."""


def screening(model: DirectedModel) -> compiled.Screening | None:
    """The screen for a model in its direction, or None where there would be no gain or it would miss too much."""
    matrix, runtime = compiled.generator_matrix(model.network), model.runtime
    if not (runtime.fast and runtime.cpu_kernels and model.network.replayable and matrix and screen.suits(matrix)):
        return None
    with running(runtime), limit_own_threads(1):  # The number of threads would change the last bits.
        file = _file(model, matrix)
        try:
            fitted = safetensors.torch.load(file.read_bytes())
        except (OSError, safetensors.SafetensorError):
            fitted = _fit(model, matrix)
            with suppress(OSError, ZooError):  # Without a cache, the next process fits the same again.
                file.parent.mkdir(parents=True, exist_ok=True)
                with files.replacing(file) as stored:
                    stored.write(safetensors.torch.save(fitted))
        if not (candidates := int(fitted.pop("candidates"))):
            return None
        return compiled.Screening(screen.Screen(matrix, screen.Basis(**fitted), candidates), model.codec.copies)


def _fit(model: DirectedModel, matrix: Matrix) -> dict[str, Tensor]:
    """The basis and the number of candidates. The last batch is not fitted to, and shows how many are needed."""
    log.info("Fitting a preview of the vocabulary. That takes some seconds, once.")
    *batches, held_out = (list(greedy(model, _sample(model, seed, _SENTENCES))) for seed in range(_BATCHES))
    features = torch.cat([step.features for batch in batches for step in batch])
    if len(features) < screen.rank(matrix.inputs) or not features.isfinite().all():
        return {"candidates": torch.tensor(0)}
    basis = screen.fit(matrix, features)
    trial = screen.Screen(matrix, basis, 0)
    places = torch.cat([trial.places(step.features, step.tokens) * ~step.copied for step in held_out])
    return {**basis._asdict(), "candidates": torch.tensor(screen.candidates_for(matrix, places))}


def _sample(model: DirectedModel, seed: int, count: int) -> list[list[int]]:
    """Encoded sources of random pieces."""
    codec, draw = model.codec, random.Random(seed).random
    texts = codec.invent([[draw() for _ in range(_PIECES)] for _ in range(count)])
    return [tokens[: model.longest_source] for tokens in codec.encode(texts)]


def greedy(model: DirectedModel, sources: list[list[int]]) -> Iterator[GreedyStep]:
    """The first steps of greedy search over the whole vocabulary, for these encoded sources."""
    network, rules, source = model.network, model.rules, model.codec.source(sources)
    memory, steps = compiled.encode(network, source), min(_STEPS, network.max_length or _STEPS)
    state, live = network.start(memory, 1, steps), torch.ones(len(sources), dtype=torch.bool)
    tokens, copies = torch.full((len(sources), 1), rules.start), model.codec.copies[source.tokens]
    for position in torch.arange(steps):
        features, state = network.step(tokens, position, memory, state)
        tokens = network.generator(features).masked_fill_(rules.banned[0], -torch.inf).argmax(-1)
        yield GreedyStep(live.nonzero()[:, 0], features[live, 0], tokens[live, 0], (tokens == copies).any(1)[live])
        if not (live := live & (tokens[:, 0] != rules.end)).any():
            return


def _file(model: DirectedModel, matrix: Matrix) -> Path:
    """Where a fit is kept. Its name is a hash of one step's logits, which every layer and the direction go into."""
    features = next(greedy(model, _sample(model, 0, 1))).features
    known = matrix.multiply(features).numpy().tobytes() + model.rules.banned[0].numpy().tobytes()
    return CACHE / hashlib.sha256(_VERSION + known).hexdigest()[:32]

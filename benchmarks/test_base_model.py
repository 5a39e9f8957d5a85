"""The base Transformer from end to end: `--kernels auto` beside the zoo's eager `--kernels torch`, and CTranslate2.

On a GPU, `auto` is Triton's kernels, and a decoding step replayed as a CUDA graph. Weights are random and sentences
are generated, all of one length, so all do the same work and nothing is downloaded. Without a GPU, this runs only at
the tiny scale.
"""

from copy import deepcopy
from dataclasses import dataclass, field
from functools import cache, partial

import numpy as np
import pytest
import torch

import ctranslate2_base
import workloads
from measuring import GPU, alternate
from workloads import translator_of
from zoo.runtime import Runtime
from zoo.training.data.batches import Batch
from zoo.training.objective import BatchLoss
from zoo.training.settings import Settings

CONTENDERS = {"torch": "zoo, --kernels torch", "auto": "zoo, --kernels auto", "ctranslate2": "CTranslate2"}
BEAMS = 4


@dataclass(frozen=True)
class Sizes:
    pieces: int = 32000
    batch: int = 64
    length: int = 30
    training_tokens: int = 8192
    rounds: int = 5
    options: dict = field(default_factory=dict)


TINY = Sizes(500, 2, 4, 16, 1, {"layers": 1, "width": 32, "heads": 2, "feed_forward": 32})


def pytest_generate_tests(metafunc):
    training = "learners" in metafunc.fixturenames
    alternate(metafunc, ["torch", "auto"] if training else CONTENDERS, quick=2, full=4)


@pytest.fixture(scope="module")
def sizes(scale):
    if scale != "tiny" and not GPU:
        pytest.skip("needs a GPU")
    return TINY if scale == "tiny" else Sizes()


@pytest.fixture(scope="module")
def model(sizes):
    return workloads.random_model("transformer", workloads.tokenizer(sizes.pieces), "base", **sizes.options)


@pytest.fixture(scope="module")
def translators(model, device):
    return cache(lambda kernels: translator_of(deepcopy(model), Runtime.choose(device, kernels, "auto")))


@pytest.fixture(scope="module")
def peer(model, device, tmp_path_factory):
    precision = Runtime.choose(device, "auto", "auto").precision
    return ctranslate2_base.build(model, tmp_path_factory.mktemp("ctranslate2"), device, precision)


@pytest.fixture(scope="module")
def learners(model, device):
    @cache
    def learner(kernels):
        runtime = Runtime.choose(device, kernels, "auto", training=True)
        objective = BatchLoss(deepcopy(model), Settings(), runtime).to(device).train()
        return objective, torch.optim.AdamW(objective.parameters(), 1e-4, fused=True)

    return learner


@pytest.fixture
def race(benchmark, sizes):
    def run(call):
        def synchronized():
            call()
            if GPU:
                torch.cuda.synchronize()

        # Triton compiles in the first call, and an optimizer makes its state.
        benchmark.pedantic(synchronized, rounds=sizes.rounds, warmup_rounds=2)

    return run


@pytest.mark.parametrize("alone", [False, True], ids=["batch", "one"])
def test_beam_search(request, race, row, translators, model, sizes, contender, turn, alone, caplog):
    batch = 1 if alone else sizes.batch
    case = f"{BEAMS} beams, batch {batch}: {sizes.length} tokens in and out, {sizes.pieces:,} pieces"
    row(case, CONTENDERS[contender], baseline=contender == "torch", work=batch, unit="sentences")
    lines = workloads.sentences(model.tokenizer, batch, sizes.length, seed=turn)
    if contender == "ctranslate2":
        translate = partial(request.getfixturevalue("peer"), lines, BEAMS, sizes.length)
    else:
        limits = {"batch_size": batch, "max_length": sizes.length, "split": False}
        translate = partial(translators(contender).translate, lines, "beam", search_options={"size": BEAMS}, **limits)
        workloads.check_fixed_length(translate, batch, caplog)
    race(translate)


def test_training_step(race, row, learners, model, sizes, contender, turn):
    count = sizes.training_tokens // sizes.length
    lines = workloads.sentences(model.tokenizer, 2 * count, sizes.length, seed=turn)
    source, target = np.split(np.array(model.tokenizer.encode_target(lines), np.int64), 2)
    lengths = np.full(count, sizes.length, np.int64)
    batch = Batch(source, target, lengths, lengths, None)
    objective, optimizer = learners(contender)

    def step():
        optimizer.zero_grad()
        loss = objective(batch)[0] / target.size
        loss.backward()
        optimizer.step()
        assert loss.isfinite()

    case = f"Forward, backward and AdamW: {count} sentences of {sizes.length} tokens, {sizes.pieces:,} pieces"
    row(case, CONTENDERS[contender], baseline=contender == "torch", work=target.size, unit="target tokens")
    race(step)

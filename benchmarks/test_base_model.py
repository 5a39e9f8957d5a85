"""The base Transformer from end to end: `--kernels auto` beside this project's eager `--kernels torch`.

On a GPU, `auto` is Triton's kernels, and a decoding step replayed as a CUDA graph. Weights are random and sentences
are generated, all of one length, so both sides do the same work and nothing is downloaded. Without a GPU the two are
the same path, and run only at the tiny scale.
"""

import logging
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cache

import numpy as np
import pytest
import torch

import workloads
from turns import alternate
from zoo.data import Batch
from zoo.runtime import Runtime
from zoo.training.loop import Trainer
from zoo.training.settings import Settings
from zoo.translator import Translator

GPU = torch.cuda.is_available()
CONTENDERS = {"torch": "zoo, --kernels torch", "auto": "zoo, --kernels auto"}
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
    alternate(metafunc, CONTENDERS, 1 if metafunc.config.getoption("scale") == "tiny" else 2)


@pytest.fixture(scope="module")
def sizes(scale):
    if scale != "tiny" and not GPU:
        pytest.skip("needs a GPU")
    return TINY if scale == "tiny" else Sizes()


@pytest.fixture(scope="module")
def model(sizes):
    return workloads.random_model("transformer", sizes.pieces, "base", **sizes.options)


@pytest.fixture(scope="module")
def translators(model, device):
    return cache(lambda kernels: Translator(deepcopy(model), Runtime.choose(device, kernels, "auto")))


@pytest.fixture(scope="module")
def trainers(model, device, tmp_path_factory):
    @cache
    def trainer(kernels):
        runtime, settings = Runtime.choose(device, kernels, "auto", training=True), Settings(preset="base").resolved()
        return Trainer(deepcopy(model), None, settings, runtime, tmp_path_factory.mktemp("unsaved"))

    return trainer


@pytest.fixture
def race(benchmark, contender, sizes):
    def run(case, call, work, unit):
        def synchronized():
            call()
            if GPU:
                torch.cuda.synchronize()

        benchmark.group = case
        benchmark.extra_info.update(contender=CONTENDERS[contender], baseline=contender == "torch")
        benchmark.extra_info.update(work=work, unit=unit)
        synchronized()  # Triton compiles here, and an optimizer makes its state.
        if GPU:
            held = torch.cuda.memory_allocated()  # The weights, and the other contender's.
            torch.cuda.reset_peak_memory_stats()
        benchmark.pedantic(synchronized, rounds=sizes.rounds, warmup_rounds=int(GPU))
        if GPU:
            benchmark.extra_info["peak_mb"] = (torch.cuda.max_memory_allocated() - held) / 1e6

    return run


@pytest.mark.parametrize("alone", [False, True], ids=["batch", "one"])
def test_beam_search(race, translators, model, sizes, contender, turn, alone, caplog):
    batch = 1 if alone else sizes.batch
    lines = workloads.sentences(model.tokenizer, batch, sizes.length, seed=turn)
    request = {"search_options": {"size": BEAMS}, "batch_size": batch, "max_length": sizes.length, "split": False}

    def translate():
        translators(contender).translate(lines, "beam", **request)

    translate()
    assert caplog.text.count(f"limit of {sizes.length} tokens") == batch, "a translation ended early"
    caplog.set_level(logging.ERROR, "zoo")
    case = f"Beam search, {BEAMS} beams, batch {batch}: {sizes.length} tokens in and out, {sizes.pieces:,} pieces"
    race(case, translate, batch, "sentences")


def test_training_step(race, trainers, model, sizes, contender, turn):
    count = sizes.training_tokens // sizes.length
    lines = workloads.sentences(model.tokenizer, 2 * count, sizes.length, seed=turn)
    source, target = np.split(np.array(model.tokenizer.encode_target(lines), np.int64), 2)
    lengths = np.full(count, sizes.length, np.int64)
    batch = Batch(source, target, lengths, lengths, None)

    def step():
        assert trainers(contender).update([batch], 1e-4), "the loss was not finite"

    case = f"Training step with its update: {count} sentences of {sizes.length} tokens, {sizes.pieces:,} pieces"
    race(case, step, target.size, "target tokens")

"""Whole models in each precision on a CPU, against `--kernels torch`."""

import os
import subprocess
import sys

import pytest
import torch
from torch import nn
from torch.testing import assert_close

import tiny
import zoo_kernels
from zoo.architecture import Source
from zoo.engine import preparation
from zoo.runtime import Runtime
from zoo_kernels.cpu import library
from zoo_kernels.cpu.linear import PackedLinear

LINES = [source for source, _ in tiny.pairs(9, seed=3)] + [" ".join(tiny.WORDS) + " " + " ".join(tiny.WORDS)]


@pytest.fixture(autouse=True)
def tiny_is_large(monkeypatch):
    monkeypatch.setattr(preparation, "_SMALLEST_ROUNDED", 0)


def load(architecture, precision="float32", kernels="auto"):
    return tiny.translator(tiny.model(architecture), Runtime.choose("cpu", kernels, precision))


def search(translator, **arguments):
    """Every hypothesis's text, and their scores."""
    results = translator.stream(LINES, max_length=7, n_best=3, **arguments)
    found = [hypothesis for result in results for hypothesis in result.segments[0].hypotheses]
    return [each.text for each in found], torch.tensor([each.score for each in found])


@pytest.mark.parametrize("architecture", tiny.SIZES)
def test_fewer_bits_move_scores_a_little(architecture):
    plain = search(load(architecture, kernels="torch"))[1]
    for precision in ("bfloat16", "int8"):
        assert 1e-5 < (search(load(architecture, precision))[1] - plain).abs().median() < 0.05


@pytest.mark.parametrize("architecture", tiny.SIZES)
def test_no_bit_of_a_lines_scores_in_int8_depends_on_its_batch(architecture):
    translator = load(architecture, "int8")
    (texts, scores), alone = search(translator), search(translator, batch_size=1)
    assert texts == alone[0]
    assert torch.equal(scores, alone[1])


def test_a_layer_with_two_parents_is_packed_once_and_one_with_a_hook_is_left_alone():
    network = tiny.model().network
    network.first, network.hooked = nn.Linear(4, 4), nn.Linear(4, 4)
    network.second = nn.Sequential(network.first)
    network.hooked.register_forward_hook(lambda *_: None)
    preparation.prepare(network, Runtime.choose("cpu", "auto", "float32"))
    assert isinstance(network.first, PackedLinear) and network.second[0] is network.first
    assert type(network.hooked) is nn.Linear


@pytest.mark.parametrize("architecture", tiny.SIZES)
def test_teacher_forcing_in_inference_mode_is_the_plain_one_and_validation_takes_the_path_of_training(architecture):
    network, tokens = tiny.model(architecture).network.eval(), torch.randint(20, 200, (3, 6))
    source = Source(tokens, torch.arange(6) >= torch.tensor([6, 2, 4])[:, None])
    with torch.no_grad():
        found = network(source, tokens)
        with zoo_kernels.use("torch"):
            assert torch.equal(found, network(source, tokens))
    with torch.inference_mode():
        assert_close(preparation.prepare(network, Runtime.choose("cpu", "auto", "float32"))(source, tokens), found)


@pytest.mark.parametrize("precision", ["float32", "int8"])
def test_without_numba_a_model_runs_in_float32(monkeypatch, tmp_path, caplog, precision):
    monkeypatch.setitem(sys.modules, "numba", None)
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(library, "_loader", library._Loader())
    monkeypatch.setattr(library, "PATIENCE", -1)
    assert_close(search(load("transformer", precision))[1], search(load("transformer", kernels="torch"))[1])
    assert ("runs in float32" in caplog.text) == (precision == "int8")


@pytest.mark.parametrize("cache", ["cold", "warm"])
def test_one_sentence_imports_no_compiler_and_no_client_for_the_hub(untrained, tmp_path, cache):
    command = [sys.executable, "-X", "importtime", "-m", "zoo", "run", "--device", "cpu", "--model", untrained, "dog"]
    environment = os.environ | ({"NUMBA_CACHE_DIR": str(tmp_path)} if cache == "cold" else {})
    report = subprocess.run(command, capture_output=True, errors="replace", check=True, env=environment).stderr
    imported = {line.rpartition("|")[2].strip() for line in report.splitlines()}
    assert "torch" in imported and ("llvmlite" in imported) == (cache == "warm")
    assert not imported & {
        "numba",
        "torch._dynamo",
        "torch._inductor",
        "sympy",
        "triton",
        "huggingface_hub",
        "sacrebleu",
    }

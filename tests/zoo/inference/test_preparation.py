"""Whole models on the path that is tuned for a CPU, against `--kernels torch`."""

import subprocess
import sys

import pytest
import torch
from torch import nn
from torch.testing import assert_close

import tiny
import zoo
import zoo_kernels
from zoo.architecture import Source
from zoo.blocks import Cache
from zoo.inference import batching, preparation
from zoo.runtime import Runtime
from zoo.search import stepper
from zoo_kernels import cpu, selection

LINES = [source for source, _ in tiny.pairs(9, seed=3)] + [" ".join(tiny.WORDS) + " " + " ".join(tiny.WORDS)]

packs = pytest.mark.skipif(not cpu.can_pack(), reason="needs an x86 processor with AVX2")


@pytest.fixture(autouse=True)
def tiny_is_large(monkeypatch):
    """Make tiny models take the paths of large ones."""
    monkeypatch.setattr(cpu, "_SMALL", 0)
    monkeypatch.setattr(cpu, "_LARGE", 2000)  # Between their smallest and their largest matrices.
    monkeypatch.setattr(selection, "_BLOCK", 4)
    monkeypatch.setattr(stepper, "_MOST_LOGITS", 5000)


def load(architecture, precision="float32", kernels="auto"):
    return zoo.Translator(tiny.model(architecture), Runtime.choose("cpu", kernels, precision))


def search(translator, name="beam", **arguments):
    """Every hypothesis's text, and their scores."""
    results = translator.stream(LINES, name, max_length=7, n_best=1 if name == "greedy" else 3, **arguments)
    found = [hypothesis for result in results for hypothesis in result.segments[0].hypotheses]
    return [each.text for each in found], torch.tensor([each.score for each in found])


@pytest.mark.parametrize("name", ["greedy", "beam", "sampling"])
@pytest.mark.parametrize("architecture", tiny.SIZES)
def test_float32_finds_what_plain_pytorch_finds(architecture, name):
    (texts, scores), plain = search(load(architecture), name), search(load(architecture, kernels="torch"), name)
    assert texts == plain[0]
    assert_close(scores, plain[1], atol=1e-4, rtol=0)


@packs
@pytest.mark.parametrize("precision", ["bfloat16", "int8"])
@pytest.mark.parametrize("architecture", tiny.SIZES)
def test_fewer_bits_move_scores_a_little(architecture, precision):
    if precision == "bfloat16" and not cpu.has_bfloat16():
        pytest.skip("the processor has no bfloat16")
    (_, scores), (_, plain) = search(load(architecture, precision)), search(load(architecture, kernels="torch"))
    assert 1e-5 < (scores - plain).abs().median() < 0.05


@packs
@pytest.mark.parametrize("architecture", tiny.SIZES)
def test_a_line_in_int8_does_not_depend_on_its_batch(architecture):
    translator = load(architecture, "int8")
    (texts, scores), alone = search(translator), search(translator, batch_size=1)
    assert texts == alone[0]
    assert (scores - alone[1]).abs().median() < 1e-5  # A last bit may tip a rounding in a few.


@packs
@pytest.mark.parametrize("architecture", ["transformer", "t5"])
@torch.inference_mode()
def test_padding_changes_no_bit_of_a_transformer_in_int8(architecture):
    network = preparation.prepare(tiny.model(architecture).network, Runtime.choose("cpu", "auto", "int8"))
    tokens, lengths = torch.randint(20, 200, (4, 40)), [40, 3, 13, 21]
    inner = []  # Before the next rounding, which hides most differences.
    network.encoder[0].self_attention.sublayer.output.register_forward_pre_hook(lambda _, x: inner.extend(x))
    together = network(Source(tokens, torch.arange(40) >= torch.tensor(lengths)[:, None]), tokens[:, :5])
    for row, length in enumerate(lengths):
        source = Source(tokens[row, None, :length], torch.zeros(1, length, dtype=torch.bool))
        assert torch.equal(network(source, tokens[row, None, :5])[0], together[row])
        assert torch.equal(inner[-1][0], inner[0][row, :length])


@pytest.mark.parametrize(
    ("threads", "sentences", "expected"),
    [(1, 128, 64), (2, 128, 32), (2, 129, 33), (2, 2000, 64), (16, 160, 20), (2, 3, 16)],
)
def test_a_short_input_is_cut_into_two_batches_for_each_worker(monkeypatch, threads, sentences, expected):
    monkeypatch.setattr(torch, "get_num_threads", lambda: threads)
    runtime = Runtime.choose("cpu", "auto", "auto")
    assert batching.shared_size(64, sentences, runtime) == expected
    assert batching.shared_size(8, sentences, runtime) == 8


def test_several_workers_find_what_one_finds():
    translator = load("transformer")
    texts, scores = search(translator, batch_size=2)
    torch.set_num_threads(3)
    try:
        shared = search(translator, batch_size=2)
        assert torch.get_num_threads() == 3
    finally:
        torch.set_num_threads(1)
    assert texts == shared[0]
    assert_close(scores, shared[1])


@torch.inference_mode()
def test_the_appending_cache_follows_reordered_beams_and_dropped_sentences():
    torch.manual_seed(0)
    tuned, bias, batch = Cache(torch.empty(5, 2, 1, 6), 2, 3, 20), torch.randn(2, 20), 5
    with zoo_kernels.use("torch"):
        plain = Cache(torch.empty(5, 2, 1, 6), 2, 3, 20)
    for position in torch.arange(20):
        for layer, offsets in enumerate((bias, None)):
            step = layer, position, *torch.randn(3, batch, 2, 3, 6)
            assert_close(tuned.attend(*step, bias=offsets), plain.attend(*step, bias=offsets))
        parents, kept = torch.randint(3, (batch, 3)), torch.randperm(batch)[: batch - (int(position) % 6 == 5)]
        for cache in (tuned, plain):
            cache.reorder(parents)
            cache.keep(kept)
        batch = len(kept)


@packs
@pytest.mark.parametrize("bias", [False, True])
def test_a_packed_layer_still_gives_its_weight_and_takes_any_shape(bias):
    network = tiny.model().network
    outputs = cpu._LARGE // 12 + 1  # Without AVX-512, a smaller float32 layer is not packed.
    network.extra, plain = nn.Linear(12, outputs, bias=bias), nn.Linear(12, outputs, bias=bias).requires_grad_(False)
    plain.load_state_dict(network.extra.state_dict())
    packed = preparation.prepare(network, Runtime.choose("cpu", "auto", "float32")).extra
    assert isinstance(packed, preparation.PackedLinear)
    assert_close(packed.weight, plain.weight)
    for shape in [(12,), (0, 12), (2, 3, 4, 12)]:
        x = torch.randn(shape)
        assert_close(packed(x), plain(x))


@pytest.mark.parametrize("architecture", tiny.SIZES)
def test_teacher_forcing_without_gradients_is_the_plain_one(architecture):
    network, tokens = tiny.model(architecture).network.eval(), torch.randint(20, 200, (3, 6))
    source = Source(tokens, torch.arange(6) >= torch.tensor([6, 2, 4])[:, None])
    expected = network(source, tokens)
    for mode in (torch.inference_mode, torch.no_grad):
        with mode():
            assert_close(network(source, tokens), expected)


@pytest.mark.parametrize("architecture", tiny.SIZES)
def test_validating_under_autocast_takes_the_path_of_training(architecture):
    network, tokens = tiny.model(architecture).network.eval(), torch.randint(20, 200, (3, 6))
    source = Source(tokens, torch.arange(6) >= torch.tensor([6, 2, 4])[:, None])
    with torch.autocast("cpu", torch.bfloat16), torch.no_grad():
        found = network(source, tokens)
        with zoo_kernels.use("torch"):
            assert torch.equal(found, network(source, tokens))


def test_a_processor_that_cannot_pack_runs_int8_in_float32_and_says_so(monkeypatch, caplog):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"architecture": "arm64", "neon": True, "bf16": True})
    monkeypatch.setattr(cpu, "can_pack", cpu.can_pack.__wrapped__)
    translator = load("transformer", "int8")
    assert "runs in float32" in caplog.text
    assert_close(search(translator)[1], search(load("transformer", kernels="torch"))[1], atol=1e-4, rtol=0)


def test_translating_imports_no_compiler_and_no_client_for_the_hub(untrained):
    command = [sys.executable, "-X", "importtime", "-m", "zoo", "run", "--device", "cpu", "--model", untrained, "dog"]
    report = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace", check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in report.splitlines()}
    assert "torch" in imported
    assert not imported & {"torch._dynamo", "torch._inductor", "sympy", "triton", "huggingface_hub", "sacrebleu"}

"""The packed products, with the tiles of every instruction set that this processor can run."""

import re
from functools import cache

import llvmlite.binding as llvm
import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.testing import assert_close

from zoo_kernels.cpu import building, calls, processor
from zoo_kernels.cpu.library import Library
from zoo_kernels.cpu.linear import PackedLinear
from zoo_kernels.cpu.matrix import Matrix
from zoo_kernels.cpu.processor import InstructionSet

NEEDS = {
    InstructionSet(256, "portable"): [],
    InstructionSet(512, "portable"): [],  # AVX-512's shapes, on any processor.
    InstructionSet(256, "pairs"): ["avx2"],
    InstructionSet(256, "vnni"): ["avx_vnni"],
    InstructionSet(512, "pairs"): ["avx512_bw"],
    InstructionSet(512, "vnni"): ["avx512_vnni"],
}


@cache
def tiles(instructions):
    return Library(building.this_machine().emit_object(building.tile_module(instructions)))


@pytest.fixture(params=NEEDS, ids=lambda each: f"{each.bits}-{each.dot}")
def packed(request):
    if not all(map(torch.cpu.get_capabilities().get, NEEDS[request.param])):
        pytest.skip(f"needs a processor with {NEEDS[request.param][0]}")

    def pack(weight, bias=None, precision="int8"):
        matrix = Matrix(weight, bias, precision)
        matrix.pack(request.param, tiles(request.param))
        return matrix

    return pack


def error(found, expected):
    return float((found - expected).norm() / expected.norm())


@pytest.mark.parametrize(
    ("precision", "least", "most"), [("float32", 0, 1e-6), ("bfloat16", 1e-4, 3e-3), ("int8", 1e-3, 2e-2)]
)
def test_a_packed_product_is_the_linear_layer_within_its_precision(packed, precision, least, most):
    for outputs, inputs, rows in [(333, 500, (300,)), (64, 101, (7, 3)), (1, 37, (50,)), (75, 16, (1,))]:
        weight, bias = torch.randn(outputs, inputs), torch.randn(outputs) if inputs % 2 else None
        x, matrix = torch.randn(*rows, 2 * inputs)[..., 1::2] + 1, packed(weight, bias, precision)
        assert least <= error(matrix.multiply(x), F.linear(x, weight, bias)) < most
        assert error(matrix.weight(), weight) <= (precision != "float32") * most


@pytest.mark.parametrize("precision", ["float32", "bfloat16", "int8"])
def test_a_row_gets_the_same_bits_in_a_tile_of_any_height(packed, precision):
    matrix = packed(torch.randn(75, 64), torch.randn(75), precision)
    x = torch.randn(200, 64) * torch.logspace(-3, 3, 200)[:, None]
    whole = matrix.multiply(x)
    for rows in range(1, 8):
        assert torch.equal(matrix.multiply(x[20 * rows :][:rows]), whole[20 * rows :][:rows])


def test_float32_weights_that_bfloat16_holds_exactly_take_half_the_bytes_and_give_the_same_bits(packed):
    exact, bias, x = torch.randn(4096, 301).bfloat16().float(), torch.randn(4096), torch.randn(9, 301)
    other = exact.clone()
    other[-1, -1] = 1 + 2**-20
    narrow, wide = packed(exact, bias, "float32"), packed(other, bias, "float32")
    assert 2 * narrow.pack().strips.nbytes == wide.pack().strips.nbytes
    assert torch.equal(narrow.multiply(x)[:, :-1], wide.multiply(x)[:, :-1])
    assert torch.equal(narrow.weight(), exact) and torch.equal(wide.weight(), other)


def test_int8_scales_each_output_apart_and_takes_constant_rows(packed):
    weight = torch.randn(6, 64) * torch.tensor([0, 1e-6, 1e-3, 1, 1e3, 1e6])[:, None]
    x = torch.cat([torch.zeros(1, 64), torch.full((1, 64), 3.0), torch.randn(30, 64)])
    found, expected = packed(weight).multiply(x), x @ weight.T
    assert not found[0].any() and not found[:, 0].any()
    assert max(error(found[:, n], expected[:, n]) for n in range(1, 6)) < 0.03


@pytest.mark.parametrize("smallest", [0, 1 / 40])
def test_int8_keeps_its_precision_beside_a_huge_input_that_meets_tiny_weights(packed, smallest):
    weight, x = torch.randn(3000, 256), torch.randn(20, 256)
    weight[:, :3] *= smallest
    x[:, :3] *= 40
    assert error(packed(weight).multiply(x), x @ weight.T) < 0.025


def test_int8_never_overflows_its_sums_of_16_bits(packed):
    signs = (torch.arange(256)[:, None] >> torch.arange(8) & 1).float()  # Every pattern of eight neighbours.
    matrix = packed(torch.cat([signs, -signs, 2 * signs - 1, torch.rand(2000, 8)]))
    assert_close(matrix.multiply(signs), signs @ matrix.weight().T, atol=1e-4, rtol=0)


@pytest.mark.parametrize(("vocabulary", "k"), [(1024, 1), (1003, 5), (300, 60), (300, 300)])
def test_the_generator_finds_the_best_k_of_the_logits_that_it_never_stores(packed, vocabulary, k):
    matrix, x = packed(torch.randn(vocabulary, 24), torch.randn(vocabulary), "float32"), torch.randn(130, 24)
    banned, rule = torch.rand(3, vocabulary) < torch.tensor([[0], [0.5], [1]]), torch.arange(130) % 3
    expected = matrix.multiply(x).double().log_softmax(1).masked_fill(banned[rule], -torch.inf).topk(k)
    best, ids = matrix.likeliest(x, k, calls.addresses_of_rows(banned, rule[:, None]))
    assert_close(best, expected.values.float(), atol=2e-5, rtol=0)
    assert torch.equal(ids[best.isfinite()], expected.indices[best.isfinite()])


@pytest.mark.parametrize(
    ("triple", "cpu", "instructions", "wanted"),
    [
        ("x86_64-linux-gnu", "haswell", InstructionSet(256, "pairs"), "vpmaddubsw"),
        ("x86_64-linux-gnu", "alderlake", InstructionSet(256, "vnni"), "vpdpbusd"),
        ("x86_64-linux-gnu", "skylake-avx512", InstructionSet(512, "pairs"), r"vpmaddubsw.*zmm"),
        ("x86_64-linux-gnu", "icelake-server", InstructionSet(512, "vnni"), r"vpdpbusd.*zmm"),
        ("aarch64-linux-gnu", "neoverse-n1", InstructionSet(256, "portable"), "fmla"),
    ],
)
def test_the_tiles_compile_to_each_processors_own_instructions(triple, cpu, instructions, wanted):
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    try:
        machine = llvm.Target.from_triple(triple).create_target_machine(cpu, opt=1)
    except RuntimeError:
        pytest.skip(f"this LLVM cannot compile for {triple}")
    assert re.search(wanted, machine.emit_assembly(building.tile_module(instructions)))


@pytest.mark.parametrize(
    ("abilities", "expected"),
    [
        ("neon", (256, "portable")),
        ("avx2", (256, "pairs")),
        ("avx2 avx_vnni", (256, "vnni")),
        ("avx2 avx512_f avx512_bw", (512, "pairs")),
        ("avx2 avx_vnni avx512_f avx512_bw avx512_vnni", (512, "vnni")),
    ],
)
def test_the_tiles_are_chosen_by_what_the_processor_can_do(monkeypatch, abilities, expected):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: dict.fromkeys(abilities.split(), True))
    assert processor.instruction_set.__wrapped__() == InstructionSet(*expected)


@pytest.mark.parametrize(
    ("abilities", "faster"), [("amx_bf16", True), ("avx512_bf16 sse4a", True), ("avx512_bf16", False)]
)
def test_training_prefers_bfloat16_only_where_it_beats_float32(monkeypatch, abilities, faster):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: dict.fromkeys(abilities.split(), True))
    monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: True)
    monkeypatch.setattr(torch.ops.mkldnn, "_is_mkldnn_bf16_supported", lambda: True, raising=False)
    assert processor.prefers_bfloat16() is faster


@pytest.mark.parametrize("bias", [False, True])
def test_a_packed_layer_takes_any_shape_and_still_gives_its_weight(bias):
    plain = nn.Linear(12, 35, bias=bias)
    layer = PackedLinear(plain, "float32")
    for shape in [(12,), (0, 12), (2, 3, 4, 12)]:
        x = torch.randn(shape)
        assert_close(layer(x), plain(x))
    assert torch.equal(layer.weight, plain.weight)
    with pytest.raises(RuntimeError, match="12 inputs"):
        layer(torch.randn(2, 13))

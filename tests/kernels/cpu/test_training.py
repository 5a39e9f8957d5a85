"""The compiled kernels for training, against PyTorch in float64."""

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.testing import assert_close

import zoo_kernels
from zoo_kernels import loss, products
from zoo_kernels.backend import training_thread
from zoo_kernels.cpu import building, training
from zoo_kernels.cpu.encoding import GENERAL
from zoo_kernels.cpu.library import Library
from zoo_kernels.cpu.processor import InstructionSet


@pytest.fixture(autouse=True)
def translating(monkeypatch):
    """In place of the folder's own: these tests run in a training thread, and each must reach a kernel."""
    run, called = training._run, []
    monkeypatch.setattr(training, "_run", lambda kernel, *a, **k: (called.append(kernel), run(kernel, *a, **k)))
    monkeypatch.setattr(products, "prefers_own_products", lambda: True)
    torch.manual_seed(0)
    with training_thread(torch.Generator()):
        yield called


@pytest.fixture(scope="module", params=[256, 512])
def shape_of_tiles(request):
    instructions = InstructionSet(request.param, "portable")
    code = Library(building.this_machine().emit_object(building.tile_module(instructions, [GENERAL])))
    return code, torch.from_numpy(code.tiles(instructions, GENERAL))


@pytest.fixture
def tiles(shape_of_tiles, monkeypatch):
    monkeypatch.setattr(training._workspace, "tensors", (training._workspace.tensors[0], shape_of_tiles[1]))


def same_with_gradients(function, *tensors):
    """`function` gives float32 tensors the result and the gradients of float64 ones, which no kernel takes."""
    found = []
    for dtype in (torch.float32, torch.float64):
        inputs = [each.detach().to(dtype).requires_grad_() for each in tensors]
        out = function(*inputs)
        upstream = torch.randn(out.shape, generator=torch.Generator().manual_seed(1)).to(dtype)
        found.append([each.double() for each in (out, *torch.autograd.grad(out, inputs, upstream))])
    assert_close(*found, atol=2e-4, rtol=2e-5)


def layouts(rows, columns):
    return torch.randn(rows, columns), torch.randn(columns, rows).T, torch.randn(2 * rows, 3 * columns)[::2, 1::3]


@pytest.mark.parametrize("shape", [(1, 1, 1), (7, 3, 17), (40, 301, 37), (23, 128, 500), (6, 515, 64), (17, 8, 1)])
def test_a_product_of_matrices_in_any_layout_is_pytorchs(tiles, translating, shape):
    rows, depth, columns = shape
    for a in (*layouts(rows, depth), torch.randn(()).expand(rows, depth)):
        for b, initial in zip(
            layouts(depth, columns), (None, torch.randn(columns), layouts(rows, columns)[1]), strict=True
        ):
            room = torch.full((rows * columns + 64,), 7.0)
            found = products.product(a, b, initial, alpha=0.5, beta=-2, out=room[:-64].view(rows, columns))
            expected = 0.5 * a.double() @ b.double() - 2 * (0 if initial is None else initial)
            assert_close(found.double(), expected, atol=1e-4, rtol=1e-5)
            assert (room[-64:] == 7).all()
    assert len(translating) == 12


@pytest.mark.parametrize(("size", "depth"), [(1, 5), (13, 300), (128, 128), (203, 260)])
def test_a_symmetric_product_is_whole(tiles, size, depth):
    x = torch.randn(2, size, depth)
    assert_close(products.product(x, x.mT, symmetric=True).double(), x.double() @ x.double().mT, atol=3e-4, rtol=1e-5)


def test_matrices_that_do_not_fit_are_refused():
    with pytest.raises(RuntimeError, match="cannot be multiplied"):
        products.TrainedLinear(5, 3)(torch.randn(2, 4))


@pytest.mark.parametrize("rows", [(), (5,), (3, 173)])
def test_a_trained_linear_layer_has_pytorchs_gradients(translating, rows):
    def layer(x, weight, bias):
        return torch.func.functional_call(products.TrainedLinear(20, 9), {"weight": weight, "bias": bias}, x).relu_()

    same_with_gradients(layer, torch.randn(*rows, 20), torch.randn(9, 20), torch.randn(9))
    assert translating == ["product", "linear_backward"]


def test_a_linear_layers_gradient_can_be_differentiated():
    x, found = torch.randn(4, 6, requires_grad=True), []
    for kind in (products.TrainedLinear, nn.Linear):
        torch.manual_seed(0)
        [gradient] = torch.autograd.grad((layer := kind(6, 3))(x).square().sum(), x, create_graph=True)
        found.append(torch.autograd.grad(gradient.square().sum(), layer.weight))
    assert_close(*found)


@pytest.mark.parametrize(
    ("queries", "keys", "size", "value_size"), [(1, 1, 16, 16), (15, 17, 32, 48), (33, 33, 64, 16)]
)
@pytest.mark.parametrize("mask", ["none", "causal", "padding", "bias"])
def test_attention_has_pytorchs_gradients(translating, queries, keys, size, value_size, mask):
    padding = torch.arange(keys) >= torch.tensor([[keys], [keys // 2], [0]])  # The last sentence shows no key.

    def attend(query, key, value, bias):
        given = {
            "causal": {"causal": True},
            "padding": {"padding": padding},
            "bias": {"padding": padding, "bias": bias},
        }
        return zoo_kernels.attention(query.transpose(1, 2), key, value, **given.get(mask, {})) + 0 * bias.sum()

    shapes = (3, queries, 4, size), (3, 2, keys, size), (3, 2, keys, value_size), (4, queries, keys)
    same_with_gradients(attend, *map(torch.randn, shapes))
    assert translating == ["attend_forward", "attend_backward"]


@pytest.mark.parametrize(("keys", "size"), [(5, 24), (200, 16)])
def test_attention_that_the_kernel_does_not_take_is_pytorchs(translating, keys, size):
    query, key, value = torch.randn(3, 1, 2, keys, size)
    assert_close(zoo_kernels.attention(query, key, value), F.scaled_dot_product_attention(query, key, value))
    assert not translating


def test_attention_without_queries_is_empty(translating):
    query, key = torch.randn(1, 2, 0, 16), torch.randn(1, 2, 3, 16)
    assert not training.fits_attention(query, key, key)
    assert zoo_kernels.attention(query, key, key).shape == query.shape


def test_a_bias_that_is_broadcast_is_not_read_past_its_end():
    layer, x = products.TrainedLinear(4, 40), torch.randn(3, 4)
    layer.bias = nn.Parameter(torch.ones(1))
    assert_close(layer(x), x @ layer.weight.T + 1)


@pytest.mark.parametrize(("shape", "dtype"), [((3, 8), torch.float64), ((2, 2, 2, 2, 2, 3, 8), torch.float32)])
def test_a_rotation_that_the_kernel_does_not_take_is_pytorchs(shape, dtype):
    x, angles = torch.randn(shape[::-1]).permute(*reversed(range(len(shape)))), torch.randn(3, 4, dtype=dtype)
    found = zoo_kernels.rotate(x, angles.cos(), angles.sin())
    with zoo_kernels.use("torch"):
        assert_close(found, zoo_kernels.rotate(x, angles.cos(), angles.sin()))


def test_a_rotation_has_pytorchs_gradient():
    angles = torch.randn(7, 10)

    def turn(x):
        turned = zoo_kernels.rotate(x.transpose(1, 2), angles.cos(), angles.sin())
        assert ("Rotation" in turned.grad_fn.name()) == (x.dtype == torch.float32)
        return turned

    same_with_gradients(turn, torch.randn(2, 7, 3, 20))


@pytest.mark.parametrize("vocabulary", [5, 64, 333])
def test_the_losses_have_the_gradients_of_their_formulas(translating, vocabulary):
    target = torch.tensor([3, -1, 0, vocabulary - 1, 2, -1, 1])

    def both(x, y, weight, bias):
        if x.dtype == torch.float32:
            own, other = loss.LazyLogits(x, weight, bias), loss.LazyLogits(y, weight, bias)
            return loss.cross_entropy_and_kl(own, other, target, weights=(1, 3), smoothing=0.1)[0]
        own, other = (F.linear(each, weight, bias).log_softmax(-1)[target >= 0] for each in (x, y))
        smoothed = F.cross_entropy(own, target[target >= 0], label_smoothing=0.1, reduction="sum")
        return smoothed + 3 * F.kl_div(own, other, log_target=True, reduction="sum")

    same_with_gradients(both, *torch.randn(2, 7, 12), torch.randn(vocabulary, 12), 20 * torch.randn(vocabulary))
    assert {"cross_entropy", "divergence", "product"} == set(translating)


@pytest.mark.parametrize("bad", [torch.nan, torch.inf])
def test_logits_that_are_not_finite_give_such_a_loss(bad):
    bias = torch.zeros(40).index_fill(0, torch.tensor(17), bad)
    assert not zoo_kernels.cross_entropy(torch.randn(3, 8), torch.randn(40, 8), bias, torch.tensor([1, 2, 3]))[
        0
    ].isfinite()


def test_a_target_outside_the_vocabulary_is_refused():
    with pytest.raises(IndexError):
        zoo_kernels.cross_entropy(torch.randn(1, 8), torch.randn(40, 8), None, torch.tensor([40]))

"""`rotate` against the product of complex numbers, in float64."""

import pytest
import torch

from kernel_checks import assert_close, assert_matches, captured, far_apart
from zoo_kernels import rotate


def formula(x, angles):
    turned = torch.complex(*x.double().chunk(2, -1)) * torch.exp(1j * angles.double())
    return torch.cat([turned.real, turned.imag], -1)


def check(x, angles, dtype=torch.float32, upstream=None):
    cos, sin = angles.cos(), angles.sin()
    return assert_matches(lambda x: rotate(x, cos, sin), lambda x: formula(x, angles), {"x": x}, dtype, upstream)


@pytest.mark.parametrize(
    ("shape", "angles"),
    [
        ((2, 3, 23, 64), (23, 32)),
        ((3, 2, 4, 20), (3, 1, 1, 10)),
        ((5, 2), (1,)),
        ((2, 1, 2, 3, 8), (3, 4)),
    ],
)
def test_each_pair_of_channels_is_turned_by_its_angle(kernels, randn, dtype, shape, angles):
    assert check(randn(*shape, dtype=dtype), 3 * randn(*angles), dtype).dtype == dtype


def test_any_strides_serve(kernels, randn):
    query = randn(2, 5, 3, 2, 24)[:, :, 1, :, ::2].transpose(1, 2)
    check(query, randn(6, 5).T, upstream=randn(1).expand(query.shape))


def test_offsets_past_2_to_the_31_are_reached(triton, randn):
    x, angles = randn(3, 2, 2, 8, dtype=torch.float16), randn(2, 4)
    assert_close(rotate(far_apart(x), angles.cos(), angles.sin()), formula(x, angles), torch.float16)


def test_angles_that_learn_get_their_gradient(kernels, randn):
    assert_matches(
        lambda x, angles: rotate(x, angles.cos(), angles.sin()), formula, {"x": randn(3, 8), "angles": randn(3, 4)}
    )


def test_no_rows_give_no_rows(kernels, randn):
    assert rotate(randn(2, 0, 8), randn(4), randn(4)).shape == (2, 0, 8)


def test_a_graph_replays_it(gpu, triton, randn):
    x, angles = randn(2, 3, 4, 8), randn(4, 4)
    graph, result = captured(lambda: rotate(x, angles.cos(), angles.sin()))
    angles.copy_(randn(4, 4))
    graph.replay()
    assert_close(result, formula(x, angles))

"""Each of `zoo_kernels`' operations in inference mode, where it takes its compiled kernel, against its reference."""

import pytest
import torch
from torch.testing import assert_close

import zoo_kernels
from zoo_kernels.cpu import calls, repeating, tape


@pytest.fixture
def both(monkeypatch):
    """The compiled result and the reference's, after a check that just the first was compiled."""
    ran = []
    for module in (calls, repeating):
        monkeypatch.setattr(module, "check", lambda status: ran.append(tape.check(status)))

    def call(function, *arguments, **keywords):
        ran.clear()
        with zoo_kernels.use("torch"):
            expected = function(*arguments, **keywords)
        assert not ran
        found = function(*arguments, **keywords)
        assert ran
        return found, expected

    return call


@pytest.mark.parametrize(("size", "value_size", "shared"), [(10, 7, 6), (32, 32, 2), (64, 80, 1)])
@pytest.mark.parametrize(("queries", "keys"), [(1, 1), (4, 9), (5, 16), (37, 37)])
def test_attention_is_its_reference(both, queries, keys, size, value_size, shared):
    query = torch.randn(5, queries, 6, size).transpose(1, 2)
    key = torch.randn(5, keys, shared, 2 * size)[..., ::2].transpose(1, 2)
    value, padding = torch.randn(5, shared, keys, value_size), torch.rand(5, keys) < torch.linspace(0, 1, 5)[:, None]
    for options in (
        {},
        {"padding": padding, "bias": torch.randn(1, 6, queries, keys), "scale": 0.3},
        {"causal": True, "bias": torch.randn(keys)},
        {"causal": True, "padding": padding},
        {"bias": torch.randn(5, 1, 1, keys).masked_fill(padding[:, None, None], -torch.inf)},
    ):
        assert_close(*both(zoo_kernels.attention, query, key, value, **options))


@pytest.mark.parametrize("keys", [3, 16, 35])
def test_padding_changes_no_bit_of_attention(keys):
    query, key, value = torch.randn(3, 2, 4, 50, 16)
    alone = zoo_kernels.attention(query[:1], key[:1, :, :keys], value[:1, :, :keys])
    assert torch.equal(
        zoo_kernels.attention(query, key, value, padding=(torch.arange(50) >= keys).expand(2, -1))[:1], alone
    )


def test_shapes_that_do_not_fit_are_refused_and_never_read():
    query, key = torch.randn(2, 2, 3, 8), torch.randn(2, 2, 5, 8)
    for wrong in ({"padding": torch.zeros(2, 4, dtype=torch.bool)}, {"bias": torch.zeros(3, 4)}):
        with pytest.raises(RuntimeError):
            zoo_kernels.attention(query, key, key, **wrong)
    with pytest.raises(RuntimeError):
        zoo_kernels.attention(query, key[..., :4], key)
    with pytest.raises(IndexError):
        zoo_kernels.top_k(torch.randn(1, 9), 2, torch.zeros(2, 9, dtype=torch.bool), torch.tensor([2]))


@pytest.mark.parametrize(("size", "angles"), [(32, (1, 16)), (6, (5, 3)), (80, (2, 1, 5, 40))])
def test_rotating_is_its_reference_and_multiplying_complex_numbers(both, size, angles):
    x, angles = torch.randn(2, 5, 3, size).transpose(1, 2), torch.randn(angles)
    turned = torch.complex(*x.chunk(2, -1)) * (1j * angles).exp()
    assert_close(
        both(zoo_kernels.rotate, x, angles.cos(), angles.sin()), [torch.cat([turned.real, turned.imag], -1)] * 2
    )


def test_additive_attention_is_its_reference(both):
    query, key, value, vector = 3 * torch.randn(3, 4, 24), torch.randn(3, 9, 24), torch.randn(3, 9, 5), torch.randn(24)
    padding = torch.arange(9) >= torch.tensor([9, 4, 0])[:, None]
    assert_close(*both(zoo_kernels.additive_attention, query, key, value, vector, padding=padding))


@pytest.mark.parametrize(("heads", "prompt"), [(2, 0), (6, 0), (6, 7)])
def test_cached_attention_is_attention_to_the_prompt_and_each_beams_own_past(both, heads, prompt):
    (keys, values), ancestors = torch.zeros(2, 4, 2, 20, 3, 6), torch.zeros(4, 3, 20, dtype=torch.int32)
    prefix = (*torch.randn(2, 4, 2, prompt, 6), torch.rand(4, prompt) < 0.3)
    bias, past = torch.randn(heads, 20), torch.zeros(2, 4, 3, 2, 0, 6)  # [key or value, batch, beams, heads, n, size]
    for position in torch.arange(20):
        query, newest = torch.randn(4, heads, 3, 6), torch.randn(2, 4, 2, 3, 6)
        past = torch.cat([past, newest.transpose(2, 3)[..., None, :]], 4)
        step = query, *newest, keys, values, ancestors, position
        found, expected = both(zoo_kernels.cached_attention, *step, bias=bias, prefix=prefix if prompt else None)
        seen = [
            torch.cat([own[:, None].expand(-1, 3, -1, -1, -1), past[n]], 3).flatten(0, 1)
            for n, own in enumerate(prefix[:2])
        ]
        padding = torch.nn.functional.pad(prefix[2], (0, position + 1)).repeat_interleave(3, 0)
        offsets = torch.nn.functional.pad(bias[:, None, : position + 1], (prompt, 0))
        with zoo_kernels.use("torch"):
            whole = zoo_kernels.attention(
                query.transpose(1, 2).reshape(12, heads, 1, 6), *seen, padding=padding, bias=offsets
            )
        assert_close([found, expected], [whole.view(4, 3, heads, 6).transpose(1, 2)] * 2)
        order = torch.arange(4)[:, None], torch.randint(3, (4, 3))
        ancestors, past = ancestors[order], past[:, *order]


@pytest.mark.parametrize(("vocabulary", "k"), [(7, 1), (7, 5), (1024, 1), (5003, 5), (5003, 100), (200, 70), (90, 90)])
def test_top_k_is_its_reference_under_any_ban(both, vocabulary, k):
    logits = 5 * torch.randn(12, vocabulary) + torch.linspace(-10, 40, 12)[:, None]
    logits[1, -1] = logits[2, 0] = 90  # In the last, partial chunk, and in the first.
    logits[4, : vocabulary // 2] = -torch.inf
    banned, rule = torch.zeros(12, vocabulary, dtype=torch.bool), torch.arange(12).flip(0)
    banned[0, logits[11].topk(6).indices] = banned[1, 1:] = banned[2] = True
    banned[3] = torch.rand(vocabulary) < 0.5
    for bans in ((), (banned, rule)):
        (best, ids), expected = both(zoo_kernels.top_k, logits, k, *bans)
        assert_close(best, expected[0], atol=2e-5, rtol=0)
        assert torch.equal(ids[best.isfinite()], expected[1][best.isfinite()])
        assert ids.min() >= 0 and ids.max() < vocabulary

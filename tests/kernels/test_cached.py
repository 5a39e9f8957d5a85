import pytest
import torch

from kernel_checks import assert_close, captured, far_apart, padding_after
from zoo_kernels import cached_attention


def formula(query, keys, values, bias=0, scale=None):
    """Each beam has a past of its own here: keys and values are [batch, heads, beams, length, size]."""
    scores = torch.einsum("bhnd,bhntd->bhnt", query.double(), keys.double()) * (scale or query.shape[-1] ** -0.5)
    return torch.einsum("bhnt,bhntd->bhnd", (scores + bias).softmax(-1), values.double())


class Search:
    """A cache part-way through a search, beside plain copies of each beam's past."""

    def __init__(self, randn, batch, heads, beams, size, length, capacity, dtype=torch.float32):
        self.randn = lambda *shape: randn(*shape, dtype=dtype)
        self.shape = batch, heads, beams, size
        self.cache = list(self.randn(2, batch, heads, capacity, beams, size))
        device = self.cache[0].device
        self.ancestors = torch.randint(beams, (batch, beams, capacity), dtype=torch.int32, device=device)
        self.position = torch.tensor(length, device=device)
        writers = self.ancestors[:, None, :, :length, None].long()
        self.pasts = [side[:, :, :length].transpose(2, 3).take_along_dim(writers, 2) for side in self.cache]

    def projection(self):
        batch, heads, beams, size = self.shape
        return self.randn(batch, beams, 3, heads, size).permute(2, 0, 3, 1, 4)

    def attend(self, step, **options):
        return cached_attention(*step, *self.cache, self.ancestors, self.position, **options)

    def advance(self, step, bias=None, scale=None):
        """What the step should have given. Then the beams choose new parents."""
        self.pasts = [torch.cat([past, new[:, :, :, None]], 3) for past, new in zip(self.pasts, step[1:], strict=True)]
        self.position += 1
        expected = formula(step[0], *self.pasts, 0 if bias is None else bias[:, None, : int(self.position)], scale)
        batch, _, beams, _ = self.shape
        parents = torch.randint(beams, (batch, beams), device=self.position.device)
        self.ancestors.copy_(self.ancestors.take_along_dim(parents[:, :, None], 1))
        self.pasts = [past.take_along_dim(parents[:, None, :, None, None], 2) for past in self.pasts]
        return expected

    def check(self, steps, dtype=torch.float32, **options):
        for _ in range(steps):
            step = self.projection()
            output = self.attend(step, **options)
            assert output.dtype == dtype
            assert_close(output, self.advance(step, **options), dtype)


@pytest.mark.parametrize(
    ("batch", "heads", "beams", "size", "length"), [(2, 2, 3, 64, 0), (1, 1, 5, 20, 63), (2, 1, 1, 512, 15)]
)
def test_steps_match_attention_over_a_reordered_copy(kernels, dtype, randn, batch, heads, beams, size, length):
    Search(randn, batch, heads, beams, size, length, length + 3, dtype).check(3, dtype)


@pytest.mark.parametrize(("group", "known"), [(3, 37), (1, 1), (2, 0)])
def test_grouped_heads_see_a_prefix_and_their_own_past_in_one_softmax(kernels, dtype, device, randn, group, known):
    search, prefix = Search(randn, 2, 2, 2, 20, 3, 6, dtype), randn(2, 2, 2, known, 20, dtype=dtype)
    lengths = [known, known // 2]
    options = {"prefix": (*prefix, padding_after(lengths, known, device))} if known else {}
    for _ in range(2):
        step, query = search.projection(), randn(2, 2 * group, 2, 20, dtype=dtype)
        output = search.attend([query, *step[1:]], **options)
        for row, length in enumerate(lengths):
            seen = (
                torch.cat([first[row, :, None, :length].expand(-1, 2, -1, -1), past[row], new[row, :, :, None]], 2)
                for first, past, new in zip(prefix, search.pasts, step[1:], strict=True)
            )
            expected = formula(query[row, None], *(side.repeat_interleave(group, 0)[None] for side in seen))
            assert_close(output[row, None], expected, dtype)
        search.advance(step)


def test_a_bias_and_a_scale_apply(kernels, randn):
    Search(randn, 1, 2, 2, 16, 40, 50).check(2, bias=randn(50, 2).T, scale=1.0)


def test_a_bias_may_mask_the_present_and_the_first_block(kernels, randn):
    bias = randn(1, 80)
    bias[:, :70] = bias[:, 75] = -torch.inf
    Search(randn, 1, 1, 2, 16, 75, 80).check(1, bias=bias)


def test_a_step_writes_its_own_position_and_nothing_else(kernels, randn):
    search = Search(randn, 2, 2, 3, 20, 4, 7)
    step, expected, ancestors = search.projection(), torch.stack(search.cache), search.ancestors.clone()
    search.attend(step)
    expected[:, :, :, 4], ancestors[:, :, 4] = step[1:], torch.arange(3)
    assert torch.equal(torch.stack(search.cache), expected)
    assert torch.equal(search.ancestors, ancestors)


def test_offsets_reach_past_32_bits(triton, randn):
    search = Search(randn, 3, 1, 2, 16, 3, 5, torch.float16)
    search.cache[0] = far_apart(search.cache[0])
    search.check(2, torch.float16)


def test_a_cache_of_the_wrong_shape_is_refused(triton, randn):
    search = Search(randn, 2, 2, 3, 16, 4, 7)
    with pytest.raises(ValueError, match="do not agree"):
        search.attend(search.projection()[:, :1])


def test_one_cuda_graph_serves_every_position(gpu, kernels, randn):
    search = Search(randn, 16, 8, 4, 64, 0, 70)
    step = search.projection()
    graph, output = captured(lambda: search.attend(step))
    for _ in range(70):
        step.normal_()
        graph.replay()
        assert_close(output, search.advance(step))

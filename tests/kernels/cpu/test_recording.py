"""Code that is recorded on one item and played for several gives what PyTorch gives for each of them."""

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.testing import assert_close

from zoo_kernels.cpu.recording import Recorder
from zoo_kernels.cpu.tape import Unsupported

ITEMS = 5
torch.manual_seed(0)
TABLE, WEIGHT, KEPT = torch.randn(9, 4), torch.randn(20, 32), torch.zeros(3, 32)
LSTM, GRU = (cell(32, 8, batch_first=True).requires_grad_(False) for cell in (nn.LSTM, nn.GRU))
EDGES = torch.tensor([0, 1e-42, 1e-20, 1e-4, 0.09, 0.5, 1, 2, 30, 86, 100, 1e30, torch.inf])


def changed_in_place(x, n, p):
    fresh, shared, early = torch.zeros(3, 32), p * torch.ones(32), torch.ones(32)
    before = x + early
    early += 1
    fresh[1] = x[0]
    shared.mul_(x[2])
    y = x.clone()
    y[:, ::2].masked_fill_(n[:, :1] > 3, 7).neg_()
    y[0] = 2
    return fresh, shared, before, early * x, y, x


def changed_after_use(use, change):
    def function(x, n, p):
        constant = WEIGHT.clone()
        before = use(x, constant)
        change(constant)
        return before, use(x, constant)

    return function


# Each takes floats [3, 32], integers [3, 6] from 0 to 8, and a scalar, 2, that all items share.
CASES = {
    "arithmetic": lambda x, n, p: (x + x[0], 2 - x, torch.sub(x, x[:, :1], alpha=3), x / p, x.T * n[:, 0], -n, n / 4),
    "short rows": lambda x, n, p: (x[:, :5] * x[:, 5:10], x[:, ::3] + 1, x.abs(), 1 / x, torch.lerp(x, x[0], 0.3)),
    "powers": lambda x, n, p: (x**2, n**2, x.abs() ** 0.7, 3**x, (x * x + 1).rsqrt(), (9 * x).sin(), (p * x).cos()),
    "activations": lambda x, n, p: [f(3 * x) for f in (F.relu, F.silu, F.gelu, F.glu, F.leaky_relu, torch.erf)],
    "tanh gelu": lambda x, n, p: [F.gelu(3 * x, approximate="tanh")],
    "comparisons": lambda x, n, p: (x > 0, x <= x[0], n == p, n != 3, (n < 4) & (n >= 2) | ~(n > 0), n > 2.5),
    "choices": lambda x, n, p: (x.where(x > 0, 1), torch.where(n > 3, 5, n), x.clamp(-1, 1), n.clamp(min=p)),
    "types": lambda x, n, p: (n.float(), (9 * x).long(), (n > 3).float(), n.bool(), n.int() + 1, (n > 3) * x[0, 0]),
    "integers": lambda x, n, p: (
        (n - 4) // 3,
        (n - 4) % 3,
        (n - 4) // -1,
        ~n,
        n << 3 ^ n,
        (n * 0x7C15F39CC0605CED) >> 27,
    ),
    "sums": lambda x, n, p: (x.sum(), x.mean(0), x.amax(1, True), n.amin(0), (n > 3).sum(1), x.cumsum(1), n.cumsum(0)),
    "truths": lambda x, n, p: ((n > 6).any(1), (n > 0).all(0), (n > 7).any(), x.max(), torch.logical_and(n, n - 1)),
    "ranks": lambda x, n, p: (*x.topk(5), *x.topk(2, 0, False), *x.max(0), x.argmax(-1), x.argmin(1, keepdim=True)),
    "softmax": lambda x, n, p: (x.softmax(0), x[:, 3:].log_softmax(-1), F.normalize(x, dim=-1)),
    "norms": lambda x, n, p: (F.layer_norm(x + 9, [32], *WEIGHT[:2]), F.rms_norm(x[:, :21], [21], WEIGHT[0, :21])),
    "joins": lambda x, n, p: (torch.cat([WEIGHT[:2], x]), torch.stack([n, n + 1], 1), F.pad(x, (2, -1, 0, 1), value=3)),
    "views": lambda x, n, p: (
        x.T.reshape(-1),
        x.unflatten(1, (4, 8)).transpose(0, 1).flatten(1),
        x[None].expand(2, 3, 32),
    ),
    "indices": lambda x, n, p: (
        TABLE[n],
        F.embedding(n, TABLE),
        x[:, n - 4],
        x[n % 3, n],
        x[p[None]],
        TABLE[n, p[None]],
    ),
    "split indices": lambda x, n, p: [x.view(3, 4, 8)[n[0] % 3, :, n[1] - 8]],
    "gathers": lambda x, n, p: (x.gather(1, n), x.index_select(1, n[0]), x.take_along_dim(n[:, :1] % 3, 0)),
    "scatters": lambda x, n, p: (x.scatter(1, n, 5.0), x.scatter(1, n[:, :1], x), x.index_copy(0, p[None], x[:1])),
    "products": lambda x, n, p: (F.linear(x, WEIGHT, TABLE.view(-1)[:20]), x[1:] @ WEIGHT.T, x @ WEIGHT[0]),
    "recurrent": lambda x, n, p: (LSTM(x[None])[0], GRU(x[None])[0], *LSTM(x[None])[1]),
    "constants": lambda x, n, p: (torch.arange(32).sqrt() + x, x.new_ones(2), F.dropout(x, training=False)),
    "in place": changed_in_place,
    "copies": lambda x, n, p: (F.pad(y := x + 0, (0, 0)).add_(1), y[0, 0].sum().add_(1), y[0, 1].max().add_(1), y),
    "no numbers": lambda x, n, p: (n[:, :0].all(1), x[:, :0].sum(1), x[:0].mean(1), torch.cat([x[:, :0], n], 1)),
    "sums' types": lambda x, n, p: ((p > 1).sum(), (3 * x).sum(1, dtype=n.dtype), (3 * x).cumsum(1, dtype=n.dtype)),
}


def record(function, inputs):
    recorder = Recorder()
    with recorder.recording():
        given = [
            recorder.given(n, each[0] if each.ndim else each, shared=not each.ndim) for n, each in enumerate(inputs)
        ]
        results = function(*given)
        for number, result in enumerate(results):
            recorder.put(("out", number), result)
    return recorder.tape(), results


def played(function, *inputs):
    tape, results = record(function, inputs)
    outputs = [each.new_zeros(len(inputs[0]), *each.shape) for each in results]
    tensors = dict(enumerate(inputs)) | {("out", number): each for number, each in enumerate(outputs)}
    tape.bind(tensors, len(inputs[0])).play(len(inputs[0]))
    return outputs


def inputs():
    return torch.randn(ITEMS, 3, 32), torch.randint(9, (ITEMS, 3, 6)), torch.tensor(2)


@pytest.mark.parametrize("case", CASES)
def test_a_tape_gives_what_pytorch_gives(case):
    x, n, p = inputs()
    expected = [torch.stack(each) for each in zip(*(CASES[case](x[i], n[i], p) for i in range(ITEMS)), strict=True)]
    assert_close(played(CASES[case], x, n, p), expected, atol=1e-5, rtol=1e-5)


@pytest.mark.parametrize("name", ["exp", "log", "log1p", "tanh", "sigmoid", "sqrt"])
def test_the_polynomials_are_right_to_float32s_digits_and_at_the_edges(name):
    x = torch.cat([EDGES, -EDGES, torch.linspace(-20, 20, 4001), torch.tensor([torch.nan])])[None]
    expected = getattr(x.double(), name)().float()
    assert_close(played(lambda x: [getattr(x, name)()], x)[0], expected, atol=1e-37, rtol=2e-6, equal_nan=True)


def test_an_index_outside_its_tensor_is_an_error():
    with pytest.raises(IndexError):
        played(lambda x, n, p: [TABLE[n + 5]], *inputs())


@pytest.mark.parametrize(
    ("function", "named"),
    [
        (lambda x, n, p: x.sort(), "aten.sort"),
        (lambda x, n, p: [x * int(p)], "reading a tensor's value"),
        (lambda x, n, p: [x[: n.tolist()[0][0]]], "Tensor.tolist"),
        (lambda x, n, p: [torch.tensor([[each.sum() for each in n]])], "reading a tensor's value"),
        (lambda x, n, p: [x.new_tensor(data=(x[0, 0], 1))], "reading a tensor's value"),
        (lambda x, n, p: [torch.LongTensor([p])], "reading a tensor's value"),
        (lambda x, n, p: [x[:, [p, n[0, 0]]]], "reading a tensor's value"),
        (lambda x, n, p: [x.narrow(1, p, 2)], "reading a tensor's value"),
        (lambda x, n, p: x.tensor_split(p), "reading a tensor's value"),
        (lambda x, n, p: [F.layer_norm(x, [32], x[0])], "aten.layer_norm"),
        (lambda x, n, p: [n @ TABLE[:6].long()], "aten.matmul"),
        (lambda x, n, p: [x[0, 0].index_select(0, p - 2)], "by zero"),
        (changed_after_use(F.linear, lambda weight: weight.mul_(2)), "two activations"),
        (changed_after_use(lambda x, y: x + y[0], lambda y: torch.add(y, y, out=y)), "aten.add"),
        (lambda x, n, p: [x[x > 0]], "mask"),
        (lambda x, n, p: [x @ x.T], "two activations"),
        (lambda x, n, p: [x + torch.rand(32)], "aten.rand"),
        (lambda x, n, p: [x.double()], "float64"),
        (lambda x, n, p: [KEPT.add_(x)], "in place"),
        (lambda x, n, p: [KEPT.add_(1) + x], "in place"),
        (lambda x, n, p: [torch.div(n, 2, rounding_mode="trunc")], "aten.div"),
    ],
)
def test_what_a_tape_cannot_hold_is_named(function, named):
    with pytest.raises(Unsupported, match=named):
        record(function, inputs())
    assert not KEPT.any()

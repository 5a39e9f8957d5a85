"""Each kernel beside eager PyTorch, PyTorch's fused attention and `torch.compile`, at the base Transformer's sizes.

A GPU computes in bfloat16 and is timed in two ways, both per call. As in a model's layers, ten calls share one
backward pass and one synchronization.

- Wall time: Python makes the calls, as in training, so the overhead of launches and of autograd counts.
- Device time: a CUDA graph replays them, as in decoding, so only the kernels count.

A CPU computes in float32, on smaller batches, and has wall time only.
"""

import time
from functools import cache, partial

import pytest
import torch
import torch.nn.functional as F

import zoo_kernels
from measuring import GPU, peak_mb
from zoo_kernels.backend import triton_supports

EAGER, FUSED, COMPILED = "eager PyTorch", "PyTorch's fused attention", "torch.compile"
OURS, TRITON = "zoo, PyTorch path", "zoo, Triton"
CONTENDERS = {"eager": EAGER, "fused": FUSED, "compiled": COMPILED, "torch": OURS, "triton": TRITON}

CALLS = 10 if GPU else 1
HEADS, SIZE, WIDTH, BEAMS = 8, 64, 512, 4

# The first of each is the headline.
SIZES = {"length": [30, 10, 100, 200], "vocabulary": [32000, 5000, 64000]}
TINY = {"length": [4], "vocabulary": [100]}

NEEDS_GPU = pytest.mark.skipif(
    not (GPU and triton_supports(torch.device("cuda"))), reason="Triton is timed only on a GPU"
)
pytestmark = pytest.mark.benchmark(timer=lambda: time.perf_counter() / CALLS)


def pytest_generate_tests(metafunc):
    scale = metafunc.config.getoption("scale")
    (name,) = SIZES.keys() & metafunc.fixturenames
    sizes = {"tiny": TINY[name], "quick": SIZES[name][:1], "full": SIZES[name]}[scale]
    contenders = [key for key in CONTENDERS if key != "fused" or "heads" in metafunc.fixturenames]
    # Compiling takes seconds a case on a GPU and far longer on a CPU, so it is kept for the headline sizes.
    compiling = scale == "full" or (scale == "quick" and GPU)
    cases = [
        pytest.param(size, key, marks=NEEDS_GPU if key == "triton" else ())
        for size in sizes
        for key in contenders
        if key != "compiled" or (compiling and size == sizes[0])
    ]
    metafunc.parametrize((name, "contender"), cases)


@pytest.fixture
def heads():
    """The number of heads. A test that uses this fixture also gets PyTorch's fused attention as a contender."""
    return HEADS


@pytest.fixture
def batch(scale):
    """Sentences in a decoding step."""
    return 2 if scale == "tiny" else 64


@pytest.fixture
def tokens(scale):
    """Tokens in a training step."""
    return 16 if scale == "tiny" else 8192 if GPU else 1024


@pytest.fixture
def randn(device):
    torch.manual_seed(0)
    return partial(torch.randn, device=device, dtype=torch.bfloat16 if GPU else torch.float32)


@pytest.fixture(params=["wall time", "device time"] if GPU else ["wall time"])
def race(request, benchmark, contender, scale):
    """A function that times this row's contender: `eager`, `fused` or `ours`, which all do the same work."""

    def run(case, arguments, *, eager, ours, fused=None, backward=False, memory=False):
        function = compiled(eager) if contender == "compiled" else {"eager": eager, "fused": fused}.get(contender, ours)
        calls = partial(with_backward if backward else forward_only, function, arguments)
        benchmark.group = f"{case} ({request.param})"
        benchmark.extra_info["contender"] = CONTENDERS[contender]
        if contender == ("fused" if fused else "eager"):
            benchmark.extra_info["baseline"] = True
        with zoo_kernels.use("triton" if contender == "triton" else "torch"):
            (once := calls(1))()  # Triton, cuDNN and torch.compile all compile here.
            if memory:
                benchmark.extra_info["peak_mb"] = peak_mb(once)
            timed = synchronized(calls(CALLS), graph=request.param == "device time")
            benchmark.pedantic(timed, rounds=1 if scale == "tiny" else 15 if GPU else 5, warmup_rounds=2 if GPU else 0)

    return run


@cache
def compiled(function):
    return torch.compile(function, dynamic=False)


def forward_only(function, arguments, count):
    def calls():
        for _ in range(count):
            function(*arguments)

    return calls


def with_backward(function, arguments, count):
    def leaf(x):
        return x.detach().requires_grad_() if torch.is_tensor(x) and x.is_floating_point() else x

    layers = [list(map(leaf, arguments)) for _ in range(count)]
    leaves = [x for layer in layers for x in layer if torch.is_tensor(x) and x.requires_grad]
    upstream = [torch.randn_like(function(*layers[0]))] * count
    return lambda: torch.autograd.grad([function(*layer) for layer in layers], leaves, upstream)


def synchronized(calls, graph):
    if not GPU:
        return calls
    if graph:
        with torch.cuda.graph(recording := torch.cuda.CUDAGraph()):
            calls()

    def timed():
        recording.replay() if graph else calls()
        torch.cuda.synchronize()

    return timed


def passes(backward):
    return "forward and backward" if backward else "forward"


def ragged(batch, length, device):
    """Padding for a batch that was sorted by length, so that no sentence is under three quarters of the longest."""
    return torch.arange(length, device=device) > torch.randint(length * 3 // 4, length, (batch, 1), device=device)


def split_heads(projection, parts, heads):
    return projection.unflatten(2, (parts, heads, -1)).permute(2, 0, 3, 1, 4)


def eager_attention(query, key, value, hidden=None, dropout=0.0):
    scores = query @ key.mT * query.shape[-1] ** -0.5
    weights = (scores if hidden is None else scores.masked_fill(hidden, -torch.inf)).softmax(-1)
    return F.dropout(weights, dropout) @ value


def race_padded_attention(race, case, query, key, value, backward=False):
    padding = ragged(len(key), key.shape[2], key.device)
    mask = query.new_zeros(padding.shape).masked_fill(padding, -torch.inf)[:, None, None]  # A model builds it once.
    race(
        case,
        (query, key, value, padding[:, None, None]),
        eager=eager_attention,
        fused=lambda query, key, value, _: F.scaled_dot_product_attention(query, key, value, mask),
        ours=lambda query, key, value, _: zoo_kernels.attention(query, key, value, padding=padding),
        backward=backward,
    )


@pytest.mark.parametrize("backward", [False, True])
def test_encoder_attention(race, randn, tokens, heads, length, backward):
    inputs = split_heads(randn(tokens // length, length, 3 * WIDTH), 3, heads)
    case = f"Attention with padding, {passes(backward)}: {tokens // length} sentences of {length} tokens"
    race_padded_attention(race, case, *inputs, backward)


def test_decoder_attention(race, randn, device, tokens, heads, length):
    inputs = split_heads(randn(tokens // length, length, 3 * WIDTH), 3, heads)
    race(
        f"Causal attention with dropout, forward and backward: {tokens // length} sentences of {length} tokens",
        (*inputs, torch.ones(length, length, dtype=torch.bool, device=device).triu(1), 0.1),
        eager=eager_attention,
        fused=lambda query, key, value, _, p: F.scaled_dot_product_attention(query, key, value, None, p, True),
        ours=lambda query, key, value, _, p: zoo_kernels.attention(query, key, value, causal=True, dropout=p),
        backward=True,
    )


@pytest.mark.usefixtures("heads")
def test_recurrent_attention(race, randn, batch, length):
    case = f"One query with one head of {WIDTH}, forward and backward: {2 * batch} sentences of {length} tokens"
    race_padded_attention(race, case, *(randn(2 * batch, 1, count, WIDTH) for count in (1, length, length)), True)


def test_beam_step_over_the_source(race, randn, batch, heads, length):
    (query,) = split_heads(randn(batch, BEAMS, WIDTH), 1, heads)
    case = f"Beam step, attention to the source: {batch} sentences of {length} tokens, {BEAMS} beams"
    race_padded_attention(race, case, query, *split_heads(randn(batch, length, 2 * WIDTH), 2, heads))


def copying_step(query, key, value, keys, values, parents, attend=eager_attention):
    """A step of self-attention with the usual cache, [batch · beams, heads, length, size], which reordering copies."""
    if parents is not None:
        keys, values = keys.index_select(0, parents), values.index_select(0, parents)
    keys[:, :, -1:], values[:, :, -1:] = key, value
    return attend(query, keys, values)


@pytest.mark.parametrize("reorder", [False, True])
def test_beam_step_over_the_cache(race, randn, device, batch, heads, length, reorder):
    projection = randn(batch, BEAMS, 3 * WIDTH)
    step, tables = tuple(split_heads(projection, 3, heads)), tuple(randn(2, batch, heads, length, BEAMS, SIZE))
    # Ancestors drawn at random are the hardest case: real beams share most of their past.
    ancestors = torch.randint(BEAMS, (batch, BEAMS, length), dtype=torch.int32, device=device)
    position = torch.tensor(length - 1, device=device)
    parents = (torch.randint(BEAMS, (batch, BEAMS)) + BEAMS * torch.arange(batch)[:, None]).flatten().to(device)

    def ours(*_):
        table = ancestors.flatten(0, 1).index_select(0, parents).view_as(ancestors) if reorder else ancestors
        return zoo_kernels.cached_attention(*step, *tables, table, position)

    race(
        f"Beam step, self-attention {'with' if reorder else 'without'} reordering: "
        f"{batch} sentences, {BEAMS} beams, token {length}",
        (
            *split_heads(projection.view(batch * BEAMS, 1, -1), 3, heads),
            *(randn(batch * BEAMS, heads, length, SIZE) for _ in range(2)),
            parents if reorder else None,
        ),
        eager=copying_step,
        fused=partial(copying_step, attend=F.scaled_dot_product_attention),
        ours=ours,
    )


def eager_additive(query, key, value, vector, padding):
    scores = torch.tanh(query[:, :, None] + key[:, None]) @ vector
    return scores.masked_fill(padding[:, None], -torch.inf).softmax(-1) @ value


@pytest.mark.parametrize("backward", [False, True])
def test_additive_attention(race, randn, device, batch, length, backward):
    sentences, queries = (2 * batch, 1) if backward else (batch, BEAMS)
    step = "training step" if backward else f"step of {BEAMS} beams"
    inputs = (randn(sentences, count, WIDTH) for count in (queries, length, length))
    race(
        f"Additive attention, {step}, {passes(backward)}: {sentences} sentences of {length} tokens",
        (*inputs, randn(WIDTH) * WIDTH**-0.5, ragged(sentences, length, device)),
        eager=eager_additive,
        ours=lambda *inputs: zoo_kernels.additive_attention(*inputs[:4], padding=inputs[4]),
        backward=backward,
    )


def eager_loss(features, weight, target):
    with torch.autocast("cuda", torch.bfloat16, enabled=GPU):
        return F.cross_entropy(F.linear(features, weight), target, reduction="sum", label_smoothing=0.1)


def our_loss(features, weight, target):
    with torch.autocast("cuda", torch.bfloat16, enabled=GPU):
        return zoo_kernels.cross_entropy(features, weight, None, target, smoothing=0.1)[0]


@pytest.mark.parametrize("backward", [False, True])
def test_generator_loss(race, randn, device, tokens, vocabulary, backward):
    weight = randn(vocabulary, WIDTH, dtype=torch.float32) * WIDTH**-0.5  # As under autocast.
    with torch.set_grad_enabled(backward):
        race(
            f"Generator loss, {passes(backward)}: {tokens:,} tokens, {vocabulary:,} pieces",
            (randn(tokens, WIDTH), weight, torch.randint(vocabulary, (tokens,), device=device)),
            eager=eager_loss,
            ours=our_loss,
            backward=backward,
            memory=True,
        )


def eager_top_k(logits, k):
    return logits.log_softmax(-1, dtype=torch.float32).topk(k)


def test_generator_top_k(race, randn, device, batch, vocabulary):
    """Log-softmax and top-k. The zoo's contenders also ban tokens, which the others are spared."""
    banned = torch.arange(vocabulary, device=device) < torch.tensor([[3], [4]], device=device)
    rule = torch.randint(2, (batch * BEAMS,), device=device)
    race(
        f"Generator top-{2 * BEAMS}: {batch * BEAMS} hypotheses, {vocabulary:,} pieces",
        (randn(batch * BEAMS, vocabulary), 2 * BEAMS),
        eager=eager_top_k,
        ours=partial(zoo_kernels.top_k, banned=banned, rule=rule),
    )

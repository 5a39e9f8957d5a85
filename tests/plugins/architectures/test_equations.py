"""Each architecture against its paper's equations, worked here for one sentence with PyTorch's own layers."""

import math

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.overrides import TorchFunctionMode

import tiny
import zoo
from zoo import registry
from zoo.architecture import Source
from zoo_plugins.architectures import TransformerOptions
from zoo_plugins.architectures.positions import frequencies, rotating
from zoo_plugins.architectures.transformer import Transformer

SOURCE, TARGET = torch.tensor([50, 61, 72, 83, 3]), torch.tensor([2, 90, 101, 112])
BATCH = Source(SOURCE[None], SOURCE[None] < 0)


@pytest.fixture(autouse=True)
def no_gradients():
    with torch.no_grad():
        yield


def network_of(architecture, **options):
    """With no weight left at 0 or 1, where a missing bias or norm would not show."""
    network = tiny.model(architecture, **options).network.eval()
    for parameter in network.parameters():
        parameter.add_(torch.randn_like(parameter), alpha=0.1)
    return network


def assert_gives(network, features, weights=None):
    torch.testing.assert_close(network(BATCH, TARGET[None])[0], features, atol=2e-5, rtol=1e-4)
    if weights is not None:
        torch.testing.assert_close(network.attention_weights(BATCH, TARGET[None])[0], weights, atol=1e-5, rtol=1e-4)


def torch_layer(kind, ours, norm):
    """One of `torch.nn`'s Transformer layers, with our layer's weights."""
    layer = kind(32, 2, 48, dropout=0, norm_first=norm == "pre").eval()
    for number, residual in enumerate(ours.children(), 1):
        setattr(layer, f"norm{number}", residual.norm)
    layer.linear1, _, layer.linear2 = ours.feed_forward.sublayer
    own = ours.self_attention.sublayer
    layer.self_attn.in_proj_weight, layer.self_attn.in_proj_bias = own.query_key_value.parameters()
    layer.self_attn.out_proj = own.output
    if kind is nn.TransformerDecoderLayer:
        cross = ours.source_attention.sublayer
        layer.multihead_attn.in_proj_weight.copy_(torch.cat([cross.query.weight, cross.key_value.weight]))
        layer.multihead_attn.in_proj_bias.copy_(torch.cat([cross.query.bias, cross.key_value.bias]))
        layer.multihead_attn.out_proj = cross.output
    return layer


@pytest.mark.parametrize("norm", ["pre", "post"])
def test_transformer_is_pytorchs_with_sinusoids(norm):
    network = network_of("transformer", norm=norm, layers=2)

    def embed(tokens):
        waves = [
            [wave(position / 10000 ** (2 * i / 32)) for wave in (math.sin, math.cos) for i in range(16)]
            for position in range(len(tokens))
        ]
        return network.source_embedding.weight[tokens] * 32**0.5 + torch.tensor(waves)

    x, y, future = embed(SOURCE), embed(TARGET), nn.Transformer.generate_square_subsequent_mask(len(TARGET))
    for layer in network.encoder:
        x = torch_layer(nn.TransformerEncoderLayer, layer, norm)(x)
    for layer in network.decoder:
        y = torch_layer(nn.TransformerDecoderLayer, layer, norm)(y, network.encoder_norm(x), future)
    assert_gives(network, network.decoder_norm(y))


def test_transformer_ssru_is_kims_with_marians_details():
    network = network_of("transformer-ssru", layers=2, tied=False)

    def placed(vectors):
        waves = [
            [wave(position * 10000 ** (-i / 15)) for wave in (math.sin, math.cos) for i in range(16)]
            for position in range(len(vectors))
        ]
        return vectors * 32**0.5 + torch.tensor(waves)

    def norm(layer, x):
        return F.layer_norm(x, (32,), layer.norm.weight, layer.norm.bias, eps=1e-6)

    x = placed(network.source_embedding.weight[SOURCE])
    y = placed(F.pad(network.target_embedding.weight[TARGET[1:]], (0, 0, 1, 0)))
    for layer in network.encoder:
        x = torch_layer(nn.TransformerEncoderLayer, layer, "post")(x)
    for layer in network.decoder:
        cells, cross = [torch.zeros(32)], layer.source_attention.sublayer
        for row in y:
            forget = torch.sigmoid(layer.ssru.forget.weight @ row + layer.ssru.forget.bias)
            cells.append(forget * cells[-1] + (1 - forget) * (layer.ssru.candidate.weight @ row))
        y = norm(layer.ssru, y + torch.stack(cells[1:]).relu())
        parts = cross.query(y), *cross.key_value(x).chunk(2, -1)
        context = F.scaled_dot_product_attention(*(part.unflatten(1, (2, 16)).transpose(0, 1) for part in parts))
        y = norm(layer.source_attention, y + cross.output(context.transpose(0, 1).flatten(1)))
        first, _, second = layer.feed_forward.sublayer
        y = norm(layer.feed_forward, y + second(first(y).relu()))
    assert_gives(network, y)


@pytest.mark.parametrize("positions", ["sinusoidal", "rotary"])
def test_an_untrained_transformer_is_near_uniform_and_does_not_echo_its_input(positions):
    network = Transformer(TransformerOptions(positions=positions), vocabulary=1000).eval()
    target = torch.arange(100, 164)[None]
    log_probabilities = network.generator(network(BATCH, target))[0].log_softmax(-1)
    echo = log_probabilities.gather(1, target.T)
    assert echo.mean() == pytest.approx(-math.log(1000), abs=0.5)
    assert log_probabilities.mean() == pytest.approx(-math.log(1000), abs=0.25)


def test_rotary_positions_multiply_queries_and_keys_by_a_complex_phase():
    x, positions = torch.randn(1, 2, 5, 16), torch.arange(3, 8)
    [attend] = rotating([lambda *all: all], positions[:, None] * frequencies(16, x.device))
    query, key, value = attend(x, 2 * x, x)
    phase = torch.exp(1j * positions[:, None] * 10000 ** (-torch.arange(8) / 8))
    turned = torch.complex(x[..., :8], x[..., 8:]) * phase
    torch.testing.assert_close(query, torch.cat([turned.real, turned.imag], -1))
    torch.testing.assert_close((key, value), (2 * query, x))


def annotate(network, embed):
    """Both directions' states at each position, and the decoder's first state."""
    x = embed(SOURCE)
    onward, backward = network.encoder.onward.fused(x)[0], network.encoder.backward.fused(x.flip(0))[0].flip(0)
    first = network.bridge(torch.cat([onward[-1], backward[0]])).tanh()[None]
    return torch.cat([onward, backward], 1), first.chunk(2, 1) if network.decoder.is_lstm else first


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"cell": "gru", "score": "dot"},
        {"score": "cosine"},
        {"input_feeding": False},
        {"attention": False},
    ],
    ids=str,
)
def test_rnn_attention_is_luongs(options):
    network = network_of("rnn-attention", **options)
    options = network.options
    H, state = annotate(network, network.embedding)
    score = {
        "general": lambda h: h @ network.general.weight @ H.T / 32**0.5,
        "dot": lambda h: h @ H.T / 32**0.5,
        "cosine": lambda h: 10 * F.cosine_similarity(h, H)[None],
    }[options.score]
    features, weights = [torch.zeros(1, 24)], []
    for x in network.embedding(TARGET).split(1):
        fed = torch.cat([x, features[-1]], 1) if options.input_feeding and options.attention else x
        h, state = network.decoder.fused(fed, state)
        if options.attention:
            weights.append(score(h).softmax(1))
            h = torch.cat([h, weights[-1] @ H], 1)
        features.append(network.combine(h).tanh())
    assert_gives(network, torch.cat(features[1:]), torch.cat(weights) if weights else None)


@pytest.mark.parametrize("cell", ["gru", "lstm"])
def test_additive_attention_is_bahdanaus(cell):
    network = network_of("additive-attention", cell=cell)
    H, state = annotate(network, network.embedding)
    s, features, weights = state[0] if cell == "lstm" else state, [], []
    for x in network.embedding(TARGET).split(1):
        weights.append(((network.w(s) + network.u(H)).tanh() @ network.v).softmax(0)[None])
        c = weights[-1] @ H
        s, state = network.decoder.fused(torch.cat([x, c], 1), state)
        features.append(network.readout(torch.cat([s, x, c], 1)).view(1, 2, 24).amax(1))
    assert_gives(network, torch.cat(features), torch.cat(weights))


@pytest.mark.parametrize("kernel", [3, 5])
def test_convs2s_is_gehrings(kernel):
    network, half = network_of("convs2s", kernel=kernel), 0.5**0.5

    def gated_convolution(layer, x, before, after):
        filters = layer[0].weight.view(64, kernel, 32).transpose(1, 2)
        a, b = F.conv1d(F.pad(x.T, (before, after)), filters, layer[0].bias).T.chunk(2, 1)
        return a * b.sigmoid()

    e = network.words.weight[SOURCE] + network.source_positions.weight[:5]
    x = network.encoder_in(e)
    for layer in network.encoder:
        x = (x + gated_convolution(layer, x, kernel // 2, kernel // 2)) * half
    z = network.encoder_out(x)

    g = network.words.weight[TARGET] + network.target_positions.weight[:4]
    y = network.decoder_in(g)
    for layer in network.decoder:
        h = gated_convolution(layer.convolution, y, kernel - 1, 0)
        weights = ((layer.ask(h) + g) * half @ z.T).softmax(1)
        c = weights @ ((z + e) * half) * 5 * (1 / 5) ** 0.5
        y = (y + (h + layer.answer(c)) * half) * half
    assert_gives(network, network.decoder_out(y), weights)


def test_convs2s_starts_with_the_papers_weights():
    network = tiny.model("convs2s", width=128, embedding=96, dropout=0.2).network
    deviations = [
        (network.words, 0.1),
        (network.source_positions, 0.1),
        (network.encoder_in, (0.8 / 96) ** 0.5),
        (network.encoder[0][0], (4 * 0.8 / (3 * 128)) ** 0.5),
        (network.decoder[1].convolution[0], (4 * 0.8 / (3 * 128)) ** 0.5),
        (network.decoder[0].ask, (1 / 128) ** 0.5),
    ]
    for layer, deviation in deviations:
        assert float(layer.weight.std()) == pytest.approx(deviation, rel=0.03)


class Work(TorchFunctionMode):
    """Counts the calls to PyTorch, and the numbers that they return."""

    calls = numbers = 0

    def __torch_function__(self, func, types, args=(), kwargs=None):
        result = func(*args, **(kwargs or {}))
        self.calls += 1
        self.numbers += result.numel() if isinstance(result, torch.Tensor) else 0
        return result


def work_of_the_last_step(network, length):
    memory, tokens = network.encode(BATCH), TARGET[None, :2]
    state = network.start(memory, 2, length)
    for position in torch.arange(length):
        with Work() as work:
            _, state = network.step(tokens, position, memory, state)
    return work.calls, work.numbers


@pytest.mark.parametrize("architecture", ["convs2s", "transformer-ssru"])
def test_a_step_costs_the_same_at_any_length_unlike_a_transformers(architecture):
    network, transformer = network_of(architecture), network_of("transformer")
    assert work_of_the_last_step(network, 60) == work_of_the_last_step(network, 2)
    assert work_of_the_last_step(transformer, 60)[1] > work_of_the_last_step(transformer, 2)[1]


def test_without_input_feeding_the_decoder_trains_in_one_call():
    def calls(length, **options):
        network = network_of("rnn-attention", **options)
        with Work() as work:
            network(BATCH, TARGET.repeat(length)[None])
        return work.calls

    assert calls(5, input_feeding=False) == calls(1, input_feeding=False)
    assert calls(5) > calls(1)


@pytest.mark.parametrize("architecture", tiny.SIZES)
def test_a_translator_shows_a_row_of_attention_for_each_piece(architecture, tmp_path):
    tiny.model(architecture).save(tmp_path)
    found = zoo.load(tmp_path, precision="float32").attention("red dog sings", "rot Hund")
    assert [len(row) for row in found.weights] == [len(found.source)] * len(found.target)
    assert [sum(row) for row in found.weights] == pytest.approx([1] * len(found.target), abs=1e-5)


def test_a_model_without_attention_says_so(tmp_path):
    tiny.model("rnn-attention", attention=False).save(tmp_path)
    with pytest.raises(zoo.ZooError, match="has no attention"):
        zoo.load(tmp_path).attention("red dog", "rot Hund")


def test_every_built_in_architecture_has_tiny_sizes_so_that_these_tests_reach_it():
    built_in = {plugin.name for plugin in registry.of_kind("architecture") if plugin.distribution == "nmt-zoo"}
    assert built_in == set(tiny.SIZES)

"""Training and search really call the Triton kernels: on a GPU where there is one, and otherwise in the interpreter."""

import pytest
import torch

import tiny
import zoo
import zoo_kernels
from zoo.architecture import Source

pytest.importorskip("triton", reason="needs Triton")

DOT_PRODUCT = {"attention_forward", "attention_backward"}
IN_TRAINING = {
    "transformer": {"loss_and_gradient", *DOT_PRODUCT},
    "transformer-ssru": {"loss_and_gradient", *DOT_PRODUCT, "scan_forward", "scan_backward"},
    "rnn-attention": {"loss_and_gradient", *DOT_PRODUCT},
    "additive-attention": {"loss_and_gradient", "additive_forward", "additive_backward"},
    "convs2s": {"loss_and_gradient", *DOT_PRODUCT},
    "t5": {"loss_and_gradient", *DOT_PRODUCT},
    "decoder-only": {"loss_and_gradient", "rotate_rows", *DOT_PRODUCT},
}
IN_SEARCH = {
    "transformer": {"select_best", "attention_forward", "cached_step"},
    "transformer-ssru": {"select_best", "attention_forward"},
    "rnn-attention": {"select_best", "attention_forward"},
    "additive-attention": {"select_best", "additive_forward"},
    "convs2s": {"select_best", "attention_forward"},
    "t5": {"select_best", "attention_forward", "cached_step"},
    "decoder-only": {"select_best", "rotate_rows", "attention_forward", "cached_step"},
}


@pytest.fixture
def launched(monkeypatch, quick_interpreter):
    """The names of the kernels that have run."""
    from zoo_kernels.gpu import additive, cached, divergence, dot_product, loss, rotary, scan, selection

    names = set()
    for module in (additive, cached, divergence, dot_product, loss, rotary, scan, selection):

        def noting(kernel, *arguments, launch=module.launch):
            names.add(kernel.fn.__name__)
            launch(kernel, *arguments)

        monkeypatch.setattr(module, "launch", noting)
    return names


@pytest.mark.parametrize("architecture", tiny.SIZES)
def test_triton_gives_the_loss_and_gradients_that_torch_gives(architecture, device, launched, monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "enabled", False)  # Its RNNs round to TF32.
    network = tiny.model(architecture, dropout=0).network.to(device)
    tokens, target = torch.randint(40, 300, (2, 2, 5)).to(device)
    source = Source(tokens, (torch.arange(5) >= torch.tensor([[5], [2]])).to(device))

    def loss_and_gradients(kernels):
        with zoo_kernels.use(kernels):
            loss, _ = network.generator.loss(network(source, target[:, :-1]), target[:, 1:], 0.1)
            return loss, dict(zip(weights, torch.autograd.grad(loss, list(weights.values())), strict=True))

    weights = dict(network.named_parameters())
    expected = loss_and_gradients("torch")
    assert not launched
    torch.testing.assert_close(loss_and_gradients("triton"), expected, atol=1e-4, rtol=1e-3)
    assert launched == IN_TRAINING[architecture]


@pytest.mark.parametrize(("architecture", "objective"), [("transformer", None), ("convs2s", "consistency")])
def test_training_with_triton_launches_the_kernels_and_learns_what_torch_learns(
    architecture, objective, device, launched, tmp_path
):
    def perplexity(kernels):
        folder = zoo.train(
            model=architecture,
            model_options={**tiny.SIZES[architecture], "dropout": 0},
            data=tiny.corpus(tmp_path / "train", 3),
            valid=tiny.corpus(tmp_path / "valid", 1, seed=1),
            pair="en-de",
            out=tmp_path / kernels,
            device=device,
            kernels=kernels,
            precision="float32",
            objective=objective,
            objective_options=objective and {"cut": 0.3},
            steps=2,
            warmup=1,
            batch_tokens=20,
        )
        return zoo.load(folder, device="cpu").perplexity(*zip(*tiny.pairs(3), strict=True))

    expected = perplexity("torch")
    assert not launched
    assert perplexity("triton") == pytest.approx(expected, rel=2e-3)
    assert launched == IN_TRAINING[architecture] | ({"kl_and_gradients"} if objective else set())


@pytest.mark.parametrize("architecture", tiny.SIZES)
def test_search_with_triton_launches_the_kernels_and_finds_what_torch_finds(architecture, device, launched, learned):
    def search(kernels):
        translator = zoo.load(folder, device=device, kernels=kernels, precision="float32")
        results = translator.stream(["red dog", "old cat sings"], search_options={"size": 2}, max_length=3)
        found = [result.segments[0].hypotheses[0] for result in results]
        return [hypothesis.text for hypothesis in found], [hypothesis.score for hypothesis in found]

    folder = learned(architecture)
    launched.clear()
    texts, scores = search("torch")
    assert not launched
    assert search("triton") == (texts, pytest.approx(scores, abs=1e-4))
    assert launched == IN_SEARCH[architecture]

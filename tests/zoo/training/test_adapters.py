"""`zoo train --init MODEL --lora RANK`."""

import copy
import shutil

import pytest
import safetensors.torch
import torch
import torch.nn.functional as F
from torch import nn

import tiny
import zoo
from checkpoints import save_t5
from commands import refusal
from zoo import ZooError
from zoo.blocks import Embedding, Generator
from zoo.models.folder import weights
from zoo.training import adapters
from zoo.training.adapters import Adapters
from zoo.training.learner import Learner
from zoo.training.objective import BatchLoss

TABLES = ("embedding", "table", "words", "positions", "generator")


@pytest.fixture
def base(tmp_path, run, other):
    """The folder of the model that `run` and `other` adapt."""
    tiny.model().save(folder := tmp_path / "base")
    for each in (run, other):
        each.arguments |= {"model": None, "model_options": None, "init": folder, "lora": 2, "learning_rate": 0.01}
    return folder


def set_weights(network, stored):
    assert weights(network).keys() == stored.keys()
    network.load_state_dict(stored, strict=False)  # A tied tensor is stored under one of its names.


def stored(folder):
    return safetensors.torch.load((folder / "model.safetensors").read_bytes())


def assert_only_layers_moved_and_by_rank_two(before, after):
    assert after.keys() == before.keys()
    for name, tensor in before.items():
        if tensor.ndim < 2 or any(word in name for word in TABLES):
            assert torch.equal(after[name], tensor), name
        else:
            assert torch.linalg.matrix_rank(after[name] - tensor, rtol=1e-3) == 2, name


def perplexity_of(other, folder, **arguments):
    """A folder's validation perplexity, as an ordinary run that changes no weight measures it."""
    return other(init=folder, lora=None, steps=1, learning_rate=0, **arguments).record["valid_perplexity"]


@pytest.mark.parametrize("architecture", tiny.SIZES)
def test_every_layer_gets_a_low_rank_update_and_the_folder_is_the_model_that_trained(base, run, other, architecture):
    tiny.model(architecture).save(base)
    run()
    assert_only_layers_moved_and_by_rank_two(stored(base), run.weights)
    assert run.record["valid_perplexity"] < 0.97 * run.log[0]["valid_perplexity"]
    assert perplexity_of(other, run.folder) == pytest.approx(run.record["valid_perplexity"], rel=1e-4)


def test_a_language_model_is_adapted_too(base, runs, run, other):
    text = {"pair": (), "lang": "de"}
    first = runs("first")(model="rnn-lm", model_options={"embedding": 16, "hidden": 24}, steps=1, **text)
    assert_only_layers_moved_and_by_rank_two(first.weights, run(init=first.folder, **text).weights)
    assert perplexity_of(other, run.folder, **text) == pytest.approx(run.record["valid_perplexity"], rel=1e-4)


class Unusual(nn.Module):
    """Uses matrices in ways that no built-in architecture does."""

    def __init__(self):
        super().__init__()
        self.embedding, self.convolution = Embedding(10, 8), nn.Conv1d(8, 8, 3, padding=1)
        self.attention = nn.MultiheadAttention(8, 2, batch_first=True)
        self.recurrent = nn.LSTM(8, 4, 2, bidirectional=True, batch_first=True)
        self.linear = self.again = nn.Linear(8, 8)
        self.matrix, self.fixed = nn.Parameter(torch.zeros(8, 8)), nn.Parameter(torch.eye(8), requires_grad=False)
        self.norm, self.generator = nn.BatchNorm1d(8), Generator(8, 10, tied=self.embedding)

    def forward(self, tokens):
        x = self.norm(self.convolution(self.embedding(tokens).mT)).mT
        x = self.recurrent(x + self.attention(x, x, x)[0])[0]
        x = self.again(self.linear(x)) + F.linear(x, self.linear.weight, self.linear.bias)
        return self.generator(x @ self.matrix + x @ self.fixed)


def test_however_a_network_uses_its_matrices_merging_and_copying_keep_what_it_computes():
    torch.manual_seed(0)
    network, tokens = Unusual(), torch.randint(10, (3, 5))
    plain = copy.deepcopy(network)
    adapted = Adapters(network, 2, seed=0)
    torch.testing.assert_close(network(tokens), plain(tokens))
    optimizer = torch.optim.Adam([each for each in network.parameters() if each.requires_grad], 0.01)
    for _ in range(3):
        network(tokens).square().sum().backward()
        optimizer.step()
    merged = {name: adapted.merge(tensor) for name, tensor in adapted.unmerged().items()}
    moved = {name for name, tensor in plain.named_parameters() if not torch.equal(tensor, merged[name])}
    assert moved == {name for name, each in plain.named_parameters() if each.ndim > 1} - {"embedding.weight", "fixed"}
    assert "norm.running_mean" in adapted.changing()
    set_weights(plain, merged)
    torch.testing.assert_close(network(tokens), plain(tokens))
    twin = copy.deepcopy(network)
    for each in network.parameters():
        each.detach().zero_()
    torch.testing.assert_close(twin(tokens), plain(tokens))


@pytest.mark.filterwarnings("ignore:.*weight_norm.*deprecated")
def test_a_linear_layer_whose_matrix_a_hook_makes_is_adapted():
    network, x = nn.ModuleDict({"generator": Generator(8, 10)}), torch.randn(3, 8)
    network["layer"] = nn.utils.weight_norm(nn.Linear(8, 8))
    adapted, before = Adapters(network, 2, seed=0), network["layer"](x)
    [update] = adapted.updates.values()
    update.up.detach().normal_()
    after = network["layer"](x)
    assert not torch.allclose(after, before)
    plain = nn.ModuleDict({"generator": Generator(8, 10), "layer": nn.utils.weight_norm(nn.Linear(8, 8))})
    set_weights(plain, {name: adapted.merge(tensor) for name, tensor in adapted.unmerged().items()})
    torch.testing.assert_close(plain["layer"](x), after)


def test_a_step_changes_a_layer_by_the_same_share_whatever_the_size_of_its_weights():
    def share(size):
        torch.manual_seed(0)
        network = tiny.model().network
        matrix = network.encoder[0].feed_forward.sublayer[0].weight
        matrix.detach().mul_(size)
        adapted = Adapters(network, 2, seed=0)
        adapted.updates[matrix].up.detach().add_(0.001)
        return float((adapted.merge(matrix) - matrix).norm() / matrix.norm())

    assert share(1) == pytest.approx(share(50), rel=1e-3)


@pytest.mark.parametrize("more", [{"average": 0.9, "store": "float16"}, {"optimizer": "muon", "precision": "bfloat16"}])
def test_a_stopped_run_holds_a_merged_model_and_no_frozen_weight_and_resumes_to_the_same_bytes(base, run, other, more):
    run.stopped_at(4, valid_every=3, **more)
    assert run.weights.keys() == stored(base).keys() and zoo.load(run.folder).translate(["red dog"], max_length=4)
    assert not stored(run.state.parent)
    shapes = [tensor.shape for tensor in safetensors.torch.load(run.state.read_bytes()).values()]
    assert shapes and all(2 in shape or not shape for shape in shapes)
    assert run(resume=True, valid_every=3, **more).bytes == other(valid_every=3, **more).bytes
    assert run.files == other.files


def test_an_imported_model_resumes_from_its_checkpoint(base, run, other, tmp_path):
    save_t5(tmp_path / "t5")
    run.stopped_at(2, init=tmp_path / "t5")(resume=True, init=tmp_path / "t5")
    assert run.bytes == other(init=tmp_path / "t5").bytes and "original.zip" in run.files


def test_the_updates_that_validated_best_are_the_ones_merged(base, run, other, monkeypatch):
    mean_nll, penalties = Learner.mean_nll, iter([0, 0, 5, 0, 0])
    monkeypatch.setattr(Learner, "mean_nll", lambda *given: mean_nll(*given) + next(penalties))
    assert run(valid_every=3).record["step"] == 3
    assert perplexity_of(other, run.folder) == pytest.approx(run.record["valid_perplexity"], rel=1e-4)


def test_resuming_needs_the_same_frozen_weights_until_the_run_has_finished(base, run):
    run.stopped_at(2)
    for changed in (tiny.model(seed=1), tiny.model(layers=2)):
        changed.save(base)
        with pytest.raises(ZooError, match=r"the weights of `init=.*base.` have changed"):
            run(resume=True)
    with pytest.raises(ZooError, match="it had `lora=2`, and now has `lora=3`"):
        run(resume=True, lora=3)
    tiny.model().save(base)
    finished = run(resume=True).bytes
    shutil.rmtree(base)
    assert run(resume=True).bytes == finished


def test_a_batch_with_large_activations_goes_in_pieces_to_the_same_result(base, run, other, monkeypatch):
    arguments = {"model_options": {"dropout": 0}, "steps": 2, "batch_tokens": 40}
    whole, rows, measure = other(**arguments), [], BatchLoss.forward
    monkeypatch.setattr(adapters, "_PIECE_BYTES", 1)
    monkeypatch.setattr(BatchLoss, "forward", lambda *given: rows.append(len(given[1])) or measure(*given))
    torch.testing.assert_close(run(**arguments).weights, whole.weights, atol=1e-4, rtol=0)
    assert set(rows) == {1}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--model", "transformer", "--lora", 4], "Name it with --init"),
        (["--init", "base", "--lora", 0], "--lora"),
        (["--init", "base", "--lora", 1.5], "--lora"),
        (["--init", "base", "--lora", 33], "has a rank above 32"),
    ],
)
def test_lora_without_a_model_or_with_a_silly_rank_is_refused(base, run, corpus, monkeypatch, flags, message):
    monkeypatch.chdir(base.parent)
    assert message in refusal("train", *flags, "--data", corpus, "--pair", "en-de", "--out", run.folder)
    assert not run.folder.exists()

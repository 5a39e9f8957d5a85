"""The files of a checkpoint: each way to store weights, and each way for a copy to go wrong."""

import os
from functools import partial

import pytest
import safetensors.torch
import torch

from checkpoints import assert_agrees, change_json, refusal, save_t5
from families import save_causal, save_fairseq
from tiny import open_model
from zoo.models import tensors
from zoo.models.folder import weights
from zoo.models.opening import open_lazy
from zoo.weights import MappedShard


@pytest.fixture
def unweighted(marian):
    (marian / "model.safetensors").unlink()
    return marian


@pytest.mark.parametrize("zipped", [True, False], ids=["zip", "before torch 1.6"])
def test_pytorch_model_bin_is_read(unweighted, reference, zipped):
    torch.save(reference[0].state_dict(), unweighted / "pytorch_model.bin", _use_new_zipfile_serialization=zipped)
    assert_agrees(unweighted, *reference)


def test_safetensors_are_preferred(marian, reference):
    (marian / "pytorch_model.bin").write_bytes(b"never opened")
    assert_agrees(marian, *reference)


def test_shards_are_joined(unweighted, reference):
    reference[0].save_pretrained(unweighted, max_shard_size="20KB")
    assert len(list(unweighted.glob("model-*.safetensors"))) > 2
    assert_agrees(unweighted, *reference)


def test_a_shard_cannot_lie_outside_the_folder(marian):
    (marian / "model.safetensors").rename(marian.parent / "outside.safetensors")
    (marian / "model.safetensors.index.json").write_text('{"weight_map": {"all": "../outside.safetensors"}}')
    assert "outside its folder" in refusal(marian)


def test_a_bin_that_holds_an_object_is_refused_and_its_code_never_runs(unweighted, reference, tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    torch.save({**reference[0].state_dict(), "extra": MakesFolder()}, unweighted / "pytorch_model.bin")
    assert "other than tensors" in refusal(unweighted)
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize("name", ["model.safetensors", "source.spm", "target.spm", "vocab.json"])
@pytest.mark.parametrize("damage", ["missing", "empty", "cut", "pointer"])
def test_a_damaged_file_is_named(marian, name, damage):
    content = (marian / name).read_bytes()
    pointer = b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n"
    (marian / name).unlink()
    if damage != "missing":
        (marian / name).write_bytes({"empty": b"", "cut": content[: len(content) // 2], "pointer": pointer}[damage])
    message = refusal(marian)
    assert name in message
    assert ("git lfs pull" in message) == (damage == "pointer")


@pytest.mark.parametrize("share", [0, 0.01, 0.5])
@pytest.mark.parametrize("zipped", [True, False])
def test_a_bin_that_is_cut_short_is_named(unweighted, reference, share, zipped):
    path = unweighted / "pytorch_model.bin"
    torch.save(reference[0].state_dict(), path, _use_new_zipfile_serialization=zipped)
    os.truncate(path, int(path.stat().st_size * share))
    assert "pytorch_model.bin" in refusal(unweighted)


def test_a_model_that_writes_no_text_is_refused_by_its_family(marian):
    change_json(marian / "config.json", model_type="bert", is_encoder_decoder=False, architectures=["BertForMaskedLM"])
    assert "is a 'bert' model: it was saved as a BertForMaskedLM" in refusal(marian)


@pytest.mark.parametrize("family", ["t5", "bart", "qwen2"])
def test_origins_run_backwards_to_the_tensors_that_transformers_saved(tmp_path, family):
    save = {"t5": save_t5, "bart": partial(save_fairseq, family="bart"), "qwen2": partial(save_causal, family="qwen2")}
    save[family](tmp_path)
    model = open_lazy(tmp_path)
    origins, ours = model.lazy_weights.origins, weights(model.read().network)
    theirs = {name: tensor for key, origin in origins.items() for name, tensor in origin.split(ours[key]).items()}
    torch.testing.assert_close(theirs, safetensors.torch.load_file(tmp_path / "model.safetensors"))


def test_weights_come_in_small_blocks_of_their_stored_type_from_the_file_that_was_opened(tmp_path, monkeypatch):
    monkeypatch.setattr("zoo.weights._BLOCK", 64)
    monkeypatch.setattr("zoo.weights._RESIDENT", 100)
    path, stored = tmp_path / "file", torch.randn(21, 8).bfloat16()
    tensors.write(path, {"matrix": stored})
    blocks = MappedShard(path, safetensors.torch.load_file).blocks("matrix")
    found = [next(blocks) for _ in range(3)]
    tensors.write(path, {"matrix": stored + 1})  # As a training run replaces its best model.
    found += blocks
    assert max(block.nbytes for block in found) == 64
    torch.testing.assert_close(torch.cat(found), stored, atol=0, rtol=0)


def test_loading_draws_no_random_weights(marian, tmp_path):
    before = torch.get_rng_state()
    open_model(marian).save(tmp_path / "ours")
    open_model(tmp_path / "ours")
    assert torch.equal(torch.get_rng_state(), before)

"""The files of a checkpoint: each way to store weights, and each way for a copy to go wrong."""

import os

import pytest
import torch

from checkpoints import assert_agrees, change_json, refusal
from zoo.models.opening import open_model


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
    assert "is a 'bert' model, which transformers does not know as one that reads and writes text" in refusal(marian)


def test_loading_draws_no_random_weights(marian, tmp_path):
    before = torch.get_rng_state()
    open_model(marian).save(tmp_path / "ours")
    open_model(tmp_path / "ours")
    assert torch.equal(torch.get_rng_state(), before)

"""Hugging Face ids, through the real client, against a small hub on this machine."""

import json
import os
import shutil
from itertools import cycle
from pathlib import Path

import pytest
import torch
from huggingface_hub import constants

import hosts
import tiny
import zoo
from checkpoints import assert_agrees, change_json, refusal
from commands import succeed
from tiny import open_model


@pytest.fixture(autouse=True)
def hub(tmp_path, monkeypatch, marian):
    """A hub that has owner/marian, an empty cache, and an empty working folder."""
    with hosts.hub(tmp_path) as server:
        server.model = shutil.copytree(marian, server.root / "owner/marian")
        server.refusals = {"/gated/": cycle([401]), "/busy/": cycle([503])}
        (tmp_path / "work").mkdir()
        monkeypatch.chdir(tmp_path / "work")
        yield server


def test_only_the_needed_files_are_downloaded_and_a_second_load_asks_nothing(hub, reference):
    for name in ("pytorch_model.bin", "tf_model.h5", "modeling.py"):
        (hub.model / name).write_bytes(b"unwanted")
    assert_agrees("owner/marian", *reference)
    needed = ["config.json", "model.safetensors", "source.spm", "target.spm", "tokenizer_config.json", "vocab.json"]
    assert sorted(hub.sent) == needed
    hub.asked.clear()
    assert_agrees("owner/marian", *reference)
    assert not hub.asked


def test_a_repository_with_only_a_bin_and_no_optional_file_works_offline_afterwards(hub, reference, monkeypatch):
    (hub.model / "model.safetensors").unlink()
    (hub.model / "tokenizer_config.json").unlink()
    torch.save(reference[0].state_dict(), hub.model / "pytorch_model.bin")
    zoo.load("owner/marian")
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert_agrees("owner/marian", *reference)


def test_a_model_folder_of_ours_is_read_from_the_hub_but_never_its_bin(hub):
    for name in ("ours", "pickled"):
        tiny.model().save(hub.root / "owner" / name)
    expected = zoo.load(hub.root / "owner/ours").translate(["red dog"])
    assert zoo.load("owner/ours").translate(["red dog"]) == expected
    (hub.root / "owner/pickled/model.safetensors").rename(hub.root / "owner/pickled/pytorch_model.bin")
    assert "model.safetensors" in refusal("owner/pickled")


def test_an_unsupported_family_is_refused_before_its_weights_are_downloaded(hub):
    change_json(hub.model / "config.json", model_type="bert")
    assert "'bert'" in refusal("owner/marian")
    assert hub.sent == ["config.json"]


@pytest.mark.parametrize(
    ("name", "words"), [("owner/none", "no such model"), ("owner/gated", "Accept its terms"), ("owner/busy", "503")]
)
def test_the_hubs_refusal_is_explained(name, words):
    assert words in refusal(name)


def test_offline_with_an_empty_cache_says_how_to_go_on(monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert "HF_HUB_OFFLINE forbids a download. Unset it" in refusal("owner/marian")


def test_no_network_and_no_cache_says_how_to_go_on_without_retrying(hub, caplog):
    hub.shutdown()
    hub.server_close()
    assert "cannot be reached. Connect" in refusal("owner/marian")
    assert "Retry" not in caplog.text


def test_a_download_that_was_broken_off_names_the_missing_file_and_is_finished_later(hub, monkeypatch):
    weights = (hub.model / "model.safetensors").rename("held back")
    refusal("owner/marian")
    weights.rename(hub.model / "model.safetensors")
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert "The cache lacks model.safetensors" in refusal("owner/marian")
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    assert zoo.load("owner/marian").pairs == [("en", "de")]


def test_weights_that_were_damaged_on_the_way_are_not_kept(hub, reference):
    hub.damages["model.safetensors"] = lambda content: content[::-1]
    assert "damaged on the way" in refusal("owner/marian")
    hub.damages.clear()
    assert_agrees("owner/marian", *reference)


@pytest.mark.filterwarnings("ignore:.*symlinks")
def test_without_symbolic_links_the_weights_are_stored_once(hub, tmp_path, monkeypatch):
    def refuse(*arguments):
        raise OSError("A required privilege is not held by the client")

    monkeypatch.setattr(os, "symlink", refuse)
    zoo.load("owner/marian")
    weights = (hub.model / "model.safetensors").read_bytes()
    assert [path.read_bytes() for path in (tmp_path / "cache").rglob("*") if path.is_file()].count(weights) == 1


def test_a_download_shows_its_progress(hub, monkeypatch):
    monkeypatch.setattr("zoo.progress.QUIET_SECONDS", 0)
    megabytes = f"{(hub.model / 'model.safetensors').stat().st_size / 1e6:.1f}"
    said = succeed("run", "--model", "owner/marian", "dog").stderr
    assert f"model.safetensors of owner/marian: {megabytes} of {megabytes} MB" in said


@pytest.mark.parametrize("name", ["marian", "ours"])
def test_info_gives_family_size_languages_and_licence_without_the_weights(hub, name):
    model = tiny.model() if name == "ours" else open_model(hub.model)
    model.save(hub.root / "owner/ours")
    (hub.root / "owner" / name / "README.md").write_text("---\nlicense: cc-by-nc-4.0\n---\n# A model\n")
    found = json.loads(succeed("info", f"owner/{name}", "--json").stdout)
    assert found["family"] == ("transformer" if name == "ours" else "marian")
    assert found["parameters"] == sum(each.numel() for each in model.network.parameters())
    assert (found["languages"], found["licence"]) == ({"source": ["en"], "target": ["de"]}, "cc-by-nc-4.0")
    assert "non-commercial" in succeed("info", f"owner/{name}").stdout
    assert "model.safetensors" not in hub.sent


@pytest.mark.parametrize(("room", "words"), [(6e9, '`precision="int8"` it needs 4.3 GB'), (1e9, "a smaller model")])
def test_a_model_that_cannot_fit_is_refused_before_its_weights_are_downloaded(hub, monkeypatch, room, words):
    sizes = {"d_model": 1024, "encoder_ffn_dim": 1 << 16, "decoder_ffn_dim": 1 << 16}
    change_json(hub.model / "config.json", **sizes, encoder_layers=14, decoder_layers=14)
    monkeypatch.setattr("zoo.models.memory.available", lambda device: room)
    message = refusal("owner/marian")
    assert "In float32 the model needs 17.3 GB" in message and words in message
    assert "model.safetensors" not in hub.sent


def test_a_cache_that_cannot_be_written_is_not_blamed_on_the_network(tmp_path):
    (tmp_path / "cache").write_text("a file is in the way")
    assert "HF_HOME" in refusal("owner/marian")


@pytest.mark.parametrize("name", ["runs/modle", "./runs/modle", "runs/modle/", Path("runs/modle")], ids=repr)
def test_a_slip_in_a_path_gets_a_suggestion_and_is_not_sent_to_the_hub(hub, name):
    tiny.model().save(Path("runs/model"))
    assert "Did you mean 'model'?" in refusal(name)
    assert not hub.asked


@pytest.mark.parametrize(
    "name", ["t5-small", "a/b/c", "./none", "../none", "~nobody-at-all/x", "내 모델/최신", "", "x" * 999]
)
def test_what_cannot_be_an_id_is_not_sent_to_the_hub(hub, name):
    assert "folder" in refusal(name)
    assert not hub.asked


def test_a_pasted_address_reaches_the_hub_even_beside_a_folder_of_the_owners_name(hub):
    Path("owner").mkdir()
    assert "https://huggingface.co/owner/marian" in refusal("owner/marian")
    assert zoo.load("https://huggingface.co/owner/marian").pairs == [("en", "de")]

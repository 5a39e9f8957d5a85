import json
import shutil

import pytest
import safetensors.torch
import torch

import tiny
from commands import refusal
from zoo.models import tensors
from zoo.models.folder import Model
from zoo.text.tokenizers.tokenizer import Tokenizer

FILES = ["config.json", "model.safetensors", "tokenizer.model"]


@pytest.fixture
def folder(untrained, tmp_path):
    return shutil.copytree(untrained, tmp_path / "model")


def change_config(folder, change):
    config = json.loads((folder / "config.json").read_text())
    change(config)
    (folder / "config.json").write_text(json.dumps(config))


def test_a_folder_holds_three_files_and_gives_back_its_weights_with_their_ties(folder):
    assert sorted(path.name for path in folder.iterdir()) == FILES
    network = Model.load(folder).network
    torch.testing.assert_close(network.state_dict(), tiny.model().network.state_dict(), rtol=0, atol=0)
    assert network.generator.projection.weight is network.source_embedding.weight


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("damage", ["missing", "empty", "cut"])
def test_a_damaged_file_is_named(folder, name, damage):
    content = (folder / name).read_bytes()
    (folder / name).unlink()
    if damage != "missing":
        (folder / name).write_bytes(content[: len(content) // 2 if damage == "cut" else 0])
    assert name in refusal("run", "--model", folder, "dog")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda config: config.update(format=99), "Upgrade"),
        (lambda config: config["tokenizer"].update(novel=1), "tokenizer field 'novel', so a newer version"),
        (lambda config: config["architecture"]["options"].update(novel=1), "option 'novel', so a newer version"),
        (lambda config: config["architecture"]["options"].update(norm="deep"), "'deep', so a newer version"),
        (lambda config: config["architecture"].update(name="novel"), "architecture 'novel', so a newer version"),
        (lambda config: config.pop("pairs"), "lacks 'pairs'"),
        (lambda config: config.update(tokenizer=[]), "damaged"),
        (lambda config: config["architecture"]["options"].update(width=64), "does not fit"),
        (lambda config: config["tokenizer"].update(source_file="../tokenizer.model"), "outside the folder"),
        (lambda config: config["tokenizer"].update(end=100_000), "damaged"),
        (lambda config: config["tokenizer"].update(size="many"), "damaged"),
    ],
)
def test_a_configuration_that_does_not_fit_is_refused(folder, change, words):
    change_config(folder, change)
    assert words in refusal("run", "--model", folder, "dog")


def test_weights_whose_second_half_is_zeros_are_refused(folder):
    content = (folder / "model.safetensors").read_bytes()
    (folder / "model.safetensors").write_bytes(content[: len(content) // 2].ljust(len(content), b"\0"))
    assert "in model.safetensors: its contents do not match its checksum" in refusal("run", "--model", folder, "dog")


def test_tensors_of_any_type_are_written_as_the_library_reads_them(tmp_path):
    types = [torch.bool, torch.uint8, torch.int16, torch.int32, torch.int64, torch.bfloat16, torch.float64]
    arrays = {str(dtype): torch.arange(6).view(2, 3).T.to(dtype) for dtype in types}
    arrays |= {"none": torch.zeros(0, 2), "scalar": torch.tensor(0.5)}
    tensors.write(tmp_path / "file", arrays)
    tensors.verify(tmp_path / "file")
    torch.testing.assert_close(safetensors.torch.load_file(tmp_path / "file"), arrays, atol=0, rtol=0)


def test_another_models_tokenizer_is_noticed(folder):
    Tokenizer.learn(["something else entirely"] * 5, 400).save(folder)
    assert "not the one" in refusal("run", "--model", folder, "dog")

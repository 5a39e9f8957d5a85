"""Reading the files of a model that transformers saved, without running any code from them."""

import json
import pickle
import zipfile
from pathlib import Path
from typing import Any, Protocol

import safetensors.torch
import torch
from torch import Tensor

from zoo.errors import ZooError, named
from zoo.weights import MappedShard, Shard

_WEIGHTS = ("model.safetensors", "model.safetensors.index.json", "pytorch_model.bin", "pytorch_model.bin.index.json")
_POINTER = b"version https://git-lfs"


class Files(Protocol):
    """Where a model's files are: a folder, or a repository on the Hub."""

    def at_hand(self, file: str) -> Path | None:
        """The file's path, if it needs no download."""

    def lacks(self, file: str) -> bool:
        """Whether it is known, without the network, that there is no such file."""

    def find(self, *files: str) -> Path | None:
        """The first of these files that is at hand, or else the first that can be downloaded."""


class Checkpoint:
    """A model as transformers saves it, in a folder or on the Hub, where a file is downloaded only when it is read."""

    def __init__(self, name: str, config: dict[str, Any], files: Files) -> None:
        self.name = name
        """What the user called it, for messages."""
        self.config = config
        """Its `config.json`. A folder that an importer `claims` has none, and here are the names of its `files`."""
        self._files, self._offline = files, False

    def has(self, file: str) -> bool:
        """Whether the model has this file. Once its weights are downloaded, no network is needed to say so."""
        if self._files.lacks(_plain(file)):
            return False
        try:
            return (self._files.at_hand if self._offline else self._files.find)(file) is not None
        except ZooError:
            self._offline = any(map(self._files.at_hand, _WEIGHTS))
            if not self._offline:
                raise
            return False

    def read(self, file: str) -> bytes:
        return self.path(file).read_bytes()

    def json(self, file: str) -> Any:
        try:
            return json.loads(self.read(file))
        except ValueError as error:
            raise ValueError(f"{file} is not JSON ({error})") from error

    def tensors(self) -> dict[str, Tensor]:
        """Every tensor in its stored type, mapped from its file and not yet read. Safetensors are preferred."""
        return {name: tensor for shard in self._shards() for name, tensor in shard.tensors.items()}

    def _shards(self) -> list[Shard]:
        """The files of weights, mapped and not yet read. Only a pickle from before PyTorch 1.6 is read whole."""
        if "quantization_config" in self.config:
            raise ZooError(f"{self.name} is quantized. Name the original model, with {named('precision', 'int8')}.")
        paths = [self.path(*_WEIGHTS)]
        if paths[0].suffix == ".json":
            paths = [self.path(shard) for shard in sorted(set(self.json(paths[0].name)["weight_map"].values()))]
        return [
            MappedShard(path, self._tensors)
            if path.suffix == ".safetensors" or zipfile.is_zipfile(path)
            else Shard(self._tensors(path))
            for path in paths
        ]

    def path(self, *files: str) -> Path:
        """Where the first of these files is that the model has, for one that is too large to `read` at once."""
        if (path := self._files.find(*map(_plain, files))) is None:
            wanted = " or ".join(file for file in files if not file.endswith(".index.json"))
            raise ZooError(f"{self.name} has no {wanted}. Save both the model and its tokenizer with save_pretrained.")
        with path.open("rb") as opened:
            if opened.read(len(_POINTER)) == _POINTER:
                raise ZooError(f"{path} is only a Git LFS pointer. Run `git lfs pull` in its folder.")
        return path

    def _tensors(self, path: Path) -> dict[str, Tensor]:
        try:
            if path.suffix == ".safetensors":
                return safetensors.torch.load_file(path)
            stored = torch.load(path, map_location="cpu", weights_only=True, mmap=zipfile.is_zipfile(path))
        except pickle.UnpicklingError:
            stored = None
        except (safetensors.SafetensorError, RuntimeError, EOFError, OSError) as error:
            raise ZooError(f"{path} is damaged or cut short. Delete it, and download or copy it again.") from error
        if not isinstance(stored, dict) or not all(isinstance(tensor, Tensor) for tensor in stored.values()):
            raise ZooError(
                f"{path} holds something other than tensors, and reading that could run code. "
                "Use a copy of the model that has model.safetensors."
            )
        return stored


def _plain(file: str) -> str:
    if Path(file).name != file:
        raise ValueError(f"it names a file outside its folder, {file}")
    return file

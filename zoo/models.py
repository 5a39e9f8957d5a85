"""From what a user calls a model to the model: a pretrained model's name, a folder, or a Hugging Face id."""

import os
from pathlib import Path

from zoo import registry
from zoo.errors import ZooError, suggest
from zoo.folder import Model


def open_model(name: str | os.PathLike[str]) -> Model:
    """The model on the CPU, in float32."""
    return Model.load(locate(name))


def locate(name: str | os.PathLike[str]) -> Path:
    path = Path(name).expanduser()
    if isinstance(name, str) and registry.matching("pretrained", name):
        if path.is_dir():
            full_name = registry.matching("pretrained", name)[0].full_name
            raise ZooError(f"'{name}' is both a pretrained model and a folder here. Say ./{name} or {full_name}.")
        plugin = registry.find("pretrained", name)
        return Path(plugin.load()(plugin.name))
    if path.is_dir():
        return path
    if path.exists():
        raise ZooError(f"{name} is a file. Name the model's folder.")
    if isinstance(name, str) and registry.matching("architecture", name):
        raise ZooError(f"The architecture '{name}' has no pretrained model. Make one with `zoo train --model {name}`.")
    known = map(registry.shortest_name, registry.of_kind("pretrained"))
    raise ZooError(f"There is no model or folder '{name}'. {suggest(str(name), known)}")

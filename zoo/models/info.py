"""What can be said of a model without its weights."""

import os
from contextlib import suppress
from dataclasses import dataclass

from huggingface_hub import metadata_load
from yaml import YAMLError

from zoo.errors import ZooError
from zoo.models import catalogs, folder, memory
from zoo.models.opening import locate, open_lazy


@dataclass(frozen=True)
class Info:
    family: str
    """The `model_type` of a Hugging Face model, or else the architecture."""
    architecture: str
    """What runs it."""
    parameters: int
    memory: dict[str, int]
    """The bytes that its weights take on a CPU, in each precision."""
    languages: dict[str, list[str]]
    """Its `source` and `target` languages, by its own tags. A list is empty where the model does not say."""
    prompted: bool
    """Whether it is asked in words, which can name any language."""
    licence: str | None
    """As its card gives it."""
    fine_tuned_from: str | None


def describe(name: str | os.PathLike[str]) -> Info:
    """A model's family, size, languages and licence. Of a Hugging Face model, only the small files are downloaded."""
    model, (path, files) = open_lazy(name), locate(name)
    licence = next((offer.licence for offer in catalogs.gather(online=False)[0] if offer.name == name), None)
    with suppress(ZooError, ValueError, OSError, YAMLError):  # A model needs no card, and the cache may lack it.
        card = metadata_load(readme) if (readme := files.find("README.md")) else None
        if stated := card and (card.get("license_name") or card.get("license")):
            licence = " or ".join(map(str, stated)) if isinstance(stated, list) else str(stated)
    if model.lazy_weights:
        needed = {precision: memory.needed(model.network, precision) for precision in ("float32", "bfloat16", "int8")}
    else:  # Counts keep their own types.
        needed = {"float32": sum(tensor.nbytes for tensor in folder.weights(model.network).values())}
    return Info(
        family=folder.read_config(path).get("model_type", model.architecture.name),
        architecture=model.architecture.name,
        parameters=sum(tensor.numel() for tensor in folder.weights(model.network).values()),
        memory=needed,
        languages={
            "source": sorted(model.sources),
            "target": [model.language] if model.language else sorted(model.targets),
        },
        prompted=model.tokenizer.config.prompted,
        licence=licence,
        fine_tuned_from=model.training.get("arguments", {}).get("init"),
    )

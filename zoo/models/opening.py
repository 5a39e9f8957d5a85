"""From what a user calls a model to the model: a pretrained model, a folder, CATALOG:KEY or a Hugging Face id."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from zoo import registry
from zoo.catalog import is_stored_name
from zoo.checkpoint import Checkpoint, Files
from zoo.errors import ZooError, named, suggest
from zoo.models import catalogs, folder
from zoo.models.folder import CONFIG, Model
from zoo.text.tokenizers import prompts
from zoo.text.tokenizers.tokenizer import Tokenizer
from zoo.text.tokenizers.words import Words
from zoo.weights import LazyWeights, Shard, unchanged


def open_lazy(name: str | os.PathLike[str]) -> Model:
    """The model with its weights not yet read. Those of a Hugging Face model are not even downloaded yet."""
    path, files = locate(name)
    if "model_type" in (config := folder.read_config(path)):
        return _import(Checkpoint(os.fspath(name), config, files))
    return Model.open(path, files.find)  # A model folder of ours may be on the Hub too.


def locate(name: str | os.PathLike[str]) -> tuple[Path, Files]:
    """The folder that holds a model's `config.json`, and where its other files are to be had."""
    try:
        if not (local := _local(name)) and isinstance(name, str) and (catalog := catalogs.catalog_of(name)):
            local = _local(name := catalogs.obtain(name, catalog, lambda new: open_lazy(new).read()))
        path, files = (local, _Folder(local)) if local else _on_hub(name)
        folder.read_config(path)
    except OSError as error:
        raise ZooError(f"Cannot look into the folder {name}: {error.strerror}. Check the path.") from error
    return path, files


def download_weights(name: str) -> None:
    """Fetch all that a model needs to open with no network, without reading its weights."""
    open_lazy(name)
    path, files = locate(name)
    if "model_type" in (config := folder.read_config(path)):
        Checkpoint(name, config, files).tensors()
    elif not files.find(folder.WEIGHTS):
        raise ZooError(f"{name} has no {folder.WEIGHTS}. Name another model.")


def borrow(name: str | os.PathLike[str], *, words: bool = False) -> Tokenizer:
    """A model's vocabulary without its languages. `words` allows one of whole words."""
    tokenizer = open_lazy(name).tokenizer
    mend = f"Change {named('vocab')}."
    if isinstance(tokenizer, Words) and not words:
        raise ZooError(f"{name} has a vocabulary of whole words, which only a counting model can use. {mend}")
    if tokenizer.config.unknown == tokenizer.config.end:
        raise ZooError(f"{name} has one token to start, end and pad with, and a model here needs more. {mend}")
    return type(tokenizer)(tokenizer.config.bare(), tokenizer.files)


def prompted(model: Model, prompt: str, name: object) -> Model:
    """The model, to be asked for translations with this prompt. One that was made to translate takes none."""
    config = model.tokenizer.config
    if not (config.prompted or config.prefixes) and (model.pairs or model.language or config.tags):
        raise ZooError(f"{name} is not a model that follows a prompt, so leave out {named('prompt')}.")
    tokenizer = Tokenizer(replace(config, prompt=prompts.checked(prompt), prefixes={}), model.tokenizer.files)
    return replace(model, tokenizer=tokenizer, pairs=model.pairs if config.prompted else [])


@dataclass(frozen=True)
class _Folder:
    path: Path

    def at_hand(self, file: str) -> Path | None:
        return self.path / file if (self.path / file).is_file() else None

    def lacks(self, file: str) -> bool:
        return self.at_hand(file) is None

    def find(self, *files: str) -> Path | None:
        return next(filter(None, map(self.at_hand, files)), None)


def _local(name: str | os.PathLike[str]) -> Path | None:
    path = Path(os.path.expanduser(name))  # noqa: PTH111 - Path's raises where ~word is nobody's home.
    if isinstance(name, str) and registry.matching("pretrained", name):
        if path.is_dir():
            full_name = registry.matching("pretrained", name)[0].full_name
            raise ZooError(f"'{name}' is both a pretrained model and a folder here. Say ./{name} or {full_name}.")
        plugin = registry.find("pretrained", name)
        return Path(plugin.load()(plugin.name))
    if path.is_file():
        raise ZooError(f"{name} is a file. Name the model's folder.")
    return path if path.is_dir() else None


def _on_hub(name: str | os.PathLike[str]) -> tuple[Path, Files]:
    """The model's folder in the cache, and the repository that fills it."""
    from zoo.models import hub  # The client is slow to import, and a local model does not need it.

    wanted = name.removeprefix(hub.ADDRESS).rstrip("/") if isinstance(name, str) else ""
    if not hub.is_id(wanted):
        raise ZooError(_unknown(name))
    repository = hub.Repository(wanted)
    if Path(name).parent.is_dir() and not repository.at_hand(CONFIG):  # runs/modle is a slip, not a model of `runs`.
        raise ZooError(f"{_unknown(name)} For a Hugging Face model of that name, say {hub.ADDRESS}{wanted}.")
    if (config := repository.find(CONFIG)) is None:
        raise ZooError(f"There is no folder {name}, and Hugging Face has no {CONFIG} for it. Check the name.")
    return config.parent, repository


def _unknown(name: str | os.PathLike[str]) -> str:
    if name == "auto":
        return "'auto' chooses a model only to translate. Name one here: `zoo list --from ko --to en` shows some."
    if isinstance(name, str) and registry.matching("architecture", name):
        return (
            f"The architecture '{name}' has no pretrained model. "
            f"Name a Hugging Face model as owner/name, or make one with `zoo train --model {name}`."
        )
    if isinstance(name, str) and registry.matching("language-model", name):
        return f"The language model '{name}' has no pretrained model. Make one with `zoo train --model {name} --lang`."
    if isinstance(name, str) and (is_stored_name(name) or registry.matching("catalog", name)):
        return f"There is no model or folder '{name}'. `zoo list --from ko --to en` shows the names for a pair."
    if Path(name).name == name:
        known = map(registry.shortest_name, registry.of_kind("pretrained"))
        return f"There is no model or folder '{name}'. {suggest(str(name), known)} A Hugging Face id is owner/name."
    path = Path(os.path.expanduser(name))  # noqa: PTH111
    beside = [config.parent.name for config in path.parent.glob(f"*/{CONFIG}")]
    return f"There is no folder {name}. {suggest(path.name, beside) if beside else 'Check the path.'}"


def _import(checkpoint: Checkpoint) -> Model:
    family = str(checkpoint.config["model_type"])
    importer = registry.find("importer", family if registry.matching("importer", family) else "other")
    with _explained(checkpoint):
        imported = importer.load()(checkpoint)
        if isinstance(imported.architecture, str):
            plugin = registry.find("architecture", imported.architecture)
        else:
            plugin = registry.Plugin("architecture", importer.distribution, imported.architecture)
        model = Model.unfilled(
            plugin,
            plugin.options(imported.options),
            Tokenizer(imported.tokenizer, imported.files),
            pairs=list(imported.pairs),
            max_length=imported.max_length,
            length_ratio=imported.length_ratio,
            quantized=imported.quantized,
            training={"imported_from": checkpoint.name},
        )
    origins = imported.origins or unchanged(imported.weights if model.is_ours else folder.weights(model.network))
    shards = checkpoint._shards if imported.origins else lambda: [Shard(imported.weights)]
    return model.with_lazy_weights(LazyWeights(origins, shards, partial(_explained, checkpoint)))


@contextmanager
def _explained(checkpoint: Checkpoint) -> Iterator[None]:
    try:
        yield
    except folder.FAULTS as error:
        raise ZooError(
            f"{checkpoint.name} cannot be read as a '{checkpoint.config['model_type']}' translation model: "
            f"{folder.cause(error)}. Check that it is one, and download or copy it again."
        ) from error

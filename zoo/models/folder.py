"""A model on disk: `config.json`, `model.safetensors` and the tokenizer's files. Nothing in it is code or names any."""

import fnmatch
import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar, get_args, get_origin, get_type_hints

import safetensors.torch
import torch
from torch import Tensor, nn

from zoo import registry
from zoo.errors import ZooError
from zoo.files import replacing
from zoo.language_model import CountingModel, Vocabulary
from zoo.models import familiarity, own_pieces, tensors
from zoo.models.familiarity import Familiarities
from zoo.models.own_pieces import OwnPieces
from zoo.text.tokenizers.tokenizer import Tokenizer, TokenizerConfig
from zoo.text.tokenizers.words import SPECIAL, Words
from zoo.weights import EmptyInit, LazyWeights, MappedShard, misfit, unchanged

FORMAT = 1
CONFIG, WEIGHTS, ORIGINAL = "config.json", "model.safetensors", "original.zip"
FAULTS = (OSError, ValueError, LookupError, TypeError, AttributeError, RuntimeError, safetensors.SafetensorError)
"""What reading a damaged model can raise."""

Network = TypeVar("Network", bound=nn.Module)


@dataclass(kw_only=True)
class Model(Generic[Network]):
    """An `Architecture` or a `LanguageModel`, and all that is needed to run it on text."""

    architecture: registry.Plugin
    """The plugin that made the network, of either kind."""
    options: Any
    network: Network
    tokenizer: Tokenizer
    pairs: list[tuple[str, str]] = field(default_factory=list)
    """The source and target languages that it was trained on. An imported model may not say."""
    language: str | None = None
    """A language model has this in place of pairs."""
    max_length: int = 0
    """The most tokens of a source. A longer sentence is translated in parts."""
    length_ratio: float = 2.0
    """A translation of n tokens may have up to `length_ratio` × n + 10."""
    own_pieces: OwnPieces = field(default_factory=dict)
    """With several target languages, the pieces that each was trained on."""
    familiarity: Familiarities = field(default_factory=dict)
    """For the warning `unfamiliar`, the words that it was trained on. An import has none."""
    quantized: bool = False
    """Whether it was imported from weights in int8. It then runs in int8 by default, where that is faster."""
    training: dict[str, Any] = field(default_factory=dict)
    """How it was made. This is a record for people, and changes nothing."""
    original: bytes = b""
    """Of a fine-tuned import, the archive that `zoo.models.original` describes. Only an export needs it."""
    lazy_weights: LazyWeights | None = None
    """The network's weights, while they are still in their files."""

    @classmethod
    def create(cls, architecture: registry.Plugin, options: Any, tokenizer: Tokenizer, **rest: Any) -> "Model":
        """A model with fresh weights."""
        network = architecture.load()(options, tokenizer.config.size)
        if network.max_length:  # Forced tokens take up positions.
            network.max_length -= len(tokenizer.config.forced) + (tokenizer.config.tag_place == "after-start")
        return cls(architecture=architecture, options=options, network=network, tokenizer=tokenizer, **rest)

    @classmethod
    def unfilled(cls, architecture: registry.Plugin, options: Any, tokenizer: Tokenizer, **rest: Any) -> "Model":
        """A model whose weights are yet to be read. Until then its large weights take no memory."""
        architecture.load()  # Whatever its module does on import is left alone.
        with EmptyInit():
            return cls.create(architecture, options, tokenizer, **rest)

    @classmethod
    def counted(
        cls, plugin: registry.Plugin, options: Any, tokenizer: Tokenizer, arrays: Mapping[str, Tensor], **rest: Any
    ) -> "Model":
        """A `CountingModel` with these arrays."""
        network = plugin.load()(options, vocabulary_of(tokenizer), arrays)
        return cls(architecture=plugin, options=options, network=network, tokenizer=tokenizer, **rest)

    @property
    def sources(self) -> set[str]:
        """The languages that it translates from, by its own tags. It is empty if the model does not say."""
        return {*self.tokenizer.config.source_tags} or {source for source, _ in self.pairs}

    @property
    def targets(self) -> set[str]:
        """The languages that it translates into, by its own tags. It is empty if the model does not say."""
        return {*self.tokenizer.config.tags, *self.tokenizer.config.prefixes} or {target for _, target in self.pairs}

    @property
    def is_ours(self) -> bool:
        """False for an import that another library runs. No folder could name its architecture, so none is saved."""
        return self.architecture in registry.plugins()

    def with_lazy_weights(self, lazy_weights: LazyWeights) -> "Model":
        """This model, which is to get these weights. They must have its tensors' names."""
        with lazy_weights.explained():
            if odd := weights(self.network).keys() ^ lazy_weights.origins.keys():
                raise misfit(min(odd))
        self.lazy_weights = lazy_weights
        return self

    def read(self) -> "Model":
        """This model, with its weights read if they were not yet."""
        if self.lazy_weights:
            for name, tensor in weights(self.network).items():
                self.lazy_weights.fill(name, tensor)
            self.lazy_weights = None
        return self

    def save(
        self,
        folder: Path,
        dtype: torch.dtype = torch.float32,
        stored: Mapping[str, Tensor] | None = None,
        edit: Callable[[Tensor], Tensor] = Tensor.detach,
    ) -> None:
        """Write the model's folder: each file atomically, and the configuration last.

        `stored` takes the place of the network's weights, and each goes through `edit` as it is written.
        """
        plugin = self.architecture
        entry = {"name": plugin.name, "distribution": plugin.distribution, "options": asdict(self.options)}
        unit = "words" if isinstance(self.tokenizer, Words) else "pieces"
        config: dict[str, Any] = {"format": FORMAT}
        if self.language:
            config |= {"language_model": entry, "language": self.language, "unit": unit, "max_length": self.max_length}
        else:
            config |= {"architecture": entry, "pairs": self.pairs}
            config |= {"max_length": self.max_length, "length_ratio": self.length_ratio}
        config["tokenizer"] = {**asdict(self.tokenizer.config), "fingerprint": self.tokenizer.fingerprint}
        if self.own_pieces:
            config["own_pieces"] = own_pieces.to_text(self.own_pieces)
        config["training"] = self.training
        if self.familiarity:
            config["familiarity"] = familiarity.to_json(self.familiarity)
        folder.mkdir(parents=True, exist_ok=True)
        self.tokenizer.save(folder)
        if self.original:
            with replacing(folder / ORIGINAL) as file:
                file.write(self.original)
        if isinstance(self.network, CountingModel):
            tensors.write(folder / WEIGHTS, self.network.state_dict())
        else:
            stored = weights(self.read().network) if stored is None else stored
            tensors.write(folder / WEIGHTS, stored, dtype=dtype, edit=edit)
        with replacing(folder / CONFIG) as file:
            file.write(json.dumps(config, indent=2, ensure_ascii=False).encode() + b"\n")

    @classmethod
    def load(cls, folder: Path) -> "Model":
        """The model on the CPU, in float32."""
        return cls.open(folder).read()

    @classmethod
    def open(cls, folder: Path, fetch: Callable[[str], object] = str) -> "Model":
        """The model with its weights not yet read. `fetch` is to bring a file into the folder when it is needed."""
        config = read_config(folder)
        for file in tokenizer_config(folder).files:
            fetch(file)
        tokenizer = read_tokenizer(folder)
        with _reading(folder, CONFIG):
            rest = {"max_length": int(config["max_length"]), "training": config.get("training", {})}
            if "language_model" in config:
                kind, entry = "language-model", config["language_model"]
                rest["language"] = str(config["language"])
            else:
                kind, entry = "architecture", config["architecture"]
                rest["pairs"] = [(str(source), str(target)) for source, target in config["pairs"]]
                rest["length_ratio"] = float(config["length_ratio"])
                rest["own_pieces"] = own_pieces.from_text(config.get("own_pieces", {}), tokenizer.config.size)
                rest["familiarity"] = familiarity.from_json(config.get("familiarity", {}))
                rest["original"] = (folder / ORIGINAL).read_bytes() if (folder / ORIGINAL).exists() else b""
            plugin = _plugin(folder, kind, entry["name"], entry["distribution"])
            require_known(folder, entry["options"], plugin.spec.options, f"{kind} option", plugin.distribution)
            options = plugin.options(entry["options"])

        def shard() -> MappedShard:
            fetch(WEIGHTS)
            mapped = MappedShard(folder / WEIGHTS, safetensors.torch.load_file)
            tensors.verify(folder / WEIGHTS)
            return mapped

        if counts(plugin):
            with _reading(folder, WEIGHTS):
                return cls.counted(plugin, options, tokenizer, shard().tensors, **rest)
        model = cls.unfilled(plugin, options, tokenizer, **rest)
        origins = unchanged(weights(model.network))
        return model.with_lazy_weights(
            LazyWeights(origins, lambda: [shard()], partial(_reading, folder, WEIGHTS), exact=True)
        )


def counts(plugin: registry.Plugin) -> bool:
    """Whether a plugin's models are built by counting, not by gradients."""
    return plugin.kind == "language-model" and issubclass(plugin.load(), CountingModel)


def vocabulary_of(tokenizer: Tokenizer) -> Vocabulary:
    """The tokens as a counting model sees them. An id that has no spelling of its own is given one."""
    config = tokenizer.config
    special = dict(zip((config.unknown, config.start, config.end), SPECIAL, strict=True))
    seen, tokens = set(SPECIAL), []
    for number, piece in enumerate(tokenizer.pieces):
        usable = piece not in seen and len(piece.encode().split()) == 1
        tokens.append(special.get(number) or (piece if usable else f"<id{number}>"))
        seen.add(piece)
    return Vocabulary(tokens, config.start, config.end, config.unknown)


def weights(network: nn.Module) -> dict[str, Tensor]:
    """The network's state, with a tied tensor only under its first name."""
    first: dict[int, tuple[str, Tensor]] = {}
    for name, tensor in network.state_dict(keep_vars=True).items():
        first.setdefault(id(tensor), (name, tensor))
    return dict(first.values())


def read_config(folder: Path) -> dict[str, Any]:
    """The folder's `config.json`. Where an importer claims a folder that has none, its name and the files' names."""
    if not (folder / CONFIG).exists():
        files = sorted(path.name for path in folder.glob("*") if path.is_file())
        for importer in registry.of_kind("importer"):
            if any(fnmatch.filter(files, pattern) for pattern in importer.spec.claims):
                return {"model_type": registry.shortest_name(importer), "files": files}
        raise ZooError(f"{folder} is not a model folder: it has no {CONFIG}. Name one that `zoo train` wrote.")
    with _reading(folder, CONFIG):
        config = dict(json.loads((folder / CONFIG).read_bytes()))
        if "model_type" not in config and config["format"] > FORMAT:
            raise ZooError(
                f"{folder} has format {config['format']}, and this nmt-zoo reads up to {FORMAT}. Upgrade it."
            )
    return config


def tokenizer_config(folder: Path) -> TokenizerConfig:
    with _reading(folder, CONFIG):
        section = {key: value for key, value in read_config(folder)["tokenizer"].items() if key != "fingerprint"}
        require_known(folder, section, TokenizerConfig, "tokenizer field")
        config = TokenizerConfig(**section)
        if any(Path(name).name != name for name in config.files):
            raise ValueError("it names a file outside the folder")
    return config


def read_tokenizer(folder: Path) -> Tokenizer:
    config = tokenizer_config(folder)
    with _reading(folder, CONFIG):
        fingerprint = read_config(folder)["tokenizer"]["fingerprint"]
        if (unit := read_config(folder).get("unit", "pieces")) not in ("pieces", "words"):
            raise newer(folder, f"the unit '{unit}'")
    with _reading(folder, " or ".join(config.files)):
        tokenizer = (Words if unit == "words" else Tokenizer).load(folder, config)
        if tokenizer.fingerprint != fingerprint:
            raise ValueError("it is not the one that the model was trained with")
    return tokenizer


def require_known(
    folder: Path, given: Mapping[str, Any], known: type, what: str, distribution: str = registry.OWN_DISTRIBUTION
) -> None:
    """Refuse a saved field that the dataclass `known` lacks, or a choice that it does not offer."""
    hints = get_type_hints(known)
    for key, value in given.items():
        if (hint := hints.get(key.replace("-", "_"))) is None:
            raise newer(folder, f"the {what} '{key}'", distribution)
        if get_origin(hint) is Literal and value not in get_args(hint):
            raise newer(folder, f"the {what} '{key}' set to '{value}'", distribution)


def newer(path: Path, unknown: str, distribution: str = registry.OWN_DISTRIBUTION) -> ZooError:
    """The error for a file that holds something which this version has never heard of."""
    return ZooError(
        f"{path} has {unknown}, so a newer version of {distribution} wrote it. Upgrade: pip install -U {distribution}"
    )


def _plugin(folder: Path, kind: str, name: str, distribution: str) -> registry.Plugin:
    if not any(plugin.distribution == distribution for plugin in registry.plugins()):
        raise ZooError(f"{folder} needs the {kind} '{name}', which is not installed: pip install {distribution}")
    if not registry.matching(kind, f"{distribution}:{name}") and not registry.of_kind(registry.UNKNOWN_KIND):
        raise newer(folder, f"the {kind} '{name}'", distribution)
    return registry.find(kind, f"{distribution}:{name}")


def cause(error: BaseException) -> str:
    """What went wrong, as a short clause, from one of `FAULTS`."""
    if isinstance(error, FileNotFoundError):
        return "it is missing"
    return f"it lacks {error}" if isinstance(error, KeyError) else str(error).partition("\n")[0][:200]


@contextmanager
def _reading(folder: Path, file: str) -> Iterator[None]:
    try:
        yield
    except FAULTS as error:
        raise ZooError(
            f"The model {folder} is damaged, in {file}: {cause(error)}. Copy it again, or train it anew."
        ) from error

"""A model on disk: `config.json`, `model.safetensors` and the tokenizer's files. Nothing in it is code or names any."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import IO, Any, Generic, TypeVar

import safetensors.torch
import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from zoo import registry
from zoo.errors import ZooError
from zoo.files import replacing
from zoo.language_model import CountingModel
from zoo.models import own_pieces
from zoo.models.own_pieces import OwnPieces
from zoo.models.vocabulary import vocabulary_of
from zoo.text.tokenizer import Tokenizer, TokenizerConfig
from zoo.text.words import Words

FORMAT = 1
CONFIG, WEIGHTS = "config.json", "model.safetensors"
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
    training: dict[str, Any] = field(default_factory=dict)
    """How it was made. This is a record for people, and changes nothing."""

    @classmethod
    def create(cls, architecture: registry.Plugin, options: Any, tokenizer: Tokenizer, **rest: Any) -> "Model":
        """A model with fresh weights."""
        network = architecture.load()(options, tokenizer.config.size)
        return cls(architecture=architecture, options=options, network=network, tokenizer=tokenizer, **rest)

    @classmethod
    def unfilled(cls, architecture: registry.Plugin, options: Any, tokenizer: Tokenizer, **rest: Any) -> "Model":
        """A model for `set_weights` to fill. Drawing its weights first would take longer than reading them."""
        architecture.load()  # Whatever its module does on import is left alone.
        with _WithoutDraws():
            return cls.create(architecture, options, tokenizer, **rest)

    @classmethod
    def counted(
        cls, plugin: registry.Plugin, options: Any, tokenizer: Tokenizer, arrays: Mapping[str, Tensor], **rest: Any
    ) -> "Model":
        """A `CountingModel` with these arrays."""
        network = plugin.load()(options, vocabulary_of(tokenizer), arrays)
        return cls(architecture=plugin, options=options, network=network, tokenizer=tokenizer, **rest)

    def save(self, folder: Path, dtype: torch.dtype = torch.float32) -> None:
        """Write each file atomically, and the configuration last."""
        plugin = self.architecture
        made = {"name": plugin.name, "distribution": plugin.distribution, "options": asdict(self.options)}
        unit = "words" if isinstance(self.tokenizer, Words) else "pieces"
        config: dict[str, Any] = {"format": FORMAT}
        if self.language:
            config |= {"language_model": made, "language": self.language, "unit": unit, "max_length": self.max_length}
        else:
            config |= {"architecture": made, "pairs": self.pairs}
            config |= {"max_length": self.max_length, "length_ratio": self.length_ratio}
        config["tokenizer"] = {**asdict(self.tokenizer.config), "fingerprint": self.tokenizer.fingerprint}
        if self.own_pieces:
            config["own_pieces"] = own_pieces.to_text(self.own_pieces)
        config["training"] = self.training
        folder.mkdir(parents=True, exist_ok=True)
        self.tokenizer.save(folder)
        with replacing(folder / WEIGHTS) as file:
            if isinstance(self.network, CountingModel):
                _write_uncopied(file, self.network.state_dict())
            else:
                stored = {
                    name: tensor.detach().to("cpu", dtype if tensor.is_floating_point() else None, copy=True)
                    for name, tensor in weights(self.network).items()
                }
                file.write(safetensors.torch.save({name: tensor.contiguous() for name, tensor in stored.items()}))
        with replacing(folder / CONFIG) as file:
            file.write(json.dumps(config, indent=2, ensure_ascii=False).encode() + b"\n")

    @classmethod
    def load(cls, folder: Path) -> "Model":
        """The model on the CPU, in float32."""
        config = read_config(folder)
        tokenizer = read_tokenizer(folder)
        with _reading(folder, CONFIG):
            rest = {"max_length": int(config["max_length"]), "training": config.get("training", {})}
            if "language_model" in config:
                kind, made = "language-model", config["language_model"]
                rest["language"] = str(config["language"])
            else:
                kind, made = "architecture", config["architecture"]
                rest["pairs"] = [(str(source), str(target)) for source, target in config["pairs"]]
                rest["length_ratio"] = float(config["length_ratio"])
                rest["own_pieces"] = own_pieces.from_text(config.get("own_pieces", {}), tokenizer.config.size)
            plugin = _plugin(folder, kind, made["name"], made["distribution"])
            options = plugin.options(made["options"])
        if counts(plugin):
            with _reading(folder, WEIGHTS):
                return cls.counted(plugin, options, tokenizer, safetensors.torch.load_file(folder / WEIGHTS), **rest)
        model = cls.unfilled(plugin, options, tokenizer, **rest)
        with _reading(folder, WEIGHTS):
            set_weights(model.network, safetensors.torch.load_file(folder / WEIGHTS))
        return model


class _WithoutDraws(TorchFunctionMode):
    """Skips random initialization of parameters. Unlike on the meta device, a buffer that is never saved stays real."""

    _DRAWS = (nn.init.kaiming_uniform_, nn.init.uniform_, nn.init.normal_, Tensor.uniform_, Tensor.normal_)

    def __torch_function__(self, func: Callable, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func in self._DRAWS and isinstance(tensor := args[0] if args else kwargs["tensor"], nn.Parameter):
            return tensor
        return func(*args, **(kwargs or {}))


def counts(plugin: registry.Plugin) -> bool:
    """Whether its models are built by counting, not by gradients."""
    return plugin.kind == "language-model" and issubclass(plugin.load(), CountingModel)


def _write_uncopied(file: IO[bytes], arrays: Mapping[str, Tensor]) -> None:
    """A safetensors file. The library would hold two more copies of arrays that may fill most of the memory."""
    header, end = {}, 0
    names = sorted(arrays, key=lambda name: (-arrays[name].itemsize, name))  # Keeps each one aligned.
    for name in names:
        array = arrays[name]
        dtype = re.sub("torch.|loat|nt", "", str(array.dtype).replace("uint", "u")).upper()  # F32, I64, U8, BOOL
        header[name] = {"dtype": dtype, "shape": list(array.shape), "data_offsets": [end, end + array.nbytes]}
        end += array.nbytes
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    file.write(len(text).to_bytes(8, "little") + text)
    for name in names:
        if arrays[name].numel():
            file.write(arrays[name].cpu().flatten().contiguous().view(torch.uint8).numpy().data)


def weights(network: nn.Module) -> dict[str, Tensor]:
    """The network's state, with a tied tensor only under its first name."""
    first: dict[int, tuple[str, Tensor]] = {}
    for name, tensor in network.state_dict(keep_vars=True).items():
        first.setdefault(id(tensor), (name, tensor))
    return dict(first.values())


@torch.no_grad()
def set_weights(network: nn.Module, stored: Mapping[str, Tensor]) -> None:
    """Copy in exactly the tensors that `weights` names, or raise ValueError."""
    own = weights(network)
    for name in sorted(own.keys() | stored.keys()):
        if name not in own or name not in stored or own[name].shape != stored[name].shape:
            raise ValueError(f"the tensor {name} does not fit the configuration")
        own[name].copy_(stored[name])


def read_config(folder: Path) -> dict[str, Any]:
    if not (folder / CONFIG).exists():
        raise ZooError(f"{folder} is not a model folder: it has no {CONFIG}. Name the --out of a `zoo train`.")
    with _reading(folder, CONFIG):
        config = dict(json.loads((folder / CONFIG).read_bytes()))
        if "model_type" not in config and config["format"] > FORMAT:
            raise ZooError(
                f"{folder} has format {config['format']}, and this nmt-zoo reads up to {FORMAT}. Upgrade it."
            )
    return config


def tokenizer_config(folder: Path) -> TokenizerConfig:
    with _reading(folder, CONFIG):
        section = read_config(folder)["tokenizer"]
        config = TokenizerConfig(**{key: value for key, value in section.items() if key != "fingerprint"})
        if any(Path(name).name != name for name in config.files):
            raise ValueError("it names a file outside the folder")
    return config


def read_tokenizer(folder: Path) -> Tokenizer:
    config = tokenizer_config(folder)
    with _reading(folder, CONFIG):
        fingerprint = read_config(folder)["tokenizer"]["fingerprint"]
    with _reading(folder, " or ".join(config.files)):
        tokenizer = (Words if read_config(folder).get("unit") == "words" else Tokenizer).load(folder, config)
        if tokenizer.fingerprint != fingerprint:
            raise ValueError("it is not the one that the model was trained with")
    return tokenizer


def _plugin(folder: Path, kind: str, name: str, distribution: str) -> registry.Plugin:
    if not any(plugin.distribution == distribution for plugin in registry.plugins()):
        raise ZooError(f"{folder} needs the {kind} '{name}', which is not installed: pip install {distribution}")
    return registry.find(kind, f"{distribution}:{name}")


def cause(error: BaseException) -> str:
    """One of `FAULTS` as a short clause."""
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

"""A model on disk: `config.json`, `model.safetensors` and the tokenizer's files. Nothing in it is code or names any."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from zoo import registry
from zoo.architecture import Architecture
from zoo.errors import ZooError
from zoo.files import replacing
from zoo.tokenizer import Tokenizer, TokenizerConfig

FORMAT = 1
CONFIG, WEIGHTS = "config.json", "model.safetensors"
FAULTS = (OSError, ValueError, LookupError, TypeError, AttributeError, RuntimeError, safetensors.SafetensorError)
"""What reading a damaged model can raise."""


@dataclass(kw_only=True)
class Model:
    """A network and all that is needed to translate with it."""

    architecture: registry.Plugin
    options: Any
    network: Architecture
    tokenizer: Tokenizer
    pairs: list[tuple[str, str]]
    """The source and target languages that it was trained on. An imported model may not say."""
    max_length: int
    """The most tokens of a source. A longer sentence is translated in parts."""
    length_ratio: float = 2.0
    """A translation of n tokens may have up to `length_ratio` × n + 10."""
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

    def save(self, folder: Path, dtype: torch.dtype = torch.float32) -> None:
        """Write each file atomically, and the configuration last."""
        plugin = self.architecture
        config = {
            "format": FORMAT,
            "architecture": {"name": plugin.name, "distribution": plugin.distribution, "options": asdict(self.options)},
            "pairs": self.pairs,
            "max_length": self.max_length,
            "length_ratio": self.length_ratio,
            "tokenizer": {**asdict(self.tokenizer.config), "fingerprint": self.tokenizer.fingerprint},
            "training": self.training,
        }
        stored = {
            name: tensor.detach().to("cpu", dtype if tensor.is_floating_point() else None, copy=True).contiguous()
            for name, tensor in weights(self.network).items()
        }
        folder.mkdir(parents=True, exist_ok=True)
        self.tokenizer.save(folder)
        with replacing(folder / WEIGHTS) as file:
            file.write(safetensors.torch.save(stored))
        with replacing(folder / CONFIG) as file:
            file.write(json.dumps(config, indent=2, ensure_ascii=False).encode() + b"\n")

    @classmethod
    def load(cls, folder: Path) -> "Model":
        """The model on the CPU, in float32."""
        config = read_config(folder)
        tokenizer = read_tokenizer(folder)
        with _reading(folder, CONFIG):
            name, distribution, given = (config["architecture"][key] for key in ("name", "distribution", "options"))
            pairs = [(str(source), str(target)) for source, target in config["pairs"]]
            limits = {"max_length": int(config["max_length"]), "length_ratio": float(config["length_ratio"])}
            plugin = _architecture(folder, name, distribution)
            options = plugin.options(given)
        model = cls.unfilled(plugin, options, tokenizer, pairs=pairs, training=config.get("training", {}), **limits)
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
        tokenizer = Tokenizer.load(folder, config)
        if tokenizer.fingerprint != fingerprint:
            raise ValueError("it is not the one that the model was trained with")
    return tokenizer


def _architecture(folder: Path, name: str, distribution: str) -> registry.Plugin:
    if not any(plugin.distribution == distribution for plugin in registry.plugins()):
        raise ZooError(f"{folder} needs the architecture '{name}', which is not installed: pip install {distribution}")
    return registry.find("architecture", f"{distribution}:{name}")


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

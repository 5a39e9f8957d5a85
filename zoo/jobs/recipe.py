"""What decides a job's output besides its input. The job records it, and `--resume` refuses a change by its flag."""

import hashlib
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import MISSING, asdict, dataclass, field, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any

from zoo import registry

if TYPE_CHECKING:
    from zoo.models.folder import Model

Name = str | os.PathLike[str]

_MODELS = ("model", "teacher", "lm")
_CONFIGURATIONS = {f"{flag} configuration": flag for flag in _MODELS}
_HASHED = {"glossary": "other terms"} | dict.fromkeys(_MODELS, "other weights")


@dataclass(frozen=True)
class Recipe:
    """Models and options. The device and the batch size are none of them, so a job may go on in another place."""

    given: Mapping[str, Any]
    """The job's own options, by flag."""
    models: Sequence[Name] = ()
    loading: Mapping[str, Any] = field(default_factory=dict)
    """The arguments of `zoo.load` for the models."""
    request: Mapping[str, Any] = field(default_factory=dict)
    """The arguments of `Translator.stream`."""
    flag: str = "model"
    """The flag that names the models."""

    @cached_property
    def options(self) -> dict[str, Any]:
        """Each flag's value, as JSON gives it back. A model may have moved, so it stands as its `_fingerprints`."""
        options, loading, request = dict(self.given), self.loading, self.request
        if self.models:
            options |= {
                **_fingerprints(self.flag, self.models),
                **_search_options(request.get("search", "beam"), request.get("search_options")),
                "seed": request.get("seed", 0),
                "max-length": request.get("max_length"),
                "precision": loading.get("precision", "auto"),
                **({"fast": True} if loading.get("fast") else {}),
                "prompt": loading.get("prompt"),
            }
            if lm := loading.get("lm"):
                options |= {**_fingerprints("lm", [lm]), "lm-weight": loading.get("lm_weight")}
        return json.loads(json.dumps(options))

    def difference(self, before: Any) -> str | None:
        """Words for the first difference from the options that were recorded `before`, or None if there is none."""
        if not isinstance(before, dict):
            return "its first record has been changed"
        now = self.options
        if "search" in now and before.get("search") == now["search"]:  # The search may have gained options since.
            before = before | {flag: v for flag, v in _search_options(now["search"], {}).items() if flag not in before}
        for flag in before | now:
            if flag not in _CONFIGURATIONS and (old := before.get(flag)) != (new := now.get(flag)):
                if flag in _HASHED and old and new:
                    return f"it had a --{flag} with {_HASHED[flag]}"
                return f"it had {_spelled(flag, old)}, and now has {_spelled(flag, new)}"
        for key, flag in _CONFIGURATIONS.items():
            if key in before and before[key] != now.get(key):  # The first release did not record it.
                return f"it had a --{flag} with another configuration or tokenizer"
        return None

    def settle(self) -> None:
        """Compile the CPU's kernels now if they are to run, since PyTorch's, which run until then, round otherwise."""
        if self.models and self._compiles:
            from zoo_kernels.cpu import library

            library.obtain()

    @cached_property
    def _compiles(self) -> bool:
        from zoo.runtime import Runtime  # A job without a model needs no torch.

        kernels = str(self.loading.get("kernels", "auto")).lower()
        return kernels == "auto" and Runtime.choose(self.loading.get("device", "auto"), kernels, "auto").cpu_kernels


def _search_options(name: str, given: Mapping[str, Any] | None) -> dict[str, Any]:
    search = registry.find("search", name)
    values = asdict(search.options(given or {}))
    return {"search": search.name} | {f"search.{option.replace('_', '-')}": value for option, value in values.items()}


def _fingerprints(flag: str, names: Sequence[Name]) -> dict[str, str]:
    """The options that stand for the models of a flag: hashes of their weights, and of their configurations."""
    from zoo.models.opening import open_lazy

    weights, configurations = zip(*((_weights(m), _configuration(m)) for m in map(open_lazy, names)), strict=True)
    return {flag: "+".join(weights), f"{flag} configuration": "+".join(configurations)}


def _configuration(model: "Model") -> str:
    """A short hash of all but the weights that decides a model's output. An option that is added later keeps it."""
    from zoo.models import own_pieces

    def changed(options: Any) -> dict[str, Any]:
        defaults = {f.name: f.default if f.default_factory is MISSING else f.default_factory() for f in fields(options)}
        return {name: value for name, value in asdict(options).items() if value != defaults[name]}

    parts: list[Any] = [model.architecture.name, changed(model.options), changed(model.tokenizer.config)]
    parts += [model.tokenizer.fingerprint, model.pairs, model.language, model.max_length, model.length_ratio]
    text = json.dumps([*parts, own_pieces.to_text(model.own_pieces)], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _weights(model: "Model") -> str:
    """A short hash of a model's weights."""
    from zoo.models.folder import weights

    digest = hashlib.sha256()
    for key, tensor in weights(model.network).items():
        for block in model.lazy_weights.blocks(key, tensor.shape) if model.lazy_weights else [tensor.detach()]:
            digest.update(block.to(tensor.dtype).contiguous().numpy().data)
    return digest.hexdigest()[:16]


def _spelled(flag: str, value: Any) -> str:
    """A flag as a user gives it. Only a plugin's switches take true or false."""
    switch = isinstance(value, bool) and "." not in flag
    if value is None or value == [] or (switch and not value):
        return f"no --{flag}"
    if switch or flag in _HASHED:
        return f"--{flag}"
    values = value if isinstance(value, list) else [str(value).lower() if isinstance(value, bool) else value]
    return " ".join(f"--{flag} {each}" for each in values)

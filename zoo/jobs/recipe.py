"""What decides a job's output besides its input. The job records it, and `--resume` refuses a change by its flag."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import MISSING, asdict, dataclass, field, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any

from zoo.engine.options import LM_WEIGHT, LoadOptions, Name, SearchOptions
from zoo.errors import changed_option, named
from zoo.files import expand, is_stream
from zoo.memory.files import MemoryFile
from zoo.options import Checked
from zoo.text.terms import GlossaryFile

if TYPE_CHECKING:
    from zoo.models.folder import Model


_MODELS = ("model", "teacher", "lm")
_CONFIGURATIONS = {f"{flag} configuration": flag for flag in _MODELS}
_HASHED = {"glossary": "other terms", "memory": "other entries"} | dict.fromkeys(_MODELS, "other weights")


@dataclass(frozen=True)
class Recipe:
    """Models and options. The device and the batch size are none of them, so a job may go on in another place."""

    given: Mapping[str, Any]
    """The job's own options, by flag."""
    loading: LoadOptions | None = None
    """None for a job without a model."""
    request: SearchOptions = field(default_factory=SearchOptions)
    flag: str = "model"
    """The flag that names the models."""

    @cached_property
    def options(self) -> dict[str, Any]:
        """Each flag's value, as JSON gives it back. A model may have moved, so it stands as its `_fingerprints`."""
        options = dict(self.given)
        if loading := self.loading:
            options |= _fingerprints(self.flag, loading.models) | _by_flag(self.request) | _by_flag(loading)
            if loading.lm:
                weight = LM_WEIGHT if loading.lm_weight is None else loading.lm_weight
                options |= _fingerprints("lm", [loading.lm]) | {"lm-weight": weight}
        return json.loads(json.dumps(options))

    def difference(self, before: Any) -> str | None:
        """Words for the first difference from the options that were recorded `before`, or None if there is none."""
        if not isinstance(before, dict):
            return "its first record has been changed"
        now = self.options
        if self.loading:  # An option that was added since had its default.
            defaults = _by_flag(type(self.request)(search=self.request.search)) | _by_flag(LoadOptions())
            before = before | {flag: value for flag, value in defaults.items() if flag not in before}
            before["lm-weight"] = recorded_lm_weight(before)
        for flag in before | now:
            if flag not in _CONFIGURATIONS and (old := _given(before, flag)) != (new := _given(now, flag)):
                if flag in _HASHED and old and new:
                    return f"it had a {named(flag)} with {_HASHED[flag]}"
                return changed_option(flag, *((bool(old), bool(new)) if flag in _HASHED else (old, new)))
        for key, flag in _CONFIGURATIONS.items():
            if key in before and before[key] != now.get(key):
                return f"it had a {named(flag)} with another configuration or tokenizer"
        return None

    def settle(self) -> None:
        """Compile the CPU's kernels now if they are to run, since PyTorch's, which run until then, round otherwise."""
        if self._compiles:
            from zoo_kernels.cpu import library

            library.obtain()

    @cached_property
    def _compiles(self) -> bool:
        if not self.loading or self.loading.kernels != "auto":
            return False
        from zoo.runtime import Runtime  # A job without a model needs no torch.

        return Runtime.choose(self.loading.device, "auto", "auto").cpu_kernels


def recorded_lm_weight(options: Any) -> float | None:
    """The language model's weight in a job's recorded options, or None if it had no such model."""
    if not (isinstance(options, dict) and options.get("lm")):
        return None
    return 0.1 if options.get("lm-weight") is None else options["lm-weight"]  # Older jobs left that default unsaid.


def _given(options: Mapping[str, Any], flag: str) -> Any:
    """A flag's value, or None if it was not given, whether or not it repeats."""
    return None if options.get(flag) == [] else options.get(flag)


def _by_flag(options: Checked) -> dict[str, Any]:
    """The options that decide an output, but for the models. A switch is true if its flag was given."""
    values = {
        option.flag: _plain(value != option.default if option.type is bool else value)
        for option in options.declared()
        if option.recorded and option.name not in (*_MODELS, "search-options")
        for value in [getattr(options, option.keyword)]
    }
    if isinstance(options, SearchOptions):
        settings = asdict(options.search_plugin.options(options.search_options))
        values |= {f"search.{name.replace('_', '-')}": value for name, value in settings.items()}
        values["search"] = options.search_plugin.name
    return values


def _plain(value: Any) -> Any:
    """An option's value for JSON. A file stands as a short hash of its bytes."""
    if isinstance(value, GlossaryFile):
        return None if is_stream(path := expand(value.name)) else hashlib.sha256(path.read_bytes()).hexdigest()[:16]
    if isinstance(value, MemoryFile):
        return value.digest()
    if isinstance(value, tuple) and len(value) == 1 and isinstance(value[0], GlossaryFile):
        return _plain(value[0])  # As it was recorded when a job could have only one.
    return (
        [*map(_plain, value)] if isinstance(value, tuple) else value.pattern if isinstance(value, re.Pattern) else value
    )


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

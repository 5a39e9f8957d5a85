"""What a run was asked for: checked, recorded with the model, and compared with the record on `--resume`."""

import os
import shlex
from dataclasses import asdict, dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from zoo import options, registry
from zoo.errors import ZooError, changed_option, named
from zoo.files import expand
from zoo.models.folder import Model, counts
from zoo.training.data.preparation import corpora_of
from zoo.training.objective import choose, plugin_of
from zoo.training.settings import Settings, TrainOptions
from zoo.training.state import cannot_resume

_TEXT = ("data", "valid", "columns", "encoding")  # Judged by the text that they give, so a corpus may move.
_FREE = ("save-every", "device", "kernels", "precision")  # A run may go on in another place.
_FOR_PAIRS = ("reverse-first", "pair-temperature", "copies", "tag")
_FOR_COUNTING = ("unit", "vocab-size", "seed")


@dataclass(frozen=True, kw_only=True)
class Request(TrainOptions):
    """The arguments of `zoo.train`. The dicts hold only what was given, by the flag's name."""

    model_options: dict[str, Any]
    objective_options: dict[str, Any]
    settings: dict[str, Any]
    hardware: dict[str, str]

    def __post_init__(self) -> None:
        model, init = named("model"), named("init")
        if bool(self.pair) == (self.lang is not None):
            raise ZooError(f"Give either {named('pair')}, such as en-de, or a language model's {named('lang', 'de')}.")
        if (self.model is None) == (self.init is None):
            raise ZooError(f"Give either {model}, for an architecture to train, or {init}, for a model to fine-tune.")
        settings = self.build_settings()
        if self.counts:
            unused = [flag for flag in self.settings if flag not in _FOR_COUNTING] + ["weight"] * bool(self.weight)
            unused += [f"objective.{name}" for name in self.objective_options]
            _refuse(unused, f"{self.model} is built by counting the text once")
        elif settings.unit == "words":
            _refuse(["unit"], "Only a language model that counts can use whole words")
        elif self.language:
            if pipes := [name for name in self.data if expand(name).is_fifo()]:
                raise ZooError(f"{pipes[0]} is a pipe, and training reads its text more than once. Save it as a file.")
            _refuse(self._given(*_FOR_PAIRS), "A language model has one language and no source")
        choose(settings.objective, self.objective_options)
        if self.vocab is not None:
            _refuse(self._given("vocab-size", "unit"), f"{named('vocab')} borrows a vocabulary as it is")
        if self.init is None:
            _refuse(self._given("prompt"), "A model that is trained from the start needs no prompt")
            if "lora" in self.settings:
                raise ZooError(f"{named('lora')} adapts a trained model. Name it with {init}, in place of {model}.")
        else:
            sizes = [f"model.{name}" for name in self.model_options if "dropout" not in name]
            fixed = self._given("vocab", "vocab-size", "preset") + sizes
            _refuse(fixed, f"{init} keeps the model's sizes and vocabulary")

    def _given(self, *flags: str) -> list[str]:
        return [flag for flag in flags if flag in self.arguments]

    @property
    def plugin(self) -> registry.Plugin:
        """The architecture or language model that `--model` names."""
        assert self.model is not None
        kind, other = reversed(registry.TRAINABLE) if self.language else registry.TRAINABLE
        if not registry.matching(kind, self.model) and registry.matching(other, self.model):
            raise self.other_kind(self.model)
        return registry.find(kind, self.model)

    @property
    def counts(self) -> bool:
        return self.model is not None and counts(self.plugin)

    @property
    def objective(self) -> dict[str, Any]:
        """The objective's name, its distribution and all of its options."""
        return choose(self.build_settings().objective, self.objective_options)

    def other_kind(self, name: object) -> ZooError:
        if self.language:
            return ZooError(f"{name} translates, so give it {named('pair')} in place of {named('lang')}.")
        return ZooError(f"{name} is a language model, so give it {named('lang')} in place of {named('pair')}.")

    def build_settings(self) -> Settings:
        return options.build(Settings, self.settings, owner="Training")

    @property
    def arguments(self) -> dict[str, Any]:
        """Each flag that was given, with its value or its list of values."""
        model = self.model and registry.shortest_name(self.plugin)
        settings = {name.replace("_", "-"): value for name, value in asdict(self.build_settings()).items()}
        objective = self.objective
        settings["objective"] = registry.shortest_name(plugin_of(objective))
        arguments = {
            "model": model,
            "init": self.init and os.fspath(self.init),
            **{f"model.{name}": value for name, value in self.model_options.items()},
            "data": self.data,
            "valid": self.valid,
            **({"lang": self.language} if self.language else {"pair": list(map(str, self.pairs))}),
            "vocab": self.vocab and os.fspath(self.vocab),
            "weight": self.weight,
            "columns": self.columns,
            "encoding": None if self.encoding == "utf-8" else self.encoding,
            **{name: settings[name] for name in self.settings},
            **{f"objective.{name}": objective["options"][name.replace("-", "_")] for name in self.objective_options},
            **{name: value for name, value in self.hardware.items() if value != "auto"},
        }
        return {flag: value for flag, value in arguments.items() if value not in (None, [], ())}

    def record(self, model: Model) -> dict[str, Any]:
        """What `config.json` records of this request: its arguments, the command that gives them, its objective."""
        arguments = self._typed(model)
        words = [word for flag, value in arguments.items() for text in _texts(value) for word in (f"--{flag}", text)]
        record = {"command": shlex.join(["zoo", "train", *words]), "arguments": arguments}
        return record if self.counts else record | {"objective": self.objective}

    def require_same_options(self, model: Model, folder: Path) -> None:
        """Refuse options that differ from those of the run that began with `model`. Changed defaults are ignored."""
        before, now = model.training["arguments"], self.arguments
        if all(before.get(flag) == now.get(flag) for flag in ("model", "init")):
            now = self._typed(model)
        used = {f"model.{name}": value for name, value in asdict(model.options).items()} | model.training["settings"]
        if objective := model.training.get("objective"):
            used |= {f"objective.{name}": value for name, value in objective["options"].items()}
            used["objective"] = objective["name"]
        used = {flag.replace("_", "-"): value for flag, value in used.items()} | before
        defaults = {setting.name: setting.default for setting in options.describe(Settings)}
        defaults["objective"] = self.objective["name"]
        differences = [
            changed_option(flag, used.get(flag), now.get(flag))
            for flag in before | now
            if flag not in (*_TEXT, *_FREE) and used.get(flag) != now.get(flag, defaults.get(flag))
        ]
        if differences:
            raise cannot_resume(folder, "; ".join(differences))

    def require_same_text(self, model: Model, fingerprint: str, folder: Path) -> None:
        if fingerprint != model.training["text"]:
            before, now = model.training["arguments"], self.arguments
            changed = [flag for flag in _TEXT if before.get(flag) != now.get(flag)]
            differences = "; ".join(changed_option(flag, before.get(flag), now.get(flag)) for flag in changed)
            files = " or ".join(named(flag, name) for flag in ("data", "valid") for name in now.get(flag, ()))
            raise cannot_resume(folder, differences or f"the text of {files} has changed")

    def largest_pair(self, most: int) -> int:
        """How many sentences the largest language pair has, counting no further than `most` in a corpus."""
        corpora = corpora_of(self.data, self)
        rows = [[islice(corpus.read(pair), most) for corpus in corpora if corpus.serves(pair)] for pair in self.pairs]
        return max((sum(1 for part in parts for _ in part) for parts in rows), default=0)

    def _typed(self, model: Model) -> dict[str, Any]:
        """`arguments`, with the model's options as numbers and switches, however they were spelled."""
        known = {f"model.{option.name}": option for option in options.describe(model.architecture.spec.options)}
        return {
            flag: known[flag].convert(value, "model.") if flag in known else value
            for flag, value in self.arguments.items()
        }


def _refuse(flags: list[str], cause: str) -> None:
    if flags:
        raise ZooError(f"{cause}, so leave out {named(flags[0])}.")


def _texts(value: Any) -> list[str]:
    items = value if isinstance(value, list) else [value]
    return [str(item).lower() if isinstance(item, bool | None) else str(item) for item in items]

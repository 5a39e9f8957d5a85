"""The options of loading a model and of searching with it. They check themselves, and need no torch."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from zoo import registry
from zoo.errors import ZooError, named
from zoo.files import Name
from zoo.hardware import HardwareOptions
from zoo.options import Checked, option, same

AUTO = "auto"
"""As a model, it asks for one to be chosen. As a source language, it asks for that to be detected."""
SHIPPED = "transformer"
LONGEST_OUTPUT = 4096
LM_WEIGHT = 0.025  # More helps only a language model that has read text which the translation model has not.


def _models(given: Name | Sequence[Name]) -> tuple[Name, ...]:
    if not (names := (given,) if isinstance(given, str | os.PathLike) else tuple(given)):
        raise ZooError("Name at least one model.")
    return names


@dataclass(frozen=True, kw_only=True)
class LoadOptions(HardwareOptions):
    """The keywords of `zoo.load`, and the flags of every command that loads a model to translate."""

    model: Name | Sequence[Name] = option(
        (SHIPPED,), "auto, a name, a folder or a Hugging Face id. Repeat it for an ensemble.", read=_models
    )
    prompt: str | None = option(
        None, "What a language model is asked: with {source_language}, {target_language}, {text}.", metavar="TEMPLATE"
    )
    lm: Name | None = option(
        None, "Add this language model's log-probability at each step.", metavar="MODEL", read=same
    )
    lm_weight: float | None = option(None, f"How much it counts.  [default: {LM_WEIGHT}]", least=0, most=10)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.lm_weight is not None and self.lm is None:
            raise ZooError(f"{named('lm_weight')} needs a language model. Name one with {named('lm')}.")
        if AUTO in self.models and len(self.models) > 1:
            raise ZooError(f"The members of an ensemble share a vocabulary, so name each, in place of '{AUTO}'.")
        if self.chooses and (given := "lm" if self.lm is not None else "prompt" if self.prompt is not None else None):
            raise ZooError(f"{named(given)} suits only some models. Name one, as in {named('model', SHIPPED)}.")

    @property
    def chooses(self) -> bool:
        """Whether a model is to be chosen for each pair of languages."""
        return self.models == (AUTO,)

    def chosen(self, names: Sequence[str]) -> Self:
        """These options with the models of a route in place of `auto`, as a job records them."""
        return replace(self, model=names) if self.chooses else self

    @property
    def models(self) -> tuple[Name, ...]:
        """The one model, or the members of an ensemble."""
        return _models(self.model)


def _by_keyword(given: Mapping[str, Any] | None) -> dict[str, Any]:
    return {name.replace("-", "_"): value for name, value in (given or {}).items()}


@dataclass(frozen=True, kw_only=True)
class SearchOptions(Checked):
    """How a model writes, whether it translates or continues a prompt."""

    search: str = option("beam", "One of the searches that `zoo list` shows.", metavar="NAME", remote=True)
    search_options: Mapping[str, Any] | None = option(
        None, 'The search\'s own options, such as `{"size": 4}`.', read=_by_keyword, remote=True
    )
    n_best: int = option(1, "How many hypotheses to give for each sentence.", least=1, most=LONGEST_OUTPUT)
    batch_size: int | None = option(
        None,
        "Sentences translated together. It changes speed and memory, not results.",
        least=1,
        most=LONGEST_OUTPUT,
        remote=False,
        recorded=False,
    )
    seed: int = option(0, "Decides what sampling draws, together with the line's number.")
    max_length: int | None = option(
        None,
        "The most tokens of a sentence's translation.  [default: 2 × source + 10]",
        least=2,
        most=LONGEST_OUTPUT,
        remote=False,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self.search_plugin.options(self.search_options)

    @cached_property
    def search_plugin(self) -> registry.Plugin:
        """The search that `search` names."""
        return registry.find("search", self.search)

    @cached_property
    def batch_key(self) -> tuple:
        """What sentences must have in common to share a batch."""
        given = sorted((name, str(value)) for name, value in (self.search_options or {}).items())
        return self.search_plugin.full_name, tuple(given), self.n_best, self.batch_size

"""What a plugin needs to announce itself. Nothing here imports torch, and neither should a plugin's entry point."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import pluggy

from zoo.errors import named
from zoo.options import option

__all__ = ["API_VERSION", "Spec", "hook", "named", "option"]

API_VERSION = 1

hook = pluggy.HookimplMarker("zoo")
_hookspec = pluggy.HookspecMarker("zoo")


@dataclass(frozen=True, kw_only=True)
class NoOptions:
    pass


@dataclass(frozen=True, kw_only=True)
class Spec:
    """One plugin, described without importing it."""

    name: str
    summary: str
    implementation: str
    """`module:name`, imported when the plugin is first used. Each hook says what it must be."""
    options: type = NoOptions
    """A frozen, keyword-only dataclass whose fields are made with `option`."""
    presets: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """For an architecture or a neural language model, the options that each `--preset` changes. For a search,
    those that `--fast` changes, under the name `fast`."""
    endings: tuple[str, ...] = ()
    """For a format, how the names of its files end, such as `(".md", ".markdown")`."""
    telltale: str | None = None
    """For a format, a regular expression for the start of a line that gives its files away, so `zoo run` can hint."""
    claims: tuple[str, ...] = ()
    """For an importer, patterns such as `("model*.bin",)`. It gets a folder with such a file and no `config.json`."""
    api: int = 1
    """The version of the contracts that the plugin was written for."""


class Hooks(Protocol):
    """One hook for each kind of plugin. A module in the entry-point group `zoo` marks its own with `@hook`."""

    @_hookspec
    def zoo_architectures(self) -> Iterable[Spec]:
        """The specs of a package's architectures. Each implementation subclasses `zoo.architecture.Architecture`."""

    @_hookspec
    def zoo_language_models(self) -> Iterable[Spec]:
        """The specs of a package's language models: each a `zoo.language_model.NeuralModel` or `CountingModel`."""

    @_hookspec
    def zoo_objectives(self) -> Iterable[Spec]:
        """The specs of a package's training objectives. Each implementation subclasses `zoo.objective.Objective`."""

    @_hookspec
    def zoo_searches(self) -> Iterable[Spec]:
        """The specs of a package's searches. Each implementation subclasses `zoo.search.Search`."""

    @_hookspec
    def zoo_metrics(self) -> Iterable[Spec]:
        """The specs of a package's metrics. Each implementation subclasses `zoo.metric.Metric`."""

    @_hookspec
    def zoo_pretrained(self) -> Iterable[Spec]:
        """The specs of a package's trained models. Each implementation maps the spec's name to a model folder."""

    @_hookspec
    def zoo_catalogs(self) -> Iterable[Spec]:
        """The specs of a package's catalogs, which offer models to `--model auto`. See `zoo.catalog`."""
        return ()

    @_hookspec
    def zoo_importers(self) -> Iterable[Spec]:
        """The specs of a package's importers, each named after a Hugging Face `model_type`. See `zoo.importer`."""

    @_hookspec
    def zoo_exporters(self) -> Iterable[Spec]:
        """The specs of a package's exporters, each named after the `--format` that it writes. See `zoo.exporter`."""

    @_hookspec
    def zoo_formats(self) -> Iterable[Spec]:
        """The specs of a package's formats of documents, each with `endings` and a `zoo.documents.Format`."""

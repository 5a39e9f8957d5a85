"""Finding installed plugins. Each is loaded apart from the others, so that a broken one harms nothing but itself."""

import pkgutil
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any

import pluggy

from zoo import options
from zoo.errors import ZooError, suggest
from zoo.plugin import API_VERSION, Hooks, Spec

OWN_DISTRIBUTION = "nmt-zoo"
KINDS = {
    "zoo_architectures": "architecture",
    "zoo_language_models": "language-model",
    "zoo_objectives": "objective",
    "zoo_searches": "search",
    "zoo_metrics": "metric",
    "zoo_pretrained": "pretrained",
    "zoo_catalogs": "catalog",
    "zoo_importers": "importer",
    "zoo_exporters": "exporter",
    "zoo_formats": "format",
}
PREFIXES = {"architecture": "model", "language-model": "model", "exporter": "format"}
PREFIXES |= {kind: kind for kind in ("objective", "search", "metric")}
"""What stands before the options of each kind that takes some, as in --model.layers."""
TRAINABLE = ("architecture", "language-model")
UNKNOWN_KIND = "plugin"  # Of an entry point that broke before it could say what it holds.


@dataclass(frozen=True)
class Plugin:
    kind: str
    distribution: str
    spec: Spec
    error: str | None = None

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def full_name(self) -> str:
        return f"{self.distribution}:{self.name}"

    def load(self) -> Any:
        """Import the implementation."""
        try:
            with redirect_stdout(sys.stderr):
                return pkgutil.resolve_name(self.spec.implementation)
        except ZooError:
            raise
        except (Exception, SystemExit) as error:
            raise ZooError(f"The {self.kind} '{self.full_name}' is broken: {cause(error)}") from error

    def options(self, given: Mapping[str, Any] | None = None) -> Any:
        prefix = f"{PREFIXES.get(self.kind, self.kind)}."
        return options.build(self.spec.options, given, owner=f"The {self.kind} '{self.name}'", prefix=prefix)


@cache
def plugins() -> tuple[Plugin, ...]:
    """Every installed plugin, broken ones too, the built-ins first."""
    with redirect_stdout(sys.stderr):  # What a plugin prints on import is no part of a command's result.
        announced = [plugin for entry in entry_points(group="zoo") for plugin in _read(entry)]
    distinct = _without_repeats(announced)
    return tuple(sorted(distinct, key=lambda plugin: (plugin.distribution != OWN_DISTRIBUTION, plugin.distribution)))


def of_kind(kind: str) -> list[Plugin]:
    return [plugin for plugin in plugins() if plugin.kind == kind]


def matching(kind: str, name: str) -> list[Plugin]:
    """The plugins that `name` or `distribution:name` could mean. A built-in keeps its bare name."""
    distribution, _, bare = name.rpartition(":")
    candidates = [plugin for plugin in of_kind(kind) if plugin.name.lower() == bare.lower()]
    if distribution:
        return [plugin for plugin in candidates if plugin.distribution == _canonical(distribution)]
    built_in = [plugin for plugin in candidates if plugin.distribution == OWN_DISTRIBUTION]
    return built_in or [plugin for plugin in candidates if not plugin.error] or candidates


def shortest_name(plugin: Plugin) -> str:
    """What a user types to get this plugin."""
    return plugin.name if matching(plugin.kind, plugin.name) == [plugin] else plugin.full_name


def find(kind: str, name: str) -> Plugin:
    candidates = matching(kind, name)
    if len(candidates) > 1:
        full_names = " or ".join(plugin.full_name for plugin in candidates)
        raise ZooError(f"More than one {kind} is named '{name}'. Say {full_names}.")
    if not candidates:
        broken = sorted({plugin.distribution for plugin in of_kind(UNKNOWN_KIND)})
        hint = f" Plugins from {', '.join(broken)} failed to load: see `zoo list`." if broken else ""
        raise ZooError(f"There is no {kind} '{name}'. {suggest(name, map(shortest_name, of_kind(kind)))}{hint}")
    if candidates[0].error:
        raise ZooError(f"The {kind} '{candidates[0].full_name}' cannot be used: {candidates[0].error}")
    return candidates[0]


def _read(entry: EntryPoint) -> Iterator[Plugin]:
    distribution = _canonical(entry.dist.name if entry.dist else entry.name)

    def broken(error: BaseException) -> Plugin:
        spec = Spec(name=entry.name, summary="", implementation=entry.value)
        return Plugin(UNKNOWN_KIND, distribution, spec, cause(error))

    manager = pluggy.PluginManager("zoo")
    manager.add_hookspecs(Hooks)
    try:
        manager.register(entry.load(), distribution)
    except (Exception, SystemExit) as error:
        yield broken(error)
        return
    if not manager.get_hookcallers(manager.get_plugin(distribution)):
        yield broken(LookupError(f"{entry.value} has no function that is marked with zoo.plugin.hook"))
    for hook, kind in KINDS.items():
        try:
            for specs in getattr(manager.hook, hook)():
                yield from (Plugin(kind, distribution, spec, _fault(spec)) for spec in specs)
        except (Exception, SystemExit) as error:
            yield broken(error)
    try:
        manager.check_pending()  # A misspelled hook would otherwise do nothing, silently.
    except pluggy.PluginValidationError as error:
        yield broken(error)


def _without_repeats(announced: list[Plugin]) -> Iterator[Plugin]:
    """Nothing that a user could type would tell two plugins apart that have one distribution, kind and name."""
    groups: dict[tuple[str, str], list[Plugin]] = {}
    for plugin in announced:
        groups.setdefault((plugin.kind, plugin.full_name.lower()), []).append(plugin)
    for first, *others in groups.values():
        if first.kind == UNKNOWN_KIND:
            yield from (first, *others)
        else:
            yield replace(first, error="its distribution announces this name more than once.") if others else first


def _fault(spec: Spec) -> str | None:
    """Why the plugin cannot be used. One that cannot even be listed raises."""
    if not isinstance(spec, Spec):
        raise TypeError(f"a hook must yield zoo.plugin.Spec, not {type(spec).__name__}")
    if not (isinstance(spec.name, str) and re.fullmatch(r"\w[\w.+-]*", spec.name)):
        raise ValueError(f"a name is made of letters, digits, dots and hyphens, unlike {spec.name!r}")
    if not (isinstance(spec.summary, str) and isinstance(spec.implementation, str)):
        raise TypeError(f"the summary and the implementation of '{spec.name}' must be strings, as in 'module:Class'")
    if not (isinstance(spec.endings, tuple | list) and all(isinstance(end, str) and end for end in spec.endings)):
        raise TypeError(f"the endings of '{spec.name}' must be a tuple of strings, as in ('.md',)")
    if not (isinstance(spec.claims, tuple | list) and all(isinstance(pattern, str) for pattern in spec.claims)):
        raise TypeError(f"the claims of '{spec.name}' must be a tuple of strings, as in ('model*.bin',)")
    if spec.api not in range(1, API_VERSION + 1):
        return f"it is written for plugin API {spec.api!r}, and this nmt-zoo has API {API_VERSION}. Upgrade nmt-zoo."
    try:
        options.describe(spec.options)
        re.compile(spec.telltale or "")
    except (TypeError, NameError, re.error) as error:
        return cause(error)
    return None


def cause(error: BaseException) -> str:
    """A plugin's exception on one line."""
    return " ".join(f"{type(error).__name__}: {error}".split())


def _canonical(distribution: str) -> str:
    return re.sub(r"[-_.]+", "-", distribution).lower()

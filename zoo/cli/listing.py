"""`zoo list`."""

import json
from typing import Any

import click

from zoo import registry
from zoo.cli import flags
from zoo.cli.download import show
from zoo.errors import ZooError, suggest
from zoo.options import describe

_KINDS = {
    "architecture": ("Architectures", "zoo train --model"),
    "search": ("Searches", "zoo run --search"),
    "pretrained": ("Pretrained models", "zoo run --model"),
    "catalog": ("Catalogs", "zoo run --model auto, zoo download"),
    "language-model": ("Language models", "zoo train --model, with --lang"),
    "objective": ("Objectives", "zoo train --objective"),
    "metric": ("Metrics", "zoo eval --metric"),
    "format": ("Formats", "zoo run -i -o, --input-format"),
    "importer": ("Importers", "zoo run --model ID"),
    "exporter": ("Exporters", "zoo export --format"),
}
"""Each kind's heading, and where its plugins are used."""
_SUMMARIZED = ("architecture", "search", "pretrained")  # Of the other kinds, the overview gives only the names.


@click.command("list")
@click.argument("name", required=False, metavar="[NAME | KIND]")
@click.option("--from", "from_", metavar="LANG", help="Show the models from this language, by default into English.")
@click.option("--to", metavar="LANG", help="Show the models into this language, by default from English.")
@flags.as_json
def listing(name: str | None, from_: str | None, to: str | None, as_json: bool) -> None:
    """Show every plugin in brief, the options of the plugin NAME, or the members of a KIND such as metrics.

    With --from or --to, show the models for a pair of languages, best first.
    """
    if from_ is not None or to is not None:
        from zoo.models.downloads import candidates

        if name:
            raise click.UsageError(f"--from and --to list the models of every catalog, so leave out '{name}'.")
        show(candidates("en" if from_ is None else from_, "en" if to is None else to), as_json)
        return
    kind = _kind(name or "")
    plugins = registry.of_kind(kind) if kind else _named(name) if name else list(registry.plugins())
    if as_json:
        click.echo(json.dumps([_record(plugin) for plugin in plugins], indent=2, ensure_ascii=False))
        return
    page = click.HelpFormatter(max_width=120)
    for shown, (heading, use) in _KINDS.items():
        if members := [plugin for plugin in plugins if plugin.kind == shown and not plugin.error]:
            with page.section(f"{heading} ({use})"):
                if name or shown in _SUMMARIZED:
                    _write_summaries(page, members, with_options=bool(name and not kind))
                else:
                    page.write_text(", ".join(map(_label, members)))
    if broken := [plugin for plugin in plugins if plugin.error]:
        with page.section("Plugins that failed to load"):
            for plugin in broken:
                page.write_text(f"{_label(plugin)}: BROKEN: {plugin.error}")
    if not name:
        page.write("\n`zoo list NAME` gives a plugin's options, and `zoo list KIND` describes a kind's members.\n")
        page.write("`zoo list --from ko --to en` shows the models for a pair of languages.\n")
    click.echo(page.getvalue(), nl=False)


def _kind(word: str) -> str | None:
    """The kind that a word names, in the singular or as in its heading."""
    word = word.lower().replace("-", " ")
    return next((kind for kind, (title, _) in _KINDS.items() if word in (kind.replace("-", " "), title.lower())), None)


def _named(name: str) -> list[registry.Plugin]:
    """The plugins of any kind that have this name, or this `distribution:name`."""
    if plugins := [plugin for kind in (*_KINDS, registry.UNKNOWN_KIND) for plugin in registry.matching(kind, name)]:
        return plugins
    known = {*_KINDS, *map(registry.shortest_name, registry.plugins())}
    raise ZooError(f"There is no plugin or kind of plugin '{name}'. {suggest(name, known)}")


def _label(plugin: registry.Plugin) -> str:
    origin = "" if plugin.distribution == registry.OWN_DISTRIBUTION else f" (from {plugin.distribution})"
    return registry.shortest_name(plugin) + origin


def _write_summaries(page: click.HelpFormatter, plugins: list[registry.Plugin], with_options: bool) -> None:
    width = max(len(registry.shortest_name(plugin)) for plugin in plugins)
    for plugin in plugins:
        endings = f" ({', '.join(plugin.spec.endings)})" if plugin.spec.endings else ""
        page.write(f"  {_label(plugin):{width}}  {' '.join(plugin.spec.summary.split())}{endings}\n")
        if with_options and (rows := flags.option_rows(plugin)):
            with page.indentation():
                page.write_dl(rows)


def _record(plugin: registry.Plugin) -> dict[str, Any]:
    options = [
        {"name": o.name, "type": o.type.__name__, "default": o.default, "choices": list(o.choices), "help": o.help}
        for o in ([] if plugin.error else describe(plugin.spec.options))
    ]
    return {
        "kind": plugin.kind,
        "name": plugin.name,
        "distribution": plugin.distribution,
        "summary": plugin.spec.summary,
        "options": options,
        "error": plugin.error,
    }

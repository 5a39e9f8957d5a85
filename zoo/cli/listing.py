"""`zoo list`."""

import json
from typing import Any

import click

from zoo import registry
from zoo.cli import flags
from zoo.models.known import KNOWN, counted, spelled
from zoo.options import describe

_HEADINGS = {
    "pretrained": "Pretrained models (zoo run --model)",
    "search": "Searches (zoo run --search)",
    "architecture": "Architectures (zoo train --model)",
    "language-model": "Language models (zoo train --model, with --lang)",
    "objective": "Objectives (zoo train --objective)",
    "metric": "Metrics (zoo eval --metric)",
    "importer": "Importers of Hugging Face models (zoo run --model ID)",
    "exporter": "Exporters (zoo export --format)",
    "format": "Formats of documents (zoo run -i -o, --input-format)",
    registry.UNKNOWN_KIND: "Plugins that failed to load",
}


@click.command("list")
@flags.as_json
def listing(as_json: bool) -> None:
    """Show every plugin with its options, and some well-known models."""
    if as_json:
        click.echo(json.dumps([_record(plugin) for plugin in registry.plugins()], indent=2, ensure_ascii=False))
        return
    page = click.HelpFormatter(max_width=120)
    for kind, heading in _HEADINGS.items():
        if plugins := registry.of_kind(kind):
            with page.section(heading):
                for plugin in plugins:
                    _write(page, plugin)
        if kind == "pretrained":
            with page.section("Well-known models on Hugging Face (zoo run --model, zoo info)"):
                for known in KNOWN:
                    size = f"{counted(known.parameters)} parameters"
                    page.write_text(f"{known.name}: {known.summary} {size}, {spelled(known.licence)}.")
    click.echo(page.getvalue(), nl=False)


def _write(page: click.HelpFormatter, plugin: registry.Plugin) -> None:
    origin = "" if plugin.distribution == registry.OWN_DISTRIBUTION else f" (from {plugin.distribution})"
    summary = f"BROKEN: {plugin.error}" if plugin.error else plugin.spec.summary
    endings = f" ({', '.join(plugin.spec.endings)})" if plugin.spec.endings else ""
    page.write_text(f"{registry.shortest_name(plugin)}{origin}{endings}: {summary}")
    if not plugin.error and (rows := flags.option_rows(plugin)):
        with page.indentation(), page.indentation():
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

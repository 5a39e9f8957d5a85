"""`zoo import` and `zoo export`."""

from typing import Any

import click

import zoo
from zoo.cli import flags


@click.command("import")
@click.argument("file")
@click.option("--lang", required=True, metavar="LANG", help="The model's language.")
@click.option("--out", required=True, metavar="DIR", help="A new folder for the model.")
@click.option("--vocab", metavar="MODEL", help="The model whose pieces the file's tokens are, if they are not words.")
@click.option("--model", default="ngram", show_default=True, metavar="NAME", help="The plugin that reads the file.")
def import_lm(file: str, **arguments: Any) -> None:
    """Make a language model's folder from another program's FILE, such as an ARPA file."""
    click.echo(f"Imported {file} into {zoo.import_lm(file, **arguments)}.", err=True)


@click.command("export", cls=flags.PluginCommand, kinds=("exporter",))
@click.option("--model", required=True, metavar="MODEL", help="A name, a folder or a Hugging Face id.")
@click.option("--format", metavar="NAME", help="One of the formats below. A language model that counts needs none.")
@click.option("--to", metavar="LANG", help="Make the export for just this one of the model's target languages.")
@click.option("-o", "--output", required=True, metavar="PATH", help="A folder or a file. A .gz file is compressed.")
@flags.overwrite
def export(model: str, output: str, **arguments: Any) -> None:
    """Write a model for other programs: a translation model in a --format, or an ngram as an ARPA file."""
    zoo.export(model, output, **arguments)
    if arguments["format"]:
        click.echo(f"Exported {model} to {output}.", err=True)

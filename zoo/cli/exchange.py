"""`zoo import` and `zoo export`."""

from typing import Any

import click

import zoo


@click.command("import")
@click.argument("file")
@click.option("--lang", required=True, metavar="LANG", help="The model's language.")
@click.option("--out", required=True, metavar="DIR", help="A new folder for the model.")
@click.option("--vocab", metavar="MODEL", help="The model whose pieces the file's tokens are, if they are not words.")
@click.option("--model", default="ngram", show_default=True, metavar="NAME", help="The plugin that reads the file.")
def import_lm(file: str, **arguments: Any) -> None:
    """Make a language model's folder from another program's FILE, such as an ARPA file."""
    click.echo(f"Imported {file} into {zoo.import_lm(file, **arguments)}.", err=True)


@click.command("export")
@click.option("--model", required=True, metavar="MODEL", help="A language model that counts, such as an ngram.")
@click.option("-o", "--output", required=True, metavar="FILE", help="A new file. Add .gz to its name to compress it.")
def export_lm(model: str, output: str) -> None:
    """Write a language model for other programs: an ngram as an ARPA file."""
    zoo.export_lm(model, output)

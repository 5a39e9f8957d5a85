"""`zoo align`."""

from typing import Any

import click

from zoo.cli import flags
from zoo.engine.options import AUTO, LoadOptions


@click.command()
@click.argument("source")
@click.argument("target")
@click.option("--pair", required=True, metavar="SRC-TGT", help="The languages of SOURCE and TARGET, as en-de.")
@click.option("-o", "--output", required=True, metavar="FILE", help="A .tmx, .xlsx, .csv or .xlf file for the pairs.")
@flags.overwrite
@click.option("--input-format", metavar="NAME", help="Read both in this format from `zoo list`, or as text.")
@flags.encoding
@flags.of(LoadOptions, without=("lm", "lm_weight"), model=(AUTO,))
def align(source: str, target: str, output: str, **given: Any) -> None:
    """Pair the sentences of a document and its translation, or of two folders, for --memory or `zoo train`.

    Sentences may have been dropped, added, merged or split. Those with no sure translation are left out, and counted.
    """
    from zoo.aligning import documents

    click.echo(documents.align(source, target, output, **given), err=True)

"""`zoo train`."""

import shlex
from typing import Any

import click

import zoo
from zoo.cli import flags
from zoo.training.settings import Settings


@click.command(cls=flags.PluginCommand, kinds=("architecture",))
@click.option("--model", required=True, metavar="ARCHITECTURE", help="One of the architectures below.")
@click.option("--data", multiple=True, required=True, metavar="D", help="multi30k, a prefix or a table. Repeats.")
@click.option("--valid", multiple=True, metavar="D", help="Validation data. By default, pairs are held out.")
@click.option("--pair", multiple=True, required=True, metavar="en-de", help="Source and target language. Repeats.")
@click.option("--out", metavar="DIR", help="A new folder for the model.  [default: runs/ARCHITECTURE-PAIR]")
@click.option("--vocab", metavar="MODEL", help="Borrow this model's vocabulary.")
@click.option("--weight", multiple=True, type=float, metavar="X", help="How often each --data comes in an epoch.")
@flags.columns
@flags.encoding
@flags.from_options(Settings)
@flags.runtime
def train(**arguments: Any) -> None:
    """Train a model, from raw text to a folder that `zoo run --model` takes."""
    arguments["out"] = arguments["out"] or f"runs/{arguments['model']}-{'+'.join(arguments['pair'])}".replace(":", "-")
    folder = zoo.train(**{name: value for name, value in arguments.items() if value is not None})
    click.echo(
        f"Translate with: zoo run --model {shlex.quote(str(folder if len(folder.parts) > 1 else f'./{folder}'))}",
        err=True,
    )

"""`zoo distill`."""

import shlex
import shutil
from typing import Any

import click

import zoo
from zoo.cli import flags
from zoo.cli.streams import resumable
from zoo.cli.train import train
from zoo.engine.options import LoadOptions
from zoo.translation.options import TranslateOptions


@click.command(cls=flags.PluginCommand, kinds=("search", *(kind for kind in train.kinds if kind != "language-model")))
@click.option("--teacher", multiple=True, required=True, metavar="MODEL", help="As `zoo run` takes it. Repeats.")
@click.option("--data", multiple=True, required=True, metavar="D", help="Source-language text, or a corpus's. Repeats.")
@click.option("--valid", metavar="D", help="Pairs or text to compare the two on. By default, sentences are held out.")
@click.option("--pair", required=True, metavar="en-de", help="Source and target language.")
@click.option("--out", required=True, metavar="DIR", help="A new folder. The teacher's pairs go to DIR.pairs.jsonl.")
@click.option("--resume", is_flag=True, help="Go on from where a run with this --out stopped, or start if none did.")
@flags.overwrite
@click.option("--model", metavar="NAME", help="The student's architecture.  [default: a Transformer shaped for speed]")
@click.option("--minutes", metavar="X", help="Train the student for this long. The teacher's time does not count.")
@flags.of(TranslateOptions, "search", "batch_size", "via")
@flags.of(LoadOptions, without=["model"])
def distill(**arguments: Any) -> None:
    """Make a small, fast model from a large one and your own text.

    The teacher translates the text, and a student learns from the pairs that raise no warning. The flags of `zoo train`
    are the student's, and those of a search the teacher's.
    """
    from zoo.comparison.table import table

    with resumable():
        made = zoo.distill(**arguments)
    if made is None:
        return
    texts, path = made.results.texts, made.folder
    against = "the references" if made.references else "the teacher's translations, since no --valid gives references"
    click.echo(f"On {len(texts):,} held-out lines of {texts.name}, against {against}:\n")
    click.echo(table(made.results, shutil.get_terminal_size((120, 0)).columns))
    name = str(path) if len(path.parts) > 1 else f"./{path}"  # A bare word may be a pretrained model's name.
    click.echo(f"Translate with: zoo run --model {shlex.quote(name)}", err=True)
    click.echo(f"Train another student with: zoo train … --data {shlex.quote(str(made.pairs))}", err=True)


_taken = {flag.name for flag in distill.params} | {"lang", "weight"}
distill.params += [flag for flag in train.params if flag.name not in _taken]

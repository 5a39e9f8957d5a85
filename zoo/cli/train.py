"""`zoo train`."""

import os
import shlex
import signal
from pathlib import Path
from typing import Any

import click

import zoo
from zoo.cli import flags
from zoo.corpora import parse_pair
from zoo.hardware import HardwareOptions
from zoo.training.settings import Settings, TrainOptions


@click.command(cls=flags.PluginCommand, kinds=("architecture", "language-model", "objective"))
@flags.of(TrainOptions)
@click.option("--out", metavar="DIR", help="A new folder for the model.  [default: runs/MODEL-PAIR]")
@click.option("--resume", is_flag=True, help="Go on from the last save in --out, or start if there is none.")
@flags.from_options(Settings)
@click.option("--tensorboard", is_flag=True, help="Write the log for TensorBoard too.")
@flags.of(HardwareOptions, without=("threads", "fast"))
def train(**arguments: Any) -> None:
    """Train a model, from raw text to a folder that `zoo run --model` takes."""
    name = Path(arguments["model"] or arguments["init"] or "").name
    languages = arguments["lang"] or "+".join(arguments["pair"])
    arguments["out"] = arguments["out"] or f"runs/{name}-{languages}".replace(":", "-")
    try:
        folder = zoo.train(**arguments)
    except KeyboardInterrupt:
        raise SystemExit(128 + signal.SIGINT) from None
    if os.environ.get("RANK", "0") == "0":
        path = str(folder) if len(folder.parts) > 1 else f"./{folder}"  # A bare word may be a pretrained model's name.
        use = "Continue a prompt" if arguments["lang"] else "Translate"
        click.echo(f"{use} with: zoo run --model {shlex.join([path, *_target(folder, arguments['pair'])])}", err=True)


def _target(folder: Path, pairs: tuple[str, ...]) -> list[str]:
    """The flag that asks for the first pair's target language, if the model writes several and so needs it."""
    from zoo.models.folder import tokenizer_config

    config = tokenizer_config(folder)
    return ["--to", parse_pair(pairs[0]).target] if pairs and len({*config.tags, *config.prefixes}) > 1 else []

"""`zoo download`, and the table of models that it shares with `zoo list`."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from zoo.cli import flags
from zoo.errors import ZooError, as_flag

if TYPE_CHECKING:
    from zoo.models.downloads import Candidate


@click.command()
@click.argument("pairs", nargs=-1, metavar="[PAIR | MODEL]...")
@click.option("--model", metavar="MODEL", help="Fetch this model for the pairs, whatever its licence and size.")
@click.option("--update", is_flag=True, help="Choose again, and fetch what has changed. With no PAIR, for every one.")
@click.option("--remove", is_flag=True, help="Delete the models, and forget that they were chosen.")
@flags.as_json
def download(pairs: Sequence[str], model: str | None, update: bool, remove: bool, as_json: bool) -> None:
    """Fetch the models that --model auto then uses with no network, as in `zoo download ko-en en-ko`.

    With no PAIR, show what is downloaded. Write pt-BR:en where a code has a hyphen.
    """
    from zoo.models import choosing, downloads

    if remove and (update or model):
        raise click.UsageError(f"--remove cannot go with {'--update' if update else '--model'}. Leave one out.")
    if remove and not pairs:
        raise click.UsageError("Name what to remove, as in `zoo download --remove ko-en`.")
    languages = [downloads.check(word) for word in pairs]  # A slip in the last is found before the first download.
    if model and not (languages and all(languages)):
        raise click.UsageError(f"--model needs pairs to serve, as in `zoo download ko-en --model {model}`.")
    words, failed = list(pairs), False
    if update and not pairs:
        present = downloads.present()
        words = [choosing.pair_name(row.source, row.target) if row.chosen else row.models[0] for row in present]
    for word in dict.fromkeys(words):
        try:
            names = downloads.remove(word) if remove else downloads.download(word, model, update)
            outcome = "removed" if remove else "up to date" if update else "ready"
            click.echo(f"{word}: {' and '.join(names)} {'is' if len(names) == 1 else 'are'} {outcome}.", err=True)
        except ZooError as error:  # The other pairs may still be had.
            failed = True
            click.ClickException(error.spelled(as_flag)).show()
    if as_json or not words:
        show(downloads.present(), as_json, with_pairs=True)
    if failed:
        raise SystemExit(1)


def show(candidates: Sequence["Candidate"], as_json: bool, with_pairs: bool = False) -> None:
    """Print a line for each way to translate."""
    from zoo.models.choosing import pair_name
    from zoo.models.wording import size, spelled

    if as_json:
        click.echo(json.dumps([asdict(candidate) for candidate in candidates], indent=2, ensure_ascii=False))
        return
    if not candidates:
        click.echo("No models. `zoo download ko-en` fetches the best for a pair.", err=True)
    rows = []
    for candidate in candidates:
        notes = ["downloaded"] * candidate.downloaded + ["chosen"] * candidate.chosen
        notes += ["last resort"] * candidate.last_resort
        notes += [f"only by name: {candidate.excluded}"] * bool(candidate.excluded)
        pair = [pair_name(candidate.source, candidate.target)] * with_pairs
        amount = size(candidate.size) if candidate.size else ""
        rows.append([*pair, " + ".join(candidate.models), amount, spelled(candidate.licence), ", ".join(notes)])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        click.echo("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())

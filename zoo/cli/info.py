"""`zoo info`."""

import json
from dataclasses import asdict

import click

from zoo.cli import flags
from zoo.models.known import counted, spelled


@click.command()
@click.argument("model")
@flags.as_json
def info(model: str, as_json: bool) -> None:
    """Show MODEL's family, size, languages and licence, without downloading its weights."""
    from zoo.models.info import describe
    from zoo.models.memory import size

    found = describe(model)
    if as_json:
        click.echo(json.dumps(asdict(found), indent=2, ensure_ascii=False))
        return
    unsaid = "any that it has learned, named in its prompt" if found.prompted else "not stated"
    inherited = f"see {found.fine_tuned_from}, from which it was fine-tuned" if found.fine_tuned_from else "not stated"
    needs = ", ".join(f"{size(count)} in {precision}" for precision, count in found.memory.items())
    rows = {
        "Family": found.family + (f", run as {found.architecture}" if found.architecture != found.family else ""),
        "Size": f"{counted(found.parameters)} parameters: {needs}",
        "Licence": spelled(found.licence) if found.licence else inherited,
        "From": ", ".join(found.languages["source"]) or unsaid,
        "Into": ", ".join(found.languages["target"]) or unsaid,
    }
    page = click.HelpFormatter(max_width=120)
    page.write_dl([(label, "".join(filter(str.isprintable, text))) for label, text in rows.items()])
    click.echo(page.getvalue(), nl=False)

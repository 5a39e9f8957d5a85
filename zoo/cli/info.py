"""`zoo info`."""

import json
from dataclasses import asdict

import click

from zoo.cli import flags


@click.command()
@click.argument("model")
@flags.as_json
def info(model: str, as_json: bool) -> None:
    """Show MODEL's family, size, languages and licence, without downloading its weights."""
    from zoo.models.info import describe
    from zoo.models.wording import counted, size, spelled

    described = describe(model)
    if as_json:
        click.echo(json.dumps(asdict(described), indent=2, ensure_ascii=False))
        return
    unsaid = "any that it has learned, named in its prompt" if described.prompted else "not stated"
    inherited = (
        f"see {described.fine_tuned_from}, from which it was fine-tuned" if described.fine_tuned_from else "not stated"
    )
    needs = ", ".join(f"{size(count)} in {precision}" for precision, count in described.memory.items())
    rows = {
        "Family": described.family
        + (f", run as {described.architecture}" if described.architecture != described.family else ""),
        "Size": f"{counted(described.parameters)} parameters: {needs}",
        "Licence": spelled(described.licence) if described.licence else inherited,
        "From": ", ".join(described.languages["source"]) or unsaid,
        "Into": ", ".join(described.languages["target"]) or unsaid,
    }
    page = click.HelpFormatter(max_width=120)
    page.write_dl([(label, "".join(filter(str.isprintable, text))) for label, text in rows.items()])
    click.echo(page.getvalue(), nl=False)

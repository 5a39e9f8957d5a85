"""`zoo sync`: it passes on the flags that were given, and shows the report."""

import logging
import shlex
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from zoo.cli import flags, review
from zoo.documents.folders import listed
from zoo.engine.options import AUTO, LoadOptions
from zoo.errors import Message, as_flag
from zoo.sync.config import FileOptions
from zoo.translation.options import TranslateOptions

if TYPE_CHECKING:
    from zoo.sync.report import Report

log = logging.getLogger(__name__)


@click.command(cls=flags.PluginCommand, kinds=("search",))
@click.option("--config", metavar="FILE", help="The project's zoo.toml.  [default: the nearest]")
@click.option("--check", is_flag=True, help="Write nothing, and exit with 1 if anything is missing or stale.")
@click.option("--dry-run", is_flag=True, help="Write nothing, and show the plan.")
@click.option(
    "--accept", multiple=True, metavar="KEY|FILE[:KEY|:LINE]|all", help="Keep a stale text as it is. Repeats."
)
@click.option("-i", "--input", metavar="PATH", help="The source, a file or a folder, in place of zoo.toml's [[files]].")
@click.option("-o", "--output", metavar="PATH", help="Its translations, with {lang} for the language.")
@flags.of(FileOptions, without=("input", "output"))
@flags.of(TranslateOptions, without=("to", "n_best", "align", "markup", "ignore_tags"))
@flags.of(LoadOptions, model=(AUTO,))
def sync(config: str | None, check: bool, dry_run: bool, accept: tuple[str, ...], **flagged: Any) -> None:
    """Keep the translations that zoo.toml names up to date, and record them in zoo.lock.

    Only what is new or changed is translated, and a person's text is never replaced. If its source changes, it is
    reported as stale until it is edited or accepted. A flag counts in place of the same key of zoo.toml.
    """
    from zoo.sync.api import synchronize

    context = click.get_current_context()
    given = {
        name: value
        for name, value in flagged.items()
        if context.get_parameter_source(name) is ParameterSource.COMMANDLINE or (name == "search_options" and value)
    }
    with review.counting_warnings() as warnings:
        report = synchronize(config, dry_run=check or dry_run, accept=accept, **given)
        _show(report, check, dry_run)
    if report.errors or report.of("misfit") or (check and not report.up_to_date):
        context.exit(1)
    if report.strict:
        review.refuse_warnings(warnings)


def _show(report: "Report", check: bool, dry_run: bool) -> None:
    """A plan and a check's findings are results. After a sync, what is left for people is a warning or an error."""
    for finding in report.findings:
        if dry_run or (check and finding.kind != "adopt"):
            click.echo(finding)
        elif finding.kind == "misfit":
            click.echo(f"Error: {finding}", err=True)
        elif finding.kind in ("stale", "unpaired"):
            log.warning("%s", finding)
    for warning in report.warnings:
        log.warning("%s", warning)
    for error in report.failures:
        click.echo(f"Error: {Message(error).spelled(as_flag)}", err=True)
    if stale := report.of("stale"):
        edit = "Run `zoo sync`, then edit" if check or dry_run else "Edit"
        log.info("%s", f"{edit} a stale text, or keep it with `zoo sync --accept {shlex.quote(stale[0].name)}`.")
    if kept := [finding.name for finding in report.of("remove") if finding.by_person and not (check or dry_run)]:
        log.info("%s", f"People's texts that went with their sources are kept in zoo.lock: {listed(kept)}.")
    log.info(report.summary(done=not (check or dry_run)))

"""The flags of `zoo run` for what a translation must keep, and for knowing what to check."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import click

from zoo.errors import ZooError
from zoo.files import COMPRESSIONS, expand, is_stream, writing
from zoo.translation.review import Review

log = logging.getLogger(__name__)

_OPTIONS = (
    click.option("--protect", "patterns", multiple=True, metavar="REGEX", help="Keep what matches as it is. Repeats."),
    click.option("--no-protect", is_flag=True, help="Let the model see placeholders, addresses, code and emoji."),
    click.option("--markup", type=click.Choice(["xml", "html"], False), help="Each line is a fragment. Keep its tags."),
    click.option("--glossary", metavar="FILE", help="A table or TBX file of terms that the translation must use."),
    click.option("--columns", metavar="A,B", help="The glossary's columns, where its header names no languages."),
    click.option("--glossary-encoding", metavar="NAME", help="Of the glossary.  [default: that of --encoding]"),
    click.option("--align", is_flag=True, help="Add word alignments. Needs --format jsonl."),
    click.option("--review", metavar="FILE.csv", help="Write the lines to check there, worst first."),
)
NAMES = ("patterns", "no_protect", "markup", "glossary", "columns", "glossary_encoding", "align", "review")


def options(function: Any) -> Any:
    """Add the flags to a command, whose function gets them under `NAMES`."""
    for option in reversed(_OPTIONS):
        function = option(function)
    return function


def arguments(
    given: dict[str, Any], form: str, encoding: str, source: Path | None = None, target: Path | None = None
) -> dict[str, Any]:
    """The arguments of `Translator.stream` for these flags, in a run that reads `source` and writes `target`."""
    from zoo.corpora.glossary import GlossaryFile
    from zoo.text.spans import Protection

    if given["align"] and form != "jsonl":
        raise ZooError("Text output has no room for alignments. For --align, add --format jsonl.")
    if given["glossary"] is None and (given["columns"] or given["glossary_encoding"]):
        raise ZooError("--columns and --glossary-encoding describe a glossary. Name one with --glossary.")
    glossary = None
    if given["glossary"] is not None:
        glossary = GlossaryFile(given["glossary"], given["columns"], given["glossary_encoding"] or encoding)
    terms = expand(glossary.name) if glossary else None
    if target and terms and target.resolve() == terms.resolve():
        raise ZooError(f"-o {target} would overwrite the glossary. Name another file.")
    if given["review"] is not None:
        _check_review(expand(given["review"]), [source, target, terms])
    protection = Protection(not given["no_protect"], Protection.of(given["patterns"]).patterns)
    return {"protect": protection, "markup": given["markup"], "glossary": glossary, "align": given["align"]}


def _check_review(path: Path, used: list[Path | None]) -> None:
    """Refuse a review's path if it is one of the `used` files, or if its name could be a document's in a folder."""
    if is_stream(path):
        return
    if path.resolve() in [each.resolve() for each in used if each]:
        raise ZooError(f"--review {path} would overwrite a file that this run uses. Name another.")
    if not path.name.lower().endswith(tuple(f".csv{ending}" for ending in ("", *COMPRESSIONS))):
        raise ZooError("--review writes CSV, which spreadsheets open. End its name with .csv.")


@contextmanager
def reviewing(name: str | None) -> Iterator[Review]:
    """A review for the block's results. At its end come the summary, and the table if a file is named for it."""
    review = Review(keeps_rows=name is not None)
    with nullcontext() if name is None else writing(expand(name)) as file:
        try:
            yield review
        finally:
            if summary := review.summary():
                log.warning(summary)
        if file:
            file.write(review.table())

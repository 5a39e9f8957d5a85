"""`zoo run` on documents: telling one from lines of text, and translating it."""

import logging
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import click

from zoo import registry
from zoo.cli import streams
from zoo.cli.review import reviewing
from zoo.documents.document import MAX_FILE, PLAIN, Document, format_of, refuse_unread
from zoo.documents.plan import Plan, check_target, plan, plan_for
from zoo.documents.structured import (
    RELATED,
    kind_by_opening,
    refusal,
    refuse_as_lines,
    refuse_structured,
    telltale_format,
)
from zoo.errors import ZooError
from zoo.progress import show_progress
from zoo.text.lines import open_bytes
from zoo.translation.options import TranslateOptions

if TYPE_CHECKING:
    from zoo.translation.router import Router

log = logging.getLogger(__name__)

option = click.option(
    "--input-format", metavar="NAME", help=f"Read a document in a format from `zoo list`, or lines with {PLAIN}."
)
_FIRST_LINES = 20
_KEYED = re.compile(r"\{.*\}$|[a-z_][\w.-]*( ?=|:( |$))")  # JSON Lines or configuration, whose # is no heading.


def planned(io: streams.InputOutput, glossaries: list[Path]) -> Plan | None:
    """The checked documents that the flags ask for, or None if they ask for lines."""
    source, target, format, form, encoding = io.path, io.target, io.input_format, io.form, io.encoding
    folder = source is not None and source.is_dir()
    if not folder and format and format.lower() == PLAIN:
        return None
    if source and not (folder or format):
        refuse_structured(source, encoding)
    if not (folder or format or (source and _are_documents(source, target) and form == "text")):
        if source:
            refuse_as_lines(source)
        return None
    if form != "text":
        raise ZooError("A document is written in its own format, so leave out --format. --review lists what to check.")
    if io.text:
        raise ZooError("--input-format is for a file or a pipe. For tags in an argument, use --markup.")
    if source and target:
        return plan(source, target, format, encoding, overwrite=io.overwrite, exclude=io.exclude, glossaries=glossaries)
    if folder:
        raise ZooError(f"{source} is a folder. Name a folder for its translation with -o, or a file in it with -i.")
    streams.protect_input(source, target)
    if target:
        check_target(target, format, outright=True)
    if source:
        document = Document.open(source, format, encoding)
    else:
        registry.find("format", format or "")  # A wrong name shows before a terminal is waited on.
        document = Document.of("standard input", streams.standard_input().read(MAX_FILE + 1), format, encoding)
    return plan_for(document, io.destination)


def _are_documents(source: Path, target: Path | None) -> bool:
    """Whether both names have a format's ending. A document that cannot be read as lines either is refused."""
    refuse_unread(source)
    if not format_of(source):
        return False
    if target:
        refuse_unread(target)
    if (both := bool(target and format_of(target))) or not _is_package(source):
        return both
    raise ZooError(f"{source} is a document, and has no lines. Name its translation with -o NAME{source.suffix}.")


def _is_package(path: Path) -> bool:
    """Whether a file is a zip archive, or what Office makes of one that it encrypts."""
    if not path.is_file():
        return False
    with open_bytes(path) as file:
        return file.read(4) in (b"PK\3\4", b"PK\5\6", b"\xd0\xcf\x11\xe0")


def translate(checked: Plan, router: "Router", options: TranslateOptions, io: streams.InputOutput) -> None:
    """Carry out a plan, with progress and a summary."""
    from zoo.translation import document_routes, documents

    if not checked.passages:
        log.warning("There is nothing to translate, so the output is a copy of the input.")
    if options.markup and checked.folder:
        log.warning("--markup is for lines, so it does not apply to the files in a folder.")
    checked, routes = document_routes.find(checked, router, options)  # This reads weights, with a progress bar.
    with reviewing(io) as review, show_progress(checked.passages) as progress:
        documents.translate_all(checked, routes, review, progress)


def hinting(lines: Iterable[str | None], source: Path | None) -> Iterator[str | None]:
    """The lines, with one hint if the file's name or its first lines are a document's. Structured text is refused."""
    rest, head = iter(lines), list[str | None]()
    for line in rest:
        head.append(line)
        if len(head) >= _FIRST_LINES or (line is None and any(head)):  # Whoever types a line waits for its translation.
            break
    first = [line for line in head if line]
    has_keys = sum(bool(_KEYED.match(line)) for line in first) > 1 and first[0] != "---"
    if source and (format := format_of(source)):
        _hint(source, format, f"-o NAME{source.suffix} or ")
    elif first and (kind := kind_by_opening(first[0])):
        raise refusal(str(source or "The input"), kind, telltale_format(first, RELATED.get(kind, ("",))))
    elif not has_keys and (format := telltale_format(first)):
        _hint(source, format)
    yield from chain(head, rest)


def _hint(source: Path | None, format: str, other_way: str = "") -> None:
    log.warning(
        f"{source or 'The input'} looks like a document, but is read line by line. "
        f"To keep its format, give {other_way}--input-format {format}."
    )

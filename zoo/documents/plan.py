"""Which files a request translates and where they go. Every one is read and checked before any is written."""

import logging
import os
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from zoo import registry
from zoo.documents.document import PLAIN, UNREAD, Document, endings, format_of, refuse_unread
from zoo.errors import ZooError
from zoo.files import making, replacing, require_writable, same_file, writing

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Plan:
    """Documents, each opened when its turn comes and with its translation's path, and files that are only copied.

    A path of None is standard output.
    """

    documents: Sequence[tuple[Callable[[], Document], Path | None]]
    passages: int
    """About how many there are to translate. A catalog's plural forms depend on the language."""
    copies: tuple[tuple[Path, Path], ...] = ()
    folder: bool = False

    def carry_out(self, translate: Callable[[Document], bytes]) -> None:
        """Write every file. Each appears when it is complete."""
        for opened, target in self.documents:
            data = translate(opened())
            if target:
                with making(target.parent), writing(target) as file:
                    file.write(data)
            else:
                sys.stdout.buffer.write(data)
                sys.stdout.buffer.flush()
        for source, target in self.copies:
            with making(target.parent), replacing(target) as file, source.open("rb") as original:
                shutil.copyfileobj(original, file)


def plan(source: Path, target: Path, format: str | None = None, encoding: str = "utf-8") -> Plan:
    """The plan for a file or a folder. In a folder, `format` limits the translating to the files with its endings."""
    if source.exists() and same_file(target, [source]):
        raise ZooError(f"{target} would overwrite the input. Name another {'folder' if source.is_dir() else 'file'}.")
    if source.is_dir():
        return _folder(source, target, format, encoding)
    document = Document.open(source, format, encoding)
    check_target(target, format or format_of(source), outright=bool(format))
    return Plan([(lambda: document, target)], len(document.passages()))


def check_target(target: Path, format: str | None, outright: bool) -> None:
    """Refuse a path that cannot take a document, or whose ending promises a format that it will not have."""
    refuse_unread(target)
    if not outright and format_of(target) not in (None, format):
        raise ZooError(f"A translation keeps its format, which is {format or PLAIN}. Give {target} the input's ending.")
    require_writable(target)


def _folder(source: Path, target: Path, format: str | None, encoding: str) -> Plan:
    if target.exists() and not target.is_dir():
        raise ZooError(f"{source} is a folder, so its translation is one too, but {target} is a file.")
    wanted = format and (PLAIN if format.lower() == PLAIN else registry.shortest_name(registry.find("format", format)))
    documents, copies, passages = [], [], 0
    files = list(_files(source, target.resolve()))
    inputs = {path.resolve() for path in files}
    for path in files:
        file_format = format_of(path) or (PLAIN if path.suffix.lower() == ".txt" else None)
        if (output := target / path.relative_to(source)).resolve() in inputs:
            raise ZooError(f"The translation of {path} would overwrite the input {output}. Name another folder.")
        if file_format and wanted in (None, file_format):
            opened: Callable[[], Document] = partial(Document.open, path, file_format, encoding)
            passages += len(opened().passages())
            documents.append((opened, output))
        else:
            copies.append((path, output))
    if not documents:
        kinds = f"in the format {wanted}" if wanted else f"that ends with {', '.join(endings())} or .txt"
        raise ZooError(f"{source} holds no file {kinds}.")
    for path, _ in copies:
        if not wanted and (kind := UNREAD.get(path.suffix.lower())):
            log.warning(f"{path} is copied as it is, since {kind} files are not translated.")
    return Plan(documents, passages, tuple(copies), folder=True)


def _files(folder: Path, output: Path) -> Iterator[Path]:
    """The files under a folder, less hidden ones, Word's lock files and an output folder that lies within it."""

    def refuse(error: OSError) -> None:
        raise ZooError(f"Cannot read {error.filename}: {error.strerror}.") from error

    for root, folders, files in os.walk(folder, onerror=refuse):
        folders[:] = sorted(name for name in folders if name[0] != "." and Path(root, name).resolve() != output)
        paths = (Path(root, name) for name in sorted(files) if not name.startswith((".", "~$")))
        yield from filter(Path.is_file, paths)

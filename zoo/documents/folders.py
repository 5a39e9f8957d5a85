"""What belongs to a folder that is translated, and where its links point in the translation."""

import logging
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from pathspec import GitIgnoreSpec

from zoo.errors import Message, ZooError, named
from zoo.files import place_of
from zoo.outputs import Receipt
from zoo.text.languages import is_language

log = logging.getLogger(__name__)

_NAMED = 5  # Files in a message.


def contents(folder: Path, target: Path, exclude: Sequence[str]) -> list[Path]:
    """The files and links under a folder, less those that `exclude` matches as .gitignore would, and our outputs."""
    paths = list(walk(folder, target.resolve()))
    earlier = _earlier_outputs(folder, target, paths)
    if outermost := sorted(str(path) for path in earlier if earlier.isdisjoint(path.parents)):
        log.info(f"Leaving out what was translated from this folder before: {listed(outermost)}.")
    names = {path.relative_to(folder).as_posix() + "/" * path.is_dir(): path for path in paths}
    patterns = [pattern.removeprefix("./").removeprefix(f"{folder.as_posix()}/") for pattern in exclude]
    for given, pattern in zip(exclude, patterns, strict=True):
        try:
            if not any(GitIgnoreSpec.from_lines([pattern.removeprefix("!")]).match_files(names)):
                log.warning(Message(f"{named('exclude', given)} matches nothing in {folder}."))
        except ValueError as error:
            raise ZooError(
                f"Cannot read {named('exclude', given)}. Give a pattern such as '*.po' or drafts/."
            ) from error
    kept = (names[str(name)] for name in GitIgnoreSpec.from_lines(patterns).match_files(names, negate=True))
    return [path for path in kept if earlier.isdisjoint((path, *path.parents))]


def listed(names: Sequence[str]) -> str:
    """The first few of some names, and how many more there are."""
    return ", ".join(names[:_NAMED]) + f" and {len(names) - _NAMED:,} more" * (len(names) > _NAMED)


def link_in(target: Path, link: Path, folder: Path, written: set[Path]) -> str:
    """Where a folder's link points in `target`: to the translation of what is `written`, or else where it did."""
    text, place = link.readlink(), (target.resolve() / link.relative_to(folder)).parent
    if not os.path.exists(link):  # noqa: PTH110 - Path's raises for a loop.
        return str(text)
    first = place_of(link.parent / text)  # A link to a link stays one.
    for end in (Path(os.path.normpath(first)), link.resolve()):
        if end.is_relative_to(folder.resolve()) and folder / (name := end.relative_to(folder.resolve())) in written:
            return os.path.relpath(target.resolve() / name, place)
    return str(text) if text.is_absolute() else os.path.relpath(first, place)


def walk(folder: Path, output: Path) -> Iterator[Path]:
    """The files and links under a folder, less hidden ones, Word's lock files and the `output` folder."""
    try:
        paths = sorted(folder.iterdir(), key=lambda path: (os.path.isdir(path), path.name))  # noqa: PTH112
    except OSError as error:
        raise ZooError(f"Cannot read {folder}: {error.strerror}.") from error
    for path in paths:
        if not path.name.startswith((".", "~$")) and Path(os.path.realpath(path)) != output:
            if path.is_symlink() or path.is_file():
                yield path
            elif path.is_dir():
                yield from walk(path, output)


def _earlier_outputs(folder: Path, target: Path, paths: list[Path]) -> set[Path]:
    """The files and folders in a folder that were made from it, whether or not they have been edited since."""
    real, earlier = folder.resolve(), set()
    for path in paths:
        if (receipt := Receipt.of(path)) and receipt.source and Path(receipt.source).is_relative_to(real):
            earlier.add(
                folder / Path(receipt.folder).relative_to(real) if real in Path(receipt.folder).parents else path
            )
    # A fresh clone has no receipts. There, docs/de is known beside docs/fr by its name, and by mirroring docs.
    if real in target.resolve().parents and is_language(target.name):
        for other in (folder / target.resolve().parent.relative_to(real)).glob("*/"):
            names = [path.relative_to(other) for path in paths if other in path.parents and is_language(other.name)]
            if 2 * sum((folder / name).exists() for name in names) > len(names):
                earlier.add(other)
    return earlier

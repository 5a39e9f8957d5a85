"""Which file of a folder is the translation of which in another."""

import logging
import re
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from zoo.corpora.base import Pair
from zoo.documents import folders
from zoo.documents.document import PLAIN, endings, format_of
from zoo.documents.structured import is_for_programs
from zoo.errors import ZooError
from zoo.files import same_file
from zoo.text import languages, units

log = logging.getLogger(__name__)


def counterparts(source: Path, target: Path, pair: Pair, encoding: str, format: str | None) -> list[tuple[Path, Path]]:
    """Each file with its translation. In folders they have one path, but for the ending and the language's name."""
    for path in (source, target):
        if not path.exists():
            raise ZooError(f"There is no {path}. Check the path.")
    if source.is_dir() != target.is_dir():
        raise ZooError(f"One of {source} and {target} is a folder. Name two files, or two folders.")
    if not source.is_dir():
        if same_file(source, [target]):
            raise ZooError(f"{source} is given twice. Name a document and then its translation.")
        return [(source, target)]
    wanted = format and format.lower()
    sides = [_documents(source, target, wanted, encoding), _documents(target, source, wanted, encoding)]
    matched = list[tuple[Path, Path]]()
    names: list[Callable[[Path, str], object]] = [lambda name, _: name] * (not source.samefile(target))
    for name_of in (
        *names,
        _without_language,
        lambda name, language: _without_language(name.with_suffix(""), language),
    ):
        named_so = [defaultdict[object, list[Path]](list) for _ in pair]
        for folder, paths, language, by_name in zip((source, target), sides, pair, named_so, strict=True):
            for path in paths:
                by_name[name_of(path.relative_to(folder), language)].append(path)
        for name, paths in named_so[0].items():
            if len(candidates := [(a, b) for a in paths for b in named_so[1][name] if a != b]) == 1:
                matched += candidates
        paired = {path for both in matched for path in both}
        sides = [[path for path in paths if path not in paired] for paths in sides]
    if not matched:
        kinds = f"in the format {format}" if format else f"({', '.join(endings())} or .txt)"
        raise ZooError(f"No document {kinds} in {source} has one of the same name in {target}.")
    if alone := [*dict.fromkeys(str(path) for paths in sides for path in paths)]:
        log.warning(f"Left out, with no file of the same name on the other side: {folders.listed(alone)}.")
    return sorted(matched)


def _documents(folder: Path, other: Path, wanted: str | None, encoding: str) -> list[Path]:
    """The files in a folder that `zoo run` would translate, but for those in the `other` one."""
    paths = []
    for path in folders.walk(folder, other.resolve()):
        format = format_of(path) or (PLAIN if path.suffix.lower() == ".txt" else None)
        if (
            format
            and wanted in (None, format)
            and path.is_file()
            and not is_for_programs(path, path.relative_to(folder), encoding)
        ):
            paths.append(path)
    return paths


def _without_language(name: Path, language: str) -> tuple[str, ...]:
    """The words of a file's path that do not name its language, as `de` does in de/guide.md and in guide_de-DE.md."""
    spellings = "|".join(map(re.escape, {language, languages.primary(language), *languages.spellings(language)}))
    marker = rf"(?<![^\W_])(?i:{spellings})(?:[-_](?:[A-Z]{{2}}|Han[st]))?(?![^\W_])"
    return tuple(re.findall(r"[^\W_]+", units.fold(re.sub(marker, "", name.as_posix()))))

"""Each source of a project with its target in each language. No path may lead out of the project."""

import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import pairwise
from pathlib import Path

from pathspec import GitIgnoreSpec

from zoo import registry
from zoo.documents import Format, Job, folders, naming
from zoo.documents.document import PLAIN, Document, format_of, load_format, refuse_unread
from zoo.documents.structured import is_for_programs, refuse_structured
from zoo.errors import ZooError, named
from zoo.sync import config, journal, lock
from zoo.sync.config import LANGUAGE, Project, Rule
from zoo.sync.lock import Ledger, TargetName

log = logging.getLogger(__name__)

KEPT = "zoo.removed"
"""The folder for files that a person has edited, when they are removed or laid out anew."""

_OWN = (config.NAME, lock.NAME, journal.NAME, KEPT)
_format = cache(load_format)


@dataclass(frozen=True, eq=False)
class FilePair:
    """A source and one of its translations."""

    rule: Rule
    name: TargetName
    input: str
    """The source's path from the project's folder."""
    source: Path
    target: Path
    format: Format | None
    """None for a file that is copied."""
    fragments: set[str] = field(default_factory=set)
    """What the links of its folder point to."""
    is_orphan: bool = False
    """Whether the source is gone."""

    @property
    def shown(self) -> str:
        """What messages call the target."""
        return os.path.relpath(self.target)

    def document(self, data: bytes, is_source: bool) -> Document:
        """The source or the target. A target that we wrote is in UTF-8, whatever the source is in."""
        assert self.format
        name, encoding = os.path.relpath(self.source) if is_source else self.shown, self.rule.files.encoding
        if not is_source and data.decode(errors="ignore").encode() == data:
            encoding = "utf-8"
        checked = Document.of(name, data, PLAIN, encoding)
        return replace(checked, format=self.format, fragments=self.fragments if is_source else set(), output=self.shown)


def confined(path: Path, root: Path) -> Path:
    """A path's real place, which must be in the project and no part of its repository or of the lock."""
    real = Path(os.path.realpath(path))
    if not real.is_relative_to(root):
        raise ZooError(f"{os.path.relpath(path)} leads out of the project in {root}. Name a place inside it.")
    parts = [part.lower() for part in real.parts[len(root.parts) :]]
    if ".git" in parts or (parts and parts[0] in _OWN):
        raise ZooError(f"{os.path.relpath(path)} belongs to git or to `zoo sync` itself. Name another place.")
    return real


def pairs_of(project: Project, ledgers: Mapping[TargetName, Ledger]) -> list[FilePair]:
    """All of a project's pairs, and then those of the lock whose sources are gone."""
    finders = [_Finder(rule, project.root) for rule in project.rules]
    outputs = {place for finder in finders for place in finder.outputs}
    outputs |= {project.root / name.file for name, ledger in ledgers.items() if name.file != ledger.input}
    outputs |= {project.root / name for name in _OWN}
    pairs = [pair for finder in finders for pair in finder.pairs(outputs)]
    sources, targets = {pair.source for pair in pairs}, dict[tuple[Path, str], FilePair]()
    sources |= {Path(os.path.realpath(path)) for finder in finders for path in finder.also_read}
    for pair in pairs:
        is_shared = bool(pair.format and pair.format.multilingual)
        in_place = pair.source == pair.target and pair.format and pair.format.has_states
        if is_shared and not in_place:
            raise ZooError(f"{pair.input} holds every language. Give it as its own {named('output')}.")
        if pair.target in sources and not (in_place and (is_shared or LANGUAGE in str(pair.rule.files.input))):
            raise ZooError(f"The translation {pair.shown} would overwrite an input. Name another {named('output')}.")
        if (other := targets.setdefault((pair.target, pair.name.language * is_shared), pair)) is not pair:
            both = f"{other.input} in {other.name.language} and of {pair.input} in {pair.name.language}"
            raise ZooError(f"{pair.shown} would be the translation of {both}. Put {LANGUAGE} in {named('output')}.")
    current = {pair.name for pair in pairs}
    left = {name: ledger for name, ledger in ledgers.items() if name not in current}
    orphans = {pair.name: pair for finder in finders for pair in finder.orphans(left) if pair.target not in sources}
    return [*pairs, *orphans.values()]


class _Finder:
    """Finds the pairs of one rule."""

    def __init__(self, rule: Rule, root: Path) -> None:
        self.rule, self.root, self.files = rule, root, rule.files
        self.input, self.output = str(rule.files.input), str(rule.files.output)
        wanted = self.files.input_format
        self.wanted = wanted and (
            PLAIN if wanted.lower() == PLAIN else registry.shortest_name(registry.find("format", wanted))
        )
        self.is_folder = Path(self.input).is_dir()
        self.outputs = {confined(self._spelled(self.output, tag, None), root) for tag in rule.languages} - {
            Path(os.path.realpath(self.input))
        }
        self.language = rule.options(self.files.to[0]).from_ or "en"
        self.of_pages = set[Path]()
        """The folders that hold documents, and so keep their names."""
        self.also_read = [path for tag in self.files.to for path in rule.options(tag).paths]

    def pairs(self, outputs: set[Path]) -> Iterator[FilePair]:
        if self.is_folder:
            yield from self._of_folder(confined(Path(self.input), self.root), outputs)
            return
        format = self.wanted or format_of(self.input) or PLAIN
        for language in self.files.to:
            source = confined(self._spelled(self.input, language, format), self.root)
            if not source.is_file():
                raise ZooError(f"There is no {os.path.relpath(source)}. Name a file or a folder as {named('input')}.")
            target = self._spelled(self.output, language, format)
            if not self.wanted:
                refuse_unread(source)
                refuse_structured(Path(os.path.relpath(source)), self.files.encoding)
                if (format_of(target) or PLAIN) != format:
                    raise ZooError(f"A translation keeps its format. End {named('output')} as {source.name} ends.")
            yield self._pair(source, target, language, format)

    def orphans(self, ledgers: Mapping[TargetName, Ledger]) -> Iterator[FilePair]:
        folder = Path(os.path.realpath(self.input))
        for name, ledger in ledgers.items():
            source = Path(os.path.normpath(self.root / ledger.input))
            is_live = any("gone" not in row for row in ledger.rows)
            if is_live and name.language in self.files.to and folder in source.parents and not os.path.lexists(source):
                is_copy = all(row.get("key") == "(file)" for row in ledger.rows)
                pair = self._in_folder(folder, source, name.language, None if is_copy else self._format_of(source))
                if pair.name == name:
                    yield replace(pair, is_orphan=True)

    def _of_folder(self, folder: Path, outputs: set[Path]) -> Iterator[FilePair]:
        shown, formats = Path(os.path.relpath(folder)), dict[Path, str | None]()
        first, inside = self._spelled(self.output, self.files.to[0], None), folder.relative_to(self.root).as_posix()
        try:
            excluded = GitIgnoreSpec.from_lines(
                one.removeprefix("./").removeprefix(f"{inside}/") for one in self.files.exclude
            )
        except ValueError as error:
            raise ZooError(f"Cannot read {named('exclude')}. Give patterns such as '*.po' or drafts/.") from error
        for found in folders.contents(shown, first, ()):
            path = folder / (name := found.relative_to(shown))
            if excluded.match_file(name):
                continue
            if path in outputs or any(parent in outputs for parent in path.parents[: len(name.parts) - 1]):
                continue
            if path.is_symlink() and not (path.is_file() and path.resolve().is_relative_to(self.root)):
                log.info(f"Leaving out {found}, a link to no file of the project.")
            elif (format := self._format_of(path)) and (
                path in self.also_read or is_for_programs(path, name, self.files.encoding)
            ):
                formats[path] = None
            else:
                formats[path] = format
        names = {path.relative_to(folder): format for path, format in formats.items() if format}
        locale_files = {name for name, format in names.items() if naming.is_locale_file(name, _format(format))}
        self.of_pages = {parent for name in names.keys() - locale_files for parent in name.parents}
        others = naming.in_other_locales(locale_files, self.language, is_in=lambda *_: False)
        if others and others == names.keys():
            raise ZooError(f"{shown} has no locale file in {self.language}. Give its language as {named('from_')}.")
        for other in others:
            del formats[folder / other]
        # Pages need their pictures beside them. A program finds its other resources in the source's folder.
        has_prose = any(type(_format(name)).units is Format.units for name in set(formats.values()) if name)
        fragments = _fragments([path for path, name in formats.items() if name])
        for language in self.files.to:
            for path, format in formats.items():
                if format or has_prose:
                    yield replace(self._in_folder(folder, path, language, format), fragments=fragments)

    def _format_of(self, path: Path) -> str | None:
        format = format_of(path) or (PLAIN if path.suffix.lower() == ".txt" else None)
        return format if self.wanted in (None, format) else None

    def _in_folder(self, folder: Path, source: Path, language: str, format: str | None) -> FilePair:
        name = source.relative_to(folder)
        name = name.with_suffix(".po") if format and name.suffix == ".pot" else name  # A template makes catalogs.
        if format and naming.is_locale_file(name, _format(format)):
            name = Path(naming.translated_path(name, self.language, language, self.of_pages))
        is_shared = format and _format(format).multilingual
        target = source if is_shared else self._spelled(self.output, language, format) / name
        return self._pair(source, target, language, format)

    def _pair(self, source: Path, target: Path, language: str, format: str | None) -> FilePair:
        real = confined(target, self.root)
        if real.exists() and not real.is_file():
            raise ZooError(f"{os.path.relpath(target)} is no file, unlike its input. Move it away.")
        input, file = (path.relative_to(self.root).as_posix() for path in (source, real))
        return FilePair(self.rule, TargetName(file, language), input, source, real, _format(format) if format else None)

    @staticmethod
    def _spelled(path: str, language: str, format: str | None) -> Path:
        code = _format(format).spell(language) if format else language
        is_extension = ("_locales", LANGUAGE) in pairwise(Path(path).parts)  # A browser's, whose folders are pt_BR.
        return Path(path.replace(LANGUAGE, code.replace("-", "_") if is_extension else code))


def _fragments(paths: Sequence[Path]) -> set[str]:
    """What follows the # of the links in some files."""
    job = Job(name="")
    for path in paths:
        if b"\0" not in (data := path.read_bytes())[:1000] and b"#" in data:
            job.add_links(data.decode(errors="replace"))
    return job.fragments

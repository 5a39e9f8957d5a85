"""Which files a request translates and where they go. Every one is read and checked before any is written."""

import logging
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from zoo import registry
from zoo.documents import folders, naming
from zoo.documents.document import PLAIN, UNREAD, Document, endings, format_of, refuse_unread
from zoo.documents.structured import is_for_programs, refuse_structured
from zoo.errors import ZooError, named
from zoo.files import making, place_of, require_writable, same_file
from zoo.outputs import Destination
from zoo.text import detection

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Plan:
    """Documents, each opened when its turn comes and with its translation's place, and files that are only copied."""

    documents: Sequence[tuple[Callable[[], Document], Destination]]
    counts: Mapping[str, int]
    """For each document, by its name, about how many passages it has. Plural forms depend on the language."""
    openings: Mapping[str, Sequence[str]]
    """For each document, by its name, as much of its text as tells its language."""
    copies: Sequence[tuple[Path, Destination]] = ()
    folder: bool = False
    locale_files: Mapping[str, Path] = field(default_factory=dict)
    """For each of a folder's documents that holds a program's messages in one language, its path from the folder."""

    @property
    def passages(self) -> int:
        return sum(self.counts[name] for name in self.openings)

    @property
    def destinations(self) -> list[Destination]:
        """All that is written."""
        return [destination for _, destination in (*self.documents, *self.copies)]

    def copying(self, names: Collection[str]) -> "Plan":
        """This plan, with some of a folder's documents only copied."""
        copies = [(to.sources[0], to) for _, to in self.documents if str(to.sources[0]) in names]
        for path, destination in copies:
            destination.check(path)
        documents = [(opened, to) for opened, to in self.documents if str(to.sources[0]) not in names]
        openings = {name: texts for name, texts in self.openings.items() if name not in names}
        return replace(self, documents=documents, openings=openings, copies=[*self.copies, *copies])

    def renaming(self, places: Mapping[str, Path]) -> "Plan":
        """This plan, with some of a folder's documents copied, and translated to other paths in the output folder.

        Where the folder has a file with text in that place already, it is a person's translation, and is copied.
        """
        held, moved, openings = {to.path: to.sources[0] for to in self.destinations}, [], {}
        for opened, to in self.documents:
            if to.folder and (place := places.get(name := str(to.sources[0]))):
                if (rival := held.get(path := to.folder / place)) and self.counts.get(str(rival)) != 0:
                    log.warning(
                        f"{name} is not translated, since {rival} is there. `zoo sync` fills in what that lacks."
                    )
                    continue
                _require_room(to.folder, place, False)
                held[path], openings[name] = to.sources[0], self.openings[name]
                moved.append((opened, replace(to, path=path)))
        rest, paths = self.copying(places), {to.path for _, to in moved}
        documents = [(opened, to) for opened, to in rest.documents if to.path not in paths]
        copies = [(path, to) for path, to in rest.copies if to.path not in paths]
        return replace(rest, documents=documents + moved, openings={**rest.openings, **openings}, copies=copies)

    def carry_out(self, translate: Callable[[Document], bytes | None]) -> None:
        """Write every file. Each appears when it is complete. A document whose translation is None is copied.

        Only its translation shows whether a file that is `taken` may stay. Those go first, so a refusal writes nothing.
        """
        copied = list(self.copies)
        for opened, destination in sorted(self.documents, key=lambda document: not document[1].taken):
            if (data := translate(document := replace(opened(), output=str(destination.path or "")))) is None:
                copied.append((Path(document.name), destination))
            with _in_its_folder(destination):
                destination.write([document.data if data is None else data])
        for source, destination in self.copies:
            with _in_its_folder(destination):
                destination.copy(source)
        if self.folder:
            log.info(self._summary(copied))

    def _summary(self, copies: Sequence[tuple[Path, Destination]]) -> str:
        kinds = Counter("links" if to.link else path.suffix.lower() or "with no ending" for path, to in copies)
        counts = ", ".join(
            f"{count:,} {'link' if (kind, count) == ('links', 1) else kind}" for kind, count in kinds.most_common()
        )
        copied = f", and copied {len(copies):,} untranslated: {counts}" if counts else ""
        translated = len(self.destinations) - len(copies)
        return f"Translated {translated:,} file{'s' * (translated != 1)}{copied}."


def plan(
    source: Path,
    target: Path,
    format: str | None = None,
    encoding: str = "utf-8",
    *,
    overwrite: bool = False,
    exclude: Sequence[str] = (),
    glossaries: Sequence[Path] = (),
) -> Plan:
    """The plan for a file or a folder. In a folder, `format` limits the translating to the files with its endings."""
    if source.exists() and same_file(target, [source]):
        raise ZooError(f"{target} would overwrite the input. Name another {'folder' if source.is_dir() else 'file'}.")
    if source.is_dir():
        made = _folder(
            source, target, folders.contents(source, target, exclude), format, encoding, overwrite, glossaries
        )
    elif exclude:
        raise ZooError(f"{named('exclude')} leaves out files of a folder, and {source} is none.")
    else:
        if not format:
            refuse_structured(source, encoding)
        document = Document.open(source, format, encoding)
        check_target(target, format or format_of(source), outright=bool(format))
        made = plan_for(document, Destination(target, overwrite, [source]))
    for destination in made.destinations:
        if destination.path and not destination.link and same_file(destination.path, glossaries):
            raise ZooError(
                f"The output {destination.path} would overwrite the glossary or the memory. Move that, or name another."
            )
    for path, destination in made.copies:
        destination.check(path)
    return made


def plan_for(document: Document, destination: Destination) -> Plan:
    """The plan for one document."""
    destination.empty_input = _is_blank(document.data)
    texts = [passage.text for _, passage in document.passages()]
    return Plan(
        [(lambda: document, destination)], {document.name: len(texts)}, {document.name: detection.openings(texts)}
    )


def check_target(target: Path, format: str | None, outright: bool) -> None:
    """Refuse a path that cannot take a document, or whose ending promises a format that it will not have."""
    refuse_unread(target)
    if not outright and format_of(target) not in (None, format):
        raise ZooError(f"A translation keeps its format, which is {format or PLAIN}. Give {target} the input's ending.")
    require_writable(target)


def _folder(
    source: Path,
    target: Path,
    paths: list[Path],
    format: str | None,
    encoding: str,
    overwrite: bool,
    glossaries: Sequence[Path],
) -> Plan:
    if target.exists() and not target.is_dir():
        raise ZooError(f"{source} is a folder, so its translation is one too, but {target} is a file.")
    wanted = format and (PLAIN if format.lower() == PLAIN else registry.shortest_name(registry.find("format", format)))
    documents, copies, counts, openings, locale_files = [], [], {}, {}, {}
    inputs, written = {place_of(path) for path in paths}, {part for path in paths for part in (path, *path.parents)}
    fragments: set[str] = set()

    def open_linked(path: Path, format: str | None) -> Document:
        return replace(Document.open(path, format, encoding), fragments=fragments)

    for path in paths:
        name, file_format = (
            path.relative_to(source),
            format_of(path) or (PLAIN if path.suffix.lower() == ".txt" else None),
        )
        link = folders.link_in(target, path, source, written) if path.is_symlink() else None
        destination = Destination(target / name, overwrite, [path], target, link)
        _require_room(target, name, bool(link))
        if place_of(target / name) in inputs:
            raise ZooError(f"The translation of {path} would overwrite the input {target / name}. Name another folder.")
        translatable = file_format and wanted in (None, file_format) and not link and not same_file(path, glossaries)
        if translatable and not is_for_programs(path, name, encoding):
            opened: Callable[[], Document] = partial(open_linked, path, file_format)
            document = opened()
            texts = [passage.text for _, passage in document.passages()]
            counts[document.name], openings[document.name] = len(texts), detection.openings(texts)
            if naming.is_locale_file(path, document.format):
                locale_files[document.name] = name
            destination.empty_input = _is_blank(document.data)
            documents.append((opened, destination))
        else:
            destination.empty_input = not link and not path.stat().st_size
            copies.append((path, destination))
    if not documents:
        kinds = f"in the format {wanted}" if wanted else f"that ends with {', '.join(endings())} or .txt"
        raise ZooError(f"{source} holds no file to translate {kinds}.")
    for path, _ in copies:
        if not wanted and (kind := UNREAD.get(path.suffix.lower())):
            log.warning(f"{path} is copied as it is, since {kind} files are not translated.")
    return Plan(documents, counts, openings, copies, True, locale_files)


def _require_room(target: Path, name: Path, is_link: bool) -> None:
    """Refuse an output folder in which a link, or a file or folder of the wrong kind, stands in the way of a file."""
    for part in (name, *name.parents[:-1]):
        if (path := target / part).is_symlink():
            if not (is_link and part == name):
                raise ZooError(f"{path} is a link, and writing there would change what it points to. Remove the link.")
        elif path.exists() and path.is_dir() == (part == name):
            raise ZooError(f"{path} is a {'folder' if path.is_dir() else 'file'}, unlike its input. Move it away.")


@contextmanager
def _in_its_folder(destination: Destination) -> Iterator[None]:
    """Make the folders of a folder's file, each as private as its counterpart in the input."""
    with ExitStack() as stack:
        if destination.folder and destination.path:
            depth = len(destination.path.relative_to(destination.folder).parts)
            for new, old in reversed(
                [*zip(destination.path.parents[:depth], destination.sources[0].parents, strict=False)]
            ):
                if not new.exists():
                    stack.enter_context(making(new))
                    with suppress(PermissionError):
                        new.chmod(new.stat().st_mode & (old.stat().st_mode | 0o7700))
        yield


def _is_blank(data: bytes) -> bool:
    return not data.strip(b" \t\r\n\0\xef\xbb\xbf\xff\xfe")  # White space and byte-order marks, in UTF-8 or UTF-16.

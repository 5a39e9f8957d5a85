"""A file in a format: choosing the format, getting its passages, and writing it with their translations."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath
from typing import Any

from zoo import registry
from zoo.documents import edges
from zoo.documents.contract import Bitext, Edit, Format, Job, TextFormat
from zoo.documents.units import Changes, Unit
from zoo.errors import ZooError
from zoo.text import binary, languages
from zoo.text.inline import Passage
from zoo.text.lines import open_bytes

MAX_FILE = 200_000_000
"""The most bytes of a document."""
PLAIN = "text"
"""The name of what is no format: one line out for each line in."""
UNREAD = {
    ".pdf": "PDF",
    ".doc": "Word 97",
    ".rtf": "RTF",
    ".odt": "OpenDocument",
    ".ods": "OpenDocument",
    ".odp": "OpenDocument",
    ".pages": "Pages",
    ".hwp": "Hangul (HWP)",
    ".hwpx": "Hangul (HWPX)",
    ".ppt": "PowerPoint 97",
    ".xls": "Excel 97",
    ".eml": "E-mail",
    ".emlx": "E-mail",
    ".mbox": "Mailbox",
    ".mo": "compiled gettext",
}
"""Documents that would be ruined if they were read as lines. They are refused, unless a plugin reads them."""
_INSTEAD = {".ods": ".xlsx", ".xls": ".xlsx", ".odp": ".pptx", ".ppt": ".pptx", ".mo": ".po"}
_INSTEAD |= dict.fromkeys([".eml", ".emlx", ".mbox"], ".html or .txt")
_HEAD = 64  # Bytes that tell a file's kind.


class PlainText(TextFormat):
    """Text in which each line is a passage."""

    def edits(self, text: str, job: Job) -> Iterator[Edit]:
        number, start = 1, 0
        for line in re.finditer(r"(?m)^[^\S\n]*+\S.*", text):
            number, start = number + text.count("\n", start, line.start()), line.start()
            yield Edit(*line.span(), job.translate(Passage(line[0]), number).text)


def format_of(name: str | PurePath) -> str | None:
    """The name of the format that a file's ending belongs to, or None. Built-in formats come first."""
    lowered = PurePath(name).name.lower()
    claims = [
        (len(ending), plugin)
        for plugin in registry.of_kind("format")
        for ending in plugin.spec.endings
        if lowered.endswith(ending.lower())
    ]
    return registry.shortest_name(max(claims, key=lambda claim: claim[0])[1]) if claims else None


def endings() -> list[str]:
    """The endings of every format that can be used."""
    return [ending for plugin in registry.of_kind("format") if not plugin.error for ending in plugin.spec.endings]


def refuse_unread(name: str | PurePath, ending: str = "") -> None:
    """Raise if a file is one that no format reads, such as a PDF or a picture. `ending` stands in for its name's."""
    ending = ending or PurePath(name).suffix.lower()
    if (kind := UNREAD.get(ending)) and not format_of(ending):
        instead = _INSTEAD.get(ending, ".docx, or its text as .txt")
        raise ZooError(f"{name}: {kind} files are not translated. Save it as {instead}.", "format")
    if (kind := binary.kind_by_name(name)) and not format_of(name):
        raise _no_document(name, kind)


def require_format(name: str, head: bytes = b"", format: str | None = None) -> str:
    """The format of a file that begins with `head`: the one given, or that of its name. A .txt is plain text."""
    if head.startswith(b"%PDF-"):
        refuse_unread(name, ".pdf")
    if not format:
        refuse_unread(name)
        kind = binary.kind_by_content(head)
        if kind in (binary.PICTURE, binary.RECORDING) and not binary.kind_by_name(name):  # Or a plugin reads it.
            raise _no_document(name, kind)
    format = format or format_of(name) or (PLAIN if name.lower().endswith(".txt") else None)
    if not format and re.fullmatch(r"\.[^\W\d]\w*", ending := PurePath(name).suffix.lower()):
        known = ", ".join(endings())
        raise ZooError(f"{name}: {ending} files are not translated. Use one of these: {known}, .txt.", "format")
    if not format:
        raise ZooError(
            f"The name {name} does not tell its format. End it with {', '.join(endings())} or .txt.", "format"
        )
    return format


def load_format(name: str) -> Format:
    return PlainText() if name.lower() == PLAIN else registry.find("format", name).load()()


@dataclass(frozen=True)
class Document:
    """A file's bytes, and the format that reads them."""

    name: str
    data: bytes
    format: Format
    encoding: str = "utf-8"
    fragments: set[str] = field(default_factory=set, compare=False)
    """`Job.fragments`."""
    keys: frozenset[str] | None = None
    """`Job.only`."""
    output: str = ""
    """`Job.output`."""

    @classmethod
    def of(cls, name: str, data: bytes, format: str | None = None, encoding: str = "utf-8") -> "Document":
        """The document in these bytes. With no `format`, the ending of `name` chooses one, and .txt is plain text."""
        format = require_format(name, data[:_HEAD], format)
        _check_size(name, len(data))
        return cls(name, data, load_format(format), encoding)

    @classmethod
    def open(cls, path: Path, format: str | None = None, encoding: str = "utf-8") -> "Document":
        """The document in a file, as `of` gives it."""
        with open_bytes(path) as file:
            format = require_format(str(path), head := file.read(_HEAD), format)
            _check_size(str(path), path.stat().st_size)
            return cls.of(str(path), head + file.read(MAX_FILE + 1), format, encoding)

    def passages(
        self, language: str | None = None, check_total: Callable[[int], None] = lambda characters: None
    ) -> list[tuple[int, Passage]]:
        """Each passage that has words to translate, with its line. A damaged file raises a `ZooError`.

        `check_total` gets the number of characters that are known so far, and may raise to end the reading.
        """
        passages: list[tuple[int, Passage]] = []
        total = 0

        def collect(passage: Passage, line: int) -> Passage:
            nonlocal total
            job.require_length(len(passage.text), line)
            if passage.has_words:
                passages.append((line, edges.inner(passage)))
                check_total(total := total + len(passages[-1][1].text))
            return passage

        job = self._job(language, translate=collect, check_total=check_total)
        self.format.rewrite(self.data, job)
        return passages

    def written(
        self,
        translations: Iterable[Passage],
        language: str | None = None,
        warn: Callable[[int, str], None] = lambda line, message: None,
    ) -> bytes:
        """The file with a translation in the place of each of `passages(language)`."""
        remaining = iter(translations)

        def fill(passage: Passage, line: int) -> Passage:
            return edges.restored(passage, next(remaining)) if passage.has_words else passage

        return self.format.rewrite(self.data, self._job(language, translate=fill, warn=warn))

    def bitexts(self) -> Sequence[Bitext] | None:
        """The finished translations in the file, or None if its format holds only one language."""
        return self.format.bitexts(self.data, self._job(None))

    def languages(self) -> list[tuple[str | None, str | None]]:
        """The source and the target language that each part of the file states, if its format holds two."""
        return [(part.source_language, part.target_language) for part in self.bitexts() or ()]

    def units(self, language: str | None = None) -> Sequence[Unit] | None:
        """The messages of a source, or of a translation into `language`. None if the format has no keys."""
        return self.format.units(self.data, self._job(language))

    def only(self, keys: Iterable[str]) -> "Document":
        """This document, with only the units of these keys to translate."""
        return replace(self, keys=frozenset(keys))

    def updated(self, target: "Document | None", changes: Changes, language: str) -> bytes:
        """A translation of this document with changes to its units. With no `target`, a new file of those written."""
        name = target.name if target else self.output or self.name
        job = replace(self._job(language), name=name, output=self.output or (name if target else ""))
        return self.format.update(target.data if target else None, self.data, changes, job)

    def _job(self, language: str | None, **calls: Any) -> Job:
        language = language and languages.standard(language)
        job = Job(name=self.name, encoding=self.encoding, language=language, fragments=self.fragments, **calls)
        return replace(job, only=self.keys, output=self.output)


def _no_document(name: str | PurePath, kind: str) -> ZooError:
    return ZooError(f"{name} is {kind}, and no document. Check that it is the right file.", "format")


def _check_size(name: str, size: int) -> None:
    if size > MAX_FILE:
        raise ZooError(f"{name} is larger than {MAX_FILE // 10**6} MB. Split it.", "size")

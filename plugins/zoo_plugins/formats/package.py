"""A zip archive of parts, as Office and EPUB keep a document: read within limits, and written with some replaced."""

import codecs
import io
import posixpath
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from urllib.parse import unquote

from zoo import ZooError
from zoo.documents import Job, Passage
from zoo.documents.markup import MarkupError, scan_xml
from zoo_plugins.formats.elements import Xml
from zoo_plugins.formats.identifiers import is_prose
from zoo_plugins.formats.xliff import XML_DECLARATION

MAX_UNPACKED = 500_000_000
"""The most bytes that an archive may unpack to."""
MAX_XML = 50_000_000
"""The most bytes of the parts that are read."""
MAX_TAGS = 2_000_000
"""The most tags in the parts that are parsed."""
MAX_LINES = 2_000_000
MAX_PARTS = 10_000

_LIMITS = {
    "unpacked": (MAX_UNPACKED, f"unpacks to more than {MAX_UNPACKED // 10**6} MB"),
    "xml": (MAX_XML, f"unpacks to more than {MAX_XML // 10**6} MB of XML"),
    "tags": (MAX_TAGS, f"has more than {MAX_TAGS:,} tags"),
    "lines": (MAX_LINES, f"has more than {MAX_LINES:,} lines"),
    "parts": (MAX_PARTS, f"has more than {MAX_PARTS:,} parts"),
}
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, ValueError)
_UTF16 = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_ENCRYPTED, _UTF8_NAME = 0x1, 0x800  # Flags of an entry.


class Package:
    """The archive in a file's bytes. `kind`, such as "a Word file", is for messages.

    Sizes are checked as the archive states them, and zipfile unpacks no more than that. An archive that lies in an
    `outer` one counts towards its limits.
    """

    def __init__(self, data: bytes, job: Job, kind: str, outer: "Package | None" = None) -> None:
        self.job, self._data, self._kind = job, data, kind
        self.changes = 0
        """How many passages have come back changed."""
        self._spent: Counter[str] = outer._spent if outer else Counter()
        self._texts: dict[str, tuple[str, str]] = {}
        self._parsed: set[str] = set()
        self._changed: dict[str, bytes] = {}
        with self._unpacking():
            self._archive = zipfile.ZipFile(io.BytesIO(data))
        self._spend("parts", len(self._archive.infolist()))
        self.parts = {_name_of(part): part for part in self._archive.infolist()}
        self._names = {name.lower(): name for name in self.parts}
        self._spend("unpacked", sum(part.file_size for part in self.parts.values()))
        if any(part.flag_bits & _ENCRYPTED for part in self.parts.values()):
            raise ZooError(f"{job.name} has a password. Save it with none.")
        if any(part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for part in self.parts.values()):
            raise self.damaged("it is compressed in an unusual way")

    def find(self, link: str, base: str = "") -> str:
        """The name of the part that a link in the part `base` leads to, or "" if there is no such part."""
        path = posixpath.normpath(posixpath.join("/", posixpath.dirname(base), link.replace("\\", "/"))).lstrip("/")
        names = (name if name in self.parts else self._names.get(name.lower()) for name in (unquote(path), path))
        return next(filter(None, names), "")

    def expect(self, names: Iterable[str], parsed: bool = True) -> None:
        """Hold some parts to the limits together, before the costly work on any. `parsed` is for those that will be."""
        names = list(dict.fromkeys(names))
        unread = [name for name in names if name not in self._texts]
        self._spend("xml", sum(self._part(name).file_size for name in unread))
        self._texts |= {name: self._decoded(name) for name in unread}
        self._spend("lines", sum(max(map(self._texts[name][0].count, "\r\n")) for name in unread))
        if parsed:
            self._spend("tags", sum(self._texts[name][0].count("<") for name in names if name not in self._parsed))
            self._parsed.update(names)

    def read(self, name: str) -> bytes:
        with self._unpacking(), self._archive.open(part := self._part(name)) as file:
            return file.read(part.file_size + 1)

    def text(self, name: str) -> str:
        self.expect([name], parsed=False)
        return self._texts[name][0]

    def xml(self, name: str, excerpt: str = "") -> Xml:
        """A part, parsed, or an `excerpt` of one."""
        self.expect([name], parsed=not excerpt)
        self._spend("tags", excerpt.count("<"))
        with self.locating(name):
            return Xml(scan_xml(excerpt or self.text(name)))

    def translate(self, passage: Passage, place: int) -> Passage:
        """`job.translate`, which also counts the `changes`. A passage of nothing but codes and numbers stays."""
        self.job.require_length(len(passage.text), place)
        translation = self.job.translate(passage, place) if is_prose(passage.text) else passage
        self.changes += translation != passage
        return translation

    def save(self, name: str, content: str | bytes) -> None:
        """Give a part new bytes, or a new text in the encoding that it had."""
        if isinstance(content, bytes):
            self._changed[name] = content
        elif content != self.text(name):
            self._changed[name] = content.encode(self._texts[name][1], "xmlcharrefreplace")

    def written(self, first: str = "") -> bytes:
        """The archive with what was saved, or with no `changes` the old one, checked for damage.

        The part named `first` comes first, and is not compressed.
        """
        if not self.changes:
            for name in self.parts:
                self.read(name)
            return self._data
        output = io.BytesIO()
        with zipfile.ZipFile(output, "w") as archive, self._unpacking():
            archive.comment = self._archive.comment
            for name, part in sorted(self.parts.items(), key=lambda entry: entry[0] != first):
                copy = zipfile.ZipInfo(name, part.date_time)
                copy.external_attr = part.external_attr
                method = zipfile.ZIP_STORED if name == first else part.compress_type
                archive.writestr(copy, self._changed.get(name) or self.read(name), method)
        return output.getvalue()

    def damaged(self, cause: str) -> ZooError:
        """The error to raise for an archive that cannot be read. `cause` is a clause."""
        return ZooError(f"{self.job.name} is damaged, or is not {self._kind} ({cause}). Save it again.")

    @contextmanager
    def locating(self, name: str) -> Iterator[None]:
        """Turn broken markup into the error that names the part and its line."""
        try:
            yield
        except MarkupError as error:
            place = f"Line {error.line} of {name} in {self.job.name}"
            raise ZooError(f"{place} cannot be read: {error.reason}. Save the file again.") from error

    def _part(self, name: str) -> zipfile.ZipInfo:
        if not name or name not in self.parts:
            raise self.damaged(f"it has no {name}" if name else "a part is missing")
        return self.parts[name]

    def _decoded(self, name: str) -> tuple[str, str]:
        """A part's text, with any byte-order mark, and its encoding."""
        data = self.read(name)
        declared = XML_DECLARATION.match(data[:200].decode("latin-1"))
        encoding = _UTF16.get(data[:2]) or (declared[1] if declared and "utf" not in declared[1].lower() else "utf-8")
        try:
            return data.decode(encoding), encoding
        except (UnicodeError, LookupError) as error:
            raise self.damaged(f"{name} is not {encoding.upper()} text") from error

    def _spend(self, what: str, amount: int) -> None:
        self._spent[what] += amount
        if self._spent[what] > _LIMITS[what][0]:
            raise ZooError(f"{self.job.name} {_LIMITS[what][1]}. Split it.")

    @contextmanager
    def _unpacking(self) -> Iterator[None]:
        try:
            yield
        except ZooError:
            raise
        except _DAMAGE as error:
            raise self.damaged(str(error) or "it ends too early") from error


def _name_of(part: zipfile.ZipInfo) -> str:
    """An entry's name. It is UTF-8 also where the archive does not say so, and zipfile took it for cp437."""
    with suppress(UnicodeError):
        if not part.flag_bits & _UTF8_NAME:
            return part.filename.encode("cp437").decode()
    return part.filename

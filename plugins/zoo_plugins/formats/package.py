"""A zip archive of parts, as Word and its kin keep a document: read within limits, and written with some replaced."""

import io
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

from zoo import ZooError

MAX_UNPACKED = 500_000_000
"""The most bytes that an archive may unpack to."""
MAX_XML = 50_000_000
"""The most bytes of the parts that are read together."""
MAX_PARTS = 10_000

_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, NotImplementedError, RuntimeError)


class Package:
    """The archive in a file's bytes. `name` and `kind`, such as "Word", are for messages.

    Sizes are checked as the archive states them, and zipfile unpacks no more than that.
    """

    def __init__(self, data: bytes, name: str, kind: str) -> None:
        self._data, self._name, self._kind = data, name, kind
        with self._unpacking():
            self._archive = zipfile.ZipFile(io.BytesIO(data))
        self._parts = self._archive.infolist()
        self.names = self._archive.namelist()
        if len(self._parts) > MAX_PARTS:
            raise ZooError(f"{name} has more than {MAX_PARTS:,} parts. Split it.")
        self._check_size(self._parts, MAX_UNPACKED, "")
        if any(part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for part in self._parts):
            raise self.damaged(f"it is compressed in a way that {kind} does not use")

    def read(self, names: Iterable[str]) -> dict[str, bytes]:
        """The bytes of some parts that hold XML, by name."""
        with self._unpacking():
            parts = [self._archive.getinfo(name) for name in names]
        self._check_size(parts, MAX_XML, " of XML")
        return {part.filename: self._unpack(part) for part in parts}

    def written(self, changed: Mapping[str, bytes]) -> bytes:
        """The archive with new bytes for the parts in `changed`. With none, it is the old one, checked for damage."""
        if not changed:
            for part in self._parts:
                self._unpack(part)
            return self._data
        output = io.BytesIO()
        with zipfile.ZipFile(output, "w") as archive:
            archive.comment = self._archive.comment
            for part in self._parts:
                copy = zipfile.ZipInfo(part.filename, part.date_time)
                copy.external_attr = part.external_attr
                archive.writestr(copy, changed.get(part.filename) or self._unpack(part), part.compress_type)
        return output.getvalue()

    def damaged(self, cause: str) -> ZooError:
        """The error to raise for an archive that cannot be read. `cause` is a clause."""
        return ZooError(f"{self._name} is damaged, or is not a {self._kind} file ({cause}). Save it again.")

    def _unpack(self, part: zipfile.ZipInfo) -> bytes:
        with self._unpacking(), self._archive.open(part) as file:
            return file.read(part.file_size + 1)

    def _check_size(self, parts: list[zipfile.ZipInfo], limit: int, what: str) -> None:
        if sum(part.file_size for part in parts) > limit:
            raise ZooError(f"{self._name} unpacks to more than {limit // 10**6} MB{what}. Split it.")

    @contextmanager
    def _unpacking(self) -> Iterator[None]:
        try:
            yield
        except _DAMAGE as error:
            raise self.damaged(error.args[0] if error.args else "it ends too early") from error

"""The one rule for every file that a command writes: nothing that a person wrote is replaced unasked.

A file is replaced only if it is empty, or if it is our own output and nobody has edited it since. What tells is its
receipt: a small file in the user's state folder, named after the output's path, with a hash of what was written there.
Any other file is `taken`, and is refused unless `overwrite` is given or it holds just what would be written.
"""

import hashlib
import json
import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO, Any

from platformdirs import user_state_path

from zoo.errors import ZooError, named
from zoo.files import (
    compressed,
    is_stream,
    making,
    place_of,
    replacing,
    reporting,
    require_writable,
    tidy_exit,
    writing,
)

_LINK = "link to "


@dataclass(frozen=True)
class Receipt:
    """What is remembered of an output. Its paths are absolute, or empty."""

    digest: str
    source: str
    """The file or folder that it was made from."""
    folder: str
    """The output folder that it is a part of."""
    note: str
    """Whatever its writer will want to know, such as a job's options."""

    @classmethod
    def of(cls, path: Path) -> "Receipt | None":
        """The receipt of the last output at this path, which may have been edited since."""
        with suppress(OSError, ValueError, TypeError):
            return cls(**json.loads(_receipt_file(path).read_bytes()))
        return None


@dataclass
class Destination:
    """Where a result goes: a file under the rule, a pipe or a device, or with no `path` standard output."""

    path: Path | None
    overwrite: bool = False
    sources: Sequence[Path] = ()
    """The files that it is made from. Nobody may read it who may not read them."""
    folder: Path | None = None
    """The output folder that it is a part of. There it gets the permissions of its source, execute bits too."""
    link: str | None = None
    """Where it points, if it is to be a symbolic link."""
    empty_input: bool = False
    """Whether it is made from no text. Then it replaces nothing, even with `overwrite`."""

    @property
    def file(self) -> Path | None:
        """The real path of the file that is written, or None for a stream."""
        if self.path is None or is_stream(self.path):
            return None
        return place_of(self.path) if self.link else Path(os.path.realpath(self.path))

    @property
    def receipt(self) -> Receipt | None:
        """The file's receipt, if it is our output and is unedited."""
        receipt = (file := self.file) and Receipt.of(file)
        return receipt if file and receipt and receipt.digest == _digest(file) else None

    @property
    def taken(self) -> bool:
        """Whether something is there now that may not be replaced."""
        if not ((file := self.file) and os.path.lexists(file) and file.lstat().st_size):
            return False
        return self.empty_input or not (self.overwrite or self.receipt)

    def refusal(self) -> ZooError:
        """The error for a file that is `taken`."""
        if self.empty_input:
            return ZooError(f"The input is empty, so {self.path} is left as it is. Check the input, or delete that.")
        edited = self.file and Receipt.of(self.file)
        cause = "has been changed since it was written" if edited else "exists, and is not known as an earlier output"
        return ZooError(f"{self.path} {cause}. To replace it, give {named('overwrite', True)}.")

    def check(self, original: Path | None = None) -> None:
        """Refuse now a file that is `taken`, unless it is the same as the `original` of a `copy`, or as the `link`."""
        if self.taken and _digest(self.file) != (_LINK + self.link if self.link else _digest(original) or ""):
            raise self.refusal()

    def write(self, blocks: Iterable[bytes], note: Iterable[str] = ()) -> None:
        """Write these bytes, compressed if the name says so. A stream gets each block at once.

        A file appears when it is complete, and has no name until then, so a kill leaves nothing. One that is `taken` is
        refused at the first block that differs. The parts of the receipt's `note` are read last.
        """
        if not (self.path and (file := self.file)):
            return self._stream(blocks)
        require_writable(self.path)
        with (
            tidy_exit(),
            reporting(self.path),
            TemporaryFile(dir=file.parent) as draft,
            file.open("rb") if self.taken else nullcontext() as held,
        ):
            with compressed(draft, self.path, "wb") as packed:
                for block in blocks:
                    packed.write(block)
                    if held:
                        draft.seek(held.tell())
                        if (new := draft.read()) != held.read(len(new)):
                            raise self.refusal()
            return self._put(draft, file, "".join(note))

    def copy(self, original: Path) -> None:
        """Write the bytes of a file as they are, or make the `link`."""
        file = self.file
        assert file
        with reporting(file):
            if not self.link:
                with original.open("rb") as data:
                    return self._put(data, file)
            self.check()
            file.unlink(missing_ok=True)
            file.symlink_to(self.link, original.is_dir())
        return self._keep_receipt(file, _LINK + self.link)

    def restrict(self, path: Path) -> None:
        """Take from a file the permissions that the `sources` do not give to others. In a folder, add execute bits."""
        mode = path.stat().st_mode
        for source in filter(Path.is_file, self.sources):
            given = source.stat().st_mode
            mode = (mode | (given & 0o111 & mode >> 2 if self.folder else 0)) & (given | 0o700)
        with suppress(PermissionError):  # It is another user's, or the disk keeps no permissions.
            path.chmod(mode)

    def _stream(self, blocks: Iterable[bytes]) -> None:
        if self.path is None and sys.stdout is None:
            raise ZooError(f"Standard output is closed. Name a file with {named('output')}.")
        with writing(self.path) if self.path else nullcontext(sys.stdout.buffer) as stream:
            for block in blocks:
                stream.write(block)
                stream.flush()

    def _put(self, data: IO[bytes], file: Path, note: str = "") -> None:
        """Apply the rule at the last moment, since a person may have saved the file while we worked."""
        digest, is_new = _hashed(data), not file.exists()
        if digest != _digest(file):
            with replacing(file) as new:
                if is_new and self.folder and self.sources:
                    with suppress(PermissionError):
                        Path(new.name).chmod(self.sources[0].stat().st_mode & 0o777)
                self.restrict(Path(new.name))
                data.seek(0)
                shutil.copyfileobj(data, new)
                if self.taken:
                    raise self.refusal()
        self.restrict(file)
        self._keep_receipt(file, digest, note)

    def _keep_receipt(self, file: Path, digest: str, note: str = "") -> None:
        with suppress(OSError, ValueError):  # Without a receipt the file is only safer.
            source = os.path.commonpath([*map(os.path.realpath, self.sources)]) if self.sources else ""
            receipt = Receipt(digest, source, str(self.folder.resolve()) if self.folder else "", note)
            (path := _receipt_file(file)).parent.mkdir(0o700, parents=True, exist_ok=True)
            path.write_text(json.dumps(asdict(receipt)), "ascii")  # A torn one is no JSON, so it counts as none.


@contextmanager
def staging(path: Path, overwrite: bool) -> Iterator[Path]:
    """Where to make a file or a folder, which goes to `path` when the block ends without an error.

    A folder that is there may hold only an earlier one's files, which give way. With `overwrite`, others' files stay.
    """
    home = next(parent for parent in path.resolve().parents if parent.exists())
    with tidy_exit(), reporting(path), TemporaryDirectory(".partial", ".", home) as scratch:
        yield (staged := Path(scratch, path.resolve().name))
        if path.exists() and path.is_dir() != staged.is_dir():
            raise ZooError(f"{path} is a {'folder' if path.is_dir() else 'file'}, and the output is not. Name another.")
        folder = path if staged.is_dir() else None
        files = {path / file.relative_to(staged): file for file in (staged, *staged.rglob("*")) if file.is_file()}
        held = (file for file in (path, *path.rglob("*")) if file.is_file() and file.name != ".DS_Store")
        earlier = []
        for destination in (Destination(file, overwrite) for file in held):
            destination.check(files.get(destination.path or path))
            if folder and (receipt := destination.receipt) and receipt.folder == str(path.resolve()):
                earlier.append(destination.path or path)
        if folder and not path.exists():  # It appears whole, and its files then only get their receipts.
            with making(path.parent):
                staged.rename(path.resolve())
            files = {file: file for file in files}
        for file, original in files.items():
            with making(file.parent):
                Destination(file, overwrite, folder=folder).copy(original)
        for file in set(earlier) - set(files):
            file.unlink()


def _digest(path: Path | None) -> str | None:
    """A hash of a file's bytes, or where a link points. None if there is nothing that can be read."""
    with suppress(OSError):
        if path and path.is_symlink():
            return _LINK + str(path.readlink())
        if path:
            with path.open("rb") as file:
                return _hashed(file)
    return None


def _hashed(file: Any) -> str:
    file.seek(0)
    return hashlib.file_digest(file, "sha256").hexdigest()


def _receipt_file(path: Path) -> Path:
    return user_state_path("nmt-zoo") / "outputs" / hashlib.sha256(os.fsencode(place_of(path))).hexdigest()[:32]

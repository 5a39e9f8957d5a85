"""Paths as users type them, and writing a file so that a crash or a full disk leaves the old one whole."""

import bz2
import errno
import glob
import gzip
import lzma
import os
import secrets
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path, PureWindowsPath
from typing import Any, BinaryIO, NoReturn

from zoo.errors import ZooError

COMPRESSIONS: dict[str, Callable[[BinaryIO, str], Any]] = {
    ".gz": lambda file, mode: gzip.GzipFile("", mode, fileobj=file, mtime=0),  # No name or time goes into the header.
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
"""For each ending of a name, a function that wraps an open file for the mode `rb` or `wb`."""

Name = str | os.PathLike[str]
"""A file, a folder or a model, as a user names it."""

_ENDING = (signal.SIGTERM,) if sys.platform == "win32" else (signal.SIGTERM, signal.SIGHUP)
_MOST_LINKS = 40
_ABSENT = (errno.ENOENT, errno.ENOTDIR, errno.EBADF, errno.EINVAL)  # Windows gives the last for a name with a *.


def last_part(name: str | os.PathLike[str]) -> str:
    """A path without its folders, whichever system it was written on."""
    return PureWindowsPath(name).name or "."


def expand(name: str | os.PathLike[str]) -> Path:
    """The path that a user means, in which `~` is the home folder. One that the system cannot look up is a `ZooError`.

    `Path.expanduser` would raise for a name such as `~draft.csv`, which is nobody's home.
    """
    path = Path(os.path.expanduser(name))  # noqa: PTH111
    try:
        path.stat()
    except OSError as error:
        if error.errno not in _ABSENT:
            raise ZooError(f"Cannot use {path}: {error.strerror}. Check the path.") from error
    except ValueError as error:
        raise ZooError(f"Cannot use {str(path)!r}: it holds a character that no name can. Check the path.") from error
    return path


def descriptor(path: Path) -> int | None:
    """The number of the open stream that a path such as /dev/stdout or /dev/fd/3 stands for, or None for any other."""
    for _ in range(_MOST_LINKS):
        if path.name.isdecimal() and os.path.realpath(path.parent) == os.path.realpath("/dev/fd"):
            return int(path.name)
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None


def is_stream(path: Path) -> bool:
    """Whether a path names a pipe, a device or an open stream, which can be neither read twice nor replaced."""
    return descriptor(path) is not None or (path.exists() and not path.is_file() and not path.is_dir())


def place_of(path: Path) -> Path:
    """A path's real place, which for a link is not where it points."""
    return Path(os.path.realpath(path.parent), path.name)


def same_file(path: Path, others: Iterable[Path | None]) -> Path | None:
    """The first of the `others` that writing to `path` would overwrite, by whatever name. A stream overwrites none."""
    for other in () if is_stream(path) else filter(None, others):
        if (
            path.samefile(other)
            if path.exists() and other.exists()
            else os.path.realpath(path) == os.path.realpath(other)
        ):
            return other
    return None


def compressed(file: Any, path: Path, mode: str) -> Any:
    """A context manager that gives `file` behind the compression that the ending of `path` names, if it names one."""
    wrap = COMPRESSIONS.get(path.suffix.lower())
    return wrap(file, mode) if wrap else nullcontext(file)


def require_writable(path: Path) -> None:
    """Refuse a path at which no file can be made."""
    if path.is_dir():
        raise ZooError(f"{path} is a folder. Name a file in it.")
    if not is_stream(path) and not (path.parent.is_dir() and os.access(path.resolve().parent, os.W_OK)):
        raise ZooError(f"Cannot write {path}: {path.parent} is not a folder that can be written to.")


@contextmanager
def writing(path: Path) -> Iterator[BinaryIO]:
    """The output that a user named, compressed if its name says so. A file is replaced whole, and a stream added to."""
    require_writable(path)
    opened = _streaming if is_stream(path) else replacing
    with reporting(path), opened(path) as raw, compressed(raw, path, "wb") as file:
        yield file


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A new file beside `path`, which takes its place only when the block has ended without an error."""
    path = Path(os.path.realpath(path))
    partial = path.with_name(f".{path.name[:50]}.{secrets.token_hex(4)}.partial")  # A name has at most 255 bytes.
    with tidy_exit(), reporting(path):
        try:
            with partial.open("wb") as file:
                if path.exists():
                    partial.chmod(path.stat().st_mode)
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            with suppress(OSError):
                partial.unlink()


def remove_partials(path: Path) -> None:
    """Delete what a process left beside a file when it was killed in `replacing`. None may be writing it now."""
    for partial in path.parent.glob(f".{glob.escape(path.name[:50])}.{'[0-9a-f]' * 8}.partial"):
        with suppress(OSError):
            partial.unlink()


@contextmanager
def making(folder: Path) -> Iterator[None]:
    """Make a folder for a block, with its parents. Those that the block leaves empty are removed again."""
    made = [parent for parent in (folder, *folder.parents) if not parent.exists()]
    with reporting(folder):
        folder.mkdir(parents=True, exist_ok=True)
    try:
        yield
    finally:
        for parent in made:
            with suppress(OSError):
                parent.rmdir()


@contextmanager
def tidy_exit() -> Iterator[None]:
    """In this block SIGTERM and SIGHUP raise SystemExit, so that `finally` clauses run. A program's handlers stay."""
    main = threading.current_thread() is threading.main_thread()
    fatal = [number for number in _ENDING if main and signal.getsignal(number) == signal.SIG_DFL]

    def handle_with(handler: Any) -> None:
        for number in fatal:
            signal.signal(number, handler)

    def leave(number: int, _: object) -> NoReturn:
        handle_with(signal.SIG_IGN)  # `timeout` sends its signal twice, and the second must not cut the tidying short.
        raise SystemExit(128 + number)

    handle_with(leave)
    try:
        yield
    finally:
        handle_with(signal.SIG_DFL)


def _streaming(path: Path) -> BinaryIO:
    """A stream, open for writing. Opening /dev/stdout by its name would empty the file that the shell sends it to."""
    number = descriptor(path)
    return path.open("wb") if number is None else os.fdopen(number, "wb", closefd=False)


@contextmanager
def reporting(path: Path) -> Iterator[None]:
    """Turn a failure to write `path` into a `ZooError`. A reader that has left, as `head` does, is no failure."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise ZooError(f"Cannot write {path}: {error.strerror}.") from error

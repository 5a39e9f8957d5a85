"""All that a sync does to a target on the disk."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_state_path

from zoo.errors import ZooError
from zoo.files import making, replacing, reporting
from zoo.outputs import Destination
from zoo.sync.pairs import KEPT, FilePair
from zoo.sync.units import LeftAloneError, digest_of

log = logging.getLogger(__name__)


def read(path: Path) -> bytes | None:
    """A file's bytes, or None if there is none."""
    try:
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise ZooError(f"Cannot read {path}: {error.strerror}.") from error


def replace(pair: FilePair, before: bytes | None, data: bytes | None) -> None:
    """Write or delete a target, unless somebody has saved it since it was read. That is checked at the last moment."""

    def require_unchanged() -> None:
        if read(pair.target) != before:
            raise LeftAloneError("It was changed during this run. Sync again.")

    if data is None:
        require_unchanged()
        with reporting(pair.target):
            pair.target.unlink()
        with suppress(OSError):
            pair.target.parent.rmdir()
        return
    with making(pair.target.parent), replacing(pair.target) as file:
        if before is None:
            Destination(pair.target, sources=[pair.source], folder=pair.target.parent).restrict(Path(file.name))
        file.write(data)
        require_unchanged()


def keep(root: Path, pair: FilePair, data: bytes) -> None:
    """Keep a copy of a target that holds more of a person's than the lock does."""
    name = Path(pair.name.file)
    path = root / KEPT / name.with_name(f"{name.stem}.{digest_of(data)[:8]}{name.suffix}")
    if not path.resolve().is_relative_to(root / KEPT):
        raise ZooError(f"{path} leads out of {KEPT}. Remove the link.")
    with making(path.parent), replacing(path) as file:
        Destination(path, sources=[pair.target]).restrict(Path(file.name))
        file.write(data)
    log.info("%s may hold a person's work, so it is kept as it was in %s.", pair.shown, path.relative_to(root))


def state_file(root: Path, kind: str) -> Path:
    """A file about a project that is no part of it."""
    return user_state_path("nmt-zoo") / "sync" / f"{digest_of(str(root))}.{kind}"


@contextmanager
def alone(root: Path) -> Iterator[None]:
    """Keep a second sync of the same project out. The system lifts this when a process is killed."""
    turn = FileLock(state_file(root, "running"), blocking=False)
    try:
        turn.acquire()
    except Timeout:
        raise ZooError(f"Another `zoo sync` is running in {root}. Wait for it to end.") from None
    except OSError:
        pass  # A container's home may be read-only.
    try:
        yield
    finally:
        turn.release()

"""Our own cache of the models that catalogs offer as files. Each is a folder, which appears whole or not at all.

firefox/ko-en/              the model's files, and `.offer.json`: the offer, and each file's SHA-256
firefox/.ko-en.lock         held by the process that changes the folder
firefox/.ko-en.partial/     its download, which the next one clears away if that process is killed
"""

import gzip
import hashlib
import json
import os
import shutil
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import fields
from pathlib import Path
from typing import Any

from filelock import FileLock
from platformdirs import user_cache_path

from zoo import network
from zoo.catalog import Download, Offer, is_stored_name
from zoo.errors import ZooError
from zoo.files import expand, replacing, tidy_exit
from zoo.progress import show_download

_MANIFEST = ".offer.json"
_LARGEST_UNSTATED = 100_000_000  # Bytes of a file whose size the catalog does not give.


def root() -> Path:
    """The cache's folder, which need not exist yet."""
    return expand(os.environ.get("ZOO_MODELS") or user_cache_path("nmt-zoo") / "models")


def folder(name: str) -> Path | None:
    """The folder of the model `CATALOG:KEY`, if it is here with all its files."""
    return _place(name) if is_stored_name(name) and _manifest(_place(name)) else None


def offers() -> list[Offer]:
    """The offers of the models that are here, without their files."""
    manifests = [_manifest(path) for path in sorted(root().glob("*/[!.]*"))]
    return [manifest["offer"] for manifest in manifests if manifest]


def as_json(offer: Offer) -> dict[str, Any]:
    """The keywords that make an offer again, but for its files."""
    keywords = {field.name: getattr(offer, field.name) for field in fields(offer) if field.name != "files"}
    return keywords | {"sources": list(offer.sources), "targets": list(offer.targets)}


def fetch(offer: Offer, check: Callable[[Path], object]) -> bool:
    """Download an offer's files, unless just these are here and intact, and say whether it did.

    `check` raises for a folder that is no model. Any failure leaves the folder that was here before.
    """
    place = _place(offer.name)
    edition = hashlib.sha256(repr(sorted(offer.files.items())).encode()).hexdigest()
    with _locked(place) as scratch:
        present = _manifest(place)
        if present and present["edition"] == edition and present["files"] == _digests(place, offer):
            return False
        (new := scratch / "new").mkdir()
        for name, file in offer.files.items():
            if isinstance(file, bytes):
                (new / name).write_bytes(file)
            else:
                _download(file, new / name, scratch / "download", offer.name)
        try:
            check(new)
        except ZooError as error:
            raise ZooError(error.text.replace(str(new), offer.name)) from error
        with replacing(new / _MANIFEST) as manifest:
            record = {"offer": as_json(offer), "edition": edition, "files": _digests(new, offer)}
            manifest.write(json.dumps(record, indent=2).encode())
        if place.exists():
            place.rename(scratch / "old")
        new.rename(place)
    return True


def remove(name: str) -> None:
    """Delete the model `CATALOG:KEY`."""
    with _locked(_place(name)) as scratch, suppress(FileNotFoundError):
        _place(name).rename(scratch / "old")


def _place(name: str) -> Path:
    return root().joinpath(*name.lower().split(":"))


def _manifest(place: Path) -> dict[str, Any] | None:
    """What a folder's manifest holds, or None if that is damaged or one of the files has gone."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        manifest = json.loads((place / _MANIFEST).read_bytes())
        if manifest["edition"] and all((place / file).is_file() for file in manifest["files"]):
            return {**manifest, "offer": Offer(**manifest["offer"])}
    return None


@contextmanager
def _locked(place: Path) -> Iterator[Path]:
    """Wait until no other process changes a model's folder, and give an empty one beside it for the block."""
    scratch = place.with_name(f".{place.name}.partial")
    try:
        place.parent.mkdir(parents=True, exist_ok=True)
        with tidy_exit(), FileLock(place.with_name(f".{place.name}.lock")):
            shutil.rmtree(scratch, ignore_errors=True)
            scratch.mkdir()
            try:
                yield scratch
            finally:
                shutil.rmtree(scratch, ignore_errors=True)
    except OSError as error:
        mend = "Make room, or set ZOO_MODELS to another folder"
        raise ZooError(f"The cache {root()} cannot be written ({error.strerror}). {mend}.") from error


def _download(file: Download, path: Path, scratch: Path, model: str) -> None:
    """Fetch a file into `scratch` and unpack it to `path`. Neither may grow far past the size that was promised."""
    limit, label = file.size or _LARGEST_UNSTATED, f"{path.name} of {model}"

    def refusal(fault: str) -> ZooError:
        return network.HostError(f"{network.host_of(file.url)} sent {label}, which {fault}", "Try again later")

    with (
        network.opened(file.url) as (blocks, size),
        show_download(size, path.name, model) as progress,
        scratch.open("wb") as sink,
    ):
        for block in blocks:
            progress(sink.write(block))
            if sink.tell() > limit * 1.01 + 1000:  # Gzip makes noise a little larger.
                raise refusal(f"has over {limit:,} bytes")
    with scratch.open("rb") as received, path.open("wb") as unpacked:
        packed = received.peek(2).startswith(b"\x1f\x8b") and path.suffix != ".gz"
        content = gzip.GzipFile(fileobj=received) if packed else received
        try:
            while unpacked.tell() <= limit and unpacked.write(content.read(1 << 20)):
                pass
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise refusal("is damaged") from error
        unpacked.flush()
        os.fsync(unpacked.fileno())
    if (length := path.stat().st_size) > limit:
        raise refusal(f"has over {limit:,} bytes")
    if length < (file.size or 0) or (file.sha256 and _digest(path) != file.sha256.lower()):
        raise refusal("is damaged: its size or its checksum is wrong")


def _digests(place: Path, offer: Offer) -> dict[str, str]:
    return {name: _digest(place / name) for name in offer.files}


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()

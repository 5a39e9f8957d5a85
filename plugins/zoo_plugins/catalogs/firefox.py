"""The models that Firefox translates with, from Mozilla's index or from the one that `ZOO_FIREFOX_INDEX` names.

    {"baseUrl": "https://…", "models": {"ko-en": [{"architecture": "base-memory", "releaseStatus": "Release",
      "files": {"model": {"path": "….bin.gz", "uncompressedSize": 43977787, "uncompressedHash": "…"},
                "vocab": {"path": "….spm.gz"}}}]}}

An entry that cannot be understood is passed over. A file's name in the cache never comes from the index.
"""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote, urljoin

from zoo import ZooError
from zoo.catalog import Download, Offer, read_index

INDEX = "https://storage.googleapis.com/moz-fx-translations-data--303e-prod-translations-data/db/models.json"

_SHAPES = ("base-memory", "base", "tiny")  # The first is nearly as good as the second, and a quarter smaller.
_USUAL_SIZE = 44_000_000
_CARD = b"---\nlicense: mpl-2.0\n---\n\nOne of the models of Firefox Translations: https://github.com/mozilla/translations\n"
_MALFORMED = (LookupError, OverflowError, TypeError, ValueError, AttributeError)


def offers(online: bool) -> Iterator[Offer]:
    """The best entry of each pair."""
    if not online:
        return
    address = os.environ.get("ZOO_FIREFOX_INDEX", "").strip() or INDEX
    if not re.match(r"\w{2,}://", address):
        address = Path(os.path.expanduser(address)).absolute().as_uri()  # noqa: PTH111
    index = read_index(address)
    if not (isinstance(index, dict) and isinstance(index.get("models"), dict)):
        raise ZooError("The index of Firefox's models has no 'models'. Check ZOO_FIREFOX_INDEX.")
    base = urljoin(address, str(index.get("baseUrl") or ".").rstrip("/") + "/")
    if base.startswith("file:") and not address.startswith("file:"):
        raise ZooError("The index of Firefox's models points at this machine's files. Check ZOO_FIREFOX_INDEX.")
    for key, entries in index["models"].items():
        usable = []
        for entry in entries if isinstance(entries, list) else [entries]:
            with suppress(*_MALFORMED):
                usable.append((_preference(entry), _offer(key, entry, base)))
        if usable:
            yield min(usable, key=lambda pair: pair[0])[1]


def _preference(entry: dict[str, Any]) -> tuple[bool, bool, int]:
    """Lower for a released model than for a nightly one, which comes before one with no status. Then by its shape."""
    status, shape = str(entry.get("releaseStatus") or "").lower(), entry.get("architecture")
    return not status.startswith("release"), not status, _SHAPES.index(shape) if shape in _SHAPES else len(_SHAPES)


def _offer(key: str, entry: dict[str, Any], base: str) -> Offer:
    codes = key.split("-") if key.count("-") == 1 else [entry["sourceLanguage"], entry["targetLanguage"]]
    codes = [code.lower().replace("-", "_") for code in codes]
    source, target = (re.sub(r"_(.+)", lambda part: f"-{part[1].title()}", code) for code in codes)  # zh_hant: zh-Hant
    listed = entry["files"]
    split = {"srcVocab": "srcvocab.spm", "trgVocab": "trgvocab.spm"}
    names = {"model": "model.bin"} | (split if all(map(listed.get, split)) else {"vocab": "vocab.spm"})
    files = {name: _download(listed[role], base) for role, name in names.items()}
    metadata = {"sourceLanguage": source, "targetLanguage": target, "hash": files["model.bin"].sha256}
    return Offer(
        name=f"firefox:{'-'.join(codes)}",
        sources=[source],
        targets=[target],
        size=files["model.bin"].size or _USUAL_SIZE,
        licence="MPL-2.0",
        rank=10,
        files={**files, "metadata.json": json.dumps(metadata).encode(), "README.md": _CARD},
    )


def _download(file: dict[str, Any], base: str) -> Download:
    path, size, digest = file["path"], int(file.get("uncompressedSize") or 0), file.get("uncompressedHash")
    if ".." in re.split(r"[/\\]", path) or size < 0:
        raise ValueError(path)
    return Download(base + quote(path.lstrip("/")), size or None, digest.lower() if digest else None)

"""Corpora known by name, which are downloaded once and checked against their checksums."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from zoo.corpora.aligned import read_aligned
from zoo.corpora.base import Corpus, Pair, has_both
from zoo.errors import ZooError, suggest
from zoo.files import expand
from zoo.text import languages


@dataclass(frozen=True)
class Download:
    """Where a corpus is published, as one file `<stem>.<language>.gz` for each part and language."""

    url: str
    stems: Mapping[str, str]
    """For each part's name, its files' stem."""
    checksums: Mapping[str, str]
    """For each file's name, its SHA-256."""


KNOWN = {
    "multi30k": Download(
        "https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/",
        {"train": "train", "val": "val", "test": "test_2016_flickr"},
        {
            "test_2016_flickr.cs.gz": "200a4a74cc9560f051924abb9803be008d1908d77f747e9141aeb86dfd2797f1",
            "test_2016_flickr.de.gz": "9204244e408ccb38d2a55cfcd344df15005fc42a07a6e55ca6c52b6ababb8cc8",
            "test_2016_flickr.en.gz": "611d361c6334bc7246101d48097c13cf5c4413c5befc793cc629934359d532d9",
            "test_2016_flickr.fr.gz": "6d326e188d259fb1d04ac19eae3af956559b3a0b93d7635e56c90987c40c8b90",
            "train.cs.gz": "a65adb8b32e3bc664f21ecba7a6e7f6950fd1f405e135f7c312faabdb6255077",
            "train.de.gz": "726e39b2fa9eb9ffb6dc763fb35a179f80fae06ffc5d28b6ace5faa883de28a6",
            "train.en.gz": "d79cfa999dd4c51d2cb42499b6796d5a882c3a8a961923c25a898c90f8bbd56f",
            "train.fr.gz": "622e75069e9f4c577425c4f277116ce66e63a2401c0a2312d90073cb12379a3c",
            "val.cs.gz": "b63226e05c4bd5dd6a42897d74b86a1b9d2c31498252c572b1ea7f7996927fcc",
            "val.de.gz": "f0cba2f995189cf5770f29a8a9a537a3ad3f51657ad873405082ff6863a5e75a",
            "val.en.gz": "14f7d25ddd868909a9213e361768460edcacdd6ab9d1e77b92560dc10c10dc28",
            "val.fr.gz": "ca3106f1a72390591d25f6c45cb4cd39dec4cd3f123e099748a3ce5256c160e9",
        },
    )
}


class KnownCorpus(Corpus):
    def __init__(self, spec: str) -> None:
        self.name = spec
        self._corpus, _, part = spec.lower().partition(":")
        self._download = KNOWN[self._corpus]
        stems = self._download.stems
        if (part := part or "train") not in stems:
            raise ZooError(f"{self._corpus} has no part '{part}'. {suggest(part, stems)}")
        names = (name for name in self._download.checksums if name.startswith(f"{stems[part]}."))
        self._files = {name.split(".")[-2]: name for name in names}

    def serves(self, pair: Pair) -> bool:
        return has_both(pair, self._files)

    def read(self, pair: Pair) -> Iterator[tuple[str, str]]:
        if not self.serves(pair):
            raise ZooError(f"{self.name} has no text in '{pair}'. Its languages are {', '.join(self._files)}.")
        return read_aligned(self._fetch(pair.source), self._fetch(pair.target), "utf-8")

    def _fetch(self, language: str) -> Path:
        """The path of a language's file, downloaded if it is missing or damaged."""
        import pooch

        name = self._files[languages.matches(language, self._files, strict=True)[0]]
        folder = expand(os.environ.get("ZOO_DATA") or pooch.os_cache("nmt-zoo")) / self._corpus
        url, checksum = self._download.url + name, self._download.checksums[name]
        path = folder / name
        try:
            return Path(pooch.retrieve(url, checksum, name, folder))
        except ValueError as error:
            raise ZooError(f"The download of {url} does not match its checksum. Try again.") from error
        except OSError as error:  # The network's errors are among these, and have no `strerror`.
            state = "is damaged" if path.exists() else "is missing"
            if isinstance(error, PermissionError) or error.strerror:
                raise ZooError(f"{path} {state} and cannot be written. Set ZOO_DATA to another folder.") from error
            raise ZooError(
                f"{path} {state}, and downloading it failed ({type(error).__name__}).\n"
                f"Check the network, or put a copy of {url} there."
            ) from error

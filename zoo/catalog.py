"""The contract of a catalog, which tells `--model auto` of models that can be had. Nothing here imports torch.

A catalog is a function `offers(online)` that gives `Offer`s. With `online` false it must not use the network, and gives
those that it knows without. It downloads no model: the core does that, checks the files and keeps them.
"""

import json
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from zoo import network

__all__ = ["Download", "Offer", "read_index"]

LARGEST_AUTOMATIC = 500_000_000  # Bytes.
_LARGEST_INDEX = 32_000_000
_PLAIN = r"[A-Za-z0-9][\w.+-]{0,99}"  # A name in a folder on any system, which can lead nowhere else.


@dataclass(frozen=True)
class Download:
    """Where one file of a model is. A gzipped one is unpacked, unless its name in the folder ends in `.gz`."""

    url: str
    size: int | None = None
    """Its bytes once it is unpacked. A file that states none may have up to 100 MB."""
    sha256: str | None = None
    """Of those bytes, in hexadecimal."""


@dataclass(frozen=True, kw_only=True)
class Offer:
    """A model that a catalog knows of."""

    name: str
    """What `--model` takes: a Hugging Face id, a pretrained model's name or a folder. With `files`, `CATALOG:KEY`."""
    sources: Collection[str]
    targets: Collection[str]
    """It translates from each source into each target, both given as codes. Empty means any language."""
    size: int
    """The bytes of its download."""
    licence: str
    """An SPDX identifier, or words. `NC` or `non-commercial` in it keeps the model from being chosen unasked."""
    rank: float
    """Lower is better. Firefox's models have 10, OPUS-MT's 20 and T5 30. A pivot has its worse model's, plus 5."""
    files: Mapping[str, Download | bytes] = field(default_factory=dict)
    """The files of the model's folder by their names, if the core is to make that folder in its cache."""
    last_resort: bool = False
    """It needs no download and knows little, so it serves only if nothing else can, and only text that it knows."""

    def __post_init__(self) -> None:
        if not all(isinstance(text, str) and text and text.isprintable() for text in (self.name, self.licence)):
            raise ValueError(f"an offer's name and licence are a line of text each, unlike those of {self.name!r}")
        if isinstance(self.sources, str) or isinstance(self.targets, str):
            raise TypeError(f"the sources and targets of {self.name} must be lists of codes, as in ['en']")
        if not all(re.fullmatch(r"[\w-]{2,35}", code, re.ASCII) for code in (*self.sources, *self.targets)):
            raise ValueError(f"the languages of {self.name} must be codes such as ko and zh-Hant")
        if not (isinstance(self.size, int) and self.size >= 0 and isinstance(self.rank, int | float)):
            raise TypeError(f"the size of {self.name} must be a number of bytes, and its rank a number")
        if self.files and not is_stored_name(self.name):
            raise ValueError(f"an offer with files is named CATALOG:KEY, in letters, digits and hyphens: {self.name}")
        for name, file in self.files.items():
            if not (re.fullmatch(_PLAIN, name, re.ASCII) and isinstance(file, Download | bytes)):
                raise ValueError(f"the file {name!r} of {self.name} needs a plain name, and a Download or bytes")

    @property
    def exclusion(self) -> str | None:
        """Why `auto` never picks this model by itself, or None if it may."""
        if is_non_commercial(self.licence) and not self.last_resort:
            return "non-commercial"
        return f"over {LARGEST_AUTOMATIC / 1e6:.0f} MB" if self.size > LARGEST_AUTOMATIC else None


def is_stored_name(name: str) -> bool:
    """Whether a name has the form CATALOG:KEY."""
    return bool(re.fullmatch(f"{_PLAIN}:{_PLAIN}", name, re.ASCII))


def is_non_commercial(licence: str) -> bool:
    """Whether a licence's name says that it forbids commercial use."""
    return bool(re.search(r"\b(nc|non.?commercial)\b", licence, re.IGNORECASE))


@dataclass(frozen=True)
class Choice:
    """A model that the core chose among the offers, and the languages to give it."""

    name: str
    """What `zoo.load` opens with no network."""
    source: str
    target: str
    last_resort: bool
    """Whether it knows so little that it must refuse unfamiliar text."""


def read_index(url: str) -> Any:
    """The JSON at an http(s) or file address, of at most 32 MB. A failure is a `ZooError`, within seconds."""
    content, host = bytearray(), network.host_of(url)
    with network.opened(url) as (blocks, _):
        for block in blocks:
            content += block
            if len(content) > _LARGEST_INDEX:
                raise network.HostError(f"{host} has an index of over 32 MB", "Check its address")
    try:
        return json.loads(content)
    except (ValueError, RecursionError) as error:
        raise network.HostError(f"{host} has an index that is not JSON", "Check its address") from error

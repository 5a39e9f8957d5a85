"""What the server's owner decides: where it listens, who may call it, and its limits."""

import hashlib
import ipaddress
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import urlsplit

from zoo.errors import ZooError
from zoo.files import expand
from zoo.options import Checked, option
from zoo.text import languages
from zoo.text.lines import read_lines

KEYS_VARIABLE = "ZOO_API_KEYS"


def _languages(given: str | Iterable[str]) -> tuple[str, ...]:
    words = [word.strip() for listed in ([given] if isinstance(given, str) else given) for word in listed.split(",")]
    for word in filter(None, words):
        if not languages.is_language(word):
            raise ZooError(f"'{word}' in --languages is no language. Give codes with commas, as in en,de,ko.")
    codes = tuple(dict.fromkeys(languages.standard(word) for word in words if word))
    if words and len(codes) < 2:
        raise ZooError("--languages needs two or more, with commas and no spaces, as in en,de,ko.")
    return codes


@dataclass(frozen=True, kw_only=True)
class Limits(Checked):
    max_text: int = option(100_000, "The most characters in a request's texts.", least=1)
    max_body: int = option(2_000_000, "The most bytes of a request that is no upload.", least=1000)
    max_file: int = option(10_000_000, "The most bytes of an uploaded file.", least=1)
    max_document: int = option(1_000_000, "The most characters to translate in a file.", least=1)
    max_queue: int = option(512, "The most short requests at once. Long ones and files get a sixteenth.", least=1)
    keep_files: float = option(1800.0, "Seconds until a translated file is deleted.", least=0.1)


@dataclass(frozen=True, kw_only=True)
class ServerOptions(Limits):
    """The flags of `zoo serve` that are not those of `zoo run`. An open server on the network is refused."""

    host: str = option("127.0.0.1", "Any other needs keys, or --allow-anyone.")
    port: int = option(5000, "0 is any.", least=0, most=65535)
    keys: str | None = option(None, f"API keys, one to a line. ${KEYS_VARIABLE} has more, with commas.", metavar="FILE")
    allow_anyone: bool = option(False, "Serve other machines with no keys.")
    allow_origin: tuple[str, ...] = option(
        (), "Let this site's pages call it. Repeats.", metavar="URL", read=lambda sites: tuple(map(_origin, sites))
    )
    state: str | None = option(None, "Keep corrections, glossaries and translated files there.", metavar="DIR")
    languages: tuple[str, ...] = option(
        (), "Serve only these, as in en,de,ko. `auto` fetches their models first.", metavar="LIST", read=_languages
    )
    model_memory: float = option(
        2000.0, "Under `auto`, drop the least recently used models past so many MB.", least=0, metavar="MB"
    )
    encoding: str = option("utf-8", "Of uploaded files, such as cp949 or utf-16.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.owners and self.allow_anyone:
            raise ZooError(f"--allow-anyone is for a server without keys. Leave out it, or --keys and {KEYS_VARIABLE}.")
        if not (self.owners or self.allow_anyone or _is_loopback(self.host)):
            raise ZooError(
                f"With --host {self.host}, other machines can call the server. Give API keys with --keys FILE or "
                f"{KEYS_VARIABLE}, or add --allow-anyone."
            )

    @property
    def downloads(self) -> bool:
        """Whether a request may start a download: only where its caller is someone at this machine, with no keys."""
        return not (self.owners or self.allow_anyone) and _is_loopback(self.host)

    @cached_property
    def owners(self) -> frozenset[str]:
        """The digests of the API keys. With none, any key is accepted."""
        keys = re.findall(r"[^\s,]+", os.environ.get(KEYS_VARIABLE, ""))
        if self.keys is not None:
            lines = [line.strip() for line in read_lines(expand(self.keys))]
            if not (listed := [line for line in lines if line and not line.startswith("#")]):
                raise ZooError(f"{self.keys} holds no key. Put each on a line of its own.")
            keys += listed
        if not all(re.fullmatch("[!-~]+", key) for key in keys):
            raise ZooError("An API key must be ASCII with no spaces, to travel in a header. Put each on its own line.")
        return frozenset(map(digest, keys))


def digest(key: str) -> str:
    """What stands for an API key in memory and on disk."""
    return hashlib.sha256(key.encode(errors="surrogatepass")).hexdigest()


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _origin(given: str) -> str:
    """A site's address as browsers send it in `Origin`: in lower case, with no path and no default port."""
    if given == "*":
        return given
    if not re.match(r"[\w+-]+://(\w|\[[\da-f:]+\])[^\[\]]*$", given, re.IGNORECASE):
        raise ZooError(f"--allow-origin takes a site's address, such as https://example.org, not '{given}'.")
    scheme, place, *_ = urlsplit(given.lower())
    return f"{scheme}://{place.removesuffix({'http': ':80', 'https': ':443'}.get(scheme, ''))}"

"""What the server's owner decides: its limits, and who may call it."""

import hashlib
import ipaddress
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from urllib.parse import urlsplit

from zoo.errors import ZooError
from zoo.files import expand
from zoo.options import option
from zoo.text.lines import read_lines

KEYS_VARIABLE = "ZOO_API_KEYS"


@dataclass(frozen=True, kw_only=True)
class Limits:
    max_text: int = option(100_000, "The most characters in a request's texts.", least=1)
    max_body: int = option(2_000_000, "The most bytes of a request that is no upload.", least=1000)
    max_file: int = option(10_000_000, "The most bytes of an uploaded file.", least=1)
    max_document: int = option(1_000_000, "The most characters to translate in a file.", least=1)
    max_queue: int = option(512, "The most short requests at once. Long ones and files get a sixteenth.", least=1)
    keep_files: float = option(1800.0, "Seconds until a translated file is deleted.", least=0.1)


@dataclass(frozen=True)
class Access:
    owners: frozenset[str] = frozenset()
    """The digests of the API keys. With none, any key is accepted."""
    origins: frozenset[str] = frozenset()
    """The other sites whose pages may call, as a browser names them. `*` is all."""

    @classmethod
    def of(cls, host: str, keys_file: str | None, allow_anyone: bool, origins: Iterable[str]) -> "Access":
        """The access that the flags and the environment ask for. An open server on the network is refused."""
        keys = re.findall(r"[^\s,]+", os.environ.get(KEYS_VARIABLE, ""))
        if keys_file is not None:
            lines = [line.strip() for line in read_lines(expand(keys_file))]
            if not (listed := [line for line in lines if line and not line.startswith("#")]):
                raise ZooError(f"{keys_file} holds no key. Put each on a line of its own.")
            keys += listed
        if not all(re.fullmatch("[!-~]+", key) for key in keys):
            raise ZooError("An API key must be ASCII with no spaces, to travel in a header. Put each on its own line.")
        if keys and allow_anyone:
            raise ZooError(f"--allow-anyone is for a server without keys. Leave out it, or --keys and {KEYS_VARIABLE}.")
        if not (keys or allow_anyone or _is_loopback(host)):
            raise ZooError(
                f"With --host {host}, other machines can call the server. Give API keys with --keys FILE or "
                f"{KEYS_VARIABLE}, or add --allow-anyone."
            )
        return cls(frozenset(map(digest, keys)), frozenset(map(_origin, origins)))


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

"""Downloads that give up within seconds on a silent host, and try again where a host is only busy."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from functools import partial
from typing import TypeVar
from urllib.parse import urlsplit

from zoo.errors import ZooError

T = TypeVar("T")

ANSWER_SECONDS = 6.0  # For the first sign of an answer, with the name's look-up and every address of the host.
STALL_SECONDS = 20.0  # For each later block.
PAUSES = (0.5, 1.0, 2.0)  # Seconds before each further try.
_LONGEST_PAUSE = 5.0  # A host that asks for more is given up.
_BLOCK = 1 << 16

silent_seconds = 0.0
"""For how long a host that gave no answer is not asked again. A server sets it, or each request would wait anew."""
_silent_until: dict[str, float] = {}


class HostError(ZooError):
    """A host could not be reached, or did not give what was asked for. The message is the `cause` and then the mend."""

    def __init__(self, cause: str, mend: str, *, unreachable: bool = False, context: str = "") -> None:
        super().__init__(f"{context}{cause}. {mend}.")
        self.cause, self.unreachable = cause, unreachable


def within(seconds: float, url: str, call: Callable[[str], T]) -> T:
    """`call(url)`, or TimeoutError. A socket's own timeout starts anew for each of a host's addresses."""
    if time.monotonic() < _silent_until.get(host_of(url), 0):
        raise TimeoutError
    future, deadline = Future[T](), time.monotonic() + seconds

    def run() -> None:
        try:
            future.set_result(call(url))
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    try:
        return future.result(seconds)
    finally:
        if time.monotonic() >= deadline:
            _silent_until[host_of(url)] = time.monotonic() + silent_seconds


def retrying(call: Callable[[], T]) -> T:
    """What `call` returns. It is tried again if its error has a `response` with the status 429 or 5xx."""
    for pause in PAUSES:
        try:
            return call()
        except Exception as error:
            response = getattr(error, "response", None)
            if response is None or not (response.status_code == 429 or response.status_code >= 500):
                raise
            with suppress(KeyError, ValueError):
                pause = max(pause, float(response.headers["Retry-After"]))
            if pause > _LONGEST_PAUSE:
                raise
        time.sleep(pause)
    return call()


def host_of(url: str) -> str:
    """What to call an address's host in a message, which must not show a password."""
    with suppress(ValueError):
        return urlsplit(url).netloc.rpartition("@")[2] or url
    return "That address"


@contextmanager
def opened(url: str) -> Iterator[tuple[Iterator[bytes], int | None]]:
    """The blocks of the file at an http(s) or file address, and its size if that is known. Failures are `HostError`."""
    from urllib.request import url2pathname

    import requests

    def ask() -> requests.Response:
        response = within(ANSWER_SECONDS, url, partial(requests.get, stream=True, timeout=STALL_SECONDS))
        if not response.ok:
            response.close()
        response.raise_for_status()
        return response

    if url.startswith("file:"):
        path = url2pathname(urlsplit(url).path)
        try:
            file = open(path, "rb")  # noqa: PTH123, SIM115 - Only the errors of opening it are its own.
        except OSError as error:
            raise HostError(f"{path} cannot be read ({error.strerror})", "Check the path") from error
        with file:
            yield iter(partial(file.read, _BLOCK), b""), None
        return
    host, name = host_of(url), url.partition("?")[0].rstrip("/").rpartition("/")[2].rpartition("@")[2]
    try:
        with retrying(ask) as response:
            size = response.headers.get("Content-Length", "")
            yield response.iter_content(_BLOCK), int(size) if size.isdecimal() else None
    except requests.HTTPError as error:
        status = getattr(error.response, "status_code", "an error")
        raise HostError(f"{host} answers {status} for {name}", "Try again later") from error
    except requests.exceptions.ChunkedEncodingError as error:
        raise HostError(f"{host} broke off {name}", "Run the command again") from error
    except requests.exceptions.SSLError as error:
        raise HostError(f"{host} has no trusted certificate", "Check REQUESTS_CA_BUNDLE", unreachable=True) from error
    except (requests.RequestException, TimeoutError) as error:
        raise HostError(f"{host} cannot be reached", "Check the network", unreachable=True) from error

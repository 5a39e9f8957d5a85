"""What every request passes first and last: other sites and large bodies are turned away, and answers are counted."""

import asyncio
import re
import socket
from contextlib import suppress
from time import perf_counter

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from zoo.serving import refusals
from zoo.serving.config import ServerOptions
from zoo.serving.metrics import Metrics
from zoo.serving.refusals import Refusal

_UPLOADS = ("/api/documents", "/translate_file", "/v2/document")
_BESIDE_FILE = 50_000  # Bytes of an upload's other fields.
_FILE_PART = re.compile(rb'(?is); ?filename="([^"\r\n]{0,999})".{0,999}?\r\n\r\n')
_GLANCE = 0.5  # Seconds to wait for the name of a file that is too large.
_PATIENCE = 30  # Seconds that a body may stall.
_LINGER = 2  # Seconds to go on reading a refused body, since many clients read no answer before they have sent it all.
# No stranger can register one of these names and point it at this server: an address, one word, or a private domain.
_PRIVATE = re.compile(r"[\d.]+|\[[\da-f:.]+\]|[^.]*|.*\.(localhost|local|internal|home\.arpa)")
_HEADERS = [(b"x-content-type-options", b"nosniff"), (b"x-frame-options", b"SAMEORIGIN")]


class Guard:
    """ASGI middleware round the whole app. It also keeps exceptions from uvicorn, which would log their messages."""

    def __init__(self, app: ASGIApp, options: ServerOptions, metrics: Metrics) -> None:
        self._app, self._options, self._metrics = app, options, metrics
        self._names = {socket.gethostname().lower(), *(_name(site.split("://")[-1]) for site in options.allow_origin)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, status, received, whole, over, head = perf_counter(), 0, 0, False, False, b""
        headers, upload = dict(scope["headers"]), scope["path"] in _UPLOADS
        most = self._options.max_file + _BESIDE_FILE if upload else self._options.max_body

        async def limited() -> Message:
            nonlocal received, whole, over, head
            if whole:
                return await receive()
            if int(headers.get(b"content-length", 0)) <= most:
                try:
                    async with asyncio.timeout(_PATIENCE):
                        message = await receive()
                except TimeoutError:
                    raise Refusal(408, f"The request's body stalled for {_PATIENCE} seconds.") from None
                received, whole = received + len(message.get("body", b"")), not message.get("more_body")
                if upload and len(head) <= _BESIDE_FILE:
                    head += message.get("body", b"")
                if received <= most:
                    return message
            over = True
            if upload:
                raise await _large_upload(head, receive, self._options.max_file)
            raise Refusal(413, f"A request may have {most:,} bytes. Split it.")

        async def noting(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, message["headers"] = message["status"], [*message["headers"], *_HEADERS]
            elif over and not whole:
                await send({**message, "more_body": True})
                await _discard(receive)
                message = {"type": "http.response.body"}
            await send(message)

        try:
            self._check_site(scope, headers)
            await self._app(scope, limited, noting)
        except Exception as error:
            if not status:
                await refusals.response(scope["path"], error)(scope, receive, noting)
        finally:
            if form := scope.get("form"):
                await form.close()  # This deletes the temporary file of a large upload.
            self._metrics.answered(getattr(scope.get("route"), "path", "other"), status, perf_counter() - started)

    def _check_site(self, scope: Scope, headers: dict[bytes, bytes]) -> None:
        """Refuse what a browser sends for another site's page, which it does even where it would hide the answer."""
        host, origin = (headers.get(name, b"").decode("latin-1").lower() for name in (b"host", b"origin"))
        if "*" in (allowed := self._options.allow_origin):
            return
        if not (self._options.owners or _PRIVATE.fullmatch(name := _name(host)) or name in self._names):
            raise Refusal(403, f"To answer under the name {host}, the server needs API keys or --allow-origin for it.")
        site = headers.get(b"sec-fetch-site", b"none")
        if origin:
            foreign = site != b"same-origin" and origin.partition("://")[2] != host and origin not in allowed
        else:  # A link, an image or a script. Following a link to the page or to a download makes no work.
            followed = headers.get(b"sec-fetch-dest") == b"document" and not scope["path"].startswith("/v2/")
            foreign = site not in (b"none", b"same-origin") and not followed
        if foreign:
            raise Refusal(403, _foreign(origin))


async def _large_upload(head: bytes, receive: Receive, most: int) -> Refusal:
    """The refusal of a body that has room for no file of `most` bytes. Its opening tells what the file is."""
    with suppress(TimeoutError):
        async with asyncio.timeout(_GLANCE):
            while len(head) <= _BESIDE_FILE and (body := (await receive()).get("body")):
                head += body
    if not (part := _FILE_PART.search(head[: 2 * _BESIDE_FILE])):
        return refusals.too_large("The upload", most)
    refusals.require_file(name := refusals.file_name(part[1].decode(errors="replace")), head[part.end() :], 0, most)
    return refusals.too_large(name, most)


def _foreign(origin: str) -> str:
    """The refusal of another site or of a browser's extension, with the very flag that would let it in."""
    if not re.fullmatch(r"[\w+-]+://[\w.:\[\]-]{1,200}", origin, re.ASCII):
        return "Another site's page may not call this server, unless --allow-origin names that site."
    caller = "A browser extension" if "extension://" in origin else "Another site's page"
    return f"{caller} may not call this server. To allow this one, start the server with --allow-origin {origin}"


def _name(host: str) -> str:
    return re.sub(r"\.?(:\d*)?$", "", host, count=1)


async def _discard(receive: Receive) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(_LINGER):
            while (await receive()).get("more_body"):
                pass

"""A request's parameters, wherever the clients of LibreTranslate and DeepL put them: JSON, a form, or the address."""

from collections.abc import Callable
from typing import Annotated, Any
from urllib.parse import parse_qsl

from pydantic import BeforeValidator
from pydantic_core import from_json
from starlette.requests import Request
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from zoo.errors import ZooError
from zoo.serving.refusals import Refusal
from zoo.serving.service import MOST_TEXTS

_MOST_FIELDS = MOST_TEXTS + 100
_TEXTS = ("q", "text", "entries")

Several = Annotated[list[str], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)]
"""A parameter that may be given once or more."""


class PlainRoute(Route):
    """A route that skips FastAPI's dependencies, which cost time, and its docs. With no `methods` it takes GET."""

    def __init__(self, path: str, endpoint: Callable, *methods: str) -> None:
        super().__init__(path, endpoint, methods=list(methods or ["GET"]))

    async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        scope["route"] = self  # The metrics count it under its path.
        await super().handle(scope, receive, send)


async def parameters(request: Request) -> dict[str, Any]:
    """The parameters by name, those of the body first. One that is repeated is a list, and an empty one is left out."""
    kind, given = request.headers.get("content-type", "").lower(), _fields(request.scope["query_string"])
    if kind.startswith("multipart/"):
        try:
            form = await request.form(max_files=1, max_fields=_MOST_FIELDS)
        except ValueError as error:
            raise ZooError("The body is not multipart/form-data with the boundary that it names.") from error
        request.scope["form"] = form  # The guard closes its file.
        given |= _grouped(form.multi_items())
    elif (body := await request.body()).lstrip().startswith((b"{", b"[")) or (body and "json" in kind):
        try:
            sent = from_json(body)
        except ValueError as error:
            raise ZooError(f"The body is not JSON in UTF-8: {error}.") from error
        if not isinstance(sent, dict):
            raise ZooError("The body must be a JSON object.")
        given |= sent
    else:
        given |= _fields(body)
    return {name: value for name, value in given.items() if value is not None and (value != "" or name in _TEXTS)}


def header_key(request: Request) -> str:
    """The key in `Authorization`, after its scheme: Bearer or DeepL-Auth-Key. Empty if there is none."""
    return request.headers.get("authorization", "").partition(" ")[2].strip()


def _fields(encoded: bytes) -> dict[str, Any]:
    if encoded.count(b"&") > _MOST_FIELDS:
        raise Refusal(413, f"A request may have {MOST_TEXTS:,} texts. Split it.")
    try:
        return _grouped(parse_qsl(encoded.decode(), keep_blank_values=True, errors="strict")) if encoded else {}
    except UnicodeError as error:
        raise ZooError("The parameters are not in UTF-8.") from error


def _grouped(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    values: dict[str, list] = {}
    for name, value in fields:
        values.setdefault(name, []).append(value)
    return {name: repeats[0] if len(repeats) == 1 else repeats for name, repeats in values.items()}

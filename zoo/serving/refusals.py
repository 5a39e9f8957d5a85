"""How the server says no: a status and a sentence, in the shape that the caller's protocol has for errors."""

import json
import logging
import traceback
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any

from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import Response

from zoo.documents.document import require_format
from zoo.errors import ZooError
from zoo.text.detection import Guess
from zoo.text.languages import english_name
from zoo.translation.router import LanguageError

log = logging.getLogger(__name__)

EXPECTED = (HTTPException, ZooError, ValidationError, RequestValidationError, ClientDisconnect)
"""The exceptions that are a caller's doing, and no fault of the server's."""
HUNG_UP = 499
_LONGEST = 600  # Characters of a message, which may quote the caller.
_LONGEST_NAME = 200
_PLACES = ("body", "query", "path")  # Of a parameter.


class Refusal(HTTPException):
    """A request that gets this status and message. A plain `ZooError` gets 400. `reason` is as a `ZooError` has it."""

    def __init__(self, status: int, message: str, reason: str = "") -> None:
        headers = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}, 503: {"Retry-After": "1"}}
        super().__init__(status, message, headers.get(status))
        self.reason = reason or "size" * (status == 413)


def file_name(given: str) -> str:
    """An upload's name, without its folders and what cannot be printed."""
    return "".join(filter(str.isprintable, PurePosixPath(given.replace("\\", "/")).name))[-_LONGEST_NAME:]


def require_file(name: str, head: bytes, size: int, most: int) -> None:
    """Refuse a file that begins with `head`: for its format first, since splitting a PDF would not help."""
    try:
        require_format(name, head)
    except ZooError as error:  # FastAPI would hide one that is raised while it reads a form.
        raise Refusal(*explained(error), error.reason) from None
    if size > most:
        raise too_large(name, most, size)


def too_large(name: str, most: int, size: int | None = None) -> Refusal:
    """The refusal of a file that has too many bytes. They are not rounded, or both numbers might be 10 MB."""
    has = (
        f"{size:,} bytes, and a file may have {most:,}"
        if size
        else f"more than the {most:,} bytes that a file may have"
    )
    return Refusal(413, f"{name} has {has}. Split it.")


def explained(error: BaseException) -> tuple[int, str]:
    """The status and message for an exception. One that was not expected is logged, less its own message."""
    if isinstance(error, HTTPException):
        return error.status_code, error.detail[:_LONGEST]
    if isinstance(error, ZooError):
        return 413 if error.reason == "size" else 400, error.spelled(_as_field)[:_LONGEST]
    if isinstance(error, ValidationError | RequestValidationError):
        return 422 if isinstance(error, RequestValidationError) else 400, _invalid(error.errors())[:_LONGEST]
    if isinstance(error, ClientDisconnect):
        return HUNG_UP, "The caller hung up."
    log.error(f"A request failed with {type(error).__name__} at:\n{''.join(traceback.format_tb(error.__traceback__))}")
    return 500, "The server failed. Try again, and tell whoever runs it if that does not help."


def response(path: str, error: BaseException) -> Response:
    """The answer to a request for `path` that raised `error`. DeepL's clients read `message`, and others `error`."""
    status, message = explained(error)
    body: dict[str, Any] = {"message" if path.startswith(("/v2/", "/v3/")) else "error": message}
    if path.startswith("/api/") and isinstance(error, ZooError | Refusal) and error.reason:
        body |= {"reason": error.reason} | (
            {"detected": detected(error.guess)} if isinstance(error, LanguageError) else {}
        )
    return Response(json.dumps(body), status, getattr(error, "headers", None), "application/json")


def detected(guess: Guess) -> dict[str, Any]:
    """A detected language, as the zoo's own routes give it in answers and refusals."""
    return {"language": guess.language, "name": english_name(guess.language), "confidence": round(guess.probability, 2)}


def _as_field(option: str, value: str) -> str:
    """The `Spelling` for a request: 'n_best', 'from', or 'size' for a search's option."""
    return f"'{option.rpartition('.')[2].rstrip('_')}' {value}".rstrip()


def _invalid(faults: Sequence[Mapping[str, Any]]) -> str:
    fault = faults[0]
    names = [part for part in fault["loc"] if isinstance(part, str) and part not in _PLACES and "[" not in part]
    if not names:
        return "The body must be a JSON object, sent with Content-Type: application/json."
    if fault["type"] == "missing":
        return f"The parameter '{names[-1]}' is missing."
    return f"The parameter '{names[0]}' is not valid: {fault['msg']}."

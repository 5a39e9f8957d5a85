"""The zoo's own routes, which give all that `zoo run --format jsonl` does. The page is built on them."""

import asyncio
import json
from functools import partial
from sqlite3 import Row
from time import perf_counter
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Form, Query, Request, Response
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from zoo import registry
from zoo.documents.document import endings
from zoo.options import describe
from zoo.results import Translation
from zoo.serving import documents
from zoo.serving.batcher import SHORT, weight
from zoo.serving.config import Limits
from zoo.serving.memories import LONGEST, MOST_ENTRIES
from zoo.serving.protocols import schemas
from zoo.serving.protocols.parameters import header_key
from zoo.serving.refusals import Refusal, detected, file_name, require_file
from zoo.serving.served import ServedModels
from zoo.serving.service import service_of
from zoo.serving.texts import lines_of
from zoo.text import languages
from zoo.text.detection import Guess
from zoo.translation.pipeline import Line
from zoo.translation.router import Route, SameLanguageError

_RIGHT_TO_LEFT = ("Arab", "Hebr", "Thaa", "Syrc", "Nkoo", "Adlm", "Rohg")
_ERRORS = {
    400: "The request cannot be carried out as it is.",
    401: "The server has API keys, and this is none of them.",
    403: "Another site's page sent the request.",
    404: "There is no such file or entry for this key.",
    409: "The file is not translated, or its id is taken.",
    413: "The request is past a limit.",
    422: "The request does not fit its schema.",
    429: "The queue is full.",
    456: "The key's memory is full.",
    503: "The server is stopping.",
}


class _Key(HTTPBearer):
    """Gives the digest that stands for the caller."""

    async def __call__(self, request: Request) -> str:  # type: ignore[override]
        return service_of(request).owner(header_key(request), 401)


def errors(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": schemas.Error, "description": _ERRORS[status]} for status in (401, 403, *statuses)}


Owner = Annotated[str, Depends(_Key(scheme_name="key", description="Needed only where the server has API keys."))]
router = APIRouter()


@router.post("/api/translate", response_model=schemas.TextAnswer, responses=errors(400, 413, 422, 429))
async def translate(request: Request, asked: schemas.TextRequest, owner: Owner) -> Response:
    """Translate a text. Each line gets what `zoo run --format jsonl` gives it."""
    started, service = perf_counter(), service_of(request)
    service.require_within_limits(texts := [asked.text] if isinstance(asked.text, str) else asked.text)
    numbered = enumerate((line for text in texts for line in lines_of(text)), 1)
    options = await service.with_memory(owner, schemas.options_of(asked))
    try:
        route = await service.prepare(request, (), lambda: service.served.route(asked.model, options, " ".join(texts)))
    except SameLanguageError as same:
        sides: dict[str, Any] = {"model": None, "models": [], "from": same.guess.language, "to": same.guess.language}
        return _answer(sides, same.guess, [Translation(n, line, line, []) for n, line in numbered], started)
    lines = await service.prepare(request, texts, lambda: [Line(number, line, route) for number, line in numbered])
    results = [outcome.result for outcome in await service.translate(request, owner, lines)]
    sides = {"model": route.model.name, "models": route.names, **_sides(route)}
    answer = partial(_answer, sides, route.guess, results, started)
    return answer() if weight(lines) <= SHORT else await asyncio.to_thread(answer)


@router.get("/api/models", response_model=schemas.Offer, responses=errors())
async def models(request: Request, _: Owner) -> Any:
    """List the models, languages, searches, formats and limits."""
    service = service_of(request)
    served = service.served
    (source, target), shared = served.first_direction, _usual_targets(served)
    return {
        "auto": served.router.chooses,
        "models": [{"name": name, "sources": sides[0], "targets": sides[1]} for name, sides in served.sides.items()],
        "languages": [_language(code, served.targets.get(code, []), shared) for code in served.languages],
        "usual_targets": sorted(shared),
        "searches": [_search(plugin, served) for plugin in registry.of_kind("search") if not plugin.error],
        "formats": [*endings(), ".txt"],
        "defaults": {"search": registry.shortest_name(served.defaults.search_plugin), "from": source, "to": target},
        "limits": Limits.take(service.options.values).values,
        "memory": {"kept": service.options.state is not None, "entries": MOST_ENTRIES, "characters": LONGEST},
    }


@router.get("/api/loading", response_model=schemas.Loading, responses=errors())
async def loading(request: Request, _: Owner) -> Any:
    """List the models that are being downloaded or loaded. A request that needs one of them waits for it."""
    return {"loading": service_of(request).served.loading()}


@router.post(
    "/api/documents", status_code=202, response_model=schemas.FileStatus, responses=errors(400, 409, 413, 422, 429, 503)
)
async def upload(
    request: Request, asked: Annotated[schemas.FileRequest, Form(media_type="multipart/form-data")], owner: Owner
) -> Any:
    """Start translating a file. Ask for its status until it is `done`, and then for its result."""
    service = service_of(request)
    how = {"encoding": asked.encoding, "id": asked.id}
    accepted = await service.upload(request, owner, asked.file, asked.model, schemas.options_of(asked), **how)
    return _status(await service.documents.find(accepted.id, owner))


@router.post("/api/documents/check", status_code=204, responses=errors(400, 413, 422))
async def check(request: Request, file: schemas.FileOffer, _: Owner) -> None:
    """Refuse a file for its name or its size as its upload would, without the file being sent."""
    require_file(file_name(file.name), b"", file.size, service_of(request).options.max_file)


@router.get("/api/documents/{id}", response_model=schemas.FileStatus, responses=errors(404, 422))
async def status(request: Request, id: str, owner: Owner) -> Any:
    """Say how far a file's translation is, and what to check in it."""
    row = await service_of(request).documents.find(id, owner)
    await service_of(request).documents.reclaim(id)
    return _status(row)


@router.get(
    "/api/documents/{id}/result",
    response_class=Response,
    responses={200: {"description": "The translated file.", "content": {"*/*": {}}}, **errors(404, 409, 422)},
)
async def result(request: Request, id: str, owner: Owner) -> Response:
    """Download a translated file."""
    row = await service_of(request).documents.find(id, owner)
    if row["status"] != documents.DONE:
        raise Refusal(409, row["error"] or "The file is still being translated. Ask again when its status is done.")
    return await service_of(request).documents.download(row)


@router.delete("/api/documents/{id}", status_code=204, responses=errors(404, 422))
async def delete(request: Request, id: str, owner: Owner, after: Annotated[int, Query(ge=0, le=60)] = 0) -> None:
    """Stop parsing or translating a file, and delete it.

    With `after`, that happens only if nobody asks for its status within so many seconds. A page that is left sends it,
    since it cannot tell a reload from the closing of its tab.
    """
    await service_of(request).documents.find(id, owner)
    if after:
        await service_of(request).documents.abandon(id, after)
    else:
        await service_of(request).documents.delete(id)


@router.get("/health")
async def health() -> dict[str, str]:
    """Answer 200. The server listens only once its models are ready."""
    return {"status": "ok"}


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
async def metrics(request: Request) -> Response:
    """Give counts and times in Prometheus's format."""
    return Response(generate_latest(service_of(request).metrics.registry), media_type=CONTENT_TYPE_LATEST)


def _answer(sides: dict[str, Any], guess: Guess | None, results: list[Translation], started: float) -> Response:
    whole = {"translation": "\n".join(r.translation for r in results), "seconds": round(perf_counter() - started, 5)}
    return JSONResponse(
        sides | {"detected": guess and detected(guess), **whole, "lines": [r.as_json() for r in results]}
    )


def _sides(route: Route) -> dict[str, str | None]:
    source, target = map(route.model.languages.code, route.direction)
    return {"from": route.requested.source if source == target else source, "to": target}  # zh-Hant is read as zh.


def _usual_targets(served: ServedModels) -> set[str]:
    """Under `auto`, the targets that most languages have, since they get there through English."""
    return {"en", *served.targets.get("en", ())} if served.router.chooses else set()


def _language(code: str, targets: list[str], usual: set[str]) -> dict[str, Any]:
    name, script = languages.english_name(code), languages.script(code)
    own = None if targets and usual - {code} == {*targets} else targets
    return {"code": code, "name": name, "rtl": script in _RIGHT_TO_LEFT, "targets": own}


def _search(plugin: registry.Plugin, served: ServedModels) -> dict[str, Any]:
    values = served.search_settings(plugin)
    options = [
        vars(option) | {"name": option.keyword, "type": option.type.__name__, "default": values[option.keyword]}
        for option in describe(plugin.spec.options)
        if option.is_remote
    ]
    return {"name": registry.shortest_name(plugin), "summary": plugin.spec.summary, "options": options}


def _status(row: Row) -> dict[str, Any]:
    """A file's status. Warnings that an earlier release stored have only a line."""
    warnings = [{"place": f"Line {one['line']}", "quote": ""} | one for one in json.loads(row["warnings"])]
    return dict(row) | {"warnings": warnings}

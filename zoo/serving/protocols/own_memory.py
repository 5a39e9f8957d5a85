"""The zoo's own routes for the memory of the caller's key."""

from typing import Annotated, Any

from fastapi import APIRouter, Path, Query, Request, Response

from zoo.engine.directions import Direction
from zoo.serving.memories import Entry
from zoo.serving.protocols import schemas
from zoo.serving.protocols.own import Owner, errors
from zoo.serving.refusals import Refusal
from zoo.serving.service import service_of

router = APIRouter()


@router.post("/api/memory", status_code=201, response_model=schemas.MemoryEntry, responses=errors(400, 413, 422, 456))
async def add(request: Request, asked: schemas.Correction, owner: Owner) -> Any:
    """Put a correction into the key's memory. It holds from the next request on, in every protocol and in files."""
    return _shown(await service_of(request).correct(owner, asked.from_, asked.to, asked.source, asked.target))


@router.get("/api/memory", response_model=schemas.MemoryPage, responses=errors(422))
async def entries(request: Request, asked: Annotated[schemas.MemoryQuery, Query()], owner: Owner) -> Any:
    """List the key's entries, the newest first."""
    direction = Direction(asked.from_, asked.to)
    fitting = await service_of(request).memories.entries(owner, direction, asked.source or None)
    return {"count": len(fitting), "entries": [*map(_shown, fitting[asked.offset : asked.offset + asked.limit])]}


@router.get(
    "/api/memory.tmx",
    response_class=Response,
    responses={200: {"description": "A TMX 1.4 file.", "content": {"application/x-tmx+xml": {}}}, **errors(404)},
)
async def download(request: Request, owner: Owner) -> Response:
    """Download the key's memory, for `--memory` or a translator's tool."""
    headers = {"Content-Disposition": 'attachment; filename="memory.tmx"', "Cache-Control": "no-store"}
    return Response(await service_of(request).memories.tmx(owner), headers=headers, media_type="application/x-tmx+xml")


@router.delete("/api/memory/{id}", status_code=204, responses=errors(404, 422))
async def delete(request: Request, id: Annotated[int, Path(ge=0, lt=2**63)], owner: Owner) -> None:
    """Delete one entry."""
    await service_of(request).memories.delete(owner, id)


@router.delete("/api/memory", status_code=204, responses=errors(400))
async def clear(request: Request, owner: Owner) -> None:
    """Delete all of the key's entries."""
    if request.query_params:  # Whoever gives the filters of the list does not mean to lose everything.
        raise Refusal(400, "This deletes the whole memory, and takes no parameters. For one entry, give its id.")
    await service_of(request).memories.delete(owner)


def _shown(entry: Entry) -> dict[str, Any]:
    return entry._asdict() | {"from": entry.source_language, "to": entry.target_language}

"""DeepL's glossaries. One of version 2 has one pair of languages, and one of version 3 a dictionary for each pair."""

import asyncio
import csv
import io
from collections.abc import Sequence
from typing import Any, Literal

from pydantic import BaseModel, Field
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from zoo.errors import ZooError
from zoo.serving.glossaries import Dictionaries, Pair, Stored
from zoo.serving.protocols.deepl import admitted
from zoo.serving.protocols.parameters import PlainRoute
from zoo.serving.protocols.schemas import Language
from zoo.serving.refusals import Refusal
from zoo.serving.service import service_of
from zoo.text.languages import primary, spoken

_LONGEST = 1024  # Characters of a name or a term.


class _Sides(BaseModel):
    source_lang: Language
    target_lang: Language

    @property
    def pair(self) -> Pair:
        return primary(self.source_lang), primary(self.target_lang)


class _Dictionary(_Sides):
    entries: str
    entries_format: Literal["tsv", "csv"] = "tsv"


class _Name(BaseModel):
    name: str = Field(min_length=1, max_length=_LONGEST)


class _Change(BaseModel):
    name: str | None = Field(None, max_length=_LONGEST)
    dictionaries: list[_Dictionary] = Field(default_factory=list)


async def language_pairs(request: Request) -> Response:
    await admitted(request)

    def answer() -> Response:  # Under `auto` there are some 15,000.
        return JSONResponse({"supported_languages": [_sides(pair) for pair in sorted(_pairs(request))]})

    return await asyncio.to_thread(answer)


async def collection(request: Request) -> Response:
    """List the caller's glossaries, or make one."""
    (given, owner), kept, old = await admitted(request), service_of(request).glossaries, _is_v2(request)
    if request.method != "POST":
        listed = [stored for stored in await kept.all(owner) if not old or len(stored.counts) == 1]
        return JSONResponse({"glossaries": [_info(stored, old) for stored in listed]})
    name = _Name.model_validate(given).name
    if not (sent := [_Dictionary.model_validate(given)] if old else _Change.model_validate(given).dictionaries):
        raise ZooError("The parameter 'dictionaries' is missing.")
    return JSONResponse(_info(await kept.create(owner, name, await _read(request, sent)), old), 201)


async def glossary(request: Request) -> Response:
    """Describe a glossary, delete it, or rename it and add entries to it."""
    (given, owner), kept, id = await admitted(request), service_of(request).glossaries, request.path_params["id"]
    if request.method == "DELETE":
        await kept.delete(owner, id)
        return Response(status_code=204)
    if request.method == "PATCH":
        change = _Change.model_validate(given)
        await kept.update(owner, id, change.name, await _read(request, change.dictionaries), merge=True)
    return JSONResponse(_info(await kept.get(owner, id), _is_v2(request)))


async def entries(request: Request) -> Response:
    (given, owner), kept, id = await admitted(request), service_of(request).glossaries, request.path_params["id"]
    pair = _only_pair(await kept.get(owner, id)) if _is_v2(request) else _Sides.model_validate(given).pair
    table = "\n".join(f"{source}\t{target}" for source, target in (await kept.entries(owner, id, pair)).items())
    if _is_v2(request):
        return Response(table, media_type="text/tab-separated-values; charset=utf-8")
    return JSONResponse({"dictionaries": [_sides(pair) | {"entries": table, "entries_format": "tsv"}]})


async def dictionary(request: Request) -> Response:
    """Replace or delete a glossary's dictionary for one pair."""
    (given, owner), kept, id = await admitted(request), service_of(request).glossaries, request.path_params["id"]
    if request.method == "DELETE":
        await kept.delete(owner, id, _Sides.model_validate(given).pair)
        return Response(status_code=204)
    sent = _Dictionary.model_validate(given)
    stored = await kept.update(owner, id, None, await _read(request, [sent]), merge=False)
    return JSONResponse(_sides(sent.pair) | {"entry_count": stored.counts[sent.pair]})


async def _read(request: Request, sent: Sequence[_Dictionary]) -> Dictionaries:
    pairs = [dictionary.pair for dictionary in sent]
    for source, target in set(pairs) - await asyncio.to_thread(_pairs, request):
        raise ZooError(f"No model here translates {spoken(source)} into {spoken(target)}.")
    if len(set(pairs)) < len(pairs):
        raise ZooError("Two dictionaries have the same languages. Join them.")
    return await asyncio.to_thread(lambda: {dictionary.pair: _entries(dictionary) for dictionary in sent})


def _entries(sent: _Dictionary) -> dict[str, str]:
    """A dictionary's terms. In CSV, a row may name its languages after its terms, and is left out if they differ."""
    text, terms = io.StringIO(sent.entries.removeprefix("\ufeff"), newline=None), dict[str, str]()
    try:
        rows = list(csv.reader(text)) if sent.entries_format == "csv" else [line.split("\t") for line in text]
    except csv.Error as error:
        raise ZooError(f"The entries are not CSV: {error}.") from error
    for number, row in enumerate(([" ".join(cell.split()) for cell in row] for row in rows), 1):
        if not any(row) or (len(row) == 4 and all(row[2:]) and (primary(row[2]), primary(row[3])) != sent.pair):
            continue
        if len(row) < 2 or not all(row[:2]) or (any(row[2:]) and len(row) != 4):
            raise ZooError(f"Line {number} of the entries must have one source term and one target term.")
        if max(map(len, row)) > _LONGEST:
            raise Refusal(413, f"Line {number} of the entries has a term of more than {_LONGEST:,} characters.")
        if terms.setdefault(row[0], row[1]) != row[1]:
            raise ZooError(f"Line {number} of the entries gives a source term a second translation.")
    if not terms:
        raise ZooError("The dictionary has no entries.")
    return terms


def _info(stored: Stored, old: bool) -> dict[str, Any]:
    info = {"glossary_id": stored.id, "name": stored.name, "creation_time": stored.created, "ready": True}
    described = {pair: _sides(pair) | {"entry_count": count} for pair, count in stored.counts.items()}
    return info | (described[_only_pair(stored)] if old else {"dictionaries": list(described.values())})


def _only_pair(stored: Stored) -> Pair:
    if len(stored.counts) != 1:
        raise ZooError(f"The glossary has {len(stored.counts)} dictionaries. Use /v3/glossaries.")
    return next(iter(stored.counts))


def _pairs(request: Request) -> set[Pair]:
    by_source = service_of(request).served.targets
    return {(primary(source), primary(target)) for source, targets in by_source.items() for target in targets}


def _sides(pair: Pair) -> dict[str, Any]:
    return {"source_lang": pair[0], "target_lang": pair[1]}


def _is_v2(request: Request) -> bool:
    return bool(request.scope["path"].startswith("/v2/"))


ROUTES = [
    PlainRoute("/v2/glossary-language-pairs", language_pairs),
    PlainRoute("/v2/glossaries", collection, "GET", "POST"),
    PlainRoute("/v2/glossaries/{id}", glossary, "GET", "DELETE"),
    PlainRoute("/v2/glossaries/{id}/entries", entries),
    PlainRoute("/v3/glossaries", collection, "GET", "POST"),
    PlainRoute("/v3/glossaries/{id}", glossary, "GET", "PATCH", "DELETE"),
    PlainRoute("/v3/glossaries/{id}/entries", entries),
    PlainRoute("/v3/glossaries/{id}/dictionaries", dictionary, "PUT", "DELETE"),
]

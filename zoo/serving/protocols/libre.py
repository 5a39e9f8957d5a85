"""LibreTranslate's protocol."""

import asyncio
from typing import Annotated, Any, Literal
from urllib.parse import quote

from pydantic import BaseModel, BeforeValidator, Field
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from zoo.documents.document import endings
from zoo.engine.options import AUTO
from zoo.errors import ZooError
from zoo.serving import texts
from zoo.serving.documents import of_whole_file, uploaded
from zoo.serving.protocols.parameters import PlainRoute, Several, header_key, parameters
from zoo.serving.protocols.schemas import Language, Name
from zoo.serving.served import ServedModels
from zoo.serving.service import service_of, while_connected
from zoo.text import detection, languages
from zoo.text.detection import Guess

_MOST_ALTERNATIVES = 10
_CODES = {"zt": "zh-Hant"}  # The protocol's own, where no standard has it.


class _Sides(BaseModel):
    source: Language | None = None
    target: Language | None = None
    model: Name | None = None
    """Our own addition."""

    def languages(self, served: ServedModels) -> dict[str, Any]:
        """The options `from_` and `to`."""
        source, target = self.source or served.defaults.from_ or AUTO, self.target or served.defaults.to
        if not target:
            raise ZooError("The parameter 'target' is missing.")
        return {"from_": _CODES.get(source, source), "to": _CODES.get(target, target)}


class _Translate(_Sides):
    q: Several
    format: Annotated[Literal["text", "html"], BeforeValidator(lambda given: str(given).lower())] | None = None
    alternatives: int = Field(0, ge=0, le=_MOST_ALTERNATIVES)


class _Detect(BaseModel):
    q: Several


class _Suggest(BaseModel):
    q: str
    s: str
    source: Language
    target: Language


async def translate(request: Request) -> Response:
    given, owner = await _admitted(request)
    asked = _Translate.model_validate(given)
    options = asked.languages(service_of(request).served)
    options["markup"] = "none" if asked.format == "text" else asked.format
    reading = texts.Reading(by_line=asked.format != "html", alternatives=asked.alternatives)
    results = await texts.translate(request, owner, asked.q, asked.model, options, reading)

    answer: dict[str, list] = {"translatedText": [result.text for result in results]}
    if str(options["from_"]).lower() == AUTO:
        answer["detectedLanguage"] = [_detected(result.source) for result in results]
    if asked.alternatives:
        answer["alternatives"] = [result.alternatives for result in results]
    return JSONResponse(answer if isinstance(given["q"], list) else {name: one[0] for name, one in answer.items()})


async def detect(request: Request) -> Response:
    service, asked = service_of(request), _Detect.model_validate((await _admitted(request))[0])
    service.require_within_limits(asked.q)
    return JSONResponse([_detected(await _language_of(" ".join(asked.q)))])


async def suggest(request: Request) -> Response:
    """A better translation, which goes into the memory of the caller's key."""
    given, owner = await _admitted(request)
    asked = _Suggest.model_validate(given)
    source, target = (_CODES.get(code, code) for code in (asked.source, asked.target))
    if source.lower() == AUTO:
        source = (await _language_of(asked.q)).language
    await service_of(request).correct(owner, source, target, asked.q, asked.s)
    return JSONResponse({"success": True})


async def list_languages(request: Request) -> Response:
    """Like the settings, this needs no key, since clients send none."""
    served = service_of(request).served
    return JSONResponse([_named(code) | {"targets": served.targets.get(code, [])} for code in served.languages])


async def settings(request: Request) -> Response:
    service = service_of(request)
    source, target = service.served.first_direction
    return JSONResponse(
        {
            "apiKeys": bool(service.options.owners),
            "keyRequired": bool(service.options.owners),
            "charLimit": service.options.max_text,
            "frontendTimeout": 300,
            "suggestions": True,
            "filesTranslation": True,
            "supportedFilesFormat": [*endings(), ".txt"],
            "language": {
                "source": _named(source or AUTO),
                "target": _named(target or AUTO),
            },
        }
    )


async def translate_file(request: Request) -> Response:
    """Answer when the file is translated, with an address that is itself the secret: a browser sends no key."""
    (given, owner), service = await _admitted(request), service_of(request)
    asked = _Sides.model_validate(given)
    accepted = await service.upload(
        request, owner, uploaded(given.get("file")), asked.model, asked.languages(service.served)
    )
    try:
        with while_connected(request):
            if failure := await accepted.task:
                raise failure
    except BaseException:
        await service.documents.delete(accepted.id)
        raise
    row = await service.documents.find(accepted.id, owner)
    address = f"{request.base_url}download_file/{accepted.id}/{accepted.secret}/{quote(row['name'], safe='')}"
    return JSONResponse({"translatedFileUrl": address} | of_whole_file(row))


async def download_file(request: Request) -> Response:
    service, path, key = service_of(request), request.path_params, _key(request, await parameters(request))
    row = await service.documents.find(path["id"], service.owner(key) if key else None, path["secret"])
    return await service.documents.download(row)


async def _admitted(request: Request) -> tuple[dict[str, Any], str]:
    """The request's parameters, and the digest of its key if that is accepted."""
    given = await parameters(request)
    return given, service_of(request).owner(_key(request, given))


def _key(request: Request, given: dict[str, Any]) -> str:
    return str(given.get("api_key") or header_key(request))


async def _language_of(text: str) -> Guess:
    """In a thread, since a server of named models may not have loaded the detector."""
    return await asyncio.to_thread(detection.guess, text) or texts.UNKNOWN


def _detected(guess: Guess) -> dict[str, Any]:
    return {"confidence": float(round(100 * guess.probability)), "language": guess.language}


def _named(code: str) -> dict[str, Any]:
    return {"code": code, "name": languages.english_name(code)}


ROUTES = [
    PlainRoute("/translate", translate, "POST"),
    PlainRoute("/detect", detect, "POST"),
    PlainRoute("/suggest", suggest, "POST"),
    PlainRoute("/languages", list_languages, "GET", "POST"),
    PlainRoute("/frontend/settings", settings),
    PlainRoute("/translate_file", translate_file, "POST"),
    PlainRoute("/download_file/{id}/{secret}/{name}", download_file),
]

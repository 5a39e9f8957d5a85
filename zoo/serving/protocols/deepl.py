"""DeepL's protocol: texts, documents, languages and usage."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from zoo.engine.options import AUTO
from zoo.errors import ZooError
from zoo.serving import documents, texts
from zoo.serving.protocols.parameters import PlainRoute, Several, header_key, parameters
from zoo.serving.protocols.schemas import Language, Name
from zoo.serving.refusals import Refusal
from zoo.serving.served import ServedModels
from zoo.serving.service import service_of
from zoo.text.languages import english_name, primary

_NO_LIMIT = 10**12
_VARIANTS = {"en": ["en-GB", "en-US"], "pt": ["pt-BR", "pt-PT"]}  # Clients refuse the bare codes as targets.
_UNHONOURED = ("style_id", "custom_instructions", "translation_memory_id")
_TRANSLATING = ("translate_text", "translate_document", "glossary")
_OTHER_RESOURCES = ("voice", "write", "style_rules", "translation_memory")

_Lower = BeforeValidator(lambda given: str(int(given) if isinstance(given, bool) else given).lower())
_Names = Annotated[Several, AfterValidator(lambda given: [n.strip() for names in given for n in names.split(",") if n])]
"""A list, or one string with commas."""


class _Choices(BaseModel):
    """What a text and a document have in common. Options that only express a wish, such as `context`, are ignored."""

    source_lang: Language | None = None
    target_lang: Language
    formality: Annotated[Literal["default", "more", "less", "prefer_more", "prefer_less"], _Lower] = "default"
    glossary_id: Name | None = None
    glossary_ids: _Names = Field(default_factory=list, max_length=5)
    model: Name | None = None
    """Our own addition."""


class _Translate(_Choices):
    text: Several = Field(min_length=1)
    tag_handling: Annotated[Literal["xml", "html"], _Lower] | None = None
    split_sentences: Annotated[Literal["0", "1", "nonewlines"], _Lower] | None = None
    preserve_formatting: bool = False
    outline_detection: bool = True
    ignore_tags: _Names = Field(default_factory=list)
    splitting_tags: _Names = Field(default_factory=list)
    non_splitting_tags: _Names = Field(default_factory=list)
    model_type: Literal["latency_optimized", "quality_optimized", "prefer_quality_optimized"] | None = None


async def translate(request: Request) -> Response:
    given, owner = await admitted(request)
    asked = _Translate.model_validate(given)
    options = await _options(request, owner, asked, given) | {
        "markup": asked.tag_handling,
        "split": None if asked.split_sentences is None else asked.split_sentences != "0",
        "ignore_tags": tuple(asked.ignore_tags) or None,
    }
    reading = texts.Reading(
        by_line=asked.split_sentences == "1" if asked.split_sentences else asked.tag_handling != "html",
        splitting_tags=asked.splitting_tags,
        non_splitting_tags=asked.non_splitting_tags,
        outline=asked.outline_detection,
        keeps_margins=asked.preserve_formatting,
    )
    results = await texts.translate(request, owner, asked.text, asked.model, options, reading)

    used = {"model_type_used": asked.model_type.removeprefix("prefer_")} if asked.model_type else {}
    translations = [
        {"detected_source_language": primary(result.source.language).upper(), "text": result.text}
        | {"billed_characters": len(text), **used}
        for text, result in zip(asked.text, results, strict=True)
    ]
    return JSONResponse({"translations": translations})


async def upload(request: Request) -> Response:
    (given, owner), service = await admitted(request), service_of(request)
    file = documents.uploaded(given.get("file"))
    file.filename = str(given.get("filename") or file.filename)
    if (wanted := given.get("output_format")) and not file.filename.lower().endswith(f".{wanted}".lower()):
        raise ZooError("A translation keeps its format. Leave out 'output_format'.")
    asked = _Choices.model_validate(given)
    accepted = await service.upload(request, owner, file, asked.model, await _options(request, owner, asked, given))
    return JSONResponse({"document_id": accepted.id, "document_key": accepted.secret})


async def status(request: Request) -> Response:
    row = await _document(request)
    more = {
        documents.DONE: {"billed_characters": row["characters"]} | documents.of_whole_file(row),
        documents.FAILED: {"error_message": row["error"], "message": row["error"]},
    }
    return JSONResponse({"document_id": row["id"], "status": row["status"], **more.get(row["status"], {})})


async def result(request: Request) -> Response:
    if (row := await _document(request))["status"] != documents.DONE:
        raise Refusal(400, row["error"]) if row["error"] else Refusal(503, "The document is still being translated.")
    return await service_of(request).documents.download(row)


async def usage(request: Request) -> Response:
    count = await service_of(request).usage((await admitted(request))[1])
    return JSONResponse({"character_count": count, "character_limit": _NO_LIMIT})


async def languages_v2(request: Request) -> Response:
    side = str((await admitted(request))[0].get("type", "source")).lower()
    if side not in ("source", "target"):
        raise ZooError("The parameter 'type' is source or target.")
    sources, targets = _offered(service_of(request).served)
    codes, more = (sources, {}) if side == "source" else (targets, {"supports_formality": False})
    return JSONResponse([{"language": code.upper(), "name": _name(code), **more} for code in codes])


async def languages_v3(request: Request) -> Response:
    if (resource := (await admitted(request))[0].get("resource")) not in (*_TRANSLATING, *_OTHER_RESOURCES):
        raise ZooError(f"The parameter 'resource' is one of: {', '.join(_TRANSLATING)}.")
    sources, targets = _offered(service_of(request).served) if resource in _TRANSLATING else ([], [])
    names = {"translate_text": ["glossary", "tag_handling"], "translate_document": ["glossary"]}.get(resource, [])
    if resource == "glossary":
        targets = sorted(set(map(primary, targets)))
    elif "en-US" in targets:
        targets.append("en")  # Weblate asks for the codes that are listed, and knows English by this one.

    def entry(code: str) -> dict[str, Any]:
        features = names + ["auto_detection"] * (bool(names) and code in sources)
        language = {"lang": code, "name": _name(code), "usable_as_source": code in sources}
        stable = {"status": "stable"}
        return language | {"usable_as_target": code in targets, **stable, "features": dict.fromkeys(features, stable)}

    return JSONResponse([entry(code) for code in sorted({*sources, *targets})])


async def admitted(request: Request) -> tuple[dict[str, Any], str]:
    """The request's parameters, and the digest of its key if that is accepted. Older clients send `auth_key`."""
    service = service_of(request)
    owner = service.owner(key) if (key := header_key(request)) else None
    given = await parameters(request)
    return given, owner or service.owner(str(given.get("auth_key", "")))


async def _options(request: Request, owner: str, asked: _Choices, given: dict[str, Any]) -> dict[str, Any]:
    """The languages and the glossary that a request asks for. An option that no model has is refused."""
    if asked.formality in ("more", "less"):
        raise ZooError(f"'formality' is not supported. Leave it out, or give prefer_{asked.formality}.")
    for name in filter(given.get, _UNHONOURED):
        raise ZooError(f"'{name}' is not supported. Leave it out.")
    service = service_of(request)
    source, target, glossary = asked.source_lang or service.served.defaults.from_ or AUTO, asked.target_lang, None
    if ids := [*filter(None, [asked.glossary_id]), *asked.glossary_ids]:
        if source.lower() == AUTO:
            raise ZooError("A glossary needs the parameter 'source_lang'.")
        glossary = await service.glossaries.open(owner, ids, (primary(source), primary(target)))
    return {"from_": source, "to": target, "glossary": glossary}


async def _document(request: Request) -> Any:
    given, owner = await admitted(request)
    if "document_key" not in given:
        raise ZooError("The parameter 'document_key' is missing.")
    return await service_of(request).documents.find(request.path_params["id"], owner, str(given["document_key"]))


def _offered(served: ServedModels) -> tuple[list[str], list[str]]:
    """The source and the target languages, by the codes that DeepL would give them."""
    targets = {target for codes in served.targets.values() for target in codes}
    variants = {variant for target in targets for variant in _VARIANTS.get(target, [target])}
    return sorted(set(map(primary, served.targets))), sorted(variants | ({"zh"} & set(map(primary, targets))))


def _name(code: str) -> str:
    return "American English" if code == "en-US" else english_name(code)


ROUTES = [
    PlainRoute("/v2/translate", translate, "GET", "POST"),
    PlainRoute("/v2/document", upload, "POST"),
    PlainRoute("/v2/document/{id}", status, "GET", "POST"),
    PlainRoute("/v2/document/{id}/result", result, "GET", "POST"),
    PlainRoute("/v2/usage", usage, "GET", "POST"),
    PlainRoute("/v2/languages", languages_v2, "GET", "POST"),
    PlainRoute("/v3/languages", languages_v3),
]

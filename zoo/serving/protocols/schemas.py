"""The requests and answers of the zoo's own routes. Their docstrings and descriptions are the OpenAPI docs."""

from typing import Annotated, Any, Literal

from fastapi import UploadFile
from pydantic import BaseModel, ConfigDict, Field, Json, WithJsonSchema, create_model, model_validator

from zoo.options import Option
from zoo.results import Translation
from zoo.serving.served import MOST_BEAMS
from zoo.translation.options import TranslateOptions

Name = Annotated[str, Field(max_length=500)]
Language = Annotated[str, Field(max_length=60)]
Options = Annotated[dict[Name, Name | bool | int | float | None], Field(max_length=30)]
_JsonText = Annotated[Json[Options], WithJsonSchema({"type": "string"})]  # With a media type, /docs asks for a file.


_TYPES: dict[str, Any] = {
    "search_options": Options,
    "n_best": Annotated[int, Field(ge=1, le=MOST_BEAMS)],
    "ignore_tags": Annotated[tuple[Name, ...], Field(max_length=100, strict=False)],
    "glossary": Annotated[dict[Name, Name], Field(max_length=1000)],  # Never a file's name.
    "from_": Language,
    "to": Language,
}
"""The options whose type in a request is narrower than in Python."""
_FOR_LINES = ("n_best", "align", "markup", "ignore_tags", "glossary")  # A file's form has none of these.


def _field(option: Option) -> tuple[Any, Any]:
    """An option as a field of a request. Left out, it is None, and the server's flag holds."""
    kind: Any = Name if option.type is str else option.type
    if option.choices:
        kind = Literal[(*option.choices, *["none"] * option.optional)]
    elif option.type in (int, float):
        kind = Annotated[kind, Field(ge=option.least or -(2**53), le=option.most or 2**53)]
    alias = option.keyword.rstrip("_")
    return _TYPES.get(option.keyword, kind) | None, Field(None, alias=alias, description=option.help)


class _Choices(BaseModel):
    model_config = ConfigDict(extra="forbid")

    model: Name | None = Field(None, description="One that `/api/models` lists. By default the server chooses.")


_FIELDS: dict[str, Any] = {option.keyword: _field(option) for option in TranslateOptions.declared() if option.is_remote}
_FIELDS["memory"] = bool | None, Field(None, description="False leaves out the key's memory and the server's.")
_FileOptions: Any = create_model("_", __base__=_Choices, **{k: v for k, v in _FIELDS.items() if k not in _FOR_LINES})
_TextOptions: Any = create_model("_", __base__=_Choices, **_FIELDS)


class TextRequest(_TextOptions):
    """A text to translate. The server's flags hold for whatever is left out."""

    model_config = ConfigDict(strict=True, json_schema_extra={"examples": [{"text": "A dog runs on the beach."}]})

    text: str | list[str] = Field(description="Each of its lines gets a result. A list is taken as one text's lines.")


def _blank(schema: dict[str, Any]) -> None:
    """Have the form of /docs start empty. It would send a made-up value for each field that has no example."""
    for name in schema["properties"].keys() - {"file"}:
        schema["properties"][name]["example"] = ""


class FileRequest(_FileOptions):
    """A file to translate. The server's flags hold for whatever is left out or empty."""

    model_config = ConfigDict(json_schema_extra=_blank)

    file: UploadFile = Field(description="The ending of its name tells its format.")
    search_options: _JsonText | None = Field(None, description='JSON, such as `{"size": 4}`.')
    encoding: Language | None = Field(None, description="Of a text file that is not UTF-8, such as cp949.")
    id: Annotated[str, Field(pattern="^[0-9A-Fa-f]{32}$")] | None = Field(
        None, description="32 random hex digits, by which it can be deleted or found before this request is answered."
    )

    @model_validator(mode="before")
    @classmethod
    def _without_empty(cls, given: Any) -> Any:
        return {name: value for name, value in given.items() if value != ""} if isinstance(given, dict) else given


class FileOffer(BaseModel):
    """A file that a caller is about to upload."""

    name: str = Field(examples=["guide.md"])
    size: int = Field(ge=0, le=2**53, description="In bytes.")


def options_of(request: BaseModel) -> dict[str, Any]:
    """A request's options of translating, by their keywords."""
    return {name: value for name, value in request if name in _FIELDS}


class Detected(BaseModel):
    """The language that a text was taken for."""

    language: str
    name: str
    confidence: float = Field(description="From 0 to 1. A word or two fit many languages, and get little.")


class TextAnswer(BaseModel):
    """A text's translation, whole and line by line."""

    model: str | None = Field(description="Null if the text is in the target language, and comes back as it is.")
    models: list[str] = Field(description="Both models of a pivot, of which `model` is the second.")
    from_: str | None = Field(alias="from")
    to: str | None
    detected: Detected | None
    translation: str
    lines: list[Translation] = Field(description="Each is what `zoo run --format jsonl` writes for the line.")
    seconds: float = Field(description="How long translating took, with the wait in the queue.")


class LineWarning(BaseModel):
    """A reason to check a translated file. The kinds `unchanged`, `language` and `more` are about all of it."""

    line: int = Field(description="0 for the whole file. Where a file has no lines, it only gives the order.")
    place: str = Field(description="Such as Line 7 or Paragraph 12, with a message's key. Empty for the whole file.")
    kind: str
    message: str
    quote: str = Field(description="The opening of the source's sentence.")


class FileStatus(BaseModel):
    """How far a file's translation is."""

    id: str
    name: str = Field(description="The translated file's.")
    status: Literal["translating", "done", "error"]
    progress: float = Field(description="From 0 to 1.")
    characters: int
    error: str | None
    warnings: list[LineWarning]


class ModelInfo(BaseModel):
    """A served model. It translates from each of `sources` into each of `targets`."""

    name: str
    sources: list[str]
    targets: list[str]


class LanguageInfo(BaseModel):
    """A language, with those that some model translates it into."""

    code: str
    name: str
    rtl: bool = Field(description="Whether it is written from right to left.")
    targets: list[str] | None = Field(description="Null stands for `usual_targets`, less this language itself.")


class OptionInfo(BaseModel):
    """An option of a search, with the default that it has on this server."""

    name: str
    type: Literal["int", "float", "bool", "str"]
    default: Any
    help: str
    choices: list[str]
    least: float | None
    most: float | None


class SearchInfo(BaseModel):
    name: str
    summary: str
    options: list[OptionInfo]


class DefaultsInfo(BaseModel):
    """The search of a request that names none, and the languages to offer first."""

    search: str
    from_: str | None = Field(alias="from")
    to: str | None


class MemoryInfo(BaseModel):
    """What a key's memory can hold."""

    kept: bool = Field(description="Whether it survives a restart, as it does with `--state`.")
    entries: int
    characters: int = Field(description="The most of an entry's source, and of its target.")


class Offer(BaseModel):
    """All that a request can choose from."""

    auto: bool = Field(description="Whether the server chooses a model for each pair, and loads it when it is needed.")
    models: list[ModelInfo] = Field(description="Those that a request may name. Under `auto`, the downloaded ones.")
    languages: list[LanguageInfo]
    usual_targets: list[str]
    memory: MemoryInfo
    searches: list[SearchInfo]
    formats: list[str] = Field(description="The endings of the files that can be translated.")
    defaults: DefaultsInfo
    limits: dict[str, float] = Field(description="By the names of the flags that set them, such as `max_text`.")


class LoadingInfo(BaseModel):
    """A model on its way. The languages are null once it is only being read, and the model until it is chosen."""

    from_: str | None = Field(alias="from")
    to: str | None
    model: str | None
    stage: Literal["downloading", "loading"]
    done: int = Field(description="The bytes that have come.")
    total: int | None = Field(description="The bytes of those of the model's files that have begun, if the host says.")


class Loading(BaseModel):
    loading: list[LoadingInfo]


class Correction(BaseModel):
    """A sentence, or a paragraph, with the translation that it is to get."""

    model_config = ConfigDict(
        extra="forbid",
        json_schema_extra={
            "examples": [{"from": "en", "to": "de", "source": "A dog runs.", "target": "Ein Hund rennt."}]
        },
    )

    from_: Language = Field(alias="from")
    to: Language
    source: str
    target: str


class MemoryEntry(BaseModel):
    """An entry of a key's memory."""

    id: int
    from_: str = Field(alias="from")
    to: str
    source: str
    target: str
    created: str


class MemoryQuery(BaseModel):
    from_: Language | None = Field(None, alias="from")
    to: Language | None = None
    source: str | None = Field(None, description="Only the entries with just this source.")
    limit: int = Field(100, ge=0, le=1000)
    offset: int = Field(0, ge=0)


class MemoryPage(BaseModel):
    """Some of a key's entries."""

    count: int = Field(description="How many there are with these languages and this source.")
    entries: list[MemoryEntry]


class Error(BaseModel):
    """Why a request was refused, and what to do."""

    error: str
    reason: Literal["encoding", "format", "size", "language", "same-language", "download"] | None = None
    detected: Detected | None = None

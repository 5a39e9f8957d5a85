"""The requests and answers of the zoo's own routes. Their docstrings and descriptions are the OpenAPI docs."""

from typing import Annotated, Any, Literal

from fastapi import UploadFile
from pydantic import BaseModel, ConfigDict, Field, Json

from zoo.results import Translation

Name = Annotated[str, Field(max_length=500)]
Language = Annotated[str, Field(max_length=60)]
Options = Annotated[dict[Name, Name | bool | int | float | None], Field(max_length=30)]


class Choices(BaseModel):
    """What a text and a file have in common. The server's flags hold for whatever is left out."""

    model_config = ConfigDict(extra="forbid")

    model: Name | None = Field(None, description="A served model. By default the first that knows the languages.")
    from_: Language | None = Field(None, alias="from", description="The source language, or `auto` to detect it.")
    to: Language | None = Field(None, description="The target language, as de, de-DE, deu or German.")
    search: Name | None = Field(None, description="One of the searches that `/api/models` lists.")
    seed: int | None = Field(None, ge=-(2**53), le=2**53, description="Decides what sampling draws.")
    split: bool | None = Field(None, description="Translate sentence by sentence, or each line whole.")
    protect: bool | None = Field(None, description="Keep placeholders, addresses, code and emoji as they are.")


class TextRequest(Choices):
    """A text to translate."""

    model_config = ConfigDict(strict=True, json_schema_extra={"examples": [{"text": "A dog runs on the beach."}]})

    text: str | list[str] = Field(description="Each of its lines gets a result. A list is taken as one text's lines.")
    search_options: Options | None = Field(None, description='Such as `{"size": 4}`.')
    n_best: int | None = Field(None, ge=1, le=64, description="How many hypotheses to give for each sentence.")
    align: bool | None = Field(None, description="Give each sentence its word alignment, counted in code points.")
    markup: Literal["xml", "html", "none"] | None = Field(None, description="Each line is a fragment. Keep its tags.")
    glossary: dict[Name, Name] | None = Field(None, max_length=1000, description="Source terms with target terms.")


class FileRequest(Choices):
    """A file to translate."""

    file: UploadFile = Field(description="The ending of its name tells its format.")
    search_options: Json[Options] | None = Field(None, description='JSON, such as `{"size": 4}`.')
    encoding: Language | None = Field(None, description="Of a text file that is not UTF-8, such as cp949.")


class TextAnswer(BaseModel):
    """A text's translation, whole and line by line."""

    model: str
    from_: str | None = Field(alias="from")
    to: str | None
    translation: str
    lines: list[Translation] = Field(description="Each is what `zoo run --format jsonl` writes for the line.")
    seconds: float = Field(description="How long translating took, with the wait in the queue.")


class LineWarning(BaseModel):
    """A reason to check a place in a translated file."""

    line: int
    kind: str
    message: str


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
    targets: list[str]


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


class Offer(BaseModel):
    """All that a request can choose from."""

    models: list[ModelInfo]
    languages: list[LanguageInfo]
    searches: list[SearchInfo]
    formats: list[str] = Field(description="The endings of the files that can be translated.")
    defaults: DefaultsInfo
    limits: dict[str, float] = Field(description="By the names of the flags that set them, such as `max_text`.")


class Health(BaseModel):
    status: Literal["ok"]


class Error(BaseModel):
    """Why a request was refused, and what to do."""

    error: str

"""The built-in exporters and their options."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from zoo.plugin import Spec, hook, option


@dataclass(frozen=True, kw_only=True)
class CTranslate2Options:
    precision: Literal["float32", "float16", "bfloat16", "int8"] = option("float32", "How the weights are stored.")
    only_text: bool = option(True, "Keep it from writing <unk> and other special tokens, as every search here is kept.")


@dataclass(frozen=True, kw_only=True)
class TransformersOptions:
    precision: Literal["float32", "float16", "bfloat16"] = option("float32", "How the weights are stored.")


@dataclass(frozen=True, kw_only=True)
class FirefoxOptions:
    precision: Literal["int8", "float32"] = option("int8", "How the weights are stored. Firefox's own are in int8.")


@hook
def zoo_exporters() -> Iterator[Spec]:
    yield Spec(
        name="ctranslate2",
        summary="A transformer or a t5, for CTranslate2 and SentencePiece: pip install 'nmt-zoo[ctranslate2]'",
        options=CTranslate2Options,
        implementation="zoo_plugins.exporters.ctranslate2.folder:write",
    )
    yield Spec(
        name="firefox",
        summary="A transformer-ssru, for the engine that Firefox translates with in the browser.",
        options=FirefoxOptions,
        implementation="zoo_plugins.exporters.firefox.folder:write",
    )
    yield Spec(
        name="transformers",
        summary="A fine-tuned Hugging Face model, back in its family's layout and with a model card.",
        options=TransformersOptions,
        implementation="zoo_plugins.exporters.transformers:write",
    )

"""The built-in importers, each named after the `model_type` that it reads."""

from collections.abc import Iterator

from zoo.plugin import Spec, hook


@hook
def zoo_importers() -> Iterator[Spec]:
    yield Spec(
        name="t5",
        summary="T5, T5 1.1 and Flan-T5, such as google-t5/t5-small.",
        implementation="zoo_plugins.importers.t5:convert",
    )
    yield Spec(
        name="marian",
        summary="The OPUS-MT models, such as Helsinki-NLP/opus-mt-ko-en.",
        implementation="zoo_plugins.importers.marian:convert",
    )

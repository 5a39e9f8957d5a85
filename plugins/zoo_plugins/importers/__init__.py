"""The built-in importers, each named after the `model_type` that it reads."""

from collections.abc import Iterator

from zoo.plugin import Spec, hook

_FAMILIES = {  # Each one's function, and its summary.
    "t5": ("t5:convert", "T5, T5 1.1, Flan-T5 and MADLAD-400, such as google-t5/t5-small."),
    "mt5": ("t5:convert", "mT5, such as google/mt5-small. It translates once it is fine-tuned."),
    "marian": ("marian:convert", "The OPUS-MT models, such as Helsinki-NLP/opus-mt-ko-en."),
    "other": ("other:convert", "Any other model that writes text, such as Gemma: pip install 'nmt-zoo[transformers]'"),
}


@hook
def zoo_importers() -> Iterator[Spec]:
    for name, (function, summary) in _FAMILIES.items():
        yield Spec(name=name, summary=summary, implementation=f"{__name__}.{function}")

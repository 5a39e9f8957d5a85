"""The models that ship with the package. Each is a folder beside this file, with its card as README.md."""

from collections.abc import Iterator
from pathlib import Path

from zoo.plugin import Spec, hook

_MODELS = {
    "transformer": "A small Transformer, English to German",
    "rnn-attention": "An LSTM with Luong attention, English to German",
    "additive-attention": "A GRU with Bahdanau attention, English to German",
    "convs2s": "A convolutional model, English to German",
    "transformer-multilingual": "A small Transformer, among en, de, fr and cs",
}


def folder(name: str) -> Path:
    return Path(__file__).parent / name


@hook
def zoo_pretrained() -> Iterator[Spec]:
    for name, model in _MODELS.items():
        summary = f"{model}, for image captions."
        yield Spec(name=name, summary=summary, implementation=f"{__name__}:folder")

"""Marian's settings of a model, to and from the options of a `transformer-ssru`."""

import reprlib
from collections.abc import Mapping
from typing import Any

import yaml

from zoo_plugins.architectures import TransformerSsruOptions

_SIZES = {
    "enc-depth": "layers",
    "dec-depth": "decoder_layers",
    "dim-emb": "width",
    "transformer-heads": "heads",
    "transformer-dim-ffn": "feed_forward",
}
# With another value for any of these, a model is a different network. Older files lack the later ones.
_NETWORK = {
    "type": "transformer",
    "transformer-decoder-autoreg": "rnn",
    "dec-cell": "ssru",
    "transformer-ffn-activation": "relu",
    "transformer-ffn-depth": 2,
    "transformer-preprocess": "",
    "transformer-postprocess": "dan",
    "transformer-postprocess-emb": "d",
    "transformer-postprocess-top": "",
    "transformer-no-projection": False,
    "transformer-rnn-projection": False,
    "transformer-no-affine": False,
    "transformer-no-bias": False,
    "transformer-tied-layers": [],
    "transformer-train-position-embeddings": False,
    "output-omit-bias": False,
    "right-left": False,
    "lemma-dim-emb": 0,
    "factors-dim-emb": 0,
    "ulr": False,
}
# These do not change such a network, but Marian saves them, so an engine may look for any of them.
_OTHERS = {
    "version": "v1.12.14 2d067af 2024-02-16 11:44:13 -0500",  # The release of Marian whose files these follow.
    "bert-train-type-embeddings": True,
    "bert-type-vocab-size": 2,
    "dec-cell-base-depth": 2,
    "dec-cell-high-depth": 1,
    "dim-rnn": 1024,
    "enc-cell": "gru",
    "enc-cell-depth": 1,
    "enc-type": "bidirectional",
    "factors-combine": "sum",
    "input-types": [],
    "layer-normalization": False,
    "lemma-dependency": "",
    "skip": False,
    "tied-embeddings-src": False,
    "transformer-aan-activation": "swish",
    "transformer-aan-depth": 2,
    "transformer-aan-nogate": False,
    "transformer-dim-aan": 2048,
    "transformer-decoder-dim-ffn": 0,
    "transformer-decoder-ffn-depth": 0,
    "transformer-guided-alignment-layer": "last",
    "transformer-pool": False,
    "ulr-dim-emb": 0,
    "ulr-trainable-transformation": False,
}


def parse(text: str) -> dict[str, int]:
    """The sizes of the `transformer-ssru` that this YAML describes, by its options' names, or else a ValueError."""
    try:
        settings = yaml.safe_load(text)
    except (yaml.YAMLError, RecursionError):
        settings = None
    if not isinstance(settings, dict):
        raise ValueError("its configuration is damaged")
    for key, expected in _NETWORK.items():
        if (value := settings.get(key, expected)) != expected:
            raise ValueError(f"its {key} is {reprlib.repr(value)}, where Firefox's models have {expected!r}")
    for key in _SIZES:
        if type(settings.get(key)) is not int or settings[key] < 1:
            raise ValueError(f"its configuration gives no size for {key}")
    return {option: settings[key] for key, option in _SIZES.items()}


def describe(options: TransformerSsruOptions, vocabulary: int) -> dict[str, Any]:
    """All of Marian's settings for a network with these options and this many ids on each side."""
    sizes = {key: getattr(options, option) or options.layers for key, option in _SIZES.items()}
    tying = {"tied-embeddings-all": options.tied, "tied-embeddings": not options.tied}
    return _NETWORK | _OTHERS | sizes | tying | {"dim-vocabs": [vocabulary, vocabulary]}


def dump(settings: Mapping[str, Any]) -> str:
    """The settings in YAML as Marian lays it out, since some engines read it line by line."""

    def spelled(value: Any) -> str:
        if isinstance(value, list):
            return "".join(f"\n  - {entry}" for entry in value) or " []"
        return " " + (str(value).lower() if isinstance(value, bool) else str(value) or '""')

    return "\n".join(f"{key}:{spelled(value)}" for key, value in sorted(settings.items()))

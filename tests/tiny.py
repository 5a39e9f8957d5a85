"""Corpora and models that are small enough for any test."""

import random
from functools import cache

import torch

from zoo import registry
from zoo.engine.loaded import LoadedNetworks
from zoo.engine.options import LoadOptions
from zoo.models.folder import Model
from zoo.models.opening import open_lazy
from zoo.text.tokenizers.tokenizer import Tokenizer
from zoo.translation.router import Router
from zoo.translation.translator import Translator

WORDS = {
    "red": "rot",
    "green": "grün",
    "blue": "blau",
    "small": "klein",
    "old": "alt",
    "dog": "Hund",
    "cat": "Katze",
    "bird": "Vogel",
    "house": "Haus",
    "tree": "Baum",
    "sings": "singt",
    "sleeps": "schläft",
}

SIZES = {
    "transformer": {"layers": 1, "width": 32, "heads": 2, "feed_forward": 48},
    "transformer-ssru": {"layers": 1, "width": 32, "heads": 2, "feed_forward": 48},
    "rnn-attention": {"embedding": 24, "hidden": 32},
    "additive-attention": {"embedding": 24, "hidden": 32, "alignment": 16},
    "convs2s": {"layers": 2, "embedding": 24, "width": 32},
    "t5": {"layers": 1, "width": 32, "heads": 2, "feed_forward": 48},
    "decoder-only": {"layers": 2, "width": 32, "heads": 4, "key_heads": 2, "feed_forward": 48},
}


def pairs(count, seed=0):
    """Distinct English lines and their word-for-word German."""
    rng, found = random.Random(seed), {}
    while len(found) < count:
        words = rng.choices(list(WORDS), k=rng.randint(2, 6))
        found[" ".join(words)] = " ".join(WORDS[word] for word in words)
    return list(found.items())


def corpus(prefix, count=200, seed=0):
    """Write `prefix`.en and `prefix`.de, and return the prefix as `--data` takes it."""
    for language, lines in zip(("en", "de"), zip(*pairs(count, seed), strict=True), strict=True):
        prefix.with_name(f"{prefix.name}.{language}").write_text("\n".join(lines) + "\n", encoding="utf-8")
    return str(prefix)


@cache
def tokenizer():
    return Tokenizer.learn([side for pair in pairs(200) for side in pair], 500)


def model(architecture="transformer", seed=0, **options):
    """An untrained model. `model().save(folder)` makes a model folder."""
    torch.manual_seed(seed)
    plugin = registry.find("architecture", architecture)
    sizes = plugin.options({**SIZES[architecture], **options})
    return Model.create(plugin, sizes, tokenizer(), pairs=[("en", "de")], max_length=64)


def translator(models, runtime):
    """A translator of a model that is in memory, or of a list of them as an ensemble."""
    return Translator(
        Router([LoadedNetworks(models if isinstance(models, list) else [models], None, LoadOptions(), runtime).load()])
    )


def flags(architecture="transformer"):
    """The flags of `zoo train` that make an architecture tiny."""
    sizes = [word for name, size in SIZES[architecture].items() for word in (f"--model.{name}", str(size))]
    return ["--model", architecture, *sizes]


def open_model(name):
    """A model by any name, with its weights read."""
    return open_lazy(name).read()

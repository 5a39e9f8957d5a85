"""Generated text and models with random weights, for benchmarks that need no corpus and no download."""

import logging
import random
from functools import cache

import torch

from zoo import registry
from zoo.engine.loaded import LoadedNetworks
from zoo.engine.options import LoadOptions
from zoo.models.folder import Model
from zoo.text.tokenizers.tokenizer import Tokenizer
from zoo.translation.router import Router
from zoo.translation.translator import Translator

_SYLLABLES = [consonant + vowel for consonant in "bdfghjklmnprstvwxyz" for vowel in "aeiou"]


@cache
def tokenizer(pieces):
    """A vocabulary of exactly this many pieces, learned from made-up words."""
    rng = random.Random(0)
    words = ["".join(rng.choices(_SYLLABLES, k=3)) for _ in range(pieces)]
    learned = Tokenizer.learn([" ".join(words[start : start + 20]) for start in range(0, pieces, 20)], pieces)
    assert learned.config.size == pieces
    return learned


def names(kind):
    """The name of every installed plugin of a kind that loads, third parties' too."""
    return [registry.shortest_name(plugin) for plugin in registry.of_kind(kind) if not plugin.error]


def sentences(vocabulary, count, length, seed=0):
    """Distinct lines of `length` tokens each, the end included. Every word is one piece."""
    words = [piece[1:] for piece in vocabulary.pieces if piece.startswith("\u2581") and piece[1:].isalpha()]
    words = [word for word, ids in zip(words, vocabulary.encode_target(words), strict=True) if len(ids) == 2]
    rng = random.Random(seed)
    return [" ".join(rng.choices(words, k=length - 1)) for _ in range(count)]


def random_model(architecture, vocabulary, preset="tiny", **options):
    """A model with random weights whose translations run to `--max-length`, so that all do the same work."""
    torch.manual_seed(0)
    plugin = registry.find("architecture", architecture)
    sizes = plugin.options({**plugin.spec.presets.get(preset, {}), **options})
    model = Model.create(plugin, sizes, vocabulary, pairs=[("en", "de")], max_length=1024)
    model.max_length = model.network.max_length or model.max_length
    with torch.no_grad():  # The end's logit becomes that of a middling token, which no search prefers.
        model.network.generator.projection.weight[model.tokenizer.config.end] = 0
    return model


def check_fixed_length(translate, count, caplog):
    """Translate once, see that all `count` sentences ran to their limit, and then silence the warnings that say so."""
    translate()
    assert caplog.text.count("hit its limit") == count, "a translation ended early"
    caplog.set_level(logging.ERROR, "zoo")


def write_corpus(prefix, english, german):
    """Write line-aligned files, and return their prefix as `--data` takes it."""
    for language, lines in {"en": english, "de": german}.items():
        prefix.with_suffix(f".{language}").write_text("\n".join(lines) + "\n", encoding="utf-8")
    return str(prefix)


def translator_of(model, runtime):
    """A translator of a model that is in memory."""
    return Translator(Router([LoadedNetworks([model], None, LoadOptions(), runtime).load()]))

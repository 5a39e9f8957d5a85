"""Preparing training data from keywords."""

from zoo.training.data import preparation
from zoo.training.settings import Settings, TrainOptions


def prepare(pairs, cache, tokenizer, vocabulary_size, max_length, weights=(), temperature=5.0, **arguments):
    options = TrainOptions.take(arguments := arguments | {"weight": weights, "pair": list(map(str, pairs))})
    settings = Settings(vocab_size=vocabulary_size, max_length=max_length, pair_temperature=temperature, **arguments)
    return preparation.prepare(options, settings, tokenizer, max_length, cache)

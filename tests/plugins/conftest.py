"""Tiny models that have learned something, so that their translations are confident and end at different steps."""

from functools import cache

import pytest

import tiny
import zoo


@pytest.fixture(scope="session")
def word_corpus(tmp_path_factory):
    return tiny.corpus(tmp_path_factory.mktemp("words") / "corpus", 600)


@pytest.fixture(scope="session")
def learned(tmp_path_factory, word_corpus):
    """A function from an architecture to the folder of a model that translates most of `tiny.pairs` right."""

    @cache
    def train(architecture, precision="float32"):
        return zoo.train(
            model=architecture,
            model_options={**tiny.SIZES[architecture], "dropout": 0},
            data=word_corpus,
            pair="en-de",
            out=tmp_path_factory.mktemp(architecture),
            precision=precision,
            steps=150,
            warmup=10,
            batch_tokens=300,
            learning_rate=0.02,
        )

    return train

import numpy as np
import pytest

import tiny
import zoo
from zoo.architecture import Architecture
from zoo.runtime import Runtime
from zoo.text.units import Side
from zoo.translation.options import TranslateOptions

ENGLISH, GERMAN = "Two men have climbed a white wall.", "Zwei Männer sind auf eine weiße Wand geklettert."


def engine_of(model):
    return tiny.translator(model, Runtime.choose("cpu", "torch", "float32")).router.route(TranslateOptions()).engine


@pytest.mark.parametrize("name", ["transformer", "convs2s", "rnn-attention"])
def test_a_trained_model_s_own_heads_follow_a_word_that_moves(name):
    engine = zoo.load(name, kernels="torch").router.route(TranslateOptions()).engine
    source, target = Side.of(ENGLISH), Side.of(GERMAN)
    (shares,) = engine.align([(source, target)])
    found = {word: source.folded[best] for word, best in zip(target.folded, shares.argmax(1), strict=True)}
    assert [found[word] for word in ("männer", "weisse", "wand")] == ["men", "white", "wall"]
    assert found["geklettert"] == "climbed"


def test_a_model_without_attention_is_aligned_by_position_and_by_equal_words(monkeypatch):
    model = tiny.model()
    monkeypatch.setattr(type(model.network), "attention_weights", lambda *_: None, raising=False)
    assert type(model.network).attention_weights is not Architecture.attention_weights
    pair = Side.of("red dog Anna 17 old cat"), Side.of("rot Hund 17 Anna alt Katze")
    assert engine_of(model).align([pair])[0].argmax(1).tolist() == [0, 1, 3, 2, 4, 5]


def test_a_pair_s_alignment_does_not_depend_on_its_batch():
    engine, pairs = engine_of(tiny.model()), [(Side.of(source), Side.of(target)) for source, target in tiny.pairs(4)]
    for pair, together in zip(pairs, engine.align(pairs), strict=True):
        np.testing.assert_allclose(engine.align([pair])[0], together, atol=1e-4)

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tiny
from zoo.text.lines import normalize
from zoo.text.tokenizers.tokenizer import Tokenizer


@pytest.mark.parametrize(
    "text", ["🙂 👩‍👩‍👧", "한국어 문장", "ㅋㅋ", "12 m² ﬁ ①", "a▁b ▁", "</s> <s> <unk> <pad> <tag0> <0x41>"]
)
def test_text_survives_a_vocabulary_that_never_saw_it(text):
    tokenizer = tiny.tokenizer()
    (ids,) = tokenizer.encode_target([text])
    assert tokenizer.decode(ids) == text
    assert ids.index(tokenizer.config.end) == len(ids) - 1
    assert not set(ids) & set(tokenizer.unwritable)


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.text(st.characters(exclude_categories=("Cs", "Cn", "Cc"))))
def test_any_text_comes_back_in_its_normal_form(text):
    tokenizer = tiny.tokenizer()
    assert tokenizer.decode(tokenizer.encode_target([text])[0]) == normalize(text)


def test_a_learned_vocabulary_keeps_jamo_and_superscripts_as_they_are():
    tokenizer = Tokenizer.learn(["ㅋㅋ 방은 12 m² 이다"] * 20, 5000)
    assert "▁ㅋㅋ" in tokenizer.pieces
    assert tokenizer.decode(tokenizer.encode_target(["ㅋㅋ m²"])[0]) == "ㅋㅋ m²"
    assert tokenizer.config.size < 400


def test_a_tag_goes_in_by_id_and_a_typed_one_stays_text():
    tokenizer = tiny.tokenizer().with_tags(["de", "fr"])
    (ids,) = tokenizer.encode_source(["<2de> <tag0> dog"], "fr")
    assert ids[0] == tokenizer.config.tags["fr"]
    assert tokenizer.config.tags["de"] not in ids
    assert tokenizer.decode(ids) == "<2de> <tag0> dog"
    assert tokenizer.fingerprint == tiny.tokenizer().fingerprint

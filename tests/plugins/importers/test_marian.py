"""Marian models that transformers saves, with random weights and real SentencePiece files."""

import re

import pytest

import tiny
import zoo
from checkpoints import assert_agrees, change_json, pieces, refusal, save_marian, spoil_head
from tiny import open_model


@pytest.mark.parametrize(
    "config",
    [{}, {"separate": True}, {"activation_function": "gelu", "scale_embedding": False}, {"tie_word_embeddings": False}],
    ids=str,
)
def test_a_folder_gives_what_transformers_gives_and_still_does_once_saved_here(tmp_path, config):
    model, tokenizer = save_marian(tmp_path / "theirs", **config)
    assert_agrees(tmp_path / "theirs", model, tokenizer)
    open_model(tmp_path / "theirs").save(tmp_path / "ours")
    assert_agrees(tmp_path / "ours", model, tokenizer)


def test_one_matrix_stays_one_matrix(marian):
    network = open_model(marian).network
    assert network.generator.projection.weight is network.source_embedding.weight


@pytest.mark.parametrize("separate", [False, True])
def test_a_stale_copy_of_a_tied_matrix_is_ignored(tmp_path, separate):
    model, tokenizer = save_marian(tmp_path, separate=separate)
    spoil_head(tmp_path, model)
    assert_agrees(tmp_path, model, tokenizer)


@pytest.mark.parametrize("name", ["source.spm", "target.spm"])
def test_ids_that_were_made_for_other_pieces_are_refused(marian, name):
    (marian / name).write_bytes(pieces(["quite other words make up this text", "jump over lazy foxes"] * 20))
    assert re.search(rf"vocab.json has only \d+% of the pieces of {name}", refusal(marian))


def test_the_target_language_is_given_by_its_token(tmp_path):
    model, tokenizer = save_marian(tmp_path, tags=["fra", "zho_Hant"], languages=("en", "mul"))
    for language in ("fra", "zho_Hant"):
        assert_agrees(tmp_path, model, tokenizer, f">>{language}<< ", to=language)
    with pytest.raises(zoo.ZooError, match=r"French \(fra\), Traditional Chinese \(zho_Hant\)"):
        zoo.load(tmp_path).translate(["red dog"])


def test_languages_get_the_two_letters_that_users_type(marian):
    change_json(marian / "tokenizer_config.json", source_lang="kor+yue", target_lang="eng")
    assert zoo.load(marian).pairs == [("ko", "en"), ("yue", "en")]


def test_each_side_of_an_attention_map_is_spelled_in_its_own_vocabulary(tmp_path):
    save_marian(tmp_path, separate=True)
    found = zoo.load(tmp_path).attention("red dog", "rot Hund")
    assert ("".join(found.source), "".join(found.target)) == ("▁red▁dog</s>", "▁rot▁Hund</s>")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"activation_function": "tanh"}, "'tanh'"),
        ({"decoder_ffn_dim": 8}, "ffn_dim"),
        ({"encoder_layers": 3}, "lacks 'model.encoder.layers.2"),
        ({"d_model": 32}, "does not fit"),
        ({"pad_token_id": 9999}, "outside the vocabulary"),
        ({"quantization_config": {}}, "quantized"),
    ],
)
def test_a_configuration_that_cannot_be_followed_is_refused(marian, change, words):
    change_json(marian / "config.json", **change)
    assert words in refusal(marian)


def test_fine_tuning_an_import_lowers_its_perplexity(marian, tmp_path):
    data, pairs = tiny.corpus(tmp_path / "corpus"), list(zip(*tiny.pairs(20), strict=True))
    zoo.train(init=marian, data=data, pair="en-de", out=tmp_path / "out", steps=20, learning_rate=0.02, warmup=2)
    assert zoo.load(tmp_path / "out").perplexity(*pairs) < zoo.load(marian).perplexity(*pairs) / 2

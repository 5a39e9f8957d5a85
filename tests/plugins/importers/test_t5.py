"""The architecture `t5` and its importer, on small random models."""

import json
import re

import pytest
import safetensors.torch
import torch
from sentencepiece import SentencePieceProcessor

import families
import tiny
import zoo
from checkpoints import (
    PREFIX,
    SOURCES,
    TARGETS,
    assert_agrees,
    change_json,
    pieces,
    refusal,
    save_t5,
    spoil_head,
    their_perplexity,
)
from tiny import open_model
from zoo import registry
from zoo.testing import ArchitectureConformance
from zoo_plugins.architectures import T5Options
from zoo_plugins.architectures.t5 import RelativeBias

VERSION_1_1 = {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False}


class TestConformance(ArchitectureConformance):
    name = "t5"

    @pytest.fixture(autouse=True, params=[{}, {"gated": True, "activation": "gelu", "tied": False, "head_size": 12}])
    def version(self, request):
        self.options = {"layers": 1, "width": 32, "heads": 2, "feed_forward": 48, **request.param}


@pytest.mark.parametrize("config", [{}, VERSION_1_1, {"feed_forward_proj": "gated-relu"}], ids=str)
def test_a_folder_gives_what_transformers_gives_and_still_does_once_saved_here(tmp_path, config):
    model, tokenizer = save_t5(tmp_path / "theirs", **config)
    assert_agrees(tmp_path / "theirs", model, tokenizer, PREFIX)
    open_model(tmp_path / "theirs").save(tmp_path / "ours")
    assert_agrees(tmp_path / "ours", model, tokenizer, PREFIX)


def test_a_stale_copy_of_a_tied_matrix_is_ignored(tmp_path):
    model, tokenizer = save_t5(tmp_path)
    spoil_head(tmp_path, model)
    assert_agrees(tmp_path, model, tokenizer, PREFIX)


@pytest.mark.parametrize("bidirectional", [True, False])
def test_every_distance_falls_into_the_bucket_that_transformers_gives_it(bidirectional):
    from transformers.models.t5.modeling_t5 import T5Attention

    bias, positions = RelativeBias(T5Options(), bidirectional=bidirectional), torch.arange(300)
    buckets = T5Attention._relative_position_bucket(positions - positions[:, None], bidirectional)
    assert torch.equal(bias(positions, 300), bias.table(buckets).permute(2, 0, 1))


def test_the_triton_kernels_take_the_bias_in_teacher_forcing_and_in_search(
    tmp_path, device, monkeypatch, quick_interpreter
):
    model, tokenizer = save_t5(tmp_path, num_layers=1, num_decoder_layers=1)
    monkeypatch.setattr(torch.nn.functional, "scaled_dot_product_attention", None)  # The references are not to run.
    ours = zoo.load(tmp_path, device=device, kernels="triton", precision="float32")
    perplexity = ours.perplexity(SOURCES[:2], TARGETS[:2])
    [result] = ours.stream(SOURCES[:1], search_options={"size": 2}, max_length=6)
    monkeypatch.undo()

    expected = their_perplexity(model, tokenizer, [PREFIX + line for line in SOURCES[:2]], TARGETS[:2])
    assert perplexity == pytest.approx(expected, rel=1e-4)
    [plain] = zoo.load(tmp_path, device="cpu").stream(SOURCES[:1], search_options={"size": 2}, max_length=6)
    assert result.translation == plain.translation
    assert result.segments[0].hypotheses[0].score == pytest.approx(plain.segments[0].hypotheses[0].score, abs=1e-4)


def test_float16_survives_activations_beyond_its_range(tmp_path):
    model, tokenizer = save_t5(tmp_path)
    largest = []
    for stack in (model.encoder, model.decoder):
        feed_forward = stack.block[0].layer[-1].DenseReluDense
        feed_forward.wi.weight.data *= 100
        feed_forward.wo.weight.data *= 1000
        feed_forward.register_forward_hook(lambda module, inputs, output: largest.append(output.abs().max()))
    model.save_pretrained(tmp_path)
    expected = their_perplexity(model, tokenizer, [PREFIX + line for line in SOURCES], TARGETS)
    assert min(largest) > torch.finfo(torch.float16).max
    assert zoo.load(tmp_path, precision="float16").perplexity(SOURCES, TARGETS) == pytest.approx(expected, rel=0.01)


def test_a_tokenizer_json_serves_where_there_is_no_sentencepiece_file(tmp_path):
    model, tokenizer = save_t5(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    (tmp_path / "spiece.model").unlink()
    assert_agrees(tmp_path, model, tokenizer, PREFIX)


def test_tokens_added_to_the_tokenizer_are_found_or_else_refused(tmp_path):
    _, tokenizer = save_t5(tmp_path)
    (tmp_path / "added_tokens.json").write_text('{"<extra_id_0>": 63, "한글": 64}', encoding="utf-8")
    assert "'한글'" in refusal(tmp_path)
    tokenizer.add_tokens(["한글"])
    tokenizer.save_pretrained(tmp_path)
    assert open_model(tmp_path).tokenizer.encode_target(["red 한글"]) == [tokenizer("red 한글").input_ids]


def test_mt5_gives_what_transformers_gives(tmp_path):
    from transformers import AutoModelForSeq2SeqLM

    _, tokenizer = save_t5(tmp_path, **VERSION_1_1)
    config = json.loads((tmp_path / "config.json").read_bytes()) | {"model_type": "mt5", "architectures": None}
    unsaid = ("scale_decoder_outputs", "feed_forward_proj")  # As the published files have it.
    (tmp_path / "config.json").write_text(json.dumps({k: v for k, v in config.items() if k not in unsaid}))
    assert_agrees(tmp_path, AutoModelForSeq2SeqLM.from_pretrained(tmp_path), tokenizer, PREFIX)


def test_madlad_has_its_own_ids_no_shared_matrix_and_tags_that_cannot_be_typed(tmp_path):
    model, _ = save_t5(tmp_path, **VERSION_1_1)
    (tmp_path / "spiece.model").write_bytes(pieces(families.TEXT, user_defined_symbols=["<2de>", "<2zh_Hant>"]))
    ids = {"decoder_start_token_id": 0, "pad_token_id": 1, "eos_token_id": 2}
    change_json(tmp_path / "config.json", **ids, task_specific_params=None)
    model.generation_config.update(**ids)
    stored = {
        name: each.clone() for name, each in model.state_dict().items() if not re.match("shared|encoder.embed", name)
    }
    safetensors.torch.save_file(stored, tmp_path / "model.safetensors")

    cutter = SentencePieceProcessor(str(tmp_path / "spiece.model"))
    sources = cutter.encode([f"<2de> {line}" for line in families.SOURCES], add_eos=True)
    targets = cutter.encode(list(families.TARGETS), add_eos=True)
    banned = [0, 1, 3, 4, *range(len(cutter), model.config.vocab_size)]
    families.assert_agrees(tmp_path, model, sources, [0], targets, cutter.decode, banned, to="de")
    tokenizer = open_model(tmp_path).tokenizer
    assert tokenizer.config.tags == {"de": 3, "zh_Hant": 4}
    assert 4 not in tokenizer.encode_source(["<2zh_Hant> dog"], "de")[0]


def test_a_prompt_takes_the_place_of_the_tasks_words(tmp_path):
    model, tokenizer = save_t5(tmp_path)
    expected = their_perplexity(model, tokenizer, [f"to Korean: {line}" for line in SOURCES], TARGETS)
    ours = zoo.load(tmp_path, prompt="to {target_language}: {text}")
    assert ours.perplexity(SOURCES, TARGETS, to="ko") == pytest.approx(expected, rel=1e-4)


def test_a_model_that_names_no_task_reads_the_text_as_it_is(tmp_path):
    model, tokenizer = save_t5(tmp_path)
    change_json(tmp_path / "config.json", task_specific_params=None)
    assert_agrees(tmp_path, model, tokenizer)


def test_an_unknown_feed_forward_layer_is_named(tmp_path):
    save_t5(tmp_path, feed_forward_proj="gated-silu")
    assert "gated-silu" in refusal(tmp_path)


@pytest.mark.parametrize(("given", "words"), [({"heads": 5}, "5 heads"), ({"max_distance": 16}, "above 16")])
def test_sizes_that_do_not_fit_are_refused(given, words):
    with pytest.raises(zoo.ZooError, match=words):
        registry.find("architecture", "t5").options(given)


def test_fine_tuning_an_import_lowers_its_perplexity(tmp_path):
    save_t5(tmp_path / "t5")
    data, pairs = tiny.corpus(tmp_path / "corpus"), list(zip(*tiny.pairs(20), strict=True))
    zoo.train(
        init=tmp_path / "t5", data=data, pair="en-de", out=tmp_path / "out", steps=20, learning_rate=0.02, warmup=2
    )
    assert zoo.load(tmp_path / "out").perplexity(*pairs) < zoo.load(tmp_path / "t5").perplexity(*pairs) / 2

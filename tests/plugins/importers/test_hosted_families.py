"""Families whose checkpoints hold more than a model of text, and the true reason for each that does not run."""

import pytest
import safetensors.torch
import torch
import transformers

import zoo
from checkpoints import change_json, pieces, refusal, stir
from families import SOURCES, TARGETS, TEXT, assert_agrees, assert_causal_agrees, save_causal, unwritable, write_json
from zoo.models.opening import open_lazy

TEXT_SIZES = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "num_key_value_heads": 2}
TEXT_SIZES |= {"head_dim": 8, "intermediate_size": 40, "initializer_range": 0.3, "eos_token_id": [2, 0]}
VISION = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
LINEAR = {"layer_types": ["linear_attention", "full_attention"], "linear_key_head_dim": 8, "linear_value_head_dim": 8}
WITH_IMAGES = {  # The settings of the part for text, and of that for images.
    "qwen3_5": (
        LINEAR | {"linear_num_key_heads": 2, "linear_num_value_heads": 2},
        {"depth": 1, "hidden_size": 16, "intermediate_size": 16, "num_heads": 2, "out_hidden_size": 32},
    ),
    "mistral3": ({"model_type": "ministral3"}, VISION | {"model_type": "pixtral"}),
    "gemma3": ({"sliding_window": 24}, VISION | {"image_size": 32}),
}
HALVES = {
    f"{half}_{name}": size
    for half in ("encoder", "decoder")
    for name, size in {"attention_heads": 2, "ffn_dim": 40, "layers": 2}.items()
}


@pytest.mark.parametrize("family", WITH_IMAGES)
def test_a_model_that_also_sees_images_gives_what_transformers_gives(saved_llama, llama, family):
    text, vision = WITH_IMAGES[family]
    text = TEXT_SIZES | text | {"vocab_size": saved_llama[1].config.vocab_size}
    config = transformers.AutoConfig.for_model(
        family, text_config=text, vision_config=vision, tie_word_embeddings=False
    )
    torch.manual_seed(0)
    model = stir(transformers.AutoModelForImageTextToText.from_config(config))
    model.save_pretrained(llama)
    (llama / "generation_config.json").unlink()  # Qwen3.5 has none, so the ends are those of its part for text.
    assert_causal_agrees(llama, model, saved_llama[2])


def test_seamless_m4t_v2_gives_what_transformers_gives(tmp_path):
    (tmp_path / "sentencepiece.bpe.model").write_bytes(pieces(TEXT, model_type="bpe"))
    tags = ["__cmn__", "__cmn_Hant__", "__deu__", "__eng__"]
    settings = {"tokenizer_class": "SeamlessM4TTokenizer", "additional_special_tokens": tags, "tgt_lang": "deu"}
    write_json(tmp_path / "tokenizer_config.json", settings)
    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path)
    config = transformers.SeamlessM4Tv2Config(
        **HALVES, hidden_size=24, vocab_size=len(tokenizer), initializer_range=0.6, max_position_embeddings=64
    )
    torch.manual_seed(0)
    model = stir(transformers.SeamlessM4Tv2ForTextToText(config))
    model.text_decoder.layer_norm.weight.data.normal_()  # Or a tied model repeats its last token.
    model.save_pretrained(tmp_path)
    change_json(tmp_path / "config.json", architectures=["SeamlessM4Tv2Model"])  # As published, with its speech.
    stored = safetensors.torch.load_file(tmp_path / "model.safetensors")
    speech = {"speech_encoder.inner_layer_norm.weight": torch.ones(24)}
    safetensors.torch.save_file({name: t.clone() for name, t in stored.items()} | speech, tmp_path / "whole")
    (tmp_path / "whole").replace(tmp_path / "model.safetensors")

    sources, labels = tokenizer(list(SOURCES)).input_ids, tokenizer(text_target=list(TARGETS)).input_ids
    opening, targets, banned = labels[0][:2], [ids[2:] for ids in labels], unwritable(tokenizer, len(tokenizer), [3])
    languages = {"from_": "en", "to": "de"}
    assert_agrees(
        tmp_path, model, sources, opening, targets, lambda ids: tokenizer.decode(ids, True), banned, **languages
    )
    ours = open_lazy(tmp_path).tokenizer
    assert [ours.pieces[ours.tag(tag)] for tag in ("zh", "zh-TW")] == tags[:2]


def test_gemma_3_runs_in_float32_where_float16_would_overflow(tmp_path, caplog):
    model, _ = save_causal(tmp_path, "gemma3_text", head_dim=8)
    model.model.layers[0].post_feedforward_layernorm.weight.data.fill_(5e4)
    model.save_pretrained(tmp_path)
    assert model.half()(torch.tensor([[5, 6, 7]])).logits.isnan().any()
    exact, half = (zoo.load(tmp_path, precision=precision) for precision in ("float32", "float16"))
    assert half.perplexity(SOURCES, TARGETS, to="de") == pytest.approx(exact.perplexity(SOURCES, TARGETS, to="de"))
    assert "overflows float16, so it runs in float32" in caplog.text


def test_an_infinite_setting_is_read_as_transformers_saves_it(tmp_path):
    save_causal(tmp_path, "mamba2", num_heads=8, head_dim=8, n_groups=1, state_size=8, chunk_size=8)
    assert "Infinity" in (tmp_path / "config.json").read_text()
    assert zoo.load(tmp_path).translate(["dog"], "greedy", to="de", max_length=3)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"model_type": "novel"}, "does not know it"),
        ({"model_type": "vit"}, "does not list it as a language model"),
        ({"model_type": "whisper", "is_encoder_decoder": True}, "does not list it as a language model"),
        ({"model_type": "pi0"}, "does not list it as a language model"),
        ({"model_type": "shieldgemma2", "architectures": ["ShieldGemma2ForImageClassification"]}, "it was saved as"),
        ({"model_type": "xlnet"}, "see those that follow"),
        ({"model_type": "bert", "architectures": ["BertForMaskedLM"]}, "saved as a BertForMaskedLM"),
        ({"model_type": "gemma2", "hidden_size": "wide"}, "hidden_size"),
        ({"model_type": "nllb-moe"}, "first two experts"),
    ],
)
def test_a_model_that_does_not_run_is_refused_with_the_reason(llama, settings, words):
    write_json(llama / "config.json", settings)
    assert words in refusal(llama)


def test_a_family_that_fails_while_it_runs_is_reported(llama, monkeypatch):
    def forward(self, input_ids, use_cache):
        raise AssertionError("It needs\npixel_values.")

    change_json(llama / "config.json", model_type="mistral", sliding_window=8)
    monkeypatch.setattr(transformers.MistralForCausalLM, "forward", forward)
    with pytest.raises(zoo.ZooError, match=r"'mistral' model, given only text .*It needs pixel_values"):
        zoo.load(llama).translate(["dog"], to="de")


def test_a_tokenizer_that_cannot_be_converted_is_named_as_the_cause(llama):
    write_json(llama / "config.json", {"model_type": "fsmt", "langs": ["en", "de"]})
    write_json(llama / "tokenizer_config.json", {"tokenizer_class": "FSMTTokenizer"})
    (llama / "tokenizer.json").replace(llama / "merges.txt")
    assert "has no tokenizer.json, and none can be made" in refusal(llama)


@pytest.mark.peers
def test_transformers_still_ignores_the_experts_that_nllb_moes_router_chooses():
    """When this fails, the refusal of `nllb-moe` can go."""
    config = transformers.NllbMoeConfig(**HALVES, vocab_size=50, d_model=16, num_experts=8, encoder_sparse_step=1)
    torch.manual_seed(0)
    encoder, chosen, used = transformers.NllbMoeModel(config).eval().encoder, set(), set()
    layer = encoder.layers[0].ffn
    layer.router.register_forward_hook(lambda _, __, output: chosen.update(output[0].argmax(1).tolist()))
    for number, expert in enumerate(layer.experts.values()):
        expert.register_forward_hook(lambda *_, number=number: used.add(number))
    encoder(torch.randint(3, 50, (4, 9)))
    assert used == {0, 1} and chosen - used


@pytest.mark.peers
def test_every_type_that_transformers_knows_is_opened_or_refused_in_a_line():
    from zoo_plugins.architectures import hosted

    for family in transformers.CONFIG_MAPPING:
        try:
            _, kind = hosted.classes({"model_type": family})
        except (hosted.Unsupported, zoo.ZooError) as error:
            assert "does not know" not in str(error) and "\n" not in str(error)
        else:
            assert issubclass(kind, transformers.PreTrainedModel)

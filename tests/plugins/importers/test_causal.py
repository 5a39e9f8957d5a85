"""Language models as translators: Llama and its kin on `decoder-only`, and the rest through transformers."""

import json
from dataclasses import replace

import pytest
import torch

import tiny
import zoo
from checkpoints import change_json
from commands import refusal, succeed
from families import SOURCES, TARGETS, assert_agrees, assert_causal_agrees, save_causal, unwritable
from tiny import open_model
from zoo.architecture import Architecture
from zoo.models.opening import open_lazy, prompted
from zoo.runtime import Runtime
from zoo.search import compiled
from zoo_kernels.cpu import library

LLAMA_3 = {"rope_type": "llama3", "factor": 32.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0}
YARN = {"rope_type": "yarn", "factor": 4.0, "rope_theta": 1e6, "original_max_position_embeddings": 32768}
OWN = {
    "SmolLM2": ("llama", {"rope_theta": 100000, "tie_word_embeddings": True, "rms_norm_eps": 1e-5}),
    "Llama 3.2": ("llama", {"rope_parameters": LLAMA_3 | {"rope_theta": 5e5, "original_max_position_embeddings": 256}}),
    "biased": ("llama", {"attention_bias": True, "mlp_bias": True, "rope_scaling": {"type": "linear", "factor": 2.0}}),
    "Mistral": ("mistral", {"sliding_window": 4096, "head_dim": 12}),
    "Qwen2.5": ("qwen2", {"rope_parameters": YARN, "max_position_embeddings": 131072}),
    "Qwen3": ("qwen3", {"rope_theta": 1e6, "head_dim": 16, "tie_word_embeddings": True}),
}
HOSTED = {
    "Gemma": ("gemma2", {"head_dim": 8, "sliding_window": 6, "tie_word_embeddings": False}),
    "GPT-2": ("gpt2", {}),
    "no cache": ("mamba", {}),
    "short window": ("mistral", {"sliding_window": 24}),
}


class Scripted(Architecture):
    """A model that is sure of these tokens, one after another, and finds the end very unlikely."""

    def __init__(self, script, size):
        super().__init__(None, size)
        self.generator, self.logits = torch.nn.Identity(), 30.0 * torch.eye(size)[script]

    def encode(self, source):
        return source.tokens

    def decode(self, target, memory):
        return self.logits[: target.shape[1]].expand(len(target), -1, -1)

    def start(self, memory, beams, capacity):
        return memory.new_zeros(len(memory), beams)

    def step(self, tokens, position, memory, state):
        return self.logits[position].expand(*tokens.shape, -1), state


def prompt_of(folder, line, prompt=None, to="ko", from_=None):
    """The pieces that a model reads for a line."""
    model = open_lazy(folder)
    tokenizer = (prompted(model, prompt, folder) if prompt else model).tokenizer
    return [tokenizer.pieces[number] for number in tokenizer.encode_source([line], to, from_)[0]]


@pytest.mark.parametrize("name", OWN)
def test_a_folder_gives_what_transformers_gives(tmp_path, name):
    model, tokenizer = save_causal(tmp_path, OWN[name][0], **OWN[name][1])
    assert open_lazy(tmp_path).architecture.name == "decoder-only"
    assert_causal_agrees(tmp_path, model, tokenizer)


def test_it_still_does_once_saved_here(saved_llama, tmp_path):
    open_model(saved_llama[0]).save(tmp_path)
    assert_causal_agrees(tmp_path, *saved_llama[1:])


def test_with_no_chat_template_the_prompt_is_used_as_it_is(tmp_path):
    model, tokenizer = save_causal(tmp_path, chat=None)
    assert_causal_agrees(tmp_path, model, tokenizer, "<|im_start|>{source_language}: {text}\n{target_language}:")


@pytest.mark.parametrize("name", HOSTED)
def test_transformers_runs_the_other_causal_models_behind_our_searches(tmp_path, name):
    model, tokenizer = save_causal(tmp_path, HOSTED[name][0], **HOSTED[name][1])
    assert not open_lazy(tmp_path).is_ours
    assert_causal_agrees(tmp_path, model, tokenizer)


def test_beam_search_through_transformers_finds_what_it_finds_on_our_architecture(saved_llama, llama, monkeypatch):
    monkeypatch.setattr("zoo_plugins.architectures.hosted.Hosted.next_logits", None)  # It is to use its cache.
    change_json(llama / "config.json", model_type="mistral", sliding_window=1000, architectures=None)
    ours, hosted = (
        [each.segments[0].hypotheses for each in zoo.load(folder).stream(SOURCES, to="de", n_best=2, max_length=8)]
        for folder in (saved_llama[0], llama)
    )
    assert [[h.text for h in each] for each in hosted] == [[h.text for h in each] for each in ours]
    assert [each[0].score for each in hosted] == pytest.approx([each[0].score for each in ours], abs=1e-4)


def test_transformers_runs_another_sequence_to_sequence_model(tmp_path):
    import transformers
    from tokenizers.processors import TemplateProcessing

    _, tokenizer = save_causal(tmp_path, chat=None)
    tokenizer.backend_tokenizer.post_processor = TemplateProcessing(
        single="$A <|im_end|>", special_tokens=[("<|im_end|>", 2)]
    )
    tokenizer.save_pretrained(tmp_path)
    sizes = {"d_model": 24, "d_kv": 8, "d_ff": 32, "num_layers": 1, "num_heads": 2, "vocab_size": len(tokenizer)}
    torch.manual_seed(1)
    config = transformers.UMT5Config(**sizes, eos_token_id=2, decoder_start_token_id=0, initializer_factor=3.0)
    model = transformers.UMT5ForConditionalGeneration(config).eval()
    model.save_pretrained(tmp_path)
    sources, targets = tokenizer(list(SOURCES)).input_ids, tokenizer(list(TARGETS)).input_ids
    banned = unwritable(tokenizer, len(tokenizer), [2])
    assert_agrees(tmp_path, model, sources, [0], targets, lambda row: tokenizer.decode(row, True), banned)


@pytest.mark.parametrize("search", ["greedy", "beam", "sampling"])
@pytest.mark.parametrize("closing", ["<|endoftext|>", ".Ċ", "Ċ"])
def test_a_translation_ends_at_any_end_or_first_line_break_after_leading_white_space(
    saved_llama, search, closing, caplog
):
    tokenizer = open_lazy(saved_llama[0]).tokenizer
    script = [tokenizer.pieces.index(piece) for piece in ("Ċ", "Ġ", "a", closing, "b", "b", "b")]
    model = replace(open_model(saved_llama[0]), network=Scripted(script, tokenizer.config.size))
    [found] = tiny.translator(model, Runtime.choose("cpu", "auto", "float32")).stream(
        ["dog"], search, to="de", max_length=7
    )
    assert found.translation == "a" + "." * (closing[0] == ".")
    assert found.segments[0].hypotheses[0].score == pytest.approx(0, abs=1e-3)
    assert "limit" not in caplog.text


@pytest.mark.parametrize("precision", ["float32", "bfloat16", "int8"])
def test_a_large_embedding_is_read_from_the_packed_generator_and_the_step_is_recorded(tmp_path, monkeypatch, precision):
    save_causal(tmp_path, tie_word_embeddings=True, initializer_range=0.1)
    expected = zoo.load(tmp_path, kernels="torch").perplexity(SOURCES, TARGETS, to="de")
    assert library.obtain()
    monkeypatch.setattr("zoo.models.memory._LARGE_TABLE", 1)
    monkeypatch.setattr("zoo.weights._BLOCK", 1000)
    model = open_lazy(tmp_path)
    ours = tiny.translator(model, Runtime.choose("cpu", "auto", precision))
    assert model.network.embedding.matrix is model.network.generator.projection.matrix
    assert ours.perplexity(SOURCES, TARGETS, to="de") == pytest.approx(
        expected, rel=1e-4 if precision == "float32" else 0.02
    )
    found = ours.translate(SOURCES, to="de", max_length=6)
    assert not compiled.recordings(model.network).obstacles
    assert found == tiny.translator(open_model(tmp_path), Runtime.choose("cpu", "auto", precision)).translate(
        SOURCES, to="de", max_length=6
    )


def test_code_that_a_repository_names_never_runs(llama, tmp_path):
    (llama / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    named = {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}
    change_json(llama / "config.json", model_type="novel", auto_map=named)
    assert "own code is never run" in refusal("run", "--model", llama, "--to", "de", "dog")
    change_json(llama / "config.json", model_type="mistral", sliding_window=8)
    succeed("run", "--model", llama, "--to", "de", "--max-length", 3, "dog")
    assert not (tmp_path / "ran").exists()


def test_a_model_that_transformers_runs_needs_the_extra_and_cannot_be_fine_tuned(llama, tmp_path, monkeypatch):
    change_json(llama / "config.json", model_type="mistral", sliding_window=8)
    given = ["--data", tiny.corpus(tmp_path / "corpus"), "--pair", "en-de", "--out", tmp_path / "out"]
    assert "cannot be fine-tuned" in refusal("train", "--init", llama, *given)
    monkeypatch.setattr("zoo_plugins.importers.other.find_spec", lambda name: None)
    assert "pip install 'nmt-zoo[transformers]'" in refusal("run", "--model", llama, "dog")


@pytest.mark.parametrize("typed", ["<|im_end|>", "<think>", "\ufdd12\ufdd1", "{target_language}", "{{ 7 * 7 }}"])
def test_a_users_text_stays_text(saved_llama, typed):
    folder, _, tokenizer = saved_llama
    plain, found = prompt_of(folder, "dog"), prompt_of(folder, f"dog {typed}")
    assert [piece for piece in found if len(piece) > 1 and piece[0] == "<"] == [
        p for p in plain if len(p) > 1 and p[0] == "<"
    ]
    assert f"dog {typed}".replace("\ufdd1", "\ufffd") in tokenizer.convert_tokens_to_string(found)


def test_the_default_prompt_names_the_languages_that_are_given_and_thinking_is_off(saved_llama):
    folder, _, tokenizer = saved_llama
    both = tokenizer.convert_tokens_to_string(prompt_of(folder, "dog", to="pt-BR", from_="kor_Hang"))
    assert "from Korean into Brazilian Portuguese" in both
    assert both.endswith("dog<|im_end|>\n<|im_start|>assistant\n<think>\n\n</think>\n\n")
    assert "text into Korean" in tokenizer.convert_tokens_to_string(prompt_of(folder, "dog"))


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ([], "Give --to"),
        (["--to", "de", "--prompt", "From {source_language}: {text}"], "Give --from"),
        (["--prompt", "Translate"], "needs {text}"),
        (["--prompt", "{target_lang} {text}"], "Did you mean 'target_language'"),
        (["--prompt", "x " * 1100 + "{text}"], "--prompt leaves no room"),
    ],
)
def test_a_prompt_that_cannot_be_filled_is_refused(saved_llama, flags, words):
    assert words in refusal("run", "--model", saved_llama[0], *flags, "dog")


def test_a_thought_that_a_template_always_opens_is_closed(saved_llama, llama):
    (llama / "chat_template.jinja").write_text("{{ messages[0].content }}<|im_start|>{{ '<think>\\n' }}")
    found = prompt_of(llama, "dog")
    assert found[-1] == "Ċ" and "</think>" in found
    assert saved_llama[2].convert_tokens_to_string(found).endswith("dog<|im_start|><think>\n\n</think>\n\n")


def test_a_tokenizer_may_have_a_special_token_beyond_the_models_ids_as_gemma_3s_has(llama):
    described = json.loads((llama / "tokenizer.json").read_bytes())
    size, expected = described["added_tokens"][-1]["id"] + 1, prompt_of(llama, "dog")
    beyond = described["added_tokens"][0] | {"id": size, "content": "<image_soft_token>"}
    change_json(llama / "tokenizer.json", added_tokens=[*described["added_tokens"], beyond])
    change_json(llama / "config.json", vocab_size=size)
    assert prompt_of(llama, "dog") == expected


def test_a_chat_template_runs_in_the_sandbox(llama):
    (llama / "chat_template.jinja").write_text("{{ messages.__class__.__mro__ }}{{ messages[0].content }}")
    assert "unsafe" in refusal("run", "--model", llama, "--to", "de", "dog")


def test_fine_tuning_keeps_its_prompt_and_learns_the_very_tokens_that_translating_uses(saved_llama, tmp_path):
    data, valid = tiny.corpus(tmp_path / "corpus"), tiny.corpus(tmp_path / "valid", 10, seed=1)
    settings = {"steps": 8, "learning_rate": 0.02, "warmup": 2, "prompt": "Into {target_language}: {text}"}
    out = zoo.train(init=saved_llama[0], data=data, valid=valid, pair="en-de", out=tmp_path / "out", **settings)
    first, *_, last = (json.loads(row)["valid_perplexity"] for row in (out / "log.jsonl").read_text().splitlines())
    assert last < first / 2
    assert zoo.load(out).perplexity(*zip(*tiny.pairs(10, seed=1), strict=True)) == pytest.approx(last, rel=0.02)

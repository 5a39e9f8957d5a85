"""Chat templates: system turns, the token that ends a turn, and the prompts that translation models were trained on."""

import json

import pytest

import exports
import zoo
from checkpoints import change_json
from commands import refusal
from families import CHAT, SOURCES, TARGETS, save_causal, their_perplexity
from zoo.models.opening import open_lazy, prompted

SYSTEM = "{system}You write {target_language}.{user}Translate: {text}"
# It takes what TranslateGemma's takes: a list of one request, with codes from a table in the template.
REQUESTS = """
{%- set languages = {"de": "German", "de-AT": "German", "en": "English", "fil-PH": "Filipino", "ko": "Korean",
    "ko-KR": "Korean", "zh": "Chinese", "zh-TW": "Chinese", "zh-Hans": "Chinese", "zh-Hant": "Chinese"} -%}
{%- for message in messages -%}
    {%- if message.role == "assistant" -%}{{ message.content }}
    {%- elif message.role != "user" or message.content is string or message.content | length != 1 -%}
        {{ raise_exception("One request, please.") }}
    {%- else -%}
        {%- set request = message.content[0] -%}
        {{ "<|im_start|>" + languages[request["source_lang_code"]] + " (" + request["source_lang_code"] + ") to " }}
        {{- languages[request["target_lang_code"]] + " (" + request["target_lang_code"] + "):\\n\\n\\n" }}
        {{- request["text"] | trim }}
    {%- endif -%}
    {{ "<|im_end|>\\n" }}
{%- endfor -%}
{%- if add_generation_prompt -%}{{ "<|im_start|>model\\n" }}{%- endif -%}
"""


def their_ids(tokenizer, messages, template=CHAT):
    switches = {"add_generation_prompt": True, "enable_thinking": False}
    return tokenizer.apply_chat_template(messages, chat_template=template, **switches)["input_ids"]


def test_a_prompt_may_have_a_system_turn(saved_llama):
    ours = prompted(open_lazy(saved_llama[0]), SYSTEM, "llama").tokenizer
    messages = [{"role": "system", "content": "You write Korean."}, {"role": "user", "content": "Translate: {user}"}]
    assert ours.encode_source(["{user}"], "ko") == [their_ids(saved_llama[2], messages)]


def test_fine_tuning_keeps_a_system_turn_and_so_does_the_export(saved_llama, word_corpus, tmp_path):
    settings = {"data": word_corpus, "pair": "en-de", "steps": 1, "batch_tokens": 200, "precision": "float32"}
    model = zoo.train(init=saved_llama[0], out=tmp_path / "model", prompt=SYSTEM, **settings)
    folder = zoo.export(model, tmp_path / "out", "transformers")
    assert "You write German." in exports.card(folder)[1]
    exports.assert_same_text(model, folder)


@pytest.mark.parametrize(
    ("template", "prompt", "words"),
    [
        (CHAT, "{system}Be brief. {text}", "{system}...{user}"),
        (CHAT, "{system}{text}{user}{text}", "{system}...{user}"),
        (CHAT, "Be brief.{user}{text}", "{system}...{user}"),
        ("", SYSTEM, "no chat template"),
        ("{{ messages[-1].content }}", SYSTEM, "does not take a system turn"),
        ("{{ raise_exception('No system.') if messages[1] else messages[0].content }}", SYSTEM, "No system."),
        (REQUESTS, "Into German: {text}", "writes its own prompt"),
    ],
)
def test_a_prompt_that_the_template_cannot_take_is_refused(llama, template, prompt, words):
    (llama / "chat_template.jinja").write_text(template)
    assert words in refusal("run", "--model", llama, "--from", "en", "--to", "de", "--prompt", prompt, "dog")


@pytest.mark.parametrize(
    ("to", "code"),
    [("de", "de"), ("de_AT", "de-AT"), ("kor_Hang", "ko"), ("Korean", "ko"), ("zh-CN", "zh"), ("zho_Hant", "zh-Hant")],
)
def test_a_template_like_translategemmas_gets_its_own_codes_and_the_bare_text(saved_llama, llama, to, code):
    (llama / "chat_template.jinja").write_text(REQUESTS)
    request = {"type": "text", "source_lang_code": "en", "target_lang_code": code, "text": "red dog"}
    expected = their_ids(saved_llama[2], [{"role": "user", "content": [request]}], REQUESTS)
    assert open_lazy(llama).tokenizer.encode_source(["red dog"], to, "English") == [expected]


@pytest.mark.parametrize(
    ("flags", "words"), [(["--to", "de"], "--from"), (["--from", "en", "--to", "fr"], "does not translate into French")]
)
def test_such_a_template_needs_two_languages_that_it_knows(llama, flags, words):
    (llama / "chat_template.jinja").write_text(REQUESTS)
    assert words in refusal("run", "--model", llama, *flags, "dog")


def test_hy_mt2_is_asked_in_its_published_words(tmp_path):
    _, tokenizer = save_causal(tmp_path, "hunyuan_v1_dense", head_dim=8)
    published = (
        "Translate the following text into Korean. Note that you should only output the translated result without any "
        "additional explanation:\n\ndog"
    )
    expected = their_ids(tokenizer, [{"role": "user", "content": published}])
    assert open_lazy(tmp_path).tokenizer.encode_source(["dog"], "ko", "en") == [expected]


def without_end_of_turn(folder):
    for file in ("config.json", "generation_config.json"):
        change_json(folder / file, eos_token_id=0)
    change_json(folder / "tokenizer_config.json", eos_token="<|endoftext|>")


def test_the_token_that_ends_a_turn_ends_a_translation_though_no_setting_lists_it(llama, tmp_path):
    without_end_of_turn(llama)
    tokenizer = open_lazy(llama).tokenizer
    turn = tokenizer.pieces.index("<|im_end|>")
    assert turn in tokenizer.closing and turn not in tokenizer.unwritable
    folder = zoo.export(llama, tmp_path / "out", "transformers")
    assert json.loads((folder / "generation_config.json").read_bytes())["eos_token_id"] == [0, turn]


def test_gemma_2_is_scored_up_to_its_end_of_turn(tmp_path):
    model, tokenizer = save_causal(tmp_path, "gemma2", head_dim=8)
    without_end_of_turn(tmp_path)
    for file in (tmp_path / "tokenizer.json", tmp_path / "chat_template.jinja"):
        file.write_bytes(file.read_bytes().replace(b"<|im_end|>", b"<end_of_turn>"))
    sources = [their_ids(tokenizer, [{"role": "user", "content": line}]) for line in SOURCES]
    expected = their_perplexity(model, sources, [], [[*ids, 2] for ids in tokenizer(list(TARGETS)).input_ids])
    assert zoo.load(tmp_path, prompt="{text}").perplexity(SOURCES, TARGETS) == pytest.approx(expected, rel=2e-4)


@pytest.mark.parametrize("flags", [["--to", "xx"], ["--from", "xx", "--to", "de"], ["--to", "Germn"]])
def test_a_language_model_refuses_what_is_no_language(saved_llama, flags):
    assert next(tag for tag in flags if tag in ("xx", "Germn")) in refusal(
        "run", "--model", saved_llama[0], *flags, "dog"
    )

"""Small random models of the multilingual and causal families, with the published models' settings and layouts."""

import json
from functools import cache

import pytest
import torch
from sentencepiece import SentencePieceProcessor

import tiny
import zoo
from checkpoints import pieces, stir
from zoo.text.lines import normalize

SOURCES, TARGETS = zip(*tiny.pairs(5), strict=True)
LONGEST = 10
TEXT = [" ".join(pair) for pair in tiny.pairs(100)]
CHAT = (
    "{% for message in messages %}<|im_start|>{{ message['role'] }}\n{{ message['content'] }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n"
    "{% if enable_thinking is false %}<think>\n\n</think>\n\n{% endif %}{% endif %}"
)

# What each published config.json says, but for its sizes.
_FAIRSEQ = {"bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2, "decoder_start_token_id": 2}
_M2M = _FAIRSEQ | {"model_type": "m2m_100", "activation_function": "relu", "scale_embedding": True}
_MBART = _FAIRSEQ | {"model_type": "mbart", "scale_embedding": True}
PUBLISHED = {
    "nllb": _M2M | {"tokenizer_class": "NllbTokenizer"},
    "m2m100": _M2M,
    "mbart-50": _MBART | {"activation_function": "relu", "tokenizer_class": "MBart50Tokenizer"},
    "mbart-25": _MBART | {"activation_function": "gelu", "decoder_start_token_id": None},
    "bart": _FAIRSEQ | {"model_type": "bart", "activation_function": "gelu", "scale_embedding": False},
}


def write_json(path, content):
    path.write_text(json.dumps(content), encoding="utf-8")


@cache
def byte_pairs(*special):
    """The text of a byte-level `tokenizer.json` whose first ids are these special tokens."""
    from tokenizers.implementations import ByteLevelBPETokenizer

    learner = ByteLevelBPETokenizer()
    learner.train_from_iterator(
        [*TEXT, *["Translate into German: dog.\n\n"] * 9], 330, special_tokens=list(special), show_progress=False
    )
    described = json.loads(learner.to_str())
    described["model"]["vocab"][".Ċ"] = learner.get_vocab_size()  # It both writes and breaks a line, as Qwen's do.
    return json.dumps(described)


def save_fairseq(folder, family):
    """Save a model of one of the `PUBLISHED` families. Returns it, and the id of each of its tokens."""
    import transformers
    from transformers.models.m2m_100.tokenization_m2m_100 import M2M100Tokenizer
    from transformers.models.mbart50.tokenization_mbart50 import FAIRSEQ_LANGUAGE_CODES as MBART
    from transformers.models.nllb.tokenization_nllb import FAIRSEQ_LANGUAGE_CODES as NLLB

    folder.mkdir(exist_ok=True)
    tokens, spm = ["<s>", "<pad>", "</s>", "<unk>"], folder / "sentencepiece.bpe.model"
    if family == "bart":
        vocabulary = json.loads(byte_pairs(*tokens))["model"]
        ids = vocabulary["vocab"]
        write_json(folder / "vocab.json", ids)
        (folder / "merges.txt").write_text(
            "#version: 0.2\n" + "".join(f"{a} {b}\n" for a, b in vocabulary["merges"]), "utf-8"
        )
    else:
        spm.write_bytes(pieces(TEXT, model_type="unigram" if "mbart" in family else "bpe"))
        processor = SentencePieceProcessor(str(spm))
        own = processor.id_to_piece(list(range(3, len(processor))))
        if family == "m2m100":
            tokens += sorted(own)
            write_json(folder / "vocab.json", {token: number for number, token in enumerate(tokens)})
            tokens += [*M2M100Tokenizer(str(folder / "vocab.json"), str(spm)).lang_token_to_id, *"01234567"]
        else:
            tokens += [*own, *{"nllb": NLLB, "mbart-50": MBART, "mbart-25": MBART[:25]}[family], "<mask>"]
        if family == "nllb":
            write_json(folder / "special_tokens_map.json", {"additional_special_tokens": NLLB})
        ids = {token: number for number, token in enumerate(tokens)}
    halves = {"attention_heads": 2, "ffn_dim": 40, "layers": 2}
    config = transformers.AutoConfig.for_model(
        **PUBLISHED[family],
        **{f"{half}_{name}": size for half in ("encoder", "decoder") for name, size in halves.items()},
        d_model=24,
        init_std=0.6,
        max_position_embeddings=64,
        vocab_size=len(ids),
    )
    torch.manual_seed(0)
    model = stir(transformers.AutoModelForSeq2SeqLM.from_config(config))
    with torch.no_grad():  # Or a tied model repeats its last token.
        decoder = model.model.decoder
        getattr(decoder, "layer_norm", decoder.layers[-1].final_layer_norm).weight.normal_()
        for layer in model.model.encoder.layers:  # Or every source looks the same.
            layer.self_attn.out_proj.weight /= 10
            layer.fc2.weight /= 10
    if family == "bart":
        model.generation_config.forced_bos_token_id = 0
    model.save_pretrained(folder)
    return model, ids


def save_causal(folder, family="llama", chat=CHAT, **config):
    """Save a language model with a byte-level tokenizer and two end tokens. Returns it and its tokenizer."""
    import transformers
    from tokenizers import Tokenizer

    backend = Tokenizer.from_str(byte_pairs("<|endoftext|>", "<|im_start|>", "<|im_end|>", "<|idle|>", "<|spare|>"))
    backend.add_tokens(["<think>", "</think>"])
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend, eos_token="<|im_end|>", chat_template=chat
    )
    tokenizer.save_pretrained(folder)
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "num_key_value_heads": 2}
    sizes |= {"intermediate_size": 40, "vocab_size": len(tokenizer) + 3, "initializer_range": 0.3}
    ids = {"bos_token_id": 0, "pad_token_id": 0, "eos_token_id": [2, 0]}
    torch.manual_seed(0)
    model = transformers.AutoModelForCausalLM.from_config(
        transformers.AutoConfig.for_model(family, **sizes | ids | config)
    )
    stir(model).save_pretrained(folder)
    return model, tokenizer


@torch.no_grad()
def their_logits(model, source, opening, written):
    """transformers' logits for each of the tokens `written`, and for the one after them."""
    if model.config.is_encoder_decoder:
        logits = model(torch.tensor([source]), decoder_input_ids=torch.tensor([opening + written])).logits
    else:
        logits = model(torch.tensor([source + written])).logits
    return logits[0, -len(written) - 1 :]


def their_perplexity(model, sources, opening, targets):
    """Of targets, with their ends, after sources and what the decoder reads first. All are ids."""
    losses = [
        torch.nn.functional.cross_entropy(
            their_logits(model, source, opening, target[:-1]), torch.tensor(target), reduction="none"
        )
        for source, target in zip(sources, targets, strict=True)
    ]
    return torch.cat(losses).mean().exp().item()


def their_greedy(model, source, opening, banned, decode):
    """The text of transformers' greedy search under our rules: it takes none of the `banned`, and is never blank."""
    given, first = (
        {"decoder_input_ids": torch.tensor([opening]), "decoder_start_token_id": opening[0]} if opening else {},
        len(opening or source),
    )
    every = sorted(set(range(model.config.get_text_config().vocab_size)) - set(banned))

    ends = (0, 2, model.generation_config.eos_token_id)

    def allowed(_, tokens):
        if decode(tokens[first:].tolist()).strip():
            return every
        if len(tokens) - first == LONGEST - 2:
            return [number for number in every if decode([number]).strip()]
        return [number for number in every if number not in ends]

    found = model.generate(
        torch.tensor([source]),
        attention_mask=torch.ones(1, len(source), dtype=torch.int64),
        **given,
        max_new_tokens=LONGEST - 1,
        prefix_allowed_tokens_fn=allowed,
        forced_eos_token_id=None,
        no_repeat_ngram_size=0,
        num_beams=1,
        do_sample=False,
    )
    return normalize(decode(found[0, first:].tolist()))


def assert_agrees(folder, model, sources, opening, targets, decode, banned, prompt=None, **languages):
    """Teacher forcing and greedy search on `SOURCES` and `TARGETS` give what transformers gives on these ids."""
    ours = zoo.load(folder, precision="float32", prompt=prompt)
    expected = their_perplexity(model, sources, opening, targets)
    assert ours.perplexity(SOURCES, TARGETS, **languages) == pytest.approx(expected, rel=2e-4)
    written = [their_greedy(model, source, opening, banned, decode) for source in sources]
    assert len(set(written)) > 1, written
    found = ours.translate(SOURCES, "greedy", max_length=LONGEST, **languages)
    assert found == written, ascii((found, written))


def assert_causal_agrees(folder, model, tokenizer, prompt="Into {target_language}: {text}"):
    """`assert_agrees` for a language model, whose prompts transformers renders and cuts."""
    texts = [prompt.format(source_language="English", target_language="German", text=line) for line in SOURCES]
    if chat := tokenizer.chat_template:
        turns = [[{"role": "user", "content": text}] for text in texts]
        texts = tokenizer.apply_chat_template(turns, tokenize=False, add_generation_prompt=True, enable_thinking=False)
    sources = tokenizer(texts, add_special_tokens=not chat).input_ids
    answers = tokenizer([line if chat else f" {line}" for line in TARGETS], add_special_tokens=False).input_ids
    targets = [[*ids, tokenizer.eos_token_id] for ids in answers]

    def decode(ids):
        return tokenizer.decode(ids, skip_special_tokens=True).lstrip().replace("\r", "\n").split("\n")[0]

    banned = unwritable(tokenizer, model.config.get_text_config().vocab_size, [0, 2])
    assert_agrees(folder, model, sources, [], targets, decode, banned, prompt, from_="en", to="de")


def unwritable(tokenizer, size, ends):
    """A random model would write special tokens and control characters, which our searches never do."""
    texts = [tokenizer.decode([number]) for number in range(len(tokenizer))]
    control = [number for number, text in enumerate(texts) if any(c < " " and c not in "\t\n\r" for c in text)]
    return sorted({*tokenizer.added_tokens_decoder, *control, *range(len(tokenizer), size)} - set(ends))

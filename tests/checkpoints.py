"""Small random models as transformers saves them, with real SentencePiece files, and what it makes of them."""

import io
import json

import pytest
import safetensors.torch
import torch
from sentencepiece import SentencePieceProcessor, SentencePieceTrainer

import tiny
import zoo

SOURCES, TARGETS = zip(*tiny.pairs(6), ("Ｒｅｄ ﬁsh ☃ sings", "rot ☃ singt"), strict=True)
PREFIX = "translate English to German: "
LONGEST = 12


def pieces(sentences, size=60, **ids):
    """A unigram model with SentencePiece's default normalization, as published models have."""
    model = io.BytesIO()
    SentencePieceTrainer.train(
        sentence_iterator=iter(sentences),
        model_writer=model,
        vocab_size=size,
        hard_vocab_limit=False,
        minloglevel=2,
        **ids,
    )
    return model.getvalue()


def stir(model):
    """Leave no norm at one and no bias at zero, where a mix-up would not show."""
    with torch.no_grad():
        for name, tensor in model.state_dict().items():
            if tensor.ndim == 1 or name == "final_logits_bias":
                tensor += 0.3 * torch.randn_like(tensor)
    return model.eval()


def save_t5(folder, **config):
    from transformers import T5Config, T5ForConditionalGeneration, T5Tokenizer

    folder.mkdir(exist_ok=True)
    text = [PREFIX + " ".join(pair) for pair in tiny.pairs(100)]
    (folder / "spiece.model").write_bytes(pieces(text, pad_id=0, eos_id=1, unk_id=2, bos_id=-1))
    tokenizer = T5Tokenizer.from_pretrained(folder, extra_ids=4)
    sizes = {"d_model": 24, "d_kv": 10, "num_heads": 2, "d_ff": 40, "num_layers": 3, "num_decoder_layers": 2}
    config = T5Config(
        **sizes | config,
        vocab_size=len(tokenizer) + 3,
        decoder_start_token_id=0,
        relative_attention_num_buckets=8,
        relative_attention_max_distance=9,
        task_specific_params={"translation_en_to_de": {"prefix": PREFIX}},
    )
    model = T5ForConditionalGeneration(config)
    torch.manual_seed(1)  # The weights are drawn here, since each version of transformers draws others.
    stir(model)
    with torch.no_grad():
        for matrix in (each for each in model.parameters() if each.ndim == 2):
            matrix.normal_(std=1.5 * matrix.shape[1] ** -0.5)
        for stack in (model.encoder, model.decoder):
            stack.block[0].layer[0].SelfAttention.relative_attention_bias.weight.normal_()
    if not config.scale_decoder_outputs:
        model.lm_head.weight = torch.nn.Parameter(torch.randn_like(model.lm_head.weight) / 3)
    model.save_pretrained(folder)
    return model, tokenizer


def save_marian(folder, *, tags=(), separate=False, languages=("eng", "deu"), **config):
    from transformers import MarianConfig, MarianMTModel, MarianTokenizer

    folder.mkdir(exist_ok=True)
    sides = []
    for name, text in zip(("source.spm", "target.spm"), zip(*tiny.pairs(100), strict=True), strict=True):
        (folder / name).write_bytes(pieces(text))
        processor = SentencePieceProcessor(str(folder / name))
        sides.append({processor.id_to_piece(number) for number in range(3, len(processor))})
    sides[0] |= {f">>{tag}<<" for tag in tags} | {f"rare{number}" for number in range(20)}
    source, target = (
        {piece: n for n, piece in enumerate(["</s>", "<unk>", *sorted(side), "<pad>"])}
        for side in (sides if separate else [sides[0] | sides[1]] * 2)
    )
    (folder / "vocab.json").write_text(json.dumps(source))
    if separate:
        (folder / "target_vocab.json").write_text(json.dumps(target))
    files = [str(folder / name) for name in ("source.spm", "target.spm", "vocab.json", "target_vocab.json")]
    tokenizer = MarianTokenizer(*files[:3], files[3] if separate else None, *languages, separate_vocabs=separate)
    tokenizer.save_pretrained(folder)
    halves = {"attention_heads": 2, "ffn_dim": 40}
    sizes = {f"{half}_{name}": size for half in ("encoder", "decoder") for name, size in halves.items()}
    sizes |= {"activation_function": "swish", "scale_embedding": True}
    config = MarianConfig(
        **sizes | config,
        d_model=24,
        encoder_layers=2,
        decoder_layers=1,
        init_std=0.6,
        max_position_embeddings=64,
        vocab_size=len(source),
        decoder_vocab_size=len(target),
        share_encoder_decoder_embeddings=not separate,
        pad_token_id=target["<pad>"],
        decoder_start_token_id=target["<pad>"],
    )
    torch.manual_seed(0)
    model = stir(MarianMTModel(config))
    [layer] = model.model.decoder.layers
    with torch.no_grad():
        layer.final_layer_norm.weight.normal_()  # Or a tied model repeats its last token.
        if not config.scale_embedding:
            model.model.shared.weight *= 4  # Or positions drown the words.
        model.final_logits_bias[0, target["▁"]] = -10  # Our searches never write spaces alone.
    model.save_pretrained(folder)
    return model, tokenizer


@torch.no_grad()
def their_perplexity(model, tokenizer, sources, targets):
    batch = tokenizer(list(sources), text_target=list(targets), padding=True, return_tensors="pt")
    labels = batch.pop("labels")
    return model(**batch, labels=labels.masked_fill(labels == tokenizer.pad_token_id, -100)).loss.exp().item()


def their_translations(model, tokenizer, sources, longest, **rules):
    """Greedy search that ends by `longest` tokens, as ours does."""
    batch = tokenizer(list(sources), padding=True, return_tensors="pt")
    ids = model.generate(**batch, max_new_tokens=longest, forced_eos_token_id=tokenizer.eos_token_id, **rules)
    return tokenizer.batch_decode(ids[:, 1:], skip_special_tokens=True)


def assert_agrees(folder, model, tokenizer, opening="", to=None, **runtime):
    """Teacher forcing and greedy search both give what transformers gives."""
    ours, sources = zoo.load(folder, **{"precision": "float32", **runtime}), [opening + line for line in SOURCES]
    expected = their_perplexity(model, tokenizer, sources, TARGETS)
    assert ours.perplexity(SOURCES, TARGETS, to=to) == pytest.approx(expected, rel=1e-4)

    # A random model would write special tokens, or nothing at all. Our searches allow neither.
    ids = tokenizer.target_encoder if getattr(tokenizer, "separate_vocabs", False) else tokenizer.get_vocab()
    text = {number for piece, number in ids.items() if piece[0] not in "<>" or piece == "</s>"}
    banned = sorted(set(range(model.lm_head.out_features)) - text)
    expected = their_translations(model, tokenizer, sources, LONGEST, suppress_tokens=banned, min_new_tokens=1)
    assert len(set(expected)) > 1
    assert ours.translate(SOURCES, "greedy", to=to, max_length=LONGEST, protect=False) == [
        " ".join(line.split()) for line in expected
    ]


def spoil_head(folder, model):
    """Store a generator that differs from the embeddings that it is tied to."""
    stored = {name: tensor.clone() for name, tensor in model.state_dict().items()}
    stored["lm_head.weight"].normal_()
    safetensors.torch.save_file(stored, folder / "model.safetensors")


def refusal(name):
    with pytest.raises(zoo.ZooError) as raised:
        zoo.load(name)
    assert "\n" not in str(raised.value)
    return str(raised.value)


def change_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_bytes()) | changes))

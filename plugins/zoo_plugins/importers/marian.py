"""transformers' `MarianMTModel`, which the OPUS-MT models are, onto the architecture `transformer`."""

from collections.abc import Iterator
from typing import Any

import torch
import torch.nn.functional as F
from babel.core import get_global
from torch import Tensor

from zoo import ZooError
from zoo.importer import Checkpoint, Imported, TokenizerConfig

_ACTIVATIONS = {"relu": "relu", "gelu": "gelu", "swish": "swish", "silu": "swish"}
_NEVER = -1e4  # The logit of an id that only the source's vocabulary has. It is finite in float16 too.


def convert(checkpoint: Checkpoint) -> Imported:
    config = checkpoint.config
    if (activation := config.get("activation_function", "gelu")) not in _ACTIVATIONS:
        raise ZooError(f"{checkpoint.name} has the activation '{activation}'. Choose a model with relu, gelu or swish.")
    for size in ("attention_heads", "ffn_dim"):
        if config[f"encoder_{size}"] != config[f"decoder_{size}"]:
            raise ZooError(f"{checkpoint.name} has another {size} in its decoder. Choose a model whose halves agree.")
    settings = checkpoint.json("tokenizer_config.json") if checkpoint.has("tokenizer_config.json") else {}
    tokenizer = _tokenizer(checkpoint, separate=settings.get("separate_vocabs", False))
    files = {name: checkpoint.read(name) for name in tokenizer.files}

    stored = checkpoint.weights()
    weights = {**_tables(stored, config, tokenizer.size), **dict(_stacks(stored, config))}
    options = {
        "layers": config["encoder_layers"],
        "decoder_layers": config["decoder_layers"],
        "width": config["d_model"],
        "heads": config["encoder_attention_heads"],
        "feed_forward": config["encoder_ffn_dim"],
        "activation": _ACTIVATIONS[activation],
        "positions": "sinusoidal",
        "norm": "post",
        "tied": "target_embedding.weight" not in weights,
        "generator_bias": True,
        "dropout": config.get("dropout", 0.1),
        "attention_dropout": config.get("attention_dropout", 0.0),
    }
    sources, targets = (
        _languages(settings.get("source_lang")),
        tokenizer.tags or _languages(settings.get("target_lang")),
    )
    return Imported(
        architecture="transformer",
        options=options,
        weights=weights,
        tokenizer=tokenizer,
        files=files,
        pairs=[(source, target) for source in sources for target in targets],
        max_length=min(config.get("max_position_embeddings", 512), 512),
    )


def _tokenizer(checkpoint: Checkpoint, *, separate: bool) -> TokenizerConfig:
    config, ids = checkpoint.config, checkpoint.json("vocab.json")
    if separate and any(checkpoint.json("target_vocab.json")[piece] != ids[piece] for piece in ("<unk>", "</s>")):
        raise ValueError("its two vocabularies give <unk> or </s> different ids")
    return TokenizerConfig(
        size=max(config["vocab_size"], config.get("decoder_vocab_size") or 0),
        source_file="source.spm",
        target_file="target.spm",
        ids_file="vocab.json",
        target_ids_file="target_vocab.json" if separate else None,
        pad=config["pad_token_id"],
        start=config["decoder_start_token_id"],
        end=ids["</s>"],
        unknown=ids["<unk>"],
        tags={piece[2:-2]: n for piece, n in ids.items() if piece.startswith(">>") and piece.endswith("<<")},
        tags_reach_decoder=False,
    )


def _languages(codes: str | None) -> list[str]:
    """OPUS-MT joins languages with +, and says both ko and kor. Two letters are used wherever a language has them."""
    aliases = get_global("language_aliases")
    return [short if len(short := aliases.get(code, code)) == 2 else code for code in (codes or "").split("+") if code]


def _tables(stored: dict[str, Tensor], config: dict[str, Any], size: int) -> dict[str, Tensor]:
    """The embeddings and the generator, each with `size` rows. A file holds a tied matrix under any of its names."""

    def first(*names: str) -> Tensor:
        matrix = stored[next((name for name in names if name in stored), names[0])]
        return matrix if len(matrix) == size else F.pad(matrix, (0, 0, 0, size - len(matrix)))

    encoder, decoder, shared = (f"model.{n}.weight" for n in ("encoder.embed_tokens", "decoder.embed_tokens", "shared"))
    source, target = first(encoder, shared), first(decoder, shared, "lm_head.weight")
    generator = first("lm_head.weight", decoder, shared)
    if not config.get("scale_embedding", False):  # The architecture always multiplies by √width.
        source, target = source / config["d_model"] ** 0.5, target / config["d_model"] ** 0.5
    bias = stored["final_logits_bias"].flatten()
    tables = {
        "source_embedding.weight": source,
        "generator.projection.bias": F.pad(bias, (0, size - len(bias)), value=_NEVER),
    }
    if torch.equal(source, target) and torch.equal(target, generator):
        return tables
    return {**tables, "target_embedding.weight": target, "generator.projection.weight": generator}


_FEED_FORWARD = {
    "feed_forward.sublayer.0": ["fc1"],
    "feed_forward.sublayer.2": ["fc2"],
    "feed_forward.norm": ["final_layer_norm"],
}
_SELF_ATTENTION = {
    "self_attention.sublayer.query_key_value": ["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"],
    "self_attention.sublayer.output": ["self_attn.out_proj"],
    "self_attention.norm": ["self_attn_layer_norm"],
}
_SOURCE_ATTENTION = {
    "source_attention.sublayer.query": ["encoder_attn.q_proj"],
    "source_attention.sublayer.key_value": ["encoder_attn.k_proj", "encoder_attn.v_proj"],
    "source_attention.sublayer.output": ["encoder_attn.out_proj"],
    "source_attention.norm": ["encoder_attn_layer_norm"],
}


def _stacks(stored: dict[str, Tensor], config: dict[str, Any]) -> Iterator[tuple[str, Tensor]]:
    """Each of our modules, joined from one or more of theirs."""
    encoder = _SELF_ATTENTION | _FEED_FORWARD
    for stack, modules in (("encoder", encoder), ("decoder", encoder | _SOURCE_ATTENTION)):
        for layer in range(config[f"{stack}_layers"]):
            for ours, theirs in modules.items():
                for kind in ("weight", "bias"):
                    parts = [stored[f"model.{stack}.layers.{layer}.{name}.{kind}"] for name in theirs]
                    yield f"{stack}.{layer}.{ours}.{kind}", torch.cat(parts)

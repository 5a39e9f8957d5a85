"""The sizes and tensors of BART's layers, which transformers' Marian, mBART and M2M100 have too."""

from typing import Any

from zoo import ZooError
from zoo.importer import Checkpoint, Origin

_ACTIVATIONS = {"relu": "relu", "gelu": "gelu", "swish": "swish", "silu": "swish"}
_NEVER = -1e4  # The logit of an id that only the source's vocabulary has. It is finite in float16 too.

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


def sizes(checkpoint: Checkpoint, *, activation: str = "gelu", scaled: bool = False) -> dict[str, Any]:
    """The options of `transformer` that all of these families set alike. The keywords are a family's defaults."""
    config = checkpoint.config
    if (activation := config.get("activation_function", activation)) not in _ACTIVATIONS:
        raise ZooError(f"{checkpoint.name} has the activation '{activation}'. Choose a model with relu, gelu or swish.")
    for size in ("attention_heads", "ffn_dim"):
        if config[f"encoder_{size}"] != config[f"decoder_{size}"]:
            raise ZooError(f"{checkpoint.name} has another {size} in its decoder. Choose a model whose halves agree.")
    return {
        "layers": config["encoder_layers"],
        "decoder_layers": config["decoder_layers"],
        "width": config["d_model"],
        "heads": config["encoder_attention_heads"],
        "feed_forward": config["encoder_ffn_dim"],
        "activation": _ACTIVATIONS[activation],
        "tied": config.get("tie_word_embeddings", True) and config.get("share_encoder_decoder_embeddings", True),
        "scaled": config.get("scale_embedding", scaled),
        "dropout": config.get("dropout", 0.1),
        "attention_dropout": config.get("attention_dropout", 0.0),
    }


def origins(options: dict[str, Any], *, tied_generator: bool = False) -> dict[str, Origin]:
    """Where each tensor of a `transformer` with these options is in a checkpoint.

    `tied_generator` says that the checkpoint ties its generator to the target's embeddings, though not the source's.
    """
    modules: dict[str, list[str]] = {}
    for stack, count, layer in (
        ("encoder", options["layers"], _SELF_ATTENTION | _FEED_FORWARD),
        (
            "decoder",
            options["decoder_layers"] or options["layers"],
            _SELF_ATTENTION | _SOURCE_ATTENTION | _FEED_FORWARD,
        ),
    ):
        for number in range(count):
            for ours, theirs in layer.items():
                modules[f"{stack}.{number}.{ours}"] = [f"{stack}.layers.{number}.{name}" for name in theirs]
        if options["norm"] == "pre":
            modules[f"{stack}_norm"] = [f"{stack}.layer_norm"]
    if options.get("embedding_norm"):
        modules |= {"source_norm": ["encoder.layernorm_embedding"], "target_norm": ["decoder.layernorm_embedding"]}
    return _tables(options, tied_generator) | {
        f"{ours}.{kind}": Origin(tuple(f"model.{name}.{kind}" for name in theirs))
        for ours, theirs in modules.items()
        for kind in ("weight", "bias")
    }


def _tables(options: dict[str, Any], tied_generator: bool) -> dict[str, Origin]:
    """The embeddings and the generator. Of a tied matrix the embedding counts, since `lm_head` may be stale."""

    def first(name: str, *aliases: str) -> Origin:
        return Origin((name,), aliases=aliases, filler=None if options["tied"] else 0.0)

    encoder, decoder, shared = (f"model.{n}.weight" for n in ("encoder.embed_tokens", "decoder.embed_tokens", "shared"))
    head = "lm_head.weight"
    if options["tied"]:
        tables = {"source_embedding.weight": first(shared, encoder, decoder, head)}
    else:
        tables = {
            "source_embedding.weight": first(encoder, shared),
            "target_embedding.weight": first(decoder, shared, head),
            "generator.projection.weight": first(decoder, head) if tied_generator else first(head, decoder, shared),
        }
    if options["generator_bias"]:
        tables["generator.projection.bias"] = Origin(("final_logits_bias",), flat=True, optional=True, filler=_NEVER)
    if options["positions"] == "learned":
        factors = (2 / options["width"] ** 0.5,)  # The architecture multiplies them by the inverse.
        for ours, stack in (("position_embedding", "encoder"), ("target_positions", "decoder")):
            tables[f"{ours}.weight"] = Origin((f"model.{stack}.embed_positions.weight",), factors=factors)
    return tables

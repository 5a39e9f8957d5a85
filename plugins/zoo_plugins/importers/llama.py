"""transformers' Llama, Mistral, Qwen2 and Qwen3, onto the architecture `decoder-only`."""

from typing import Any

from zoo.importer import Checkpoint, Imported, Origin
from zoo_plugins.importers import causal, other

_SCALINGS = {"default": "none", "dynamic": "none", "linear": "linear", "llama3": "llama3", "yarn": "yarn"}
_YARN = {"rope_type", "type", "rope_theta", "factor", "original_max_position_embeddings", "beta_fast", "beta_slow"}


def convert(checkpoint: Checkpoint) -> Imported:
    config, family = checkpoint.config, checkpoint.config["model_type"]
    rotary = config.get("rope_scaling") or config.get("rope_parameters") or {}
    scaling = rotary.get("rope_type", rotary.get("type", "default"))
    # Up to this many positions, a sliding window or dynamic scaling changes nothing.
    slides = family == "mistral" or config.get("use_sliding_window")
    plain = config.get("sliding_window", 4096) if slides else None
    if scaling == "dynamic":
        plain = min(config["max_position_embeddings"], plain or 1 << 30)
    if (
        config.get("hidden_act", "silu") not in ("silu", "swish")
        or scaling not in _SCALINGS
        or (scaling == "yarn" and {key for key, value in rotary.items() if value is not None} - _YARN)
        or rotary.get("partial_rotary_factor", 1) != 1
        or (plain is not None and plain < 2 * causal.MAX_LENGTH)
    ):
        return other.convert(checkpoint)
    options = {
        "layers": config["num_hidden_layers"],
        "width": config["hidden_size"],
        "heads": config["num_attention_heads"],
        "key_heads": config.get("num_key_value_heads"),
        "head_size": config.get("head_dim", 128 if family == "qwen3" else None),
        "feed_forward": config["intermediate_size"],
        "attention_bias": "inputs" if family == "qwen2" else "all" if config.get("attention_bias") else "none",
        "feed_forward_bias": config.get("mlp_bias", False),
        "head_norm": family == "qwen3",
        "tied": config.get("tie_word_embeddings", False),
        "scaled": False,
        "epsilon": config.get("rms_norm_eps", 1e-6),
        "dropout": 0.0,
        "max_length": plain and plain // 2,
        "rotary_base": rotary.get("rope_theta") or config.get("rope_theta", 10000),
        "rotary_scaling": _SCALINGS[scaling],
    }
    if options["rotary_scaling"] != "none":
        options |= {
            "rotary_factor": rotary["factor"],
            "rotary_length": rotary.get("original_max_position_embeddings") or config["max_position_embeddings"],
            "rotary_slow": rotary.get("low_freq_factor") or rotary.get("beta_slow") or 1,
            "rotary_fast": rotary.get("high_freq_factor") or rotary.get("beta_fast") or 32,
        }
    if not checkpoint.has("tokenizer.json") and not other.installed():
        checkpoint.read("tokenizer.json")  # Raises, and says how to get one.
    content = other.tokenizer_json(checkpoint)
    return Imported(
        architecture="decoder-only",
        options=options,
        origins=origins(options),
        tokenizer=causal.tokenizer(checkpoint, content, config["vocab_size"]),
        files={"tokenizer.json": content},
        max_length=causal.MAX_LENGTH,
        length_ratio=causal.LENGTH_RATIO,
    )


def origins(options: dict[str, Any]) -> dict[str, Origin]:
    """Where each tensor of a `decoder-only` with these options is in a checkpoint."""
    bias, groups = options["attention_bias"], options["key_heads"] or options["heads"]
    layer = {  # Each of our modules: theirs, and whether it has a bias.
        "attention_norm": (["input_layernorm"], False),
        "attention.query_key_value": ([f"self_attn.{name}_proj" for name in "qkv"], bias != "none"),
        "attention.output": (["self_attn.o_proj"], bias == "all"),
        "feed_forward_norm": (["post_attention_layernorm"], False),
        "feed_forward.input": (["mlp.gate_proj", "mlp.up_proj"], options["feed_forward_bias"]),
        "feed_forward.output": (["mlp.down_proj"], options["feed_forward_bias"]),
    }
    if options["head_norm"]:
        layer |= {f"attention.{name}_norm": ([f"self_attn.{name[0]}_norm"], False) for name in ("query", "key")}
    table = {
        "embedding.weight": Origin(("model.embed_tokens.weight",), aliases=("lm_head.weight",) * options["tied"]),
        "norm.weight": Origin(("model.norm.weight",)),
    }
    if not options["tied"]:
        table["generator.projection.weight"] = Origin(("lm_head.weight",))
    for number in range(options["layers"]):
        for ours, (theirs, biased) in layer.items():
            shares = (options["heads"], groups, groups) if len(theirs) == 3 else ()
            for kind in ("weight", "bias") if biased else ("weight",):
                parts = tuple(f"model.layers.{number}.{name}.{kind}" for name in theirs)
                table[f"layers.{number}.{ours}.{kind}"] = Origin(parts, shares=shares)
    return table

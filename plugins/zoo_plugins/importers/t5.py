"""transformers' `T5ForConditionalGeneration` and `MT5ForConditionalGeneration`, onto the architecture `t5`."""

import json
import re
from collections.abc import Iterator
from typing import Any

from zoo import ZooError
from zoo.importer import Checkpoint, Imported, Origin, TokenizerConfig
from zoo_plugins.importers import saved
from zoo_plugins.importers.unigram import to_sentencepiece

_PIECES = "spiece.model"
_TAG, _USUAL = re.compile(r"<2([a-z]{2,3}(?:[_-][\w-]+)?)>"), re.compile(r"\u2581?<(pad|/?s|unk|extra_id_\d+|2.+)>")
_FEED_FORWARD = {"relu": ("relu", False), "gated-relu": ("relu", True), "gated-gelu": ("gelu", True)}


def convert(checkpoint: Checkpoint) -> Imported:
    config, multilingual = checkpoint.config, checkpoint.config["model_type"] == "mt5"
    if (kind := config.get("feed_forward_proj", "gated-gelu" if multilingual else "relu")) not in _FEED_FORWARD:
        raise ZooError(f"{checkpoint.name} has '{kind}' feed-forward layers. Choose a T5 with relu or gated-gelu ones.")
    activation, gated = _FEED_FORWARD[kind]
    options = {
        "layers": config["num_layers"],
        "decoder_layers": config.get("num_decoder_layers") or config["num_layers"],
        "width": config["d_model"],
        "heads": config["num_heads"],
        "head_size": config["d_kv"],
        "feed_forward": config["d_ff"],
        "activation": activation,
        "gated": gated,
        "buckets": config.get("relative_attention_num_buckets", 32),
        "max_distance": config.get("relative_attention_max_distance", 128),
        "epsilon": config.get("layer_norm_epsilon", 1e-6),
        "dropout": config.get("dropout_rate", 0.1),
    }
    if config.get("tokenizer_class") == "ByT5Tokenizer":
        raise ZooError(f"{checkpoint.name} is a ByT5, whose vocabulary of bytes is not read here. Choose an mT5.")
    tasks = _translation_tasks(config)
    file, content = _pieces(checkpoint)
    tokenizer = TokenizerConfig(
        size=config["vocab_size"],
        source_file=file,
        target_file=file,
        pad=config.get("pad_token_id", 0),
        start=config.get("decoder_start_token_id") or 0,
        end=config.get("eos_token_id", 1),
        tags_reach_decoder=False,
        prefixes={target: prefix for target, (_, prefix) in tasks.items()},
        **_ids(file, content),
    )
    # Version 1.0 divides its features by √width. transformers 4 says so by tying, and transformers 5 in so many words.
    ties = config.get("tie_word_embeddings", True)
    divides = not multilingual and config.get("scale_decoder_outputs", ties)
    options["tied"] = ties and divides
    return Imported(
        architecture="t5",
        options=options,
        origins=origins(options, divides=divides),
        tokenizer=tokenizer,
        files={file: content},
        pairs=[(source, target) for target, (source, _) in tasks.items()],
        max_length=config.get("n_positions", 512),
    )


def _pieces(checkpoint: Checkpoint) -> tuple[str, bytes]:
    """The name and contents of the tokenizer's file: SentencePiece's, unless only `tokenizer.json` can say it."""
    if checkpoint.has(_PIECES) or not checkpoint.has(saved.JSON):
        return saved.sentencepiece_unless_added(checkpoint, _PIECES, _USUAL)
    tokenizer = checkpoint.json(saved.JSON)
    plain = all(_USUAL.fullmatch(token["content"]) for token in tokenizer["added_tokens"])
    pieces = to_sentencepiece(tokenizer) if plain else None
    return (_PIECES, pieces) if pieces else (saved.JSON, checkpoint.read(saved.JSON))


def _ids(file: str, content: bytes) -> dict[str, Any]:
    """The unknown token and MADLAD's tags. That model learned each tag after a space, as SentencePiece cuts it."""
    if file == saved.JSON:
        ids = saved.vocabulary(json.loads(content))
    else:
        pieces = saved.sentencepiece(file, content)
        ids = {piece: number for number, piece in enumerate(pieces)}
    tags = {tag[1]: number for piece, number in ids.items() if (tag := _TAG.fullmatch(piece))}
    return {"unknown": ids["<unk>"], "tags": tags, "opening": [ids["\u2581"]] if tags else []}


def _translation_tasks(config: dict[str, Any]) -> dict[str, tuple[str, str]]:
    """For each target language, the source language and the words that ask for the translation."""
    tasks: dict[str, tuple[str, str]] = {}
    for name, task in (config.get("task_specific_params") or {}).items():
        if (languages := re.fullmatch("translation_(.+)_to_(.+)", name)) and task.get("prefix"):
            tasks.setdefault(languages[2], (languages[1], task["prefix"]))
    return tasks


def origins(options: dict[str, Any], *, divides: bool = False) -> dict[str, Origin]:
    """Where each tensor of a `t5` with these options is in a checkpoint.

    `divides` says that the checkpoint divides its features by √width although its generator is not tied.
    """
    shrunk = (options["width"] ** -0.5,)
    embeddings = ("shared.weight", "encoder.embed_tokens.weight", "decoder.embed_tokens.weight")
    aliases = (*embeddings[1:], "lm_head.weight") if options["tied"] else embeddings[1:]
    table = {"embedding.weight": Origin(embeddings[:1], aliases=aliases, factors=shrunk)}
    if not options["tied"]:
        factors = shrunk if divides else ()
        table["generator.projection.weight"] = Origin(("lm_head.weight",), aliases=embeddings, factors=factors)
    for stack, layers, sublayers in (
        ("encoder", options["layers"], ["self_attention", "feed_forward"]),
        (
            "decoder",
            options["decoder_layers"] or options["layers"],
            ["self_attention", "source_attention", "feed_forward"],
        ),
    ):
        bias = f"{stack}.block.0.layer.0.SelfAttention.relative_attention_bias.weight"
        table[f"{stack}_bias.table.weight"] = Origin((bias,), factors=shrunk)
        table[f"{stack}_norm.weight"] = Origin((f"{stack}.final_layer_norm.weight",))
        for layer in range(layers):
            for number, sublayer in enumerate(sublayers):
                ours, theirs = f"{stack}.{layer}.{sublayer}", f"{stack}.block.{layer}.layer.{number}"
                table[f"{ours}.norm.weight"] = Origin((f"{theirs}.layer_norm.weight",))
                table |= {f"{ours}.sublayer.{n}.weight": origin for n, origin in _matrices(theirs, sublayer, options)}
    return table


def _matrices(theirs: str, sublayer: str, options: dict[str, Any]) -> Iterator[tuple[str, Origin]]:
    """A sublayer's projections. Those that read the same input are joined, to be one matrix product."""
    module, matrices = {
        "self_attention": ("SelfAttention", {"query_key_value": "q k v", "output": "o"}),
        "source_attention": ("EncDecAttention", {"query": "q", "key_value": "k v", "output": "o"}),
        "feed_forward": ("DenseReluDense", {"input": "wi_0 wi_1" if options["gated"] else "wi", "output": "wo"}),
    }[sublayer]
    root = (options["head_size"] or options["width"] // options["heads"]) ** 0.5  # The original's scores lack it.
    for ours, names in matrices.items():
        parts = tuple(f"{theirs}.{module}.{name}.weight" for name in names.split())
        yield ours, Origin(parts, factors=tuple(root if name == "q" else 1 for name in names.split()))

"""transformers' `MarianMTModel`, which the OPUS-MT models are, onto the architecture `transformer`."""

from babel.core import get_global

from zoo.importer import Checkpoint, Imported, TokenizerConfig
from zoo_plugins.importers import layers, saved


def convert(checkpoint: Checkpoint) -> Imported:
    config = checkpoint.config
    options = layers.sizes(checkpoint) | {"positions": "sinusoidal", "norm": "post", "generator_bias": True}
    settings = saved.optional(checkpoint, "tokenizer_config.json")
    tokenizer = _tokenizer(checkpoint, separate=settings.get("separate_vocabs", False))
    sources = _languages(settings.get("source_lang"))
    targets = tokenizer.tags or _languages(settings.get("target_lang"))
    return Imported(
        architecture="transformer",
        options=options,
        origins=layers.origins(options, tied_generator=config.get("tie_word_embeddings", True)),
        tokenizer=tokenizer,
        files={name: checkpoint.read(name) for name in tokenizer.files},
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
    """The languages that OPUS-MT joins with +, in two letters wherever they have them: it says both ko and kor."""
    aliases = get_global("language_aliases")
    return [short if len(short := aliases.get(code, code)) == 2 else code for code in (codes or "").split("+") if code]

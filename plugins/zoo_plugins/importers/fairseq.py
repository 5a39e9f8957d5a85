"""The families that fairseq trained, onto the architecture `transformer`: M2M100 with NLLB, mBART, and BART.

               the encoder reads          the decoder reads
M2M100, NLLB   language text </s>         </s> language text
mBART-50       language text </s>         </s> language text
mBART-25       text </s> language         language text
BART           <s> text </s>              </s> <s> text
"""

import json
import re
from dataclasses import replace
from typing import Any

from zoo.importer import Checkpoint, Imported, TokenizerConfig
from zoo_plugins.importers import layers, saved

_PIECES = "sentencepiece.bpe.model"
_LANGUAGE = re.compile(r"__([a-z]{2,3}(?:_\w+?)?)__|([a-z]{2,3}_(?:[A-Z]{2}|[A-Z][a-z]{3}))")
_USUAL = re.compile(rf"<(/?s|pad|unk|mask)>|madeupword\d+|{_LANGUAGE.pattern}")

# Where no file gives the languages' ids, they follow the last piece in this order. mBART-25 has the first 25.
_M2M100 = (
    "af am ar ast az ba be bg bn br bs ca ceb cs cy da de el en es et fa ff fi fr fy ga gd gl gu ha he hi hr ht hu "
    "hy id ig ilo is it ja jv ka kk km kn ko lb lg ln lo lt lv mg mk ml mn mr ms my ne nl no ns oc or pa pl ps pt "
    "ro ru sd si sk sl so sq sr ss su sv sw ta th tl tn tr uk ur uz vi wo xh yi yo zh zu "
)
_MBART = (
    "ar_AR cs_CZ de_DE en_XX es_XX et_EE fi_FI fr_XX gu_IN hi_IN it_IT ja_XX kk_KZ ko_KR lt_LT lv_LV my_MM ne_NP "
    "nl_XX ro_RO ru_RU si_LK tr_TR vi_VN zh_CN af_ZA az_AZ bn_IN fa_IR he_IL hr_HR id_ID ka_GE km_KH mk_MK ml_IN "
    "mn_MN mr_IN pl_PL ps_AF pt_XX sv_SE sw_KE ta_IN te_IN th_TH tl_XX uk_UA ur_PK xh_ZA gl_ES sl_SI "
)
_WMT21 = "en ha is ja cs ru zh de"


def m2m_100(checkpoint: Checkpoint) -> Imported:
    options = layers.sizes(checkpoint, activation="relu", scaled=True)
    options |= {"positions": "fairseq", "first_position": checkpoint.config.get("pad_token_id", 1) + 1}
    options |= {"norm": "pre", "generator_bias": False}
    settings = saved.settings(checkpoint)
    listed = settings.get("additional_special_tokens") or settings.get("extra_special_tokens") or []
    if checkpoint.has("vocab.json"):
        codes = _WMT21 if settings.get("language_codes") == "wmt21" else _M2M100
        listed = [f"__{code}__" for code in codes.split()]
    tokenizer, files = _multilingual(checkpoint, [saved.content(token) for token in listed])
    if "small100" in str(settings.get("tokenizer_class")).lower():  # Its encoder is told the target language.
        tokenizer = replace(tokenizer, source_tags={}, tag_place="source")
    return _imported(checkpoint, options, replace(tokenizer, source_tag_last="legacy_behaviour" in settings), files)


def mbart(checkpoint: Checkpoint) -> Imported:
    options = _learned(checkpoint) | {"norm": "pre"}
    tokenizer, files = _multilingual(checkpoint, _MBART.split())
    kind = saved.settings(checkpoint).get("tokenizer_class") or checkpoint.config.get("tokenizer_class")
    if not ("50" in kind if kind else len(tokenizer.tags) > 50):
        later = _MBART.split()[25:] if len(tokenizer.tags) <= 50 and tokenizer.fairseq_ids else []
        tags = {language: number for language, number in tokenizer.tags.items() if language not in later}
        tokenizer = replace(tokenizer, tags=tags, source_tags=tags, tag_place="start", source_tag_last=True)
    return _imported(checkpoint, options, tokenizer, files)


def bart(checkpoint: Checkpoint) -> Imported:
    content = checkpoint.read(saved.JSON) if checkpoint.has(saved.JSON) else _byte_pairs(checkpoint)
    tokenizer, asked = json.loads(content), saved.generation(checkpoint)
    first = asked.get("forced_bos_token_id", 0 if asked.get("force_bos_token_to_be_generated") else None)
    opening, _ = saved.around(tokenizer)
    # transformers' labels open as its sources do, so a model that names no first token has still learned that one.
    forced = opening if first is None else [first]
    config = _special(checkpoint, saved.JSON, unknown=saved.vocabulary(tokenizer)["<unk>"])
    options = _learned(checkpoint) | {"norm": "post"}
    return _imported(checkpoint, options, replace(config, opening=opening, forced=forced), {saved.JSON: content})


def _learned(checkpoint: Checkpoint) -> dict[str, Any]:
    """The options that BART and mBART share. Each half learns its own positions, and leaves the first two unused."""
    return layers.sizes(checkpoint) | {
        "positions": "learned",
        "max_positions": checkpoint.config["max_position_embeddings"],
        "first_position": 2,
        "tied_positions": False,
        "embedding_norm": True,
        "generator_bias": True,
    }


def _imported(
    checkpoint: Checkpoint, options: dict[str, Any], tokenizer: TokenizerConfig, files: dict[str, bytes]
) -> Imported:
    return Imported(
        architecture="transformer",
        options=options,
        origins=layers.origins(options),
        tokenizer=tokenizer,
        files=files,
        max_length=min(checkpoint.config.get("max_position_embeddings", 512) - 1, 512),
    )


def _special(checkpoint: Checkpoint, file: str, **rest: Any) -> TokenizerConfig:
    config = checkpoint.config
    end, start = config.get("eos_token_id", 2), config.get("decoder_start_token_id")
    return TokenizerConfig(
        size=config["vocab_size"],
        source_file=file,
        target_file=file,
        pad=config.get("pad_token_id", 1),
        start=end if start is None or config["model_type"] == "mbart" else start,  # mBART's may be a language's.
        end=end,
        tags_reach_decoder=False,
        **rest,
    )


def _multilingual(checkpoint: Checkpoint, listed: list[str]) -> tuple[TokenizerConfig, dict[str, bytes]]:
    """A tokenizer with a token for each language, and its files. `listed` has the tokens in their usual order."""
    if checkpoint.has(_PIECES) or not checkpoint.has(saved.JSON):
        file, content = saved.sentencepiece_unless_added(checkpoint, _PIECES, _USUAL)
    else:
        file, content = saved.JSON, checkpoint.read(saved.JSON)
    files, ids = {file: content}, saved.added(checkpoint)
    if file == saved.JSON:
        ids = saved.vocabulary(json.loads(content))
        config = _special(checkpoint, file, unknown=ids["<unk>"])
    elif checkpoint.has("vocab.json"):
        pieces, files["vocab.json"] = checkpoint.json("vocab.json"), checkpoint.read("vocab.json")
        ids |= {token: number for number, token in enumerate(listed, len(pieces))}
        config = _special(checkpoint, file, unknown=pieces["<unk>"], ids_file="vocab.json")
    else:
        if not any(map(_LANGUAGE.fullmatch, ids)):
            ids = _implied_ids(checkpoint, listed, len(saved.sentencepiece(file, content)) + 1)
        config = _special(checkpoint, file, unknown=3, fairseq_ids=True)
    if not (tags := language_tags({token: number for token, number in ids.items() if number < config.size})):
        raise ValueError("its tokenizer's files name no languages")
    return replace(config, tags=tags, source_tags=tags, tag_place="after-start"), files


def language_tags(ids: dict[str, int]) -> dict[str, int]:
    """The id of each language's token among these, by the language: ko for __ko__, and ko_KR or kor_Hang as it is."""
    return {match[1] or match[2]: number for token, number in ids.items() if (match := _LANGUAGE.fullmatch(token))}


def _implied_ids(checkpoint: Checkpoint, listed: list[str], first: int) -> dict[str, int]:
    """The languages' ids where the small files do not give them. They follow the last piece, from the id `first`."""
    if checkpoint.has(saved.JSON):
        return saved.vocabulary(checkpoint.json(saved.JSON))
    return {token: number for number, token in enumerate(listed, first)}


def _byte_pairs(checkpoint: Checkpoint) -> bytes:
    """The `tokenizer.json` of a BART that was saved with only `vocab.json` and `merges.txt`."""
    from tokenizers.implementations import ByteLevelBPETokenizer
    from tokenizers.processors import RobertaProcessing

    ids, lines = checkpoint.json("vocab.json"), checkpoint.read("merges.txt").decode().splitlines()
    merges: Any = [tuple(line.split(" ")) for line in lines if line and not line.startswith("#version")]
    tokenizer = ByteLevelBPETokenizer(ids, merges, add_prefix_space="add_prefix_space" in saved.settings(checkpoint))
    tokenizer.add_special_tokens([token for token in ("<s>", "<pad>", "</s>", "<unk>", "<mask>") if token in ids])
    tokenizer.post_processor = RobertaProcessing(("</s>", ids["</s>"]), ("<s>", ids["<s>"]))
    return tokenizer.to_str().encode()

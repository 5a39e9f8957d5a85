"""A SentencePiece model from a `tokenizer.json`, which is all that transformers 5 saves of a T5 tokenizer."""

import base64
from typing import Any

from sentencepiece.sentencepiece_model_pb2 import ModelProto  # type: ignore[attr-defined]


def to_sentencepiece(tokenizer: dict[str, Any]) -> bytes | None:
    """A model with the same pieces, ids, scores and normalization, or None if SentencePiece cannot express it."""
    model, normalizer = tokenizer["model"], tokenizer["normalizer"] or {"normalizers": []}
    # Stripping and replacing stand for SentencePiece's own treatment of spaces.
    steps = [step for step in normalizer.get("normalizers", [normalizer]) if step["type"] not in ("Strip", "Replace")]
    if model.get("type", "Unigram") != "Unigram" or model.get("byte_fallback"):
        return None
    proto, kinds = ModelProto(), ModelProto.SentencePiece
    special = {token["content"] for token in tokenizer["added_tokens"]}
    for number, (piece, score) in enumerate(model["vocab"]):
        kind = kinds.UNKNOWN if number == model["unk_id"] else kinds.CONTROL if piece in special else kinds.NORMAL
        proto.pieces.add(piece=piece, score=score, type=kind)
    proto.normalizer_spec.name = "identity"
    for step in steps:
        if step["type"] != "Precompiled":
            return None
        proto.normalizer_spec.name = "user_defined"
        proto.normalizer_spec.precompiled_charsmap = base64.b64decode(step["precompiled_charsmap"])
    return proto.SerializeToString()

"""Which pieces each target language's training text holds, so that a translation can keep to its language."""

import base64
from collections.abc import Mapping, Sequence

import numpy as np

from zoo.text.tokenizers.tokenizer import Tokenizer

OwnPieces = Mapping[str, np.ndarray]
"""For each target language, a bool for each id."""


def foreign(by_language: OwnPieces, tokenizer: Tokenizer, to: str | None) -> set[int]:
    """The pieces that only other languages use. Single characters and bytes stay, so any word can still be spelled."""
    if to is None or to not in by_language:
        return set()
    others = np.flatnonzero(np.any(list(by_language.values()), 0) & ~by_language[to]).tolist()
    pieces = tokenizer.pieces
    return {n for n in others if len(pieces[n].lstrip("\u2581")) > 1 and not pieces[n].startswith("<0x")}


def merged(parts: Sequence[OwnPieces]) -> OwnPieces:
    languages = sorted({language for part in parts for language in part})
    return {language: np.any([part[language] for part in parts if language in part], 0) for language in languages}


def to_text(by_language: OwnPieces) -> dict[str, str]:
    """A bit for each id, the lowest id first and in a byte's highest bit, in Base64."""
    return {language: base64.b64encode(np.packbits(used).tobytes()).decode() for language, used in by_language.items()}


def from_text(texts: Mapping[str, str], size: int) -> OwnPieces:
    bits = {language: np.frombuffer(base64.b64decode(text), np.uint8) for language, text in texts.items()}
    if any(len(mask) != -(-size // 8) for mask in bits.values()):
        raise ValueError("a language's pieces do not fit the vocabulary")
    return {language: np.unpackbits(mask, count=size).astype(bool) for language, mask in bits.items()}

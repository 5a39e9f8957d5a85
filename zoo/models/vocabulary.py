"""A tokenizer's pieces in the form that a counting language model takes."""

from zoo.language_model import Vocabulary
from zoo.text.tokenizers.tokenizer import Tokenizer
from zoo.text.tokenizers.words import SPECIAL


def vocabulary_of(tokenizer: Tokenizer) -> Vocabulary:
    """The tokens as a counting model sees them. An id that has no spelling of its own is given one."""
    config = tokenizer.config
    special = dict(zip((config.unknown, config.start, config.end), SPECIAL, strict=True))
    seen, tokens = set(SPECIAL), []
    for number, piece in enumerate(tokenizer.pieces):
        usable = piece not in seen and len(piece.encode().split()) == 1
        tokens.append(special.get(number) or (piece if usable else f"<id{number}>"))
        seen.add(piece)
    return Vocabulary(tokens, config.start, config.end, config.unknown)

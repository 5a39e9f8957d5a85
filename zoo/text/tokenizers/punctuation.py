"""Plain punctuation in place of the typographic kind that a vocabulary lacks.

The training text of OPUS-MT, NLLB and their kin went through Moses's rules for punctuation, or rules like them. So such
a model has no piece for “ or —, and has learned " and - in their place. Only its vocabulary tells.
"""

from zoo.text.tokenizers.pieces import Pieces

_PLAIN = {
    '"': "“”„‟«»「」『』《》〝〞〟＂",
    "'": "‘’‚‛‹›´ʼ＇",
    "-": "‐‑‒–−━",
    " - ": "—―",
    "...": "…⋯",
    ". ": "。．｡",
    ",": "、，､",
    ":": "∶：",
    ";": "；",
    "?": "？",
    "!": "！",
    "(": "（",
    ")": "）",
    "[": "【〔",
    "]": "】〕",
    "<": "〈",
    ">": "〉",
    "~": "～〜",
    "%": "％",
    "": "\u00ad\u200b\u2060\ufeff",  # They are invisible, and would part a word.
}


def replacements(pieces: Pieces, unknown: int) -> dict[int, str]:
    """A table for `str.translate`, of each mark that these pieces lack and whose plain form they have."""
    texts = [*_PLAIN, *"".join(_PLAIN.values())]
    lacking = {text for text, ids in zip(texts, pieces.encode(texts), strict=True) if unknown in ids}
    return {
        ord(mark): plain for plain, marks in _PLAIN.items() if plain not in lacking for mark in marks if mark in lacking
    }

"""What a word is, for the metrics that count words."""

import sacrebleu
from babel.core import get_global
from sacrebleu.tokenizers.tokenizer_base import BaseTokenizer

from zoo import ZooError

MOST_WORDS = 500
"""In a line, for TER and ROUGE-L, whose work grows with the square of its length or faster."""

_OWN_TOKENIZERS = {"ko": "ko-mecab", "ja": "ja-mecab", "zh": "zh"}


def language_code(language: str | None) -> str:
    """`de` for `de`, `DE`, `de-AT` and `deu` alike."""
    code = (language or "").strip().lower().replace("_", "-").split("-")[0]
    return str(get_global("language_aliases").get(code, code)).split("_")[0]


def tokenizer_name(chosen: str, language: str | None, usual: str) -> str:
    return _OWN_TOKENIZERS.get(language_code(language), usual) if chosen == "auto" else chosen


def tokenizer(name: str) -> BaseTokenizer:
    """sacrebleu's tokenizer of that name: a function that puts spaces between the words of a line."""
    try:
        return sacrebleu.BLEU(tokenize=name).tokenizer
    except RuntimeError as error:  # MeCab and its dictionary are missing.
        raise ZooError(
            f"Counting words needs the tokenizer {name} here: pip install 'sacrebleu[{name[:2]}]'. "
            "Or score characters, with --metric.tokenize char."
        ) from error


def check_length(words: list[str], metric: str) -> list[str]:
    if len(words) > MOST_WORDS:
        raise ZooError(
            f"{metric} takes lines of up to {MOST_WORDS} words, and the one that starts "
            f"{' '.join(words[:5])[:40]!r} has {len(words):,}. Split it, or choose another --metric."
        )
    return words

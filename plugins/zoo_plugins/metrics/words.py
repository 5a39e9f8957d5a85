"""What a word is, for the metrics that count words."""

import sacrebleu
from sacrebleu.tokenizers.tokenizer_base import BaseTokenizer

from zoo import ZooError
from zoo.metric import Metric
from zoo.plugin import named

MOST_WORDS = 500
"""In a line, for TER and ROUGE-L, whose work grows with the square of its length or faster."""

_MECAB = {"ko": "ko-mecab", "ja": "ja-mecab"}


def tokenizer_name(metric: Metric, usual: str) -> str:
    """The tokenizer that a metric's options choose. `auto` is `usual` wherever spaces part the language's words."""
    if metric.options.tokenize != "auto":
        return metric.options.tokenize
    if script := metric.unspaced_script:
        usual = "zh" if script.startswith("Han") else "char"
    return _MECAB.get(metric.language_code, usual)


def tokenizer(name: str) -> BaseTokenizer:
    """sacrebleu's tokenizer of that name: a function that puts spaces between the words of a line."""
    try:
        return sacrebleu.BLEU(tokenize=name).tokenizer
    except RuntimeError as error:  # MeCab and its dictionary are missing.
        raise ZooError(
            f"Counting words needs the tokenizer {name} here: pip install 'sacrebleu[{name[:2]}]'. "
            f"Or score characters, with {named('metric.tokenize', 'char')}."
        ) from error


def check_length(words: list[str], metric: str) -> list[str]:
    """A line's words, unchanged. More than `MOST_WORDS` are a `ZooError` that names the metric."""
    if len(words) > MOST_WORDS:
        raise ZooError(
            f"{metric} takes lines of up to {MOST_WORDS} words, and the one that starts "
            f"{' '.join(words[:5])[:40]!r} has {len(words):,}. Split it, or choose another metric."
        )
    return words

"""BLEU and chrF, as sacrebleu computes and signs them."""

from collections.abc import Sequence

import sacrebleu

from zoo import ZooError
from zoo.metric import Metric, Score
from zoo_plugins.metrics import BleuOptions, ChrfOptions

_TOKENIZERS = {"ko": "ko-mecab", "kor": "ko-mecab", "ja": "ja-mecab", "jpn": "ja-mecab", "zh": "zh", "zho": "zh"}


class _Sacre(Metric):
    metric: sacrebleu.metrics.base.Metric

    def score(self, hypotheses: Sequence[str], references: Sequence[Sequence[str]]) -> Score:
        return Score(self.metric.corpus_score(hypotheses, references).score, str(self.metric.get_signature()))


class Bleu(_Sacre):
    def __init__(self, options: BleuOptions, language: str | None) -> None:
        super().__init__(options, language)
        code = (language or "").lower().replace("_", "-").split("-")[0]
        tokenize = _TOKENIZERS.get(code, "13a") if options.tokenize == "auto" else options.tokenize
        try:
            self.metric = sacrebleu.BLEU(lowercase=options.lowercase, tokenize=tokenize, force=tokenize == "none")
        except RuntimeError as error:  # MeCab and its dictionary are missing.
            raise ZooError(
                f"BLEU needs the tokenizer {tokenize} here: pip install 'sacrebleu[{tokenize[:2]}]'. "
                "Or score characters, with --metric.tokenize char."
            ) from error


class Chrf(_Sacre):
    def __init__(self, options: ChrfOptions, language: str | None) -> None:
        super().__init__(options, language)
        self.metric = sacrebleu.CHRF(lowercase=options.lowercase)

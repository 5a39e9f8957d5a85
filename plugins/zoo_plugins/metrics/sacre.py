"""BLEU, chrF and TER, as sacrebleu computes and signs them."""

from collections.abc import Sequence

import sacrebleu

from zoo.metric import SummedMetric
from zoo_plugins.metrics import BleuOptions, ChrfOptions, TerOptions, words


class _Sacre(SummedMetric):
    """The two underscored methods are those through which sacrebleu's own significance tests use a metric."""

    metric: sacrebleu.metrics.base.Metric

    def statistics(self, hypotheses: Sequence[str], references: Sequence[Sequence[str]]) -> list[list[float]]:
        return self.metric._extract_corpus_statistics(hypotheses, references)

    def from_totals(self, totals: Sequence[float]) -> float:
        return self.metric._compute_score_from_stats(list(totals)).score

    def signature(self, references: int) -> str:
        self.metric.num_refs = references
        return str(self.metric.get_signature())


class Bleu(_Sacre):
    def __init__(self, options: BleuOptions, language: str | None) -> None:
        super().__init__(options, language)
        tokenize = words.tokenizer_name(self, usual="13a")
        words.tokenizer(tokenize)  # Says what to install, if it is missing.
        self.metric = sacrebleu.BLEU(lowercase=options.lowercase, tokenize=tokenize, force=tokenize == "none")


class Chrf(_Sacre):
    def __init__(self, options: ChrfOptions, language: str | None) -> None:
        super().__init__(options, language)
        self.metric = sacrebleu.CHRF(lowercase=options.lowercase)


class Ter(_Sacre):
    """sacrebleu's TER parts words at spaces, so a Chinese sentence would be one word. It gets BLEU's words instead."""

    lower_is_better = True

    def __init__(self, options: TerOptions, language: str | None) -> None:
        super().__init__(options, language)
        self.tokenizer = words.tokenizer(words.tokenizer_name(self, usual="none"))
        self.metric = sacrebleu.TER(case_sensitive=not options.lowercase)

    def statistics(self, hypotheses: Sequence[str], references: Sequence[Sequence[str]]) -> list[list[float]]:
        hypotheses, *references = (
            [" ".join(words.check_length(self.tokenizer(line).split(), "TER")) for line in text]
            for text in (hypotheses, *references)
        )
        return super().statistics(hypotheses, references)

    def signature(self, references: int) -> str:
        before = self.tokenizer.signature()
        return super().signature(references) + ("" if before == "none" else f"|pretok:{before}")

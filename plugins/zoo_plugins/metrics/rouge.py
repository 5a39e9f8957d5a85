"""ROUGE (Lin, 2004), as Google's rouge-score computes it: the F-score of the words (1), the pairs of neighbouring
words (2) or the longest common subsequence (L) that a line shares with its reference.

The library's own tokenizer keeps only a to z and digits, so that "grün" is "gr" and "n", and Korean is nothing at all.
Here a word is a run of letters, marks and digits of any script, which on ASCII text is the same thing.

The library also gives 0 to a line that is too short to have a word, or a pair of them. Here such a line gets 1 if it
equals its reference, so that any text scores 100 against itself.
"""

from collections.abc import Mapping, Sequence
from importlib.metadata import version

from zoo.metric import Metric
from zoo_plugins.metrics import RougeOptions, words
from zoo_plugins.metrics.mean import MeanOfLines, from_extra


class Rouge(MeanOfLines):
    def __init__(self, options: RougeOptions, language: str | None, kind: str = "L") -> None:
        super().__init__(options, language)
        with from_extra("ROUGE"):
            import regex
            from rouge_score.rouge_scorer import RougeScorer

        self.kind = f"rouge{kind}"
        self.word = regex.compile(r"[\p{L}\p{M}\p{N}]+")
        self.tokenizer = words.tokenizer(words.tokenizer_name(self, usual="none"))
        self.scorer = RougeScorer([self.kind], tokenizer=self)

    def variants(self) -> Mapping[str, Metric]:
        return {kind.lower(): Rouge(self.options, self.language, kind) for kind in "12L"}

    def tokenize(self, line: str) -> list[str]:
        """A line's words. rouge-score calls this, as the scorer's tokenizer."""
        tokens = self.word.findall(self.tokenizer(line.lower() if self.options.lowercase else line))
        return words.check_length(tokens, "ROUGE-L") if self.kind == "rougeL" else tokens

    def line(self, hypothesis: str, references: Sequence[str]) -> float:
        if hypothesis.strip() and any(self._same(hypothesis, reference) for reference in references):
            return 1.0
        return self.scorer.score_multi(references, hypothesis)[self.kind].fmeasure

    def _same(self, hypothesis: str, reference: str) -> bool:
        """Whether two lines have the same words or, where they have none, the same characters."""
        return (self.tokenize(hypothesis) or hypothesis.split()) == (self.tokenize(reference) or reference.split())

    def signature(self, references: int) -> str:
        return (
            f"nrefs:{references}|case:{'lc' if self.options.lowercase else 'mixed'}|tok:{self.tokenizer.signature()}"
            f"|words:unicode|stem:none|measure:{self.kind}-f1|same:1|mean:lines|rouge-score:{version('rouge-score')}"
        )

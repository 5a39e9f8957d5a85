"""What translating gives. As JSON, a `Translation` is a line of `zoo run --format jsonl`."""

from dataclasses import dataclass

__all__ = ["AttentionMap", "Candidate", "Perplexity", "Segment", "Translation"]


@dataclass(frozen=True)
class Candidate:
    text: str
    score: float


@dataclass(frozen=True)
class Segment:
    """A sentence, or a part of one that was too long for the model."""

    source: str
    hypotheses: list[Candidate]


@dataclass(frozen=True)
class Translation:
    line: int
    """Counted from 1."""
    source: str
    translation: str
    segments: list[Segment]


@dataclass(frozen=True)
class Perplexity:
    """A language model's, on a text. Words are what white space separates, and a sentence's end counts as one."""

    per_piece: float
    per_word: float
    unknown: int
    """How many tokens were not in the vocabulary, and were scored as `<unk>`."""


@dataclass(frozen=True)
class AttentionMap:
    """`weights[i][j]` is how much the model looked at piece j of the source to write piece i of the target."""

    source: list[str]
    target: list[str]
    weights: list[list[float]]

"""What translating gives. As JSON, a `Translation` is a line of `zoo run --format jsonl`."""

from dataclasses import dataclass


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
class AttentionMap:
    """`weights[i][j]` is how much the model looked at piece j of the source to write piece i of the target."""

    source: list[str]
    target: list[str]
    weights: list[list[float]]

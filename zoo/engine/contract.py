"""All that `zoo/translation/` knows of a model. It imports no torch, so that text is tested on a fake engine."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from zoo.engine.directions import Direction, Languages
from zoo.engine.options import SearchOptions
from zoo.memory.index import Memories
from zoo.progress import Progress
from zoo.results import AttentionMap, Candidate, Match
from zoo.text.units import Side


class Guide(NamedTuple):
    """A sentence's near matches, the closest first, and the memory that they are from."""

    memory: Memories
    matches: Sequence[Match]


class Task(NamedTuple):
    """A sentence to translate. It carries all that is its own, so the tasks of different callers can share a batch."""

    text: str
    line: int
    """The number of its line, for messages."""
    seed: int
    max_length: int | None = None
    phrases: Sequence[str] = ()
    """What its translation should hold: masks, and a glossary's target terms."""
    guide: Guide | None = None


class Output(NamedTuple):
    """What a search wrote for a task."""

    hypotheses: list[Candidate]
    """The best comes first."""
    cut_at: int = 0
    """The limit of tokens, if the best hypothesis hit it."""


class Loss(NamedTuple):
    """The negative log-likelihood of some tokens."""

    total: float
    tokens: float

    @property
    def perplexity(self) -> float:
        return math.exp(min(self.total / self.tokens, 700))


class Alphabet(Protocol):
    """Which characters a model can read and spell. `zoo/engine/alphabet.py` explains the members."""

    has_letters: bool

    def doubts(self, text: str) -> bool: ...
    def unspellable(self, text: str, start: int, end: int) -> Iterator[tuple[int, int]]: ...
    def unread_share(self, text: str) -> float: ...
    def cost(self, word: str) -> tuple[int, int]: ...


class Engine(Protocol):
    """A loaded model in one direction. Text goes in and text comes out."""

    @property
    def direction(self) -> Direction: ...
    @property
    def alphabet(self) -> Alphabet: ...

    def fits(self, text: str) -> bool:
        """Whether a sentence is short enough for the model to read."""

    def unfamiliar_words(self, text: str) -> list[str]:
        """If a sentence is unlike the model's training text, its rare words, the rarest first. Otherwise none."""

    def translate(self, tasks: Sequence[Task], options: SearchOptions, progress: Progress) -> list[Output]:
        """Each task's hypotheses, in order. `progress` hears how many tasks each batch completed."""

    def beams(self, options: SearchOptions) -> int:
        """How many hypotheses the search keeps for each sentence."""

    def align(self, pairs: Sequence[tuple[Side, Side]]) -> list[np.ndarray]:
        """For each source and translation, [target words, source words]: the share of each target word from each."""

    def score(self, sources: Sequence[str], translations: Sequence[str]) -> list[float]:
        """Each translation's confidence, from 0 to 1: the geometric mean of its tokens' probabilities."""


class LoadedModel(Protocol):
    """A model on its device, or an ensemble. It has an engine for each of its directions."""

    name: str
    languages: Languages
    parameters: int
    runtime: Any
    vocabulary: str
    """A fingerprint of its pieces."""

    def engine(self, direction: Direction, fused: bool = True) -> Engine:
        """The engine of a direction. A language model, if one was loaded, takes part only if it is `fused`."""

    def search_settings(self, options: SearchOptions) -> dict[str, object]:
        """Every option of the search by its keyword, with the value that it will have."""

    def beams(self, options: SearchOptions) -> int:
        """How many hypotheses the search keeps for each sentence."""

    def warm_up(self) -> int:
        """Compile the kernels now rather than when it pays, and return how many batches can run at once."""

    def loss(self, direction: Direction, sources: Sequence[str], targets: Sequence[str]) -> Loss:
        """The loss of the targets as translations of the sources, each one's end included."""

    def attention(self, direction: Direction, source: str, translation: str) -> AttentionMap:
        """Where the model looks in a sentence as it writes this translation of it."""


def seed_of(seed: int, line: int, place: int = 0) -> int:
    """A sentence's own seed, from the user's, its line's number and its place among that line's sentences."""
    return int.from_bytes(hashlib.blake2b(f"{seed} {line} {place}".encode(), digest_size=8).digest(), signed=True)

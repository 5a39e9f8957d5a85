"""What translating gives. `Translation.as_json` is a line of `zoo run --format jsonl`."""

from dataclasses import dataclass, field
from typing import Any

__all__ = ["AttentionMap", "Candidate", "Match", "Notice", "Perplexity", "Segment", "Translation"]


@dataclass(frozen=True)
class Candidate:
    """One translation of a sentence, with the score that the search gave it. One that was only copied scores 0."""

    text: str
    score: float


@dataclass(frozen=True)
class Match:
    """An entry of a translation memory, and how similar its source is to a sentence: 1 only if it matches exactly."""

    source: str
    target: str
    similarity: float


@dataclass(frozen=True)
class Segment:
    """A sentence, or a part of one that was too long for the model."""

    source: str
    hypotheses: list[Candidate]
    alignment: list[tuple[int, int, int, int]] | None = None
    """With `align=True`: a word's start and end in `source`, and its counterpart's in the first hypothesis."""
    match: Match | None = None
    """With a `memory`: the entry that it was taken from, or the closest of those that guided the search."""
    source_range: tuple[int, int] = field(default=(0, 0), compare=False)
    """Its start and end in the line's `source`. Through a pivot, those of the sentence that it came from."""
    target_range: tuple[int, int] = field(default=(0, 0), compare=False)
    """The start and end of its first hypothesis in the line's `translation`, with any tags that were put into it."""
    links: list[tuple[int, int, int, int]] | None = field(default=None, compare=False)
    """The `alignment` as offsets in the line's `source` and `translation`. Empty through a pivot."""


@dataclass(frozen=True)
class Notice:
    """A reason to check a translation."""

    kind: str
    """One of: number, repetition, untranslated, short, long, unfamiliar, forced, limit, unreadable, language-tag,
    markup and document. Of a whole file: language and unchanged."""
    message: str
    words: tuple[str, ...] = field(default=(), compare=False)
    """The words or numbers that the message names."""
    segment: int | None = field(default=None, compare=False)
    """The index of the line's segment that it is about. None if it is about the whole line."""
    source_ranges: tuple[tuple[int, int], ...] = field(default=(), compare=False)
    """Where its words are in the line's `source`."""
    target_ranges: tuple[tuple[int, int], ...] = field(default=(), compare=False)
    """Where they are in its `translation`. If neither has them, where the segment or the line is."""


class Place(int):
    """Stands for a line's number in a file that has no lines. Messages give its `name`, such as "slide 3".

    The number, from 1, only puts places in order. The name starts with a common word in lower case.
    """

    name: str

    def __new__(cls, number: int, name: str = "") -> "Place":
        place = super().__new__(cls, number)
        place.name = "".join(character if character.isprintable() else " " for character in name)
        return place


def where(line: int, capital: bool = False) -> str:
    """What a message calls a line or a `Place`: "line 7" or "slide 3", and with `capital` "Line 7"."""
    name = line.name if isinstance(line, Place) else f"line {line}"
    return name[:1].upper() + name[1:] if capital else name


@dataclass(frozen=True)
class Translation:
    """A line and its translation, whole and sentence by sentence."""

    line: int
    """Counted from 1. In a document that has no lines, a `Place`."""
    source: str
    translation: str
    segments: list[Segment]
    warnings: list[Notice] = field(default_factory=list)
    key: str = ""
    """For a message of a catalog, its path, context or id."""
    looked_up: bool = False
    """Whether its sentences were looked up in a memory."""

    def as_json(self) -> dict[str, Any]:
        """The result in lists and dicts. A segment has an alignment and links only if they were asked for."""
        segments = [
            {key: _plain(value) for key, value in vars(segment).items() if value is not None or key == "match"}
            for segment in self.segments
        ]
        record = {"line": self.line, "source": self.source, "translation": self.translation, "segments": segments}
        return record | {"warnings": _plain(self.warnings)}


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


def _plain(value: Any) -> Any:
    """A value in lists and dicts. It is several times as fast as `asdict`, which copies each number and string."""
    if isinstance(value, list | tuple):
        return [item if isinstance(item, int) else _plain(item) for item in value]
    return {key: _plain(item) for key, item in vars(value).items()} if hasattr(value, "__dict__") else value


def spoken(line: int, notice: Notice, detail: str = "") -> str:
    """A warning as one line of a log. It may quote the user's text, so what a terminal would obey is replaced."""
    message = "".join(character if character.isprintable() else " " for character in notice.message)
    return f"{where(line, capital=True)}{detail}: {message[0].lower()}{message[1:]}"

"""What every part of `zoo sync` speaks of: a file's units, the lock's records of them, and the steps between."""

import json
import string
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Literal, Self
from zlib import crc32

from xxhash import xxh3_64_hexdigest

from zoo.errors import ZooError
from zoo.memory import template

Text = str | dict[str, str]
"""A unit's text, or a plural's by its forms."""

_MOST_WORDS = 300
_LONGEST_NAME = 2  # Words.
_LETTERS = string.ascii_letters + string.digits


class LeftAloneError(ZooError):
    """A target cannot be changed without risk to a person's work. The message says why, and what to do."""


@dataclass(eq=False, slots=True)
class Unit:
    """A message, a paragraph, or a stretch with nothing to translate, of a source or of a target."""

    text: Text
    digest: str
    """A hash of what counts of it: the same however it is wrapped or quoted."""
    line: int = 0
    key: str = ""
    worded: bool = True
    """Whether it has words to translate. Code, markup and identifiers are units too, since people edit them."""
    plain: Text = ""
    """Its text as a translation memory holds it. Empty if it is not one whole passage."""
    frame: str = ""
    """A hash of the markup round it on its line, such as a list's marker. Only prose has one."""
    anchors: str = ""
    """A hash of the ids that links need its translation to keep."""
    tight: bool = False
    """Whether no blank line is before it, as in a list or a table."""
    draft: bool = False
    """Whether the file's own state says that it needs review."""
    source: Text | None = None
    """In a bilingual file, the source that it translates."""


@dataclass(frozen=True, slots=True)
class Record:
    """What the lock knows of a unit of a target."""

    key: str = ""
    source: str = ""
    """The digest of the source that it translates. Empty for what only the target has."""
    target: str = ""
    """The digest of its text. Empty for a unit that the target leaves out."""
    by: Literal["model", "person"] = "model"
    words: str = ""
    """The `sketch` of a model's text, by which it is found again after an edit."""
    text: Text | None = None
    """A person's text, so that it outlives its file."""
    pair: list[Text] | None = None
    """Its source and its text for the memory, where they are not just those. Empty if they are no pair."""
    frame: str = ""
    anchors: str = ""
    tight: bool = False
    stale: str = ""
    """The digest of the source that has replaced the one which it translates."""
    suggestion: Text | None = None
    part: bool = False
    """Whether it is a further paragraph of the unit before it, which was split."""
    host: str = ""
    """The `source` of the unit that it was joined to."""
    gone: Literal["", "removed", "deleted"] = ""
    """Why a person's text is no longer in the target: its source was removed, or a person deleted it."""


class Action(Enum):
    KEEP = auto()
    TRANSLATE = auto()
    RESTORE = auto()
    """Write `Step.text`, which a person wrote."""
    REMOVE = auto()


@dataclass(eq=False, slots=True)
class Step:
    """A unit as the source, the lock and the target have it, any of which may lack it, and what is to be done."""

    source: Unit | None = None
    record: Record | None = None
    target: Unit | None = None
    parts: list[Self] = field(default_factory=list)
    """The further paragraphs that its target was split into."""
    host: Self | None = None
    """The step whose target it was joined to."""
    hosts: bool = False
    """Whether another was joined to it."""
    action: Action = Action.KEEP
    person: bool = False
    """Whether its text is a person's."""
    basis: str = ""
    """The digest of the source that its text translates."""
    text: Text | None = None
    """What is to be written."""
    suggestion: Text | None = None
    written: list[Unit] = field(default_factory=list)
    """Its units in the target as that is in the end."""

    @property
    def stale(self) -> bool:
        """Whether a person's text stays although its source has changed."""
        return bool(self.source and self.basis != self.source.digest)

    @property
    def is_new(self) -> bool:
        """Whether its source is to be translated, and its target has had no text for that."""
        known = self.record and self.source and self.record.source == self.source.digest
        return self.action is Action.TRANSLATE and not known

    @property
    def shown(self) -> Unit | None:
        """The unit of the target that holds its translation."""
        return self.host.target if self.host else self.target


def digest_of(content: Text | bytes | list[object]) -> str:
    """A short hash."""
    text = content if isinstance(content, str | bytes) else json.dumps(content, sort_keys=True)
    return xxh3_64_hexdigest(text.encode(errors="replace") if isinstance(text, str) else text)


def flat(text: Text | None) -> str:
    """A text on its own, or a plural's forms in a row."""
    return " | ".join(text.values()) if isinstance(text, dict) else text or ""


def is_copy(source: Text, target: Text) -> bool:
    """Whether a text is its source's, and too long to be a name or the same in another language."""
    return source == target and len(flat(source).split()) > _LONGEST_NAME


def sketch(text: Text | None) -> str:
    """A letter for each of a text's words, so that the edit distance of two sketches is about that over words."""
    words = template.words(flat(text)[: 20 * _MOST_WORDS])[:_MOST_WORDS]
    return "".join(_LETTERS[crc32(word.encode(errors="replace")) % len(_LETTERS)] for word in words)

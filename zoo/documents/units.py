"""The units of a file of keyed messages, and the changes that bring a translation of such a file up to date."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Literal

Use = Literal["translate", "copy", "omit"]
"""What a translation holds for a unit: its translation, the source's text (an identifier, a number), or nothing."""


@dataclass(frozen=True, slots=True)
class Unit:
    """One message of a file, with all of its plural forms."""

    key: str
    """Unique in the file and the same in every language: `menu.open`, `steps[2]`, or that of a plural's `other`."""
    texts: Mapping[str, str]
    """The text under "", or each form under its name. The file's escapes are undone."""
    line: int
    use: Use = "translate"
    needs_review: bool = False
    """Whether the file itself marks the text as unfinished."""
    source: Mapping[str, str] | None = None
    """In a file that holds both languages, the source texts that it translates."""


@dataclass(frozen=True)
class Changes:
    """What to do to a translated file. All of it happens at once, so two units may swap their keys."""

    write: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """Texts by the source's keys. A unit that the translation lacks is inserted by its neighbours in the source."""
    remove: Collection[str] = ()
    rename: Mapping[str, str] = field(default_factory=dict)
    """For a key of the translation, the source's key that its text moves to."""
    approved: Collection[str] = ()
    """The keys in `write` whose texts are a person's. A format with states marks the others as needing review."""

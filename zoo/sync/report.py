"""What a sync did or would do, and what it leaves to people."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from zoo.errors import Message

Kind = Literal["translate", "restore", "adopt", "move", "remove", "stale", "misfit", "unpaired"]

_DONE = {"translate": "translated", "restore": "restored", "adopt": "adopted", "move": "moved", "remove": "removed"}
_LONGEST = 2000


@dataclass(frozen=True)
class Finding:
    """Something about one unit of a target, or with no `place` about a whole one."""

    kind: Kind
    """What is done with it, or what a person must look at: it is `stale`, its placeholders are a `misfit`, or the
    file is `unpaired`, which is any that is left alone."""
    file: str
    language: str
    place: str = ""
    """Its key, or its line in the target. For what is not there yet, its line in the source."""
    source: str = ""
    text: str = ""
    """The target's."""
    old_source: str = ""
    suggestion: str = ""
    detail: str = ""
    by_person: bool = False

    @property
    def name(self) -> str:
        """What `accept` calls it."""
        return _line(f"{self.file}:{self.place}".removesuffix(":"))

    def __str__(self) -> str:
        if self.kind == "unpaired":
            return f"{self.file} is left as it is. {self.detail}"
        if self.kind in _DONE:
            return f"{self.kind} {self.name}  {_line(self.source or self.text, 60)}".rstrip()
        cause = (
            f"does not fit its source: it {_line(self.detail)}" if self.detail else "is stale: its source has changed"
        )
        rows = {"Old source": self.old_source, "New source" if self.old_source else "Source": self.source}
        rows |= {"Translation": self.text, "Suggestion": self.suggestion}
        shown = (f"  {label + ':':12} {_line(text, _LONGEST)}" for label, text in rows.items() if text)
        language = f" ({self.language})" * (self.language[:2].lower() not in self.file.lower())
        return "\n".join([f"{self.name}{language} {cause}.", *shown])


@dataclass
class Report:
    """The result of `zoo.synchronize`."""

    findings: list[Finding] = field(default_factory=list)
    written: list[str] = field(default_factory=list)
    """The targets that were changed, made or deleted."""
    warnings: list[str] = field(default_factory=list)
    """Those about the new translations."""
    failures: list[str] = field(default_factory=list)
    """The `errors`, each as the `text` of a `Message`."""
    strict: bool = False
    """Whether the options ask for warnings to fail."""

    @property
    def errors(self) -> list[str]:
        """Why some targets could not be read, translated or written. The others were."""
        return [str(Message(failure)) for failure in self.failures]

    def of(self, *kinds: Kind) -> list[Finding]:
        """The findings of some kinds."""
        return [finding for finding in self.findings if finding.kind in kinds]

    @property
    def up_to_date(self) -> bool:
        """Whether nothing was missing, left over, stale or wrong."""
        return not self.errors and all(finding.kind == "adopt" for finding in self.findings)

    def summary(self, done: bool) -> str:
        """A line that counts the findings, as `done` or as still to do."""
        counts = Counter[str](finding.kind for finding in self.findings)
        names = _DONE if done else {kind: f"to {kind}" for kind in _DONE}
        names = {**names, "stale": "stale", "misfit": "with wrong placeholders", "unpaired": "left alone"}
        parts = [f"{counts[kind]:,} {name}" for kind, name in names.items() if counts[kind]]
        parts += [f"{len(self.errors):,} failed"] * bool(self.errors)
        return ", ".join(parts) + "." if parts else "Everything is up to date."


def _line(text: str, most: int = 1000) -> str:
    """A text on one line, with nothing that a terminal would obey."""
    line = " ".join("".join(character if character.isprintable() else " " for character in text[: 2 * most]).split())
    return line[:most] + "…" * (len(line) > most)

"""The contract of a layout, and the simplest one: a file that is only copied."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence, Set

from zoo.documents import Job, Passage
from zoo.documents.document import Document
from zoo.sync import linking
from zoo.sync.units import Action, Record, Step, Text, Unit, digest_of, flat
from zoo.text import languages
from zoo.translation.pairing import Paired

WHOLE = "(file)"
"""The key of a record that is about a file as a whole."""
MARKER = re.compile(r"Zq(\d+)qZ")
"""What `marked` writes, with the passage's number."""
_VARIABLE = re.compile(r"\{\{ *[\w.$]+ *\}\}|(?<![\w{}^])\{\w+\}")

Warn = Callable[[int, str], None]


class Layout(ABC):
    """A source and its translation as lists of units."""

    ordered = False
    """Whether units are known by their content and their neighbours, and not by keys."""
    sources: list[Unit]
    targets: list[Unit]
    order: list[Step] | None = None
    """The steps as `written` has arranged them, if it does."""
    is_behind = False
    """Whether the source has changed in what is no unit, such as a number in a sheet."""
    keeps_old = False
    """Whether the target may hold something of a person's that `written` leaves out, so that a copy must be kept."""

    @abstractmethod
    def link(self, records: Sequence[Record], texts: Mapping[str, Text]) -> list[Step]:
        """A step for each unit of the source, in order, and then for whatever else there is."""

    @abstractmethod
    def passages(self, units: Sequence[Unit]) -> list[tuple[int, Passage]]:
        """What a model must translate for these units of the source, with the lines."""

    @abstractmethod
    def drafts(self, units: Sequence[Unit], translations: Iterator[Passage], warn: Warn) -> dict[Unit, Text]:
        """The texts of some units of the source, from the translations of their `passages`."""

    @abstractmethod
    def written(self, steps: Sequence[Step], current: bytes | None, warn: Warn) -> bytes | None:
        """The target, which is `current` now, after the steps. It sets what each has `written`."""

    def rearranged(self, steps: Sequence[Step]) -> set[Step]:
        """The steps whose sources have moved, or have other markup round them."""
        return set()

    def is_recorded(self, steps: Sequence[Step]) -> bool:
        """Whether the lock's records have all that a person did to the target, so that it can be deleted."""
        return True

    def further_records(self) -> list[Record]:
        """What the lock is to say of the file, beside its units."""
        return []

    def shelved(self, unit: Unit) -> Text | None:
        """A person's text for a unit of the source that the target has put aside, as gettext does an obsolete one."""
        return None

    def misfit(self, step: Step) -> str:
        """Words for how the placeholders of a step's target differ from its source's. Empty if they fit."""
        wanted, given = self.placeholders(step)
        sides = (("lacks", wanted - given), ("has", given - wanted))
        return " and ".join(f"{verb} {', '.join(sorted(names))}" for verb, names in sides if names)

    def placeholders(self, step: Step) -> tuple[Set[str], Set[str]]:
        """Those of a step's source and of its target. In prose a brace may be none, so accepting the text ends it."""
        if not (step.stale and step.source and step.source.worded) or step.host or step.hosts:
            return set(), set()
        text = " ".join(flat(one.target.text) for one in (step, *step.parts) if one.target)
        wanted, given = (
            {name.replace(" ", "") for name in _VARIABLE.findall(side)} for side in (flat(step.source.text), text)
        )
        return wanted, given


class Copy(Layout):
    """A picture or a style sheet in a folder of documents. A person may have replaced it with one for the language."""

    def __init__(self, source: bytes | None, target: bytes | None) -> None:
        self._source = source
        self.sources, self.targets = (
            [] if data is None else [Unit("", digest_of(data.replace(b"\r\n", b"\n")), key=WHOLE, worded=False)]
            for data in (source, target)
        )

    def link(self, records: Sequence[Record], texts: Mapping[str, Text]) -> list[Step]:
        same = self.sources and self.targets and self.sources[0].digest == self.targets[0].digest
        return linking.by_key(self.sources, () if same else records, self.targets, rewords=False)

    def passages(self, units: Sequence[Unit]) -> list[tuple[int, Passage]]:
        return []

    def drafts(self, units: Sequence[Unit], translations: Iterator[Passage], warn: Warn) -> dict[Unit, Text]:
        return dict.fromkeys(units, "")

    def written(self, steps: Sequence[Step], current: bytes | None, warn: Warn) -> bytes | None:
        if (step := steps[0]).action is Action.KEEP:
            return current
        step.written, step.person, step.basis = self.sources, False, self.sources[0].digest
        return self._source

    def is_recorded(self, steps: Sequence[Step]) -> bool:
        return not any(step.person for step in steps)


def job_for(document: Document, language: str | None, translate: Callable[[Passage, int], Passage]) -> Job:
    """A job in which every passage that has words goes through `translate`."""

    def checked(passage: Passage, line: int) -> Passage:
        job.require_length(len(passage.text), line)
        return translate(passage, line) if passage.has_words else passage

    job = Job(
        name=document.name,
        encoding=document.encoding,
        language=language and languages.standard(language),
        translate=checked,
        fragments=document.fragments,
    )
    return job


def marked(passage: Passage, number: int) -> Passage:
    """A passage with a `MARKER` in place of its words, which shows where a format puts it."""
    marker = f"Zq{number}qZ"
    text = marker + "".join(span.shown for span in passage.spans)
    return passage.moved(text, range(len(marker), len(text)), [(len(marker), len(marker))] * len(passage.marks))


def unwrapped(text: str) -> str:
    """A text with one space for each run of them and for each line end that only wraps it, in a quotation too."""
    return re.sub(r"[ \t]*\n[ \t>]*|[ \t]+", " ", re.sub(r"  +\n", "\\\\\n", text)).strip(" ")


def plain(passage: Passage) -> str:
    """`Unit.plain`: a passage as `--save-pairs` writes it."""
    return next((text for text, _ in Paired(passage, passage).texts()), "")

"""Prose in a file that is no text: Word, PowerPoint, Excel and EPUB. Each passage is a unit.

A format can replace a passage, but cannot add one. So a target that a person has saved is changed in place while the
source only rewords. Otherwise it is made from the source again, with the passages that stay carried over.
"""

import re
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from io import BytesIO
from itertools import count
from typing import TypeVar

from zoo.documents import Mark, Passage, Span, edges
from zoo.documents.document import Document
from zoo.results import where
from zoo.sync import linking
from zoo.sync.layouts.base import MARKER, WHOLE, Layout, Warn, job_for, marked, plain
from zoo.sync.matching import matched
from zoo.sync.ordering import moved
from zoo.sync.units import Action, LeftAloneError, Record, Step, Text, Unit, digest_of

_Inline = TypeVar("_Inline", Span, Mark)

_XML = (".xml", ".xhtml", ".html", ".htm", ".opf", ".ncx", ".rels", ".vml")
_TEXT = re.compile(rb't="s"[^<>]*><v>\d+|(?:</f>|<f [^<>]*/>)<v>[^<>]*|<a:fld .*?</a:fld|>([^<>]+)(?=<)')
"""Text in XML, but for what a program works out when it saves: the numbers of strings, results and fields."""
_RESAVED = re.compile(r"^docProps/|Masters/|Layouts/|/theme/|/printerSettings/")  # Parts that it makes anew.
_REFERENCE = re.compile(r"\s\w+:(?:id|embed|link)=")  # To another part of the package, which the source may lack.


class _Contents:
    """A file's passages as units, and all else that it holds."""

    def __init__(self, document: Document, language: str) -> None:
        self.document, self.language, self.passages = document, language, dict[Unit, Passage]()

        def collect(passage: Passage, line: int) -> Passage:
            text, inner = plain(passage), edges.inner(passage)
            shape = [(mark.start, mark.end) for mark in inner.marks if mark.start < mark.end]
            unit = Unit(text, digest_of(text), line, plain=text, frame="p", anchors=digest_of([*shape]) * bool(shape))
            self.passages[unit] = passage
            return passage

        document.format.rewrite(document.data, job_for(document, None, collect))

    def filled(self, fill: Callable[[Unit, Passage], Passage], warn: Warn = lambda line, message: None) -> bytes:
        units = iter(self.passages)
        job = job_for(self.document, self.language, lambda passage, _: fill(next(units), passage))
        return self.document.format.rewrite(self.document.data, replace(job, warn=warn))

    @cached_property
    def rest(self) -> list[str]:
        """What is in no passage: comments, numbers, formulas and the hashes of pictures."""
        numbers = count()
        if not zipfile.is_zipfile(data := BytesIO(self.filled(lambda _, passage: marked(passage, next(numbers))))):
            return [digest_of(data.getvalue())]
        with zipfile.ZipFile(data) as archive:
            parts = [part for part in archive.infolist() if part.file_size and not _RESAVED.search(part.filename)]
            parts.sort(key=lambda part: part.filename)
            xml = (archive.read(part) for part in parts if part.filename.lower().endswith(_XML))
            texts = [text.decode(errors="replace").strip() for part in xml for text in _TEXT.findall(part)]
        others = [str(part.CRC) for part in parts if not part.filename.lower().endswith(_XML)]
        return others + [text for text in texts if text and not MARKER.search(text)]

    @property
    def rest_digest(self) -> str:
        return digest_of([*self.rest])


class Package(Layout):
    ordered = True

    def __init__(self, source: Document | None, target: Document | None, language: str) -> None:
        self._source, self._target = source and _Contents(source, language), target and _Contents(target, language)
        self.sources, self.targets = ([*side.passages] if side else [] for side in (self._source, self._target))
        self._language, self._translations = language, dict[Unit, Passage]()
        self._whole, self._recorded = Record(WHOLE, by="person"), list[Step]()

    def link(self, records: Sequence[Record], texts: Mapping[str, Text]) -> list[Step]:
        digest = digest_of(self._target.document.data) if self._target else ""
        for record in (record for record in records if record.key == WHOLE):
            if self._whole.by == "person":
                self._whole = record if record.target == digest else replace(record, by="person")
        if self._source and self._whole.source not in ("", digest_of(self._source.document.data)):
            self.is_behind = self._whole.words != self._source.rest_digest
        units = [record for record in records if record.key != WHOLE]
        steps, self._recorded = linking.by_order(self.sources, units, self.targets, texts)
        return steps

    def passages(self, units: Sequence[Unit]) -> list[tuple[int, Passage]]:
        return [(unit.line, edges.inner(self._source.passages[unit])) for unit in units if self._source]

    def drafts(self, units: Sequence[Unit], translations: Iterator[Passage], warn: Warn) -> dict[Unit, Text]:
        self._translations = dict(zip(units, translations, strict=False))
        return {unit: plain(translation) for unit, translation in self._translations.items()}

    def written(self, steps: Sequence[Step], current: bytes | None, warn: Warn) -> bytes | None:
        source, target, whole = self._source, self._target, self._whole
        assert source
        digest = digest_of(source.document.data)
        changes = [step for step in steps if step.action is not Action.KEEP and (step.source or step.target)]
        reshaped = any(not (step.source and step.target) for step in changes) or moved(steps, self._recorded)
        by, data = whole.by, current
        if not target or whole.by == "model":
            if not target or changes or whole.source != digest:
                by, data = "model", self._rebuilt(steps, warn)
        elif (reshaped or self.is_behind) and self._can_rebuild(steps):
            self.keeps_old, by, data = True, "model", self._rebuilt(steps, warn)
        elif reshaped:
            raise LeftAloneError(
                "It has paragraphs, comments or numbers of its own, so none can be added, moved "
                "or removed for it. Change it by hand as its source was changed, or move it away."
            )
        else:
            data = self._in_place(steps, warn) if changes else current
            if self.is_behind:
                warn(0, "Numbers or pictures have changed in the source. Change them by hand in this edited file.")
        rest = whole.words if whole.source == digest else source.rest_digest
        self._whole = Record(WHOLE, digest, digest_of(data or b"") * (by == "model"), by, rest)
        return data

    def rearranged(self, steps: Sequence[Step]) -> set[Step]:
        return moved(steps, self._recorded)

    def is_recorded(self, steps: Sequence[Step]) -> bool:
        return self._whole.by == "model"

    def further_records(self) -> list[Record]:
        return [self._whole]

    def _can_rebuild(self, steps: Sequence[Step]) -> bool:
        """Whether the source has a place for all that the target holds."""
        assert self._source
        assert self._target
        if any(step.parts or step.host or (not step.source and step.action is Action.KEEP) for step in steps):
            return False
        return self._target.rest_digest == self._whole.words or Counter(self._target.rest) <= Counter(self._source.rest)

    def _rebuilt(self, steps: Sequence[Step], warn: Warn) -> bytes:
        assert self._source
        by_source = {step.source: step for step in steps}

        def fill(unit: Unit, passage: Passage) -> Passage:
            if (step := by_source[unit]).action is Action.KEEP and step.target and self._target:
                return self._carried(self._target.passages[step.target], passage, unit)
            return self._new(step, unit, passage)

        return self._checked(self._source.filled(fill, warn), [step for step in steps if step.source])

    def _in_place(self, steps: Sequence[Step], warn: Warn) -> bytes:
        source, target = self._source, self._target
        assert source
        assert target
        by_target = {one.target: step for step in steps for one in (step, *step.parts)}

        def fill(unit: Unit, passage: Passage) -> Passage:
            if (step := by_target[unit]).action is Action.KEEP or not step.source:
                return passage
            return self._carried(self._new(step, step.source, source.passages[step.source]), passage, unit)

        return self._checked(target.filled(fill, warn), [by_target[unit] for unit in target.passages])

    def _new(self, step: Step, unit: Unit, passage: Passage) -> Passage:
        if step.action is Action.TRANSLATE:
            return edges.restored(passage, self._translations[unit])
        return _with_text(passage, str(step.text)) if step.action is Action.RESTORE else passage

    def _carried(self, translation: Passage, place: Passage, unit: Unit) -> Passage:
        """A translation from another file, with the links, pictures and notes of the passage whose place it takes."""
        spans, marks = list(place.spans), list(place.marks)

        def counterpart(own: _Inline, others: list[_Inline]) -> _Inline:
            xml = _xml(own)
            alike = [other for other in others if xml and _tags(_xml(other)) == _tags(xml)]
            if chosen := next((other for other in alike if _xml(other) == xml), alike[0] if alike else None):
                others.remove(chosen)
            elif _REFERENCE.search(xml):
                raise self._refusal(unit)
            return chosen or own

        placed = [replace(counterpart(span, spans), at=span.at, shown=span.shown) for span in translation.spans]
        nested = [
            replace(counterpart(mark, marks), start=mark.start, end=mark.end, parent=mark.parent)
            for mark in translation.marks
        ]
        unseen = [replace(mark, start=0, end=0, parent=None) for mark in marks if mark.start == mark.end]
        return Passage(translation.text, tuple(placed), (*nested, *unseen))

    def _checked(self, data: bytes, steps: Sequence[Step]) -> bytes:
        """The new file, once it is seen to hold each person's text. `steps` has the owner of each of its passages."""
        assert self._source
        units = list(_Contents(replace(self._source.document, data=data), self._language).passages)
        expected = [step.target if step.action is Action.KEEP else None for step in steps]
        links = dict(enumerate(range(len(units))))
        if len(units) != len(steps):
            texts = [unit.text if unit else step.text or "" for unit, step in zip(expected, steps, strict=True)]
            wanted = [linking.item(Unit(text, digest_of(text))) for text in texts]
            links = matched(wanted, [*map(linking.item, units)])
        for step in steps:
            step.written = []
        for index, step in enumerate(steps):
            step.written += [units[links[index]]] if index in links else []
            if step.person and (old := expected[index]) and not (index in links and _holds(units[links[index]], old)):
                raise self._refusal(old)
        return data

    def _refusal(self, unit: Unit) -> LeftAloneError:
        return LeftAloneError(
            f"The text of {where(unit.line)} cannot be carried over as it is. "
            "Change the file by hand as its source was changed, or move it away."
        )


def _holds(unit: Unit, old: Unit) -> bool:
    """Whether a passage has an earlier one's words. The numbers of its pages and notes may have changed."""
    return re.sub(r"[\s\d]", "", str(unit.text)) == re.sub(r"[\s\d]", "", str(old.text))


def _xml(inline: Span | Mark) -> str:
    return inline.source if isinstance(inline, Span) else inline.opening


def _tags(xml: str) -> list[str]:
    """The elements that tell what kind of thing a span or a mark is, without those of formatting."""
    return re.findall(r"<([\w:]+)", re.sub(r"(?s)<(\w+:)?rPr[ >].*?</(\w+:)?rPr>", "", xml))[:2] or [xml]


def _with_text(passage: Passage, text: str) -> Passage:
    """A passage with a text that the lock has kept, which has no marks. Each span stands where its label does."""
    offsets = list[int]()
    for span in passage.spans:
        label = next((label for label in (span.label, "\n") if label.strip(" ") and label in text), "")
        at = text.index(label) if label else len(text)
        offsets = [offset - (len(label) - 1) * (offset > at) for offset in offsets] + [at]
        text = text[:at] + span.shown + text[at + len(label) :]
    whole = [not (passage.text[: mark.start] + passage.text[mark.end :]).strip() for mark in passage.marks]
    return passage.moved(text, offsets, [(0, len(text) * covers) for covers in whole])

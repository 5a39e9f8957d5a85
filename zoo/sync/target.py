"""One target on its way through a sync: read, planned, drafted and written."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cached_property, partial
from pathlib import Path

from zoo.corpora.base import Pair
from zoo.documents import Passage
from zoo.errors import ZooError
from zoo.results import Place
from zoo.sync import adoption, planning
from zoo.sync.layouts import Copy, Layout, layout_of
from zoo.sync.layouts.base import WHOLE, Warn
from zoo.sync.lock import Ledger
from zoo.sync.ordering import as_in_target, followers
from zoo.sync.pairs import FilePair
from zoo.sync.report import Finding, Kind
from zoo.sync.units import Action, LeftAloneError, Record, Step, Text, Unit, digest_of, flat

_CONFLICT = re.compile(rb"(?m)^<{7} ")


class Target:
    """A pair's files as they were read, and the steps that bring the target up to date.

    `data` is None for a target that does not exist, and `texts` has every source that the lock knows.
    """

    def __init__(self, pair: FilePair, source: bytes | None, data: bytes | None, texts: dict[str, Text]) -> None:
        self.pair, self.data, self._source, self._texts = pair, data, source, texts
        self.layout = self._read(data)
        self.steps: list[Step] = []
        self._records: list[Record] = []
        self._adopts = False

    def plan(self, records: Sequence[Record], drafts: adoption.Drafts | None) -> None:
        """Decide what is to be done, from the lock's records of this target. With no `drafts`, no model helps."""
        self._records, texts = list(records), self._texts
        live = [record for record in records if not record.gone and not self._is_excluded(record.key)]
        if not live and self.pair.source != self.pair.target:
            live = adoption.as_untranslated(self.layout.sources, self.layout.targets)
            if self.layout.targets and any(unit.worded for unit in self.layout.sources) and self.data == self._source:
                self.layout, live = self._read(None), []
        layout = self.layout
        texts |= {unit.digest: unit.text for unit in layout.sources if unit.digest not in texts}
        texts |= {digest_of(unit.source): unit.source for unit in layout.targets if unit.source}
        if layout.ordered and not live and layout.sources and layout.targets:
            live, self._adopts = self._adopted(drafts), True
        self.steps = [step for step in layout.link(live, texts) if not self._is_excluded(_key(step))]
        if layout.ordered and not self._adopts:
            adoption.pair_additions(self.steps, layout.targets, drafts or list)
        planning.decide(self.steps, texts, has_file=self.data is not None)
        for step in self.steps:
            if self.pair.is_orphan or (not step.source and step.target and step.target.source is not None):
                step.action = Action.REMOVE
            if step.action is Action.KEEP:
                step.written = [one.target for one in (step, *step.parts) if one.target]

    def accept(self, pattern: str) -> bool:
        """Accept the stale texts that a pattern names, by file, key or line. Returns whether there were any."""
        files = dict.fromkeys([self.pair.shown, self.pair.name.file])
        accepted = False
        for step in (step for step in self.steps if step.stale):
            place = _place(step.shown or step.source)
            names = ["all", place, *files, *(f"{file}:{place}" for file in files)]
            names += [str(folder) for file in files for folder in Path(file).parents[:-1]]
            if step.source and any(name == pattern.rstrip("/") or fnmatchcase(name, pattern) for name in names):
                step.basis, accepted = step.source.digest, True
        return accepted

    @cached_property
    def passages(self) -> list[tuple[int, Passage]]:
        """What a model must translate: what is new or changed, and a suggestion for what has become stale."""
        return self.layout.passages(self._wanted)

    def carry_out(self, translations: Iterator[Passage], current: bytes | None, warn: Warn) -> bytes | None:
        """The new target, from the translations of `passages`. None if there is to be none."""
        drafts = self.layout.drafts(self._wanted, translations, warn) if self._wanted else {}
        for step in (step for step in self.steps if step.source in drafts):
            assert step.source
            if step.action is Action.TRANSLATE:
                step.text = drafts[step.source]
            else:
                step.suggestion = drafts[step.source]
        return None if self.pair.is_orphan else self.layout.written(self.steps, current, warn)

    def ledger(self) -> Ledger:
        """The lock's lines about the target, as the steps stand."""
        records, texts = list[Record](), self._texts
        added = followers((self.layout.order or as_in_target(self.steps, self.layout.targets)) * self.layout.ordered)
        sourced = (one for step in self.steps if step.source for one in (step, *added.get(step, ())))
        for step in (*added[None], *sourced):
            records += planning.records_of(step, texts) if step.action is not Action.REMOVE else ()
        records += [record for record in self._records if not record.gone and self._is_excluded(record.key)]
        records += [] if self.pair.is_orphan else self.layout.further_records()
        gone = {(record.source, repr(record.text)): record for record in self._gone() if record.text}
        for record in records:
            gone.pop((record.source, repr(record.text)), None)
        return Ledger.of(self.pair.input, [*records, *gone.values()])

    def findings(self) -> Iterator[Finding]:
        """What is done with each unit that is not in order, and what is left for people."""
        if self.layout.is_behind and not self._has_prose_to_do:
            yield Finding("translate", self.pair.shown, self.pair.name.language)
        rearranged = self.layout.rearranged(self.steps)
        for step in self.steps:
            source, shown = step.source, step.shown
            if source and step.action is not Action.KEEP:
                kind: Kind = "translate" if step.action is Action.TRANSLATE else "restore"
                if source.worded or source.key or not self._has_prose_to_do:
                    yield self._finding(kind, step)
            elif step.action is Action.REMOVE and shown and (shown.worded or step.person or not self._has_prose_to_do):
                yield self._finding("remove", step)
            elif source and shown and (shown.key != source.key or step in rearranged):
                yield self._finding("move", step)
            elif source and shown and source.worded and (self._adopts or not step.record):
                yield self._finding("adopt", step)
            if source and step.person and (detail := self.layout.misfit(step)):
                yield replace(self._finding("misfit", step), detail=detail)
            elif step.stale:
                yield self._finding("stale", step)

    @property
    def is_complete(self) -> bool:
        """Whether every message has a text. A format may leave one empty that the model has spoilt."""
        return all(step.written for step in self.steps if step.source and step.source.key)

    @cached_property
    def _has_prose_to_do(self) -> bool:
        """Whether anything but markup and code changes, beside which those are not worth a mention."""
        units = (step.source or step.target for step in self.steps if step.action is not Action.KEEP)
        return any(unit and unit.worded for unit in units)

    @cached_property
    def _wanted(self) -> list[Unit]:
        steps = (step for step in self.steps if step.action is Action.TRANSLATE or step.suggestion is None)
        return [step.source for step in steps if step.source and (step.action is Action.TRANSLATE or step.stale)]

    def _finding(self, kind: Kind, step: Step) -> Finding:
        source, shown = step.source, next(iter((step.host or step).written), step.shown)
        return Finding(
            kind,
            self.pair.shown,
            self.pair.name.language,
            _place(source if source and source.key else shown or source),
            source=flat(source.text) if source else "",
            text=flat(shown.text) if shown else "",
            old_source=flat(self._texts.get(step.basis)) * step.stale,
            suggestion=flat(step.suggestion) * step.stale,
            by_person=step.person,
        )

    def _gone(self) -> Iterator[Record]:
        """People's texts that the target no longer has: from earlier runs, from before this one, and from this one."""
        steps = (one for step in self.steps for one in (step, *step.parts))
        found = {(step.record.source, step.record.target) for step in steps if step.record and step.target}
        for record in self._records:
            if record.gone:
                yield record
            elif (record.source, record.target) not in found and not self._is_excluded(record.key):
                kept = Record(record.key, record.source, record.target, "person", text=record.text, pair=record.pair)
                yield replace(kept, gone="removed" if self.data is None else "deleted")
        for step in self.steps:
            yield from planning.displaced(step, self._texts)

    def _read(self, data: bytes | None) -> Layout:
        pair = self.pair
        if not pair.format:
            return Copy(self._source, data)
        if _CONFLICT.search(data or b"") and not _CONFLICT.search(self._source or b""):
            raise ZooError(f"{pair.shown} has the markers of a merge conflict. Resolve that first.")
        source = None if self._source is None else pair.document(self._source, is_source=True)
        is_blank = not (data and data.strip(b" \t\r\n\0\xef\xbb\xbf\xff\xfe"))
        if is_blank and not source:
            return Copy(None, None)
        return layout_of(source, None if is_blank else pair.document(data or b"", False), pair.name.language)

    def _adopted(self, drafts: adoption.Drafts | None) -> list[Record]:
        """With poor drafts, the source's own words may pair more: its names, numbers and cognates."""
        pair = Pair(self.pair.rule.options(self.pair.name.language).from_ or "en", self.pair.name.language)
        adopted = partial(adoption.adopted, self.layout.sources, self.layout.targets, pair)
        try:
            return adopted(drafts or list)
        except LeftAloneError as error:
            if not drafts:
                raise LeftAloneError(
                    "It is not in zoo.lock, and cannot be paired with no model. Run a sync."
                ) from error
            if not isinstance(error, adoption.ReorderedError):
                with suppress(LeftAloneError):
                    return adopted(list)
            raise

    def _is_excluded(self, key: str) -> bool:
        """Whether `exclude_keys` matches a key, or a mapping or a list that it is in."""
        patterns = self.pair.rule.files.exclude_keys if key not in ("", WHOLE) else ()
        return any(key == one or key.startswith((f"{one}.", f"{one}[")) or fnmatchcase(key, one) for one in patterns)


def _key(step: Step) -> str:
    holder = step.source or step.target or step.record
    return holder.key if holder else ""


def _place(unit: Unit | None) -> str:
    if not unit or unit.key:
        return unit.key if unit and unit.key != WHOLE else ""
    return unit.line.name if isinstance(unit.line, Place) else str(unit.line)

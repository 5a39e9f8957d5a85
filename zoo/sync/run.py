"""One run over a project. Every target is planned before any is written, so a text can follow its source anywhere."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path

from zoo.documents import Passage
from zoo.documents.folders import listed
from zoo.errors import ZooError, named
from zoo.files import remove_partials, tidy_exit
from zoo.progress import Progress, show_progress
from zoo.results import Notice, Translation
from zoo.sync import disk, journal, lock, planning, translating
from zoo.sync.config import Project, Rule
from zoo.sync.lock import Ledger, TargetName
from zoo.sync.orphans import Orphans
from zoo.sync.pairs import FilePair, pairs_of
from zoo.sync.report import Finding, Report
from zoo.sync.settled import Settled
from zoo.sync.target import Target
from zoo.sync.units import LeftAloneError, Record, Text, Unit, digest_of, is_copy


class Run:
    """A sync of a project. `plan` comes first, and then `planned` or `carry_out` gives the report."""

    def __init__(self, project: Project, models: translating.Models, dry_run: bool) -> None:
        self.root, self.models, self.dry_run = project.root, models, dry_run
        self.lock = lock.Lock(self.root / lock.NAME)
        self.journal = journal.Journal(self.lock)
        self.pairs, self.reviews = pairs_of(project, self.lock.ledgers), translating.Reviews(project)
        used = {path for pair in self.pairs for path in (pair.source, pair.target)}
        used |= {path.resolve() for rule in project.rules for tag in rule.files.to for path in rule.options(tag).paths}
        for path in used.intersection(self.reviews.paths):
            raise ZooError(f"The table {path} would overwrite a file that this run uses. Name another.")
        self.report = Report(strict=any(rule.files.strict for rule in project.rules))
        self.settled = Settled(self.root)
        self.targets: list[Target] = []
        self._sources = dict[Path, bytes]()
        self._current = dict[Path, bytes | None]()
        """What each target held when it was planned, or when this run last wrote it."""
        self._heirs = dict[TargetName, Target]()
        """For a target whose source was renamed, the new one that takes over its texts."""
        self._former = dict[TargetName, TargetName]()
        """For a target that a person has moved, its name in the lock."""

    def plan(self, accept: Sequence[str]) -> None:
        orphans = Orphans(self.pairs, self.lock)
        for pair in self.pairs:
            with self._failing(pair):
                source, data = None if pair.is_orphan else disk.read(pair.source), disk.read(pair.target)
                if not self.settled.has(pair, source, data, self.lock.ledgers[pair.name]):
                    self._current[pair.target] = data
                    self._plan(pair, self._sources.setdefault(pair.source, source) if source else source, orphans)
        new = {
            (_kind(one.pair.name), step.source.digest)
            for one in self.targets
            for step in one.steps
            if step.source and step.is_new
        }
        for target in (target for target in self.targets if target.layout.ordered):
            gone = [step for step in target.steps if step.stale and (_kind(target.pair.name), step.basis) in new]
            planning.release(target.steps, gone, self.lock.texts)
        for pattern in accept:
            if not [target for target in self.targets if target.accept(pattern)] and pattern != "all":
                raise ZooError(f"{named('accept', pattern)} names nothing that is stale.")
        planned = {target.pair.name: target.ledger() for target in self.targets}
        self._ledgers = self.lock.ledgers | planned
        saved = dict[tuple[str, str, str], dict[str, Text]]()
        for name, ledger in self._ledgers.items() if planned else ():
            for row in (row for row in ledger.rows if row.get("gone") == "removed"):
                place = *_kind(name), row.get("source", "")
                saved.setdefault(place, {})[f"{name.file}:{row.get('key', '')}"] = row["text"]
        for target in self.targets:
            planning.restore(target.steps, target.layout.shelved)
            planning.restore(target.steps, partial(_saved, saved, target.pair.name))

    def planned(self) -> Report:
        for target in self.targets:
            self.report.findings += self._findings(target)
        return self.report

    def carry_out(self) -> Report:
        for path in (self.lock.path, *(pair.target for pair in self.pairs if pair.name in self.journal.targets)):
            remove_partials(path)
        groups = defaultdict[tuple[Rule, str, bool], list[Target]](list)
        for target in self.targets:
            with self._failing(target.pair):
                target.passages  # noqa: B018 - A damaged source shows here.
                groups[target.pair.rule, target.pair.name.language, target.pair.is_orphan].append(target)
        total = sum(len(target.passages) for group in groups.values() for target in group)
        try:
            with tidy_exit(), show_progress(total) as progress:
                for (rule, language, _), group in groups.items():
                    self._carry_out(rule, language, group, progress)
        finally:
            self.lock.save()
        self.journal.remove()
        self.settled.save()
        self.report.warnings += self.reviews.summaries()
        try:
            self.reviews.write_tables()
        except ZooError as error:
            self._fail(error.text)
        return self.report

    def _plan(self, pair: FilePair, source: bytes | None, orphans: Orphans) -> None:
        target = Target(pair, source, data := self._current[pair.target], self.lock.texts)
        records = self.lock.ledgers[pair.name].records
        is_new = all(record.gone for record in records)
        if is_new and (old := orphans.take(pair, target.layout.sources, was_moved=data is not None)):
            records += self.lock.ledgers[old].records
            if data is None:
                target = self._heirs[old] = Target(pair, source, disk.read(self.root / old.file), self.lock.texts)
            else:
                self._former[pair.name] = old
        target.plan(records, None if self.dry_run else partial(self.models.drafts, pair))
        self.targets.append(target)

    def _carry_out(self, rule: Rule, language: str, group: Sequence[Target], progress: Progress) -> None:
        """Translate and write the targets of one rule in one language. Their passages share batches."""
        passages = [
            (str(target.pair.source.relative_to(self.root)), *one) for target in group for one in target.passages
        ]
        review, translations = self.reviews.of(rule), iter(list[Passage]())
        try:
            if passages:
                pairs = translating.remembered(self._records_in(language), self.lock.texts)
                route = self.models.route(rule, language, [passage.text for *_, passage in passages], pairs)
                stamp = digest_of(repr((rule.loading, rule.translating, language, sorted(pairs))))
                translations = translating.translations(passages, route, stamp, self.journal, review, progress)
            for target in group:
                done = list(islice(translations, len(target.passages)))
                pair = target.pair
                current = self._current[pair.target] if pair.source == pair.target else target.data
                with self._failing(pair):
                    self._write(target, target.carry_out(iter(done), current, partial(self._warn, pair)))
        except ZooError as error:
            self._fail(f"Into {language}: {error.text}")

    def _write(self, target: Target, data: bytes | None) -> None:
        pair, ledger, before = target.pair, target.ledger(), self._current[target.pair.target]
        heir = self._heirs.get(pair.name)
        if heir and not heir.pair.target.exists():
            return
        if data != before:
            keeps_old = target.layout.keeps_old or (data is None and not target.layout.is_recorded(target.steps))
            digests = (row.get(name, "") for row in ledger.rows for name in ("source", "stale"))
            texts = {digest: self.lock.texts[digest] for digest in digests if digest in self.lock.texts}
            self.journal.note_target(pair.name, ledger, texts, (before, data))
            if keeps_old and before is not None and not heir:
                disk.keep(self.root, pair, before)
            disk.replace(pair, before, data)
            self._current[pair.target] = data
            self.report.written.append(pair.shown)
        self.lock.set(pair.name, ledger)
        if pair.name in self._former:
            self.lock.set(self._former[pair.name], Ledger())
        self.report.findings += (findings := self._findings(target))
        if copies := [one.name for one in findings if one.kind == "adopt" and is_copy(one.source, one.text)]:
            self.report.warnings.append(
                f"Adopted, but not translated: {listed(copies)}. Delete a text to have it done."
            )
        if data is not None and target.is_complete and not any(one.kind in ("stale", "misfit") for one in findings):
            source = data if pair.source == pair.target else self._sources.get(pair.source, b"")
            self.settled.add(pair, source, data, ledger)

    def _findings(self, target: Target) -> list[Finding]:
        if heir := self._heirs.get(target.pair.name):
            return [Finding("move", heir.pair.shown, heir.pair.name.language, text=f"from {target.pair.shown}")]
        return list(target.findings())

    def _records_in(self, language: str) -> Iterator[Record]:
        for name, ledger in sorted(self._ledgers.items()):
            if name.language == language:
                yield from Ledger(rows=[row for row in ledger.rows if "text" in row]).records

    def _warn(self, pair: FilePair, line: int, message: str) -> None:
        review = self.reviews.of(pair.rule)
        review.file = pair.input
        review.add(Translation(line, "", "", [], [Notice("document", message)]))

    def _fail(self, message: str) -> None:
        if message not in self.report.failures:
            self.report.failures.append(message)

    @contextmanager
    def _failing(self, pair: FilePair) -> Iterator[None]:
        """One target's trouble is reported, and stops no other."""
        try:
            yield
        except LeftAloneError as error:
            self.report.findings.append(Finding("unpaired", pair.shown, pair.name.language, detail=str(error)))
        except ZooError as error:
            self._fail(error.text)


def _kind(name: TargetName) -> tuple[str, str]:
    """What the targets share between which a text can move."""
    return name.language, Path(name.file).suffix


def _saved(saved: dict[tuple[str, str, str], dict[str, Text]], name: TargetName, unit: Unit) -> Text | None:
    """A person's removed text for a source: from the same place if there is one, or else from any file of its kind."""
    texts = saved.get((*_kind(name), unit.digest), {})
    return texts.get(f"{name.file}:{unit.key}") or next(reversed(texts.values()), None)

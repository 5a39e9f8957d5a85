"""The models of a sync, loaded only when there is work, with people's texts as their memory."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from zoo.corpora.base import Pair
from zoo.corpora.writing import PairTable, writer_of
from zoo.documents import Passage
from zoo.engine.options import LoadOptions
from zoo.errors import ZooError, named
from zoo.files import making
from zoo.memory.index import Memory, sentences
from zoo.outputs import Destination
from zoo.progress import Progress
from zoo.results import Notice, Translation
from zoo.sync.config import Project, Rule
from zoo.sync.journal import Journal
from zoo.sync.pairs import FilePair, confined
from zoo.sync.units import Record, Text, digest_of, flat
from zoo.translation.review import Review

if TYPE_CHECKING:  # The pipeline is imported late, so that a sync with nothing to do answers at once.
    from zoo.translation.router import Route, Router

_UNREAD = re.compile(r"<[^<>]*>|\]\([^()]*\)|\{[^{}]*\}")  # Tags, links' targets and placeholders.
_ENDS = re.compile(r"(?<=[.!?])\s|(?<=[。！？])")
_FIRST_BATCH, _LARGEST_BATCH = 32, 512  # Passages between two notes in the journal.


def remembered(records: Iterable[Record], texts: Mapping[str, Text]) -> list[tuple[str, str]]:
    """The pairs that people wrote, those that are gone first, since a later entry of a memory wins."""
    pairs = list[tuple[str, str]]()
    for record in sorted(records, key=lambda record: not record.gone):
        sides = [texts.get(record.source, ""), record.text or ""] if record.pair is None else record.pair
        if sides and record.gone != "deleted":
            sources, targets = (side if isinstance(side, dict) else {"": side} for side in sides)
            own = [(sources[form], targets[form]) for form in sources if form in targets]
            pairs += _still_true(own, flat(texts.get(record.stale))) if record.stale else own
    return pairs


def _still_true(pairs: Sequence[tuple[str, str]], source: str) -> list[tuple[str, str]]:
    """Those of a stale text's sentences whose words its new source has. A model would copy the others as they are."""

    def letters(text: str) -> str:
        return "".join(filter(str.isalpha, _UNREAD.sub("", text)))

    parts = (part for pair in pairs for part in sentences(*pair, (None, None)) or [pair])
    now = {letters(line) for form in source.split(" | ") for line in (form, *_ENDS.split(form))}
    return [part for part in parts if letters(part[0]) in now]


class Models:
    """Gives routes. With a `router`, that serves every rule in place of the models that they name."""

    def __init__(self, router: "Router | None") -> None:
        self._router = cache(_load) if router is None else lambda _: router

    def route(self, rule: Rule, language: str, sample: Sequence[str], pairs: Sequence[tuple[str, str]] = ()) -> "Route":
        """The route into a language, with `pairs` as the last of its memories."""
        from zoo.translation import streaming

        options = rule.options(language)
        if pairs:
            options = replace(options, memory=(*options.memory, Memory(pairs, (options.from_, language))))
        return self._router(rule.loading).route(options, sample=streaming.spread(sample, options.patterns))

    def drafts(self, pair: FilePair, texts: list[str]) -> list[str]:
        """Quick translations, for pairing a person's paragraphs with their sources."""
        from zoo.aligning.documents import drafts

        source = self.route(pair.rule, pair.name.language, texts).direction.source
        return drafts(self._router(pair.rule.loading), Pair(source or "en", pair.name.language), texts)


def _load(options: LoadOptions) -> "Router":
    from zoo.loading import load_translator

    return load_translator(options).router


class Reviews:
    """The reviews of a run: one for the rules that share their tables, which are checked now."""

    def __init__(self, project: Project) -> None:
        self._reviews = dict[tuple[str | None, str | None], Review]()
        self._tables = defaultdict[Path, list[Callable[[], None]]](list)
        for files in (rule.files for rule in project.rules):
            if (files.review, files.save_pairs) in self._reviews:
                continue
            pairs = PairTable(distinct=True) if files.save_pairs else None
            review = self._reviews[files.review, files.save_pairs] = Review(bool(files.review), pairs)
            if files.review and not files.review.lower().endswith(".csv"):
                raise ZooError(f"{named('review')} writes CSV, which spreadsheets open. End its name with .csv.")
            for name, table in ((files.review, None), (files.save_pairs, pairs)):
                if name:
                    destination = Destination(path := confined(Path(name), project.root), files.overwrite)
                    self._tables[path].append(_writer(destination, review, table))
        if any(len(writers) > 1 for writers in self._tables.values()):
            raise ZooError(f"Give [[files]] that share a table the same {named('review')} and {named('save_pairs')}.")

    @property
    def paths(self) -> list[Path]:
        return list(self._tables)

    def of(self, rule: Rule) -> Review:
        return self._reviews[rule.files.review, rule.files.save_pairs]

    def summaries(self) -> list[str]:
        """Those of the warnings."""
        return [summary for review in self._reviews.values() if (summary := review.summary())]

    def write_tables(self) -> None:
        for path, (write,) in self._tables.items():
            with making(path.parent):
                write()


def _writer(destination: Destination, review: Review, pairs: PairTable | None) -> Callable[[], None]:
    if pairs and destination.path:
        writer_of(destination.path)

    def write() -> None:
        if review.file:  # Something was translated.
            pairs.write(destination) if pairs else destination.write([review.table()])

    return write


def translations(
    passages: Iterable[tuple[str, int, Passage]],
    route: "Route",
    stamp: str,
    journal: Journal,
    review: Review,
    progress: Progress,
) -> Iterator[Passage]:
    """The translation of each passage, which comes with its file and line, from the journal or else from the model.

    `stamp` tells the journal's translations apart from those with other options or another memory.
    """
    from zoo.translation import pipeline, streaming

    rest, size = iter(passages), _FIRST_BATCH
    while batch := list(islice(rest, size)):
        keys = [digest_of(repr((stamp, file, passage.key, passage))) for file, _, passage in batch]
        new = {key: pipeline.Line(line, passage, route) for key, (_, line, passage) in zip(keys, batch, strict=True)}
        new = {key: line for key, line in new.items() if key not in journal.translations}
        progress(len(batch) - len(new))
        outcomes = dict(zip(new, streaming.outcomes(new.values(), progress, review), strict=True))
        noted = {key: _noted(outcome.passage, outcome.result) for key, outcome in outcomes.items()}
        if noted:
            journal.note_translations(noted)
        for key, (review.file, line, passage) in zip(keys, batch, strict=True):
            if key in outcomes:
                review.add(outcomes[key].result, outcomes[key].confidence)
            text, spans, marks, notices = noted.get(key) or journal.translations[key]
            if notices and key not in outcomes:
                review.add(Translation(line, passage.text, text, [], [Notice(*notice) for notice in notices]))
            yield passage.moved(text, spans, marks)
        size = min(2 * size, _LARGEST_BATCH)


def _noted(passage: Passage, result: Translation) -> list[Any]:
    spans, marks = [span.at for span in passage.spans], [(mark.start, mark.end) for mark in passage.marks]
    return [passage.text, spans, marks, [(notice.kind, notice.message) for notice in result.warnings]]

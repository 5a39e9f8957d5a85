"""Messages with keys, as in JSON or Android's resources, and the bilingual files that have states of their own."""

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import replace

from zoo import documents
from zoo.documents import Changes, Passage
from zoo.documents.document import Document
from zoo.sync import linking
from zoo.sync.layouts.base import Layout, Warn
from zoo.sync.units import Action, Record, Step, Text, Unit, digest_of


class Keyed(Layout):
    def __init__(
        self, source: Document | None, target: Document | None, language: str, messages: Sequence[documents.Unit]
    ) -> None:
        self._source, self._target, self._language = source, target, language
        self._messages = {message.key: message for message in messages if message.use != "omit"}
        self.sources = [_unit(message, is_source=True) for message in self._messages.values()]
        self._present, self._shelved = dict[str, documents.Unit](), dict[str, documents.Unit]()
        for message in (target and target.units(language)) or ():
            model = self._messages.get(message.key)
            if message.use == "omit" and message.source is not None:
                self._shelved[message.key] = message
            elif model and model.source not in (None, model.texts):  # What it calls its source is only a name.
                self._present[message.key] = replace(message, source=None)
            else:
                self._present[message.key] = message
        self.targets = [_unit(message) for message in self._present.values() if self._is_filled(message)]

    def link(self, records: Sequence[Record], texts: Mapping[str, Text]) -> list[Step]:
        rewords = bool(self._source and self._source.format.keys_are_texts)
        return linking.by_key(self.sources, records, self.targets, rewords)

    def passages(self, units: Sequence[Unit]) -> list[tuple[int, Passage]]:
        part = self._part(units)
        return part.passages(self._language) if part else []

    def drafts(self, units: Sequence[Unit], translations: Iterator[Passage], warn: Warn) -> dict[Unit, Text]:
        fresh = {}
        if part := self._part(units):
            translated = replace(part, data=part.written(translations, self._language, warn), encoding="utf-8")
            fresh = {message.key: message for message in _readable(translated, part).units(self._language) or ()}
        texts = {unit: _text(fresh[unit.key].texts) for unit in units if unit.key in fresh}
        return {unit: texts.get(unit, "") if unit.worded else unit.text for unit in units}

    def written(self, steps: Sequence[Step], current: bytes | None, warn: Warn) -> bytes | None:
        assert self._source
        target = self._target and replace(self._target, data=current or b"")
        source = (
            replace(self._source, data=target.data) if target and self._source.format.multilingual else self._source
        )
        changes = self._changes(steps)
        if target and not (changes.write or changes.remove or changes.rename):
            return current
        data = source.updated(target, changes, self._language)
        written = _readable(replace(source, data=data, encoding="utf-8"), target or source).units(self._language) or ()
        units = {message.key: _unit(message) for message in written if self._is_filled(message)}
        for step in steps:
            step.written = [units[step.source.key]] if step.source and step.source.key in units else []
        return data

    def is_recorded(self, steps: Sequence[Step]) -> bool:
        return bool(self._target and self._target.data.lstrip(b"\xef\xbb\xbf \r\n").startswith(b"{"))  # No comments.

    def shelved(self, unit: Unit) -> Text | None:
        message = self._shelved.get(unit.key)
        return _text(message.texts) if message and self._is_filled(message) else None

    def placeholders(self, step: Step) -> tuple[Set[str], Set[str]]:
        if not (self._source and step.source and step.source.worded):
            return set(), set()
        message, placeholders = self._messages[step.source.key], self._source.format.placeholders
        text = step.text if step.action is Action.RESTORE else step.target and step.target.text
        return placeholders(message), placeholders(replace(message, texts=_forms(text or "")))

    def _changes(self, steps: Sequence[Step]) -> Changes:
        assert self._source
        write, approved, remove, rename = {}, set(), set(), {}
        for step in steps:
            source, target, record = step.source, step.target, step.record
            if not source:
                remove |= {target.key} if target and step.action is Action.REMOVE else set()
                continue
            if target and target.key != source.key:
                rename[target.key] = source.key
            if step.action is not Action.KEEP and (step.text or not source.worded):
                write[source.key] = _forms(step.text or "")
            elif target and step.person and self._source.format.has_states:
                reported = record.stale if record else ""
                settled = reported and not step.stale and record and record.target == target.digest
                behind = target.source is not None and target.source != source.text and not target.draft
                if settled or behind or (step.stale and reported != source.digest):
                    write[source.key] = _forms(target.text)
            if step.person and not step.stale:
                approved.add(source.key)
        # An empty entry goes with its source too, and makes way for a text that follows its key.
        for key, message in self._present.items():
            if not self._is_filled(message) and (key in rename.values() or key not in self._messages):
                remove |= {key} if key in self._messages or message.source is not None else set()
        return Changes(write, remove, rename, approved & write.keys())

    def _part(self, units: Sequence[Unit]) -> Document | None:
        keys = [unit.key for unit in units if unit.worded]
        return self._source.only(keys) if self._source and keys else None

    def _is_filled(self, message: documents.Unit) -> bool:
        source = self._messages.get(message.key)
        return any(message.texts.values()) or bool(source and not any(source.texts.values()))


def _readable(written: Document, original: Document) -> Document:
    """A file that was written from another: it is in UTF-8, unless nothing has changed."""
    return original if written.data == original.data else written


def _unit(message: documents.Unit, is_source: bool = False) -> Unit:
    text, draft = _text(message.texts), message.needs_review and not is_source
    source = None if message.source is None else _text(message.source)
    digest = digest_of([text, "draft"] if draft else text)
    worded = message.use == "translate" or not is_source
    return Unit(text, digest, message.line, message.key, worded, text if worded else "", draft=draft, source=source)


def _text(forms: Mapping[str, str]) -> Text:
    return forms[""] if forms.keys() == {""} else dict(forms)


def _forms(text: Text) -> dict[str, str]:
    return text if isinstance(text, dict) else {"": text}

"""The one algorithm: what is to be done with each unit, and what the lock then records.

    the source is    a model's text     a person's text                              no text
    unchanged        stays              stays                                        is translated
    changed          is translated      stays, stale until it is edited or accepted  is translated
    removed          goes               goes, and the lock keeps it

A text is a person's unless the lock has its hash as a model's. So whatever is unknown is safe.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import groupby, pairwise

from rapidfuzz.distance import Indel

from zoo.sync.linking import is_edited, is_persons
from zoo.sync.units import Action, Record, Step, Text, Unit, digest_of, flat, is_copy, sketch

Saved = Callable[[Unit], Text | None]
"""Gives the text that a person once wrote for a source, if it was removed with that source."""

_REWRITTEN = 0.4  # A source that has less than this share of its old words is another.
_FEWEST_WORDS = 4  # A shorter source, such as a heading, is in a second file by chance.
_MOST_MERGED = 1000  # Lines.


def decide(steps: Sequence[Step], texts: Mapping[str, Text], has_file: bool) -> None:
    """Set each step's action, from its source, its record and its target. `texts` has the earlier sources."""
    for step in steps:
        if step.host and not step.host.source:
            step.host = None
        elif step.host:
            step.host.hosts = True
        step.person = bool(step.shown) and is_persons(step)
        if not step.source:
            was_sourced = step.record and (step.record.source or step.record.by == "model")
            step.action = Action.REMOVE if was_sourced or not step.target else Action.KEEP
        elif step.shown:
            _decide_present(step, step.source, step.shown, texts)
        else:
            _decide_absent(step, step.source, has_file)
    # Markup and code that a person deleted stay out, unless they went with prose, which comes back.
    for lost, group in groupby(steps, lambda step: bool(step.source and step.record and not step.shown)):
        run = list(group)
        if lost and has_file and not any(step.source and (step.source.worded or step.source.key) for step in run):
            for step in run:
                step.action, step.person = Action.KEEP, True


def _decide_present(step: Step, source: Unit, target: Unit, texts: Mapping[str, Text]) -> None:
    record, step.basis = step.record, source.digest
    if not record:
        step.person = source.worded or source.digest != target.digest
    elif not step.person:
        if (record.source, record.anchors) != (source.digest, source.anchors):
            step.action = Action.TRANSLATE
    elif not (is_edited(step) and not target.draft and target.source and digest_of(target.source) == source.digest):
        basis = record.stale if record.stale and is_edited(step) else record.source
        step.basis = source.digest if source.digest in (basis, record.source * (not is_edited(step))) else basis
        step.suggestion = record.suggestion if step.stale and record.stale == source.digest else None
        if step.stale and not (source.worded or source.key):
            step.suggestion = source.text
            if merged := _merged(flat(texts.get(basis)), flat(target.text), flat(source.text)):
                step.action, step.text, step.basis = Action.RESTORE, merged, source.digest


def _decide_absent(step: Step, source: Unit, has_file: bool) -> None:
    record, step.action, step.basis = step.record, Action.TRANSLATE, source.digest
    if record and has_file and not record.target and record.by == "model" and record.source == source.digest:
        step.action = Action.KEEP  # The model's words all went into another line of a subtitle.
    elif record and not has_file and record.text is not None:
        step.action, step.text, step.person, step.basis = Action.RESTORE, record.text, True, record.source


def release(steps: list[Step], stale: Sequence[Step], texts: Mapping[str, Text]) -> None:
    """Let `stale` texts go whose old sources are in other files now, if unlike ones have taken their places."""
    heirs = {}
    for step in stale:
        source, old = step.source, sketch(texts.get(step.basis))
        if not source or len(old) < _FEWEST_WORDS or step.host or step.hosts or (step.record and step.record.stale):
            continue
        if Indel.normalized_similarity(old, sketch(source.text)) < _REWRITTEN:
            heirs[step] = Step(source, action=Action.TRANSLATE, basis=source.digest)
            step.source, step.action = None, Action.REMOVE
    steps[:] = [*(heirs.get(step, step) for step in steps), *heirs]


def restore(steps: Sequence[Step], saved: Saved) -> None:
    """Give each new source the text that a person wrote for it before it was removed, here or in another file."""
    for step in steps:
        if step.source and step.is_new and (text := saved(step.source)) is not None:
            step.action, step.text, step.person = Action.RESTORE, text, True


def _merged(base: str, ours: str, theirs: str) -> str | None:
    """Some lines of code or markup with the changes of both sides, or None if they touch the same line."""
    lines, *sides = (text.split("\n") for text in (base, ours, theirs))
    if ours == theirs or not base or len(lines) > _MOST_MERGED:
        return ours if ours == theirs else None
    changes = sorted(
        {
            (start, end, tuple(side[low:high]))
            for side in sides
            for kind, start, end, low, high in SequenceMatcher(None, lines, side, autojunk=False).get_opcodes()
            if kind != "equal"
        }
    )
    if any(second[0] < first[1] or second[:2] == first[:2] for first, second in pairwise(changes)):
        return None
    for start, end, new in reversed(changes):
        lines[start:end] = new
    return "\n".join(lines)


def records_of(step: Step, texts: Mapping[str, Text]) -> Iterator[Record]:
    """What the lock is to say of a step that has been carried out."""
    source, units = step.source, step.host.written[:1] if step.host else step.written
    record = Record(by="person" if step.person else "model")
    if source:
        record = replace(record, key=source.key, source=step.basis, frame=source.frame, tight=source.tight)
        record = replace(record, stale=source.digest, suggestion=step.suggestion) if step.stale else record
    if step.host and units:
        yield replace(record, target=units[0].digest, host=step.host.basis)
        return
    if source and not units and not source.key:
        yield record
    for index, unit in enumerate(units):
        own = Record(by=record.by, part=True, frame=unit.frame) if index else record
        own = replace(own, target=unit.digest, frame=own.frame if source else unit.frame)
        if not step.person:
            yield replace(own, words="" if unit.key else sketch(unit.text), anchors=source.anchors if source else "")
        else:
            yield replace(own, text=unit.text, pair=None if index else _pair(step, units, texts))


def displaced(step: Step, texts: Mapping[str, Text]) -> Iterator[Record]:
    """The record that keeps a person's text which leaves the target in this step."""
    record, units = step.record or Record(), [one.target for one in (step, *step.parts) if one.target]
    if step.action is Action.REMOVE and step.person and units:
        text = units[0].text if len(units) == 1 else "\n\n".join(flat(unit.text) for unit in units)
        source = record.stale if record.stale and is_edited(step) else record.source
        pair = _pair(step, units, texts) if is_edited(step) else record.pair
        yield Record(units[0].key, source, units[0].digest, "person", text=text, pair=pair, gone="removed")


def _pair(step: Step, units: Sequence[Unit], texts: Mapping[str, Text]) -> list[Text] | None:
    """`Record.pair`."""
    current = step.source if step.source and not step.stale else None
    basis = step.basis or (step.record.source if step.record else "")
    known = step.record.pair[0] if step.record and step.record.pair and step.record.source == basis else None
    source = current.plain if current else known or texts.get(basis, "")
    target = units[0].plain if len(units) == 1 else " ".join(flat(unit.plain) for unit in units)
    if is_copy(source, target) or step.hosts or units[0].draft or not (source and target):
        return []
    return None if [source, target] == [texts.get(basis), units[0].text] else [source, target]

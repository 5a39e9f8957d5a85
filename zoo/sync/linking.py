"""Which record belongs to which unit of a target, and then to which unit of the source: by keys, or by order.

Both ways give a `Step` for every unit of the source, in its order, and then one for whatever else there is.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

from rapidfuzz import process
from rapidfuzz.distance import Indel

from zoo.sync.matching import Item, closeness, matched
from zoo.sync.units import Record, Step, Text, Unit, digest_of, flat, sketch

_INDEXED = re.compile(r"\[\d+\]")
_STAND_IN = re.compile(
    r"(?s:\s*(?:<!--.*-->|\{/\*.*\*/\})\s*)|(?:[^\w\n]|\d)+"
)  # A comment, or a line with no letters.
_REWORDED = 0.75  # The least similarity of a message that is known by its text, to what it was before.
_MOST_COMPARISONS = 10_000_000


def by_key(sources: Sequence[Unit], records: Sequence[Record], targets: Sequence[Unit], rewords: bool) -> list[Step]:
    """The steps of a file of messages. In one that `rewords`, a message gets another key when its text changes."""
    wanted = {unit.key: unit for unit in sources}
    held = _held_by_key(wanted, records, targets)
    linked = {key: step for key, step in held.items() if key in wanted and _translates(step, wanted[key])}
    linked |= _renamed([unit for unit in sources if unit.key not in linked], held, set(linked.values()))
    taken = set(linked.values())
    linked |= {key: held[key] for key in wanted if key not in linked and key in held and held[key] not in taken}
    taken = set(linked.values())
    if rewords:
        left = [step for step in held.values() if step not in taken]
        linked |= _reworded([unit for unit in sources if unit.key not in linked], left)
    steps = [linked.get(unit.key) or Step() for unit in sources]
    for step, unit in zip(steps, sources, strict=True):
        step.source = unit
    return steps + [step for step in held.values() if not step.source]


def is_edited(step: Step) -> bool:
    """Whether a step's target is not what the lock last saw."""
    own = step.shown and (not step.record or step.shown.digest != step.record.target)
    return bool(own) or any(map(is_edited, step.parts))


def is_persons(step: Step) -> bool:
    """Whether a step's target is unknown, edited, or known as a person's."""
    return is_edited(step) or any(one.record and one.record.by == "person" for one in (step, *step.parts))


def _held_by_key(wanted: Mapping[str, Unit], records: Sequence[Record], targets: Sequence[Unit]) -> dict[str, Step]:
    """Each key's target and record. A merge may have left a key several records, and a person may have renamed it."""
    of_key, of_texts = defaultdict[str, list[Record]](list), dict[tuple[str, str], Record]()
    for record in sorted(records, key=lambda record: record.by == "model"):
        of_key[record.key].append(record)
        of_texts.setdefault((record.source, record.target), record)
    held = {key: Step(record=candidates[0]) for key, candidates in of_key.items()}
    for unit in targets:
        source = wanted[unit.key].digest if unit.key in wanted else ""
        same = [record for record in of_key[unit.key] if record.target == unit.digest]
        current = [record for record in same if source in (record.source, record.stale)]
        moved = [of_texts[source, unit.digest]] if (source, unit.digest) in of_texts else []
        basis = "" if unit.source is None else digest_of(unit.source)  # Another tool may have brought the text here.
        stated = [of_texts.get((basis, unit.digest)) or Record(unit.key, basis, unit.digest, "person")] * bool(basis)
        known = current or moved or same or of_key[unit.key] or stated
        held[unit.key] = Step(record=replace(known[0], key=unit.key) if known else None, target=unit)
    return held


def _translates(step: Step, source: Unit) -> bool:
    return source.digest in (step.record.source, step.record.stale) if step.record else True


def _renamed(sources: Sequence[Unit], held: Mapping[str, Step], taken: set[Step]) -> dict[str, Step]:
    """The texts that follow their sources to other keys. None displaces a person's, but in a list that has shifted."""
    free = defaultdict[str, dict[Step, None]](dict)
    namesakes = defaultdict[tuple[str, str], list[Step]](list)
    for key, step in sorted(held.items(), key=lambda item: not is_persons(item[1])):
        if step not in taken and step.record and step.target:
            free[source := step.record.stale or step.record.source][step] = None
            namesakes[source, key.rpartition(".")[2]].append(step)
    moves = {}
    for by_name in (True, False):
        for unit in sources:
            near = namesakes[unit.digest, unit.key.rpartition(".")[2]]
            if unit.key not in moves and (candidates := near if by_name else free[unit.digest]):
                moves[unit.key] = step = near.pop(0) if by_name else next(iter(candidates))
                del free[unit.digest][step]
    origins = {step: step.target.key for step in moves.values() if step.target}
    for key in list(moves):
        while key in moves and (own := held.get(key)) and own.target and own not in origins:
            if _INDEXED.search(key) or not is_persons(own):
                break
            key = origins.pop(moves.pop(key))  # That text stays too, and may be in another's way.
    return moves


def _reworded(sources: Sequence[Unit], left: Sequence[Step]) -> dict[str, Step]:
    """People's translations of messages that are gone, each for the new message that is most like its own."""
    old = {step: flat(step.target.source) for step in left if step.target and is_persons(step)}
    if len(old) * len(sources) > _MOST_COMPARISONS:
        return {}
    texts, scorer, scored = [flat(unit.text) for unit in sources], Indel.normalized_similarity, []
    for step, text in old.items():
        nearest = process.extract(text, texts, scorer=scorer, score_cutoff=_REWORDED)
        scored += [(score, sources[index].key, step) for _, score, index in nearest]
    linked = dict[str, Step]()
    for _, key, step in sorted(scored, key=lambda candidate: -candidate[0]):
        if key not in linked and old.pop(step, None) is not None:
            linked[key] = step
    return linked


def by_order(
    sources: Sequence[Unit], records: Sequence[Record], targets: Sequence[Unit], texts: Mapping[str, Text]
) -> tuple[list[Step], list[Step]]:
    """The steps of a document, and those that have a record in the lock's order. `texts` has the earlier sources."""
    held = [Step(record=record) for record in (records if targets else _rejoined(records))]
    added = _find_targets(held, targets)
    held = _without_doubles(held, sources)
    sourced = [(step, step.record) for step in held if step.record and step.record.source]
    current = {unit.digest for unit in sources}
    old = []
    for _, record in sourced:
        source = record.source if record.source in current and record.stale not in current else ""
        source = source or record.stale or record.source
        old.append(Item(source, partial(sketch, texts.get(source)), bool(record.frame), record.frame))
    steps = [Step(unit) for unit in sources]
    for i, j in matched(old, [*map(item, sources)]).items():
        steps[j] = sourced[i][0]
        steps[j].source = sources[j]
    return steps + [step for step in held + added if not step.source], [step for step, _ in sourced]


def item(unit: Unit) -> Item:
    """A unit as `matching` takes it."""
    return Item(unit.digest, partial(sketch, unit.text), unit.worded, unit.frame)


def _rejoined(records: Sequence[Record]) -> list[Record]:
    """The records with each split paragraph's text whole, for a target that is to be written from them."""
    whole = list[Record]()
    for record in records:
        if record.part and record.text and whole and whole[-1].text:
            whole[-1] = replace(whole[-1], text=f"{flat(whole[-1].text)}\n\n{flat(record.text)}")
        else:
            whole.append(record)
    return whole


def _words(record: Record) -> str:
    return record.words or sketch(record.text)


def _find_targets(held: list[Step], targets: Sequence[Unit]) -> list[Step]:
    """Give the steps their targets, parts and hosts. The parts leave the list, and what is new is returned."""
    shown = [(step, step.record) for step in held if step.record and step.record.target and not step.record.host]
    items = [Item(record.target, partial(_words, record), bool(record.frame), record.frame) for _, record in shown]
    owners = dict[int, Step]()
    present = [item(unit)._replace(replaces=bool(_STAND_IN.fullmatch(flat(unit.text)))) for unit in targets]
    for i, j in matched(items, present).items():
        owners[j], shown[i][0].target = shown[i][0], targets[j]
    added, parts, head = [], set[Step](), None
    for index, unit in enumerate(targets):
        step = owners.get(index) or Step(target=unit)
        if head and (step.record.part if step.record else _was_split(head, unit)):
            head.parts.append(step)
            parts.add(step)
        else:
            head = step if step.record and step.record.source else None
            added += [] if step.record else [step]
    held[:] = [step for step in held if step not in parts]
    _find_hosts(held)
    return added


def _was_split(step: Step, following: Unit) -> bool:
    """Whether an edited paragraph is more like what it was with the new one after it."""
    if not (step.record and step.target and following.worded and step.target.digest != step.record.target):
        return False
    before, now = _words(step.record), "".join(sketch(one.target.text) for one in (step, *step.parts) if one.target)
    return closeness(before, now + sketch(following.text)) > closeness(before, now) + 0.1


def _find_hosts(held: Sequence[Step]) -> None:
    """Tell each paragraph that a person has joined to its neighbour where it is now."""
    prose = [step for step in held if step.record and step.record.source and step.record.frame]
    shown = {(step.record.source, step.record.target): step for step in held if step.record and step.target}
    for step in held:
        if step.record and step.record.host:
            step.host = shown.get((step.record.host, step.record.target))
    for forwards in (True, False):
        before = ""  # The words of the host, and of those that it has taken in.
        for last, step in pairwise(prose if forwards else prose[::-1]):
            host, record = last.host or last, step.record
            if step.shown or not (record and record.target and not record.host and host.record and host.target):
                continue
            before = before if last.host else _words(host.record)
            both, now = before + _words(record) if forwards else _words(record) + before, sketch(host.target.text)
            if is_edited(host) and closeness(both, now) > closeness(before, now):
                step.host, before = host, both


def _without_doubles(held: Sequence[Step], sources: Sequence[Unit]) -> list[Step]:
    """The steps less those with no target whose source others have. A merge of two locks leaves such records."""
    room = Counter(unit.digest for unit in sources)
    room.subtract(step.record.stale or step.record.source for step in held if step.record and step.shown)
    kept = []
    for step in held:
        if not step.shown and step.record:
            source = step.record.stale or step.record.source
            if room[source] <= 0 and source in room:
                continue
            room[source] -= source in room
        kept.append(step)
    return kept

"""The order of a document's units after a sync: the target's own, but for what is new or has moved in the source."""

from collections import defaultdict, deque
from collections.abc import Sequence

from zoo.sync.matching import rising
from zoo.sync.units import Step, Unit


def moved(steps: Sequence[Step], recorded: Sequence[Step]) -> set[Step]:
    """The fewest steps whose moving takes the lock's order to the source's."""
    places = {step: place for place, step in enumerate(recorded)}
    known = [step for step in steps if step.source and step.target and step in places]
    return set(known) - set(rising(known, places.__getitem__))


def as_in_target(steps: Sequence[Step], targets: Sequence[Unit]) -> list[Step]:
    """The steps that have a target, in its order."""
    owners = {step.target: step for step in steps if step.target}
    return [owners[unit] for unit in targets if unit in owners]


def followers(order: Sequence[Step]) -> dict[Step | None, list[Step]]:
    """Each step that has a source, with those after it that have none. None has those at the start."""
    group: list[Step] = []
    groups: dict[Step | None, list[Step]] = {None: group}
    for step in order:
        if step.source:
            groups[step] = group = []
        else:
            group.append(step)
    return groups


def in_target_order(steps: Sequence[Step], recorded: Sequence[Step], targets: Sequence[Unit]) -> list[Step]:
    """The steps as they are to be written. What a person added stays after the unit that it follows.

    A new unit follows the one before it in the source, and what was added there, unless it is `tight` and that is not.
    """
    groups, movers = followers(as_in_target(steps, targets)), moved(steps, recorded)
    arrivals, anchor = defaultdict[Step | None, deque[Step]](deque), None
    for step in (step for step in steps if step.source):
        if step.target and step not in movers:
            anchor = step
        else:
            arrivals[anchor] += [step, *groups.pop(step, ())]
    order = []
    for anchor, added in groups.items():
        order += [anchor] if anchor else []
        coming = arrivals[anchor]
        for step in added:
            while anchor and coming and coming[0].source and coming[0].source.tight:
                if step.target and step.target.tight:
                    break
                order.append(coming.popleft())
            order.append(step)
        order += coming
    return order

"""The record of which models `auto` and `zoo download` chose for each pair, so that a choice is stable."""

import json
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from filelock import FileLock

from zoo.catalog import Offer
from zoo.errors import ZooError
from zoo.files import replacing
from zoo.models import store
from zoo.models.catalogs import Leg, Plan, fitting, identity


class Entry(NamedTuple):
    """The choice for one pair."""

    plan: Plan
    pinned: bool = False
    """Whether the user named the model, so that an update must not put another in its place."""

    @property
    def pair(self) -> tuple[str, str]:
        """The source's code and the target's."""
        return self.plan[0].source, self.plan[-1].target


def entries() -> list[Entry]:
    """Every recorded choice. A record that is missing or damaged has none."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        stored = json.loads((store.root() / "choices.json").read_bytes())
        plans = [([Offer(**offer) for offer in entry["models"]], entry["pinned"]) for entry in stored]
        return [Entry(tuple(Leg(o, min(o.sources), min(o.targets)) for o in plan), pin) for plan, pin in plans if plan]
    return []


def stamp() -> object:
    """What changes whenever the record does."""
    with suppress(OSError):
        return (store.root() / "choices.json").stat().st_mtime_ns
    return None


def find(source: str, target: str) -> Entry | None:
    """The choice for two languages. One for pt serves pt-BR, unless that has its own."""
    able = [entry for entry in entries() if fitting(source, entry.pair[:1]) and fitting(target, entry.pair[1:])]
    return min(able, key=lambda entry: (entry.pair[1] != target, entry.pair[0] != source), default=None)


def add(new: Entry) -> None:
    """Record a choice, in place of any for its pair."""
    _change(lambda old: [*(entry for entry in old if _key(entry) != _key(new)), new])


def forget(names: Collection[str]) -> None:
    """Drop every choice that needs one of these models."""
    _change(lambda old: [entry for entry in old if not any(leg.offer.name in names for leg in entry.plan)])


def _key(entry: Entry) -> list[tuple[str, str]]:
    """What two entries for one pair share."""
    return [*map(identity, entry.pair)]


def _change(edit: Callable[[list[Entry]], list[Entry]]) -> None:
    def stored(entry: Entry) -> dict[str, object]:
        offers = [replace(leg.offer, sources=[leg.source], targets=[leg.target]) for leg in entry.plan]
        return {"models": [store.as_json(offer) for offer in offers], "pinned": entry.pinned}

    folder = store.root()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / ".choices.lock"), replacing(folder / "choices.json") as file:
            file.write(json.dumps([stored(entry) for entry in edit(entries())], indent=2).encode())
    except OSError as error:
        raise ZooError(f"Cannot write to {folder}: {error.strerror}. Set ZOO_MODELS to another folder.") from error

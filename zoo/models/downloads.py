"""The work of `zoo download` and of `zoo list --from --to`: seeing, fetching, updating and removing models."""

import logging
import re
from dataclasses import dataclass
from itertools import product

from zoo import registry
from zoo.catalog import Offer
from zoo.corpora.base import parse_pair
from zoo.errors import Message, ZooError
from zoo.files import expand
from zoo.models import catalogs, choosing, fetching, record, store, wording
from zoo.models.catalogs import Leg, Plan
from zoo.text import languages

log = logging.getLogger(__name__)

_FEW_DIRECTIONS = 4  # A model with no more than these is chosen for all of them when it is downloaded by name.


@dataclass(frozen=True)
class Candidate:
    """One way to translate a pair: a model, or two through English."""

    models: list[str]
    source: str
    target: str
    size: int
    """In bytes."""
    licence: str
    downloaded: bool
    chosen: bool
    """Whether it is the pair's recorded choice."""
    excluded: str | None
    """Why `auto` would not pick it by itself."""
    last_resort: bool


def candidates(source: str, target: str) -> list[Candidate]:
    """The ways to translate a pair, in the order in which `auto` considers them."""
    source, target = catalogs.checked(source, target)
    offers, failures = catalogs.gather(online=True)
    if failures:
        log.warning(Message(f"Not listed: {'; '.join(failures)}."))
    chosen = [_candidate(plan, True) for plan in [choosing.recorded(source, target)] if plan]
    others = [_candidate(plan, False) for plan in catalogs.plans(offers, source, target, choosing.recorded)]
    return chosen + [other for other in others if not (chosen and other.models == chosen[0].models)]


def present() -> list[Candidate]:
    """Every recorded choice, and every other model in our cache."""
    chosen = [_candidate(entry.plan, True) for entry in record.entries()]
    names = {name for candidate in chosen for name in candidate.models}
    others = [offer for offer in store.offers() if offer.name not in names]
    plans = [(Leg(offer, ",".join(offer.sources), ",".join(offer.targets)),) for offer in others]
    return [candidate for candidate in chosen if candidate.downloaded] + [_candidate(plan, False) for plan in plans]


def check(word: str) -> tuple[str, str] | None:
    """The languages of a pair such as ko-en, or None for a word that names a model."""
    if not word.isprintable() or not word:
        raise ZooError(f"{word!r} is neither a pair such as ko-en nor a model.")
    if re.search(r"[/\\]", word) or catalogs.catalog_of(word) or registry.matching("pretrained", word):
        return None
    for tag in (pair := parse_pair(word)):
        if not languages.is_language(tag):
            raise ZooError(f"'{tag}' in {word} is no language. Write a pair such as ko-en.")
    if languages.same(*pair):
        raise ZooError(f"The pair '{word}' has the same language on both sides. Write a pair such as ko-en.")
    return catalogs.checked(*pair)


def download(word: str, model: str | None = None, update: bool = False) -> list[str]:
    """Fetch the models of a pair, or the model that `word` names, and return their names. `auto` then uses them.

    `model` is to serve the pair in place of the best, whatever its licence and size.
    """
    if not (pair := check(word)):
        offers = _offers(word, update)
        pairs = [pair for offer in offers if not offer.last_resort for pair in product(offer.sources, offer.targets)]
        return _pin(offers, pairs if len(pairs) <= _FEW_DIRECTIONS and not update else [], update)
    plan, entry = choosing.recorded(*pair), record.find(*pair)
    if update and entry and entry.pinned:
        model = model or entry.plan[0].offer.name
    if model:
        return _pin(_offers(model, update), [pair], update)
    if plan and not update:
        return [choice.name for choice in choosing.choose(*pair)]
    return [leg.offer.name for leg in choosing.obtain(*pair, last_resort=False, keep=plan)]


def remove(word: str) -> list[str]:
    """Delete the models of a pair, or the model that `word` names, and the choices that need them. Returns them."""
    if not (pair := check(word)):
        offers = _offers(word, online=False)[:1]
    elif plan := choosing.recorded(*pair):
        offers = [leg.offer for leg in plan]
    else:
        offers = [leg.offer for leg in catalogs.legs(store.offers(), *pair)]
    chosen = {leg.offer.name for entry in record.entries() for leg in entry.plan}
    if not (names := [offer.name for offer in offers if fetching.delete(offer) or offer.name in chosen]):
        raise ZooError(f"Nothing is downloaded for {word}. `zoo download` shows what is.")
    record.forget(names)
    return names


def _offers(name: str, update: bool = False, online: bool = True) -> list[Offer]:
    """What the catalogs say of a model. Of one that they do not list, only the name is known."""
    if catalog := catalogs.catalog_of(name):
        if not update and (offer := catalogs.find(name, catalog, online=False)):
            return [offer]
        if online:
            return [catalogs.require(name, catalog)]
    name = str(path.resolve()) if (path := expand(name)).is_dir() else name
    listed = [offer for offer in catalogs.gather(online=False)[0] if offer.name == name]
    return listed or [Offer(name=name, sources=(), targets=(), size=0, licence="under its own licence", rank=0)]


def _pin(offers: list[Offer], pairs: list[tuple[str, str]], update: bool) -> list[str]:
    """Fetch the model that these offers are of, which the user named, and record it for the pairs."""
    offer, legs = offers[0], []
    for source, target in pairs:
        if not (able := catalogs.legs(offers, source, target)):
            asked = f"{languages.spoken(source)} into {languages.spoken(target)}"
            raise ZooError(f"{offer.name} does not translate {asked}. Name another model.")
        fetching.probe(able[0])
        legs.append(able[0])
    if not fetching.is_downloaded(offer):
        log.info(f"Downloading {offer.name} ({wording.terms(offer)}).")
    fetching.fetch(offer, update)
    for leg in legs:
        record.add(record.Entry((leg,), pinned=True))
    return [offer.name]


def _candidate(plan: Plan, chosen: bool) -> Candidate:
    offers = [leg.offer for leg in plan]
    return Candidate(
        models=[offer.name for offer in offers],
        source=plan[0].source,
        target=plan[-1].target,
        size=sum(offer.size for offer in offers),
        licence=" + ".join(dict.fromkeys(offer.licence for offer in offers)),
        downloaded=all(map(fetching.is_downloaded, offers)),
        chosen=chosen,
        excluded=None if chosen or len(offers) > 1 else offers[0].exclusion,
        last_resort=offers[0].last_resort,
    )

"""What the catalogs offer, and the plans that it gives for a pair of languages: one model, or two through English."""

import logging
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import NamedTuple

from zoo import registry
from zoo.catalog import Offer, is_stored_name
from zoo.corpora.base import parse_pair
from zoo.errors import ZooError, named
from zoo.models import store, wording
from zoo.network import HostError
from zoo.text import detection, languages

log = logging.getLogger(__name__)

PIVOT = "en"
_PIVOT_COST = 5  # In ranks. Two of Firefox's models come before one of OPUS-MT's, and two of those after.
_OTHER_SCRIPT_COST = 12  # For a model of zh that is to read zh-Hant.


class Leg(NamedTuple):
    """A model in one of its directions."""

    offer: Offer
    source: str
    target: str

    @property
    def rank(self) -> float:
        """The offer's, or worse if the source is in another script than the model expects."""
        expected = not self.offer.sources or self.source in self.offer.sources
        return self.offer.rank + (0 if expected else _OTHER_SCRIPT_COST)


Plan = tuple[Leg, ...]


def read(catalog: registry.Plugin, online: bool) -> list[Offer]:
    """One catalog's offers. Whatever goes wrong in it is a `ZooError`."""
    function = registry.find("catalog", catalog.full_name).load()
    try:
        offers = list(function(online))
        for offer in offers:
            if not isinstance(offer, Offer):
                raise TypeError(f"it must give zoo.catalog.Offer, not {type(offer).__name__}")
            if offer.files and not offer.name.startswith(f"{catalog.name}:"):
                raise ValueError(f"an offer with files must be named {catalog.name}:KEY, unlike {offer.name}")
    except ZooError:
        raise
    except (Exception, SystemExit) as error:
        raise ZooError(f"The catalog '{catalog.full_name}' is broken: {registry.cause(error)}.") from error
    return offers


def gather(online: bool) -> tuple[list[Offer], list[str]]:
    """The offers of every catalog and the models in our cache, and a clause for each catalog that failed."""
    offers, failures = [], []
    for catalog in registry.of_kind("catalog"):
        try:
            offers += read(catalog, online)
        except ZooError as error:
            failures.append(failure(f"the catalog {catalog.name}", error))
    names = {offer.name for offer in offers}
    return offers + [offer for offer in store.offers() if offer.name not in names], failures


def failure(what: str, error: ZooError) -> str:
    """A clause that says why a catalog or a model is passed over."""
    return f"{what} ({error.cause if isinstance(error, HostError) else error.text.rstrip('.')})"


def checked(source: str, target: str) -> tuple[str, str]:
    """The standard codes of two languages as a user named them, which must be real and differ."""
    for option, tag in (("from_", source), ("to", target)):
        if not (isinstance(tag, str) and languages.is_language(tag)):
            raise ZooError(f"'{tag}' is no language. Give {named(option)} a code such as ko.")
    if languages.same(source, target):
        raise ZooError(f"Both languages are {languages.english_name(target)}. Give {named('to')} another.")
    return languages.standard(source), languages.standard(target)


def fitting(wanted: str, tags: Collection[str]) -> str | None:
    """The one of `tags` that is the language `wanted`, in its script and in no other region. No tags fit any."""
    if not tags:
        return wanted
    in_script = [tag for tag in tags if languages.primary(tag) == languages.primary(wanted)]
    in_script = [tag for tag in in_script if languages.script(tag) == languages.script(wanted)]
    return next(iter(languages.matches(wanted, in_script, strict=True)), None)


def legs(offers: Iterable[Offer], source: str, target: str) -> list[Leg]:
    """The offers that translate between two languages, best first. The source may be in another script."""
    able = []
    for offer in offers:
        written = fitting(target, offer.targets)
        if written and ((read := fitting(source, offer.sources)) or languages.matches(source, offer.sources)):
            able.append(Leg(offer, read or source, written))
    return sorted(able, key=lambda leg: leg.rank)


def plans(offers: list[Offer], source: str, target: str, chosen: Callable[[str, str], Plan | None]) -> list[Plan]:
    """Every way from one language to another, best first. `chosen` gives what a pivot must use for a leg, if any."""

    def usable(source: str, target: str) -> list[Leg]:
        able = legs(offers, source, target)
        return [
            *(chosen(source, target) or (leg for leg in able if not (leg.offer.exclusion or leg.offer.last_resort)))
        ]

    def order(plan: Plan) -> tuple[bool, float, float]:
        ranks = [leg.rank for leg in plan]
        return plan[0].offer.last_resort, max(ranks) + _PIVOT_COST * (len(plan) - 1), sum(ranks)

    ways: list[Plan] = [(leg,) for leg in legs(offers, source, target)]
    if PIVOT not in map(languages.primary, (source, target)):
        ways += product(usable(source, PIVOT), usable(PIVOT, target))
    return sorted(ways, key=order)


def sides(offer: Offer) -> tuple[list[str], list[str]]:
    """An offer's sources and targets by their standard codes. For any language, those that can be detected."""
    sources, targets = (
        [languages.standard(tag) for tag in tags if languages.is_language(tag)] if tags else detection.detectable()
        for tags in (offer.sources, offer.targets)
    )
    return sources, targets


def directions(offers: Iterable[Offer]) -> dict[str, list[str]]:
    """For each language, those into which the offers have `plans`. Of zh and zh-Hans, the better offer's code stays."""
    direct, pivoting, codes = defaultdict[str, set[str]](set), defaultdict[str, set[str]](set), dict[object, str]()
    for offer in sorted(offers, key=lambda offer: offer.rank):
        sources, targets = ({codes.setdefault(identity(code), code) for code in side} for side in sides(offer))
        for source in sources:
            direct[source] |= targets
            pivoting[source] |= set() if offer.last_resort else targets
    beyond = {source: pivoting[PIVOT] if PIVOT in pivoting[source] else set() for source in direct}
    return {source: sorted((direct[source] | beyond[source]) - {source}) for source in sorted(direct)}


def identity(tag: str) -> tuple[str, str]:
    """What the codes of one language in one script share, though one may say zh and the other zh-Hans."""
    script = languages.script(tag)
    return languages.standard(tag).replace(f"-{script}", ""), script


def catalog_of(name: str) -> registry.Plugin | None:
    """The catalog whose model `CATALOG:KEY` would be."""
    prefix = name.partition(":")[0]
    return registry.find("catalog", prefix) if is_stored_name(name) and registry.matching("catalog", prefix) else None


def find(name: str, catalog: registry.Plugin, online: bool) -> Offer | None:
    """A catalog's offer that is called `CATALOG:KEY`, or whose pair is KEY. Offline, the one that is in our cache."""
    prefix, key = f"{catalog.name}:", name.partition(":")[2]
    offers = read(catalog, True) if online else [offer for offer in store.offers() if offer.name.startswith(prefix)]
    if exact := [offer for offer in offers if offer.name.lower() == name.lower()]:
        return exact[0]
    with suppress(ZooError):
        source, target = parse_pair(key)
        return next((leg.offer for leg in legs(offers, source, target) if leg.rank == leg.offer.rank), None)
    return None


def require(name: str, catalog: registry.Plugin) -> Offer:
    """The offer that a catalog now makes as `CATALOG:KEY`."""
    if offer := find(name, catalog, online=True):
        return offer
    raise ZooError(f"The catalog {catalog.name} has no {name}. `zoo list --from ko --to en` shows a pair's models.")


def obtain(name: str, catalog: registry.Plugin, check: Callable[[Path], object]) -> str | Path:
    """What to open for `CATALOG:KEY`: its folder, which is downloaded unless it is here, or the offer's own name."""
    if (offer := find(name, catalog, online=False) or require(name, catalog)).files:
        log.info(f"Downloading {offer.name} ({wording.terms(offer)}).")
        store.fetch(offer, check)
    return store.folder(offer.name) or offer.name

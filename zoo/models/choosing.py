"""`--model auto`: the best model for a pair of languages that can be had, or two through English.

A recorded choice comes first, and needs no network. Otherwise the catalogs' plans are tried in order, without those
that are excluded by licence or size, and the first that can be downloaded is recorded. Importing this needs no torch.
"""

import logging
import shlex

from zoo.catalog import Choice, Offer
from zoo.errors import Message, ZooError, named
from zoo.models import catalogs, fetching, record, wording
from zoo.models.catalogs import PIVOT, Plan
from zoo.network import HostError
from zoo.text import languages

log = logging.getLogger(__name__)


def choose(source: str, target: str) -> list[Choice]:
    """The model for two languages, or the two of a pivot, downloaded. One line of the log says which they are.

    If none can be had, the `ZooError` gives the ways out.
    """
    source, target = catalogs.checked(source, target)
    if plan := recorded(source, target):
        _announce(plan, [])
        _remember(plan)
    else:
        plan = obtain(source, target)
    return _choices(plan)


def on_disk() -> list[Offer]:
    """The models that `auto` may pick with no network: the recorded ones, and others that are downloaded."""
    chosen = [leg.offer for entry in record.entries() for leg in entry.plan]
    others = [offer for offer in catalogs.gather(online=False)[0] if not offer.exclusion]
    return [offer for offer in (*chosen, *others) if fetching.is_downloaded(offer)]


def choose_among(offers: list[Offer], source: str, target: str) -> list[Choice]:
    """Like `choose`, among offers that are `on_disk`. It downloads and records nothing."""
    for plan in filter(None, [recorded(source, target), *catalogs.plans(offers, source, target, recorded)]):
        return _choices(plan)
    raise ZooError(f"No model for {_direction(source, target)} is downloaded.")


def recorded(source: str, target: str) -> Plan | None:
    """The models that were chosen for a pair, or else for both its ways through English, if they are still here."""
    if (entry := record.find(source, target)) and all(fetching.is_downloaded(leg.offer) for leg in entry.plan):
        return entry.plan
    if PIVOT in map(languages.primary, (source, target)):
        return None
    first, second = recorded(source, PIVOT), recorded(PIVOT, target)
    return first + second if first and second else None


def obtain(source: str, target: str, *, last_resort: bool = True, keep: Plan | None = None) -> Plan:
    """Download and record the best plan that can be had, whatever was chosen for the pair before.

    To update, give the present plan as `keep`: models are then fetched anew if they changed, and none worse is tried.
    """
    offers, failures = catalogs.gather(online=True)
    current, kept = {offer.name: offer for offer in offers}, _names(keep or ())
    failed, hub_is_down = set[str](), False
    for plan in catalogs.plans(offers, source, target, recorded):
        plan = tuple(leg._replace(offer=current.get(leg.offer.name, leg.offer)) for leg in plan)
        missing = [leg for leg in plan if not fetching.is_downloaded(leg.offer)]
        barred = len(plan) == 1 and (plan[0].offer.exclusion or (plan[0].offer.last_resort and not last_resort))
        unreachable = hub_is_down and any(fetching.repository(leg.offer) for leg in missing)
        if barred or unreachable or failed.intersection(_names(plan)):
            continue
        try:
            for leg in plan:
                fetching.probe(leg)
            _announce(plan, failures)
            for leg in plan:
                fetching.fetch(leg.offer, update=keep is not None)
                _remember((leg,))
        except ZooError as error:
            failures.append(catalogs.failure(leg.offer.name, error))
            failed.add(leg.offer.name)
            hub_is_down |= isinstance(error, HostError) and error.unreachable and bool(fetching.repository(leg.offer))
            if leg.offer.name in kept:
                break
        else:
            _remember(plan, replace=True)
            return plan
    if keep:
        raise ZooError(f"{' and '.join(kept)} cannot be updated, and stays as it is.{_passed_over(failures)}")
    lack = f"No model for {_direction(source, target)} " + ("can be had." if failures or failed else "is on offer.")
    raise ZooError(f"{lack}{_passed_over(failures)}\n{_advice(source, target, offers, bool(failures or failed))}")


def ways_out(source: str, target: str) -> str:
    """What a user can do for whom no good model could be had. It names options with `named`, and uses no network."""
    return _advice(*catalogs.checked(source, target), catalogs.gather(online=False)[0], retry=True)


def _advice(source: str, target: str, offers: list[Offer], retry: bool) -> str:
    ways = [f"Run `zoo download {pair_name(source, target)}` where the hosts can be reached"] * retry
    ways.append(f"{'give' if retry else 'Give'} {named('model')} a model's folder")
    excluded = {}  # The best model that is excluded for each reason.
    for leg in catalogs.legs(offers, source, target):
        if leg.offer.exclusion and leg.offer.exclusion not in excluded:
            command = f"zoo run --model {shlex.quote(leg.offer.name)} --from {source} --to {target}"
            excluded[leg.offer.exclusion] = f"`{command}` ({wording.terms(leg.offer)})"
    if excluded:
        ways.append(f"take a model that is never chosen unasked: {' or '.join(excluded.values())}")
    return ", or ".join(ways) + "."


def pair_name(source: str, target: str) -> str:
    """A pair as it is typed: ko-en, or en:zh-Hant."""
    return f"{source}{':' if '-' in source + target else '-'}{target}"


def _remember(plan: Plan, replace: bool = False) -> None:
    """Record a plan, unless its pair has one and `replace` is false. A cache that is only to be read still serves."""
    entry = record.Entry(plan)
    present = record.find(*entry.pair)
    stands = present and all(fetching.is_downloaded(leg.offer) for leg in present.plan)
    if not plan[0].offer.last_resort and not (present and stands and (present.pinned or not replace)):
        try:
            record.add(entry)
        except ZooError as error:
            log.warning(Message(f"The choice of model is not recorded. {error.text}"))


def _announce(plan: Plan, failures: list[str]) -> None:
    """Say which models serve, and then forget the `failures` that were told with it."""
    models = " and ".join(f"{leg.offer.name} ({wording.terms(leg.offer)})" for leg in plan)
    text = f"Using {models} for {_direction(plan[0].source, plan[-1].target)}{' through English' * (len(plan) > 1)}"
    if not all(fetching.is_downloaded(leg.offer) for leg in plan):
        text += ", after a download"
    level = logging.WARNING if failures or plan[0].offer.last_resort else logging.INFO
    log.log(level, Message(f"{text}{', as a last resort' * plan[0].offer.last_resort}.{_passed_over(failures)}"))
    failures.clear()


def _passed_over(failures: list[str]) -> str:
    return f" Passed over: {'; '.join(failures)}." if failures else ""


def _direction(source: str, target: str) -> str:
    return f"{languages.english_name(source)} to {languages.english_name(target)}"


def _choices(plan: Plan) -> list[Choice]:
    return [Choice(leg.offer.name, leg.source, leg.target, leg.offer.last_resort) for leg in plan]


def _names(plan: Plan) -> list[str]:
    return [leg.offer.name for leg in plan]

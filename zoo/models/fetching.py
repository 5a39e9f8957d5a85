"""Having an offered model on this machine, wherever it lives: in our cache, in Hugging Face's, or in a folder.

PyTorch and the Hub's client are imported only when they are needed, so that `zoo list` answers at once.
"""

from typing import Any

from zoo import registry
from zoo.catalog import Offer
from zoo.errors import ZooError
from zoo.files import expand
from zoo.models import store
from zoo.models.catalogs import Leg
from zoo.text import languages


def repository(offer: Offer) -> Any:
    """The `hub.Repository` of a model on Hugging Face, or None for any other."""
    if offer.files or "/" not in offer.name or expand(offer.name).is_dir():
        return None
    from zoo.models import hub

    return hub.Repository(offer.name) if hub.is_id(offer.name) else None


def is_downloaded(offer: Offer) -> bool:
    """Whether a model opens with no network."""
    if on_hub := repository(offer):
        return bool(on_hub.has_weights())
    return bool(store.folder(offer.name) or registry.matching("pretrained", offer.name)) or expand(offer.name).is_dir()


def probe(leg: Leg) -> None:
    """Raise unless a model that is not in our cache can be had and knows its languages. No weights are downloaded."""
    from zoo.models.opening import open_lazy

    if not (leg.offer.files or store.folder(leg.offer.name)):
        if (model := open_lazy(leg.offer.name)).language:
            raise ZooError(f"{leg.offer.name} is a language model, and cannot translate.")
        if model.targets:
            languages.resolve(leg.target, model.targets)
        if model.sources and not any(map(languages.is_family, model.sources)):
            languages.resolve(leg.source, model.sources, "from_")


def fetch(offer: Offer, update: bool = False) -> bool:
    """Download a model unless it is here or, with `update`, unless it is here as it is offered now. True if it did."""
    from zoo.models.opening import download_weights, open_lazy

    downloaded = is_downloaded(offer)
    if offer.files:
        return (update or not downloaded) and store.fetch(offer, lambda new: open_lazy(new).read())
    if update and store.folder(offer.name):
        raise ZooError(f"Its catalog cannot say whether {offer.name} is up to date.")
    changed = bool(update and downloaded and (on_hub := repository(offer)) and on_hub.update())
    if changed or not downloaded:
        download_weights(offer.name)
    return changed or not downloaded


def delete(offer: Offer) -> bool:
    """Delete a model from the cache that has it, and say whether one had. A user's own folder stays."""
    if on_hub := repository(offer):
        return bool(on_hub.delete())
    if cached := bool(store.folder(offer.name)):
        store.remove(offer.name)
    return cached

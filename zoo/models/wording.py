"""A model's size and licence as people read them."""

from zoo.catalog import Offer, is_non_commercial


def spelled(licence: str) -> str:
    """A licence's identifier for people to read, who are told if it forbids commercial use."""
    unsaid = is_non_commercial(licence) and "commercial" not in licence.lower()
    return f"{licence}, non-commercial" if unsaid else licence


def counted(parameters: int) -> str:
    """A number of weights as models' names give it: 615M, or 2.9B."""
    return f"{parameters / 1e9:.1f}B" if parameters >= 1e9 else f"{parameters / 1e6:.3g}M"


def size(count: float) -> str:
    """A number of bytes as people write it: 2.5 GB, or 14 MB."""
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:,.{int(count < 1e7)}f} MB"


def terms(offer: Offer) -> str:
    """What taking a model means: `44 MB, MPL-2.0`."""
    return f"{size(offer.size)}, " * bool(offer.size) + spelled(offer.licence)

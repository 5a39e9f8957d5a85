"""A zoo of neural machine translation models.

zoo.load("transformer").translate(["A dog runs on the beach."], search="beam")
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from zoo.errors import ZooError

if TYPE_CHECKING:
    from zoo.training.api import train
    from zoo.translator import Translator, load

__all__ = ["Translator", "ZooError", "load", "train"]

_HOMES = {"Translator": "zoo.translator", "load": "zoo.translator", "train": "zoo.training.api"}


def __getattr__(name: str) -> Any:
    """Import torch only for those who use it, so that `zoo list` and `--help` answer at once."""
    if name not in _HOMES:
        raise AttributeError(f"module 'zoo' has no attribute '{name}'")
    return getattr(import_module(_HOMES[name]), name)

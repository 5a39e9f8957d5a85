"""A zoo of neural machine translation models.

zoo.load("transformer").translate(["A dog runs on the beach."], search="beam")
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from zoo.errors import ZooError

if TYPE_CHECKING:
    from zoo.distillation.api import distill
    from zoo.inference.loading import load, load_lm
    from zoo.inference.predictor import Predictor
    from zoo.inference.translator import Translator
    from zoo.models.exchange import export, export_lm, import_lm
    from zoo.training.api import train

__all__ = [
    "Predictor",
    "Translator",
    "ZooError",
    "distill",
    "export",
    "export_lm",
    "import_lm",
    "load",
    "load_lm",
    "train",
]

_HOMES = {
    "Predictor": "zoo.inference.predictor",
    "Translator": "zoo.inference.translator",
    "distill": "zoo.distillation.api",
    "export": "zoo.models.exchange",
    "export_lm": "zoo.models.exchange",
    "import_lm": "zoo.models.exchange",
    "load": "zoo.inference.loading",
    "load_lm": "zoo.inference.loading",
    "train": "zoo.training.api",
}


def __getattr__(name: str) -> Any:
    """Import torch only for those who use it, so that `zoo list` and `--help` answer at once."""
    if name not in _HOMES:
        raise AttributeError(f"module 'zoo' has no attribute '{name}'")
    return getattr(import_module(_HOMES[name]), name)

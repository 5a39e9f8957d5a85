"""A zoo of neural machine translation models.

zoo.load("transformer").translate(["A dog runs on the beach."], search="beam")
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from zoo.errors import ZooError

if TYPE_CHECKING:
    from zoo.aligning.documents import align
    from zoo.distillation.api import distill
    from zoo.engine.predictor import Predictor
    from zoo.loading import load, load_lm
    from zoo.memory.index import Memory
    from zoo.models.exchange import export, import_lm
    from zoo.sync.api import synchronize
    from zoo.training.api import train
    from zoo.translation.translator import Translator

__all__ = [
    "Memory",
    "Predictor",
    "Translator",
    "ZooError",
    "align",
    "distill",
    "export",
    "import_lm",
    "load",
    "load_lm",
    "synchronize",
    "train",
]

_HOMES = {
    "Memory": "zoo.memory.index",
    "Predictor": "zoo.engine.predictor",
    "Translator": "zoo.translation.translator",
    "align": "zoo.aligning.documents",
    "distill": "zoo.distillation.api",
    "export": "zoo.models.exchange",
    "import_lm": "zoo.models.exchange",
    "load": "zoo.loading",
    "load_lm": "zoo.loading",
    "synchronize": "zoo.sync.api",
    "train": "zoo.training.api",
}


def __getattr__(name: str) -> Any:
    """Import torch only for those who use it, so that `zoo list` and `--help` answer at once."""
    if name not in _HOMES:
        raise AttributeError(f"module 'zoo' has no attribute '{name}'")
    return getattr(import_module(_HOMES[name]), name)

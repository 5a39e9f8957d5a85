"""From corpora to training batches: read, check, hold out, tokenize, mix and pad."""

from zoo.training.data.batches import Batch
from zoo.training.data.preparation import Prepared, prepare

__all__ = ["Batch", "Prepared", "prepare"]

"""The contract of an importer, which lets an architecture here run weights that transformers saved.

An importer is a function from a `Checkpoint` to an `Imported`. It renames tensors and settings, and builds nothing. A
KeyError or ValueError that it raises is reported as a fault of the checkpoint, and a ZooError is shown as it is.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from torch import Tensor

from zoo.checkpoint import Checkpoint
from zoo.text.tokenizer import TokenizerConfig

__all__ = ["Checkpoint", "Imported", "TokenizerConfig"]


@dataclass(frozen=True, kw_only=True)
class Imported:
    architecture: str
    """An architecture plugin's name, or `distribution:name`."""
    options: Mapping[str, Any]
    weights: Mapping[str, Tensor]
    """The architecture's `state_dict`, with a tied tensor only under its first name."""
    tokenizer: TokenizerConfig
    files: Mapping[str, bytes]
    """The contents of each file that `tokenizer` names."""
    pairs: Sequence[tuple[str, str]] = ()
    """The source and target languages, if the checkpoint says."""
    max_length: int = 512
    """The most tokens of a source. A longer sentence is translated in parts."""

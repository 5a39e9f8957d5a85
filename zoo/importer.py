"""The contract of an importer, which lets an architecture here run weights that transformers or another program saved.

An importer is a function from a `Checkpoint` to an `Imported`. It renames tensors and settings, and builds nothing. A
KeyError or ValueError that it raises is reported as a fault of the checkpoint, and a ZooError is shown as it is.
It is named after the `model_type` that it reads. One named `other` gets the types that have none. An importer of
another program's folders, which have no `config.json`, says in its spec's `claims` how their files are named.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from torch import Tensor

from zoo.checkpoint import Checkpoint
from zoo.plugin import Spec
from zoo.text.tokenizers.tokenizer import TokenizerConfig
from zoo.weights import Origin

__all__ = ["Checkpoint", "Imported", "Origin", "TokenizerConfig"]


@dataclass(frozen=True, kw_only=True)
class Imported:
    """A checkpoint in the terms of an architecture here. It gives either `origins` or `weights`."""

    architecture: str | Spec
    """An architecture plugin's name, or `distribution:name`. An unlisted one's spec gives a model that only runs."""
    options: Mapping[str, Any]
    origins: Mapping[str, Origin] = field(default_factory=dict)
    """Where each tensor of the architecture's `state_dict` is in the checkpoint, a tied one under its first name only.
    The core then downloads and reads them when they are needed, a little at a time."""
    weights: Mapping[str, Tensor] = field(default_factory=dict)
    """The same tensors themselves, where an `Origin` cannot say how they are made."""
    tokenizer: TokenizerConfig
    files: Mapping[str, bytes]
    """The contents of each file that `tokenizer` names."""
    pairs: Sequence[tuple[str, str]] = ()
    """The source and target languages, if the checkpoint says."""
    max_length: int = 512
    """The most tokens of a source. A longer sentence is translated in parts."""
    length_ratio: float = 2.0
    """A translation of n tokens may have up to `length_ratio` × n + 10."""
    quantized: bool = False
    """Whether the checkpoint holds its weights in int8. The model then runs so by default, where that is faster."""

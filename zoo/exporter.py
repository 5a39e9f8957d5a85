"""The contract of an exporter, which writes a model in another program's format.

An exporter is a function of an `Exported`, its own options and a path, where it makes one file or one folder. That path
is a temporary one, which the core moves into place once the function has returned. For a model that the format cannot
express, it raises `model.refusal(...)`, if possible before it reads the weights.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from torch import nn

from zoo.errors import ZooError
from zoo.text.tokenizers.tokenizer import TokenizerConfig
from zoo.weights import Origin

__all__ = ["Exported", "Frame", "Original"]


@dataclass(frozen=True)
class Frame:
    """What a model needs around a sentence, in one direction."""

    prompt: str
    """The text that is cut into pieces, with {text} for the sentence. A chat model gets it as one user's message."""
    before: Sequence[int]
    """The ids before the source's pieces."""
    after: Sequence[int]
    """The ids after them, the end included."""
    forced: Sequence[int]
    """What the decoder reads before it writes, its start token included."""
    system: str = ""
    """The system's message before the prompt, if a chat model gets one."""


@dataclass(frozen=True, kw_only=True)
class Original:
    """The checkpoint that a model is, or was fine-tuned from, without its weights.

    One that transformers did not save has no `config.json` among its `files`, no `options` and no `origins`.
    """

    name: str
    """Its id, or the name of its folder."""
    files: Mapping[str, bytes]
    """Its settings, tokenizer and licence, by the files' names."""
    card: Mapping[str, Any]
    """The header of its model card, such as `license`."""
    options: Any
    """The architecture's options as it was imported."""
    origins: Mapping[str, Origin]
    """Where its importer finds each of the network's tensors. `Origin.split` puts one back."""


@dataclass(frozen=True, kw_only=True)
class Exported:
    """A translation model, as an exporter sees it."""

    name: str
    """What the user called it, for messages."""
    format: str
    """The exporter's name, for messages."""
    architecture: str
    """A built-in architecture's name, or `distribution:name` for any other."""
    options: Any
    """An instance of the architecture's options class."""
    network: Callable[[], nn.Module]
    """Reads the weights, and returns the `Architecture` on the CPU, in float32."""
    tokenizer: TokenizerConfig
    files: Mapping[str, bytes]
    """The contents of each file that `tokenizer` names."""
    replacements: Mapping[str, str] = field(default_factory=dict)
    """What to put in a sentence in place of each mark of punctuation that the vocabulary lacks, such as " for “."""
    source_pieces: Sequence[str]
    """The source's piece for each id, or an empty string for an id that has none."""
    target_pieces: Sequence[str]
    unwritable: Sequence[int]
    """The ids that no search here writes: special tokens and, given `to`, pieces that only other languages use."""
    pairs: Sequence[tuple[str, str]]
    """The source and target languages that it was trained on, by its own tags. An imported model may not say."""
    to: str | None
    """The one target language that the export is for, by the model's own tag: its only one, or the user's `--to`."""
    frame: Callable[[str | None, str | None], Frame]
    """Gives the frame for a source language and a target language."""
    max_length: int
    """The most tokens of a source."""
    training: Mapping[str, Any]
    """The record of how it was made, as its `config.json` has it."""
    original: Callable[[], Original | None]
    """Gives the checkpoint that it came from, or None if it began here. A `ZooError` says why that cannot be had."""

    def refusal(self, cause: str) -> ZooError:
        """The error that says why the format cannot express this model. `cause` names the option at fault."""
        return ZooError(f"{self.name} cannot be exported as {self.format}: {cause}")

"""A run's whole state in one safetensors file: tensors by name, and its position as JSON in the header.

There is no random state to keep. Batches and dropout are drawn from the seed and the position.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import safetensors
import torch
from torch import Tensor

from zoo.errors import ZooError, named
from zoo.models import tensors as files
from zoo.models.folder import newer
from zoo.training.schedule import Position

FORMAT = 1


def save(path: Path, at: Position, tensors: Mapping[str, Tensor]) -> None:
    files.write(path, tensors, {"format": str(FORMAT), "position": json.dumps(asdict(at))})


def position(path: Path) -> Position:
    """The position at which a state was saved."""
    with _opened(path) as file:
        header = file.metadata()
        if int(header["format"]) > FORMAT:
            raise ZooError(f"{path} has format {header['format']}, and this nmt-zoo reads up to {FORMAT}. Upgrade it.")
        saved = json.loads(header["position"])
        if unknown := saved.keys() - {field.name for field in fields(Position)}:
            raise newer(path, f"the field '{min(unknown)}'")
        return Position(**saved)


@torch.no_grad()
def restore(path: Path, tensors: Mapping[str, Tensor]) -> None:
    """Fill `tensors` in place from a saved state."""
    with _opened(path) as file:
        files.verify(path)
        for name, tensor in tensors.items():
            tensor.copy_(file.get_tensor(name).view(tensor.shape))


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with safetensors.safe_open(path, "pt") as file:
            yield file
    except (OSError, ValueError, LookupError, TypeError, RuntimeError, safetensors.SafetensorError) as error:
        cause = str(error).partition("\n")[0][:200]
        raise ZooError(f"{path} is damaged: {cause}. Copy it again, or delete it to resume from step 0.") from error


def cannot_resume(folder: Path, cause: str) -> ZooError:
    """The error for a run in `folder` that began with other options, text or weights."""
    return ZooError(f"Cannot resume the run in {folder}: {cause}. Put that back, or train in a new {named('out')}.")

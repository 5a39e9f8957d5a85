"""A run's whole state in one safetensors file: tensors by name, and its position as JSON in the header.

There is no random state to keep. Batches and dropout are drawn from the seed and the position.
"""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor

from zoo.errors import ZooError
from zoo.files import replacing
from zoo.training.schedule import Position

FORMAT = 1


def save(path: Path, at: Position, tensors: Mapping[str, Tensor]) -> None:
    header = {"format": str(FORMAT), "position": json.dumps(asdict(at))}
    with replacing(path) as file:
        file.write(safetensors.torch.save({name: t.detach().cpu().contiguous() for name, t in tensors.items()}, header))


@torch.no_grad()
def restore(path: Path, tensors: Mapping[str, Tensor]) -> Position:
    """Fill `tensors` in place from a saved state, and return the position at which it was saved."""
    try:
        with safetensors.safe_open(path, "pt") as file:
            header = file.metadata()
            if int(header["format"]) > FORMAT:
                raise ZooError(
                    f"{path} has format {header['format']}, and this nmt-zoo reads up to {FORMAT}. Upgrade it."
                )
            for name, tensor in tensors.items():
                tensor.copy_(file.get_tensor(name).view(tensor.shape))
        return Position(**json.loads(header["position"]))
    except (OSError, ValueError, LookupError, TypeError, RuntimeError, safetensors.SafetensorError) as error:
        cause = str(error).partition("\n")[0][:200]
        raise ZooError(f"{path} is damaged: {cause}. Copy it again, or delete it to resume from step 0.") from error

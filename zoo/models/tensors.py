"""Safetensors files with a checksum in their header, so that a file and its checksum are replaced in one step."""

import json
import re
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import torch
from torch import Tensor
from xxhash import xxh3_64

from zoo.files import replacing

_CHECKSUM = "xxh3_64"  # Of every byte after the header.


def write(
    path: Path,
    tensors: Mapping[str, Tensor],
    notes: Mapping[str, str] | None = None,
    dtype: torch.dtype | None = None,
    edit: Callable[[Tensor], Tensor] = Tensor.detach,
) -> None:
    """Write tensors atomically and one at a time, where the library would hold two more copies of them all.

    Each goes through `edit`, which keeps its shape, and the floating-point ones are stored as `dtype`.
    """
    types = {name: dtype if dtype and tensor.is_floating_point() else tensor.dtype for name, tensor in tensors.items()}
    names = sorted(tensors, key=lambda name: (-types[name].itemsize, name))  # Keeps each one aligned.
    entries, end, digest = {}, 0, xxh3_64()
    for name in names:
        start, end = end, end + tensors[name].numel() * types[name].itemsize
        kind = re.sub("torch.|loat|nt", "", str(types[name]).replace("uint", "u")).upper()  # F32, I64, U8, BOOL
        entries[name] = {"dtype": kind, "shape": list(tensors[name].shape), "data_offsets": [start, end]}

    def header() -> bytes:
        text = json.dumps({"__metadata__": {**(notes or {}), _CHECKSUM: digest.hexdigest()}, **entries}).encode()
        text += b" " * (-len(text) % 8)
        return len(text).to_bytes(8, "little") + text

    with replacing(path) as file:
        file.write(header())
        for name in names:
            if tensors[name].numel():
                data = _bytes(edit(tensors[name]).to("cpu", types[name]))
                digest.update(data)
                file.write(data)
        file.seek(0)
        file.write(header())


def fingerprint(tensors: Mapping[str, Tensor]) -> str:
    """A checksum of the values of these tensors, which are on the CPU."""
    digest = xxh3_64()
    for name in sorted(tensors):
        if tensors[name].numel():
            digest.update(_bytes(tensors[name]))
    return digest.hexdigest()


def _bytes(tensor: Tensor) -> memoryview:
    return tensor.detach().flatten().contiguous().view(torch.uint8).numpy().data


def verify(path: Path) -> None:
    """Raise ValueError if a file's tensors are not as they were written. A file with no checksum passes."""
    with path.open("rb") as file:
        size = min(int.from_bytes(file.read(8), "little"), path.stat().st_size)
        if recorded := (json.loads(file.read(size)).get("__metadata__") or {}).get(_CHECKSUM):
            digest = xxh3_64()
            for block in iter(partial(file.read, 1 << 20), b""):
                digest.update(block)
            if digest.hexdigest() != recorded:
                raise ValueError("its contents do not match its checksum, as after an interrupted copy")

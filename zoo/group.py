"""The processes that `torchrun` starts. A run without it is a group of one, which costs nothing, not even torch."""

import json
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from zoo.errors import ZooError, named

_PATIENCE = timedelta(hours=6)  # The others wait while the leader prepares the data.


@dataclass(frozen=True)
class Group:
    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        """Whether this is the first process, which alone writes files and prints."""
        return self.rank == 0

    def total(self, *values: float) -> list[float]:
        """Each value summed over the processes. All get the same numbers, so all decide alike."""
        if self.size == 1:
            return list(values)
        with _talking() as torch:
            torch.distributed.all_reduce(sums := torch.tensor(values, dtype=torch.float64))
        return sums.tolist()

    def send(self, value: Any, rank: int) -> None:
        """Hand a value that JSON can hold to the process of this rank, which must `receive` it."""
        data = bytearray(json.dumps(value).encode())
        with _talking() as torch:
            torch.distributed.send(torch.tensor([len(data)]), rank)
            torch.distributed.send(torch.frombuffer(data, dtype=torch.uint8), rank)

    def receive(self, rank: int) -> Any:
        """The next value that the process of this rank sends."""
        with _talking() as torch:
            torch.distributed.recv(size := torch.tensor([0]), rank)
            torch.distributed.recv(data := torch.empty(int(size), dtype=torch.uint8), rank)
        return json.loads(data.numpy().tobytes())

    def share(self, value: Any) -> Any:
        """The first process's `value`, in every process."""
        if not self.leads:
            return self.receive(0)
        for rank in range(1, self.size):
            self.send(value, rank)
        return value

    def lead(self, action: Callable[[], object]) -> None:
        """Run `action` in the first process only. The others wait for it, and fail if it does."""
        failed = self.leads
        try:
            if self.leads:
                action()
            failed = False
        finally:
            [failures] = self.total(failed)
        if failures:
            raise ZooError("The first process has stopped. Its message gives the cause.")


def launched() -> bool:
    """Whether this process is one of several that torchrun has started."""
    return int(os.environ.get("WORLD_SIZE", 1)) > 1 and "RANK" in os.environ


@contextmanager
def _talking() -> Iterator[Any]:
    """Give the module `torch`, for a block in which losing another process is a `ZooError`."""
    import torch

    try:
        yield torch
    except RuntimeError as error:
        raise ZooError("Another process has stopped or does not answer. Its message gives the cause.") from error


@contextmanager
def joined(device: str) -> Iterator[Group]:
    """This process's group, with the GPU of its local rank made the current one."""
    if not launched():
        yield Group()
        return
    import torch
    import torch.distributed as dist

    device = str(device).strip().lower()
    if device == "mps" or device.startswith("cuda:"):
        raise ZooError(f"The processes of torchrun cannot share {device}. Give {named('device', 'cuda')}, or cpu.")
    if gpus := torch.cuda.device_count() * (device != "cpu"):
        if int(os.environ.get("LOCAL_WORLD_SIZE", 1)) > gpus:
            raise ZooError(f"Each process needs a GPU, and there are {gpus} here. Lower torchrun's --nproc-per-node.")
        torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)))
    started_here = not dist.is_initialized()
    if started_here:
        dist.init_process_group("cpu:gloo,cuda:nccl" if gpus else "gloo", timeout=_PATIENCE)
    try:
        yield Group(dist.get_rank(), dist.get_world_size())
    finally:
        if started_here:
            # Gloo's threads need the GIL to drop the last call's tensors, and the group's destructor holds it to wait.
            time.sleep(0.1)
            dist.destroy_process_group()

"""The processes that `torchrun` starts. A run without it is a group of one, for which all of this costs nothing."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

import torch
import torch.distributed as dist

from zoo.errors import ZooError

_PATIENCE = timedelta(hours=6)  # The others wait while the leader prepares the data.


@dataclass(frozen=True)
class Group:
    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        """Whether this is the first process, which alone writes files and prints."""
        return self.rank == 0

    def device(self, asked: str) -> str:
        """The device for `--device asked`. Several processes can share a CPU, but not a Mac's GPU."""
        shared = self.size > 1 and str(asked).strip().lower() == "auto" and not torch.cuda.is_available()
        return "cpu" if shared else asked

    def total(self, *values: float) -> list[float]:
        """Each value summed over the processes. All get the same numbers, so all decide alike."""
        if self.size == 1:
            return list(values)
        sums = torch.tensor(values, dtype=torch.float64)
        dist.all_reduce(sums)
        return sums.tolist()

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


@contextmanager
def joined(device: str) -> Iterator[Group]:
    """This process's group, with the GPU of its local rank made the current one."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1 or "RANK" not in os.environ:
        yield Group()
        return
    device = str(device).strip().lower()
    if device == "mps" or device.startswith("cuda:"):
        raise ZooError(f"The processes of torchrun cannot share {device}. Give --device cuda or --device cpu.")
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

"""What translating and continuing a prompt share: running a search over batches of sentences."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

import torch

import zoo_kernels
from zoo import registry
from zoo.architecture import Architecture, Source
from zoo.errors import ZooError
from zoo.inference import workers
from zoo.runtime import Runtime
from zoo.search import Hypothesis, Search
from zoo.search.stepper import Rules, Stepper

LONGEST_OUTPUT = 4096


@dataclass(frozen=True, slots=True)
class Task:
    """A sentence as a search gets it. It carries all that is its own, so any tasks can share a batch."""

    line: int
    tokens: list[int]
    limit: int
    """The most tokens that may be written for it."""
    seed: int


@dataclass(frozen=True)
class Decoder:
    """A search, and the choices that all the sentences of a batch must share."""

    runtime: Runtime
    search: Search
    n_best: int
    batch_size: int

    @classmethod
    def of(
        cls, runtime: Runtime, search: str, options: Mapping[str, Any] | None, n_best: int, batch_size: int | None
    ) -> "Decoder":
        """A decoder from a user's choices, which it checks."""
        _require_range("--n-best", n_best, 1)
        _require_range("--batch-size", batch_size, 1)
        plugin = registry.find("search", search)
        batch_size = batch_size or (64 if runtime.device.type == "cpu" else 256)
        return cls(runtime, plugin.load()(plugin.options(options)), n_best, batch_size)

    def run(
        self,
        network: Architecture,
        rules: Rules,
        source: Callable[[list[list[int]]], Source],
        tasks: Sequence[Task],
        batches: list[list[int]],
        progress: Callable[[int], None],
    ) -> dict[int, list[Hypothesis]]:
        """The hypotheses for each index in `batches`. `source` makes a batch of the tasks' tokens."""

        def search(batch: list[int]) -> dict[int, list[Hypothesis]]:
            chosen = [tasks[index] for index in batch]
            limits, seeds = [each.limit for each in chosen], [each.seed for each in chosen]
            with running(self.runtime):
                stepper = Stepper(network, source([each.tokens for each in chosen]), rules, limits, seeds, self.n_best)
                return dict(zip(batch, self.search.run(stepper), strict=True))

        found: dict[int, list[Hypothesis]] = {}
        for results in workers.run(search, batches, self.runtime):
            found |= results
            progress(len(results))
        if lost := [tasks[index].line for index, hypotheses in found.items() if not hypotheses]:
            raise ZooError(f"The search found nothing for line {min(lost)}. Try --precision float32.")
        return found


def seed_of(seed: int, line: int, place: int = 0) -> int:
    """A sentence's own seed, from the user's, its line's number and its place among that line's sentences."""
    return int.from_bytes(hashlib.blake2b(f"{seed} {line} {place}".encode(), digest_size=8).digest(), signed=True)


def require_max_length(max_length: int | None) -> int | None:
    """The user's `--max-length`, if it is in range."""
    _require_range("--max-length", max_length, 2)
    return max_length


@contextmanager
def running(runtime: Runtime) -> Iterator[None]:
    """The block in which a thread may run a network: no gradients, and the runtime's kernels and device."""
    device = runtime.device
    current = torch.cuda.device(device) if device.type == "cuda" else nullcontext()
    try:
        with torch.inference_mode(), zoo_kernels.use(runtime.kernels), current:
            yield
    except torch.OutOfMemoryError as error:
        raise ZooError(f"The device {device} ran out of memory. Lower --batch-size.") from error


def _require_range(flag: str, value: int | None, least: int) -> None:
    if value is not None and not least <= value <= LONGEST_OUTPUT:
        raise ZooError(f"{flag} must be from {least} to {LONGEST_OUTPUT}, not {value}.")

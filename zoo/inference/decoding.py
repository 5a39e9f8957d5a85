"""What translating and continuing a prompt share: a checked request, and a search over batches of sentences."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

import torch

import zoo_kernels
from zoo import registry
from zoo.architecture import Architecture, Source
from zoo.errors import ZooError
from zoo.inference import batching
from zoo.runtime import Runtime
from zoo.search import Hypothesis, Search
from zoo.search.stepper import Rules, Stepper
from zoo.text.lines import MAX_LINE, normalize
from zoo.text.windows import windows

LONGEST_OUTPUT = 4096


@dataclass(frozen=True)
class Sentence:
    line: int
    text: str
    tokens: list[int]
    limit: int
    """The most tokens that may be written for it."""
    place: int = 0
    """Among its line's sentences."""


@dataclass(frozen=True)
class Decoder:
    runtime: Runtime
    search: Search
    n_best: int
    batch_size: int
    seed: int
    max_length: int | None

    @classmethod
    def of(
        cls,
        runtime: Runtime,
        search: str,
        options: Mapping[str, Any] | None,
        n_best: int,
        batch_size: int | None,
        seed: int,
        max_length: int | None,
    ) -> "Decoder":
        for name, value, least in (("n-best", n_best, 1), ("batch-size", batch_size, 1), ("max-length", max_length, 2)):
            if value is not None and not least <= value <= LONGEST_OUTPUT:
                raise ZooError(f"--{name} must be from {least} to {LONGEST_OUTPUT}, not {value}.")
        plugin = registry.find("search", search)
        batch_size = batch_size or (64 if runtime.device.type == "cpu" else 256)
        return cls(runtime, plugin.load()(plugin.options(options)), n_best, batch_size, seed, max_length)

    def run(
        self,
        network: Architecture,
        rules: Rules,
        source: Callable[[list[list[int]]], Source],
        sentences: list[Sentence],
        batches: list[list[int]],
        progress: Callable[[int], None],
    ) -> dict[int, list[Hypothesis]]:
        """The hypotheses for each index in `batches`. `source` makes a batch of the sentences' tokens."""

        def search(batch: list[int]) -> dict[int, list[Hypothesis]]:
            chosen = [sentences[index] for index in batch]
            limits, seeds = [each.limit for each in chosen], [self._seed(each) for each in chosen]
            with running(self.runtime):
                stepper = Stepper(network, source([each.tokens for each in chosen]), rules, limits, seeds, self.n_best)
                return dict(zip(batch, self.search.run(stepper), strict=True))

        found: dict[int, list[Hypothesis]] = {}
        for results in batching.run(search, batches, self.runtime):
            found |= results
            progress(len(results))
        if lost := [sentences[index].line for index, hypotheses in found.items() if not hypotheses]:
            raise ZooError(f"The search found nothing for line {min(lost)}. Try --precision float32.")
        return found

    def _seed(self, sentence: Sentence) -> int:
        digest = hashlib.blake2b(f"{self.seed} {sentence.line} {sentence.place}".encode(), digest_size=8).digest()
        return int.from_bytes(digest, signed=True)


def numbered_windows(lines: Iterable[str | None]) -> Iterator[tuple[int, list[str]]]:
    """Each window of lines, after the number of its first."""
    if isinstance(lines, str):
        raise ZooError("Give a list of lines, not one string: [text].")

    def numbered() -> Iterator[tuple[int, list[str]]]:
        first = 1
        for window in windows(lines):
            yield first, window
            first += len(window)

    return numbered()


def checked(line: str, number: int) -> str:
    """The line in normal form."""
    if len(line) > MAX_LINE:
        raise ZooError(f"Line {number} is longer than {MAX_LINE:,} characters. Put each paragraph on its own.")
    return normalize(line)


@contextmanager
def running(runtime: Runtime) -> Iterator[None]:
    device = runtime.device
    current = torch.cuda.device(device) if device.type == "cuda" else nullcontext()
    try:
        with torch.inference_mode(), zoo_kernels.use(runtime.kernels), current:
            yield
    except torch.OutOfMemoryError as error:
        raise ZooError(f"The device {device} ran out of memory. Lower --batch-size.") from error
